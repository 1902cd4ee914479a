/* Runs any command on this host, such as spark-submit. */
#include "local.h"

#include <signal.h>
#include <string.h>

static const struct rk_option options[] = {
	RK_OPTION(struct settings, command, RK_LIST, "The program and its arguments; no shell reads them",
		  .required = true, .main = true),
	RK_OPTION(struct settings, directory, RK_PATH, "Where it runs; by default the configuration's folder"),
	RK_OPTION(struct settings, environment, RK_TREE, "Variables to set, on top of rekindle's own"),
	RK_OPTION(struct settings, log, RK_PATH, "The file for its output; by default JOB.log in the state folder"),
	RK_OPTION(struct settings, stop_timeout, RK_DURATION, "How long it has between SIGTERM and SIGKILL",
		  .fallback = "30s"),
	{ 0 },
};

static int verify(struct rk_task *task, const void *settings)
{
	struct command command;

	if (command_prepare(task, settings, &command) == 0)
		return rk_pass(task, "%s can be run.", command.program);
	rk_advise(task, "Correct the job's command or directory, or install the program.");
	return rk_refuse(task, "The job could not be started: %s.", rk_error(task));
}

/* Shells and spark-submit exit with 128 plus the signal that ended their child. */
static int signal_of(struct ending ending)
{
	if (ending.kind == ENDING_SIGNAL)
		return ending.number;
	return ending.number > 128 && ending.number < 128 + SIGRTMIN ? ending.number - 128 : 0;
}

static bool is_own_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT;
}

static void suggest_cause(struct rk_task *task, struct ending ending)
{
	int signal = signal_of(ending);
	const char *name = signal ? rk_format(task, "signal %d (%s)", signal, strsignal(signal)) : NULL;

	if (ending.kind == ENDING_UNKNOWN)
		rk_suggest_cause(task, "process.killed", RK_RETRY,
				 "The process is gone. Another rekindle started it, so its exit status is not known.");
	else if (is_own_fault(signal))
		rk_suggest_cause(task, "unknown", RK_ONCE, rk_format(task, "The process crashed with %s.", name));
	else if (signal)
		rk_suggest_cause(task, "process.killed", RK_RETRY,
				 rk_format(task, "The process was ended from outside, by %s.", name));
	else if (ending.number)
		rk_suggest_cause(task, "unknown", RK_ONCE,
				 rk_format(task, "The process exited with status %d.", ending.number));
}

static int evidence(struct rk_task *task, const void *settings)
{
	const struct rk_run *run = &rk_job(task)->run;
	struct launch launch = launch_recall(task);

	if (run->phase == RK_ENDED)
		suggest_cause(task, ending_recall(task, run->id));
	/* The whole log would not do: it shows what earlier runs died of. */
	if (!run->id[0] || !rk_equal(launch.run_id, run->id))
		return rk_fail(task, ENOENT, "it is not known which part of the job's log belongs to its last run");
	return log_add_evidence(task, &launch);
}

RK_ACTION(.name = "local", .summary = "Runs a command on this host, such as spark-submit", .options = options,
	  .settings_size = sizeof(struct settings), .configure = command_check_settings, .verify = verify,
	  .observe = local_observe, .evidence = evidence, .find = local_find, .describe = local_describe,
	  .stop = local_stop, .start = local_start, .host_bound = true);
