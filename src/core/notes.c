/* History, alerts and reminders. */
#include "base/memory.h"
#include "core/turn.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_REMINDER RK_MINUTES(15)
#define NEXT_REMINDER RK_HOURS(1)

__attribute__((format(printf, 3, 0))) static void emit(const struct turn *turn, struct rk_note note, const char *format,
						       va_list arguments)
{
	char text[RK_NOTE_SIZE + 1];

	if (vsnprintf(text, sizeof(text), format, arguments) >= RK_NOTE_SIZE)
		rk_copy_message(text, RK_NOTE_SIZE, text, RK_CUT_MARK);
	note.text = text;
	turn->notes->take(turn->notes->context, &note);
}

void core_set_reason(const struct turn *turn, const char *reason)
{
	char text[RK_NOTE_SIZE];

	RK_COPY_MESSAGE(text, reason);
	rk_replace(&turn->core->reason, *text ? text : NULL);
}

const char *rk_core_reason(const struct rk_core *core)
{
	return core->reason ? core->reason : "";
}

void core_note(const struct turn *turn, const char *event, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit(turn, (struct rk_note){ .event = event }, format, arguments);
	va_end(arguments);
}

void core_outage(const struct turn *turn, enum rk_severity severity, const char *event, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit(turn, (struct rk_note){ .event = event, .topic = "outage", .severity = severity }, format, arguments);
	va_end(arguments);
	turn->record->alerts.outage = true;
}

void core_outage_over(const struct turn *turn, const char *event, const char *format, ...)
{
	bool open = turn->record->alerts.outage;
	va_list arguments;
	va_start(arguments, format);
	emit(turn, (struct rk_note){ .event = event, .topic = open ? "outage" : NULL, .resolves = open }, format,
	     arguments);
	va_end(arguments);
	turn->record->alerts.outage = false;
	turn->record->alerts.reminded_at = 0;
}

void core_set_alert(const struct turn *turn, bool *open, bool wanted, const char *topic, const char *format, ...)
{
	if (*open == wanted)
		return;
	*open = wanted;

	struct rk_note note = {
		.event = topic, .topic = topic, .severity = wanted ? RK_URGENT : RK_INFO, .resolves = !wanted
	};
	va_list arguments;
	va_start(arguments, format);
	emit(turn, note, format, arguments);
	va_end(arguments);
}

void core_report_blind(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	int64_t now = turn->world->now, due_in = record->alerts.blind_reminder - now;
	bool told = record->alerts.blind;

	/* A replica that can see the platform clears the alert. It is not raised again at once for the same trouble. */
	bool cleared_elsewhere = !told && turn->world->clock.steady - turn->core->blind_since > FIRST_REMINDER - due_in;
	/* Any further off, and the clock was set back. */
	if ((told || cleared_elsewhere) && due_in > 0 && due_in <= NEXT_REMINDER)
		return;
	record->alerts.blind = false;
	record->alerts.blind_reminder = now + (told ? NEXT_REMINDER : FIRST_REMINDER);
	core_set_alert(turn, &record->alerts.blind, true, "blind",
		       "%s tell whether the job is running, so nothing will be started or stopped: %s",
		       told ? "Still cannot" : "Cannot", rk_core_reason(turn->core));
}

void core_report_left_down(const struct turn *turn)
{
	const struct rk_run *run = &turn->record->runs[0].run;

	if (rk_record_paused(turn->record, turn->world->now) || turn->record->want.trigger || core_request_waits(turn))
		return;
	if (run->outcome == RK_CANCELLED)
		core_outage(
			turn, RK_WARNING, "down",
			"Run %s was cancelled, not by rekindle, so the job is left down. `rekindle restart` starts it.",
			run->id);
	else if (run->outcome == RK_SUCCEEDED && !turn->rules->restart_on_success)
		core_outage(
			turn, RK_WARNING, "down",
			"Run %s ended in success, so the job is left down. If a stream should never end, check that "
			"it awaits termination, or set `on_success: restart`.",
			run->id);
}

bool rk_core_leave(struct rk_record *record, const struct rk_note_sink *notes)
{
	static const char text[] = "The job has left the configuration, so rekindle can no longer say how it stands.";
	struct turn turn = { .record = record, .notes = notes };
	bool any =
		record->alerts.outage || record->alerts.second_run || record->alerts.blind || record->alerts.flapping;

	if (record->alerts.outage)
		core_outage_over(&turn, "removed", "%s", text);
	core_set_alert(&turn, &record->alerts.second_run, false, "second-run", "%s", text);
	core_set_alert(&turn, &record->alerts.blind, false, "blind", "%s", text);
	core_set_alert(&turn, &record->alerts.flapping, false, "flapping", "%s", text);
	return any;
}

void core_put_off_reminder(struct rk_record *record, int64_t now)
{
	record->alerts.reminded_at = now + FIRST_REMINDER - NEXT_REMINDER;
}

static const char *next_move(const struct rk_record *record)
{
	if (record->hold.kind)
		return record->hold.reason;
	if (record->want.trigger)
		return "rekindle is still trying: `rekindle history` shows how.";
	return record->down_since ? "`rekindle restart` starts it; `rekindle pause` ends these reminders."
				  : "Its run is still queued or starting: look at it on the platform.";
}

void core_remind(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	int64_t now = turn->world->now;
	bool paused = rk_record_paused(record, now);
	bool queued = record->recovery.pending && record->runs[0].run.phase == RK_PENDING;
	int64_t down_since = queued ? record->taken_at : record->down_since;
	int64_t since = down_since ? down_since : record->hold.since;

	/* A pause silences everything but a suspension of ours that the person did not ask for. */
	if (!since || (paused && (record->pause.by_stop || !record->suspension.ours)))
		return;
	if (now < RK_MAX(since, paused ? 0 : record->pause.until) + FIRST_REMINDER ||
	    now < record->alerts.reminded_at + NEXT_REMINDER)
		return;

	record->alerts.reminded_at = now;
	core_outage(turn, down_since ? RK_URGENT : RK_WARNING, "reminder", "The job has been %s for %s. %s%s",
		    down_since ? "down" : "held", rk_duration_text(now - since).text, next_move(record),
		    record->suspension.ours ? " rekindle's own pause is still on at the platform." : "");
}
