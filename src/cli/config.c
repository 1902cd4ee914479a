#include "cli/cli.h"

#include <stdio.h>

static void add_job(cJSON *list, const struct rk_job_config *job)
{
	cJSON *item = cJSON_CreateObject();

	cJSON_AddStringToObject(item, "name", job->name);
	cJSON_AddStringToObject(item, "action", job->action.plugin->name);
	cJSON *detectors = cJSON_AddArrayToObject(item, "detectors");
	for (size_t i = 0; i < job->detector_count; i++)
		cJSON_AddItemToArray(detectors, cJSON_CreateString(job->detectors[i].plugin->name));
	cJSON_AddStringToObject(item, "poll", rk_duration_text(job->rules.poll).text);
	cJSON_AddItemToArray(list, item);
}

static enum exit_status config(struct invocation *cli)
{
	enum exit_status status = load_jobs(cli, NULL, 0, TO_START);
	cJSON *answer = rk_json_object(&cli->task);

	if (status)
		return status;
	cJSON_AddStringToObject(answer, "state_dir", cli->config.state_dir);
	cJSON_AddStringToObject(answer, "journal", cli->config.journal);
	cJSON *jobs = cJSON_AddArrayToObject(answer, "jobs");
	for (size_t i = 0; i < cli->job_count; i++)
		add_job(jobs, cli->jobs[i]);
	if (cli->json) {
		print_json(answer);
		return EXIT_DONE;
	}

	printf("The configuration is valid. State is kept in %s.\n", cli->config.journal);
	RK_JSON_EACH(job, jobs, "") {
		printf("  %s: %s, every %s;", rk_json_text(job, "name"), rk_json_text(job, "action"),
		       rk_json_text(job, "poll"));
		RK_JSON_EACH(detector, job, "detectors")
			printf(" %s%s", detector->valuestring, detector->next ? "," : "\n");
	}
	return EXIT_DONE;
}

const struct command config_command = {
	.name = "config",
	.usage = "[-c FILE]",
	.summary = "Validate the configuration",
	.details = "It contacts nothing and writes nothing.",
	.run = config,
};
