/* One job of the configuration: its own options, its action and its detectors. */
#include "base/memory.h"
#include "config/config.h"
#include "config/values.h"
#include "config/window.h"
#include "plugin/loader.h"

#include <string.h>

#define LONGEST_NAME 100
#define MOST_DETECTORS 64

#define RULE(member, ...)                                                                                              \
	{                                                                                                              \
		.name = #member, .type = RK_DURATION, .offset = offsetof(struct rk_job_config, rules.member),          \
		.help = __VA_ARGS__                                                                                    \
	}

const struct rk_option rk_job_options[] = {
	RULE(poll, "How often the platform is asked about the job", .fallback = "10s"),
	RULE(start_grace, "How long a request that was never answered may still take effect", .fallback = "5m"),
	RULE(healthy_after, "Progress for this long resets the back-off and the budget", .fallback = "10m"),
	RULE(backoff, "The wait before a second restart in a row; it doubles from there", .fallback = "5s"),
	RULE(max_backoff, "The longest wait between restarts", .fallback = "5m"),
	RK_OPTION(struct rk_job_config, on_success, RK_CHOICE, "What to do when a run ends in success",
		  .choices = "leave|restart", .fallback = "leave"),
	RK_OPTION(struct rk_job_config, window, RK_TREE,
		  "When planned restarts may begin, such as \"Mon-Fri 22:00-02:00 Europe/Berlin\"; may be a list"),
	{ .name = "max_age",
	  .type = RK_DURATION,
	  .offset = offsetof(struct rk_job_config, schedule.max_age),
	  .help = "Restart a run of this age; 0s for never (default: shortly before the platform's limit, if it has "
		  "one)" },
	{ 0 },
};

int rk_job_keys_check(const struct rk_source *source, const char *owner, const cJSON *node)
{
	if (!cJSON_IsObject(node))
		return rk_source_fail(source, node, "%s must hold keys with values, indented beneath it", owner);
	RK_JSON_EACH(member, node, "") {
		const struct rk_plugin *plugin;
		if (rk_option_named(rk_job_options, member->string))
			continue;
		int result = rk_plugin_load(source->task, member->string, &plugin);
		if (result == -ENOENT)
			return rk_unknown_key(source, member, owner, rk_job_options, rk_plugin_names(source->task));
		if (result < 0)
			return rk_source_fail(source, member, "%s", rk_error(source->task));
		if (cJSON_IsObject(member) &&
		    rk_options_read(source, plugin->name, plugin->options, member, NULL, NULL) < 0)
			return -EINVAL;
	}
	return 0;
}

/* A list is several uses of the plugin, unless it is the value of the main option. */
static bool lists_several(const struct rk_plugin *plugin, const cJSON *node)
{
	if (!cJSON_IsArray(node) || !plugin->repeatable)
		return false;
	for (const struct rk_option *option = plugin->options; option && option->name; option++)
		if (option->main && option->type == RK_LIST)
			return node->child && !node->child->valuestring;
	return true;
}

struct draft {
	const struct rk_source *source;
	struct rk_job_config *job;
	struct rk_instance detectors[MOST_DETECTORS];
};

/* A detector of which the job says nothing. Its settings are the same for every such job of a platform. */
struct rk_common_detector {
	struct rk_common_detector *next;
	const struct rk_plugin *platform;
	const cJSON *defaults;
	struct rk_instance instance;
};

static int read_common_detector(const struct draft *draft, const struct rk_plugin *plugin, const cJSON *defaults,
				struct rk_instance *instance)
{
	struct rk_common *common = draft->source->common;
	struct rk_common_detector *known = common->detectors;
	const struct rk_plugin *platform = draft->job->action.plugin;

	while (known &&
	       (known->instance.plugin != plugin || known->defaults != defaults || known->platform != platform))
		known = known->next;
	if (known) {
		*instance = known->instance;
		return 0;
	}

	struct rk_job_config any_job = *draft->job;
	struct rk_source source = *draft->source;
	any_job.name = "";
	source.job = &any_job;
	if (rk_instance_read(&source, plugin, NULL, defaults, instance) < 0)
		return -EINVAL;
	known = rk_alloc(&common->task, sizeof(*known));
	*known = (struct rk_common_detector){ common->detectors, platform, defaults, *instance };
	common->detectors = known;
	return 0;
}

static int add_instance(struct draft *draft, const struct rk_plugin *plugin, const cJSON *node, const cJSON *defaults)
{
	struct rk_job_config *job = draft->job;
	const cJSON *written = node ? node : defaults;

	if (plugin->kind == RK_KIND_DETECTOR) {
		if (job->detector_count == MOST_DETECTORS)
			return rk_source_fail(draft->source, written, "a job may have at most %d checks",
					      MOST_DETECTORS);
		struct rk_instance *detector = &draft->detectors[job->detector_count++];
		return node ? rk_instance_read(draft->source, plugin, node, defaults, detector)
			    : read_common_detector(draft, plugin, defaults, detector);
	}
	if (!plugin->start)
		return rk_source_fail(draft->source, written, "'%s' cannot run a job, so it does not belong under one",
				      plugin->name);
	if (job->action.plugin)
		return rk_source_fail(draft->source, written,
				      "job '%s' has both '%s' and '%s', and can run in only one place", job->name,
				      job->action.plugin->name, plugin->name);
	return rk_instance_read(draft->source, plugin, node, defaults, &job->action);
}

/* A word that switches a plugin on or off, which must not be taken for the value of its main option. */
static bool is_switch(const cJSON *node, bool on)
{
	return rk_word_means(rk_json_text(node, ""), on);
}

/* What the job itself says of a plugin, with what `defaults` lends to it. */
static int add_own(struct draft *draft, const struct rk_plugin *plugin, const cJSON *node, const cJSON *defaults)
{
	if (is_switch(node, false))
		return 0;
	if (lists_several(plugin, defaults) || is_switch(defaults, true) || is_switch(defaults, false))
		defaults = NULL;
	if (!lists_several(plugin, node))
		return add_instance(draft, plugin, is_switch(node, true) ? NULL : node, defaults);
	RK_JSON_EACH(item, node, "")
		if (add_instance(draft, plugin, item, defaults) < 0)
			return -EINVAL;
	return 0;
}

/* An entry of `defaults` that lacks a required option only lends its options to jobs that have the plugin. */
static int add_inherited(struct draft *draft, const struct rk_plugin *plugin, const cJSON *defaults)
{
	if (is_switch(defaults, false) || !rk_options_complete(plugin->options, defaults) ||
	    (plugin->kind == RK_KIND_ACTION && draft->job->action.plugin))
		return 0;
	if (!lists_several(plugin, defaults))
		return add_instance(draft, plugin, NULL, is_switch(defaults, true) ? NULL : defaults);
	RK_JSON_EACH(item, defaults, "")
		if (add_instance(draft, plugin, NULL, item) < 0)
			return -EINVAL;
	return 0;
}

static bool uses(const struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->job->detector_count; i++)
		if (rk_equal(draft->detectors[i].plugin->name, name))
			return true;
	return false;
}

static int ensure_detector(struct draft *draft, const char *name)
{
	const struct rk_plugin *plugin;

	if (uses(draft, name))
		return 0;
	return rk_plugin_load(draft->source->task, name, &plugin) < 0 ? -EINVAL
								      : add_instance(draft, plugin, NULL, NULL);
}

/* NULL unless the key names a plugin of that kind. */
static const struct rk_plugin *plugin_of(const struct draft *draft, const cJSON *member, enum rk_plugin_kind kind)
{
	const struct rk_plugin *plugin;

	if (rk_option_named(rk_job_options, member->string) ||
	    rk_plugin_load(draft->source->task, member->string, &plugin) < 0)
		return NULL;
	return plugin->kind == kind ? plugin : NULL;
}

static int add_plugins(struct draft *draft, enum rk_plugin_kind kind, const cJSON *node, const cJSON *defaults)
{
	const struct rk_plugin *plugin;

	RK_JSON_EACH(member, node, "")
		if ((plugin = plugin_of(draft, member, kind)) &&
		    add_own(draft, plugin, member, rk_json_get(defaults, plugin->name)) < 0)
			return -EINVAL;
	RK_JSON_EACH(member, defaults, "")
		if ((plugin = plugin_of(draft, member, kind)) &&
		    !cJSON_GetObjectItemCaseSensitive(node, plugin->name) && add_inherited(draft, plugin, member) < 0)
			return -EINVAL;
	return 0;
}

/* The action comes first, since a detector's `configure` may ask for the platform. */
static int read_plugins(const struct rk_source *source, const cJSON *node, const cJSON *defaults,
			struct rk_job_config *job)
{
	struct rk_source within_job = *source;
	struct draft draft = { .source = &within_job, .job = job };
	bool settings_mentioned = rk_json_get(node, "settings") || rk_json_get(defaults, "settings");

	within_job.job = job;
	if (add_plugins(&draft, RK_KIND_ACTION, node, defaults) < 0 ||
	    add_plugins(&draft, RK_KIND_DETECTOR, node, defaults) < 0 || ensure_detector(&draft, "failure") < 0 ||
	    (!settings_mentioned && ensure_detector(&draft, "settings") < 0))
		return -EINVAL;
	if (!job->action.plugin)
		return rk_source_fail(
			source, node,
			"job '%s' does not say where it runs: add one of databricks, synapse, fabric or local",
			job->name);
	if (!uses(&draft, "checkpoint"))
		return rk_source_fail(source, node,
				      "job '%s' needs 'checkpoint': without one no restart can be shown to be safe",
				      job->name);
	size_t size = job->detector_count * sizeof(*job->detectors);
	job->detectors = memcpy(rk_alloc(source->task, size), draft.detectors, size);
	return 0;
}

int rk_job_name_check(struct rk_task *task, const char *name)
{
	if (name[0] && name[0] != '-' && name[0] != '.' && !name[strspn(name, RK_NAME_CHARACTERS)] &&
	    strlen(name) <= LONGEST_NAME)
		return 0;
	return rk_fail(task, EINVAL,
		       "'%s' cannot name a job: use up to %d letters, digits, dots, hyphens and underscores, "
		       "beginning with a letter or digit",
		       name, LONGEST_NAME);
}

int rk_job_config_read(const struct rk_source *source, const cJSON *node, const cJSON *defaults,
		       struct rk_job_config *job)
{
	rk_autofree char *owner = rk_printed("job '%s'", job->name);

	job->schedule.max_age = RK_PLATFORM_AGE;
	if (rk_job_keys_check(source, owner, node) < 0 ||
	    rk_options_fill(source, owner, rk_job_options, node, defaults, job) < 0 ||
	    read_plugins(source, node, defaults, job) < 0)
		return -EINVAL;
	if (!job->rules.backoff || !job->rules.max_backoff || !job->rules.start_grace)
		return rk_source_fail(source, node, "%s: backoff, max_backoff and start_grace must be more than zero",
				      owner);
	if (rk_windows_read(source->task, job->window, &job->schedule) < 0)
		return rk_source_fail(source, job->window, "'window' in %s: %s", owner, rk_error(source->task));
	job->rules.restart_on_success = job->on_success;
	job->rules.idempotent = job->action.plugin->idempotent;
	return 0;
}
