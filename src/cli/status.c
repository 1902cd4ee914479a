#include "cli/attendance.h"
#include "journal/overview.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define INDENT 4

static enum colour state_colour(const char *state)
{
	if (rk_equal(state, "running"))
		return GOOD;
	return rk_equal(state, "held") || rk_equal(state, "down") || rk_equal(state, "unattended") ? BAD : WARY;
}

static int widest(const cJSON *jobs, const char *member, int least)
{
	RK_JSON_EACH(job, jobs, "")
		least = RK_MAX(least, (int)strlen(rk_json_text(job, member)));
	return least + 2;
}

static struct rk_short_text age_of(int64_t time)
{
	return time ? rk_duration_text(RK_MAX(0, rk_now() - time) / 1000 * 1000) : (struct rk_short_text){ "-" };
}

static struct rk_short_text deadline_of(const cJSON *job)
{
	int64_t deadline = rk_json_integer(job, "deadline", 0);
	return deadline ? rk_time_text(deadline) : (struct rk_short_text){ "-" };
}

/* On one line, whatever the texts hold. */
static const char *note_of(struct rk_task *task, const cJSON *job)
{
	char *note = rk_format(task, "%s", rk_json_text(job, "reason"));

	RK_JSON_EACH(alert, job, "alerts")
		if (!strstr(note, alert->valuestring))
			note = rk_format(task, "%s%sAlert: %s", note, *note ? " " : "", alert->valuestring);
	for (char *gap = note; (gap = strpbrk(gap, "\n\t"));)
		*gap = ' ';
	return note;
}

/* Between words only, so that a URL or a command's argument can be copied. */
static void print_beneath(const char *text, int columns)
{
	for (int at = columns; *(text += strspn(text, " "));) {
		int length = (int)strcspn(text, " ");
		if (at + 1 + length > columns)
			at = printf("\n%*s", INDENT - 1, "") - 1;
		at += printf(" %.*s", length, text);
		text += length;
	}
}

/* A pipe gets a line for each job, however long. */
static void print_note(const char *note, int column)
{
	struct winsize terminal = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	if (terminal.ws_col && column + strlen(note) > terminal.ws_col)
		print_beneath(note, terminal.ws_col);
	else
		fputs(note, stdout);
	putchar('\n');
}

static void print_table(struct rk_task *task, const cJSON *jobs)
{
	int name_width = widest(jobs, "name", 3), run_width = widest(jobs, "run", 3);

	int note_column = printf("%-*s%-12s%-8s%-12s%-22s%-*s", name_width, "JOB", "STATE", "FOR", "LAST BATCH",
				 "DEADLINE", run_width, "RUN");
	puts("NOTE");
	RK_JSON_EACH(job, jobs, "") {
		const cJSON *committed =
			cJSON_GetObjectItemCaseSensitive(rk_json_get(job, "facts"), "checkpoint.committed_at");
		printf("%-*s", name_width, rk_json_text(job, "name"));
		print_coloured(state_colour(rk_json_text(job, "state")), 12, rk_json_text(job, "state"));
		printf("%-8s%-12s%-22s%-*s", age_of(rk_json_integer(job, "since", 0)).text,
		       age_of(rk_json_integer(committed, "", 0)).text, deadline_of(job).text, run_width,
		       *rk_json_text(job, "run") ? rk_json_text(job, "run") : "-");
		print_note(note_of(task, job), note_column);
	}
}

/* The journal says only that a restart is wanted. It is read again, since the process may just have finished. */
static void mark_if_unattended(struct invocation *cli, cJSON *job)
{
	const char *name = rk_json_text(job, "name");
	struct rk_stored stored;

	if (!rk_equal(rk_json_text(job, "state"), rk_state_names[RK_STATE_RESTARTING]) || !is_unattended(cli, name) ||
	    rk_journal_load(&cli->task, cli->engine.journal, name, &stored) < 0 ||
	    rk_record_state(&stored.record, rk_now()) != RK_STATE_RESTARTING)
		return;
	bool may_be_live = rk_record_live_runs(&stored.record) || stored.record.start.key[0];
	const char *reason = rk_format(&cli->task,
				       "%s Nobody is at work on the restart: `rekindle watch` or `rekindle restart` "
				       "takes it up.",
				       rk_json_text(job, "reason"));
	cJSON_ReplaceItemInObject(job, "state", cJSON_CreateString(may_be_live ? "unattended" : "down"));
	cJSON_ReplaceItemInObject(job, "reason", cJSON_CreateString(reason));
}

static enum exit_status status(struct invocation *cli)
{
	enum exit_status status = load_jobs(cli, cli->arguments, cli->argument_count, NAMES_ONLY);
	cJSON *jobs;

	if (status || (status = open_journal(cli, RK_JOURNAL_READ)))
		return status;
	const char **names = rk_alloc(&cli->task, cli->job_count * sizeof(*names));
	for (size_t i = 0; i < cli->job_count; i++)
		names[i] = cli->jobs[i]->name;
	if (rk_overview(&cli->task, cli->engine.journal, names, cli->job_count, &jobs) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	for (cJSON *job = jobs->child; job; job = job->next)
		mark_if_unattended(cli, job);

	cJSON *answer = rk_json_object(&cli->task);
	cJSON_AddItemReferenceToObject(answer, "jobs", jobs);
	if (cli->json)
		print_json(answer);
	else
		print_table(&cli->task, jobs);
	return EXIT_DONE;
}

const struct command status_command = {
	.name = "status",
	.usage = "[JOB...]",
	.summary = "Show where each job stands",
	.details = "It reads the journal, so it is as fresh as the last `watch`, `run` or `restart`.",
	.most_arguments = -1,
	.run = status,
};
