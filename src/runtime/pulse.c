#include "runtime/pulse.h"

#include "runtime/loop.h"

#include <rekindle/text.h>

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static uint64_t answers;
static int64_t asked_at; /* steady; 0 if no answer is owed */

static void answer(void *unused)
{
	pthread_mutex_lock(&mutex);
	answers++;
	asked_at = 0;
	pthread_cond_broadcast(&answered);
	pthread_mutex_unlock(&mutex);
}

int64_t rk_loop_silence(int64_t patience)
{
	struct timespec limit = rk_monotonic_in(patience);

	pthread_mutex_lock(&mutex);
	uint64_t before = answers;
	if (!asked_at) {
		asked_at = rk_steady();
		rk_loop_post(answer, NULL);
	}
	while (answers == before && !pthread_cond_clockwait(&answered, &mutex, CLOCK_MONOTONIC, &limit))
		continue;
	int64_t silence = answers == before ? rk_steady() - asked_at : 0;
	pthread_mutex_unlock(&mutex);
	return silence;
}
