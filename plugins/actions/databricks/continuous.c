/* Continuous jobs. Databricks replaces each run that ends, so only a pause holds one down, and a lift starts it. */
#include "databricks.h"

bool is_paused(const cJSON *trigger)
{
	return rk_equal(rk_json_text(trigger, "pause_status"), "PAUSED");
}

static const cJSON *continuous_in(const cJSON *settings)
{
	RK_JSON_EACH(trigger, settings, "triggers")
		if (rk_json_get(trigger, "continuous"))
			return trigger;
	return rk_json_get(settings, "continuous");
}

const cJSON *continuous_trigger(const cJSON *job)
{
	return continuous_in(rk_json_get(job, "settings"));
}

/* An update replaces a key whole, so all of it goes back as it was read. The two forms cannot be sent together. */
static cJSON *update_body(struct rk_task *task, const cJSON *job, bool paused)
{
	const cJSON *settings = rk_json_get(job, "settings");
	const char *key = continuous_in(settings) == rk_json_get(settings, "continuous") ? "continuous" : "triggers";
	cJSON *body = rk_json_object(task), *changes = cJSON_AddObjectToObject(body, "new_settings");

	cJSON_AddItemToObject(changes, key, cJSON_Duplicate(rk_json_get(settings, key), true));
	set_text((cJSON *)continuous_in(changes), "pause_status", paused ? "PAUSED" : "UNPAUSED");
	return body;
}

enum rk_delivery suspend_job(struct rk_task *task, const void *settings, bool suspended)
{
	struct api api;
	int64_t job_id;
	cJSON *job = NULL;

	if (api_open_as(&api, task, settings, "CAN_MANAGE on the job") < 0 || identify_job(&api, settings, &job_id) < 0)
		return RK_DEFERRED;
	struct rk_request request = job_request(&api, job_id);
	if (rk_http(task, &request) < 0 || read_job(&api, &request, &job) < 0)
		return RK_DEFERRED;

	/* Either way the next look sorts it out. A pause that came first must not pass for ours. */
	if (!continuous_trigger(job) || (suspended && is_paused(continuous_trigger(job)))) {
		rk_fail(task, EAGAIN, "Someone has just changed the job's continuous trigger.");
		return RK_DEFERRED;
	}
	cJSON *body = update_body(task, job, suspended);
	rk_json_add_integer(body, "job_id", job_id);
	return api_change(&api, JOBS "/update", body, NULL);
}
