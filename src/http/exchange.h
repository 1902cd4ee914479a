/* A call on its way. Until it has `finished`, only code on the transfers' loop touches it. */
#pragma once

#include "http/reply.h"
#include "http/send.h"

#include <sys/queue.h>

struct rk_exchange {
	struct rk_task *task;
	const struct rk_call *call;
	const char *origin;
	const char *share_key; /* the same for the same read; NULL if it is not to be shared */
	int64_t deadline;
	void (*finished)(struct rk_exchange *exchange);
	struct rk_batch *batch;

	struct rk_reply *reply; /* of the last attempt */
	int attempts;
	bool sent;

	TAILQ_ENTRY(rk_exchange) link;
	struct rk_host *host;
	int64_t not_before;
	int64_t *allowance_place;
	int64_t asked_at;           /* when the attempt in flight began; INT64_MAX between attempts */
	struct rk_exchange *leader; /* whose answer it waits for */
	bool answered;
};

/* The rest is for the transfers' loop. */

/* Takes it through limits, sharing and retries to its end, which never comes within this call. */
void rk_queue_add(struct rk_exchange *exchange);

/* Makes one attempt, puts what came of it in `reply`, and calls `done`. */
void rk_transfer_start(struct rk_exchange *exchange, void (*done)(struct rk_exchange *exchange));

/* Sets `reply` and `answered` from a kept answer, or sets `leader`, or else makes it the one that others follow. */
void rk_shared_join(struct rk_exchange *exchange);
/* It has ended. Its answer is kept if it is a good one. */
void rk_shared_leave(struct rk_exchange *exchange);
