#include "config/values.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/yaml.h"
#include "runtime/environment.h"
#include "runtime/files.h"

#include <string.h>

#define SHORTEST_POLL 10

static void delete_tree(void *tree)
{
	cJSON_Delete(tree);
}

static int read_list(struct rk_task *task, const cJSON *value, const char ***list)
{
	size_t count = 0;

	if (!cJSON_IsArray(value))
		return rk_fail(task, EINVAL, "it must be a list, such as [first, second]");
	*list = rk_alloc(task, ((size_t)cJSON_GetArraySize(value) + 1) * sizeof(**list));
	RK_JSON_EACH(item, value, "") {
		if (!item->valuestring)
			return rk_fail(task, EINVAL,
				       "item %zu must be plain text: quote it if it holds a colon and a space",
				       count + 1);
		(*list)[count++] = rk_format(task, "%s", item->valuestring);
	}
	return 0;
}

static int read_secret(const struct rk_source *source, const cJSON *value, const struct rk_secret **to)
{
	struct rk_secret *secret = rk_alloc(source->task, sizeof(*secret));
	const char *text = value->valuestring, *variable = rk_json_text(value, "env"),
		   *file = rk_json_text(value, "file");

	*to = secret;
	if (!text && (cJSON_GetArraySize(value) != 1 || (!*variable && !*file)))
		return rk_fail(source->task, EINVAL, "a secret is text, {env: NAME} or {file: PATH}");
	if (*file) {
		secret->path = rk_absolute_path(source->task, source->directory, file);
		return 0;
	}
	if (*variable && !(text = rk_variable(variable)))
		return rk_fail(source->task, EINVAL, "the environment variable %s is not set", variable);
	if (rk_starts_with(value->valuestring, "${"))
		return rk_fail(source->task, EINVAL, "variables are not expanded: write {env: NAME}");
	secret->value = rk_format(source->task, "%s", text);
	return rk_secret_reveal(source->task, secret, &secret->value);
}

static int read_url(struct rk_task *task, const char *text, const char **to)
{
	rk_autotask struct rk_task scratch = { 0 };
	struct rk_url url;

	if (rk_url_parse(&scratch, strstr(text, "://") ? text : rk_format(&scratch, "https://%s", text), &url) < 0)
		return rk_fail(task, EINVAL, "%s", rk_error(&scratch));
	if (!rk_equal(url.scheme, "https") || url.user[0])
		return rk_fail(task, EINVAL, "it must be an https:// URL, with no user name in it");
	/* The query stays: one copied from a browser may name the workspace. */
	*to = rk_format(task, "%s%s%s%s", url.origin, url.path, url.query[0] ? "?" : "", url.query);
	return 0;
}

bool rk_has_scheme(const char *text)
{
	size_t scheme = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
	return scheme && rk_starts_with(text + scheme, ":/");
}

/* The others name a place on the platform, and are for the plugin to accept or explain. */
static bool is_local_path(const char *text)
{
	return !rk_has_scheme(text) && !rk_starts_with(text, "Files/") && !rk_starts_with(text, "Tables/");
}

static int read_choice(struct rk_task *task, const char *choices, const char *text, int *to)
{
	rk_autofree char *copy = rk_duplicate(choices);
	char *rest = copy;

	*to = 0;
	for (const char *choice; (choice = strsep(&rest, "|")); ++*to)
		if (!strcasecmp(choice, text))
			return 0;
	return rk_fail(task, EINVAL, "'%s' is not one of %s", text, choices);
}

bool rk_word_means(const char *word, bool meaning)
{
	static const char *const words[][3] = { { "false", "no", "off" }, { "true", "yes", "on" } };

	for (size_t i = 0; i < RK_COUNT(*words); i++)
		if (!strcasecmp(word, words[meaning][i]))
			return true;
	return false;
}

static int read_boolean(struct rk_task *task, const char *text, bool *to)
{
	*to = rk_word_means(text, true);
	return *to || rk_word_means(text, false) ? 0 : rk_fail(task, EINVAL, "'%s' is neither true nor false", text);
}

static int read_duration(struct rk_task *task, const struct rk_option *option, const char *text, int64_t *to)
{
	if (!rk_parse_duration(rk_equal(text, "0") ? "0s" : text, to))
		return rk_fail(task, EINVAL, "'%s' is not a duration, such as 250ms, 10s, 5m, 1h30m or 7d", text);
	if (rk_equal(option->name, "poll") && *to < SHORTEST_POLL)
		return rk_fail(task, EINVAL, "it must be at least %dms", SHORTEST_POLL);
	return 0;
}

static int read_scalar(const struct rk_source *source, const struct rk_option *option, const char *text, void *to)
{
	struct rk_task *task = source->task;

	switch (option->type) {
	case RK_URL:
		return read_url(task, text, to);
	case RK_DURATION:
		return read_duration(task, option, text, to);
	case RK_INTEGER:
		return rk_parse_integer(text, to) ? 0 : rk_fail(task, EINVAL, "'%s' is not a whole number", text);
	case RK_BOOLEAN:
		return read_boolean(task, text, to);
	case RK_CHOICE:
		return read_choice(task, option->choices, text, to);
	default:
		break;
	}
	bool is_path = option->type == RK_PATH || (option->type == RK_LOCATION && is_local_path(text));
	*(const char **)to = is_path ? rk_absolute_path(task, source->directory, text) : rk_format(task, "%s", text);
	return 0;
}

static int read_value(const struct rk_source *source, const struct rk_option *option, const cJSON *value, void *to)
{
	if (option->type == RK_TREE) {
		*(const cJSON **)to = rk_own(source->task, cJSON_Duplicate(value, true), delete_tree);
		return 0;
	}
	if (option->type == RK_LIST)
		return read_list(source->task, value, to);
	if (option->type == RK_SECRET)
		return read_secret(source, value, to);
	if (!value->valuestring)
		return rk_fail(source->task, EINVAL, "it must be a single value (%s), not a list or keys",
			       rk_option_type_name(option));

	rk_autofree char *copy = rk_duplicate(value->valuestring);
	char *text = rk_trim(copy);
	if (!text[0])
		return rk_fail(source->task, EINVAL, "it is empty");
	if (rk_starts_with(text, "“") || rk_starts_with(text, "‘"))
		return rk_fail(source->task, EINVAL, "it begins with a curly quote: use straight quotes");
	/* Within a name or a path it may be meant. */
	size_t length = strlen(text), edge = RK_MIN(length, 3);
	if (rk_has_unseen_space(text, edge) || rk_has_unseen_space(text + length - edge, edge))
		return rk_fail(source->task, EINVAL, "it " RK_UNSEEN_SPACE);
	return read_scalar(source, option, text, to);
}

/* Equal for values that are sure to read alike. NULL for numbers, and for locations, which seldom repeat. */
static const char *likeness(struct rk_task *task, const struct rk_option *option, const cJSON *value)
{
	switch (option->type) {
	case RK_TEXT:
	case RK_URL:
	case RK_PATH:
		return value->valuestring;
	case RK_SECRET:
		return rk_json_print(task, value);
	case RK_LIST:
	case RK_TREE:
		/* By node, as in `defaults`: in print, True and true are the same. A fallback has only its text. */
		return rk_format(task, "%p %s", (const void *)value, rk_json_text(value, ""));
	default:
		return NULL;
	}
}

/* Values that are written alike are one object. That is also how a plugin tells two secrets equal. */
int rk_value_read(const struct rk_source *source, const struct rk_option *option, const cJSON *value, void *to)
{
	rk_autotask struct rk_task scratch = { 0 };
	const char *key = source->common ? likeness(&scratch, option, value) : NULL;
	void **pointer = to;

	if (!key)
		return read_value(source, option, value, to);
	struct rk_map *known = &source->common->values[option->type];
	if ((*pointer = rk_map_get(known, key)))
		return 0;
	int result = read_value(source, option, value, to);
	if (!result)
		rk_map_put(known, key, *pointer);
	return result;
}
