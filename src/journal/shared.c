#include "journal/shared.h"

#include "base/json.h"
#include "base/memory.h"
#include "journal/change.h"

#include <rekindle/guid.h>

#include <string.h>
#include <uv.h>

#define HEAD "head"

int rk_shared_open(struct rk_task *task, struct rk_shared *shared, const char *url, struct rk_tables *tables)
{
	*shared = (struct rk_shared){ .tables = tables, .header = cJSON_CreateObject(), .changes = rk_duplicate("") };
	pthread_mutex_init(&shared->mutex, NULL);
	rk_json_add_integer(shared->header, "format", RK_JOURNAL_FORMAT);
	cJSON_AddStringToObject(shared->header, "journal", rk_new_guid().text);
	cJSON_AddArrayToObject(shared->header, "parts");
	int result = rk_container_open(task, &shared->container, url);
	return result < 0 ? result : rk_shared_catch_up(task, shared);
}

void rk_shared_close(struct rk_shared *shared)
{
	rk_container_close(&shared->container);
	cJSON_Delete(shared->header);
	free(shared->etag);
	free(shared->changes);
}

static int damaged(struct rk_task *task, const struct rk_shared *shared)
{
	return rk_fail(task, EIO, "the journal %s is damaged: change %lld cannot be read. It is left as it is",
		       shared->container.url, (long long)shared->through + 1);
}

static int repeat_one(struct rk_task *task, struct rk_shared *shared, const cJSON *change)
{
	int64_t number = rk_json_integer(change, "number", INT64_MAX);

	if (number <= shared->through)
		return 0;
	if (number != shared->through + 1 || rk_change_apply(task, shared->tables, change) < 0)
		return damaged(task, shared);
	shared->through = number;
	if (rk_equal(rk_json_text(change, "id"), shared->awaited.text))
		shared->awaited.text[0] = 0;
	return 0;
}

int shared_repeat(struct rk_task *task, struct rk_shared *shared, const char *changes)
{
	int result = 0;

	for (const char *end; !result && (end = strchr(changes, '\n')); changes = end + 1) {
		void *mark = rk_mark(task);
		const char *line = rk_own(task, rk_must(strndup(changes, (size_t)(end - changes))), free);
		result = repeat_one(task, shared, rk_json_parse(task, line, strlen(line)));
		rk_release(task, mark);
	}
	return result;
}

/* What we remember is then no part of it, and acting on either could make a second writer. */
static int replaced(struct rk_task *task, const struct rk_shared *shared)
{
	return rk_fail(task, EIO,
		       "the journal %s was deleted, replaced or rolled back while in use. If that was meant, start "
		       "rekindle again",
		       shared->container.url);
}

static int check_header(struct rk_task *task, const struct rk_shared *shared, const cJSON *header)
{
	int64_t format = rk_json_integer(header, "format", 0);

	if (format > RK_JOURNAL_FORMAT)
		return rk_refuse_format(task, shared->container.url, format);
	if (format < 1 || !cJSON_IsArray(rk_json_get(header, "parts")))
		return rk_fail(task, EIO, "%s/" HEAD " is damaged or is not part of a journal. It is left as it is",
			       shared->container.url);
	if (rk_json_integer(header, "through", 0) < shared->through ||
	    (shared->etag && !rk_equal(rk_json_text(header, "journal"), rk_json_text(shared->header, "journal"))))
		return replaced(task, shared);
	return 0;
}

static int take_head(struct rk_task *task, struct rk_shared *shared, const struct rk_request *request, const char *text)
{
	const char *etag = rk_reply_header(task, request, "ETag");
	size_t length = strcspn(text, "\n");
	const cJSON *header = rk_json_parse(task, rk_format(task, "%.*s", (int)length, text), length);
	const char *changes = text + length + !!text[length];

	if (!etag)
		return rk_fail(task, EIO, "the answer for the journal %s has no ETag. A proxy may have sent it",
			       shared->container.url);
	int result = check_header(task, shared, header);
	if (result < 0 || (result = shared_read_parts(task, shared, header)) < 0 ||
	    (result = shared_repeat(task, shared, changes)) < 0)
		return result;
	if (shared->through != rk_json_integer(header, "through", -1))
		return damaged(task, shared);
	cJSON_Delete(shared->header);
	shared->header = rk_must(cJSON_Duplicate(header, true));
	rk_replace(&shared->etag, etag);
	rk_replace(&shared->changes, changes);
	return 0;
}

static int ask_for_head(struct rk_task *task, struct rk_shared *shared)
{
	struct rk_request request = rk_blob_request(task, &shared->container, "GET", HEAD);

	if (shared->etag)
		rk_add_header(task, &request, "If-None-Match", shared->etag);
	rk_http(task, &request);
	if (request.status == 200)
		return take_head(task, shared, &request, request.reply);
	if (rk_blob_is_missing(task, &request))
		return shared->etag ? replaced(task, shared) : 0;
	return request.status == 304 && shared->etag ? 0 : rk_container_fail(task, &shared->container, &request);
}

static int read_head(struct rk_task *task, struct rk_shared *shared)
{
	uint64_t asked_at = uv_hrtime();
	void *mark = rk_mark(task);
	int result = ask_for_head(task, shared);

	if (result == -ENOENT)
		result = ask_for_head(task, shared);
	if (!result)
		shared->asked_at = asked_at;
	rk_release(task, mark);
	return result;
}

/* Whoever is inside may be waiting on storage, with more time than this caller has. */
static int enter(struct rk_task *task, struct rk_shared *shared)
{
	int64_t until = rk_now() + RK_MAX(0, rk_time_left(task));

	if (pthread_mutex_timedlock(&shared->mutex, &(struct timespec){ until / 1000, until % 1000 * 1000000 }))
		return rk_fail(task, ETIMEDOUT, "the journal %s gave no answer in time", shared->container.url);
	return 0;
}

int rk_shared_catch_up(struct rk_task *task, struct rk_shared *shared)
{
	uint64_t called_at = uv_hrtime();
	int result = enter(task, shared);

	if (result < 0)
		return result;
	if (shared->asked_at <= called_at)
		result = read_head(task, shared);
	pthread_mutex_unlock(&shared->mutex);
	return result;
}

int shared_replace_head(struct rk_task *task, struct rk_shared *shared, const cJSON *header, const char *changes)
{
	const char *text = rk_format(task, "%s\n%s", rk_json_print(task, header), changes);
	struct rk_request request = rk_blob_upload(task, &shared->container, HEAD, text);
	uint64_t asked_at = uv_hrtime();

	rk_add_header(task, &request, shared->etag ? "If-Match" : "If-None-Match", shared->etag ? shared->etag : "*");
	rk_http(task, &request);
	if (request.status == 201) {
		int result = take_head(task, shared, &request, text);
		shared->asked_at = result ? shared->asked_at : asked_at;
		return result;
	}
	if (request.status != 412 && request.status != 409)
		return rk_container_fail(task, &shared->container, &request);

	const char *refused = rk_format(task, "%s", shared->etag ? shared->etag : "");
	int result = read_head(task, shared);
	if (result < 0)
		return result == -EAGAIN ? -EIO : result;
	/* With the head unchanged, the refusal had another reason, such as a lease or a legal hold on it. */
	return !shared->etag || rk_equal(shared->etag, refused) ? rk_container_fail(task, &shared->container, &request)
								: -EAGAIN;
}

cJSON *shared_copy_header(struct rk_task *task, const struct rk_shared *shared)
{
	const char *text = rk_json_print(task, shared->header);
	return rk_json_parse(task, text, strlen(text));
}

static void set_integer(cJSON *object, const char *name, int64_t value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, name);
	rk_json_add_integer(object, name, value);
}

static int version_now(struct rk_task *task, const struct rk_shared *shared, const char *job, int64_t *version)
{
	struct rk_stored *stored = rk_alloc(task, sizeof(*stored));
	int result = rk_tables_load(task, shared->tables, job, stored);

	*version = stored->version;
	return result;
}

/* The conditions hold for the head whose ETag is sent, so a request that lands late can undo nobody's work. */
static int try_to_append(struct rk_task *task, struct rk_shared *shared, const struct rk_write *write)
{
	int64_t version = 0;
	int result = write->stored ? version_now(task, shared, write->stored->job, &version) : 0;

	if (result < 0)
		return result;
	if (write->stored && version != write->stored->version)
		return rk_fail(task, ESTALE, RK_ANOTHER_HAS_ACTED);
	if (write->lock && !rk_leases_held(write->leases, write->lock))
		return rk_fail(task, ESTALE, "the lock on %s was lost", write->lock);

	cJSON *header = shared_copy_header(task, shared);
	set_integer(header, "through", shared->through + 1);
	set_integer(write->change, "number", shared->through + 1);
	return shared_replace_head(task, shared, header,
				   rk_format(task, "%s%s\n", shared->changes, rk_json_print(task, write->change)));
}

/*
 * A refusal may answer the repeat of a request whose first reply was lost: our change is then in the head. It is
 * not written again, and as long as we hold the lock, nobody else can have written the record since.
 */
static int append(struct rk_task *task, struct rk_shared *shared, const struct rk_write *write)
{
	int result = -EAGAIN;

	shared->awaited = rk_new_guid();
	cJSON_AddStringToObject(write->change, "id", shared->awaited.text);
	while (result == -EAGAIN && shared->awaited.text[0]) {
		void *mark = rk_mark(task);
		result = try_to_append(task, shared, write);
		rk_release(task, mark);
	}
	if (result == -EAGAIN)
		result = write->lock && !rk_leases_held(write->leases, write->lock)
				 ? rk_fail(task, ESTALE, RK_ANOTHER_HAS_ACTED)
				 : 0;
	return result < 0 || !write->stored ? result
					    : version_now(task, shared, write->stored->job, &write->stored->version);
}

/* A change that cannot be read back would stop every replica for good, so it is tried on empty tables first. */
static int rehearse(struct rk_task *task, const struct rk_shared *shared, const cJSON *change)
{
	void *mark = rk_mark(task);
	const char *text = rk_json_print(task, change);
	cJSON *copy = rk_json_parse(task, text, strlen(text));
	struct rk_tables *empty;
	int result = rk_tables_open(task, shared->container.url, RK_TABLES_IN_MEMORY, &empty);

	if (!result && !copy)
		result = rk_fail(task, EFBIG, "a change is too large for the journal %s", shared->container.url);
	if (!result) {
		set_integer(copy, "replaces", 0);
		result = rk_change_apply(task, empty, copy);
	}
	rk_tables_close(empty);
	rk_release(task, mark);
	return result;
}

int rk_shared_write(struct rk_task *task, struct rk_shared *shared, const struct rk_write *write)
{
	int result = rehearse(task, shared, write->change);

	if (result < 0 || (result = enter(task, shared)) < 0)
		return result;
	if (!(result = append(task, shared, write)))
		shared_tidy(shared);
	pthread_mutex_unlock(&shared->mutex);
	return result;
}
