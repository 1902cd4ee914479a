#include "base/text.h"
#include "cli/errand.h"

#include <string.h>

static int64_t asked_at;

static const char *failure_text(struct invocation *cli, const struct rk_record *record)
{
	const struct rk_run *run = &record->runs[0].run;

	return rk_format(&cli->task, "The new run %s ended (%s%s%s) before it was seen to commit a batch. %s", run->id,
			 rk_outcome_names[run->outcome], record->failure.diagnosed ? ": " : "",
			 record->failure.diagnosed ? record->failure.cause : "",
			 record->failure.diagnosed ? record->failure.fix : "");
}

/* A job need not be down for its new run to have failed: the platform may start the next, or remnants may live on. */
static bool new_run_has_failed(const struct rk_job *job, struct rk_run *first)
{
	const struct rk_record *record = &job->core.record;
	const struct rk_run *run = &record->runs[0].run;

	if (!first->id[0] || record->run_count > 1)
		*first = *run;
	return record->recovery.pending && record->want.trigger == RK_FAILURE &&
	       (run->lingers || !rk_equal(run->id, first->id));
}

static const char *second_run_text(struct rk_task *task, const struct rk_record *record)
{
	return rk_format(task,
			 "Runs %s and %s are both live, and two writers can damage the checkpoint. Cancel one on the "
			 "platform.",
			 record->runs[0].run.id, record->runs[1].run.id);
}

static struct outcome outcome_of_batch(struct rk_task *task, const struct rk_record *record)
{
	bool first = record->recovery.baseline == 1;

	return (struct outcome){ first ? "running" : "recovered", EXIT_DONE,
				 rk_format(task, "Run %s has committed %s batch.", record->runs[0].run.id,
					   first ? "the job's first" : "a") };
}

/* A new run has been started, by us or by someone else. */
static struct outcome judge_new_run(struct invocation *cli, const struct rk_job *job, const struct rk_command *next)
{
	const struct rk_record *record = &job->core.record;
	const struct rk_run *run = &record->runs[0].run;
	struct rk_run *first = &((struct case_file *)job->context)->new_run;
	struct rk_task *task = &cli->task;

	if (!rk_record_live_runs(record))
		return next && next->kind == RK_DIAGNOSE
			       ? (struct outcome){ 0 }
			       : (struct outcome){ "failed", EXIT_FAILED, failure_text(cli, record) };
	if (new_run_has_failed(job, first))
		return (struct outcome){
			"failed", EXIT_FAILED,
			rk_format(task, "The new run %s failed before it was seen to commit a batch. %s", first->id,
				  run->lingers ? "`rekindle diagnose --job` says why."
					       : "The platform has started another by itself.")
		};
	/* Read back at least once: the platform may have skipped it, or there may be a second. */
	if (next && (next->kind != RK_WAIT || record->want.trigger || (record->run_count > 1 && record->runs[1].ours)))
		return (struct outcome){ 0 };
	if (next && record->recovery.pending && !flag_value(cli, "no-wait"))
		return (struct outcome){ 0 };
	/* A batch may be either run's. */
	if (record->run_count > 1)
		return (struct outcome){ "second run", EXIT_FAILED, second_run_text(task, record) };
	if (!record->recovery.pending)
		return outcome_of_batch(task, record);
	if (flag_value(cli, "no-wait"))
		return (struct outcome){ "started", EXIT_DONE, rk_format(task, "Run %s is started.", run->id) };
	if (job->core.blind_since)
		return (struct outcome){ "unknown", EXIT_UNKNOWN,
					 rk_format(task,
						   "Run %s was started, but the platform has stopped answering: %s",
						   run->id, rk_core_reason(&job->core)) };
	if (run->phase == RK_PENDING)
		return (struct outcome){ "failed", EXIT_FAILED,
					 rk_format(task, "Run %s is still queued or starting. It is left to go on.",
						   run->id) };
	return (struct outcome){
		"up", EXIT_DONE,
		rk_format(task, "Run %s is up, no batch yet. `rekindle watch` would go on to confirm it.", run->id)
	};
}

static struct outcome judge_hold(const struct rk_job *job, bool patient)
{
	const struct rk_record *record = &job->core.record;
	bool begun = job->acted || record->want.begun;

	if (record->hold.kind == RK_HELD_PLATFORM && !begun && !job->request.kind)
		return (struct outcome){ "waiting", EXIT_DONE, record->hold.reason };
	if (patient && (record->hold.kind == RK_HELD_PLATFORM || (record->hold.kind == RK_HELD_UNKNOWN && begun)))
		return (struct outcome){ 0 };
	if (begun)
		return (struct outcome){ "failed", EXIT_FAILED, record->hold.reason };
	return record->hold.kind == RK_HELD_UNKNOWN ? (struct outcome){ "unknown", EXIT_UNKNOWN, record->hold.reason }
						    : (struct outcome){ "refused", EXIT_REFUSED, record->hold.reason };
}

static struct outcome outcome_of_wait(struct invocation *cli, const struct rk_job *job)
{
	const char *why = rk_job_waits(&cli->task, job);
	return job->turn.halted ? (struct outcome){ "refused", EXIT_REFUSED, why }
				: (struct outcome){ "waiting", EXIT_DONE, why };
}

/* Under --if-needed, with no restart known to be due. */
static struct outcome judge_need(struct invocation *cli, const struct rk_job *job)
{
	const char *error;

	if (!rk_job_has_readings(job, &error))
		return (struct outcome){ 0 };
	if (error)
		return (struct outcome){ "unknown", EXIT_UNKNOWN,
					 rk_format(&cli->task, "Cannot tell whether a restart is due: %s", error) };
	if (job->turn.coming)
		return (struct outcome){ 0 };
	if (job->core.record.run_count > 1)
		return (struct outcome){ "second run", EXIT_DONE, second_run_text(&cli->task, &job->core.record) };
	if (rk_job_waits(&cli->task, job))
		return outcome_of_wait(cli, job);
	return (struct outcome){ "not needed", EXIT_DONE,
				 rk_format(&cli->task, "Nothing is due: the job is %s.",
					   rk_state_names[rk_record_state(&job->core.record, rk_now())]) };
}

static bool is_held_by_check(const struct rk_job *job)
{
	const char *subject = job->core.record.hold.subject;

	for (size_t i = 0; i < job->config->detector_count; i++)
		if (rk_equal(subject, job->config->detectors[i].plugin->name))
			return true;
	return rk_equal(subject, job->config->action.plugin->name);
}

/* A restart is wanted, and the core waits. A hold stays in the record until the next deed, so it may be old news. */
static struct outcome judge_want(struct invocation *cli, const struct rk_job *job)
{
	const struct rk_core *core = &job->core;

	if (!core->record.hold.kind || (job->request.kind && !core->round.verified))
		return (struct outcome){ 0 };
	bool planned = core->record.want.trigger == RK_RENEWAL || core->record.want.trigger == RK_AGE;
	if (!core->round.verified && (rk_job_hold_in_doubt(job) || (planned && rk_job_waits(&cli->task, job))))
		return judge_need(cli, job);
	if (is_held_by_check(job) && (!core->round.verified || core->round.verdict == RK_PASS))
		return (struct outcome){ 0 };
	return judge_hold(job, true);
}

static struct outcome out_of_time(const struct rk_job *job)
{
	const struct rk_record *record = &job->core.record;

	if (record->hold.kind && record->want.trigger)
		return judge_hold(job, false);
	if (job->acted || record->want.begun)
		return (struct outcome){
			"failed", EXIT_FAILED,
			"The restart is not finished. `rekindle watch` or this command again will finish it."
		};
	return outcome_unbegun();
}

static bool all_safe(const cJSON *checks)
{
	RK_JSON_EACH(check, checks, "")
		if (!rk_equal(rk_json_text(check, "verdict"), "safe") && !rk_json_true(check, "overridden"))
			return false;
	return true;
}

/* Not every step that a dry run leaves out is part of a restart. */
static struct outcome judge_dry_run(const struct rk_job *job)
{
	if (job->would == RK_SUSPEND && !all_safe(job->checks))
		return (struct outcome){ "would pause", EXIT_REFUSED, rk_core_reason(&job->core) };
	return (struct outcome){ "would restart", EXIT_DONE,
				 "The checks pass. This is a dry run, so nothing was changed." };
}

static struct outcome judge(struct invocation *cli, const struct rk_job *job, const struct rk_command *next)
{
	const struct rk_record *record = &job->core.record;
	struct outcome outcome = outcome_of_answer(job);

	if (outcome.result)
		return outcome;
	if (job->would)
		return judge_dry_run(job);
	if (job->request.kind && !request_taken(job))
		return next ? outcome : out_of_time(job);
	/* Ours, or one that an earlier command began and the request has joined. */
	bool restarted = record->restarted_at >= asked_at ||
			 (job->request.kind && !record->want.trigger && rk_record_live_runs(record));
	if (restarted && record->want.trigger != RK_REQUEST)
		return judge_new_run(cli, job, next);
	if (!next)
		return job->turn.coming ? outcome_of_wait(cli, job) : out_of_time(job);
	if (next->kind != RK_WAIT)
		return outcome;
	if (job->core.round.blind)
		return record->want.begun ? outcome
					  : (struct outcome){ "unknown", EXIT_UNKNOWN, rk_core_reason(&job->core) };
	if (record->want.trigger)
		return judge_want(cli, job);
	if (job->request.kind)
		return (struct outcome){ "refused", EXIT_REFUSED,
					 "A person stopped or paused the job meanwhile, so it is left alone." };
	return judge_need(cli, job);
}

static struct outcome exempt_paused(struct invocation *cli, const struct rk_job *job)
{
	const struct rk_record *record = &job->core.record;

	if (!rk_record_paused(record, rk_now()))
		return (struct outcome){ 0 };
	return (struct outcome){ "paused", EXIT_DONE, rk_format(&cli->task, "Left alone: %s.", record->pause.reason) };
}

static bool has_check(const struct invocation *cli, const char *name, struct rk_nearest *nearest)
{
	rk_nearest_consider(nearest, "run");
	for (size_t i = 0; i < cli->job_count; i++) {
		const struct rk_job_config *job = cli->jobs[i];
		rk_nearest_consider(nearest, job->action.plugin->name);
		for (size_t d = 0; d < job->detector_count; d++)
			if (job->detectors[d].plugin->verify)
				rk_nearest_consider(nearest, job->detectors[d].plugin->name);
	}
	return rk_equal(nearest->best, name);
}

static enum exit_status read_skips(struct invocation *cli, const char **skips)
{
	*skips = "";
	RK_JSON_EACH(skip, cli->flags, "skip") {
		struct rk_nearest nearest = { .typed = skip->valuestring };
		if (!has_check(cli, skip->valuestring, &nearest))
			return fail(cli, EXIT_USAGE, "--skip: there is no check '%s'; the nearest is '%s'",
				    skip->valuestring, nearest.best);
		*skips = rk_format(&cli->task, "%s%s%s", *skips, **skips ? "," : "", skip->valuestring);
	}
	return EXIT_DONE;
}

static enum exit_status restart(struct invocation *cli)
{
	bool all = flag_value(cli, "all"), if_needed = flag_value(cli, "if-needed");
	struct errand errand = {
		.request = { .kind = if_needed ? RK_NO_REQUEST : RK_PLEASE_RESTART,
			     .at = asked_at = rk_now(),
			     .first_run = flag_value(cli, "first-run") },
		.timeout = RK_MINUTES(20),
		.judge = judge,
		.exempt = all || if_needed ? exempt_paused : NULL,
	};
	enum exit_status status;

	if (all == (cli->argument_count > 0))
		return fail(cli, EXIT_USAGE, "name the jobs to restart, or give --all");
	if (if_needed && (flag_value(cli, "skip") || errand.request.first_run))
		return fail(cli, EXIT_USAGE,
			    "--if-needed acts only as `watch` would, so it takes no --skip or --first-run");
	if ((status = flag_duration(cli, "timeout", &errand.timeout)) ||
	    (status = load_jobs(cli, cli->arguments, cli->argument_count, TO_START)) ||
	    (status = read_skips(cli, &errand.request.skip)))
		return status;
	cli->engine.dry_run = flag_value(cli, "dry-run");
	cli->engine.detects = if_needed;
	return run_errand(cli, &errand);
}

const struct command restart_command = {
	.name = "restart",
	.usage = "JOB... | --all [OPTIONS]",
	.summary = "Restart safely, and confirm that a batch is committed",
	.details = "It checks, stops the live run, proves it dead, checks again and starts one run.",
	.flags =
		(const struct flag[]){
			{ "all", NULL, "Every job that is not paused" },
			{ "if-needed", NULL, "Only where `watch` would restart now" },
			{ "dry-run", NULL, "Check, but change nothing" },
			{ "no-wait", NULL, "Return once the new run is started" },
			{ "timeout", "DURATION", "How long to wait in all (20m)" },
			{ "first-run", NULL, "Accept an empty checkpoint, where no progress is remembered" },
			{ "skip", "CHECK", "Override one named check, on the record; may be repeated" },
			{ 0 },
		},
	.most_arguments = -1,
	.run = restart,
};
