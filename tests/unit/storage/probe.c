/*
 * Lets tests/e2e/test_stores.py use the store interface and rk_http directly. `probe LOCATION` reads a JSON list of
 * lookups or requests from its input, and prints a list of what came of each.
 */
#include "plugin/call.h"
#include "storage/backend.h"

#include <rekindle/text.h>

#include <stdio.h>

struct listing {
	cJSON *entries;
	int64_t room;
};

static bool note(void *context, const struct rk_store_entry *entry)
{
	struct listing *listing = context;
	cJSON *item = cJSON_CreateObject();

	cJSON_AddStringToObject(item, "name", entry->name);
	cJSON_AddBoolToObject(item, "directory", entry->directory);
	rk_json_add_integer(item, "size", entry->size);
	rk_json_add_integer(item, "modified_at", entry->modified_at);
	cJSON_AddItemToArray(listing->entries, item);
	return --listing->room > 0;
}

static int look_up(struct rk_task *task, struct rk_store *store, const cJSON *wish, cJSON *answer)
{
	struct listing listing = { cJSON_AddArrayToObject(answer, "entries"),
				   rk_json_integer(wish, "most", INT64_MAX) };
	bool lists = rk_json_get(wish, "list");
	struct rk_lookup lookup = { .path = rk_json_text(wish, lists ? "list" : "read"),
				    .each = lists ? note : NULL,
				    .context = &listing,
				    .recursive = rk_json_true(wish, "recursive"),
				    .hidden = rk_json_true(wish, "hidden"),
				    .max_size = (size_t)rk_json_integer(wish, "max_size", 4 << 20) };
	int result = rk_store_ask(task, store, &lookup, 1);

	cJSON_AddBoolToObject(answer, "missing", lookup.missing);
	if (result == 0 && lookup.data)
		cJSON_AddStringToObject(answer, "data", rk_base64(task, lookup.data, lookup.size));
	return result;
}

static int send_request(struct rk_task *task, struct rk_store *store, const cJSON *wish, cJSON *answer)
{
	struct rk_request request = {
		.endpoint = store->endpoint,
		.path = rk_format(task, "/%s/%s", store->container, rk_json_text(wish, "path")),
		.method = rk_json_text(wish, "method"),
		.body = cJSON_GetStringValue(rk_json_get(wish, "body")),
		.headers = { store->version, rk_format(task, "x-ms-date: %s", rk_http_time_text(rk_now()).text) },
		.changes = rk_equal(rk_json_text(wish, "method"), "PUT"),
	};
	size_t count = 2;

	RK_JSON_EACH(header, wish, "headers")
		request.headers[count++] = header->valuestring;
	int result = rk_http(task, &request);
	rk_json_add_integer(answer, "status", request.status);
	return result;
}

static bool always(struct rk_task *task)
{
	return true;
}

static void probe(void *location)
{
	static char input[1 << 16];
	static struct rk_job_config no_job;
	struct rk_subject subject = { .config = &no_job };
	struct rk_call call = { .subject = &subject };
	struct rk_task *task = &call.task;

	rk_task_begin(task, RK_MINUTES(2));
	task->may_change = always;
	const cJSON *wishes = rk_json_parse(task, input, fread(input, 1, sizeof(input) - 1, stdin));
	cJSON *answers = cJSON_AddArrayToObject(rk_json_object(task), "answers");
	RK_JSON_EACH(wish, wishes, "") {
		cJSON *answer = cJSON_CreateObject();
		struct rk_store *store;
		cJSON_AddItemToArray(answers, answer);
		if (rk_store_open(task, location, &store) < 0 ||
		    (rk_json_get(wish, "method") ? send_request : look_up)(task, store, wish, answer) < 0)
			cJSON_AddStringToObject(answer, "error", rk_error(task));
	}
	puts(rk_json_print(task, answers));
	rk_task_end(task);
}

int main(int count, char **arguments)
{
	if (count != 2)
		return 2;
	probe(arguments[1]);
	return 0;
}
