/* A new configuration. Each job changes over when it is at rest, so that no restart in flight is disturbed. */
#include "base/log.h"
#include "base/memory.h"
#include "engine/parts.h"

static void add_job(struct rk_engine *engine, const struct rk_job_config *config)
{
	struct rk_job *job = rk_engine_add(engine, config);

	job->stale = true;
	rk_job_start(job);
}

void rk_engine_reload(struct rk_engine *engine, const struct rk_config *config)
{
	struct rk_job *job;

	engine->changed_over = 0;
	rk_identity_configure(&config->azure);
	rk_engine_notify(engine, config);
	TAILQ_FOREACH(job, &engine->jobs, link) {
		job->changing = true;
		job->next_config = NULL;
		job_wake_with_service(job);
	}
	for (size_t i = 0; i < config->job_count; i++) {
		if ((job = rk_map_get(&engine->jobs_by_name, config->jobs[i].name)))
			job->next_config = &config->jobs[i];
		else
			add_job(engine, &config->jobs[i]);
	}
}

static bool is_at_rest(const struct rk_job *job)
{
	for (size_t i = 0; i < job->config->detector_count; i++)
		if (job->readings[i].busy)
			return false;
	return !rk_record_in_flight(&job->core.record) && !job->auditing;
}

static void drop_readings(struct rk_job *job, const struct rk_job_config *next)
{
	for (size_t i = 0; i < job->config->detector_count; i++)
		reading_clear(&job->readings[i]);
	free(job->readings);
	job->readings = next ? rk_zeroed(next->detector_count * sizeof(*job->readings)) : NULL;
}

static void timer_closed(uv_handle_t *timer)
{
	timer->data = NULL;
}

static void retire(struct rk_job *job)
{
	struct rk_engine *engine = job->engine;

	rk_log(RK_INFO, job->config->name, "No longer watched. The job is left as it is.");
	if (engine->listener.retiring)
		engine->listener.retiring(job);
	job->service->job_count--;
	drop_readings(job, NULL);
	job->finished = true;
	job_drop_waker(job);
	uv_close((uv_handle_t *)&job->timer, timer_closed);
	uv_close((uv_handle_t *)&job->detector_timer, timer_closed);
	rk_map_put(&engine->jobs_by_name, job->config->name, NULL);
	TAILQ_REMOVE(&engine->jobs, job, link);
	TAILQ_INSERT_TAIL(&engine->retired, job, link);
	engine->job_count--;
}

bool job_take_leave(struct rk_job *job)
{
	rk_autotask struct rk_task scratch = { 0 };

	if (!job->changing || job->next_config || rk_record_in_flight(&job->core.record))
		return false;
	if (!is_at_rest(job)) {
		job_sleep(job, job->config->rules.poll);
	} else if (rk_job_elsewhere(&scratch, job)) {
		retire(job);
	} else if (rk_core_leave(&job->core.record, &(struct rk_note_sink){ job_take_note, job })) {
		job->command = (struct rk_command){ .kind = RK_WAIT, .delay = 1 };
		job_commit(job);
	} else {
		job_end_orphaned_alerts(job, NULL);
		retire(job);
	}
	return true;
}

void job_change_over(struct rk_job *job)
{
	if (!job->changing || !job->next_config || !is_at_rest(job))
		return;
	job->changing = false;
	job->service->job_count--;
	drop_readings(job, job->next_config);
	job->config = job->next_config;
	job->service = engine_service(job->engine, job->config);
	job->service->job_count++;
	job->core.recheck_at = 0;
	job_audit_soon(job);
}

/* So that no work which is submitted from now on can refer to an old configuration. */
static bool all_have_changed_over(struct rk_engine *engine)
{
	struct rk_job *job;

	TAILQ_FOREACH(job, &engine->jobs, link)
		if (job->changing)
			return false;
	TAILQ_FOREACH(job, &engine->retired, link)
		job_flush_soon(job);
	/* libuv uses a handle until its close callback, which comes after this turn's timers. */
	TAILQ_FOREACH(job, &engine->retired, link)
		if (job->timer.data || job->detector_timer.data || job->awaits_flush)
			return false;
	return true;
}

bool rk_engine_let_go(struct rk_engine *engine)
{
	struct rk_job *job;

	if (!engine->changed_over && all_have_changed_over(engine))
		engine->changed_over = rk_pool_moment();
	if (!engine->changed_over || !rk_pool_is_past(engine->changed_over))
		return false;
	for (struct rk_job *next = TAILQ_FIRST(&engine->retired); (job = next);) {
		next = TAILQ_NEXT(job, link);
		rk_core_end(&job->core);
		rk_memory_clear(&job->memory);
		job_drop_notes(job);
		free(job->last_complaint);
		free(job);
	}
	TAILQ_INIT(&engine->retired);
	return true;
}
