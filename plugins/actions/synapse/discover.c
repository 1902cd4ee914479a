/* Synapse Studio's addresses: /LANGUAGE/HUB/.../KIND/NAME?workspace=RESOURCE_ID. Most of them lack the pool. */
#include "synapse.h"

#include <string.h>
#include <strings.h>

#define STUDIO "web.azuresynapse."
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

struct search {
	struct api api;
	struct settings settings;
	const struct rk_url *page;
};

static const char *parameter(const struct search *search, const char *name)
{
	return rk_url_parameter(search->api.task, search->page->query, name);
}

static int from_definition(struct search *search, const char *name)
{
	const cJSON *artifact = NULL;

	if (read_artifact(&search->api, "sparkJobDefinitions", name, &artifact) < 0)
		return -EIO;
	if (!artifact)
		return rk_fail(search->api.task, ENOENT, "%s has no published Spark job definition named \"%s\".",
			       search->settings.endpoint, name);
	search->settings.definition = rk_json_text(artifact, "name");
	if (!*search->settings.pool)
		search->settings.pool = rk_json_text(artifact, "properties.targetBigDataPool.referenceName");
	return 0;
}

static int from_pipeline(struct search *search, const char *name)
{
	struct pipeline pipeline;

	search->settings.pipeline = name;
	if (read_pipeline(&search->api, &pipeline) < 0)
		return -EIO;
	if (!pipeline.artifact)
		return rk_fail(search->api.task, ENOENT, "%s has no published pipeline named \"%s\".",
			       search->settings.endpoint, name);
	search->settings.pipeline = pipeline.name;
	if (*search->settings.pool || !pipeline.other_pool)
		return 0;
	/* With one of its pools taken as the job's, a second reading shows whether there is another. */
	search->settings.pool = pipeline.other_pool;
	if (read_pipeline(&search->api, &pipeline) < 0)
		return -EIO;
	if (pipeline.other_pool)
		return rk_fail(search->api.task, EINVAL,
			       "The pipeline runs Spark on both %s and %s. rekindle can prove a run dead on one pool "
			       "only, so give the stream a pipeline of its own.",
			       search->settings.pool, pipeline.other_pool);
	return 0;
}

static int from_pipeline_run(struct search *search, const char *id)
{
	cJSON *run = NULL;

	if (fetch_pipeline_run(&search->api, id, &run) < 0)
		return -EIO;
	return from_pipeline(search, rk_json_text(run, "pipelineName"));
}

/* What must be restarted is whatever began it: a pipeline, a definition or a plain request. */
static int from_livy_job(struct search *search, const cJSON *job, bool is_batch)
{
	const char *name = rk_json_text(job, "name");

	if (*livy_pipeline_run(job))
		return from_pipeline_run(search, livy_pipeline_run(job));
	if (!is_batch)
		return rk_fail(search->api.task, EINVAL,
			       "This is an interactive session, which no API can start again. Run the stream from a "
			       "pipeline or a Spark job definition.");
	int r = from_definition(search, name);
	if (r != -ENOENT)
		return r;
	search->settings.batch = name;
	rk_warn(search->api.task,
		"Only batches named \"%s\" will count as this job's runs. If a Spark job definition began this one, "
		"use the definition's page instead, so that all its runs are seen.",
		name);
	return 0;
}

static int from_application(struct search *search, const char *name)
{
	static const char *const collections[] = { BATCHES, SESSIONS };
	const char *id = parameter(search, "livyId"), *pool = parameter(search, "sparkPoolName");

	if (!id || !pool)
		return rk_fail(
			search->api.task, EINVAL,
			"The address lacks livyId or sparkPoolName. Put it in quotes: a shell cuts it at the &.");
	search->settings.pool = pool;
	for (size_t i = 0; i < RK_COUNT(collections); i++) {
		cJSON *job = NULL;
		int r = fetch_livy_job(&search->api, pool, collections[i], id, &job);
		if (r < 0 && r != -ENOENT)
			return -EIO;
		if (r == 0 && !strcasecmp(rk_json_text(job, "name"), name))
			return from_livy_job(search, job, rk_equal(collections[i], BATCHES));
	}
	return rk_fail(search->api.task, ENOENT, "The pool %s shows no Spark application %s named \"%s\".", pool, id,
		       name);
}

static const struct {
	const char *folder;
	int (*read)(struct search *search, const char *name);
} pages[] = {
	{ "/authoring/analyze/sparkjobdefinitions/", from_definition },
	{ "/authoring/orchestrate/pipeline/", from_pipeline },
	{ "/monitoring/pipelineruns/", from_pipeline_run },
	{ "/monitoring/sparkapplication/", from_application },
};

static int read_address(struct search *search)
{
	struct rk_task *task = search->api.task;

	for (size_t i = 0; i < RK_COUNT(pages); i++) {
		const char *at = strcasestr(search->page->path, pages[i].folder);
		if (!at)
			continue;
		at += strlen(pages[i].folder);
		return pages[i].read(search, rk_url_decode(task, rk_format(task, "%.*s", (int)strcspn(at, "/"), at)));
	}
	return rk_fail(
		task, EINVAL,
		"This page of Synapse Studio names nothing that can be started. Open the Spark job definition or "
		"the pipeline, or one of its runs under Monitor, and copy that address.");
}

/* Only for Azure's own domains, since a token will be sent there. */
static const char *endpoint_of(struct rk_task *task, const struct rk_url *page)
{
	static const char *const clouds[] = { "net", "usgovcloudapi.net", "azure.cn" };
	const char *resource = rk_url_parameter(task, page->query, "workspace");
	const char *name = resource && strrchr(resource, '/') ? strrchr(resource, '/') + 1 : resource;

	for (size_t i = 0; name && *name && !name[strspn(name, NAME_CHARACTERS)] && i < RK_COUNT(clouds); i++)
		if (rk_equal(strstr(page->host, STUDIO) + strlen(STUDIO), clouds[i]))
			return rk_format(task, "https://%s.dev.azuresynapse.%s", name, clouds[i]);
	return NULL;
}

int discover(struct rk_task *task, const void *given, struct rk_discovery *discovery)
{
	struct search search = { .settings = *(const struct settings *)given, .page = &discovery->page };
	struct settings *settings = &search.settings;

	if (!strstr(discovery->page.host, STUDIO))
		return -ENOMSG;
	settings->endpoint = discovery->endpoint ? discovery->endpoint : endpoint_of(task, search.page);
	if (!settings->endpoint)
		return rk_fail(
			task, EINVAL,
			"The address does not name a workspace. Copy all of it and put it in quotes, or give the "
			"workspace's development endpoint with --endpoint.");
	settings->pool = settings->pool ? settings->pool : "";
	int r = api_open(&search.api, task, settings, 0);
	if (r < 0 || (r = read_address(&search)) < 0)
		return r;

	const char *kind = settings->pipeline ? "pipeline" : settings->definition ? "definition" : "batch";
	discovery->name = settings->pipeline     ? settings->pipeline
			  : settings->definition ? settings->definition
						 : settings->batch;
	cJSON_AddStringToObject(discovery->options, "endpoint", settings->endpoint);
	if (*settings->pool)
		cJSON_AddStringToObject(discovery->options, "pool", settings->pool);
	cJSON_AddStringToObject(discovery->options, kind, discovery->name);
	return 0;
}
