/* What in a job's settings is likely to end it some day. Every job has this detector. */
#include "spelling.h"

#include <rekindle/plugin.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONG_BATCH RK_MINUTES(45)
#define BEATS_PER_TIMEOUT 3
#define ENVIRONMENT_LIMIT RK_SECONDS(5)

struct review {
	struct rk_task *task;
	const cJSON *conf, *compute;
	bool overhead_is_fixed; /* at 384 MB unless it is set, whatever the heap */
	bool on_yarn;
};

static const char *setting(const struct review *review, const char *name)
{
	return rk_json_text(cJSON_GetObjectItemCaseSensitive(review->conf, name), "");
}

static void review_compute(const struct review *review)
{
	int64_t runs = rk_json_integer(review->compute, "max_concurrent_runs", 1);

	if (rk_json_true(review->compute, "driver_on_spot"))
		rk_warn(review->task, "The driver runs on a spot machine, and its eviction ends the run. Set "
				      "first_on_demand to 1 or more.");
	if (rk_json_true(review->compute, "spot_without_fallback"))
		rk_warn(review->task,
			"The cluster uses spot machines with no fallback, so it cannot start or replace a "
			"worker while there are none. Set availability to SPOT_WITH_FALLBACK_AZURE.");
	if (runs > 1)
		rk_warn(review->task,
			"The job allows %" PRId64 " concurrent runs, so a person or a schedule can start a second "
			"writer on its checkpoint. Set max_concurrent_runs to 1.",
			runs);
}

static void review_overhead(const struct review *review)
{
	const char *overhead = setting(review, "spark.executor.memoryOverhead");
	bool python =
		rk_json_true(review->compute, "python") || rk_equal(setting(review, "spark.yarn.isPython"), "true");

	if (review->overhead_is_fixed && python && (!*overhead || strtol(overhead, NULL, 10) == 384))
		rk_warn(review->task,
			"The job runs Python, whose workers must fit in Fabric's 384 MB of memory overhead, or the "
			"executor is killed with exit code 137. Set spark.executor.memoryOverhead to 2g or more, in "
			"the Environment or with %%%%configure.");
}

/* As Spark writes it. 0 if it cannot be read. */
static int64_t duration_of(const struct review *review, const char *name, const char *fallback, const char *bare_unit)
{
	const char *text = *setting(review, name) ? setting(review, name) : fallback;
	const char *unit = text + strspn(text, "0123456789");
	const char *ours = !*unit ? bare_unit : !strcasecmp(unit, "min") ? "m" : unit;
	int64_t duration;

	return rk_parse_duration(rk_format(review->task, "%.*s%s", (int)(unit - text), text, ours), &duration)
		       ? duration
		       : 0;
}

static void review_heartbeat(const struct review *review)
{
	int64_t beat = duration_of(review, "spark.executor.heartbeatInterval", "10s", "ms");
	int64_t timeout = duration_of(review, "spark.network.timeout", "120s", "s");

	if (timeout && beat > timeout / BEATS_PER_TIMEOUT)
		rk_warn(review->task,
			"spark.executor.heartbeatInterval (%s) is too near spark.network.timeout (%s): a late beat or "
			"two gets a healthy executor removed. Make the timeout at least %d times the interval.",
			rk_duration_text(beat).text, rk_duration_text(timeout).text, BEATS_PER_TIMEOUT);
}

static void review_failure_count(const struct review *review)
{
	if (review->on_yarn && !*setting(review, "spark.executor.failuresValidityInterval") &&
	    !*setting(review, "spark.yarn.executor.failuresValidityInterval"))
		rk_warn(review->task,
			"The job's settings show no failure validity interval, so executor failures add up over a long "
			"run until they end it. Set spark.executor.failuresValidityInterval to 1h (before Spark 3.5, "
			"spark.yarn.executor.failuresValidityInterval).");
}

static void review_spelling(const struct review *review)
{
	RK_JSON_EACH(entry, review->conf, "") {
		const char *meant = entry->string ? setting_meant_by(entry->string) : NULL;
		if (meant)
			rk_warn(review->task, "Spark has no setting '%.100s', and ignores it. Did you mean %s?",
				entry->string, meant);
	}
}

/* A batch that the run took over from the one before seems to have lasted through the outage. */
static bool was_replayed(const struct rk_run *run, int64_t committed_at, int64_t duration)
{
	return committed_at - duration < run->started_at && run->started_at <= committed_at;
}

static void review_batches(struct rk_task *task)
{
	const char *fact = rk_fact(task, "checkpoint.batches");
	const cJSON *batches = fact ? rk_json_parse(task, fact, strlen(fact)) : NULL;
	const char *id = NULL;
	int64_t longest = LONG_BATCH;

	RK_JSON_EACH(batch, batches, "") {
		int64_t committed_at = rk_json_amount(cJSON_GetArrayItem(batch, 1), "", 0);
		int64_t duration = rk_json_amount(cJSON_GetArrayItem(batch, 2), "", 0);
		if (duration >= longest && !was_replayed(&rk_job(task)->run, committed_at, duration)) {
			longest = duration;
			id = rk_json_text(batch->child, "");
		}
	}
	if (id)
		rk_warn(task,
			"Batch %s took %s, and an access token lasts about an hour: a batch that outlives its token "
			"can fail. Bound batches with maxOffsetsPerTrigger or maxFilesPerTrigger.",
			id, rk_duration_text(longest).text);
}

/* Fabric shows only sizes, but a live application tells all that it was launched with. NULL if it cannot be had. */
static const cJSON *live_settings(struct rk_task *task)
{
	struct rk_request request = { .path = "/environment", .no_retry = true, .time_limit = ENVIRONMENT_LIMIT };
	cJSON *environment, *conf = rk_json_object(task);
	struct rk_endpoint *spark;

	if (rk_named_endpoint(task, "spark", &spark) < 0)
		return NULL;
	request.endpoint = spark;
	if (rk_http_json(task, &request, &environment) < 0)
		return NULL;
	RK_JSON_EACH(pair, environment, "sparkProperties")
		cJSON_AddStringToObject(conf, rk_json_text(pair->child, ""),
					rk_json_text(cJSON_GetArrayItem(pair, 1), ""));
	return conf->child ? conf : NULL;
}

static int verify(struct rk_task *task, const void *settings)
{
	const char *platform = rk_job(task)->platform;
	struct rk_description job;

	review_batches(task);
	int result = rk_describe_job(task, &job);
	if (result < 0)
		return result;

	const cJSON *live = rk_equal(platform, "fabric") ? live_settings(task) : NULL;
	const struct review review = { .task = task,
				       .conf = live ? live : job.spark_conf,
				       .compute = job.compute,
				       .overhead_is_fixed = live,
				       .on_yarn = live || (rk_equal(platform, "synapse") && job.spark_conf) };
	review_compute(&review);
	review_overhead(&review);
	review_heartbeat(&review);
	review_failure_count(&review);
	review_spelling(&review);
	if (rk_equal(platform, "fabric") && !live)
		return rk_pass(task, "Fabric shows Spark's settings only for a live application, and none answered.");
	return rk_pass(task, review.conf || review.compute ? "The settings that the platform shows were reviewed."
							   : "The platform shows no Spark settings to review.");
}

RK_DETECTOR(.name = "settings", .summary = "Reviews the job's Spark and compute settings in `check`", .verify = verify,
	    .advisory = true);
