/* All of a job's preconditions, side by side. */
#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/parts.h"

#include <stdio.h>

struct checking {
	struct rk_job *job;
	checks_callback *then;
	bool restarting;
	bool advisers_wait; /* they come second, so as to see the facts that the others publish */
	int64_t begun_at, begun_steady;
	size_t left;
	const struct rk_job_config *config;
	struct {
		cJSON *json;
		enum rk_verdict verdict;
	} results[]; /* the detectors, then the action */
};

struct check {
	struct rk_dispatch dispatch;
	struct checking *checking;
	size_t index;
};

static const struct rk_instance *instance_at(const struct rk_job_config *config, size_t index)
{
	return index < config->detector_count ? &config->detectors[index] : &config->action;
}

static void show_progress(struct rk_task *task, const char *text)
{
	rk_log(RK_INFO, rk_job(task)->name, "%s", text);
}

static int verify(struct rk_dispatch *dispatch)
{
	struct rk_call *call = &dispatch->call;
	/* Memory is read before the checkpoint is listed, or another process's newer batch would look like a rollback.
	 */
	int result = rk_journal_recall(&call->task, call->journal, call->subject->config->name, rk_memory_merge,
				       call->subject->memory);

	if (result >= 0)
		result = call->instance->plugin->verify(&call->task, call->instance->settings);
	if (!call->instance->plugin->advisory) {
		rk_report_conclude(call, result);
		return result;
	}
	if (result < 0)
		rk_warn(&call->task, "No advice could be had, which blocks nothing: %s", rk_error(&call->task));
	call->report.verdict = RK_PASS;
	return result;
}

static void print_sentences(FILE *out, const cJSON *check, const char *list)
{
	RK_JSON_EACH(sentence, check, list) {
		const char *text = rk_json_text(sentence, "");
		fprintf(out, " %s%s", text, rk_ends_with(text, ".") ? "" : ".");
	}
}

/* A refusal speaks before a check that could not tell. */
static char *summarise(const struct checking *checking, struct rk_checks *summary)
{
	char *reason;
	size_t size;
	FILE *out = rk_must(open_memstream(&reason, &size));

	for (const enum rk_verdict *verdict = (enum rk_verdict[]){ RK_REFUSE, RK_UNKNOWN, RK_PASS };
	     *verdict != RK_PASS; verdict++)
		for (size_t i = 0; i <= checking->config->detector_count; i++) {
			const struct rk_instance *instance = instance_at(checking->config, i);
			const cJSON *check = checking->results[i].json;
			if (!check || checking->results[i].verdict != *verdict)
				continue;
			fprintf(out, "%sThe %s check %s:", summary->subject ? " " : "", instance->plugin->name,
				*verdict == RK_REFUSE ? "refuses" : "could not tell");
			print_sentences(out, check, "reasons");
			print_sentences(out, check, "advice");
			summary->checkpoint_refused |= *verdict == RK_REFUSE && is_checkpoint(instance);
			if (summary->subject)
				continue;
			summary->verdict = *verdict;
			summary->subject = instance->plugin->name;
			summary->poll = instance->poll;
		}
	fclose(out);
	return rk_must(reason);
}

/* For `status` and the page. */
static void publish(struct rk_job *job, const cJSON *checks)
{
	rk_autotask struct rk_task scratch = { 0 };
	cJSON *brief = cJSON_AddArrayToObject(rk_json_object(&scratch), "checks");

	RK_JSON_EACH(check, checks, "") {
		cJSON *item = cJSON_CreateObject();
		cJSON_AddStringToObject(item, "name", rk_json_text(check, "name"));
		cJSON_AddStringToObject(item, "verdict", rk_json_text(check, "verdict"));
		cJSON_AddStringToObject(item, "reason", rk_json_text(rk_json_first(check, "reasons"), ""));
		cJSON_AddItemToArray(brief, item);
	}
	rk_memory_publish(&job->memory, "checks", rk_json_print(&scratch, brief));
	rk_memory_publish(&job->memory, "checks.at", rk_format(&scratch, "%lld", (long long)rk_now()));
	job_flush_soon(job);
}

static void conclude(struct checking *checking)
{
	struct rk_job *job = checking->job;
	struct rk_checks summary = { .verdict = RK_PASS, .progress = job_progress(job, checking->begun_at) };
	rk_autofree char *reason = summarise(checking, &summary);
	rk_autojson cJSON *checks = cJSON_CreateArray();
	checks_callback *then = checking->then;

	summary.reason = reason;
	summary.took = rk_steady() - checking->begun_steady;
	for (size_t i = 0; i < job->config->detector_count && !summary.current_credential; i++) {
		summary.current_credential = job->readings[i].current_credential;
		summary.held_credential = job->readings[i].held_credential;
	}
	for (size_t i = 0; i <= checking->config->detector_count; i++)
		cJSON_AddItemToArray(checks, checking->results[i].json);
	free(checking);
	publish(job, checks);
	then(job, &summary, checks);
}

static void begin_checks(struct checking *checking, bool advisory);

static void verified(struct rk_dispatch *dispatch)
{
	const struct check *check = (struct check *)dispatch;
	struct checking *checking = check->checking;
	struct rk_job *job = dispatch->job;
	const char *name = dispatch->instance->plugin->name;
	const struct rk_report silence = { .verdict = dispatch->instance->plugin->advisory ? RK_PASS : RK_UNKNOWN };
	const struct rk_report *report = dispatch->overdue ? &silence : &dispatch->call.report;
	cJSON *json = checking->results[check->index].json = rk_report_json(name, report);
	bool overridden =
		checking->restarting && report->verdict != RK_PASS && rk_skips(job->core.record.want.skip, name);

	if (dispatch->overdue)
		cJSON_AddItemToArray(rk_json_get(json, "reasons"), cJSON_CreateString(dispatch->error));
	if (overridden)
		cJSON_AddTrueToObject(json, "overridden");
	checking->results[check->index].verdict = overridden ? RK_PASS : report->verdict;
	if (check->index < job->config->detector_count)
		reading_take_facts(&job->readings[check->index], report);
	if (checking->restarting && job->engine->listener.checked)
		job->engine->listener.checked(job, json, dispatch->took);
	if (!--checking->left && checking->advisers_wait) {
		checking->advisers_wait = false;
		begin_checks(checking, true);
	}
	if (!checking->left)
		conclude(checking);
}

static void begin_checks(struct checking *checking, bool advisory)
{
	const struct rk_job_config *config = checking->config;
	struct rk_job *job = checking->job;
	bool restarting = checking->restarting;
	int64_t steady = rk_steady();

	for (size_t i = 0; i <= config->detector_count; i++) {
		if (!instance_at(config, i)->plugin->verify || instance_at(config, i)->plugin->advisory != advisory)
			continue;
		struct check *check = rk_dispatch_new(sizeof(*check), job, instance_at(config, i), 1);
		check->checking = checking;
		check->index = i;
		check->dispatch.run = verify;
		check->dispatch.done = verified;
		check->dispatch.urgent = check->dispatch.call.subject->view.restarting = restarting;
		check->dispatch.call.subject->view.auditing = !restarting && job->auditing;
		/* Short of a restart, an answer that another job has just had will do. */
		check->dispatch.fresh_since =
			restarting            ? steady
			: job->engine->audits ? steady - (job->audit_failed ? config->rules.poll : RK_MINUTES(5))
					      : job->engine->opened_at;
		if (job->engine->listener.done)
			check->dispatch.call.task.show_progress = show_progress;
		checking->left++;
		rk_dispatch_submit(&check->dispatch);
	}
}

void job_verify(struct rk_job *job, bool restarting, checks_callback *then)
{
	const struct rk_job_config *config = job->config;
	struct checking *checking =
		rk_zeroed(sizeof(*checking) + (config->detector_count + 1) * sizeof(checking->results[0]));

	*checking = (struct checking){ .job = job,
				       .then = then,
				       .restarting = restarting,
				       .advisers_wait = !restarting && !job->engine->audits,
				       .begun_at = rk_now(),
				       .begun_steady = rk_steady(),
				       .config = config };
	begin_checks(checking, false);
}
