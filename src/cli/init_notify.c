/* Who is told: each --notify, or on a terminal one notifier for a file that has none. */
#include "cli/init.h"

#include "base/json.h"
#include "config/values.h"
#include "plugin/loader.h"
#include "runtime/files.h"

#include <string.h>

#define KINDS "teams, slack, pagerduty, webhook or exec"

/* The option that `KIND=VALUE` sets. NULL if that is no notifier. */
static const struct rk_option *main_option(struct rk_task *task, const char *kind)
{
	const struct rk_plugin *plugin;

	if (rk_plugin_load(task, kind, &plugin) < 0 || !plugin->notify)
		return NULL;
	for (const struct rk_option *option = plugin->options; option && option->name; option++)
		if (option->main)
			return option;
	return NULL;
}

/* What a value stands for, so that two spellings of one secret compare equal. NULL if it cannot be read. */
static const char *meaning(struct init *init, const struct rk_source *source, const struct rk_option *option,
			   const cJSON *value)
{
	const struct rk_secret *secret = NULL;
	const char *text = NULL;

	if (option->type != RK_SECRET)
		return rk_json_print(init->task, value);
	if (rk_value_read(source, option, value, &secret) < 0 || rk_secret_reveal(init->task, secret, &text) < 0)
		return NULL;
	return text;
}

static bool has_entry(struct init *init, const char *kind, const struct rk_option *option, const char *destination)
{
	RK_JSON_EACH(entry, init->before, "notify") {
		const cJSON *node = rk_json_get(entry, kind), *value = rk_json_get(node, option->name);
		if (node &&
		    (!destination || (!rk_json_get(entry, "jobs") &&
				      rk_equal(meaning(init, &init->file, option, value ? value : node), destination))))
			return true;
	}
	return false;
}

/* Among those that this command adds, of one kind. */
static int count_added(const struct init *init, const char *kind)
{
	int count = 0;

	RK_JSON_EACH(entry, init->additions, "notify")
		count += rk_json_get(entry, kind) != NULL;
	return count;
}

static void add_entry(struct init *init, const char *kind, const struct rk_option *option, const char *text)
{
	cJSON *list = rk_json_get(init->additions, "notify"), *entry = cJSON_CreateObject();
	/* It came with this job, so it is not told of those that were there before. */
	bool only_this_job = has_entry(init, kind, option, NULL);
	const char *name = only_this_job ? rk_format(init->task, "%s-%.46s", kind, init->name) : kind;
	int earlier = count_added(init, kind);

	cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(init->additions, "notify"), entry);
	cJSON_AddItemToObject(cJSON_AddObjectToObject(entry, kind), option->name,
			      option_value(init, option, kind, text));
	if (earlier || only_this_job)
		cJSON_AddStringToObject(entry, "name",
					earlier ? rk_format(init->task, "%s-%d", name, earlier + 1) : name);
	if (only_this_job)
		cJSON_AddItemToObject(entry, "jobs", cJSON_CreateStringArray(&init->name, 1));
}

static int add_notifier(struct init *init, const char *kind, const struct rk_option *option, const char *text)
{
	/* A program is run in the file's folder, which need not be this one. */
	if (option->type == RK_LIST && strchr(text, '/'))
		text = rk_absolute_path(init->task, init->source.directory, text);
	rk_autojson cJSON *given = option_value(init, option, NULL, text);
	const char *destination = meaning(init, &init->source, option, given);

	if (!destination)
		return rk_fail(init->task, EINVAL, "the %s of %s: %s", option->name, kind, rk_error(init->task));
	if (!has_entry(init, kind, option, destination))
		add_entry(init, kind, option, text);
	return 0;
}

static int ask_for_notifier(struct init *init)
{
	const struct rk_option *option = NULL;
	const char *kind = "", *text = "";

	while (!option) {
		if (ask(init, "Where to send alerts: " KINDS ", or none", false, &kind) < 0)
			return -EINVAL;
		if (!*kind || rk_equal(kind, "none"))
			return 0;
		option = main_option(init->task, kind);
	}
	bool secret = option->type == RK_SECRET;
	const char *question = rk_format(init->task, "Its %s%s", option->name,
					 secret ? " (not shown as you type), or env:NAME or file:PATH" : "");
	while (ask(init, question, secret, &text) == 0) {
		if (*text && add_notifier(init, kind, option, text) == 0)
			return 0;
		if (*text)
			tell("%s", rk_error(init->task));
	}
	return -EINVAL;
}

int settle_notifiers(struct init *init)
{
	if (!flag_value(init->cli, "notify"))
		return can_ask(init) && !rk_json_first(init->before, "notify") ? ask_for_notifier(init) : 0;
	RK_JSON_EACH(flag, init->cli->flags, "notify") {
		char *text = rk_format(init->task, "%s", flag->valuestring), *kind = strsep(&text, "=");
		const struct rk_option *option = main_option(init->task, kind);
		/* What was given is not shown: it may be the secret alone. */
		if (!option || !text || !*text)
			return rk_fail(init->task, EINVAL,
				       "--notify takes KIND=VALUE, such as slack=env:SLACK_URL. KIND is " KINDS);
		if (add_notifier(init, kind, option, text) < 0)
			return -EINVAL;
	}
	return 0;
}
