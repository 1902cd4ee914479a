#include "core/record.h"

#include <string.h>

const char *const rk_state_names[] = {
	"unseen", "running", "confirming", "restarting", "held", "down", "paused", NULL
};
const char *const rk_phase_names[] = { "running", "pending", "ending", "ended", NULL };
const char *const rk_outcome_names[] = { "failed", "succeeded", "cancelled", "skipped", NULL };
const char *const rk_trigger_names[] = {
	"none", "failure", "stall", "renewal", "age", "request", "unfinished", "stop", NULL,
};
const char *const rk_policy_names[] = { "once", "retry", "credential", "hold", NULL };
const char *const rk_hold_names[] = { "none", "refused", "unknown", "credential", "platform", "person", NULL };
const char *const rk_severity_names[] = { "info", "warning", "urgent", NULL };

int rk_record_live_runs(const struct rk_record *record)
{
	int live = 0;
	for (int i = 0; i < record->run_count; i++)
		live += record->runs[i].run.phase != RK_ENDED;
	return live;
}

bool rk_record_paused(const struct rk_record *record, int64_t now)
{
	return now < record->pause.until;
}

bool rk_record_in_flight(const struct rk_record *record)
{
	return record->want.begun && record->hold.kind == RK_NOT_HELD;
}

bool rk_skips(const char *skip, const char *check)
{
	size_t length = strlen(check);
	for (const char *name = skip; name && *name;) {
		size_t name_length = strcspn(name, ",");
		if (name_length == length && !memcmp(name, check, length))
			return true;
		name += name_length + (name[name_length] == ',');
	}
	return false;
}

enum rk_state rk_record_state(const struct rk_record *record, int64_t now)
{
	if (rk_record_paused(record, now))
		return RK_STATE_PAUSED;
	if (!record->seen)
		return RK_STATE_UNSEEN;
	if (record->hold.kind)
		return RK_STATE_HELD;
	if (record->want.trigger)
		return RK_STATE_RESTARTING;
	if (!rk_record_live_runs(record))
		return RK_STATE_DOWN;
	return record->recovery.pending ? RK_STATE_CONFIRMING : RK_STATE_RUNNING;
}
