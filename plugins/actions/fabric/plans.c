/* Who else starts the job: a schedule, or the retry policy in a Spark job definition. */
#include "fabric.h"

#include <string.h>

#define PLANS_KEEP_FOR RK_MINUTES(1)
#define RETRY_MARGIN RK_MINUTES(2)
#define LONGEST_RETRY_INTERVAL 86400 /* seconds */
#define MOST_OPERATION_READS 20

static int read_schedules(const struct api *api, struct plans *plans)
{
	const char *path = jobs_path(api, rk_format(api->task, "%s/schedules", kinds[api->item.type].job_type));
	cJSON *schedules = NULL;

	int r = read_list(api, path, &schedules);
	if (r < 0)
		return r;
	RK_JSON_EACH(schedule, schedules, "") {
		int64_t ends_at = rk_parse_time(rk_json_text(schedule, "configuration.endDateTime"));
		/* A day's margin, since the end may be meant in the schedule's own time zone. */
		bool expired = ends_at && ends_at + RK_DAYS(1) < rk_now();
		if (!cJSON_IsFalse(rk_json_get(schedule, "enabled")) && !expired)
			plans->schedule = rk_json_text(schedule, "id");
	}
	return 0;
}

/* Not by its Location, which is on another host. The host's rate limit spaces the reads. */
static int read_operation_result(const struct api *api, const char *id, cJSON **result)
{
	const char *path = rk_format(api->task, "/operations/%s", id);

	for (int i = 0; i < MOST_OPERATION_READS; i++) {
		struct rk_request request = { .endpoint = api->endpoint, .path = path, .per_second = 2 };
		cJSON *operation = NULL;
		if (rk_http_json(api->task, &request, &operation) < 0)
			return -EIO;
		const char *status = rk_json_text(operation, "status");
		if (rk_equal(status, "Failed"))
			return rk_fail(api->task, EIO, "Fabric failed to give the job's definition: %.300s",
				       rk_json_text(operation, "error.message"));
		if (rk_equal(status, "Succeeded")) {
			request = shared_read(api, rk_format(api->task, "%s/result", path));
			return rk_http_json(api->task, &request, result);
		}
	}
	return rk_fail(api->task, ETIMEDOUT, "Fabric is still preparing the job's definition. Try again shortly.");
}

static int fetch_definition(const struct api *api, cJSON **reply)
{
	struct rk_task *task = api->task;
	const char *item = spark_item_path(task, JOB_DEFINITION, api->item.workspace_id, api->item.id);
	struct rk_request request =
		shared_read(api, rk_format(task, "%s/getDefinition?format=SparkJobDefinitionV1", item));

	request.method = "POST";
	if (rk_http(task, &request) < 0)
		return -EIO;
	if (request.status != 202)
		return rk_reply_json(task, &request, reply);
	const char *id = rk_reply_header(task, &request, "x-ms-operation-id");
	return id && rk_is_guid(id) ? read_operation_result(api, id, reply) : not_understood(api, "an operation");
}

static const cJSON *decode_definition(struct rk_task *task, const cJSON *reply)
{
	RK_JSON_EACH(part, reply, "definition.parts") {
		size_t size = 0;
		if (!rk_equal(rk_json_text(part, "path"), "SparkJobDefinitionV1.json"))
			continue;
		const char *text = rk_base64_decode(task, rk_json_text(part, "payload"), &size);
		size_t mark = rk_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
		return text ? rk_json_parse(task, text + mark, size - mark) : NULL;
	}
	return NULL;
}

const cJSON *saved_definition(const struct api *api)
{
	cJSON *reply = NULL;
	return fetch_definition(api, &reply) < 0 ? NULL : decode_definition(api->task, reply);
}

/* It comes as an object, or as a string that holds one. */
static const cJSON *unwrapped(struct rk_task *task, const cJSON *node)
{
	return cJSON_IsString(node) ? rk_json_parse(task, node->valuestring, strlen(node->valuestring)) : node;
}

static int read_retry_policy(const struct api *api, struct plans *plans)
{
	cJSON *reply = NULL;

	if (fetch_definition(api, &reply) < 0)
		return rk_fail(api->task, EIO, "Cannot read the retry policy, which may start the job too: %s",
			       rk_error(api->task));
	const cJSON *definition = decode_definition(api->task, reply);
	if (!cJSON_IsObject(definition))
		return not_understood(api, "a Spark job definition");

	const cJSON *written = rk_json_get(definition, "retryPolicy"), *policy = unwrapped(api->task, written);
	if (!cJSON_IsObject(policy))
		return !written || cJSON_IsNull(policy) || (cJSON_IsString(written) && !*written->valuestring)
			       ? 0
			       : not_understood(api, "a retry policy");
	const cJSON *properties = unwrapped(api->task, rk_json_get(policy, "policyProperties"));
	int64_t seconds = rk_json_amount(properties, "intervalBetweenRetriesInSeconds", 0);
	plans->retries = rk_json_integer(properties, "retryCount", -1) != 0;
	plans->retry_interval = RK_SECONDS(RK_MIN(seconds, LONGEST_RETRY_INTERVAL));
	return 0;
}

int read_plans(const struct api *api, struct plans *plans)
{
	*plans = (struct plans){ 0 };
	int r = read_schedules(api, plans);
	if (r == 0 && api->item.type == JOB_DEFINITION)
		r = read_retry_policy(api, plans);
	if (r == 0)
		publish_lifetime(api, plans->retries);
	return r;
}

/*
 * Plans that cannot be read must not hide the runs, or the job could not be stopped. A retry is then assumed, and
 * the check, which reads them afresh, keeps any start back.
 */
struct rk_platform platform_plans(const struct api *api, const struct survey *survey)
{
	struct api thrifty = *api;
	struct plans plans;

	thrifty.fresh_since = RK_MAX(rk_steady() - PLANS_KEEP_FOR, 1);
	if (read_plans(&thrifty, &plans) < 0)
		plans.retries = api->item.type == JOB_DEFINITION;

	int64_t within = plans.retry_interval + RETRY_MARGIN;
	int64_t ended_at = survey->current ? survey->current->summary.ended_at : 0;
	if (plans.retries && (!ended_at || rk_now() < ended_at + within))
		return (struct rk_platform){ .restarter = RK_RETRY_POLICY, .retry_within = within };
	return (struct rk_platform){ .restarter = plans.schedule ? RK_SCHEDULE : RK_NOBODY };
}
