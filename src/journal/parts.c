/* The older changes of a shared journal: reading them, and moving them out of the head. */
#include "base/log.h"
#include "journal/shared.h"

#include <rekindle/guid.h>

#include <string.h>

#define LARGEST_HEAD ((size_t)32 << 10)
#define MOST_PARTS 64
#define RETRY_DELAY RK_MINUTES(1)

static struct rk_request part_request(struct rk_task *task, const struct rk_shared *shared, const char *method,
				      const cJSON *part)
{
	return rk_blob_request(task, &shared->container, method,
			       rk_format(task, "parts/%s", rk_url_encode(task, rk_json_text(part, "name"))));
}

static int take_part(struct rk_task *task, struct rk_shared *shared, const cJSON *part,
		     const struct rk_request *request)
{
	bool missing = rk_blob_is_missing(task, request);

	if (request->status != 200 && !missing)
		return rk_container_fail(task, &shared->container, request);
	if (missing || (int64_t)request->reply_size != rk_json_integer(part, "size", -1))
		return rk_fail(task, missing ? ENOENT : EIO,
			       "the journal %s is damaged: parts/%s is %s. It is left as it is", shared->container.url,
			       rk_json_text(part, "name"), missing ? "missing" : "not whole");
	if (!rk_json_true(part, "snapshot"))
		return shared_repeat(task, shared, request->reply);
	int result = rk_tables_restore(task, shared->tables, request->reply);
	if (!result)
		shared->through = rk_json_integer(part, "through", 0);
	return result;
}

int shared_read_parts(struct rk_task *task, struct rk_shared *shared, const cJSON *header)
{
	const cJSON *first = rk_json_first(header, "parts");
	size_t count = 0;
	int result = 0;

	while (first && rk_json_integer(first, "through", 0) <= shared->through)
		first = first->next;
	struct rk_request *requests =
		rk_alloc(task, ((size_t)cJSON_GetArraySize(rk_json_get(header, "parts")) + 1) * sizeof(*requests));
	for (const cJSON *part = first; part; part = part->next)
		requests[count++] = part_request(task, shared, "GET", part);
	rk_http_all(task, requests, count);
	for (const cJSON *part = first; part && !result; part = part->next)
		result = take_part(task, shared, part, requests++);
	return result;
}

static int upload_part(struct rk_task *task, const struct rk_shared *shared, bool snapshot, cJSON *part)
{
	const char *name = rk_format(task, "%lld-%s", (long long)shared->through, rk_new_guid().text),
		   *text = shared->changes;
	int result = snapshot ? rk_tables_dump(task, shared->tables, &text) : 0;

	if (result < 0)
		return result;
	cJSON_AddStringToObject(part, "name", name);
	rk_json_add_integer(part, "through", shared->through);
	rk_json_add_integer(part, "size", (int64_t)strlen(text));
	if (snapshot)
		cJSON_AddTrueToObject(part, "snapshot");
	struct rk_request request = rk_blob_upload(task, &shared->container, rk_format(task, "parts/%s", name), text);
	rk_http(task, &request);
	return request.status == 201 ? 0 : rk_container_fail(task, &shared->container, &request);
}

/* Others may add changes meanwhile, which stay in the head. If one of them has tidied first, ours is not needed. */
static int list_part(struct rk_task *task, struct rk_shared *shared, const cJSON *parts_before, const cJSON *part)
{
	const char *before = rk_json_print(task, parts_before);
	size_t moved = strlen(shared->changes);
	int result = -EAGAIN;

	while (result == -EAGAIN && rk_equal(before, rk_json_print(task, rk_json_get(shared->header, "parts"))) &&
	       strlen(shared->changes) >= moved) {
		cJSON *header = shared_copy_header(task, shared);
		if (rk_json_true(part, "snapshot"))
			cJSON_ReplaceItemInObjectCaseSensitive(header, "parts", cJSON_CreateArray());
		cJSON_AddItemToArray(rk_json_get(header, "parts"), cJSON_Duplicate(part, true));
		result = shared_replace_head(task, shared, header, shared->changes + moved);
	}
	return result == -EAGAIN ? 0 : result;
}

static bool is_listed(const struct rk_shared *shared, const cJSON *part)
{
	RK_JSON_EACH(listed, shared->header, "parts")
		if (rk_equal(rk_json_text(listed, "name"), rk_json_text(part, "name")))
			return true;
	return false;
}

/* No later head can list one that the present head does not. */
static void delete_unlisted(struct rk_task *task, const struct rk_shared *shared, const cJSON *parts)
{
	struct rk_request *requests = rk_alloc(task, (size_t)cJSON_GetArraySize(parts) * sizeof(*requests));
	size_t count = 0;

	RK_JSON_EACH(part, parts, "")
		if (!is_listed(shared, part))
			requests[count++] = part_request(task, shared, "DELETE", part);
	rk_http_all(task, requests, count);
}

void shared_tidy(struct rk_shared *shared)
{
	if (strlen(shared->changes) < LARGEST_HEAD || rk_steady() < shared->tidy_at)
		return;
	rk_autotask struct rk_task task = { 0 };
	cJSON *parts = rk_json_get(shared_copy_header(&task, shared), "parts"), *part = rk_json_object(&task);

	rk_task_begin(&task, RK_READ_LIMIT);
	if (upload_part(&task, shared, cJSON_GetArraySize(parts) >= MOST_PARTS, part) < 0 ||
	    list_part(&task, shared, parts, part) < 0) {
		rk_log(RK_WARNING, NULL,
		       "The journal's older changes stay in its head for now, which slows writing, because %s.",
		       rk_error(&task));
		shared->tidy_at = rk_steady() + RETRY_DELAY;
		return;
	}
	cJSON_AddItemToArray(parts, cJSON_Duplicate(part, true));
	delete_unlisted(&task, shared, parts);
}
