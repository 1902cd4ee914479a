/* A run's `tasks` has an entry for each attempt, in no order, and the run can say RUNNING over any of them. */
#include "databricks.h"

#define LOOP_FAILURES 3
#define LOOP_WINDOW RK_MINUTES(30)
#define RETRY_BEGINS_WITHIN RK_MINUTES(2)

static bool is_later_attempt(const cJSON *a, const cJSON *b)
{
	int64_t ahead = rk_json_amount(a, "attempt_number", 0) - rk_json_amount(b, "attempt_number", 0);
	return ahead ? ahead > 0 : rk_json_amount(a, "start_time", 0) > rk_json_amount(b, "start_time", 0);
}

const cJSON *latest_attempts(struct rk_task *task, const cJSON *run, bool only_ended)
{
	cJSON *latest = rk_json_object(task);

	RK_JSON_EACH(attempt, run, "tasks") {
		const char *key = rk_json_text(attempt, "task_key");
		const cJSON *other = member(latest, key);
		if ((only_ended && run_is_live(attempt)) || (other && !is_later_attempt(attempt, other)))
			continue;
		cJSON_DeleteItemFromObjectCaseSensitive(latest, key);
		cJSON_AddItemReferenceToObject(latest, key, (cJSON *)attempt);
	}
	return latest;
}

static int recent_failures(const cJSON *run, const char *key)
{
	int count = 0;

	RK_JSON_EACH(attempt, run, "tasks")
		count += rk_equal(rk_json_text(attempt, "task_key"), key) && run_has_failed(attempt) &&
			 rk_now() - run_summary(attempt).ended_at < LOOP_WINDOW;
	return count;
}

static bool is_dead(const cJSON *attempt)
{
	struct rk_run summary = run_summary(attempt);
	int64_t retry_by = RETRY_BEGINS_WITHIN + rk_json_amount(attempt, "min_retry_interval_millis", 0);

	return summary.phase == RK_ENDED && (summary.outcome == RK_FAILED || summary.outcome == RK_CANCELLED) &&
	       rk_now() - summary.ended_at > retry_by;
}

const char *trouble_in(struct rk_task *task, const cJSON *run)
{
	const char *id = rk_json_text(run, "run_id"), *name = rk_job(task)->name;

	if (run_summary(run).phase != RK_RUNNING || cJSON_GetArraySize(rk_json_get(run, "tasks")) < 2)
		return NULL;
	RK_JSON_EACH(attempt, latest_attempts(task, run, false), "") {
		if (is_dead(attempt))
			return rk_format(
				task,
				"Task %s ended at %s and was not tried again, although run %s says RUNNING. "
				"`rekindle diagnose --job %s` shows why, and `rekindle restart %s` starts every "
				"task again.",
				attempt->string, rk_time_text(run_summary(attempt).ended_at).text, id, name, name);
		int failures =
			run_is_live(attempt) || run_has_failed(attempt) ? recent_failures(run, attempt->string) : 0;
		if (failures >= LOOP_FAILURES)
			return rk_format(task,
					 "Task %s has failed %d times in %s, although run %s says RUNNING: Databricks "
					 "retries it, with no check. `rekindle diagnose --job %s` shows why, and "
					 "`rekindle stop %s` ends the loop.",
					 attempt->string, failures, rk_duration_text(LOOP_WINDOW).text, id, name, name);
	}
	return NULL;
}

const cJSON *cluster_instance_of(struct rk_task *task, const cJSON *run)
{
	RK_JSON_EACH(attempt, latest_attempts(task, run, false), "")
		if (run_is_live(attempt) == run_is_live(run) && rk_json_get(attempt, "cluster_instance.cluster_id"))
			return rk_json_get(attempt, "cluster_instance");
	return rk_json_get(run, "cluster_instance");
}
