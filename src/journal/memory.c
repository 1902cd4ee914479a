#include "journal/memory.h"

#include "base/memory.h"
#include "base/redact.h"

#include <rekindle/text.h>

#include <pthread.h>
#include <string.h>

struct rk_cached_memo {
	struct rk_cached_memo *next;
	char *value;
	int64_t epoch, rank;
	int64_t change; /* 0 if it came from the journal */
	char key[];
};

/* One for all jobs: it is held for a few instructions at a time. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void rk_memory_clear(struct rk_memory *memory)
{
	while (memory->memos) {
		struct rk_cached_memo *memo = memory->memos;
		memory->memos = memo->next;
		free(memo->value);
		free(memo);
	}
}

/* The key comes in two parts, to spare each of a poll's many lookups the joining. */
static struct rk_cached_memo *find(const struct rk_memory *memory, const char *prefix, const char *rest)
{
	size_t length = strlen(prefix);
	struct rk_cached_memo *memo = memory->memos;

	while (memo && (strncmp(memo->key, prefix, length) != 0 || strcmp(memo->key + length, rest) != 0))
		memo = memo->next;
	return memo;
}

static const char *get(struct rk_task *task, struct rk_memory *memory, const char *prefix, const char *rest,
		       int64_t epoch)
{
	pthread_mutex_lock(&mutex);
	const struct rk_cached_memo *memo = find(memory, prefix, rest);
	char *value = memo && memo->epoch == epoch ? rk_duplicate(memo->value) : NULL;
	pthread_mutex_unlock(&mutex);
	return rk_own(task, value, free);
}

const char *rk_memory_get(struct rk_task *task, struct rk_memory *memory, const char *key, int64_t epoch)
{
	return get(task, memory, "", key, epoch);
}

static void take_in(struct rk_memory *memory, const struct rk_memo *memo, bool is_saved)
{
	pthread_mutex_lock(&mutex);
	struct rk_cached_memo *cached = find(memory, "", memo->key);
	if (!cached) {
		cached = rk_zeroed(sizeof(*cached) + strlen(memo->key) + 1);
		memcpy(cached->key, memo->key, strlen(memo->key) + 1);
		cached->next = memory->memos;
		cached->epoch = -1;
		memory->memos = cached;
	}
	bool wins_tie = !is_saved || cached->change <= memory->saved;
	if (memo->epoch > cached->epoch ||
	    (memo->epoch == cached->epoch && (memo->rank > cached->rank || (memo->rank == cached->rank && wins_tie)))) {
		/* The same value again is no news, and costs no write. */
		if (memo->epoch != cached->epoch || !rk_equal(memo->value, cached->value)) {
			rk_replace(&cached->value, memo->value);
			cached->change = is_saved ? 0 : ++memory->changes;
		}
		cached->epoch = memo->epoch;
		cached->rank = memo->rank;
	}
	pthread_mutex_unlock(&mutex);
}

void rk_memory_put(struct rk_memory *memory, const struct rk_memo *memo)
{
	take_in(memory, memo, false);
}

void rk_memory_merge(void *memory, const struct rk_memo *memo)
{
	take_in(memory, memo, true);
}

const char *rk_memory_fact(struct rk_task *task, struct rk_memory *memory, const char *name)
{
	return get(task, memory, RK_FACT_PREFIX, name, RK_LASTING);
}

static bool is_fact(const struct rk_cached_memo *memo, const char *prefix)
{
	return rk_starts_with(memo->key, RK_FACT_PREFIX) &&
	       rk_starts_with(memo->key + strlen(RK_FACT_PREFIX), prefix) && memo->value[0];
}

const char **rk_memory_fact_names(struct rk_task *task, struct rk_memory *memory, const char *prefix)
{
	size_t count = 0;

	pthread_mutex_lock(&mutex);
	for (const struct rk_cached_memo *memo = memory->memos; memo; memo = memo->next)
		count += is_fact(memo, prefix);
	const char **names = rk_alloc(task, (count + 1) * sizeof(*names)), **next = names;
	for (const struct rk_cached_memo *memo = memory->memos; memo; memo = memo->next)
		if (is_fact(memo, prefix))
			*next++ = rk_format(task, "%s", memo->key + strlen(RK_FACT_PREFIX));
	pthread_mutex_unlock(&mutex);
	return names;
}

void rk_memory_publish(struct rk_memory *memory, const char *name, const char *value)
{
	rk_autofree char *key = rk_printed(RK_FACT_PREFIX "%s", name), *clean = rk_redact(value);

	/* One rank for all: the last write wins, whatever the clock does. */
	rk_memory_put(memory, &(struct rk_memo){ .key = key, .value = clean, .epoch = RK_LASTING });
}

bool rk_memory_unsaved(struct rk_memory *memory)
{
	pthread_mutex_lock(&mutex);
	bool unsaved = memory->changes > memory->saved;
	pthread_mutex_unlock(&mutex);
	return unsaved;
}

int64_t rk_memory_collect(struct rk_task *task, struct rk_memory *memory, const char *job, struct rk_commit *commit)
{
	pthread_mutex_lock(&mutex);
	for (const struct rk_cached_memo *cached = memory->memos; cached; cached = cached->next) {
		if (cached->change <= memory->saved)
			continue;
		struct rk_memo *memo = rk_alloc(task, sizeof(*memo));
		*memo = (struct rk_memo){ .job = job,
					  .key = cached->key,
					  .value = rk_format(task, "%s", cached->value),
					  .epoch = cached->epoch,
					  .rank = cached->rank,
					  .next = commit->memos };
		commit->memos = memo;
	}
	int64_t collected = memory->changes;
	pthread_mutex_unlock(&mutex);
	return collected;
}

void rk_memory_saved(struct rk_memory *memory, int64_t collected)
{
	pthread_mutex_lock(&mutex);
	memory->saved = RK_MAX(memory->saved, collected);
	pthread_mutex_unlock(&mutex);
}
