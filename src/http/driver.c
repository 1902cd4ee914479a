#include "http/driver.h"

#include <stdlib.h>

static uv_loop_t loop;
static uv_async_t doorbell;
static uv_once_t once = UV_ONCE_INIT;

static uv_mutex_t mutex;
static TAILQ_HEAD(waits, rk_wait) arrived = TAILQ_HEAD_INITIALIZER(arrived), begun = TAILQ_HEAD_INITIALIZER(begun);
static struct rk_wait *driver;

static void begin_arrivals(uv_async_t *unused)
{
	uv_mutex_lock(&mutex);
	for (struct rk_wait *wait; (wait = TAILQ_FIRST(&arrived));) {
		TAILQ_REMOVE(&arrived, wait, link);
		TAILQ_INSERT_TAIL(&begun, wait, link);
		uv_mutex_unlock(&mutex);
		wait->begin(wait);
		uv_mutex_lock(&mutex);
	}
	uv_mutex_unlock(&mutex);
}

static void set_up(void)
{
	if (uv_mutex_init(&mutex) || uv_loop_init(&loop) || uv_async_init(&loop, &doorbell, begin_arrivals))
		abort();
}

uv_loop_t *rk_transfer_loop(void)
{
	return &loop;
}

/* Lets go of the mutex meanwhile. */
static void drive(struct rk_wait *wait)
{
	driver = wait;
	uv_mutex_unlock(&mutex);
	uv_update_time(&loop);
	begin_arrivals(NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_mutex_lock(&mutex);
	driver = NULL;
}

/* The newest is likely to wait longest. If its wait ends first, it passes the loop on in turn. */
static void pass_on(void)
{
	struct rk_wait *next = TAILQ_LAST(TAILQ_EMPTY(&arrived) ? &begun : &arrived, waits);

	if (next && !driver)
		uv_cond_signal(&next->changed);
}

void rk_wait_out(struct rk_wait *wait)
{
	uv_once(&once, set_up);
	if (uv_cond_init(&wait->changed))
		abort();
	uv_mutex_lock(&mutex);
	TAILQ_INSERT_TAIL(&arrived, wait, link);
	if (driver)
		uv_async_send(&doorbell);
	while (!wait->over) {
		if (driver)
			uv_cond_wait(&wait->changed, &mutex);
		else
			drive(wait);
	}
	pass_on();
	uv_mutex_unlock(&mutex);
	uv_cond_destroy(&wait->changed);
}

void rk_wait_end(struct rk_wait *wait)
{
	uv_mutex_lock(&mutex);
	TAILQ_REMOVE(&begun, wait, link);
	wait->over = true;
	if (wait == driver)
		uv_stop(&loop);
	else
		uv_cond_signal(&wait->changed);
	uv_mutex_unlock(&mutex);
}
