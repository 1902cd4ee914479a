/* A job whose runs are a pipeline's. Such a run is over only when the Spark jobs that it began are too. */
#include "synapse.h"

#include <strings.h>

#define LISTED_WITHIN RK_MINUTES(2)
#define TORN_DOWN_WITHIN RK_MINUTES(2)

/* A query can lag, so a known run that it does not show as live is asked for by id. */
static int add_known_runs(const struct api *api, const struct rk_watched *watched, cJSON *runs)
{
	for (size_t i = 0; watched && i < watched->known_count; i++) {
		const char *id = watched->known[i].id;
		cJSON *run = cJSON_GetObjectItemCaseSensitive(runs, id);

		if (run && pipeline_status(run).phase != RK_ENDED)
			continue;
		cJSON_DeleteItemFromObjectCaseSensitive(runs, id);
		int r = fetch_pipeline_run(api, id, &run);
		if (r == 0)
			cJSON_AddItemReferenceToObject(runs, id, run);
		else if (r != -ENOENT)
			return r;
	}
	return 0;
}

/* Any pipeline's, since a Spark job can be listed before the run that began it. */
static bool is_from_a_pipeline(const void *context, const cJSON *job)
{
	return *livy_pipeline_run(job);
}

static bool is_under(const void *run_id, const cJSON *job)
{
	return !strcasecmp(livy_pipeline_run(job), run_id);
}

/* A notebook runs as a session, and a Spark job definition as a batch. */
static const char *const collections[] = { SESSIONS, BATCHES };

/* Only those under `runs`, an object by id, are sure to be up to date. */
static int read_livy_jobs(const struct api *api, const cJSON *runs, cJSON **jobs)
{
	*jobs = new_list(api->task);
	for (size_t i = 0; i < RK_COUNT(collections); i++) {
		struct pool_survey survey = { .listing = { collections[i], is_from_a_pipeline },
					      .signature = "pipeline",
					      .runs = runs };
		int r = survey_pool(api, &survey);
		if (r < 0)
			return r;
		RK_JSON_EACH(job, survey.listing.jobs, "")
			cJSON_AddItemReferenceToArray(*jobs, (cJSON *)job);
	}
	return 0;
}

static int read_jobs_under(const struct api *api, const char *run_id, cJSON **jobs)
{
	cJSON *runs = rk_json_object(api->task);

	cJSON_AddNullToObject(runs, run_id);
	return read_livy_jobs(api, runs, jobs);
}

const cJSON *livy_job_under(const struct pipeline_runs *survey, const cJSON *run, bool only_live)
{
	const cJSON *newest = NULL;

	RK_JSON_EACH(job, run ? survey->livy_jobs : NULL, "")
		if (is_under(rk_json_text(run, "runId"), job) && (!only_live || livy_is_live(job)) &&
		    (!newest || livy_submitted_at(job) > livy_submitted_at(newest)))
			newest = job;
	return newest;
}

/* One that left the queue goes before one that waits in it. */
static void choose_current(struct pipeline_runs *survey)
{
	RK_JSON_EACH(run, survey->runs, "") {
		struct rk_run status = pipeline_status(run);
		if (status.phase != RK_ENDED || livy_job_under(survey, run, true)) {
			if (!survey->current || status.phase != RK_PENDING)
				survey->current = run;
		} else if (!survey->last_ended || status.ended_at > pipeline_status(survey->last_ended).ended_at) {
			survey->last_ended = run;
		}
	}
	if (!survey->current)
		survey->current = survey->last_ended;
}

int survey_pipeline(const struct api *api, const struct rk_watched *watched, struct pipeline_runs *survey)
{
	*survey = (struct pipeline_runs){ .runs = rk_json_object(api->task) };
	int r = read_pipeline(api, &survey->pipeline);
	if (r == 0)
		r = query_runs(api, survey->pipeline.name, true, 0, survey->runs);
	if (r == 0 && api->thorough)
		r = query_runs(api, survey->pipeline.name, false, rk_now() - LONGEST_LIFE, survey->runs);
	if (r == 0)
		r = add_known_runs(api, watched, survey->runs);
	/* Last: a run that had ended by then can begin no Spark job that this misses. */
	if (r == 0)
		r = read_livy_jobs(api, survey->runs, &survey->livy_jobs);
	if (r == 0)
		choose_current(survey);
	return r;
}

/* 1 if an activity began so lately that its Spark job may be live and not yet listed. */
static int may_hide_a_job(const struct api *api, const struct pipeline_runs *survey, const cJSON *run)
{
	int64_t lately = rk_now() - LISTED_WITHIN;
	cJSON *activities = NULL;
	int unlisted = 0;

	if (pipeline_status(run).ended_at < lately)
		return 0;
	if (query_activities(api, run, &activities) < 0)
		return -EIO;
	RK_JSON_EACH(activity, activities, "")
		unlisted += is_spark_activity(rk_json_text(activity, "activityType")) &&
			    rk_parse_time(rk_json_text(activity, "activityRunStart")) >= lately;
	RK_JSON_EACH(job, survey->livy_jobs, "")
		unlisted -= is_under(rk_json_text(run, "runId"), job) && livy_submitted_at(job) >= lately;
	return unlisted > 0;
}

static const char *second_writer(struct rk_task *task, const struct pipeline_runs *survey, const cJSON *newest)
{
	const char *setting = "spark.synapse.context.activityname", *activity = livy_conf(newest, setting);

	RK_JSON_EACH(job, newest ? survey->livy_jobs : NULL, "")
		if (job != newest && livy_is_live(job) && is_under(livy_pipeline_run(newest), job) &&
		    rk_equal(livy_conf(job, setting), activity))
			return rk_format(task,
					 "Activity %s has two live Spark jobs, %s and %s, and two writers can damage "
					 "the checkpoint. Cancel the older one, and set the activity's retries to 0.",
					 activity, rk_json_text(job, "id"), rk_json_text(newest, "id"));
	return NULL;
}

static int report(const struct api *api, const struct pipeline_runs *survey, const cJSON *run,
		  struct rk_watched *watched)
{
	struct rk_run summary = pipeline_status(run);
	const cJSON *live = livy_job_under(survey, run, true);
	const char *trouble = second_writer(api->task, survey, live);
	int unproven = summary.phase != RK_ENDED ? 0 : live ? 1 : may_hide_a_job(api, survey, run);

	if (unproven < 0)
		return unproven;
	if (unproven && live && rk_now() - summary.ended_at > TORN_DOWN_WITHIN)
		trouble = rk_format(api->task,
				    "Pipeline run %s is over, but its Spark job %s lives on and may be writing. "
				    "`rekindle stop` or `rekindle restart` ends it.",
				    summary.id, rk_json_text(live, "id"));
	if (unproven) {
		summary.phase = RK_ENDING;
		summary.lingers = live && summary.outcome == RK_FAILED;
	}
	if (trouble)
		watched->trouble = trouble;
	rk_observed(watched, &summary);
	return 0;
}

static int report_rivals(const struct api *api, const struct pipeline *pipeline, struct rk_platform *platform)
{
	const char *trigger;
	int r = find_trigger(api, pipeline, &trigger);

	if (trigger)
		platform->restarter = RK_SCHEDULE;
	else if (pipeline->retry_within)
		*platform = (struct rk_platform){ RK_RETRY_POLICY, pipeline->retry_within };
	return r;
}

static int observe(const struct api *api, struct rk_watched *watched)
{
	struct pipeline_runs survey;

	int r = survey_pipeline(api, watched, &survey);
	if (r < 0)
		return r;
	RK_JSON_EACH(run, survey.runs, "") {
		bool matters = pipeline_status(run).phase != RK_ENDED || livy_job_under(&survey, run, true) ||
			       run == survey.last_ended ||
			       rk_is_among(watched->known, watched->known_count, run->string);
		if (matters && report(api, &survey, run, watched) < 0)
			return -EIO;
	}
	if (survey.current)
		publish_run_url(api,
				rk_format(api->task, "%s" API_VERSION, pipeline_run_path(api, survey.current->string)));
	publish_max_age(api->task, survey.pipeline.lifetime);
	return api->thorough ? report_rivals(api, &survey.pipeline, &watched->seen.platform) : 0;
}

/* A session that is asked to end twice may answer with an error, and the first request stands. */
static enum rk_delivery cancel_jobs_under(const struct api *api, const char *run_id)
{
	enum rk_delivery result = RK_ACCEPTED;
	cJSON *jobs = NULL;

	if (read_jobs_under(api, run_id, &jobs) < 0)
		return RK_DEFERRED;
	RK_JSON_EACH(job, jobs, "")
		if (result == RK_ACCEPTED && is_under(run_id, job) && livy_is_live(job) &&
		    !rk_json_get(job, "schedulerInfo.cancellationRequestedAt"))
			result = cancel_livy_job(api, livy_job_path(api, job));
	return result;
}

/* The pipeline first: were its session to end under it, the activity would fail and might be tried again. */
static enum rk_delivery stop(const struct api *api, const struct rk_run *run)
{
	struct rk_request request = {
		.path = rk_format(api->task, "%s/cancel" API_VERSION "&isRecursive=true",
				  pipeline_run_path(api, run->id)),
		.body = "",
	};

	if (run->phase == RK_ENDING)
		return cancel_jobs_under(api, run->id);
	enum rk_delivery delivery = api_change(api, &request, NULL);
	if (delivery != RK_ACCEPTED)
		return delivery;
	return cancel_jobs_under(api, run->id) == RK_ACCEPTED ? RK_ACCEPTED : RK_UNANSWERED;
}

static int live_livy_job(const struct api *api, const struct rk_run *run, const cJSON **found)
{
	struct pipeline_runs survey = { 0 };
	cJSON *wanted = rk_json_object(api->task);

	int r = read_jobs_under(api, run->id, &survey.livy_jobs);
	if (r < 0)
		return r;
	cJSON_AddStringToObject(wanted, "runId", run->id);
	*found = livy_job_under(&survey, wanted, true);
	return *found ? 0 : rk_fail(api->task, ENOENT, "Pipeline run %s has no live Spark job.", run->id);
}

static int add_last_job(const struct api *api, const cJSON *run)
{
	const cJSON *last = NULL;

	for (size_t i = 0; i < RK_COUNT(collections) && !last; i++) {
		struct listing listing = { collections[i], is_under, rk_json_text(run, "runId") };
		int r = search_pool(api, &listing, RK_MAX(pipeline_status(run).started_at, rk_now() - LONGEST_LIFE));
		if (r < 0)
			return r;
		last = livy_job_under(&(struct pipeline_runs){ .livy_jobs = listing.jobs }, run, false);
	}
	return last ? add_livy_evidence(api, last) : 0;
}

static int evidence(const struct api *api, const struct rk_run *known)
{
	struct rk_task *task = api->task;
	struct pipeline pipeline;
	cJSON *run = NULL, *activities = NULL;

	if (fetch_pipeline_run(api, known->id, &run) < 0 || read_pipeline(api, &pipeline) < 0)
		return -EIO;
	struct rk_run status = pipeline_status(run);
	if (status.started_at && status.ended_at - status.started_at >= pipeline.lifetime - pipeline.lifetime / 1000) {
		suggest_expiry(task, pipeline.lifetime);
		return 0;
	}
	if (status.phase == RK_ENDED && status.outcome == RK_FAILED)
		add_error(task, "pipeline run", "Failed", rk_json_text(run, "message"));
	int r = query_activities(api, run, &activities);
	RK_JSON_EACH(activity, activities, "")
		add_error(task, rk_format(task, "activity %s", rk_json_text(activity, "activityName")),
			  rk_json_text(activity, "error.errorCode"), rk_json_text(activity, "error.message"));
	return add_last_job(api, run) < 0 ? -EIO : r;
}

const struct mode pipeline_mode = { .observe = observe,
				    .verify = verify_pipeline,
				    .describe = describe_pipeline,
				    .find = find_pipeline_run,
				    .evidence = evidence,
				    .live_livy_job = live_livy_job,
				    .start = start_pipeline,
				    .stop = stop };
