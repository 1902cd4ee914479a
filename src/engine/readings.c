/* The detectors' looks between restarts, each at its own pace. */
#include "base/memory.h"
#include "base/text.h"
#include "engine/parts.h"

#include <string.h>

#define BETWEEN_TURNS 2
#define ALIGNING_POLL RK_SECONDS(1) /* while a planned stop waits for a commit */

struct watching {
	struct rk_dispatch dispatch;
	size_t index;
};

bool is_checkpoint(const struct rk_instance *detector)
{
	return rk_equal(detector->plugin->name, "checkpoint");
}

/* A sum with a part missing would later seem to have grown. */
struct rk_progress job_progress(const struct rk_job *job, int64_t read_since)
{
	struct rk_progress sum = { .read_at = RK_FOREVER };

	for (size_t i = 0; i < job->config->detector_count; i++) {
		const struct rk_progress *part = &job->readings[i].progress;
		if (!is_checkpoint(&job->config->detectors[i]))
			continue;
		if (!part->read_at || part->read_at < read_since)
			return (struct rk_progress){ 0 };
		sum.read_at = RK_MIN(sum.read_at, part->read_at);
		sum.planned += part->planned;
		sum.committed += part->committed;
	}
	return sum;
}

void reading_take_facts(struct rk_reading *reading, const struct rk_report *report)
{
	if (report->progress.read_at && report->progress.read_at >= reading->progress.read_at)
		reading->progress = report->progress;
	if (!report->credential.current)
		return;
	rk_replace(&reading->credential_name, report->credential.name);
	rk_replace(&reading->current_credential, report->credential.current);
	rk_replace(&reading->held_credential, report->credential.held);
	reading->held_ends_at = report->credential.held_ends_at;
	reading->ready_at = report->credential.ready_at;
}

void reading_clear(struct rk_reading *reading)
{
	char *texts[] = { reading->error,
			  reading->due_run,
			  reading->due_why,
			  reading->credential_name,
			  reading->current_credential,
			  reading->held_credential };

	for (size_t i = 0; i < RK_COUNT(texts); i++)
		free(texts[i]);
}

bool rk_job_has_readings(const struct rk_job *job, const char **error)
{
	*error = NULL;
	for (size_t i = 0; i < job->config->detector_count; i++) {
		if (job->config->detectors[i].plugin->advisory)
			continue;
		if (job->config->detectors[i].plugin->watch && !job->readings[i].answered)
			return false;
		if (!*error)
			*error = job->readings[i].error;
	}
	return true;
}

static int watch(struct rk_dispatch *dispatch)
{
	return dispatch->instance->plugin->watch(&dispatch->call.task, dispatch->instance->settings);
}

/* `stop` is for work on the checkpoint, which must page nobody. */
static bool is_being_worked_on(const struct rk_job *job, size_t index)
{
	return is_checkpoint(&job->config->detectors[index]) && rk_record_paused(&job->core.record, rk_now()) &&
	       !rk_record_live_runs(&job->core.record);
}

/* True if the core would now decide otherwise. */
static bool take_report(struct rk_job *job, size_t index, const struct rk_call *call)
{
	struct rk_reading *reading = &job->readings[index];
	const struct rk_report *report = &call->report;
	bool news = report->due != reading->due || (rk_core_awaits_commit(&job->core) && report->progress.read_at &&
						    (report->progress.committed != reading->progress.committed ||
						     reading->progress.read_at < job->core.record.want.since));

	reading_take_facts(reading, report);
	reading->due = report->due;
	rk_replace(&reading->due_why, report->due_why);
	rk_replace(&reading->due_run, report->due ? call->subject->view.run.id : NULL);
	if (job->engine->detects && !(report->alerts && is_being_worked_on(job, index)))
		job_set_detector_alerts(job, index, report->alerts);
	return news;
}

/* A call that could not tell resolves nothing, but what it did find is told. */
static void add_alerts(struct rk_job *job, size_t index, const cJSON *alerts)
{
	rk_autotask struct rk_task scratch = { 0 };
	const char *stored =
		rk_memory_fact(&scratch, &job->memory,
			       rk_format(&scratch, "alerts.%s.%zu", job->config->detectors[index].plugin->name, index));
	cJSON *open = stored && *stored ? rk_json_parse(&scratch, stored, strlen(stored)) : rk_json_object(&scratch);

	RK_JSON_EACH(alert, open ? alerts : NULL, "") {
		cJSON_DeleteItemFromObjectCaseSensitive(open, alert->string);
		cJSON_AddItemToObject(open, alert->string, cJSON_Duplicate(alert, true));
	}
	job_set_detector_alerts(job, index, open);
}

static void note_last_batch(struct rk_job *job)
{
	rk_autotask struct rk_task scratch = { 0 };
	rk_parse_integer(rk_memory_fact(&scratch, &job->memory, "checkpoint.committed_at"), &job->committed_at);
}

static void watched(struct rk_dispatch *dispatch)
{
	struct rk_job *job = dispatch->job;
	size_t index = ((struct watching *)dispatch)->index;
	struct rk_reading *reading = &job->readings[index];
	bool awaited = !reading->answered && job->engine->listener.done;

	if (!reading->answered && job->engine->detects)
		job_end_orphaned_alerts(job, job->config);
	reading->busy = false;
	reading->answered = true;
	rk_replace(&reading->error, dispatch->error);
	/* What could not be seen again is no ground for a restart. */
	if (dispatch->error)
		reading->due = RK_NO_TRIGGER;
	if (dispatch->error && !dispatch->overdue && job->engine->detects && dispatch->call.report.alerts)
		add_alerts(job, index, dispatch->call.report.alerts);
	note_last_batch(job);
	if (!dispatch->error && take_report(job, index, &dispatch->call))
		rk_job_wake(job);
	else if (awaited)
		job_reconsider(job);
	job_flush_soon(job);
	job_schedule_readings(job);
}

static void start_watching(struct rk_job *job, size_t index, int64_t fresh_since)
{
	struct watching *watching = rk_dispatch_new(sizeof(*watching), job, &job->config->detectors[index], 1);
	struct rk_reading *reading = &job->readings[index];

	reading->busy = true;
	reading->turn_at = 0;
	reading->asked_at = rk_steady();
	reading->asked_of = rk_hash(job->core.record.runs[0].run.id);
	watching->index = index;
	watching->dispatch.fresh_since = fresh_since;
	watching->dispatch.run = watch;
	watching->dispatch.done = watched;
	rk_dispatch_submit(&watching->dispatch);
}

/* Readings that fall due together take turns, or a fleet's would hit the services, the loop and the heap at once. */
static int64_t turn_of(struct rk_engine *engine, struct rk_reading *reading, int64_t steady)
{
	if (!reading->turn_at && engine->audits)
		reading->turn_at = engine->last_turn_at = RK_MAX(steady, engine->last_turn_at + BETWEEN_TURNS);
	return reading->turn_at;
}

/*
 * When this detector is next due. Each job has a beat of its own, so that many do not all ask at once, but those on
 * one credential share theirs, and with it one request.
 */
static int64_t consider_detector(struct rk_job *job, size_t index, int64_t steady)
{
	const struct rk_instance *detector = &job->config->detectors[index];
	struct rk_reading *reading = &job->readings[index];
	int64_t poll = job->config->rules.poll, period = detector->poll ? detector->poll : poll;
	bool confirming = is_checkpoint(detector) && rk_core_awaits_commit(&job->core);

	if (!detector->plugin->watch || reading->busy || (!job->engine->detects && !confirming) ||
	    (detector->plugin->advisory && !job->engine->audits))
		return RK_FOREVER;
	if (confirming)
		period = RK_MIN(period, job->core.record.recovery.pending ? poll : RK_MIN(poll, ALIGNING_POLL));
	int64_t beat = (int64_t)(rk_hash(reading->credential_name ? reading->credential_name : job->config->name) %
				 (uint64_t)period);
	int64_t due = reading->asked_at ? reading->asked_at + period - (reading->asked_at + beat) % period : 0;
	/* A new run has a new deadline, and may hold a version that no shared answer shows yet. */
	bool new_run = reading->asked_at && reading->credential_name &&
		       reading->asked_of != rk_hash(job->core.record.runs[0].run.id);
	if (due <= steady && (!reading->asked_at || reading->credential_name))
		due = turn_of(job->engine, reading, steady);
	if (due > steady && !new_run)
		return due;
	int64_t age = reading->credential_name ? (steady + beat) % period : period * 9 / 10;
	start_watching(job, index, new_run ? steady : steady - age);
	return RK_FOREVER;
}

static void readings_due(uv_timer_t *timer)
{
	job_schedule_readings(timer->data);
}

void job_schedule_readings(struct rk_job *job)
{
	rk_autotask struct rk_task scratch = { 0 };

	if (job->finished || !job->core.record.seen || rk_job_elsewhere(&scratch, job) ||
	    (job->changing && !rk_record_in_flight(&job->core.record)))
		return;

	int64_t steady = rk_steady(), next = job_consider_audit(job, steady);
	for (size_t i = 0; i < job->config->detector_count; i++) {
		int64_t due = consider_detector(job, i, steady);
		next = RK_MIN(next, due);
	}
	if (next != RK_FOREVER)
		uv_timer_start(&job->detector_timer, readings_due, (uint64_t)(next - steady + 1), 0);
}
