/* The checkpoint detector: will Spark go on from where it left off? */
#include "checkpoint.h"

#include <string.h>
#include <unistd.h>

#define MOST_LOOKS 4

static const struct rk_option options[] = {
	RK_OPTION(struct settings, url, RK_LOCATION, "The query's checkpointLocation: a path or a storage URL",
		  .required = true, .main = true),
	RK_OPTION(struct settings, sas, RK_SECRET, "A SAS to read it with, in place of rekindle's identity"),
	RK_OPTION(struct settings, account_key, RK_SECRET,
		  "The storage account's key, in place of rekindle's identity"),
	RK_OPTION(struct settings, poll, RK_DURATION, "How often to look for new batches", .fallback = "60s"),
	RK_OPTION(struct settings, stall_after, RK_DURATION,
		  "Restart the job when a batch has been open this long. Unset, a stall only raises an alert"),
	RK_OPTION(struct settings, always_flowing, RK_BOOLEAN,
		  "Data never stops coming, so a time without any batch is a stall too"),
	RK_OPTION(struct settings, retention, RK_DURATION, "How long the source keeps data: warn as downtime nears it"),
	RK_OPTION(struct settings, sink, RK_LOCATION, "The output folder of a file sink, to compare its log"),
	RK_OPTION(struct settings, spark_version, RK_TEXT, "Such as 3.5. Unset, it is what the platform says"),
	RK_OPTION(struct settings, expect_id, RK_TEXT, "Refuse a checkpoint that has another query id"),
	RK_OPTION(struct settings, expect_batch, RK_TEXT,
		  "Refuse a checkpoint whose newest offset is below this batch"),
	RK_OPTION(struct settings, expect_state, RK_BOOLEAN, "Refuse a checkpoint that has no state"),
	{ 0 },
};

/* In order: the later ones may rely on what the earlier found. */
static int (*const rules[])(struct look *) = {
	judge_identity, judge_logs,  judge_unstarted, judge_sink,
	judge_sources,  judge_state, judge_retention, judge_parameters,
};

/* With no job to go by, a path that is not here was most likely copied from a cluster. */
static bool is_written_elsewhere(const struct rk_job_view *job, const char *location)
{
	return *job->platform ? !rk_equal(job->platform, "local") : access(location, F_OK) != 0;
}

/* The host has made a relative path absolute, which hides Fabric's Files/... */
static const char *as_written(struct rk_task *task, const char *location)
{
	const char *directory = rk_job(task)->directory;

	return rk_starts_with(location, rk_format(task, "%s/Files/", directory)) ? location + strlen(directory) + 1
										 : location;
}

static int settle_location(struct rk_task *task, const char **location)
{
	bool elsewhere = is_written_elsewhere(rk_job(task), *location);

	return rk_store_parse(task, elsewhere ? as_written(task, *location) : *location, elsewhere, location);
}

static const char *host_of(struct rk_task *task, const char *url)
{
	const char *authority = strstr(url, "://");

	if (!authority)
		return NULL;
	authority += strlen("://");
	int length = (int)strcspn(authority, "/"), container = (int)strcspn(authority, "@");
	int skipped = container < length ? container + 1 : 0;
	return rk_format(task, "%.*s", length - skipped, authority + skipped);
}

static int configure(struct rk_task *task, void *untyped)
{
	struct settings *settings = untyped;

	settings->expected_batch = NO_BATCH;
	if (settings->expect_batch && (!rk_parse_integer(settings->expect_batch, &settings->expected_batch) ||
				       settings->expected_batch < NO_BATCH))
		return rk_fail(task, EINVAL, "the expected batch must be a whole number, or -1 for none, not '%s'",
			       settings->expect_batch);
	if (settings->expect_id && !is_query_id(settings->expect_id))
		return rk_fail(task, EINVAL,
			       "the expected id must be the UUID from the checkpoint's `metadata`, not '%s'",
			       settings->expect_id);
	if (settings->spark_version && !parse_spark_version(settings->spark_version))
		return rk_fail(task, EINVAL,
			       "the Spark version must be Apache Spark's own, such as 3.5 or 4.1.2, not '%s'",
			       settings->spark_version);
	int result = settle_location(task, &settings->url);
	if (result < 0)
		return result;
	settings->host = host_of(task, settings->url);
	return settings->sink ? settle_location(task, &settings->sink) : 0;
}

static const char *service(const void *settings)
{
	return ((const struct settings *)settings)->host;
}

static int examine(struct look *look)
{
	int result = survey_all(look);

	/* The rules would take a file that could not be read for a missing one. */
	if (result < 0 || first_finding(look, DOUBT))
		return result;
	for (size_t i = 0; i < RK_COUNT(rules) && result == 0; i++)
		result = rules[i](look);
	return result;
}

/* Two listings while nothing changes, and one read more when something has. */
static int glance(struct look *look)
{
	int result = survey_logs(look);

	if (result < 0 || is_unchanged(look))
		return result;
	result = survey_identity(look);
	if (result < 0)
		return result;
	if (look->metadata.text && !*look->query_id)
		return rk_fail(look->task, EIO, "%s/metadata holds no readable query id", look->settings->url);
	/* Whether the query keeps state is learned once, since later its loss would look like a stateless query. */
	if (look->memory.operators == NOT_KNOWN && committed(look) != NO_BATCH)
		result = count_operators(look);
	return result < 0 ? result : judge_identity(look);
}

static bool holds_still(const struct look *look, const struct look *before)
{
	return (planned(look) == planned(before) && committed(look) == committed(before)) ||
	       (look->foreign && before->foreign) ||
	       rk_equal(first_finding(look, DOUBT)->text, first_finding(before, DOUBT)->text);
}

/* A writer adds and purges files between our requests, so trouble counts only if it is there again and holds still. */
static int look_until_sure(struct look *look, int (*take_look)(struct look *))
{
	const struct rk_store_key key = { look->settings->sas, look->settings->account_key };
	int result = rk_store_open_with(look->task, look->settings->url, &key, &look->store);
	const struct look blank = *look;

	for (int count = 1; result == 0; count++) {
		const struct look before = *look;
		*look = blank;
		result = take_look(look);
		if (result < 0 || !first_finding(look, DOUBT))
			break;
		if (count > 1 && holds_still(look, &before))
			break;
		if (count == MOST_LOOKS)
			return rk_fail(look->task, EAGAIN, "%s changed during each of %d looks. The last one found: %s",
				       look->settings->url, MOST_LOOKS, first_finding(look, DOUBT)->text);
	}
	return result;
}

/* Memory is read before the listing: read after it, another process could have raised it past what we saw. */
static struct look begin(struct rk_task *task, const struct settings *settings)
{
	return (struct look){
		.task = task,
		.settings = settings,
		.job = *rk_job(task)->name ? rk_job(task)->name : "JOB",
		.memory = recall(task, settings),
		.facts = rk_alloc(task, sizeof(struct job_facts)),
		.state.operators = NOT_KNOWN,
		.sink_batch = NO_BATCH,
	};
}

static int conclude(const struct look *look, int result)
{
	if (result == -ENODEV) {
		rk_advise(look->task, "Correct the container's name in the URL, or restore the container.");
		return rk_refuse(look->task, "There is no checkpoint at %s: %s. Spark could not start.",
				 look->settings->url, rk_error(look->task));
	}
	if (result < 0)
		return result;
	report_details(look);
	return report_verdict(look);
}

static int verify(struct rk_task *task, const void *settings)
{
	struct look look = begin(task, settings);
	int result = look_until_sure(&look, examine);

	if (result == 0 && !first_finding(&look, DOUBT)) {
		remember(&look);
		publish_progress(&look);
		warn_of_replay(&look);
	}
	return conclude(&look, result);
}

static int inspect(struct rk_task *task, const void *settings)
{
	struct look look = begin(task, settings);
	int result = look_until_sure(&look, examine);

	if (result == 0)
		report_at_length(&look);
	return conclude(&look, result);
}

static int watch(struct rk_task *task, const void *settings)
{
	struct look look = begin(task, settings);
	int result = look_until_sure(&look, glance);

	if (result < 0)
		return result;
	if (look.foreign) {
		rk_alert(task, rk_format(task, "identity:%s", look.settings->url), RK_URGENT, "%s %s",
			 look.findings->text, look.findings->advice);
		return 0;
	}
	if (!is_unchanged(&look))
		remember(&look);
	publish_progress(&look);
	watch_for_stall(&look);
	watch_retention(&look);
	return 0;
}

RK_DETECTOR(.name = "checkpoint", .summary = "Refuses a restart on a lost or damaged checkpoint, and sees stalls",
	    .options = options, .settings_size = sizeof(struct settings), .repeatable = true, .configure = configure,
	    .service = service, .verify = verify, .watch = watch, .inspect = inspect);
