/* When a host may next be asked. There is no clock here: times are the caller's. A zeroed one holds nothing back. */
#pragma once

#include <rekindle/api.h>

/* Routes of a host that have the same limit share one allowance, which errs on the safe side. */
struct rk_pace {
	int64_t paused_until;
	struct rk_allowance *allowances;
};

int64_t rk_pace_next(struct rk_pace *pace, int per_second);
/* A service counts from a request's arrival, and only its answer shows that it has arrived. Pass the place on. */
int64_t *rk_pace_spend(struct rk_pace *pace, int per_second, int64_t now);
void rk_pace_answered(int64_t *place, int64_t asked_at, int64_t now);

/* The wait after that many failed attempts, jittered by any random number. */
int64_t rk_retry_delay(int attempts, uint32_t random);
