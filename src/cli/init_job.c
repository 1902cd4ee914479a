/* From the address to the job: which action knows it, that action's options, and what the job's parameters show. */
#include "cli/init.h"

#include "config/yaml.h"
#include "identity/endpoint.h"
#include "plugin/loader.h"
#include "runtime/files.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_NAME 48

/* The file is beside the configuration, and takes the place of no other. */
static const char *plan_secret_file(struct init *init, const char *label, const char *text)
{
	const char *slash = strrchr(init->path, '/');

	for (int number = 1;; number++) {
		const char *name = number == 1 ? rk_format(init->task, "%s.secret", label)
					       : rk_format(init->task, "%s-%d.secret", label, number);
		const char *path =
			rk_format(init->task, "%.*s%s", slash ? (int)(slash + 1 - init->path) : 0, init->path, name);
		if (access(path, F_OK) && !cJSON_GetObjectItemCaseSensitive(init->secrets, path)) {
			cJSON_AddStringToObject(init->secrets, path, text);
			return name;
		}
	}
}

static cJSON *secret_value(struct init *init, const char *label, const char *text)
{
	cJSON *reference = cJSON_CreateObject();

	if (rk_starts_with(text, "env:")) {
		cJSON_AddStringToObject(reference, "env", text + strlen("env:"));
	} else if (rk_starts_with(text, "file:")) {
		cJSON_AddStringToObject(reference, "file",
					rk_absolute_path(init->task, init->source.directory, text + strlen("file:")));
	} else if (label) {
		rk_redact_add(text, 0);
		cJSON_AddStringToObject(reference, "file", plan_secret_file(init, label, text));
	} else {
		cJSON_Delete(reference);
		return cJSON_CreateString(text);
	}
	return reference;
}

cJSON *option_value(struct init *init, const struct rk_option *option, const char *label, const char *text)
{
	cJSON *tree = NULL;

	if (option->type == RK_SECRET)
		return secret_value(init, label, text);
	if (option->type == RK_LIST)
		return cJSON_CreateStringArray(&text, 1);
	if ((option->type == RK_TREE || option->type == RK_BOOLEAN) &&
	    rk_yaml_parse(init->task, option->name, text, strlen(text), &tree) == 0 && tree)
		return cJSON_Duplicate(tree, true);
	return cJSON_CreateString(text);
}

static void put(cJSON *object, const char *name, cJSON *value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, name);
	cJSON_AddItemToObject(object, name, value);
}

/* Returns the first --set that is no option of the plugin. Unless `to_write`, a secret stays as it was given. */
static const char *take_flags(struct init *init, const struct rk_plugin *plugin, bool to_write, cJSON *options)
{
	const char *stray = NULL;

	RK_JSON_EACH(flag, init->cli->flags, "set") {
		char *value = rk_format(init->task, "%s", flag->valuestring), *key = strsep(&value, "=");
		const struct rk_option *option = rk_option_named(plugin->options, key);
		const char *label = to_write ? rk_format(init->task, "%s-%s", init->name, key) : NULL;
		if (option && value)
			put(options, key, option_value(init, option, label, value));
		else if (!stray)
			stray = option ? key : rk_format(init->task, "%.20s", key);
	}
	return stray;
}

struct inquiry {
	struct init *init;
	struct rk_discovery discovery;
	struct rk_job_config job;
	struct rk_source source; /* as the file will be read */
	struct rk_call call;
};

static int call_action(struct inquiry *inquiry, int (*step)(struct inquiry *inquiry, struct rk_task *task))
{
	struct rk_memory memory = { 0 };

	memset(&inquiry->call, 0, sizeof(inquiry->call));
	rk_call_prepare(&inquiry->call, &inquiry->job.action, 1);
	rk_subject_set(inquiry->call.subject, &inquiry->job, &memory, &(struct rk_record){ 0 });
	rk_task_begin(&inquiry->call.task, RK_READ_LIMIT);
	int result = step(inquiry, &inquiry->call.task);
	if (result < 0 && result != -ENOMSG)
		rk_fail(inquiry->init->task, result, "%s", rk_error(&inquiry->call.task));
	RK_JSON_EACH(warning, inquiry->call.report.said, "warnings")
		tell("Warning: %s", rk_json_text(warning, ""));
	rk_call_end(&inquiry->call);
	rk_memory_clear(&memory);
	return result;
}

/* The platform's name for the job, in the characters that ours may have. */
static const char *name_from(struct rk_task *task, const char *shown)
{
	char *name = rk_alloc(task, LONGEST_NAME + 1);
	size_t length = 0;

	for (; shown && *shown && length < LONGEST_NAME; shown++)
		if (isalnum((unsigned char)*shown) || *shown == '_')
			name[length++] = (char)tolower((unsigned char)*shown);
		else if (length && name[length - 1] != '-')
			name[length++] = '-';
	if (length && name[length - 1] == '-')
		name[--length] = 0;
	return length ? name : "job";
}

static int discover(struct inquiry *inquiry, struct rk_task *task)
{
	const struct rk_instance *action = &inquiry->job.action;
	struct init *init = inquiry->init;

	int result = action->plugin->discover(task, action->settings, &inquiry->discovery);
	if (result < 0)
		return result;
	init->name = name_from(init->task, inquiry->discovery.name);
	gather_clues(task, inquiry->discovery.parameters, init->clues);
	return 0;
}

static int describe(struct inquiry *inquiry, struct rk_task *task)
{
	struct rk_description description;

	int result = rk_describe_job(task, &description);
	if (result < 0)
		return result;
	gather_clues(task, description.last_parameters, inquiry->init->clues);
	gather_clues(task, description.next_parameters, inquiry->init->clues);
	gather_clues(task, description.spark_conf, inquiry->init->clues);
	return 0;
}

static const cJSON *defaults_for(const struct init *init, const struct rk_plugin *plugin)
{
	return rk_json_get(rk_json_get(init->before, "defaults"), plugin->name);
}

static int try_action(struct inquiry *inquiry, const struct rk_plugin *plugin)
{
	struct init *init = inquiry->init;
	cJSON *given = rk_json_object(init->task);
	void *settings = rk_alloc(init->task, plugin->settings_size);

	take_flags(init, plugin, false, given);
	for (const struct rk_option *option = plugin->options; option && option->name; option++) {
		struct rk_option alone[2] = { *option };
		alone->required = false;
		if (rk_options_fill(&inquiry->source, plugin->name, alone, given, defaults_for(init, plugin), settings))
			return -EINVAL;
	}
	inquiry->job.action = (struct rk_instance){ .plugin = plugin, .settings = settings };
	return call_action(inquiry, discover);
}

static int find_action(struct inquiry *inquiry)
{
	struct rk_task *task = inquiry->init->task;

	for (const char *const *name = rk_plugin_names(task); *name; name++) {
		const struct rk_plugin *plugin;
		if (rk_plugin_load(task, *name, &plugin) < 0 || !plugin->discover)
			continue;
		int result = try_action(inquiry, plugin);
		if (result != -ENOMSG)
			return result;
	}
	return rk_fail(task, EINVAL,
		       "%s%s is not the page of a job in Databricks, Synapse Studio or Fabric. Copy the whole address "
		       "from the browser, and put it in quotes",
		       inquiry->discovery.page.origin, inquiry->discovery.page.path);
}

static int parse_address(struct rk_task *task, const char *text, struct rk_url *url)
{
	if (rk_host_parse(task, text, url) < 0)
		return -EINVAL;
	return rk_equal(url->scheme, "https") ? 0 : rk_fail(task, EINVAL, "%s is not an https:// URL", url->origin);
}

static int ask_for_missing(struct init *init, const struct rk_plugin *plugin, cJSON *options)
{
	for (const struct rk_option *option = plugin->options; option && option->name; option++) {
		const char *answer = "";
		if (!option->required || rk_json_get(options, option->name) ||
		    rk_json_get(defaults_for(init, plugin), option->name))
			continue;
		if (!can_ask(init))
			return rk_fail(init->task, EINVAL, "The job does not show its %s. Give --set %s=VALUE: %s",
				       option->name, option->name, option->help);
		while (!*answer)
			if (ask(init, option->help, false, &answer) < 0)
				return -EINVAL;
		cJSON_AddStringToObject(options, option->name, answer);
	}
	return 0;
}

static int settle_name(struct init *init)
{
	if (flag_value(init->cli, "name"))
		init->name = flag_value(init->cli, "name");
	if (rk_job_name_check(init->task, init->name) < 0)
		return rk_fail(init->task, EINVAL, "--name: %s", rk_error(init->task));
	if (cJSON_GetObjectItemCaseSensitive(rk_json_get(init->before, "jobs"), init->name))
		return rk_fail(init->task, EINVAL, "%s has a job '%s' already. If this is another, give it a --name",
			       init->path, init->name);
	return 0;
}

static int settle_action(struct inquiry *inquiry)
{
	struct init *init = inquiry->init;
	const struct rk_plugin *plugin = inquiry->job.action.plugin;
	cJSON *options = inquiry->discovery.options;
	const char *stray = take_flags(init, plugin, false, options);

	if (stray)
		return rk_fail(init->task, EINVAL,
			       "--set %s: give KEY=VALUE, with a key that `rekindle plugins %s` lists", stray,
			       plugin->name);
	if (ask_for_missing(init, plugin, options) < 0 ||
	    rk_instance_read(&inquiry->source, plugin, options, defaults_for(init, plugin), &inquiry->job.action) < 0)
		return -EINVAL;
	take_flags(init, plugin, true, options);
	cJSON_AddItemReferenceToObject(init->job, plugin->name, options);
	return 0;
}

int discover_job(struct init *init)
{
	const char *folder = init->file.directory;
	const char *endpoint = flag_value(init->cli, "endpoint");
	struct rk_url api = { 0 };
	struct inquiry inquiry = {
		.init = init,
		.discovery.options = rk_json_object(init->task),
		.job = { .name = "", .directory = folder, .state_directory = "" },
		.source = { .task = init->task, .directory = folder, .job = &inquiry.job },
	};

	if (parse_address(init->task, init->cli->arguments[0], &inquiry.discovery.page) < 0 ||
	    (endpoint && parse_address(init->task, endpoint, &api) < 0))
		return -EINVAL;
	inquiry.discovery.endpoint = api.origin;
	int result = find_action(&inquiry);
	if (result < 0 || (result = settle_name(init)) < 0 || (result = settle_action(&inquiry)) < 0)
		return result;
	init->unreadable = call_action(&inquiry, describe) < 0;
	if (init->unreadable)
		tell("The job's parameters could not be read: %s", rk_error(init->task));
	return 0;
}
