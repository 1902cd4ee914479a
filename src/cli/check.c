#include "cli/cli.h"
#include "runtime/loop.h"

#include <stdio.h>

/* Enough to keep every lane busy, without holding the calls of 10,000 jobs at once. */
#define AT_ONCE 256

static struct rk_job *next_job;
static size_t under_way;

static void ask_next(void);

static void answered(struct rk_job *job, const cJSON *answer)
{
	job->context = cJSON_Duplicate(answer, true);
	under_way--;
	ask_next();
	if (!under_way)
		rk_loop_stop();
}

static void ask_next(void)
{
	for (; next_job && under_way < AT_ONCE; next_job = TAILQ_NEXT(next_job, link)) {
		under_way++;
		rk_job_check(next_job, answered);
	}
}

static void print_job(const cJSON *job)
{
	const char *verdict = rk_json_text(job, "verdict");

	printf("%s: ", rk_json_text(job, "name"));
	print_coloured(verdict_colour(verdict), 0, verdict);
	puts(rk_equal(verdict, "unknown") ? ", so it would not be restarted" : " to restart");
	RK_JSON_EACH(check, job, "checks") {
		printf("  %s: ", rk_json_text(check, "name"));
		print_coloured(verdict_colour(rk_json_text(check, "verdict")), 0, rk_json_text(check, "verdict"));
		putchar('\n');
		print_report(check, 4);
	}
}

static enum exit_status check(struct invocation *cli)
{
	enum exit_status status = load_jobs(cli, cli->arguments, cli->argument_count, TO_LOOK_OR_STOP);
	const struct rk_job *job;

	if (status || (status = open_engine(cli)))
		return status;
	next_job = TAILQ_FIRST(&cli->engine.jobs);
	ask_next();
	rk_loop_run();
	rk_engine_close(&cli->engine);

	cJSON *answer = rk_json_object(&cli->task), *list = cJSON_AddArrayToObject(answer, "jobs");
	TAILQ_FOREACH(job, &cli->engine.jobs, link) {
		cJSON_AddItemToArray(list, job->context);
		status = worse(status, verdict_status(rk_json_text(job->context, "verdict")));
		if (!cli->json)
			print_job(job->context);
	}
	if (cli->json)
		print_json(answer);
	return status;
}

const struct command check_command = {
	.name = "check",
	.usage = "[JOB...]",
	.summary = "Say whether a restart would be safe now",
	.details = "It changes nothing on the platform.",
	.most_arguments = -1,
	.run = check,
};
