#include "cli/errand.h"

static struct outcome judge(struct invocation *cli, const struct rk_job *job, const struct rk_command *next)
{
	const struct rk_record *record = &job->core.record;
	struct outcome outcome = outcome_of_answer(job);

	if (outcome.result || (next && next->kind != RK_WAIT))
		return outcome;
	if (!request_taken(job))
		return next ? outcome : outcome_unbegun();
	if (record->want.trigger != RK_STOP && !rk_record_paused(record, rk_now()))
		return (struct outcome){ "failed", EXIT_FAILED, "Someone resumed the job meanwhile." };
	if (record->want.trigger != RK_STOP)
		return (struct outcome){ "stopped", EXIT_DONE,
					 record->pause.by_stop
						 ? "No run is live. `rekindle restart` starts it again, and so does a "
						   "running `watch` after `rekindle resume`."
						 : "No run is live. It was paused already, so starting it again takes "
						   "`rekindle resume` first." };
	if (record->hold.kind == RK_HELD_REFUSED)
		return (struct outcome){ "failed", EXIT_FAILED, record->hold.reason };
	return next ? outcome
		    : (struct outcome){ "failed", EXIT_FAILED,
					"The job is paused, but not proven dead: it may still write. Run this again." };
}

static enum exit_status stop(struct invocation *cli)
{
	struct errand errand = { .request = { .kind = RK_PLEASE_STOP, .at = rk_now() },
				 .timeout = RK_MINUTES(20),
				 .judge = judge };
	enum exit_status status = flag_duration(cli, "timeout", &errand.timeout);

	if (status || (status = load_jobs(cli, cli->arguments, cli->argument_count, TO_LOOK_OR_STOP)))
		return status;
	return run_errand(cli, &errand);
}

const struct command stop_command = {
	.name = "stop",
	.usage = "JOB [--timeout DURATION]",
	.summary = "Pause a job, cancel its run and prove it dead",
	.details = "For a deploy, or work on the checkpoint. `restart` or `resume` starts it again.",
	.flags = (const struct flag[]){ { "timeout", "DURATION", "How long to wait (20m)" }, { 0 } },
	.least_arguments = 1,
	.most_arguments = 1,
	.run = stop,
};
