#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "runtime/loop.h"

#include <stdio.h>
#include <string.h>

/* Enough to keep every lane busy, without holding the calls of 10,000 jobs at once. */
#define AT_ONCE 256

static struct rk_job **next_job; /* up to a NULL */
static size_t under_way;

static void ask_next(void);

/* Kept as text, which is a tenth of the size. */
static void answered(struct rk_job *job, const cJSON *answer)
{
	job->context = rk_must(cJSON_PrintUnformatted(answer));
	under_way--;
	ask_next();
	if (!under_way)
		rk_loop_stop();
}

static void ask_next(void)
{
	for (; *next_job && under_way < AT_ONCE; next_job++) {
		under_way++;
		rk_job_check(*next_job, answered);
	}
}

/* Jobs that are listed together mostly share a service, and would wait on its rate limit while the others idle. */
static struct rk_job **shuffled(struct invocation *cli)
{
	struct rk_job **jobs = rk_alloc(&cli->task, (cli->engine.job_count + 1) * sizeof(void *)), *job;
	size_t count = 0;

	TAILQ_FOREACH(job, &cli->engine.jobs, link) {
		size_t place = rk_hash(job->config->name) % (count + 1);
		jobs[count++] = jobs[place];
		jobs[place] = job;
	}
	return jobs;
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
	next_job = shuffled(cli);
	ask_next();
	rk_loop_run();
	rk_engine_close(&cli->engine);

	cJSON *answer = rk_json_object(&cli->task), *list = cJSON_AddArrayToObject(answer, "jobs");
	TAILQ_FOREACH(job, &cli->engine.jobs, link) {
		rk_autofree char *text = job->context;
		cJSON *result = rk_json_read(text, strlen(text));
		status = worse(status, verdict_status(rk_json_text(result, "verdict")));
		if (cli->json) {
			cJSON_AddItemToArray(list, result);
		} else {
			print_job(result);
			cJSON_Delete(result);
		}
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
