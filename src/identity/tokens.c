#include "identity/tokens.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/redact.h"
#include "base/task.h"
#include "runtime/loop.h"

#include <rekindle/text.h>

#include <pthread.h>

#define RENEW_AHEAD RK_MINUTES(5)
#define UNUSABLE_END RK_SECONDS(40) /* Databricks refuses a token in its last 30 s */
#define RENEW_AGAIN_AFTER RK_SECONDS(30)

/* Times are by the steady clock. */
struct slot {
	char *token;
	int64_t renew_at, usable_until;
	bool fetching;
	unsigned fetches;
	char *failure; /* of the last fetch */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t fetched = PTHREAD_COND_INITIALIZER;
static struct rk_map slots;

static struct slot *slot_for(struct rk_task *task, const struct rk_token_source *source)
{
	const char *key =
		rk_format(task, "%s\n%s\n%s", source->identity, source->resource, source->tenant ? source->tenant : "");
	struct slot *slot = rk_map_get(&slots, key);

	if (!slot) {
		slot = rk_zeroed(sizeof(*slot));
		rk_map_put(&slots, key, slot);
	}
	return slot;
}

static bool is_usable(const struct slot *slot)
{
	return slot->token && rk_steady() < slot->usable_until;
}

static void store(struct slot *slot, const struct rk_token *token)
{
	int64_t ends_at = rk_steady() + token->lifetime;

	rk_redact_add(token->text, rk_now() + token->lifetime + RK_HOURS(1));
	rk_replace(&slot->token, token->text);
	slot->renew_at = ends_at - RK_MIN(RENEW_AHEAD, token->lifetime / 2);
	slot->usable_until = ends_at - RK_MIN(UNUSABLE_END, token->lifetime / 4);
}

/* Lets go of the mutex meanwhile. An early renewal leaves the caller most of its time, to use the old token in. */
static void fetch(struct rk_task *task, const struct rk_token_source *source, struct slot *slot)
{
	rk_autotask struct rk_task errand = { 0 };
	struct rk_token token = { 0 };

	rk_task_begin(&errand, rk_time_left(task) / (is_usable(slot) ? 4 : 1));
	slot->fetching = true;
	pthread_mutex_unlock(&mutex);
	int result = source->fetch(&errand, source, &token);
	pthread_mutex_lock(&mutex);

	if (result < 0)
		slot->renew_at = rk_steady() + RENEW_AGAIN_AFTER;
	else
		store(slot, &token);
	rk_replace(&slot->failure, result < 0 ? rk_error(&errand) : NULL);
	slot->fetching = false;
	slot->fetches++;
	pthread_cond_broadcast(&fetched);
}

static void await_fetch(const struct rk_task *task, const struct slot *slot)
{
	struct timespec until = rk_monotonic_in(rk_time_left(task));
	unsigned before = slot->fetches;

	while (slot->fetches == before && !pthread_cond_clockwait(&fetched, &mutex, CLOCK_MONOTONIC, &until))
		continue;
}

int rk_token_get(struct rk_task *task, const struct rk_token_source *source, const char *rejected, const char **token)
{
	int result = 0;

	pthread_mutex_lock(&mutex);
	struct slot *slot = slot_for(task, source);
	if (rk_equal(slot->token, rejected))
		slot->usable_until = 0;
	if (!slot->fetching && (!is_usable(slot) || rk_steady() >= slot->renew_at))
		fetch(task, source, slot);
	else if (!is_usable(slot))
		await_fetch(task, slot);

	if (is_usable(slot))
		*token = rk_format(task, "%s", slot->token);
	else
		result = rk_fail(task, EACCES, "rekindle could not sign in as %s: %s", source->identity,
				 slot->failure ? slot->failure : "no token came in time");
	pthread_mutex_unlock(&mutex);
	return result;
}
