/*
 * Transfers have an event loop of their own, but no thread: one of the threads that wait for an answer turns it for
 * all. A lone request thus wakes nobody else, and no TLS handshake holds up the jobs' loop.
 */
#pragma once

#include <rekindle/api.h>

#include <sys/queue.h>
#include <uv.h>

/* One thread's wait. */
struct rk_wait {
	void (*begin)(struct rk_wait *wait); /* on the transfers' loop */

	uv_cond_t changed;
	bool over;
	TAILQ_ENTRY(rk_wait) link;
};

/* Has `begin` called, and returns once rk_wait_end has been. */
void rk_wait_out(struct rk_wait *wait);

/* These two are for code on the transfers' loop. */
uv_loop_t *rk_transfer_loop(void);
void rk_wait_end(struct rk_wait *wait); /* it may be gone as soon as this is called */
