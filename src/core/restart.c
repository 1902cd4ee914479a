/* The safe restart: diagnose, verify, stop, prove dead, verify again, start once. */
#include "core/turn.h"

#define VERDICT_LIFE RK_MINUTES(1)
#define LONGEST_WAIT_FOR_COMMIT RK_MINUTES(2)
#define SLOWEST_CHECK_FOR_A_SCHEDULE RK_MINUTES(15)

void core_verified(const struct turn *turn, const struct rk_checks *checks)
{
	struct rk_core *core = turn->core;

	core->round.verified = true;
	core->round.looked = false;
	core->round.verified_at = turn->world->clock.steady;
	/* A pass is as old as its first read: the process may have been frozen since. */
	if (checks->verdict == RK_PASS)
		core->round.verified_at -= checks->took;
	core->round.verdict = checks->verdict;
	core->round.checkpoint_refused = checks->checkpoint_refused;
	core->round.check_poll = checks->poll;
	core->round.credential_changed = checks->current_credential && checks->held_credential &&
					 !rk_equal(checks->current_credential, checks->held_credential);
	RK_COPY(core->round.credential, checks->current_credential);
	RK_COPY(core->round.subject, checks->subject);
	core_set_reason(turn, checks->reason);
	if (!rk_record_live_runs(turn->record))
		turn->record->recovery.baseline =
			checks->progress.read_at && !checks->checkpoint_refused ? checks->progress.committed + 1 : 0;
}

static bool is_continuous(const struct turn *turn)
{
	return turn->core->platform.restarter == RK_CONTINUOUS;
}

/* A run that is not to be replaced is live, so there is nothing to stop or start. */
static bool already_running(const struct rk_record *record)
{
	return rk_record_live_runs(record) && !record->runs[0].replace;
}

static struct rk_command finish(const struct turn *turn)
{
	core_drop_want(turn->record);
	core_clear_hold(turn->record);
	return idle(turn);
}

/* With no batch open, a stop repeats nothing. */
static bool awaits_commit(const struct turn *turn)
{
	struct rk_core *core = turn->core;
	const struct rk_record *record = turn->record;
	const struct rk_world *world = turn->world;

	if (!is_planned(record->want.trigger) || record->want.begun || record->hold.kind || !world->progress.read_at ||
	    world->now < record->want.since || world->now - record->want.since >= LONGEST_WAIT_FOR_COMMIT ||
	    (world->due.deadline && world->due.deadline - world->now < LONGEST_WAIT_FOR_COMMIT))
		return false;
	/* An old reading would make a commit of long ago seem to have just happened. */
	if (world->progress.read_at < record->want.since)
		return true;
	if (core->aligned_for != record->want.since) {
		core->aligned_for = record->want.since;
		core->aligned_on = world->progress.committed;
	}
	return world->progress.planned > world->progress.committed && world->progress.committed == core->aligned_on;
}

static struct rk_command not_safe(const struct turn *turn)
{
	struct rk_core *core = turn->core;
	bool refused = core->round.verdict == RK_REFUSE;
	bool gate = is_continuous(turn) && turn->record->want.trigger == RK_FAILURE && core->round.checkpoint_refused;

	if (core_decline(turn, refused ? RK_ANSWER_REFUSED : RK_ANSWER_UNKNOWN, rk_core_reason(core)))
		return idle(turn);
	if (gate && !core->platform.suspended)
		return core_suspend(turn, true);
	if (already_running(turn->record) && !(turn->record->suspension.ours && core->platform.suspended))
		return finish(turn);
	return core_hold(turn, refused ? RK_HELD_REFUSED : RK_HELD_UNKNOWN, core->round.subject, "%s",
			 rk_core_reason(core));
}

static struct rk_command suspended_by_person(const struct turn *turn)
{
	const char *reason = "The job is paused on the platform, not by rekindle. Unpause it there to let it run.";

	if (core_decline(turn, RK_ANSWER_REFUSED, reason))
		return idle(turn);
	return already_running(turn->record) ? finish(turn) : core_hold(turn, RK_HELD_PLATFORM, "paused", "%s", reason);
}

/* The platform is kept from starting a run for good: it is suspended, and no lift of ours can still land. */
static bool fence(const struct turn *turn, struct rk_command *next)
{
	if (!is_continuous(turn))
		return true;
	if (!turn->core->platform.suspended)
		*next = core_suspend(turn, true);
	else if (core_in_grace(turn, GRACE_LIFT))
		*next = idle(turn);
	else
		return true;
	return false;
}

static struct rk_command stop_old_run(const struct turn *turn)
{
	struct rk_command next;

	/* A hold gave its place in the roll-out away, and another process may be taking it. */
	if (turn->record->want.trigger == RK_RENEWAL && !turn->record->want.begun && !turn->record->renewal.claimed) {
		core_claim_turn(turn);
		return wait_for(turn, 1);
	}
	if (turn->record->want.trigger == RK_STALL && !turn->record->want.begun && core_must_wait(turn, &next))
		return next;
	if (!fence(turn, &next))
		return next;
	int run = core_run_to_cancel(turn);
	return run < 0 ? core_await_death(turn) : core_cancel(turn, run);
}

static bool platform_may_retry(const struct turn *turn)
{
	const struct rk_record *record = turn->record;
	const struct rk_platform *platform = &turn->core->platform;

	return platform->restarter == RK_RETRY_POLICY && record->run_count && !record->dormant &&
	       record->runs[0].run.outcome == RK_FAILED && core_in_grace(turn, GRACE_RETRY);
}

static struct rk_command leave_to_platform(const struct turn *turn, const char *how)
{
	/* After our own lift its start is the expected next step, and no news unless it fails to come. */
	if (turn->record->want.begun && is_continuous(turn) && !turn->record->hold.kind &&
	    turn->world->clock.steady - turn->core->hurry_since < turn->rules->start_grace)
		return core_wait_closely(turn);
	return core_hold(turn, RK_HELD_PLATFORM, "restarter",
			 "The platform starts this job again by itself (%s), and rekindle does not race it.", how);
}

static struct rk_command start_new_run(const struct turn *turn)
{
	const struct rk_record *record = turn->record;
	const struct rk_platform *platform = &turn->core->platform;
	struct rk_command next;

	if (is_continuous(turn) && platform->suspended)
		return core_suspend(turn, false);
	if (already_running(record))
		return finish(turn);
	if (is_continuous(turn))
		return leave_to_platform(turn, "a continuous job");
	if (platform_may_retry(turn))
		return leave_to_platform(turn, "its retry policy");
	if (platform->restarter == RK_SCHEDULE && record->want.trigger == RK_FAILURE) {
		/* That may be days away, and no start of ours waits on the checks. */
		turn->core->round.check_poll = SLOWEST_CHECK_FOR_A_SCHEDULE;
		return leave_to_platform(turn, "its schedule");
	}
	return core_must_wait(turn, &next) ? next : core_start(turn);
}

struct rk_command core_restart(const struct turn *turn)
{
	struct rk_core *core = turn->core;
	const struct rk_record *record = turn->record;
	int64_t steady = turn->world->clock.steady;
	bool replacing = rk_record_live_runs(record) && record->runs[0].replace;

	if (record->want.trigger == RK_FAILURE && !rk_record_live_runs(record) && !record->failure.diagnosed)
		return command(RK_DIAGNOSE);
	if (record->hold.kind == RK_HELD_PERSON && record->want.trigger != RK_REQUEST)
		return idle(turn);
	if (record->start.key[0] && (!turn->rules->idempotent || (replacing && core_in_grace(turn, GRACE_START))))
		return core_wait_closely(turn);
	if (replacing && record->want.begun && core_run_to_cancel(turn) < 0 && recheck_is_due(turn))
		return core_await_death(turn);
	/* The wait journals the claim, so that the look after the checks shows any rival's. */
	if (core->round.claimed)
		return wait_for(turn, 1);
	if (core_want_waits(turn) && !record->want.begun) {
		turn->record->renewal.claimed = false;
		return idle(turn);
	}
	if (awaits_commit(turn))
		return wait_for(turn, RK_SECONDS(1));
	if (!recheck_is_due(turn))
		return core_wait_to_recheck(turn);

	/* The list comes last, so that a run which someone starts during the checks is seen. */
	if (!core->round.verified || steady - core->round.verified_at > VERDICT_LIFE)
		return command(RK_VERIFY);
	if (!core->round.looked)
		return command(RK_LOOK);

	if (is_continuous(turn) && core->platform.suspended && !record->suspension.ours)
		return suspended_by_person(turn);
	if (core->round.verdict != RK_PASS)
		return not_safe(turn);
	return replacing ? stop_old_run(turn) : start_new_run(turn);
}

struct rk_command core_stop(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	struct rk_command next;

	/* Even if it only waits for a run that may come: a `restart` that is then declined must not undo it. */
	record->want.begun = true;
	if (!recheck_is_due(turn))
		return core_wait_to_recheck(turn);
	for (int i = 0; i < record->run_count; i++)
		record->runs[i].replace = is_live(&record->runs[i]);
	if (!fence(turn, &next))
		return next;
	if (rk_record_live_runs(record)) {
		int run = core_run_to_cancel(turn);
		return run < 0 ? core_await_death(turn) : core_cancel(turn, run);
	}
	if (record->start.key[0] || platform_may_retry(turn))
		return core_wait_closely(turn);

	core_outage_over(turn, "stopped",
			 "Stopped: no run is live, and rekindle starts none until `restart` or `resume`.");
	return finish(turn);
}
