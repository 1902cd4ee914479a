#include "core/rollout.h"

#include <rekindle/text.h>

static enum rk_trial while_restarting(const struct rk_record *record)
{
	if (!record->hold.kind)
		return RK_ON_TRIAL;
	if (!rk_record_live_runs(record))
		return RK_TRIAL_FAILED;
	/* A job that its own checks hold back must not hold back the others. */
	return record->want.begun || record->renewal.claimed ? RK_ON_TRIAL : RK_UNTRIED;
}

enum rk_trial rk_trial_of(const struct rk_record *record, const char *version, int64_t now)
{
	bool live = rk_record_live_runs(record);
	bool recovered =
		live && !record->recovery.pending && record->recovery.at && record->recovery.at >= record->taken_at;

	if (recovered && rk_equal(record->credential, version))
		return RK_PROVEN;
	if (!rk_equal(record->renewal.version, version) || rk_record_paused(record, now))
		return RK_UNTRIED;
	if (record->want.trigger == RK_RENEWAL)
		return while_restarting(record);
	if (record->renewal.failed)
		return RK_TRIAL_FAILED;
	if (!live || record->taken_at <= record->renewal.since)
		return RK_UNTRIED;
	if (recovered)
		return RK_PROVEN;
	/* With no input it proves nothing. */
	return record->renewal.quiet ? RK_UNTRIED : RK_ON_TRIAL;
}

static size_t count_trials(const struct rk_member *members, size_t count, size_t self, enum rk_trial trial,
			   size_t *last)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (i != self && members[i].trial == trial) {
			found++;
			*last = i;
		}
	return found;
}

/* The job with the newest batch is the likeliest to show soon whether data flows. */
static struct rk_rollout_answer choose_first(const struct rk_member *members, size_t count, size_t self)
{
	size_t best = self;

	for (size_t i = 0; i < count; i++) {
		if (i != self && members[i].unheard)
			return (struct rk_rollout_answer){ RK_AWAIT_TURN, i, true };
		if (members[i].ready && members[i].committed_at > members[best].committed_at)
			best = i;
	}
	return (struct rk_rollout_answer){ best == self ? RK_GO : RK_AWAIT_TURN, best, best != self };
}

struct rk_rollout_answer rk_rollout_decide(const struct rk_member *members, size_t count, size_t self, bool expired)
{
	size_t other = self;

	if (count_trials(members, count, self, RK_TRIAL_FAILED, &other))
		return (struct rk_rollout_answer){ RK_HALT, other, true };
	bool trusted = expired || count_trials(members, count, self, RK_PROVEN, &other);
	if (count_trials(members, count, self, RK_ON_TRIAL, &other) >= (trusted ? RK_ROLLOUT_WIDTH : 1))
		return (struct rk_rollout_answer){ RK_AWAIT_TURN, other, true };
	if (trusted || members[self].trial == RK_ON_TRIAL)
		return (struct rk_rollout_answer){ RK_GO, self, trusted };
	return choose_first(members, count, self);
}
