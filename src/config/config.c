#include "config/config.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/yaml.h"
#include "journal/journal.h"
#include "runtime/environment.h"
#include "runtime/files.h"

#include <string.h>
#include <unistd.h>

const struct rk_option rk_config_options[] = {
	RK_OPTION(struct rk_config, state_dir, RK_PATH,
		  "Folder of the journal, on a local disk. By default $STATE_DIRECTORY, else rekindle in the XDG state "
		  "folder"),
	RK_OPTION(struct rk_config, journal, RK_TEXT,
		  "Keeps the journal in Azure Blob instead, for several hosts to share: "
		  "https://ACCOUNT.blob.core.windows.net/CONTAINER/FOLDER"),
	RK_OPTION(struct rk_config, listen, RK_TEXT,
		  "Where `watch` serves the status page, /metrics and /healthz: ADDRESS:PORT, or a port on loopback"),
	{ 0 },
};

static const char *const sections[] = { "azure", "defaults", "jobs", "notify", NULL };

const char *rk_config_find(const char *named)
{
	static const char *const usual[] = { "rekindle.yaml", "/etc/rekindle/rekindle.yaml" };

	if (named || (named = rk_variable("REKINDLE_CONFIG")))
		return named;
	for (size_t i = 0; i < RK_COUNT(usual); i++)
		if (!access(usual[i], F_OK) || errno != ENOENT)
			return usual[i];
	return NULL;
}

const char *rk_working_directory(struct rk_task *task)
{
	const char *directory = rk_own(task, getcwd(NULL, 0), free);
	return directory ? directory : "/";
}

const char *rk_default_state_dir(struct rk_task *task)
{
	const char *given = rk_variable("STATE_DIRECTORY"), *xdg = rk_variable("XDG_STATE_HOME");
	const char *path = given                 ? rk_format(task, "%.*s", (int)strcspn(given, ":"), given)
			   : xdg                 ? rk_format(task, "%s/rekindle", xdg)
			   : rk_variable("HOME") ? "~/.local/state/rekindle"
						 : "/var/lib/rekindle";
	return rk_absolute_path(task, rk_working_directory(task), path);
}

/* Two entries for one job would each start it. */
static int claim_target(const struct rk_source *source, const cJSON *node, const struct rk_job_config *job,
			struct rk_map *targets)
{
	rk_autotask struct rk_task scratch = { 0 };
	const struct rk_instance *action = &job->action;
	const char *target = action->plugin->target ? action->plugin->target(&scratch, action->settings) : NULL;

	if (!target)
		return 0;
	const char *key = rk_format(&scratch, "%s %s", action->plugin->name, target), *other = rk_map_get(targets, key);
	if (other)
		return rk_source_fail(source, node, "jobs '%s' and '%s' are the same job on the platform; keep one",
				      other, job->name);
	rk_map_put(targets, key, (void *)job->name);
	return 0;
}

static int read_top_level(const struct rk_source *source, const cJSON *tree, struct rk_config *config)
{
	if (!cJSON_IsObject(tree))
		return rk_source_fail(source, tree, "%s; it needs `jobs:` with at least one job",
				      tree ? "the file does not hold keys with values" : "the file is empty");
	RK_JSON_EACH(member, tree, "")
		if (!rk_option_named(rk_config_options, member->string) && rk_name_index(sections, member->string) < 0)
			return rk_unknown_key(source, member, "the top level", rk_config_options, sections);
	if (rk_options_fill(source, "the top level", rk_config_options, tree, NULL, config) < 0 ||
	    rk_options_read(source, "azure", rk_identity_options, rk_json_get(tree, "azure"), NULL, &config->azure) < 0)
		return -EINVAL;
	if (!config->state_dir)
		config->state_dir = rk_default_state_dir(source->task);
	if (config->listen && rk_listen_read(source, rk_json_get(tree, "listen"), config) < 0)
		return -EINVAL;
	if (!config->journal)
		config->journal = config->state_dir;
	else if (rk_journal_parse(source->task, config->journal, &config->journal) < 0)
		return rk_source_fail(source, rk_json_get(tree, "journal"), "journal: %s", rk_error(source->task));
	return 0;
}

static int read_names(const struct rk_source *source, const cJSON *tree, struct rk_config *config)
{
	const cJSON *jobs = rk_json_get(tree, "jobs");

	if (read_top_level(source, tree, config) < 0)
		return -EINVAL;
	if (!cJSON_IsObject(jobs) || !jobs->child)
		return rk_source_fail(source, jobs,
				      "'jobs' must hold at least one job, each as `name:` with its keys beneath it");
	config->jobs = rk_alloc(source->task, (size_t)cJSON_GetArraySize(jobs) * sizeof(*config->jobs));
	RK_JSON_EACH(node, jobs, "") {
		if (rk_job_name_check(source->task, node->string) < 0)
			return rk_source_fail(source, node, "%s", rk_error(source->task));
		config->jobs[config->job_count++].name = rk_format(source->task, "%s", node->string);
	}
	return 0;
}

static int read_jobs(const struct rk_source *source, const cJSON *tree, struct rk_config *config)
{
	const cJSON *defaults = rk_json_get(tree, "defaults");
	struct rk_job_config *job = config->jobs;
	struct rk_map targets = { 0 };

	int result = defaults ? rk_job_keys_check(source, "defaults", defaults) : 0;
	for (const cJSON *node = rk_json_first(tree, "jobs"); node && !result; node = node->next, job++) {
		job->directory = source->directory;
		job->state_directory = config->state_dir;
		if (!(result = rk_job_config_read(source, node, defaults, job)))
			result = claim_target(source, node, job, &targets);
	}
	rk_map_clear(&targets, NULL);
	return result;
}

static int read_notifiers(const struct rk_source *source, const cJSON *tree, struct rk_config *config)
{
	return rk_notifiers_read(source, rk_json_get(tree, "notify"), config);
}

static int read_whole(const struct rk_source *source, const cJSON *tree, struct rk_config *config)
{
	if (read_names(source, tree, config) < 0 || read_jobs(source, tree, config) < 0)
		return -EINVAL;
	return read_notifiers(source, tree, config);
}

typedef int tree_reader(const struct rk_source *source, const cJSON *tree, struct rk_config *config);

static int read_tree(struct rk_config *config, const char *name, const char *directory, const cJSON *tree,
		     tree_reader *reader)
{
	struct rk_common common = { 0 };
	struct rk_source source = { .task = &config->task, .name = name, .directory = directory, .common = &common };

	int result = reader(&source, tree, config);
	for (size_t i = 0; i < RK_COUNT(common.values); i++)
		rk_map_clear(&common.values[i], NULL);
	rk_task_end(&common.task);
	return result;
}

int rk_config_from_tree(struct rk_config *config, const cJSON *tree)
{
	return read_tree(config, NULL, rk_working_directory(&config->task), tree, read_whole);
}

/* Without `given`, the text is read from the file. */
static int load(struct rk_config *config, const char *path, const char *given, tree_reader *reader)
{
	rk_autotask struct rk_task scratch = { 0 };
	struct rk_task *task = &config->task;
	char *folder = rk_absolute_path(task, rk_working_directory(task), path), *text = NULL;
	size_t size = given ? strlen(given) : 0;
	cJSON *tree;

	*strrchr(folder, '/') = 0;
	if ((!given && rk_read_file(&scratch, path, RK_LARGEST_CONFIG, &text, &size) < 0) ||
	    rk_yaml_parse(&scratch, path, given ? given : text, size, &tree) < 0)
		return rk_fail(task, EINVAL, "%s", rk_error(&scratch));
	return read_tree(config, path, *folder ? folder : "/", tree, reader);
}

int rk_config_load_text(struct rk_config *config, const char *path, const char *text)
{
	config->path = rk_format(&config->task, "%s", path);
	return load(config, path, text, read_whole);
}

int rk_config_load(struct rk_config *config, const char *path)
{
	return rk_config_load_text(config, path, NULL);
}

int rk_config_load_names(struct rk_config *config, const char *path)
{
	config->path = rk_format(&config->task, "%s", path);
	return load(config, path, NULL, read_names);
}

int rk_config_load_notifiers(struct rk_config *config, const char *path)
{
	return load(config, path, NULL, read_notifiers);
}

void rk_config_clear(struct rk_config *config)
{
	rk_task_end(&config->task);
}
