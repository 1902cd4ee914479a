/* SIGHUP: the file is read again, off the loop. A bad one leaves the old in force. */
#include "base/log.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "cli/systemd.h"
#include "runtime/loop.h"
#include "runtime/pool.h"

#include <malloc.h>
#include <signal.h>

struct generation {
	struct rk_work work;
	struct rk_config config;
	int result;
	struct generation *older;
};

static struct {
	struct rk_engine *engine;
	uv_signal_t signal;
	uv_timer_t sweeper;
	struct generation *newest;
	bool reading, asked_again;
} reload;

static void clear_generations(struct rk_work *work)
{
	for (struct generation *each = RK_CONTAINER(work, struct generation, work); each; each = each->older)
		rk_config_clear(&each->config);
	malloc_trim(0);
}

static void free_generations(struct rk_work *work)
{
	for (struct generation *each = RK_CONTAINER(work, struct generation, work), *older; each; each = older) {
		older = each->older;
		free(each);
	}
}

/* With all that are older. Off the loop, since thousands of jobs take a while to free. */
static void discard(struct generation *generation)
{
	generation->work = (struct rk_work){ .run = clear_generations, .done = free_generations };
	rk_pool_submit(&generation->work, "configuration", false);
}

static void sweep(uv_timer_t *timer)
{
	if (!rk_engine_let_go(reload.engine))
		return;
	discard(reload.newest->older);
	reload.newest->older = NULL;
	uv_timer_stop(timer);
}

static bool differ(const char *a, const char *b)
{
	return (a || b) && !rk_equal(a, b);
}

static void read_file(struct rk_work *work)
{
	struct generation *generation = RK_CONTAINER(work, struct generation, work);
	const struct rk_config *last = &reload.newest->config;

	generation->result = rk_config_load(&generation->config, last->path);
	if (generation->result < 0)
		return;
	const struct rk_config *next = &generation->config;
	const char *fixed = differ(next->state_dir, last->state_dir) ? "state_dir"
			    : differ(next->journal, last->journal)   ? "journal"
			    : differ(next->listen, last->listen)     ? "listen"
								     : NULL;
	if (fixed)
		generation->result =
			rk_fail(&generation->config.task, EINVAL, "%s can change only when rekindle is started", fixed);
}

static void put_in_force(struct generation *generation)
{
	generation->older = reload.newest;
	reload.newest = generation;
	rk_engine_reload(reload.engine, &generation->config);
	rk_engine_alert(reload.engine, "configuration", RK_INFO, NULL);
	uv_timer_start(&reload.sweeper, sweep, RK_SECONDS(1), RK_SECONDS(1));
	rk_log(RK_INFO, NULL, "Reloaded the configuration: %zu job%s.", generation->config.job_count,
	       generation->config.job_count == 1 ? "" : "s");
}

static void begin_reload(uv_signal_t *handle, int signal);

static void file_read(struct rk_work *work)
{
	struct generation *generation = RK_CONTAINER(work, struct generation, work);

	if (generation->result < 0) {
		rk_autofree char *text = rk_printed("The new configuration is wrong, so the old one stays in force: %s",
						    rk_error(&generation->config.task));
		rk_engine_alert(reload.engine, "configuration", RK_URGENT, text);
		discard(generation);
	} else {
		put_in_force(generation);
	}
	reload.reading = false;
	systemd_ready();
	if (reload.asked_again)
		begin_reload(&reload.signal, SIGHUP);
}

static void begin_reload(uv_signal_t *handle, int signal)
{
	reload.asked_again = reload.reading;
	if (reload.reading)
		return;
	struct generation *generation = rk_zeroed(sizeof(*generation));
	generation->work = (struct rk_work){ .run = read_file, .done = file_read };
	reload.reading = true;
	systemd_reloading();
	rk_pool_submit(&generation->work, "configuration", true);
}

void reload_on_hangup(struct invocation *cli)
{
	reload.engine = &cli->engine;
	reload.newest = rk_zeroed(sizeof(*reload.newest));
	reload.newest->config = cli->config;
	cli->config.task = (struct rk_task){ 0 };
	rk_engine_alert(&cli->engine, "configuration", RK_INFO, NULL);
	uv_timer_init(rk_loop(), &reload.sweeper);
	uv_signal_init(rk_loop(), &reload.signal);
	uv_signal_start(&reload.signal, begin_reload, SIGHUP);
}
