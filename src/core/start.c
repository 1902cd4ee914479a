/* The intent to start: journalled before it is sent, and open until we know what came of it. */
#include "core/turn.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void close_intent(struct rk_record *record)
{
	memset(record->start.key, 0, sizeof(record->start.key));
	record->start.sends = 0;
	record->start.sent = (struct rk_stamp){ 0 };
}

struct rk_command core_start(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	if (!record->start.key[0]) {
		snprintf(record->start.key, sizeof(record->start.key), "rk-%016" PRIx64, turn->world->random);
		record->start.since = turn->world->now;
		core_count_start(turn);
	}
	turn->core->stamp_before = record->start.sent;
	record->start.sent = turn->world->clock;
	record->start.sends++;
	RK_COPY(record->start.credential, turn->core->round.credential);
	record->want.begun = true;
	if (record->pause.by_stop)
		core_lift_pause(record, turn->world->now);
	core_clear_hold_unless(record, "start");
	core_note(turn, record->start.sends > 1 ? "resending" : "starting",
		  "No run is live and the checks pass: %s (%s).",
		  record->start.sends > 1 ? "sending the same start again" : "starting one",
		  record->want.trigger == RK_FAILURE ? record->failure.cause : rk_trigger_names[record->want.trigger]);
	return command(RK_START);
}

static void not_carried_out(const struct turn *turn, const struct rk_event *event)
{
	struct rk_record *record = turn->record;

	record->start.sent = turn->core->stamp_before;
	if (!--record->start.sends || (event->delivery == RK_REJECTED && !core_in_grace(turn, GRACE_START)))
		close_intent(record);
	if (!record->start.key[0] && event->delivery == RK_DEFERRED)
		core_refund_start(turn);
	else if (!record->start.key[0])
		record->backoff.once_for = 0;

	int64_t delay = core_backoff(turn, RK_MAX(record->backoff.streak, 1));
	record->backoff.not_before = turn->world->now + delay;
	record->want.begun =
		core_changed_anything(record) || (event->delivery == RK_DEFERRED && record->want.trigger == RK_REQUEST);
	core_turned_down(turn, event, "start", "start the job", delay);
}

static void rest(const struct turn *turn, int streak)
{
	turn->core->recheck_at = turn->world->clock.steady + 1 + core_backoff(turn, RK_MAX(streak, 1));
}

void core_start_delivered(const struct turn *turn, const struct rk_event *event)
{
	struct rk_record *record = turn->record;

	memset(&turn->core->round, 0, sizeof(turn->core->round));
	if (event->delivery == RK_ACCEPTED && event->run_count) {
		close_intent(record);
		core_note(turn, "started", "Started run %s.", event->runs[0].id);
		core_own_run(turn, &event->runs[0]);
	} else if (event->delivery == RK_DEFERRED || event->delivery == RK_REJECTED) {
		not_carried_out(turn, event);
	} else {
		record->start.sent = turn->world->clock;
		core_clear_hold(record);
		if (record->start.sends > 1)
			rest(turn, record->start.sends - 1);
		core_note(turn, "unanswered", "The start may or may not have taken effect: %s",
			  event->error ? event->error : "the reply names no run");
	}
}

bool core_must_search(const struct turn *turn, struct rk_command *search)
{
	const struct rk_record *record = turn->record;
	bool unexplained = record->run_count > 1 && record->start.lapsed_key[0] && core_surplus_run(record) < 0;

	if (turn->core->round.searched || (!record->start.key[0] && !unexplained))
		return false;
	/* Only a search that begins after the grace can show that the start never landed. */
	turn->core->search_is_final = !core_in_grace(turn, GRACE_START);
	*search = (struct rk_command){ .kind = RK_FIND, .lapsed = !record->start.key[0] };
	return true;
}

static void lapse(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	/* With an idempotency key there is no need to trust the grace: while the start is wanted, the key stays. */
	if (turn->rules->idempotent && record->want.trigger && record->want.trigger != RK_STOP &&
	    record->taken_at < record->start.since)
		return;
	RK_COPY(record->start.lapsed_key, record->start.key);
	record->start.lapsed_since = record->start.since;
	close_intent(record);
	if (record->taken_at < record->start.since) {
		core_refund_start(turn);
		core_note(turn, "lapsed", "No run came of the unanswered start within %s.",
			  rk_duration_text(turn->rules->start_grace).text);
	}
}

void core_found(const struct turn *turn, const struct rk_event *event)
{
	struct rk_core *core = turn->core;
	struct rk_record *record = turn->record;

	core->round.searched = true;
	if (event->error) {
		core_set_reason(turn, event->error);
		if (!core->pending.lapsed && core->search_is_final && record->want.trigger &&
		    (!turn->rules->idempotent || record->want.trigger == RK_STOP))
			core_hold(turn, RK_HELD_UNKNOWN, "search",
				  "Cannot tell what came of an unanswered start, so no other is sent: %s",
				  event->error);
		return;
	}
	/* A run of ours that has ended does not speak for the job if another has come since. */
	bool superseded = core->pending.lapsed || record->taken_at > record->start.since;
	for (size_t i = 0; i < event->run_count; i++)
		if (!superseded || event->runs[i].phase != RK_ENDED)
			core_own_run(turn, &event->runs[i]);
	if (core->pending.lapsed)
		return;

	if (event->run_count) {
		close_intent(record);
		core_note(turn, "started", "Run %s is the one that the unanswered start made.", event->runs[0].id);
	} else if (event->never) {
		close_intent(record);
		core_refund_start(turn);
		if (core->round.sent == RK_START)
			rest(turn, record->backoff.streak);
	} else if (core->search_is_final) {
		lapse(turn);
		/* The list that this round holds is from before the grace ended. */
		core->round.observed = core->round.thorough = false;
	}
}
