#include "cli/cli.h"
#include "journal/overview.h"

#include <stdio.h>
#include <string.h>

static void print_events(const cJSON *events)
{
	int width = 0;

	RK_JSON_EACH(event, events, "")
		width = RK_MAX(width, (int)strlen(rk_json_text(event, "job")));
	RK_JSON_EACH(event, events, "") {
		const char *severity = rk_json_text(event, "severity");
		print_coloured(FAINT, 22, rk_json_text(event, "time"));
		printf("%-*s  ", width, rk_json_text(event, "job"));
		print_coloured(rk_equal(severity, "urgent")    ? BAD
			       : rk_equal(severity, "warning") ? WARY
							       : PLAIN,
			       12, rk_json_text(event, "event"));
		puts(rk_json_text(event, "text"));
	}
	if (!events->child)
		puts("Nothing has happened yet.");
}

static enum exit_status history(struct invocation *cli)
{
	enum exit_status status = load_jobs(cli, cli->arguments, cli->argument_count, NAMES_ONLY);
	cJSON *answer = rk_json_object(&cli->task), *events = cJSON_AddArrayToObject(answer, "events");
	int64_t limit = 500;

	if (flag_value(cli, "limit") && (!rk_parse_integer(flag_value(cli, "limit"), &limit) || limit < 1))
		return fail(cli, EXIT_USAGE, "--limit takes a whole number above zero");
	if (status || (status = open_journal(cli, RK_JOURNAL_READ)))
		return status;
	if (rk_journal_history(&cli->task, cli->engine.journal, cli->argument_count ? cli->arguments[0] : NULL, limit,
			       rk_add_event, events) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	if (cli->json)
		print_json(answer);
	else
		print_events(events);
	return EXIT_DONE;
}

const struct command history_command = {
	.name = "history",
	.usage = "[JOB] [--limit N]",
	.summary = "Show what happened, and why",
	.flags = (const struct flag[]){ { "limit", "N", "The newest N events (500)" }, { 0 } },
	.most_arguments = 1,
	.run = history,
};
