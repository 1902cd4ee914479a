/* The process's event loop, on the main thread. */
#pragma once

#include <time.h>
#include <uv.h>

uv_loop_t *rk_loop(void);
/* Runs until rk_loop_stop. It may be run again afterwards. */
void rk_loop_run(void);
void rk_loop_stop(void);
/* From any thread: has the loop call function(argument), in the order of posting. */
void rk_loop_post(void (*function)(void *), void *argument);

/* That many milliseconds from now, for pthread_cond_clockwait on CLOCK_MONOTONIC. */
static inline struct timespec rk_monotonic_in(int64_t delay)
{
	int64_t end = (int64_t)(uv_hrtime() / 1000000) + 1 + delay;
	return (struct timespec){ .tv_sec = end / 1000, .tv_nsec = end % 1000 * 1000000 };
}
