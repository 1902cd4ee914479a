#include "base/log.h"
#include "cli/attendance.h"
#include "cli/systemd.h"
#include "runtime/loop.h"
#include "web/web.h"

static void stop_watching(uv_signal_t *handle, int signal)
{
	rk_loop_stop();
}

static enum exit_status watch(struct invocation *cli)
{
	systemd_connect();
	enum exit_status status = load_jobs(cli, NULL, 0, TO_START);
	struct rk_job *job;

	cli->engine.dry_run = flag_value(cli, "dry-run");
	cli->engine.detects = cli->engine.audits = true;
	if (status || (status = open_engine(cli)))
		return status;

	attend(cli);
	rk_log_set_format(cli->json ? RK_LOG_JSON : RK_LOG_STAMPED);
	if (cli->config.listen && rk_web_start(&cli->task, &cli->engine, &cli->config) < 0)
		return fail(cli, EXIT_USAGE, "%s", rk_error(&cli->task));
	on_stop_signals(cli, stop_watching);
	reload_on_hangup(cli);
	rk_engine_notify(&cli->engine, &cli->config);
	TAILQ_FOREACH(job, &cli->engine.jobs, link)
		rk_job_start(job);
	rk_log(RK_INFO, NULL, "Watching %zu job%s%s.", cli->job_count, cli->job_count == 1 ? "" : "s",
	       cli->engine.dry_run ? ", as a dry run" : "");
	systemd_ready();
	rk_loop_run();
	systemd_stopping();
	rk_engine_close(&cli->engine);
	rk_log(RK_INFO, NULL, "No longer watching. The jobs are left as they are.");
	return EXIT_DONE;
}

const struct command watch_command = {
	.name = "watch",
	.usage = "[--dry-run]",
	.summary = "Supervise the configured jobs, in the foreground",
	.details =
		"Stopping it never stops a job. SIGHUP reloads the configuration. With --json the log is JSON lines.",
	.flags = (const struct flag[]){ { "dry-run", NULL, "Decide and report, but change nothing" }, { 0 } },
	.run = watch,
};
