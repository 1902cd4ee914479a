/* A few figures for each job, written by the loop and read by the server's threads. */
#pragma once

#include "engine/engine.h"

struct restart_count {
	struct restart_count *next;
	uint64_t count;
	char cause[RK_CAUSE_SIZE];
};

struct board_row {
	TAILQ_ENTRY(board_row) link;
	const char *platform;
	char *reason; /* NULL if there is none */
	enum rk_state state;
	enum rk_hold_kind hold;
	bool alerting, second_run;
	int64_t since, observed_at, committed_at, held_ends_at, current_ends_at;
	uint64_t holds;
	struct restart_count *restarts;

	/* The record as last seen, to count its changes by. */
	int64_t version, taken_at, recovered_at, outage_began;
	char *restart_cause; /* NULL unless a restart is under way */

	char name[];
};

#define RECOVERY_BUCKETS 9
extern const int recovery_bounds[RECOVERY_BUCKETS]; /* seconds */

struct board {
	TAILQ_HEAD(, board_row) rows;
	uint64_t recoveries, recoveries_within[RECOVERY_BUCKETS];
	int64_t recovery_total;
};

/* A job's `context` is its row. */
void board_update(struct rk_job *job, const struct rk_command *command);
void board_remove(struct rk_job *job);
/* A copy, which the task owns, so that the loop never waits for a page to be written. */
const struct board *board_copy(struct rk_task *task);
bool board_has(const char *job);
