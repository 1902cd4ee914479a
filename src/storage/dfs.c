/* The DFS API of Data Lake Storage and OneLake. */
#include "base/json.h"
#include "storage/remote.h"

#include <rekindle/task.h>
#include <rekindle/text.h>

#include <string.h>

static void address(struct rk_task *task, const struct store_step *step, struct rk_request *request)
{
	const char *query =
		rk_format(task, "resource=filesystem&recursive=%s", step->lookup->recursive ? "true" : "false");

	if (*step->path)
		query = rk_format(task, "%s&directory=%s", query, rk_url_encode(task, step->path));
	if (step->page)
		query = rk_format(task, "%s&continuation=%s", query, rk_url_encode(task, step->page));
	store_azure_address(task, step, query, request);
}

/* A page is parsed an entry at a time: as one tree it would take ten times its size, and most of a poll's CPU. */
struct cursor {
	const char *at, *end;
};

static bool take_token(struct cursor *text, const char *token)
{
	text->at += strspn(text->at, " \t\r\n");
	bool found = rk_starts_with(text->at, token);
	text->at += found ? strlen(token) : 0;
	return found;
}

static cJSON *take_value(struct cursor *text)
{
	return cJSON_ParseWithLengthOpts(text->at, (size_t)(text->end - text->at), &text->at, false);
}

static int take_path(struct rk_task *task, struct store_step *step, struct cursor *text)
{
	rk_autojson cJSON *item = take_value(text);
	struct rk_store_entry entry = {
		.name = rk_json_text(item, "name"),
		.size = rk_json_amount(item, "contentLength", -1),
		.modified_at = rk_parse_time(rk_json_text(item, "lastModified")),
		.directory = rk_json_true(item, "isDirectory"),
	};

	return item ? store_take_entry(task, step, entry) : -EBADMSG;
}

static int take_paths(struct rk_task *task, struct store_step *step, struct cursor *text)
{
	int result = take_token(text, "[") ? 0 : -EBADMSG;

	for (bool first = true; result == 0 && !take_token(text, "]"); first = false)
		result = first || take_token(text, ",") ? take_path(task, step, text) : -EBADMSG;
	return result;
}

/* -EBADMSG unless the text is a whole object that has its list. */
static int take_members(struct rk_task *task, struct store_step *step, struct cursor *text)
{
	bool listed = false;

	take_token(text, "\xEF\xBB\xBF");
	for (const char *before = "{"; take_token(text, before); before = ",") {
		rk_autojson cJSON *name = take_value(text);
		if (!cJSON_IsString(name) || !take_token(text, ":"))
			return -EBADMSG;
		bool is_list = rk_equal(name->valuestring, "paths");
		rk_autojson cJSON *other = is_list ? NULL : take_value(text);
		int result = is_list ? take_paths(task, step, text) : other ? 0 : -EBADMSG;
		if (result < 0)
			return result;
		listed |= is_list;
	}
	return listed && take_token(text, "}") && take_token(text, "") && text->at == text->end ? 0 : -EBADMSG;
}

static int take_page(struct rk_task *task, struct store_step *step, const struct rk_request *request)
{
	int result = take_members(task, step, &(struct cursor){ request->reply, request->reply + request->reply_size });

	step->next_page = rk_reply_header(task, request, "x-ms-continuation");
	return result == -EBADMSG ? store_not_a_listing(task, step) : result;
}

const struct store_protocol store_dfs = {
	.address = address,
	.take_page = take_page,
	.take_file = store_azure_take_file,
	.take_error = store_azure_take_error,
};
