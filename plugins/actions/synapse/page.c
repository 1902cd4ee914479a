/* One page of a pool's list, whose `total` may count only the page. */
#include "synapse.h"

#include <inttypes.h>

#define MAX_ENTRIES 10000000

void keep_job(cJSON *jobs, cJSON *job)
{
	cJSON_DeleteItemFromObjectCaseSensitive(jobs, rk_json_text(job, "id"));
	cJSON_AddItemToObject(jobs, rk_json_text(job, "id"), job);
}

/* Past the end `sessions` may be absent, so `total` must show that this is a list at all. */
static bool is_list(const cJSON *reply)
{
	const cJSON *entries = rk_json_get(reply, "sessions");

	RK_JSON_EACH(job, entries, "")
		if (livy_id(job) < 0 || !rk_json_get(job, "schedulerInfo"))
			return false;
	return entries ? cJSON_IsArray(entries) : rk_json_integer(reply, "total", -1) >= 0;
}

/* A short page ends the list. Whether `total` counts the page or the pool, it must then leave room for no more. */
static bool is_cut_short(const cJSON *reply, int64_t from)
{
	int64_t count = cJSON_GetArraySize(rk_json_get(reply, "sessions"));

	return count < PAGE && rk_json_integer(reply, "total", 0) > from + count;
}

static void take_entries(const struct listing *listing, cJSON *entries, struct page *page)
{
	for (cJSON *job = entries ? entries->child : NULL, *next; job; job = next) {
		next = job->next;
		page->last_id = livy_id(job);
		page->last_at = livy_submitted_at(job);
		if (!page->count)
			page->first_at = page->last_at;
		if (page->count < PAGE)
			page->ids[page->count] = page->last_id;
		page->count++;
		if (listing->wanted(listing->context, job))
			keep_job(listing->jobs, cJSON_DetachItemViaPointer(entries, job));
	}
}

int read_page(const struct api *api, const struct listing *listing, int64_t from, struct page *page)
{
	struct rk_task *task = api->task;
	void *mark = rk_mark(task);
	const char *path = rk_format(task, "%s?from=%" PRId64 "&size=%d&detailed=true",
				     livy_path(api, api->settings->pool, listing->collection), from, PAGE);
	cJSON *reply = NULL;

	*page = (struct page){ .from = from };
	if (from > MAX_ENTRIES)
		return not_understood(api, "a list with an end");
	if (api_read(api, path, NULL, &reply) < 0)
		return -EIO;
	if (!is_list(reply))
		return not_understood(api, "a list of Spark jobs");
	if (is_cut_short(reply, from))
		return rk_fail(task, EAGAIN, "The list of pool %s holds fewer Spark jobs than it counts.",
			       api->settings->pool);
	take_entries(listing, rk_json_get(reply, "sessions"), page);
	rk_release(task, mark);
	return 0;
}

int read_full_page(const struct api *api, const struct listing *listing, int64_t from, struct page *page)
{
	struct api lenient = api_accepting(api, REUSED_FOR);
	struct listing older = *listing;

	older.jobs = listing->older;
	if (older.jobs && read_page(&lenient, &older, from, page) == 0 && page->count >= PAGE)
		return 0;
	return read_page(api, listing, from, page);
}
