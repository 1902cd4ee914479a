/* Takes an event in, then works out the next command from the record and what this round has learned. */
#include "core/turn.h"

#include <stdlib.h>
#include <string.h>

#define BLIND_ALERT_AFTER RK_MINUTES(2)

static void observed(const struct turn *turn, const struct rk_event *event)
{
	struct rk_core *core = turn->core;
	bool thorough = core->pending.kind == RK_LOOK;

	/* A run that is long gone, and still in a shared list, would push the job's own out of the record. */
	if (!thorough && !event->error && turn->record->run_count &&
	    core_shows_other_run(turn->record, event->observation)) {
		core->round.doubts_list = true;
		return;
	}
	core->round.observed = true;
	if (event->error)
		core_set_reason(turn, event->error);
	core->round.blind = event->error || !core_absorb(turn, event->observation);
	if (core->round.blind)
		return;

	core->blind_since = 0;
	core_set_alert(turn, &turn->record->alerts.blind, false, "blind", "The platform answers again.");
	if (thorough) {
		core->platform = event->observation->platform;
		core->round.thorough = true;
		core->round.looked = core->round.verified;
	}
}

static void delivered(const struct turn *turn, const struct rk_event *event)
{
	enum rk_command_kind kind = turn->core->pending.kind;

	if (kind == RK_CANCEL) {
		core_cancel_delivered(turn, event);
		return;
	}
	if (kind == RK_START)
		core_start_delivered(turn, event);
	else
		core_suspension_delivered(turn, event);
	turn->core->round.sent = kind;
	turn->core->hurry_since = turn->world->clock.steady;
}

static void take_in(const struct turn *turn, const struct rk_event *event)
{
	switch (event->kind) {
	case RK_WOKEN:
		memset(&turn->core->round, 0, sizeof(turn->core->round));
		turn->core->woken_steady = turn->world->clock.steady;
		core_heed_clock(turn);
		core_forget_lost_runs(turn);
		break;
	case RK_OBSERVED:
		observed(turn, event);
		break;
	case RK_DIAGNOSED:
		core_diagnosed(turn, event);
		break;
	case RK_VERIFIED:
		core_verified(turn, event->checks);
		break;
	case RK_FOUND:
		core_found(turn, event);
		break;
	case RK_DELIVERED:
		delivered(turn, event);
		break;
	}
}

static struct rk_command while_blind(const struct turn *turn)
{
	struct rk_core *core = turn->core;
	int64_t steady = turn->world->clock.steady;

	if (!core->blind_since)
		core->blind_since = steady;
	core_decline(turn, RK_ANSWER_UNKNOWN, rk_core_reason(core));
	if (steady - core->blind_since >= RK_MIN(BLIND_ALERT_AFTER, 6 * turn->rules->poll) &&
	    !rk_record_paused(turn->record, turn->world->now))
		core_report_blind(turn);
	core_remind(turn);
	if (!turn->record->want.begun)
		return idle(turn);
	if (steady - core->blind_since < turn->rules->start_grace)
		return core_wait_closely(turn);
	return core_hold(turn, RK_HELD_UNKNOWN, "run", "%s", rk_core_reason(core));
}

/* A shared list shows neither ended runs nor the platform's own plans, and may still show a run that is gone. */
static bool needs_thorough_look(const struct turn *turn)
{
	const struct rk_record *record = turn->record;
	return core_request_waits(turn) || record->suspension.ours || record->start.key[0] ||
	       record->want.trigger == RK_STOP || record->run_count > 1 || turn->core->round.doubts_list;
}

static void first_sight(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	record->seen = true;
	if (rk_record_live_runs(record))
		return;
	record->down_since = turn->world->now;
	record->ended = turn->world->clock;
	const struct rk_run *last = &record->runs[0].run;
	record->dormant =
		!record->run_count || turn->world->now - RK_MAX(last->ended_at, last->started_at) > RK_HOURS(1);
	if (record->dormant && !core_request_waits(turn) && !rk_record_paused(record, turn->world->now))
		core_outage(turn, RK_WARNING, "down", "The job %s, so it is left down. `rekindle restart` starts it.",
			    record->run_count ? "had been down for over an hour when first seen" : "has never run");
	else if (!record->dormant)
		core_report_left_down(turn);
}

static void count_writers(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	if (record->run_count > 1)
		core_set_alert(
			turn, &record->alerts.second_run, true, "second-run",
			"Runs %s and %s are both live, and two writers can damage the checkpoint. Cancel one on the "
			"platform, unless rekindle is doing so.",
			record->runs[0].run.id, record->runs[1].run.id);
	else
		core_set_alert(turn, &record->alerts.second_run, false, "second-run",
			       "No second run is live any more.");
}

static struct rk_command nothing_wanted(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	core_clear_hold(record);
	if (record->recovery.pending && record->runs[0].run.phase == RK_PENDING)
		return core_wait_closely(turn);
	if (record->alerts.outage && rk_record_live_runs(record) && !record->recovery.pending)
		core_outage_over(turn, "cleared", "Run %s is live, and no restart is due.", record->runs[0].run.id);
	turn->core->hurry_since = 0;
	return idle(turn);
}

static struct rk_command decide(const struct turn *turn)
{
	struct rk_core *core = turn->core;
	struct rk_record *record = turn->record;
	struct rk_command next;

	if (!core->round.observed)
		return command(needs_thorough_look(turn) ? RK_LOOK : RK_OBSERVE);
	if (core->round.blind)
		return while_blind(turn);
	if (!core->round.thorough && (needs_thorough_look(turn) || (!record->seen && !record->run_count)))
		return command(RK_LOOK);
	if (!record->seen)
		first_sight(turn);
	if (core_must_search(turn, &next))
		return next;

	count_writers(turn);
	core_confirm(turn);
	core_reset_when_healthy(turn);
	core_settle_suspension(turn);
	core_take_request(turn);
	core_choose_want(turn);
	core_remind(turn);

	if (record->want.trigger == RK_STOP)
		return core_stop(turn);
	if (rk_record_paused(record, turn->world->now) && !record->want.trigger)
		return idle(turn);
	int surplus = core_surplus_run(record);
	if (surplus >= 0 && core_cancel_is_due(turn, surplus))
		return core_cancel(turn, surplus);
	return record->want.trigger ? core_restart(turn) : nothing_wanted(turn);
}

struct rk_command rk_core_step(struct rk_core *core, const struct rk_rules *rules, const struct rk_world *world,
			       const struct rk_event *event, const struct rk_note_sink *notes)
{
	struct turn turn = { .core = core, .record = &core->record, .rules = rules, .world = world, .notes = notes };

	take_in(&turn, event);
	core->pending = decide(&turn);
	return core->pending;
}

void rk_core_reload(struct rk_core *core, const struct rk_record *record)
{
	if (record->want.since != core->record.want.since)
		core->hurry_since = 0;
	memmove(&core->record, record, sizeof(*record));
	memset(&core->round, 0, sizeof(core->round));
	core->pending = command(RK_WAIT);
	core->recheck_at = 0;
	if (core->request_wants == RK_REQUEST && record->restarted_at >= core->request_at)
		core->request_wants = RK_NO_TRIGGER;
	/* The record that took the request may be the one that was just lost. */
	if (core->answer == RK_TAKEN && core->request_wants && record->want.since != core->request_at)
		core->answer = RK_NOT_TAKEN;
}

void rk_core_end(struct rk_core *core)
{
	free(core->reason);
	core->reason = NULL;
}

bool rk_command_needs_lock(enum rk_command_kind kind)
{
	/* A search too: its "none" means nothing while another process may be sending. */
	return kind >= RK_FIND;
}

bool rk_core_awaits_commit(const struct rk_core *core)
{
	const struct rk_record *record = &core->record;
	return rk_record_live_runs(record) && (record->recovery.pending || (is_planned(record->want.trigger) &&
									    !record->want.begun && !record->hold.kind));
}
