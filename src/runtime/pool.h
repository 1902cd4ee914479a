/*
 * Blocking work, on threads that come and go with the need. libuv's own pool is fixed in size and holds up exit.
 * Work is capped by lane, so that one dead service takes only its own lane's threads. Call these on the loop.
 */
#pragma once

#include <rekindle/api.h>

#include <sys/queue.h>

struct rk_work {
	void (*begin)(struct rk_work *work); /* on the loop, when its turn comes; may be NULL */
	void (*run)(struct rk_work *work);   /* on a worker */
	void (*done)(struct rk_work *work);  /* on the loop */

	STAILQ_ENTRY(rk_work) link;
	struct rk_lane *lane;
	TAILQ_ENTRY(rk_work) by_age;
	uint64_t number;
};

/* Urgent work has a lane of its own beside the routine one. */
void rk_pool_submit(struct rk_work *work, const char *lane, bool urgent);
/* Gives its place in the lane to the next. `done` is still called if it ever returns. */
void rk_pool_abandon(struct rk_work *work);
/* A moment, never 0, and whether all the work that was submitted before it is done. */
uint64_t rk_pool_moment(void);
bool rk_pool_is_past(uint64_t moment);
/* Runs the function on a worker while the loop turns, for a command with one thing to do. */
void rk_pool_run(void (*function)(void *), void *argument);
