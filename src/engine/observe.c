/* Asking the platform: the jobs of one service that are due together share one call. */
#include "base/log.h"
#include "base/memory.h"
#include "base/redact.h"
#include "engine/parts.h"

#define JOURNAL_LIMIT RK_SECONDS(5)

struct change {
	const char *job;
	int64_t version;
	struct change *next;
	struct rk_stored *in_rollout;
};

struct observing {
	struct rk_dispatch dispatch;
	struct rk_job **jobs;
	size_t count;
	bool thorough;
	void (*then)(struct rk_job *job, const struct rk_event *event);
	int64_t cursor, newest_alert;
	const char *journal_error;
	struct change *changes;
};

static void note_change(void *context, const struct rk_stored *stored)
{
	struct observing *observing = context;
	struct rk_task *task = &observing->dispatch.call.task;
	struct change *change = rk_alloc(task, sizeof(*change));

	*change = (struct change){ rk_format(task, "%s", stored->job), stored->version, observing->changes };
	observing->changes = change;
	if (!stored->record.renewal.version[0])
		return;
	change->in_rollout = rk_alloc(task, sizeof(*stored));
	*change->in_rollout = *stored;
	change->in_rollout->job = change->job;
}

static int observe(struct rk_dispatch *dispatch)
{
	struct observing *observing = (struct observing *)dispatch;
	struct rk_call *call = &dispatch->call;
	rk_autotask struct rk_task journal_task = { 0 };
	int result = call->instance->plugin->observe(&call->task, call->watched, observing->count, observing->thorough);

	/*
	 * After the platform, so that whatever another process did there is explained by what it journalled first.
	 * A failure here can be passed over: no commit succeeds on a stale record.
	 */
	rk_task_begin(&journal_task, RK_MIN(JOURNAL_LIMIT, RK_MAX(500, rk_time_left(&call->task))));
	if (rk_journal_list(&journal_task, call->journal, &observing->cursor, note_change, observing) < 0 ||
	    rk_journal_newest_alert(&journal_task, call->journal, &observing->newest_alert) < 0)
		observing->journal_error = rk_format(&call->task, "%s", rk_error(&journal_task));
	return result;
}

/* Said even while every job is healthy, since none could be restarted. */
static void report_journal(struct rk_engine *engine, const char *error)
{
	if (error && !engine->journal_silent)
		rk_log(RK_URGENT, NULL, "Nothing is started or stopped, and alerts wait, because %s.", error);
	if (!error && engine->journal_silent)
		rk_log(RK_INFO, NULL, "The journal answers again.");
	engine->journal_silent = error;
	if (error)
		engine_raise_alarm(engine, error);
	else
		engine_review_alarm(engine);
}

static void take_changes(struct rk_engine *engine, const struct observing *observing)
{
	report_journal(engine, observing->journal_error);
	/* Another process may have left an alert. */
	if (observing->newest_alert > engine->newest_alert)
		engine_nudge_couriers(engine);
	engine->newest_alert = RK_MAX(engine->newest_alert, observing->newest_alert);
	engine->cursor = RK_MAX(engine->cursor, observing->cursor);
	for (const struct change *change = observing->changes; change; change = change->next) {
		struct rk_job *job = rk_map_get(&engine->jobs_by_name, change->job);
		if (change->in_rollout)
			engine_hear(engine, change->in_rollout);
		if (!job || change->version <= job->version)
			continue;
		job->newest_version = RK_MAX(job->newest_version, change->version);
		if (job->asleep)
			rk_job_wake(job);
	}
}

static void answer_job(struct observing *observing, size_t index)
{
	struct rk_dispatch *dispatch = &observing->dispatch;
	struct rk_job *job = observing->jobs[index];
	const struct rk_watched *watched = &dispatch->call.watched[index];
	const char *raw_error = dispatch->error ? dispatch->error : watched->error;
	rk_autofree char *error = raw_error ? rk_redact(raw_error) : NULL;

	if (!error) {
		rk_autofree char *trouble = watched->trouble ? rk_redact(watched->trouble) : NULL;
		job->observed_at = rk_now();
		job_wake_on(job, &dispatch->call.subjects[index]);
		if (job->engine->detects)
			job_set_alert(job, "trouble", RK_WARNING, trouble);
	}
	observing->then(job, &(struct rk_event){ .kind = RK_OBSERVED, .error = error, .observation = &watched->seen });
}

static void observed(struct rk_dispatch *dispatch)
{
	struct observing *observing = (struct observing *)dispatch;

	if (!dispatch->overdue)
		take_changes(dispatch->job->engine, observing);
	for (size_t i = 0; i < observing->count; i++)
		answer_job(observing, i);
}

static struct observing *observing_new(struct rk_job *first, size_t capacity)
{
	struct observing *observing = rk_dispatch_new(sizeof(*observing), first, &first->config->action, capacity);
	struct rk_call *call = &observing->dispatch.call;

	observing->jobs = rk_alloc(&call->task, capacity * sizeof(void *));
	call->watched = rk_alloc(&call->task, capacity * sizeof(*call->watched));
	observing->cursor = first->engine->cursor;
	observing->then = job_feed;
	observing->dispatch.run = observe;
	observing->dispatch.done = observed;
	return observing;
}

static void include(struct observing *observing, struct rk_job *job)
{
	struct rk_call *call = &observing->dispatch.call;
	const struct rk_record *record = &job->core.record;
	size_t index = observing->count++, count = 0;
	struct rk_run *known = rk_alloc(&call->task, (size_t)record->run_count * sizeof(*known));

	for (int i = 0; i < record->run_count; i++)
		if (record->runs[i].run.phase != RK_ENDED)
			known[count++] = record->runs[i].run;
	observing->jobs[index] = job;
	rk_subject_of_job(&call->subjects[index], job);
	call->watched[index] =
		(struct rk_watched){ .settings = job->config->action.settings, .known = known, .known_count = count };
}

static void observe_alone(struct rk_job *job)
{
	struct observing *observing = observing_new(job, 1);

	include(observing, job);
	observing->dispatch.urgent = job->locked;
	rk_dispatch_submit(&observing->dispatch);
}

/* A few that woke out of step are not worth the list of all. */
static void observe_due(struct rk_service *service)
{
	bool few = service->due_count * 32 < service->job_count;
	struct observing *observing = few ? NULL : observing_new(TAILQ_FIRST(&service->due), service->due_count);

	for (struct rk_job *job; (job = TAILQ_FIRST(&service->due));) {
		TAILQ_REMOVE(&service->due, job, queue_link);
		if (few)
			observe_alone(job);
		else
			include(observing, job);
	}
	service->due_count = 0;
	if (!few)
		rk_dispatch_submit(&observing->dispatch);
}

static void gather(uv_timer_t *timer)
{
	struct rk_engine *engine = timer->data;

	for (struct rk_service *service; (service = SLIST_FIRST(&engine->due_services));) {
		SLIST_REMOVE_HEAD(&engine->due_services, link);
		observe_due(service);
	}
}

void job_observe(struct rk_job *job)
{
	struct rk_service *service = job->service;

	/* A job in mid-restart asks alone, which costs less than the whole list and waits for nobody. */
	if (job->locked) {
		observe_alone(job);
		return;
	}
	if (!service->due_count++)
		SLIST_INSERT_HEAD(&job->engine->due_services, service, link);
	TAILQ_INSERT_TAIL(&service->due, job, queue_link);
	/* It fires after all the timers that are due now. */
	uv_timer_start(&job->engine->gather_timer, gather, 0, 0);
}

void job_look(struct rk_job *job, void (*then)(struct rk_job *job, const struct rk_event *event))
{
	struct observing *observing = observing_new(job, 1);

	include(observing, job);
	observing->thorough = observing->dispatch.urgent = true;
	observing->then = then;
	rk_dispatch_submit(&observing->dispatch);
}
