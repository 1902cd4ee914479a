/*
 * Many jobs on one renewed credential: one goes first, and the rest follow a few at a time once it has recovered.
 * It has no state of its own. All follows from the jobs' records, so any process can carry it on.
 *
 * Two processes cannot both take the last place: a job's claim is journalled before its checks, the journal is read
 * after them, and the question is asked again before the cancel.
 */
#pragma once

#include "core/record.h"

#define RK_ROLLOUT_WIDTH 3

enum rk_trial {
	RK_UNTRIED, /* or it shows nothing either way */
	RK_ON_TRIAL,
	RK_PROVEN,
	RK_TRIAL_FAILED,
};

/* What this job shows of that version. */
enum rk_trial rk_trial_of(const struct rk_record *record, const char *version, int64_t now);

struct rk_member {
	enum rk_trial trial;
	bool ready;           /* it would restart now if it had its turn */
	bool unheard;         /* it may turn out to be */
	int64_t committed_at; /* its last batch */
};

enum rk_rollout_word {
	RK_GO,
	RK_AWAIT_TURN,
	RK_HALT,
};

struct rk_rollout_answer {
	enum rk_rollout_word word;
	size_t other; /* the member that it waits for, or that failed */
	bool for_any; /* any other untried member would be told the same, but for `other` */
};

/* For a member that is ready. `expired`: its own version has ended, so it has no use for a trial. */
struct rk_rollout_answer rk_rollout_decide(const struct rk_member *members, size_t count, size_t self, bool expired);
