/* What a person asks for: restart, stop, pause, resume. */
#include "base/memory.h"
#include "core/turn.h"

#include <string.h>

bool rk_core_request_waits(const struct rk_core *core, const struct rk_person_request *request)
{
	return request->kind && (core->request_at != request->at || core->answer == RK_NOT_TAKEN);
}

static void answer(const struct turn *turn, enum rk_answer value)
{
	turn->core->request_at = turn->world->request.at;
	turn->core->answer = value;
}

/* `--skip run`: the person vouches for the death of runs that the platform cannot show. If it can, they come back. */
void core_forget_lost_runs(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	if (!core_request_waits(turn) || !rk_skips(turn->world->request.skip, "run") || !rk_record_live_runs(record))
		return;
	core_note(turn, "override", "Run %s is forgotten, as a person asked.", record->runs[0].run.id);
	memset(record->runs, 0, sizeof(record->runs));
	record->run_count = 0;
	record->seen = false;
}

static void want(const struct turn *turn, enum rk_trigger trigger)
{
	struct rk_record *record = turn->record;

	record->want.trigger = trigger;
	record->want.since = turn->world->request.at;
	for (int i = 0; i < record->run_count; i++)
		record->runs[i].replace = is_live(&record->runs[i]);
	turn->core->recheck_at = 0;
	turn->core->request_wants = trigger;
}

void core_lift_pause(struct rk_record *record, int64_t now)
{
	memset(&record->pause, 0, sizeof(record->pause));
	core_put_off_reminder(record, now);
}

static void take_restart(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	const struct rk_person_request *request = &turn->world->request;

	if (rk_record_paused(record, turn->world->now) && !record->pause.by_stop) {
		rk_autofree char *reason = rk_printed(
			"The job is paused (%s), so rekindle keeps its hands off. `rekindle resume` lifts the pause.",
			record->pause.reason);
		core_set_reason(turn, reason);
		answer(turn, RK_ANSWER_REFUSED);
		return;
	}
	if (record->pause.by_stop && !turn->core->stopped_when_asked) {
		core_set_reason(turn, "Someone ran `rekindle stop` after this was asked, so the job stays stopped.");
		answer(turn, RK_ANSWER_REFUSED);
		return;
	}
	/* Two people who ask at once want one restart. */
	if (record->restarted_at >= request->at && record->restarted_at <= RK_MAX(turn->world->now, request->at) &&
	    rk_record_live_runs(record))
		return;
	if (request->kind == RK_PLEASE_RUN && rk_record_live_runs(record) && !record->runs[0].cancels &&
	    !record->runs[0].run.lingers) {
		if (record->pause.by_stop)
			core_lift_pause(record, turn->world->now);
		return;
	}
	/* The run may be the answer to a start that an earlier command never heard back from. */
	if (record->start.key[0] && rk_record_live_runs(record) && record->recovery.pending)
		return;

	want(turn, RK_REQUEST);
	record->first_run |= request->first_run;
	RK_COPY(record->want.skip, request->skip);
	core_note(turn, "requested", "A person asked for a %s%s%s%s.",
		  request->kind == RK_PLEASE_RUN ? "run" : "restart", request->first_run ? ", as a first run" : "",
		  record->want.skip[0] ? ", overriding: " : "", record->want.skip);
}

void core_take_request(const struct turn *turn)
{
	struct rk_record *record = turn->record;

	if (!core_request_waits(turn))
		return;
	if (turn->core->request_at != turn->world->request.at)
		turn->core->stopped_when_asked = record->pause.by_stop;
	turn->core->request_wants = RK_NO_TRIGGER;
	answer(turn, RK_TAKEN);
	if (turn->world->request.kind != RK_PLEASE_STOP) {
		take_restart(turn);
		return;
	}
	if (!rk_record_paused(record, turn->world->now) || record->pause.until != RK_FOREVER) {
		record->pause.until = RK_FOREVER;
		record->pause.by_stop = true;
		RK_COPY(record->pause.reason, "stopped with `rekindle stop`");
	}
	core_clear_hold(record);
	want(turn, RK_STOP);
	core_note(turn, "requested", "A person asked for a stop.");
}

static void withdraw(const struct turn *turn, bool own, const char *reason)
{
	core_drop_want(turn->record);
	/* Unless it was `resume --accept-checkpoint` that said so. */
	if (!own || turn->world->request.first_run)
		turn->record->first_run = false;
	core_note(turn, "declined", "The restart was not made. %s", reason);
}

bool core_decline(const struct turn *turn, enum rk_answer value, const char *reason)
{
	struct rk_core *core = turn->core;
	const struct rk_record *record = turn->record;
	/* The want in the record may be another process's. */
	bool own = core->answer == RK_TAKEN && record->want.since == core->request_at;
	bool withdrawn = record->want.trigger == RK_REQUEST && !record->want.begun;
	bool untaken = core_request_waits(turn) && !record->want.begun;

	if (untaken || (own && (withdrawn || value != RK_ANSWER_UNKNOWN))) {
		if (reason != core->reason)
			core_set_reason(turn, reason);
		answer(turn, untaken || withdrawn ? value : RK_ANSWER_FAILED);
	}
	if (withdrawn)
		withdraw(turn, own, reason);
	return withdrawn || untaken;
}

void rk_core_pause(struct rk_record *record, int64_t until, const char *reason, const struct rk_note_sink *notes)
{
	struct turn turn = { .record = record, .notes = notes };

	record->pause.until = until;
	record->pause.by_stop = false;
	RK_COPY(record->pause.reason, reason);
	if (record->want.trigger != RK_STOP)
		core_drop_want(record);
	if (record->hold.kind != RK_HELD_PERSON)
		core_clear_hold(record);
	core_outage_over(&turn, "paused", "Paused%s%s: %s.%s", until == RK_FOREVER ? "" : " until ",
			 until == RK_FOREVER ? "" : rk_time_text(until).text, record->pause.reason,
			 record->suspension.ours ? " rekindle's own pause stays on at the platform until `resume`."
						 : "");
}

bool rk_core_resume(struct rk_record *record, int64_t now, bool accept_checkpoint, const struct rk_note_sink *notes)
{
	struct turn turn = { .record = record, .notes = notes };
	bool paused = rk_record_paused(record, now), held = record->hold.kind;

	if (accept_checkpoint) {
		record->epoch++;
		record->recovery.baseline = 0;
		record->first_run = true;
		core_note(&turn, "override", "The checkpoint is accepted as it now is.");
	}
	if (paused) {
		core_lift_pause(record, now);
		if (record->want.trigger == RK_STOP)
			core_drop_want(record);
		core_note(&turn, "resumed", "The pause is lifted.");
	} else if (held) {
		core_clear_hold(record);
		memset(&record->backoff, 0, sizeof(record->backoff));
		record->failure.policy = RK_RETRY;
		core_note(&turn, "resumed", "The hold is lifted. The checks must still pass.");
	}
	return paused || held || accept_checkpoint;
}
