/* The next batch: what it is made of, whether Synapse would take it, and the mark by which it is found again. */
#include "synapse.h"

#include <string.h>
#include <strings.h>

#define MARK "spark.rekindle.launchId"
#define MAX_REQUEST_SIZE 100000
#define STARTS_PER_SECOND 2

enum shape {
	TEXT,
	NUMBER,
	LIST,
	MAP
};

static const struct member {
	const char *name;
	enum shape shape;
	bool required;
} members[] = {
	{ "file", TEXT, true },
	{ "className", TEXT },
	{ "args", LIST },
	{ "jars", LIST },
	{ "pyFiles", LIST },
	{ "files", LIST },
	{ "archives", LIST },
	{ "conf", MAP },
	{ "tags", MAP },
	{ "artifactId", TEXT },
	{ "driverMemory", TEXT, true },
	{ "driverCores", NUMBER, true },
	{ "executorMemory", TEXT, true },
	{ "executorCores", NUMBER, true },
	{ "numExecutors", NUMBER, true },
};

struct plan {
	struct batches batches;
	cJSON *request;
	bool by_execute; /* only that call applies a definition's Spark configuration, and it takes no mark */
};

static const struct member *member_named(const char *name)
{
	for (size_t i = 0; i < RK_COUNT(members); i++)
		if (rk_equal(members[i].name, name))
			return &members[i];
	return NULL;
}

static bool has_shape(const cJSON *value, enum shape shape)
{
	if (shape == LIST || shape == MAP)
		return shape == LIST ? cJSON_IsArray(value) : cJSON_IsObject(value);
	return shape == NUMBER ? rk_json_integer(value, "", -1) >= 0 : *rk_json_text(value, "");
}

int check_batch_parameters(struct rk_task *task, const cJSON *parameters)
{
	static const char *const shapes[] = { "text", "a whole number", "a list", "a map" };

	RK_JSON_EACH(value, parameters, "") {
		const struct member *member = member_named(value->string);
		if (!member)
			return rk_fail(task, EINVAL,
				       "`parameters` cannot set `%s`. It takes the members of a batch request, such as "
				       "file, className, args, conf and executorMemory.",
				       value->string);
		if (!has_shape(value, member->shape))
			return rk_fail(task, EINVAL, "`%s` in `parameters` must be %s.", member->name,
				       shapes[member->shape]);
	}
	return 0;
}

/* Synapse takes only text in lists and maps, whatever type YAML gave it. A map is merged, and the rest replaced. */
static void set_member(struct rk_task *task, cJSON *request, const struct member *member, const cJSON *value)
{
	cJSON *into = rk_json_get(request, member->name);

	if (member->shape != MAP || !into) {
		cJSON_DeleteItemFromObjectCaseSensitive(request, member->name);
		if (member->shape == NUMBER)
			rk_json_add_integer(request, member->name, rk_json_integer(value, "", 0));
		else if (member->shape == TEXT)
			cJSON_AddStringToObject(request, member->name, text_of(task, value));
		else
			into = (member->shape == MAP ? cJSON_AddObjectToObject : cJSON_AddArrayToObject)(request,
													 member->name);
	}
	RK_JSON_EACH(element, value, "") {
		cJSON *text = cJSON_CreateString(text_of(task, element));
		if (member->shape == LIST) {
			cJSON_AddItemToArray(into, text);
			continue;
		}
		cJSON_DeleteItemFromObjectCaseSensitive(into, element->string);
		cJSON_AddItemToObject(into, element->string, text);
	}
}

static void take_members(struct rk_task *task, cJSON *request, const cJSON *from)
{
	for (const struct member *member = members; member < members + RK_COUNT(members); member++)
		if (has_shape(rk_json_get(from, member->name), member->shape))
			set_member(task, request, member, rk_json_get(from, member->name));
}

static cJSON *request_of(struct rk_task *task, const cJSON *job)
{
	cJSON *request = rk_json_object(task);

	take_members(task, request, job); /* for tags and artifactId, which are not echoed with the rest */
	take_members(task, request, rk_json_get(job, LIVY_REQUEST));
	cJSON_DeleteItemFromObjectCaseSensitive(rk_json_get(request, "conf"), MARK);
	return request;
}

static int make_plan(const struct api *api, struct plan *plan)
{
	const struct settings *settings = api->settings;

	int r = survey_batches(api, &plan->batches);
	if (r < 0)
		return r;
	const cJSON *definition = plan->batches.definition;
	plan->request = request_of(api->task, settings->batch ? plan->batches.current : NULL);
	take_members(api->task, plan->request, rk_json_get(definition, "properties.jobProperties"));
	take_members(api->task, plan->request, settings->parameters);
	plan->by_execute = *rk_json_text(definition, "properties.targetSparkConfiguration.referenceName");
	return 0;
}

/* By names such as "args[2]" and "conf.spark.x". */
static cJSON *flattened(struct rk_task *task, const cJSON *request)
{
	cJSON *flat = rk_json_object(task);

	RK_JSON_EACH(member, request, "") {
		int position = 0;
		if (*rk_json_text(member, ""))
			cJSON_AddStringToObject(flat, member->string, rk_json_text(member, ""));
		RK_JSON_EACH(element, member, "")
			cJSON_AddStringToObject(flat,
						cJSON_IsArray(member)
							? rk_format(task, "%s[%d]", member->string, position++)
							: rk_format(task, "%s.%s", member->string, element->string),
						rk_json_text(element, ""));
	}
	return flat;
}

static const char *masked_value(struct rk_task *task, const cJSON *request)
{
	const cJSON *flat = flattened(task, request);

	RK_JSON_EACH(value, flat, "")
		if (strstr(value->valuestring, "****") || strcasestr(value->valuestring, "[redacted]"))
			return value->string;
	return NULL;
}

static const char *definition_obstacle(const struct api *api, const struct plan *plan)
{
	const struct settings *settings = api->settings;
	const char *pool = rk_json_text(plan->batches.definition, "properties.targetBigDataPool.referenceName");

	if (!plan->batches.definition)
		return rk_format(api->task,
				 "Spark job definition %s does not exist. Publish it, or correct `definition`.",
				 settings->definition);
	if (strcasecmp(pool, settings->pool) != 0)
		return rk_format(api->task,
				 "Spark job definition %s runs on pool %s, where rekindle would not see its batches. "
				 "Correct `pool`, which says %s.",
				 settings->definition, pool, settings->pool);
	if (plan->by_execute && rk_json_first(settings->parameters, ""))
		return "The definition uses a Spark configuration, and the call that applies one takes no parameters. "
		       "Move `parameters` into the definition.";
	return NULL;
}

/* Why no batch should be started, and what to do about it; NULL if one can be. */
static const char *obstacle(const struct api *api, const struct plan *plan)
{
	struct rk_task *task = api->task;
	const char *problem = api->settings->definition ? definition_obstacle(api, plan) : NULL;
	const char *masked = api->settings->batch ? masked_value(task, plan->request) : NULL;

	if (problem)
		return problem;
	if (*livy_pipeline_run(plan->batches.current))
		return "The last batch was begun by a pipeline, which can begin another beside ours. Name that "
		       "pipeline with `pipeline` instead.";
	for (const struct member *member = members; member < members + RK_COUNT(members); member++)
		if (member->required && !plan->by_execute && !rk_json_get(plan->request, member->name))
			return rk_format(task,
					 "Nothing gives the new batch its `%s`%s. Check the name and the pool, or set "
					 "file, driverMemory, driverCores, executorMemory, executorCores and "
					 "numExecutors in `parameters`.",
					 member->name,
					 plan->batches.current ? "" : ": no batch of the last week has this name");
	if (masked)
		return rk_format(task,
				 "Synapse hides the value of %s in the last batch, so a copy would run with the mask. "
				 "Set it in `parameters`, or use a Spark job definition.",
				 masked);
	if (strlen(rk_json_print(task, plan->request)) > MAX_REQUEST_SIZE - 500)
		return "The batch request is over Synapse's limit of 100 kB. Move its settings into a file.";
	return NULL;
}

int verify_batch(const struct api *api)
{
	const struct settings *settings = api->settings;
	struct rk_task *task = api->task;
	struct plan plan;

	int r = make_plan(api, &plan);
	if (r < 0)
		return r;
	const char *problem = obstacle(api, &plan);
	if (problem)
		return rk_refuse(task, "%s", problem);
	if (plan.by_execute)
		rk_say(task, "It uses a Spark configuration, so its starts cannot be marked as rekindle's.");
	RK_JSON_EACH(value, settings->parameters, "")
		rk_say(task, "`%s` comes from the configuration.", value->string);
	if (settings->definition)
		return rk_pass(task, "Spark job definition %s can be started.", settings->definition);
	if (!plan.batches.current)
		return rk_pass(task, "Batch %s can be started as configured.", settings->batch);
	return rk_pass(task, "Batch %s can be started as a copy of %s.", settings->batch,
		       livy_summary(api, plan.batches.current).id);
}

int describe_batch(const struct api *api, struct rk_description *description)
{
	struct plan plan;

	int r = make_plan(api, &plan);
	if (r < 0)
		return r;
	const char *version = rk_json_text(plan.batches.definition, "properties.requiredSparkVersion");
	if (plan.batches.current)
		description->last_parameters = flattened(api->task, request_of(api->task, plan.batches.current));
	description->next_parameters = flattened(api->task, plan.request);
	description->spark_version = *version ? version : NULL;
	describe_livy_request(api->task, plan.request, description);
	return 0;
}

static struct rk_request start_request(const struct api *api, const struct plan *plan, const char *key)
{
	struct rk_task *task = api->task;
	const cJSON *namesake = api->settings->batch ? plan->batches.current : plan->batches.definition;
	const char *name = namesake ? rk_json_text(namesake, "name") : api->settings->batch;
	struct rk_request request = { .method = "POST", .per_second = STARTS_PER_SECOND };
	cJSON *mark = rk_json_object(task);

	if (plan->by_execute) {
		request.path =
			rk_format(task, "/sparkJobDefinitions/%s/execute" API_VERSION, rk_url_encode(task, name));
		request.body = "";
		return request;
	}
	cJSON_AddStringToObject(mark, MARK, key);
	set_member(task, plan->request, member_named("conf"), mark);
	cJSON_AddStringToObject(plan->request, "name", name);
	request.path = rk_format(task, "%s?detailed=true", livy_path(api, api->settings->pool, BATCHES));
	request.body = rk_json_print(task, plan->request);
	return request;
}

/* The answer to `execute` names the batch in a header too: .../arcadiaSpark$$pool$$batch$$12?... */
static const char *id_in_location(struct rk_task *task, const struct rk_request *request)
{
	const char *location = request->status == 202 ? rk_reply_header(task, request, "Location") : NULL;
	const char *id = location ? strstr(location, "$$batch$$") : NULL;

	if (!id)
		return "";
	id += strlen("$$batch$$");
	return rk_format(task, "%.*s", (int)strspn(id, "0123456789"), id);
}

enum rk_delivery start_batch(const struct api *api, const struct rk_intent *intent, struct rk_run *run)
{
	struct rk_task *task = api->task;
	struct plan plan;
	cJSON *reply = NULL;

	if (make_plan(api, &plan) < 0)
		return RK_DEFERRED;
	if (plan.batches.current && livy_is_live(plan.batches.current))
		return defer_to_live_run(task, livy_summary(api, plan.batches.current).id);
	const char *problem = obstacle(api, &plan);
	if (problem) {
		rk_fail(task, EINVAL, "%s", problem);
		return RK_REJECTED;
	}

	struct rk_request request = start_request(api, &plan, intent->key);
	enum rk_delivery delivery = api_change(api, &request, &reply);
	const char *id = livy_id(reply) >= 0 ? rk_json_text(reply, "id") : id_in_location(task, &request);
	if (!*id)
		return delivery;
	RK_COPY(run->id, rk_format(task, "%s/%s", api->settings->pool, id));
	run->phase = RK_PENDING;
	return RK_ACCEPTED;
}

static bool bears_mark(const void *key, const cJSON *job)
{
	return rk_equal(livy_conf(job, MARK), key);
}

int find_batch(const struct api *api, const struct rk_intent *intent, struct rk_found *found)
{
	struct listing listing = { BATCHES, bears_mark, intent->key };
	const cJSON *first = NULL;

	int r = search_pool(api, &listing, intent->since);
	/* A key is sent once. A later batch that bears it is someone's copy of ours. */
	RK_JSON_EACH(job, listing.jobs, "")
		if (!first || livy_id(job) < livy_id(first))
			first = job;
	if (r == 0 && first)
		found->runs[found->run_count++] = livy_summary(api, first);
	return r;
}
