#include "cli/errand.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/redact.h"
#include "cli/attendance.h"
#include "runtime/loop.h"

#include <stdio.h>

static struct {
	const struct errand *errand;
	size_t left;
	uv_timer_t timer;
	bool interrupted;
} running;

bool request_taken(const struct rk_job *job)
{
	return job->core.request_at == job->request.at && job->core.answer == RK_TAKEN;
}

struct outcome outcome_of_answer(const struct rk_job *job)
{
	switch (job->core.answer) {
	case RK_ANSWER_REFUSED:
		return (struct outcome){ "refused", EXIT_REFUSED, rk_core_reason(&job->core) };
	case RK_ANSWER_UNKNOWN:
		return (struct outcome){ "unknown", EXIT_UNKNOWN, rk_core_reason(&job->core) };
	case RK_ANSWER_FAILED:
		return (struct outcome){ "failed", EXIT_FAILED, rk_core_reason(&job->core) };
	default:
		return (struct outcome){ 0 };
	}
}

struct outcome outcome_unbegun(void)
{
	return (struct outcome){ "unknown", EXIT_UNKNOWN,
				 running.interrupted ? "Interrupted before anything was changed."
						     : "Time ran out before anything was changed." };
}

static void set_outcome(struct rk_job *job, struct outcome outcome)
{
	struct invocation *cli = job->engine->context;

	outcome.reason = rk_redacted(&cli->task, outcome.reason);
	((struct case_file *)job->context)->outcome = outcome;
}

static bool is_done(struct rk_job *job, const struct rk_command *next)
{
	struct outcome outcome = running.errand->judge(job->engine->context, job, next);

	if (outcome.result)
		set_outcome(job, outcome);
	return outcome.result;
}

static void done(struct rk_job *job)
{
	if (!--running.left)
		rk_loop_stop();
}

static void journal_failed(struct rk_job *job, const char *error)
{
	/* A step that could not be saved was not taken, but an earlier one may have been. */
	set_outcome(job, job->acted ? (struct outcome){ "failed", EXIT_FAILED, error }
				    : (struct outcome){ "unknown", EXIT_UNKNOWN, error });
	job->finishing = true;
}

static void stepping(struct rk_job *job, const struct rk_command *command)
{
	if (command->kind == RK_VERIFY)
		rk_log(RK_INFO, job->config->name, "Checking%s...",
		       job->acted && !rk_record_live_runs(&job->core.record) ? " again, now that no run is live" : "");
}

static void checked(struct rk_job *job, const cJSON *check, int64_t took)
{
	rk_log(RK_INFO, job->config->name, "  %s: %s%s (%s). %s", rk_json_text(check, "name"),
	       rk_json_text(check, "verdict"), rk_json_true(check, "overridden") ? ", overridden" : "",
	       rk_duration_text(took).text,
	       rk_equal(rk_json_text(check, "verdict"), "safe") ? rk_json_text(rk_json_first(check, "reasons"), "")
								: "");
	RK_JSON_EACH(warning, check, "warnings")
		rk_log(RK_WARNING, job->config->name, "    Warning: %s", rk_json_text(warning, ""));
}

static void give_up(struct invocation *cli)
{
	struct rk_job *job;

	TAILQ_FOREACH(job, &cli->engine.jobs, link)
		if (!job->finished)
			set_outcome(job, running.errand->judge(cli, job, NULL));
	rk_loop_stop();
}

static void time_is_up(uv_timer_t *timer)
{
	give_up(timer->data);
}

static void interrupted(uv_signal_t *handle, int signal)
{
	running.interrupted = true;
	give_up(handle->data);
}

static void add_outcome(cJSON *list, const struct rk_job *job, const struct outcome *outcome)
{
	rk_autofree char *run = rk_redact(job->core.record.runs[0].run.id);
	cJSON *item = cJSON_CreateObject();

	cJSON_AddStringToObject(item, "name", job->config->name);
	cJSON_AddStringToObject(item, "result", outcome->result);
	cJSON_AddStringToObject(item, "run", run);
	cJSON_AddStringToObject(item, "reason", outcome->reason);
	cJSON_AddItemToObject(item, "checks", job->checks ? cJSON_Duplicate(job->checks, true) : cJSON_CreateArray());
	cJSON_AddItemToArray(list, item);
}

static enum exit_status print_outcomes(struct invocation *cli)
{
	cJSON *answer = rk_json_object(&cli->task), *list = cJSON_AddArrayToObject(answer, "jobs");
	enum exit_status status = EXIT_DONE;
	const struct rk_job *job;

	TAILQ_FOREACH(job, &cli->engine.jobs, link) {
		const struct outcome *outcome = &((struct case_file *)job->context)->outcome;
		status = worse(status, outcome->status);
		if (cli->json) {
			add_outcome(list, job, outcome);
			continue;
		}
		printf("%s: ", job->config->name);
		print_coloured(!outcome->status                  ? GOOD
			       : outcome->status == EXIT_UNKNOWN ? WARY
								 : BAD,
			       0, outcome->result);
		printf(". %s\n", outcome->reason);
	}
	if (cli->json)
		print_json(answer);
	return status;
}

static void begin(struct invocation *cli, struct rk_job *job)
{
	struct outcome exempt = running.errand->exempt ? running.errand->exempt(cli, job) : (struct outcome){ 0 };

	job->context = rk_alloc(&cli->task, sizeof(struct case_file));
	job->request = running.errand->request;
	const char *elsewhere = rk_job_elsewhere(&cli->task, job);
	if (elsewhere)
		exempt = (struct outcome){ "elsewhere", job->request.kind ? EXIT_REFUSED : EXIT_DONE, elsewhere };
	if (exempt.result) {
		set_outcome(job, exempt);
		job->finished = true;
		return;
	}
	running.left++;
	rk_job_start(job);
}

enum exit_status run_errand(struct invocation *cli, const struct errand *errand)
{
	enum exit_status status = open_engine(cli);
	struct rk_job *job;

	if (status)
		return status;
	attend(cli);
	running.errand = errand;
	cli->engine.listener = (struct rk_listener){ .is_done = is_done,
						     .done = done,
						     .stepping = stepping,
						     .checked = checked,
						     .journal_failed = journal_failed };
	rk_log_set_format(RK_LOG_TIMED);
	rk_engine_notify(&cli->engine, &cli->config);
	TAILQ_FOREACH(job, &cli->engine.jobs, link)
		begin(cli, job);

	on_stop_signals(cli, interrupted);
	uv_timer_init(rk_loop(), &running.timer);
	running.timer.data = cli;
	uv_timer_start(&running.timer, time_is_up, (uint64_t)errand->timeout, 0);
	if (running.left)
		rk_loop_run();
	status = print_outcomes(cli);
	rk_engine_close(&cli->engine);
	return status;
}
