/* What the job's settings say: who else starts it, and whether a start would be taken and stay the only run. */
#include "databricks.h"

#include <inttypes.h>

#define PLATFORM_RETRIES_WITHIN RK_MINUTES(5)

static bool is_in_force(const cJSON *trigger)
{
	return trigger && !is_paused(trigger);
}

/* By anything but the continuous trigger that we pause. */
static bool is_scheduled(const cJSON *job)
{
	RK_JSON_EACH(trigger, job, "settings.triggers")
		if (trigger != continuous_trigger(job) && is_in_force(trigger))
			return true;
	return is_in_force(rk_json_get(job, "settings.schedule")) || is_in_force(rk_json_get(job, "settings.trigger"));
}

struct rk_platform platform_plans(const struct survey *survey)
{
	const cJSON *continuous = continuous_trigger(survey->job);

	if (continuous)
		return (struct rk_platform){ .restarter = RK_CONTINUOUS, .suspended = is_paused(continuous) };
	if (is_scheduled(survey->job))
		return (struct rk_platform){ .restarter = RK_SCHEDULE };
	if (rk_equal(termination_code(survey->current), "BREAKING_CHANGE"))
		return (struct rk_platform){ .restarter = RK_RETRY_POLICY, .retry_within = PLATFORM_RETRIES_WITHIN };
	return (struct rk_platform){ .restarter = RK_NOBODY };
}

static void check_settings(struct rk_task *task, const cJSON *job, const char *title)
{
	int64_t allowed = rk_json_integer(job, "settings.max_concurrent_runs", 1);

	if (allowed < 1) {
		rk_refuse(task, "%s has max_concurrent_runs 0, so Databricks would skip the new run.", title);
		rk_advise(task, "Set the job's maximum concurrent runs to 1.");
	} else if (continuous_trigger(job) && is_scheduled(job)) {
		rk_refuse(task,
			  "%s is continuous and has another active trigger, which could start an unchecked run while "
			  "rekindle has the job paused.",
			  title);
		rk_advise(task, "Pause or remove the job's other triggers.");
	} else if (continuous_trigger(job)) {
		rk_say(task, "It is a continuous job, %s. A restart pauses it, cancels its run and unpauses it.",
		       is_paused(continuous_trigger(job)) ? "now paused" : "not paused");
	} else if (allowed > 1 && is_scheduled(job)) {
		rk_refuse(task,
			  "%s has a schedule or trigger and max_concurrent_runs %" PRId64
			  ", so Databricks can start a second writer beside the new run.",
			  title, allowed);
		rk_advise(task, "Set the job's maximum concurrent runs to 1, or pause its schedule.");
	} else if (is_scheduled(job)) {
		rk_warn(task,
			"%s has a schedule or trigger. After a failure the next start is left to it, and no check "
			"guards that start. Pause it to have rekindle restart the job.",
			title);
	}
}

static void check_parameters(struct rk_task *task, const struct parameters *parameters)
{
	const char *conflict = parameters_conflict(task, parameters);

	report_parameters(task, parameters);
	if (conflict) {
		rk_refuse(task, "%s", conflict);
		rk_advise(task, "Correct `parameters` in the job's `databricks` options.");
	}
}

static int check_clusters(const struct api *api, const struct settings *settings, const cJSON *job)
{
	struct rk_task *task = api->task;
	cJSON *cluster = NULL;

	RK_JSON_EACH(id, all_purpose_clusters(task, job), "") {
		if (!settings->restart_cluster) {
			rk_warn(task,
				"The job runs on all-purpose cluster %s. A new run reuses its JVM, with any "
				"certificate or secret that it holds. Use a job cluster, or set "
				"`restart_cluster: true` if nobody else works on this one.",
				id->string);
		} else if (continuous_trigger(job)) {
			rk_advise(task, "Move the job to a job cluster, or remove `restart_cluster`.");
			return rk_refuse(task,
					 "`restart_cluster` cannot be honoured, since Databricks starts the runs of a "
					 "continuous job itself.");
		} else if (fetch_cluster(api, id->string, &cluster) < 0) {
			return -EIO;
		} else {
			rk_say(task, "A restart also restarts cluster %s, which ends all other work on it.",
			       id->string);
		}
	}
	return 0;
}

static int refuse_missing_job(struct rk_task *task, const struct settings *settings)
{
	if (settings->job) {
		rk_advise(task,
			  "Correct `job`, give rekindle's identity CAN_MANAGE_RUN on it, or name it by `job_id`.");
		return rk_refuse(task, "%s", rk_error(task));
	}
	rk_advise(task, "Correct `job_id`: a job that is deleted and made again has a new one.");
	return rk_refuse(task, "Job %" PRId64 " does not exist in %s, so nothing can be started.", settings->job_id,
			 settings->host);
}

int preflight(struct rk_task *task, const void *settings)
{
	struct api api;
	struct survey survey;
	struct parameters parameters;

	int r = api_open(&api, task, settings, rk_fresh_since(task));
	if (r < 0)
		return r;
	r = survey_job(&api, settings, NULL, 0, &survey);
	if (r < 0)
		return r == -ENOENT || r == -ENOTUNIQ ? refuse_missing_job(task, settings) : r;

	const char *title = rk_format(task, "Job %s (%s)", rk_json_text(survey.job, "job_id"),
				      rk_json_text(survey.job, "settings.name"));
	check_settings(task, survey.job, title);
	r = plan_parameters(&api, settings, &survey, &parameters);
	if (r < 0)
		return r;
	check_parameters(task, &parameters);
	publish_spark_version(task, planned_cluster(&api, survey.job));
	r = check_clusters(&api, settings, survey.job);
	return r < 0 ? r : rk_pass(task, "%s can be started.", title);
}
