#include "base/log.h"
#include "cli/attendance.h"
#include "cli/follow.h"
#include "config/values.h"
#include "runtime/files.h"
#include "runtime/loop.h"

#include <stdlib.h>
#include <string.h>

static enum exit_status outcome;

static const char *canonical_url(struct rk_task *task, const char *given)
{
	struct rk_url url;

	if (rk_url_parse(task, given, &url) < 0)
		return given;
	return rk_format(task, "%s://%s%s%s%s", url.scheme, url.user, *url.user ? "@" : "",
			 url.origin + strlen(url.scheme) + strlen("://"), url.path);
}

/* Links are followed as far as the path exists. */
static const char *canonical_path(struct rk_task *task, const char *given)
{
	const char *path = rk_absolute_path(task, rk_working_directory(task), given);

	for (size_t length = strlen(path); length; length--) {
		if (path[length] && path[length] != '/')
			continue;
		const char *real = rk_own(task, realpath(rk_format(task, "%.*s", (int)length, path), NULL), free);
		if (real)
			return rk_format(task, "%s%s", real, path + length);
	}
	return path;
}

/* One spelling for each place, since the job is known by it. */
static const char *canonical_checkpoint(struct rk_task *task, const char *given)
{
	if (rk_starts_with(given, "file:"))
		given += strlen("file:");
	return rk_has_scheme(given) ? canonical_url(task, given) : canonical_path(task, given);
}

static cJSON *job_tree(struct invocation *cli, const char *checkpoint, int words)
{
	struct rk_task *task = &cli->task;
	const char *certificate = flag_value(cli, "certificate");
	cJSON *job = rk_json_object(task);

	cJSON_AddStringToObject(job, "poll", "1s");
	cJSON_AddStringToObject(job, "checkpoint", checkpoint);
	cJSON_AddItemToObject(cJSON_AddObjectToObject(job, "local"), "command",
			      cJSON_CreateStringArray((const char *const *)cli->arguments, words));
	if (certificate) {
		cJSON *options = cJSON_AddObjectToObject(job, "certificate");
		cJSON_AddStringToObject(options, "url",
					rk_has_scheme(certificate)
						? certificate
						: rk_absolute_path(task, rk_working_directory(task), certificate));
		flag_to_option(cli, "client-id", options);
	}
	return job;
}

static enum exit_status configure(struct invocation *cli)
{
	struct rk_task *task = &cli->task;
	const char *name = flag_value(cli, "name");

	if (!flag_value(cli, "checkpoint") || !*flag_value(cli, "checkpoint"))
		return fail(cli, EXIT_USAGE,
			    "run needs --checkpoint URL: without one no restart can be shown to be safe");
	if (flag_value(cli, "client-id") && !flag_value(cli, "certificate"))
		return fail(cli, EXIT_USAGE,
			    "--client-id names the app that --certificate must be registered on: give both");
	const char *checkpoint = canonical_checkpoint(task, flag_value(cli, "checkpoint"));
	int result = name_run(task, checkpoint, &name);
	if (result < 0)
		return fail(cli, result == -EEXIST ? EXIT_USAGE : EXIT_UNKNOWN, "%s", rk_error(task));

	cJSON *tree = rk_json_object(task);
	cJSON_AddItemToObject(cJSON_AddObjectToObject(tree, "jobs"), name,
			      cJSON_Duplicate(job_tree(cli, checkpoint, cli->argument_count), true));
	const char *file = flag_value(cli, "config");
	if (rk_config_from_tree(&cli->config, tree) < 0 || (file && rk_config_load_notifiers(&cli->config, file) < 0))
		return fail(cli, EXIT_USAGE, "%s", rk_error(&cli->config.task));
	cli->config.jobs[0].attached = true;
	/* Without the arguments, which may hold secrets. */
	if (remember_run(task, name, job_tree(cli, checkpoint, 1)) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(task));
	return load_jobs(cli, NULL, 0, TO_START);
}

static bool is_done(struct rk_job *job, const struct rk_command *next)
{
	const struct rk_core *core = &job->core;
	const struct rk_record *record = &core->record;

	follow_catch_up();
	if (core->request_at != job->request.at || core->answer == RK_NOT_TAKEN || next->kind != RK_WAIT)
		return false;
	outcome = core->answer == RK_TAKEN            ? EXIT_DONE
		  : core->answer == RK_ANSWER_REFUSED ? EXIT_REFUSED
		  : core->answer == RK_ANSWER_UNKNOWN ? EXIT_UNKNOWN
						      : EXIT_FAILED;
	if (outcome)
		return true;
	if (record->want.trigger || rk_record_live_runs(record))
		return false;
	/* After `rekindle stop` it stays, so that whatever runs us does not start the job again. */
	return job->request.kind == RK_PLEASE_STOP ||
	       (record->runs[0].run.outcome == RK_SUCCEEDED && !rk_record_paused(record, rk_now()));
}

static void done(struct rk_job *job)
{
	if (outcome)
		fail(job->engine->context, outcome, "%s was not started. %s", job->config->name,
		     rk_core_reason(&job->core));
	rk_loop_stop();
}

static void pass_signal_on(uv_signal_t *handle, int signal)
{
	struct invocation *cli = handle->data;
	struct rk_job *job = TAILQ_FIRST(&cli->engine.jobs);

	if (job->request.kind != RK_PLEASE_STOP) {
		rk_job_ask(job, RK_PLEASE_STOP);
		return;
	}
	/* Some senders signal both the process and its group. Only a later signal is a person who insists. */
	if (rk_now() - job->request.at < RK_SECONDS(1))
		return;
	outcome = fail(cli, EXIT_FAILED, "leaving before %s is proven dead; `rekindle stop %s` finishes that",
		       job->config->name, job->config->name);
	rk_loop_stop();
}

/* A closed terminal, or a habit of reloading, is no reason to leave a stream down or unwatched. */
static void hung_up(uv_signal_t *handle, int signal)
{
	rk_log(RK_INFO, NULL,
	       "Got SIGHUP, but `run` has nothing to reload. The job is still supervised; SIGTERM stops it.");
}

static enum exit_status run(struct invocation *cli)
{
	static uv_signal_t hangup;

	uv_signal_init(rk_loop(), &hangup);
	uv_signal_start(&hangup, hung_up, SIGHUP);
	enum exit_status status = configure(cli);

	cli->engine.detects = cli->engine.audits = true;
	cli->engine.listener = (struct rk_listener){ .is_done = is_done, .done = done };
	if (status || (status = open_engine(cli)))
		return status;

	struct rk_job *job = TAILQ_FIRST(&cli->engine.jobs);
	attend(cli);
	rk_log_set_format(cli->json ? RK_LOG_JSON : RK_LOG_STAMPED);
	on_stop_signals(cli, pass_signal_on);
	follow_output(job);
	rk_engine_notify(&cli->engine, &cli->config);
	rk_job_ask(job, RK_PLEASE_RUN);
	job->request.first_run = flag_value(cli, "first-run");
	rk_job_start(job);
	rk_loop_run();
	follow_finish();
	rk_engine_close(&cli->engine);
	return outcome;
}

const struct command run_command = {
	.name = "run",
	.usage = "--checkpoint URL [OPTIONS] -- COMMAND...",
	.summary = "Start and supervise one local command, with no configuration file",
	.details = "The state folder remembers the job by its checkpoint, and a job that is still running is adopted.\n"
		   "SIGINT or SIGTERM stops the job. It returns when the job ends in success.\n"
		   "Of a file given with -c, it uses only `notify`.",
	.flags =
		(const struct flag[]){
			{ "checkpoint", "URL", "The job's checkpoint" },
			{ "first-run", NULL, "Accept an empty checkpoint, where no progress is remembered" },
			{ "name", "NAME", "For status, history and stop; by default from the checkpoint's path" },
			{ "certificate", "URL",
			  "A Key Vault certificate, or a PEM or PKCS#12 file, that must be valid" },
			{ "client-id", "ID", "The Entra app that the certificate must be registered on" },
			{ 0 },
		},
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
