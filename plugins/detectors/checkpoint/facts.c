/* Progress, for the core, `status` and the page. Of several checkpoints the facts show the one furthest behind. */
#include "checkpoint.h"

#include <stdio.h>
#include <string.h>

/* The difference between the clocks wavers, so the time is worked out once for each change. */
int64_t commit_time(const struct look *look)
{
	int64_t stamped = look->commits.newest.modified_at;

	if (is_unchanged(look) && look->memory.committed_at)
		return look->memory.committed_at;
	return stamped ? stamped - (rk_store_now(look->store) - rk_now()) : 0;
}

const char *batches_fact(const struct look *look)
{
	struct batch batches[RECENT_BATCHES];
	size_t count = recent_batches(look, batches), length = 0;
	int64_t shift = commit_time(look) - look->commits.newest.modified_at;
	char text[RECENT_BATCHES * 72] = "";

	for (size_t i = 0; i < count; i++)
		if (batches[i].duration != NOT_KNOWN)
			length += (size_t)snprintf(text + length, sizeof(text) - length,
						   "%s[%" PRId64 ",%" PRId64 ",%" PRId64 "]", length ? "," : "",
						   batches[i].id, batches[i].committed_at + shift, batches[i].duration);
	return rk_format(look->task, "[%s]", text);
}

/* A tie is broken alike by all of a job's checkpoints, or they would take turns to write the journal. */
static bool is_older(const struct memory *a, const struct memory *b)
{
	return a->committed_at == b->committed_at ? strcmp(a->batches, b->batches) < 0
						  : a->committed_at < b->committed_at;
}

void publish_progress(const struct look *look)
{
	struct rk_task *task = look->task;
	struct memory oldest = { .committed_at = commit_time(look) };
	const struct settings *other;

	rk_report_progress(task, planned(look), committed(look));
	if (!oldest.committed_at || (is_unchanged(look) && !rk_sibling_settings(task, 1)))
		return;
	oldest.batches = batches_fact(look);
	for (size_t i = 0; (other = rk_sibling_settings(task, i)); i++) {
		struct memory memory = recall(task, other);
		if (other != look->settings && memory.committed_at && is_older(&memory, &oldest))
			oldest = memory;
	}
	rk_publish(task, "checkpoint.committed_at", rk_format(task, "%" PRId64, oldest.committed_at));
	rk_publish(task, "checkpoint.batches", oldest.batches);
}
