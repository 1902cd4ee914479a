/* The caller's side of the core's protocol: feed an event, save, carry out the command. */
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/parts.h"
#include "runtime/loop.h"

#include <string.h>

#define BETWEEN_SERVICES 20

void job_world(struct rk_job *job, struct rk_world *world)
{
	*world = (struct rk_world){
		.now = rk_now(),
		.clock = { .boot = job->engine->boot, .steady = rk_steady() },
		.progress = job_progress(job, 0),
		.request = job->request,
	};
	uv_random(NULL, NULL, &world->random, sizeof(world->random), 0, NULL);
}

static void wake_up(uv_timer_t *timer)
{
	struct rk_job *job = timer->data;

	job->asleep = job->woken_early = false;
	job_change_over(job);
	/* A person's request begins with the lock, so that two at once are taken in turn. */
	if (job->stale || (rk_core_request_waits(&job->core, &job->request) && !job->locked))
		job_sync(job);
	else
		job_feed(job, &(struct rk_event){ .kind = RK_WOKEN });
}

void job_sleep(struct rk_job *job, int64_t delay)
{
	job_dismiss(job);
	job_flush_soon(job);
	if (job->locked && (job->finishing || job->stale || !rk_record_in_flight(&job->core.record))) {
		rk_journal_unlock(job->engine->journal, job->config->name);
		job->locked = false;
	}
	if (job->finishing) {
		job->finished = true;
		uv_timer_stop(&job->detector_timer);
		job->engine->listener.done(job);
		return;
	}

	/* Jobs of one service wake together, and so share one list. */
	int64_t poll = job->config->rules.poll;
	if (delay >= poll)
		delay = poll - (int64_t)((uv_now(rk_loop()) + rk_hash(job->service->lane) / 2) % (uint64_t)poll);
	job->asleep = true;
	uv_timer_start(&job->timer, wake_up, job->woken_early ? 0 : (uint64_t)delay, 0);
	job_schedule_readings(job);
}

static void wake_within(struct rk_job *job, uint64_t delay)
{
	job->woken_early = true;
	if (job->asleep && delay <= uv_timer_get_due_in(&job->timer))
		uv_timer_start(&job->timer, wake_up, delay, 0);
}

void rk_job_wake(struct rk_job *job)
{
	wake_within(job, 0);
}

void job_wake_with_service(struct rk_job *job)
{
	wake_within(job, job->service->number * BETWEEN_SERVICES);
}

void rk_job_start(struct rk_job *job)
{
	job->asleep = true;
	rk_job_wake(job);
}

void job_reconsider(struct rk_job *job)
{
	struct rk_world world;

	job_world(job, &world);
	job_plan(job, &world);
	/* The platform is asked again only if there may be something to do. */
	if (!job->asleep || job->woken_early || job->stale || world.due.trigger || job->core.record.want.trigger) {
		rk_job_wake(job);
	} else if (job->engine->listener.is_done(job, &job->command)) {
		uv_timer_stop(&job->timer);
		job->asleep = false;
		job->finishing = true;
		job_sleep(job, 0);
	}
}

void rk_job_ask(struct rk_job *job, enum rk_request_kind kind)
{
	job->request = (struct rk_person_request){ .kind = kind, .at = RK_MAX(rk_now(), job->request.at + 1) };
	rk_job_wake(job);
}

static void verified(struct rk_job *job, const struct rk_checks *summary, cJSON *checks)
{
	if (summary->verdict == RK_PASS)
		job_doubt_audit(job);
	cJSON_Delete(job->checks);
	job->checks = job->engine->listener.done ? cJSON_Duplicate(checks, true) : NULL;
	job_feed(job, &(struct rk_event){ .kind = RK_VERIFIED, .checks = summary });
}

static void diagnosed(struct rk_job *job, const struct rk_diagnosis *found, const struct rk_report *report)
{
	job_feed(job, &(struct rk_event){ .kind = RK_DIAGNOSED,
					  .diagnosis = { .cause = found->cause,
							 .summary = found->summary,
							 .fix = found->fix,
							 .credential = found->credential,
							 .policy = found->policy } });
}

void job_carry_out(struct rk_job *job)
{
	enum rk_command_kind kind = job->command.kind;

	if (job->engine->closing)
		return;
	if ((kind == RK_LOOK || kind == RK_DIAGNOSE || kind == RK_VERIFY) && !job_admit(job))
		return;
	if (job->engine->listener.stepping)
		job->engine->listener.stepping(job, &job->command);

	if (kind == RK_WAIT)
		job_sleep(job, job->command.delay);
	else if (kind == RK_OBSERVE)
		job_observe(job);
	else if (kind == RK_LOOK)
		job_look(job, job_feed);
	else if (kind == RK_DIAGNOSE)
		job_diagnose(job, diagnosed);
	else if (kind == RK_VERIFY)
		job_verify(job, true, verified);
	else
		job_act(job);
}

static void only_pretend(struct rk_job *job, const struct rk_record *before)
{
	static const char *const deeds[] = {
		[RK_CANCEL] = "cancel the live run",
		[RK_START] = "start a run",
		[RK_SUSPEND] = "pause the job on the platform",
		[RK_LIFT] = "lift its pause on the platform",
	};
	rk_autofree char *text = rk_printed("Dry run: rekindle would now %s (%s).", deeds[job->command.kind],
					    rk_trigger_names[job->core.record.want.trigger]);

	job_drop_notes(job);
	job_complain(job, RK_INFO, text);
	job->would = job->command.kind;
	rk_core_reload(&job->core, before);
	job->command = (struct rk_command){ .kind = RK_WAIT, .delay = job->config->rules.poll };
}

void job_feed(struct rk_job *job, const struct rk_event *event)
{
	const struct rk_listener *listener = &job->engine->listener;
	struct rk_record before;
	struct rk_world world;

	if (job->engine->closing && event->kind != RK_DELIVERED)
		return;
	if (job->newest_version > job->version) {
		job_sync(job);
		return;
	}
	if ((event->kind == RK_WOKEN && job_take_leave(job)) || job_stand_aside(job))
		return;
	memcpy(&before, &job->core.record, sizeof(before));
	job_world(job, &world);
	/* On waking, the core only asks the platform. */
	if (event->kind != RK_WOKEN)
		job_plan(job, &world);
	job->decided_at = world.clock.steady;
	job->command = rk_core_step(&job->core, &job->config->rules, &world, event,
				    &(struct rk_note_sink){ job_take_note, job });
	// NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding that differs costs one needless write
	bool changed = memcmp(&before, &job->core.record, sizeof(before)) != 0;
	job->dirty |= changed;
	job->engine->record_changes += changed;

	if (job->engine->dry_run && job->command.kind > RK_FIND)
		only_pretend(job, &before);
	if ((job->locked && rk_journal_holds(job->engine->journal, job->config->name)) || job->engine->dry_run)
		job_log_notes(job);
	if (!rk_command_needs_lock(job->command.kind) && listener->is_done && listener->is_done(job, &job->command)) {
		job->finishing = true;
		job->command = (struct rk_command){ .kind = RK_WAIT };
	}

	/* A new run is saved at once: nothing else may lead back to it. */
	bool must_save = job->command.kind == RK_WAIT || event->kind == RK_DELIVERED;
	if (rk_command_needs_lock(job->command.kind) || (must_save && (job->dirty || job->notes)))
		job_commit(job);
	else
		job_carry_out(job);
}
