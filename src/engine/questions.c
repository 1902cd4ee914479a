/* `check` and `diagnose --job`: a thorough look, and then one question. The record is not saved. */
#include "base/json.h"
#include "base/memory.h"
#include "base/redact.h"
#include "engine/parts.h"

static void ignore_note(void *context, const struct rk_note *note)
{
}

static void take_look(struct rk_job *job, const struct rk_event *event)
{
	struct rk_world world;

	job_world(job, &world);
	job->core.pending.kind = RK_LOOK;
	rk_core_step(&job->core, &job->config->rules, &world, event, &(struct rk_note_sink){ ignore_note });
}

static void add_own_check(cJSON *checks, enum rk_verdict verdict, const char *reason)
{
	cJSON *check = rk_report_json("run", &(struct rk_report){ .verdict = verdict });

	cJSON_AddItemToArray(rk_json_get(check, "reasons"), cJSON_CreateString(reason));
	cJSON_AddItemToArray(checks, check);
}

static void checked(struct rk_job *job, const struct rk_checks *summary, cJSON *checks)
{
	rk_autojson cJSON *answer = cJSON_CreateObject();
	const struct rk_core *core = &job->core;
	enum rk_verdict verdict = summary->verdict;

	if (core->round.blind) {
		add_own_check(checks, RK_UNKNOWN, rk_core_reason(core));
		verdict = verdict == RK_REFUSE ? RK_REFUSE : RK_UNKNOWN;
	} else if (core->platform.restarter == RK_CONTINUOUS && core->platform.suspended &&
		   !core->record.suspension.ours) {
		add_own_check(checks, verdict = RK_REFUSE,
			      "The job is paused on the platform, not by rekindle. Unpause it there.");
	}
	cJSON_AddStringToObject(answer, "name", job->config->name);
	cJSON_AddStringToObject(answer, "verdict", rk_verdict_name(verdict));
	cJSON_AddItemReferenceToObject(answer, "checks", checks);
	job->answer(job, answer);
}

static void check_after_look(struct rk_job *job, const struct rk_event *event)
{
	take_look(job, event);
	job_verify(job, false, checked);
}

void rk_job_check(struct rk_job *job, rk_answer_callback *callback)
{
	job->answer = callback;
	job_look(job, check_after_look);
}

cJSON *rk_diagnosis_json(const struct rk_diagnosis *diagnosis, const struct rk_report *report)
{
	cJSON *json = rk_report_json("", report);

	for (const char *const *name =
		     (const char *const[]){ "name", "verdict", "reasons", "cause", "policy", "summary", NULL };
	     *name; name++)
		cJSON_DeleteItemFromObjectCaseSensitive(json, *name);
	cJSON_AddStringToObject(json, "cause", diagnosis->cause);
	cJSON_AddStringToObject(json, "policy", rk_policy_names[diagnosis->policy]);
	cJSON_AddStringToObject(json, "summary", diagnosis->summary);
	if (!rk_json_get(json, "evidence"))
		cJSON_AddArrayToObject(json, "evidence");
	return json;
}

static void explained(struct rk_job *job, const struct rk_diagnosis *diagnosis, const struct rk_report *report)
{
	rk_autojson cJSON *answer = rk_diagnosis_json(diagnosis, report);
	rk_autofree char *run = rk_redact(job->core.record.runs[0].run.id);

	cJSON_AddStringToObject(answer, "run", run);
	job->answer(job, answer);
}

static void explain_after_look(struct rk_job *job, const struct rk_event *event)
{
	take_look(job, event);
	if (!job->core.round.blind && job->core.record.run_count) {
		job_diagnose(job, explained);
		return;
	}
	rk_autojson cJSON *answer = cJSON_CreateObject();
	cJSON_AddStringToObject(answer, "error",
				job->core.round.blind ? rk_core_reason(&job->core) : "the job has never run");
	job->answer(job, answer);
}

void rk_job_explain(struct rk_job *job, rk_answer_callback *callback)
{
	job->answer = callback;
	job_look(job, explain_after_look);
}
