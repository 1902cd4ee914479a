/* Livy jobs that a fresh page of the pool's list did not bring, asked for by id. */
#include "synapse.h"

#include <string.h>
#include <strings.h>

cJSON *new_list(struct rk_task *task)
{
	return cJSON_AddArrayToObject(rk_json_object(task), "list");
}

bool has_job(const cJSON *jobs, const char *id)
{
	return cJSON_GetObjectItemCaseSensitive(jobs, id);
}

int ask_by_id(const struct api *api, const struct listing *listing, const cJSON *ids)
{
	struct rk_task *task = api->task;
	size_t room = (size_t)cJSON_GetArraySize(ids) + 1, count = 0;
	struct rk_request *requests = rk_alloc(task, room * sizeof(*requests));
	const char **asked = rk_alloc(task, room * sizeof(*asked));
	const char *path = livy_path(api, api->settings->pool, listing->collection);
	int result = 0;

	RK_JSON_EACH(id, ids, "") {
		asked[count] = rk_json_text(id, "");
		if (has_job(listing->jobs, asked[count]))
			continue;
		requests[count] = api_request(
			api, rk_format(task, "%s/%s?detailed=true", path, rk_url_encode(task, asked[count])));
		count++;
	}
	if (count)
		rk_http_all(task, requests, count);
	for (size_t i = 0; i < count; i++) {
		cJSON *job = NULL;
		int r = read_livy_job(api, &requests[i], asked[i], &job);
		if (r == 0)
			keep_job(listing->jobs, cJSON_CreateObjectReference(job->child));
		else if (r != -ENOENT)
			return r;
		result = RK_MIN(result, r);
	}
	return result;
}

void add_ended(const struct api *api, const struct listing *listing, const cJSON *ids)
{
	struct api lenient = api_accepting(api, REUSED_FOR);
	struct listing answers = { .collection = listing->collection, .jobs = rk_json_object(api->task) };

	ask_by_id(&lenient, &answers, ids);
	RK_JSON_EACH(job, answers.jobs, "")
		if (!livy_is_live(job))
			keep_job(listing->jobs, cJSON_CreateObjectReference(job->child));
}

static bool is_candidate(const struct settings *settings, const cJSON *application)
{
	bool named = settings->batch
			     ? !strcasecmp(rk_json_text(application, "name"), settings->batch)
			     : !strcasecmp(rk_json_text(application, "sparkJobDefinition"), settings->definition);

	return named && !rk_parse_time(rk_json_text(application, "endTime")) &&
	       !strcasestr(rk_json_text(application, "jobType"), "session") &&
	       (!strcasecmp(rk_json_text(application, "sparkPoolName"), settings->pool) ||
		!strcasecmp(rk_json_text(application, "compute"), settings->pool));
}

/*
 * The monitoring list can show a batch that outlived its week, or one of a definition that has been edited since.
 * It is cut off at some length, so its silence proves nothing, and neither does its failure.
 */
int add_candidates(const struct api *api, const struct listing *listing)
{
	struct rk_request request = api_request(api, "/monitoring/workloadTypes/spark/Applications" API_VERSION);
	cJSON *reply = NULL, *ids = new_list(api->task);

	request.no_retry = true;
	if (api->settings->pipeline || rk_http_json(api->task, &request, &reply) < 0)
		return 0;
	RK_JSON_EACH(application, reply, "sparkJobs")
		if (is_candidate(api->settings, application))
			cJSON_AddItemToArray(ids, cJSON_CreateString(rk_json_text(application, "livyId")));
	int r = ask_by_id(api, listing, ids);
	return r == -ENOENT ? 0 : r;
}
