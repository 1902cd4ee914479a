#include "runtime/pool.h"

#include "base/map.h"
#include "base/memory.h"
#include "runtime/loop.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>

#define BURST 64
#define MOST_UNTIDIED 5000 /* pieces of work */
#define ROUTINE_WIDTH 8
#define URGENT_WIDTH 32
#define IDLE_THREADS_KEPT 12
#define STACK_SIZE ((size_t)1 << 20)

STAILQ_HEAD(work_queue, rk_work);

struct rk_lane {
	struct work_queue waiting;
	int free_places;
};

static struct rk_map lanes[2];
static TAILQ_HEAD(, rk_work) undone = TAILQ_HEAD_INITIALIZER(undone);
static size_t load;
static uint64_t next_number = 1;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct work_queue ready = STAILQ_HEAD_INITIALIZER(ready);
static int spare_threads; /* idle, and not yet promised to any work */

static void trim_heap(struct rk_work *work)
{
	malloc_trim(0);
}

static void free_work(struct rk_work *work)
{
	free(work);
}

/* What a burst of work freed would otherwise stay resident for good. In a large fleet no burst is seen to end. */
static void tidy_after_burst(void)
{
	static bool in_burst;
	static uint64_t tidied_at;

	in_burst |= load >= BURST;
	if ((!in_burst || load > ROUTINE_WIDTH) && next_number - tidied_at < MOST_UNTIDIED)
		return;
	in_burst = false;
	tidied_at = next_number;
	struct rk_work *work = rk_zeroed(sizeof(*work));
	*work = (struct rk_work){ .run = trim_heap, .done = free_work };
	rk_pool_submit(work, "heap", false);
}

static void finish(void *argument)
{
	struct rk_work *work = argument;

	load--;
	TAILQ_REMOVE(&undone, work, by_age);
	rk_pool_abandon(work);
	work->done(work);
	tidy_after_burst();
}

static void serve(void *unused)
{
	for (bool stay = true; stay;) {
		pthread_mutex_lock(&mutex);
		while (STAILQ_EMPTY(&ready))
			pthread_cond_wait(&has_work, &mutex);
		struct rk_work *work = STAILQ_FIRST(&ready);
		STAILQ_REMOVE_HEAD(&ready, link);
		pthread_mutex_unlock(&mutex);

		work->run(work);

		pthread_mutex_lock(&mutex);
		stay = spare_threads < IDLE_THREADS_KEPT;
		spare_threads += stay;
		pthread_mutex_unlock(&mutex);
		rk_loop_post(finish, work);
	}
}

static void add_thread(void)
{
	uv_thread_t thread;
	uv_thread_options_t options = { .flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_SIZE };
	sigset_t handled_by_loop, before;

	/* So that no plugin's system call is interrupted. */
	sigemptyset(&handled_by_loop);
	for (const int *signal = (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR1, SIGUSR2, 0 }; *signal;
	     signal++)
		sigaddset(&handled_by_loop, *signal);
	pthread_sigmask(SIG_BLOCK, &handled_by_loop, &before);
	if (uv_thread_create_ex(&thread, &options, serve, NULL))
		rk_must(NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_detach(thread);
}

static void advance(struct rk_lane *lane)
{
	while (lane->free_places && !STAILQ_EMPTY(&lane->waiting)) {
		struct rk_work *work = STAILQ_FIRST(&lane->waiting);
		STAILQ_REMOVE_HEAD(&lane->waiting, link);
		lane->free_places--;
		if (work->begin)
			work->begin(work);

		pthread_mutex_lock(&mutex);
		STAILQ_INSERT_TAIL(&ready, work, link);
		bool has_thread = spare_threads > 0;
		spare_threads -= has_thread;
		pthread_mutex_unlock(&mutex);
		if (has_thread)
			pthread_cond_signal(&has_work);
		else
			add_thread();
	}
}

void rk_pool_submit(struct rk_work *work, const char *lane_name, bool urgent)
{
	struct rk_lane *lane = rk_map_get(&lanes[urgent], lane_name);

	if (!lane) {
		lane = rk_zeroed(sizeof(*lane));
		STAILQ_INIT(&lane->waiting);
		lane->free_places = urgent ? URGENT_WIDTH : ROUTINE_WIDTH;
		rk_map_put(&lanes[urgent], lane_name, lane);
	}
	load++;
	work->number = next_number++;
	TAILQ_INSERT_TAIL(&undone, work, by_age);
	work->lane = lane;
	STAILQ_INSERT_TAIL(&lane->waiting, work, link);
	advance(lane);
}

void rk_pool_abandon(struct rk_work *work)
{
	struct rk_lane *lane = work->lane;

	if (!lane)
		return;
	work->lane = NULL;
	lane->free_places++;
	advance(lane);
}

uint64_t rk_pool_moment(void)
{
	return next_number;
}

bool rk_pool_is_past(uint64_t moment)
{
	return TAILQ_EMPTY(&undone) || TAILQ_FIRST(&undone)->number >= moment;
}

struct errand {
	struct rk_work work;
	void (*function)(void *);
	void *argument;
	bool ended;
};

static void run_errand(struct rk_work *work)
{
	struct errand *errand = RK_CONTAINER(work, struct errand, work);
	errand->function(errand->argument);
}

static void end_errand(struct rk_work *work)
{
	RK_CONTAINER(work, struct errand, work)->ended = true;
}

void rk_pool_run(void (*function)(void *), void *argument)
{
	struct errand errand = { .work = { .run = run_errand, .done = end_errand },
				 .function = function,
				 .argument = argument };

	rk_pool_submit(&errand.work, "", true);
	/* Not until the loop is stopped, which a signal or a timer may ask for sooner. */
	while (!errand.ended)
		uv_run(rk_loop(), UV_RUN_ONCE);
}
