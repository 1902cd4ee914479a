/* From the command line to jobs, a journal and an engine. */
#include "base/memory.h"
#include "base/redact.h"
#include "base/text.h"
#include "cli/cli.h"
#include "plugin/loader.h"
#include "runtime/loop.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static enum exit_status load_config(struct invocation *cli, enum job_need need)
{
	const char *path = rk_config_find(flag_value(cli, "config"));
	cJSON *remembered = NULL;

	if (!path && remembered_runs(&cli->task, &remembered) < 0 && need != TO_START)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	if (!path && (!remembered || need == TO_START))
		return fail(cli, EXIT_USAGE, NO_CONFIGURATION "%s",
			    remembered ? ". A job of `rekindle run` is restarted with `rekindle stop` and then "
					 "`rekindle resume`"
				       : "");
	int result = !path                ? rk_config_from_tree(&cli->config, remembered)
		     : need == NAMES_ONLY ? rk_config_load_names(&cli->config, path)
					  : rk_config_load(&cli->config, path);
	return result < 0 ? fail(cli, EXIT_USAGE, "%s", rk_error(&cli->config.task)) : EXIT_DONE;
}

static enum exit_status pick_job(struct invocation *cli, const char *name)
{
	struct rk_nearest nearest = { .typed = name };

	for (size_t i = 0; i < cli->job_count; i++)
		if (rk_equal(cli->jobs[i]->name, name))
			return EXIT_DONE;
	for (size_t i = 0; i < cli->config.job_count; i++)
		if (rk_equal(cli->config.jobs[i].name, name)) {
			cli->jobs[cli->job_count++] = &cli->config.jobs[i];
			return EXIT_DONE;
		}
	for (size_t i = 0; i < cli->config.job_count; i++)
		rk_nearest_consider(&nearest, cli->config.jobs[i].name);
	return fail(cli, EXIT_USAGE, "there is no job '%s' in %s; the nearest is '%s'", name,
		    cli->config.path ? cli->config.path : cli->config.state_dir, nearest.best);
}

enum exit_status load_jobs(struct invocation *cli, char *const *names, int count, enum job_need need)
{
	enum exit_status status = cli->config.jobs ? EXIT_DONE : load_config(cli, need);

	if (status)
		return status;
	cli->jobs = rk_alloc(&cli->task, cli->config.job_count * sizeof(void *));
	for (int i = 0; i < count && !status; i++)
		status = pick_job(cli, names[i]);
	for (size_t i = 0; !count && i < cli->config.job_count; i++)
		cli->jobs[cli->job_count++] = &cli->config.jobs[i];
	return status;
}

enum exit_status open_engine(struct invocation *cli)
{
	cli->engine.context = cli;
	if (rk_engine_open(&cli->task, &cli->engine, &cli->config) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	for (size_t i = 0; i < cli->job_count; i++)
		rk_engine_add(&cli->engine, cli->jobs[i]);
	if (rk_engine_load(&cli->task, &cli->engine) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	return EXIT_DONE;
}

enum exit_status open_journal(struct invocation *cli, enum rk_journal_mode mode)
{
	rk_identity_configure(&cli->config.azure);
	if (rk_journal_open(&cli->task, cli->config.journal, mode, &cli->engine.journal) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	return EXIT_DONE;
}

void on_stop_signals(struct invocation *cli, uv_signal_cb callback)
{
	static const int signals[] = { SIGINT, SIGTERM };
	uv_signal_t *handles = rk_alloc(&cli->task, RK_COUNT(signals) * sizeof(*handles));

	for (size_t i = 0; i < RK_COUNT(signals); i++) {
		uv_signal_init(rk_loop(), &handles[i]);
		handles[i].data = cli;
		uv_signal_start(&handles[i], callback, signals[i]);
	}
}

static void show_progress(struct rk_task *task, const char *text)
{
	static int64_t shown_at;
	rk_autofree char *clean = rk_redact(text);

	if (!shown_at)
		shown_at = rk_steady();
	if (rk_steady() - shown_at < RK_SECONDS(1))
		return;
	shown_at = rk_steady();
	fprintf(stderr, "%s\n", clean);
}

/* A configuration, if there is one, says only who we are. */
static enum exit_status choose_identity(struct invocation *cli, const struct rk_source *source)
{
	const char *path = flag_value(cli, "config");

	if (path && rk_config_load(&cli->config, path) < 0)
		return fail(cli, EXIT_USAGE, "%s", rk_error(&cli->config.task));
	if (!path)
		rk_options_fill(source, "azure", rk_identity_options, NULL, NULL, &cli->config.azure);
	rk_identity_configure(&cli->config.azure);
	return EXIT_DONE;
}

enum exit_status call_alone(struct invocation *cli, const char *name, const cJSON *options,
			    enum exit_status (*use)(struct invocation *cli, struct rk_call *call))
{
	struct rk_source source = { .task = &cli->task, .directory = rk_working_directory(&cli->task) };
	const struct rk_plugin *plugin;
	struct rk_instance detector;
	struct rk_job_config job = { .name = "",
				     .directory = source.directory,
				     .state_directory = "",
				     .detectors = &detector,
				     .detector_count = 1 };

	source.job = &job;
	if (rk_plugin_load(&cli->task, name, &plugin) < 0 ||
	    rk_instance_read(&source, plugin, options, NULL, &detector) < 0)
		return fail(cli, EXIT_USAGE, "%s", rk_error(&cli->task));
	enum exit_status status = choose_identity(cli, &source);
	if (status)
		return status;

	struct rk_memory memory = { 0 };
	struct rk_call call = { .task.show_progress = show_progress };
	rk_call_prepare(&call, &detector, 1);
	rk_subject_set(call.subject, &job, &memory, &(struct rk_record){ 0 });
	rk_task_begin(&call.task, RK_READ_LIMIT);
	status = use(cli, &call);
	rk_call_end(&call);
	rk_memory_clear(&memory);
	return status;
}
