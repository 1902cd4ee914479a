/* The options, and the hooks that change something. */
#include "databricks.h"

#include <inttypes.h>

static const struct rk_option options[] = {
	RK_OPTION(struct settings, host, RK_URL, "The workspace's URL", .required = true),
	RK_OPTION(struct settings, job_id, RK_INTEGER, "The job's id"),
	RK_OPTION(struct settings, job, RK_TEXT, "The job's name, in place of job_id"),
	RK_OPTION(struct settings, token, RK_SECRET,
		  "An access token. Without it, the DATABRICKS_* variables are used, else the Entra identity"),
	RK_OPTION(struct settings, profile, RK_TEXT,
		  "A profile of ~/.databrickscfg to sign in with, in place of token"),
	RK_OPTION(struct settings, parameters, RK_TREE,
		  "Job parameters by name, or notebook_params, python_params and their kin. They win over those "
		  "copied from the last run"),
	RK_OPTION(struct settings, restart_cluster, RK_BOOLEAN,
		  "Restart the job's all-purpose cluster before each start. That ends all other work on it"),
	{ 0 },
};

static int configure(struct rk_task *task, void *untyped)
{
	struct settings *settings = untyped;
	struct rk_url url;
	int64_t number;

	/* People paste the address of a page in the workspace. */
	void *mark = rk_mark(task);
	int r = rk_url_parse(task, settings->host, &url);
	if (r < 0)
		return r;
	const char *numbered = rk_url_parameter(task, url.query, "o");
	if (numbered && !rk_parse_integer(numbered, &number))
		return rk_fail(task, EINVAL, "The ?o= in `host` must be the workspace's number.");
	if (rk_equal(settings->host, url.origin)) {
		rk_release(task, mark);
	} else {
		settings->host = url.origin;
		settings->workspace_id = rk_databricks_workspace(task, url.query);
	}
	if (settings->job ? settings->job_id || !*settings->job : settings->job_id <= 0)
		return rk_fail(
			task, EINVAL,
			"Give either `job_id`, the positive number that the job's page shows, or its name as `job`.");
	if (settings->token && settings->profile)
		return rk_fail(task, EINVAL, "Give either `token` or `profile`, not both.");
	return check_configured_parameters(task, settings->parameters);
}

static const char *service(const void *settings)
{
	return ((const struct settings *)settings)->host;
}

/* A host of the form adb-NUMBER is one workspace, with or without its ?o=. Others may be shared. */
static const char *workspace_of(struct rk_task *task, const struct settings *settings)
{
	if (!settings->workspace_id || rk_starts_with(settings->host, "https://adb-"))
		return settings->host;
	return rk_format(task, "%s/%s", settings->host, settings->workspace_id);
}

static const char *target(struct rk_task *task, const void *untyped)
{
	const struct settings *settings = untyped;

	if (!settings->job)
		return rk_format(task, "%s/jobs/%" PRId64, workspace_of(task, settings), settings->job_id);
	/* Databricks matches a name whatever its case. */
	const char *name = rk_lower_case(rk_format(task, "%s", settings->job));
	return rk_format(task, "%s/jobs?name=%s", workspace_of(task, settings), name);
}

static enum rk_delivery stop(struct rk_task *task, const void *settings, const struct rk_run *run)
{
	cJSON *body = rk_json_object(task);
	struct api api;
	int64_t id;

	if (!rk_parse_integer(run->id, &id)) {
		rk_fail(task, EINVAL, "%s is not the id of a Databricks run.", run->id);
		return RK_REJECTED;
	}
	if (api_open(&api, task, settings, 0) < 0)
		return RK_REJECTED;
	rk_json_add_integer(body, "run_id", id);
	return api_change(&api, JOBS "/runs/cancel", body, NULL);
}

/* A thorough look has just been made, so as a rule this sends nothing. */
static int prepare_start(const struct api *api, const struct settings *settings, int64_t *job_id,
			 struct parameters *parameters)
{
	struct survey survey;

	int r = survey_job(api, settings, NULL, 0, &survey);
	if (r < 0)
		return r;
	if (survey.current && run_is_live(survey.current))
		return rk_fail(api->task, EBUSY, "Run %s has just become live, so no other was started.",
			       rk_json_text(survey.current, "run_id"));
	if (continuous_trigger(survey.job))
		return rk_fail(api->task, EBUSY, "The job has just become continuous, so Databricks starts it.");
	*job_id = survey.job_id;
	return plan_parameters(api, settings, &survey, parameters);
}

static enum rk_delivery start(struct rk_task *task, const void *untyped, const struct rk_intent *intent,
			      struct rk_run *run)
{
	const struct settings *settings = untyped;
	struct parameters parameters = { 0 };
	struct api api;
	int64_t job_id = 0;
	cJSON *reply = NULL;

	if (api_open(&api, task, settings, moments_ago()) < 0 ||
	    prepare_start(&api, settings, &job_id, &parameters) < 0)
		return RK_DEFERRED;
	enum rk_delivery delivery =
		settings->restart_cluster ? renew_clusters(task, settings, &parameters, intent->grace) : RK_ACCEPTED;
	if (delivery != RK_ACCEPTED)
		return delivery;

	cJSON *body = parameters.request;
	rk_json_add_integer(body, "job_id", job_id);
	cJSON_AddStringToObject(body, "idempotency_token", intent->key);
	/* If someone else gets in first, ours should be skipped: queued, it would start unchecked, up to days later. */
	cJSON_AddFalseToObject(cJSON_AddObjectToObject(body, "queue"), "enabled");

	delivery = api_change(&api, JOBS "/run-now", body, &reply);
	if (rk_json_integer(reply, "run_id", 0) > 0)
		RK_COPY(run->id, rk_json_text(reply, "run_id"));
	run->phase = RK_PENDING;
	return delivery;
}

RK_ACTION(.name = "databricks", .summary = "Restarts a job in an Azure Databricks workspace", .options = options,
	  .settings_size = sizeof(struct settings), .idempotent = true, .configure = configure, .service = service,
	  .target = target, .verify = preflight, .observe = observe_jobs, .evidence = gather_evidence, .stop = stop,
	  .describe = describe_job, .endpoint = named_endpoint, .suspend = suspend_job, .start = start,
	  .discover = discover);
