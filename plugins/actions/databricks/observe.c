/* Which runs are live. A list shows that a run lives; only the run itself shows that it has ended. */
#include "databricks.h"

#include <stdlib.h>
#include <string.h>

struct member {
	int64_t job_id;
	struct rk_watched *watched;
};

/* Jobs with the same credential and workspace, which therefore see the same list. */
struct group {
	struct api api;
	struct member *members; /* in order of job_id */
	size_t count;
	int64_t pages;
};

struct question {
	struct rk_watched *watched;
	const char *run_id;
};

static const struct settings *settings_of(const struct member *entry)
{
	return entry->watched->settings;
}

static int by_job_id(const void *a, const void *b)
{
	const struct member *first = a, *second = b;
	return (first->job_id > second->job_id) - (first->job_id < second->job_id);
}

static int by_text(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int by_view(const struct settings *a, const struct settings *b)
{
	uintptr_t first = (uintptr_t)a->token, second = (uintptr_t)b->token;

	if (first != second)
		return (first > second) - (first < second);
	int order = by_text(a->profile, b->profile);
	return order ? order : by_text(a->workspace_id, b->workspace_id);
}

static int by_view_then_job_id(const void *a, const void *b)
{
	int order = by_view(settings_of(a), settings_of(b));
	return order ? order : by_job_id(a, b);
}

static void report_run(struct rk_watched *watched, const cJSON *run)
{
	struct rk_run summary = run_summary(run);
	rk_observed(watched, &summary);
}

static void take_run(struct rk_task *task, struct rk_watched *watched, const cJSON *run)
{
	report_run(watched, run);
	if (!watched->known_count || rk_equal(watched->known[0].id, rk_json_text(run, "run_id"))) {
		rk_turn_to(task, watched);
		publish_run_url(task, run);
		watched->trouble = trouble_in(task, run);
	}
}

static bool take_page(void *context, const cJSON *page)
{
	struct group *group = context;

	group->pages++;
	RK_JSON_EACH(run, page, "runs") {
		struct member wanted = { .job_id = rk_json_integer(run, "job_id", 0) };
		const struct member *entry = bsearch(&wanted, group->members, group->count, sizeof(wanted), by_job_id);
		if (!entry || !run_is_live(run))
			continue;
		/* A list cuts `tasks` off at 100, which a crash loop soon passes. Left out, a known run is asked for.
		 */
		struct rk_watched *watched = entry->watched;
		if (!rk_json_true(run, "has_more"))
			take_run(group->api.task, watched, run);
		else if (!rk_is_among(watched->known, watched->known_count, rk_json_text(run, "run_id")))
			report_run(watched, run);
	}
	/* Nothing points into the page any more, and a workspace has many. */
	cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)page, "runs");
	return true;
}

/* The known runs that the list lacks; and a run that ended and is listed again, by a repair or by a list that lags. */
static size_t open_questions(struct rk_task *task, struct rk_watched *watched, struct question *questions)
{
	const struct rk_observation *seen = &watched->seen;
	size_t count = 0;

	for (size_t i = 0; i < watched->known_count; i++)
		if (!rk_is_among(seen->runs, seen->run_count, watched->known[i].id))
			questions[count++] = (struct question){ watched, watched->known[i].id };

	rk_turn_to(task, watched);
	const struct rk_run *last = &rk_job(task)->run;
	if (last->phase == RK_ENDED && rk_is_among(seen->runs, seen->run_count, last->id))
		questions[count++] = (struct question){ watched, rk_format(task, "%s", last->id) };
	return count;
}

static void take_answer(const struct api *api, const struct question *question, const struct rk_request *request)
{
	cJSON *run = NULL;
	int r = read_run(api, request, question->run_id, &run);

	if (r == 0)
		take_run(api->task, question->watched, run);
	else if (r != -ENOENT)
		question->watched->error = rk_format(api->task, "%s", rk_error(api->task));
}

static void ask_by_id(struct group *group)
{
	struct rk_task *task = group->api.task;
	struct question *questions = rk_alloc(task, group->count * (RK_MAX_RUNS + 1) * sizeof(*questions));
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		if (!group->members[i].watched->error)
			count += open_questions(task, group->members[i].watched, &questions[count]);
	if (!count)
		return;

	struct rk_request *requests = rk_alloc(task, count * sizeof(*requests));
	group->api.fresh_since = rk_steady();
	for (size_t i = 0; i < count; i++)
		requests[i] = run_request(&group->api, questions[i].run_id);
	rk_http_all(task, requests, count);
	for (size_t i = 0; i < count; i++)
		take_answer(&group->api, &questions[i], &requests[i]);
}

static void fail_member(struct rk_task *task, struct rk_watched *watched)
{
	watched->error = rk_format(task, "%s", rk_error(task));
	rk_turn_to(task, watched);
	forget_job(task, watched->settings);
}

static void read_own_lists(struct rk_task *task, struct group *group)
{
	struct rk_request *lists = rk_alloc(task, group->count * sizeof(*lists));

	for (size_t i = 0; i < group->count; i++)
		lists[i] = active_runs_request(&group->api, group->members[i].job_id);
	rk_http_all(task, lists, group->count);
	for (size_t i = 0; i < group->count; i++)
		if (read_run_list(&group->api, &lists[i], take_page, group) < 0)
			fail_member(task, group->members[i].watched);
}

static int read_workspace_list(struct rk_task *task, struct group *group)
{
	struct rk_request list = active_runs_request(&group->api, EVERY_JOB);

	rk_http(task, &list);
	int r = read_run_list(&group->api, &list, take_page, group);
	rk_turn_to(task, group->members->watched);
	if (r == 0 && group->pages > (int64_t)group->count)
		rk_remember(task, "workspace.pages", rk_now(), rk_format(task, "%lld", (long long)group->pages));
	return r;
}

/* A few jobs in a busy workspace cost less one by one than the list of everybody's runs. */
static int poll_group(struct rk_task *task, struct group *group)
{
	int64_t pages = 1;
	/* Nobody else would take a poll's list, so it is not shared. */
	int r = api_open(&group->api, task, settings_of(group->members), 0);
	if (r < 0)
		return r;

	rk_turn_to(task, group->members->watched);
	rk_parse_integer(rk_recall(task, "workspace.pages"), &pages);
	if ((int64_t)group->count <= pages)
		read_own_lists(task, group);
	else
		r = read_workspace_list(task, group);
	if (r == 0)
		ask_by_id(group);
	return r;
}

static int identify_member(struct rk_task *task, struct rk_watched *watched, struct member *entry)
{
	const struct settings *settings = watched->settings;
	struct api api;

	*entry = (struct member){ settings->job_id, watched };
	if (!settings->job)
		return 0;
	rk_turn_to(task, watched);
	int r = api_open(&api, task, settings, rk_fresh_since(task));
	return r < 0 ? r : recall_job(&api, settings, &entry->job_id);
}

static void poll_jobs(struct rk_task *task, struct rk_watched *jobs, size_t job_count)
{
	struct member *members = rk_alloc(task, job_count * sizeof(*members));
	size_t count = 0;

	for (size_t i = 0; i < job_count; i++)
		if (identify_member(task, &jobs[i], &members[count]) == 0)
			count++;
		else
			fail_member(task, &jobs[i]);
	qsort(members, count, sizeof(*members), by_view_then_job_id);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !by_view(settings_of(&members[end]), settings_of(&members[first])))
			end++;
		if (poll_group(task, &(struct group){ .members = &members[first], .count = end - first }) == 0)
			continue;
		for (size_t i = first; i < end; i++)
			fail_member(task, members[i].watched);
	}
}

static int look(struct rk_task *task, struct rk_watched *watched)
{
	struct api api;
	struct survey survey = { 0 };

	int r = api_open(&api, task, watched->settings, rk_steady());
	if (r == 0)
		r = survey_job(&api, watched->settings, watched->known, watched->known_count, &survey);
	if (r < 0)
		return r;

	RK_JSON_EACH(run, survey.runs, "")
		if (run_is_live(run) || run == survey.last_ended ||
		    rk_is_among(watched->known, watched->known_count, run->string))
			report_run(watched, run);
	watched->seen.platform = platform_plans(&survey);
	watched->trouble =
		survey.current && !rk_json_true(survey.current, "has_more") ? trouble_in(task, survey.current) : NULL;
	publish_run_url(task, survey.current);
	return 0;
}

int observe_jobs(struct rk_task *task, struct rk_watched *jobs, size_t count, bool thorough)
{
	if (thorough)
		return look(task, jobs);
	poll_jobs(task, jobs, count);
	return 0;
}
