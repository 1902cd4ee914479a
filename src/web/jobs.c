/* The JSON that the page is drawn from. */
#include "journal/overview.h"
#include "web/answers.h"
#include "web/board.h"

#define EVENTS_SHOWN 200

static cJSON *row_json(struct rk_task *task, const struct board_row *row)
{
	cJSON *job = rk_json_object(task);

	cJSON_AddStringToObject(job, "name", row->name);
	cJSON_AddStringToObject(job, "platform", row->platform);
	cJSON_AddStringToObject(job, "state", rk_state_names[row->state]);
	cJSON_AddStringToObject(job, "reason", row->reason ? row->reason : "");
	cJSON_AddBoolToObject(job, "alerting", row->alerting);
	rk_json_add_integer(job, "since", row->since);
	rk_json_add_integer(job, "committed_at", row->committed_at);
	rk_json_add_integer(job, "deadline", row->held_ends_at);
	return job;
}

void write_job_list(struct rk_task *task, FILE *out)
{
	const struct board *board = board_copy(task);
	const struct board_row *row;

	fprintf(out, "{\"now\":%lld,\"jobs\":[", (long long)rk_now());
	TAILQ_FOREACH(row, &board->rows, link) {
		void *mark = rk_mark(task);
		fputs(rk_json_print(task, row_json(task, row)), out);
		fputs(TAILQ_NEXT(row, link) ? "," : "", out);
		rk_release(task, mark);
	}
	fputs("]}\n", out);
}

int write_job(struct rk_task *task, FILE *out, struct rk_journal *journal, const char *name)
{
	cJSON *jobs;
	int result = rk_overview(task, journal, &name, 1, &jobs);

	if (result < 0)
		return result;
	result = rk_journal_history(task, journal, name, EVENTS_SHOWN, rk_add_event,
				    cJSON_AddArrayToObject(jobs->child, "events"));
	if (result < 0)
		return result;
	rk_json_add_integer(jobs->child, "now", rk_now());
	fputs(rk_json_print(task, jobs->child), out);
	return 0;
}
