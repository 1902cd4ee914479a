#include "base/json.h"
#include "cli/cli.h"
#include "runtime/loop.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum exit_status print_diagnosis(struct invocation *cli, const cJSON *answer)
{
	if (rk_json_get(answer, "error"))
		return fail(cli, EXIT_UNKNOWN, "there is nothing to diagnose: %s", rk_json_text(answer, "error"));
	if (cli->json) {
		print_json(answer);
		return EXIT_DONE;
	}
	fputs("Cause: ", stdout);
	print_coloured(STRONG, 0, rk_json_text(answer, "cause"));
	printf(". %s\n", rk_json_text(answer, "summary"));
	print_report(answer, 0);
	return EXIT_DONE;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void close_walk(void *walk)
{
	fts_close(walk);
}

static void add_file(struct rk_task *task, const char *path)
{
	rk_add_evidence(task, &(struct rk_evidence){ .name = path, .path = path });
}

/* A folder stands for the files under it, less the hidden ones. */
static int add_logs(struct rk_task *task, char *path)
{
	struct stat status;
	size_t count = 0;

	if (rk_equal(path, "-") || stat(path, &status) < 0 || !S_ISDIR(status.st_mode)) {
		add_file(task, path);
		return 0;
	}
	FTS *walk = rk_own(task, fts_open((char *[]){ path, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name), close_walk);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_level && entry->fts_name[0] == '.') {
			fts_set(walk, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
			return rk_fail(task, EIO, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
		} else if (entry->fts_info == FTS_F) {
			add_file(task, rk_format(task, "%s", entry->fts_path));
			count++;
		}
	}
	return count ? 0 : rk_fail(task, ENOENT, "the folder %s holds no files", path);
}

static enum exit_status diagnose_files(struct invocation *cli, struct rk_call *call)
{
	struct rk_diagnosis diagnosis;

	/* The person is waiting, and can interrupt. */
	rk_task_begin(&call->task, RK_DAYS(1));
	for (int i = 0; i < cli->argument_count; i++)
		if (add_logs(&call->task, cli->arguments[i]) < 0)
			return fail(cli, EXIT_USAGE, "%s", rk_error(&call->task));
	rk_call_diagnose(call, &diagnosis);
	if (!diagnosis.cause)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&call->task));
	rk_autojson cJSON *answer = rk_diagnosis_json(&diagnosis, &call->report);
	return print_diagnosis(cli, answer);
}

static void explained(struct rk_job *job, const cJSON *answer)
{
	*(enum exit_status *)job->context = print_diagnosis(job->engine->context, answer);
	rk_loop_stop();
}

static enum exit_status diagnose_job(struct invocation *cli, char *name)
{
	static enum exit_status status;

	cli->engine.dry_run = true;
	if ((status = load_jobs(cli, &name, 1, TO_LOOK_OR_STOP)) || (status = open_engine(cli)))
		return status;
	TAILQ_FIRST(&cli->engine.jobs)->context = &status;
	rk_job_explain(TAILQ_FIRST(&cli->engine.jobs), explained);
	rk_loop_run();
	return status;
}

static enum exit_status diagnose(struct invocation *cli)
{
	const char *job = flag_value(cli, "job");
	cJSON *options = rk_json_object(&cli->task);

	if (!job == !cli->argument_count)
		return fail(cli, EXIT_USAGE, "give log files or folders (- is standard input), or --job JOB");
	flag_to_option(cli, "rules", options);
	flag_to_option(cli, "platform", options);
	if (job && options->child)
		return fail(cli, EXIT_USAGE,
			    "--rules and --platform are for files; a job has them under its key 'failure'");
	if (job)
		return diagnose_job(cli, rk_format(&cli->task, "%s", job));
	for (int i = 0; i < cli->argument_count; i++)
		if (!rk_equal(cli->arguments[i], "-") && access(cli->arguments[i], R_OK) < 0)
			return fail(cli, EXIT_USAGE, "cannot read %s: %s", cli->arguments[i], strerror(errno));
	return call_alone(cli, "failure", options, diagnose_files);
}

const struct command diagnose_command = {
	.name = "diagnose",
	.usage = "FILE... | --job JOB",
	.summary = "Name the root cause of a failure, with the evidence and the fix",
	.details =
		"A FILE may be gzip, or a folder of logs; - is standard input. It exits 0 whenever it has an answer.",
	.flags =
		(const struct flag[]){
			{ "job", "JOB", "Gather the evidence of this job's last run from its platform" },
			{ "rules", "FILE", "Add your own rules" },
			{ "platform", "NAME", "Give the fix for spark-submit, databricks, fabric or synapse" },
			{ 0 } },
	.most_arguments = -1,
	.run = diagnose,
};
