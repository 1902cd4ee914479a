#include "journal/leases.h"

#include "base/log.h"
#include "base/memory.h"
#include "runtime/pulse.h"

#include <rekindle/guid.h>

#include <string.h>
#include <sys/queue.h>
#include <uv.h>

#define LEASE_SECONDS "15" /* the shortest that Azure grants */
/* Both are counted from when the last request that succeeded was sent. */
#define TRUSTED_FOR RK_SECONDS(10)
#define RENEW_AFTER RK_SECONDS(3)
#define RETRY_DELAY 500
#define REQUEST_LIMIT RK_SECONDS(3)

/* Each taking has an id of its own, so that a request which lands late cannot touch a later one. */
struct lease {
	LIST_ENTRY(lease) link;
	struct rk_short_text id;
	int64_t trusted_until, due_at; /* steady */
	bool dropped;
	char name[];
};

struct rk_leases {
	const struct rk_container *container;
	uv_mutex_t mutex;
	uv_cond_t changed;
	uv_thread_t keeper; /* which alone frees a lease */
	bool has_keeper, ending;
	LIST_HEAD(, lease) all; /* newest first */
};

struct rk_leases *rk_leases_new(const struct rk_container *container)
{
	struct rk_leases *leases = rk_zeroed(sizeof(*leases));

	leases->container = container;
	if (uv_mutex_init(&leases->mutex) || uv_cond_init(&leases->changed))
		abort();
	return leases;
}

static struct lease *newest(const struct rk_leases *leases, const char *name)
{
	struct lease *lease = LIST_FIRST(&leases->all);

	while (lease && !rk_equal(lease->name, name))
		lease = LIST_NEXT(lease, link);
	return lease;
}

static bool is_good(const struct lease *lease)
{
	return lease && !lease->dropped && rk_steady() < lease->trusted_until;
}

static const char *blob_of(struct rk_task *task, const char *name)
{
	return rk_format(task, "locks/%s.lock", name);
}

static struct rk_request lease_request(struct rk_task *task, const struct rk_leases *leases, const char *name,
				       const char *action, const char *id)
{
	struct rk_request request = rk_blob_request(task, leases->container, "PUT", blob_of(task, name));
	bool acquires = rk_equal(action, "acquire");

	request.path = rk_format(task, "%s?comp=lease", request.path);
	rk_add_header(task, &request, "x-ms-lease-action", action);
	rk_add_header(task, &request, acquires ? "x-ms-proposed-lease-id" : "x-ms-lease-id", id);
	if (acquires)
		rk_add_header(task, &request, "x-ms-lease-duration", LEASE_SECONDS);
	else
		request.time_limit = REQUEST_LIMIT;
	/* A change does not queue behind the reads of checkpoints in the same account. */
	request.changes = rk_equal(action, "renew");
	return request;
}

static bool is_granted(struct rk_task *task, const struct rk_request *request, const char *id)
{
	return !request->problem && rk_equal(rk_reply_header(task, request, "x-ms-lease-id"), id);
}

/* A process whose loop is stuck must lose its locks, so that a replica can go on. */
static bool loop_turns(struct rk_task *task)
{
	return rk_loop_silence(0) < RENEW_AFTER;
}

static void take_renewal(struct rk_task *task, struct lease *lease, const struct rk_request *request, int64_t sent_at)
{
	if (lease->dropped)
		return;
	if (is_good(lease) && is_granted(task, request, lease->id.text)) {
		lease->trusted_until = sent_at + TRUSTED_FOR;
		lease->due_at = sent_at + RENEW_AFTER;
		return;
	}
	lease->due_at = rk_steady() + RETRY_DELAY;
	if (request->status == 409 || request->status == 404)
		lease->trusted_until = 0;
}

static void note_if_lost(struct lease *lease)
{
	if (lease->dropped || is_good(lease))
		return;
	lease->dropped = true;
	rk_log(RK_WARNING, NULL,
	       "The lock on %s could not be renewed in time, so this process does no more under it. "
	       "Whichever replica takes it next goes on from the journal.",
	       lease->name);
}

/* Renews or releases those that are due, side by side. A release that fails is left to run out. */
static void tend(struct rk_leases *leases, size_t most)
{
	rk_autotask struct rk_task task = { .may_change = loop_turns };
	struct rk_request *requests = rk_alloc(&task, most * sizeof(*requests));
	struct lease **due = rk_alloc(&task, most * sizeof(void *)), *lease;
	int64_t now = rk_steady();
	size_t count = 0;

	rk_task_begin(&task, TRUSTED_FOR - RENEW_AFTER);
	LIST_FOREACH(lease, &leases->all, link)
	{
		if (lease->due_at > now)
			continue;
		note_if_lost(lease);
		due[count] = lease;
		requests[count++] =
			lease_request(&task, leases, lease->name, lease->dropped ? "release" : "renew", lease->id.text);
	}
	uv_mutex_unlock(&leases->mutex);
	rk_http_all(&task, requests, count);
	uv_mutex_lock(&leases->mutex);
	for (size_t i = 0; i < count; i++) {
		if (requests[i].changes) {
			take_renewal(&task, due[i], &requests[i], now);
			continue;
		}
		LIST_REMOVE(due[i], link);
		free(due[i]);
	}
}

static void keep(void *argument)
{
	struct rk_leases *leases = argument;

	uv_mutex_lock(&leases->mutex);
	while (!leases->ending || !LIST_EMPTY(&leases->all)) {
		int64_t now = rk_steady(), wait = RK_HOURS(1);
		size_t count = 0;
		for (const struct lease *lease = LIST_FIRST(&leases->all); lease;
		     lease = LIST_NEXT(lease, link), count++)
			wait = RK_MIN(wait, lease->due_at - now);
		if (wait > 0)
			(void)uv_cond_timedwait(&leases->changed, &leases->mutex, (uint64_t)wait * 1000000);
		else
			tend(leases, count);
	}
	uv_mutex_unlock(&leases->mutex);
}

static bool add(struct rk_leases *leases, const char *name, struct rk_short_text id, int64_t sent_at)
{
	uv_mutex_lock(&leases->mutex);
	bool added = !leases->ending;
	if (added) {
		struct lease *lease = rk_zeroed(sizeof(*lease) + strlen(name) + 1);
		*lease = (struct lease){ .id = id,
					 .trusted_until = sent_at + TRUSTED_FOR,
					 .due_at = sent_at + RENEW_AFTER };
		memcpy(lease->name, name, strlen(name) + 1);
		LIST_INSERT_HEAD(&leases->all, lease, link);
		if (!leases->has_keeper && uv_thread_create(&leases->keeper, keep, leases))
			abort();
		leases->has_keeper = true;
		uv_cond_signal(&leases->changed);
	}
	uv_mutex_unlock(&leases->mutex);
	return added;
}

/* Our own last lease may still be on its way back, and would pass for another's. */
static void release_last(struct rk_task *task, struct rk_leases *leases, const char *name)
{
	uv_mutex_lock(&leases->mutex);
	const struct lease *last = newest(leases, name);
	struct rk_request request =
		last ? lease_request(task, leases, name, "release", last->id.text) : (struct rk_request){ 0 };
	uv_mutex_unlock(&leases->mutex);
	rk_http_all(task, &request, request.path != NULL);
}

static int acquire(struct rk_task *task, struct rk_leases *leases, const char *name)
{
	struct rk_short_text id = rk_new_guid();
	struct rk_request request = lease_request(task, leases, name, "acquire", id.text);
	int64_t sent_at = rk_steady();

	rk_http(task, &request);
	if (is_granted(task, &request, id.text))
		return add(leases, name, id, sent_at) ? 0 : rk_fail(task, EAGAIN, "this process is ending");
	if (request.status == 409)
		return rk_fail(task, EAGAIN, "another rekindle process is acting on the job");
	int result = rk_container_fail(task, leases->container, &request);
	return rk_blob_is_missing(task, &request) ? -ENOENT : result;
}

static int make_blob(struct rk_task *task, const struct rk_leases *leases, const char *name)
{
	struct rk_request request = rk_blob_upload(task, leases->container, blob_of(task, name), "");

	rk_add_header(task, &request, "If-None-Match", "*");
	rk_http(task, &request);
	return request.status == 201 || request.status == 409 || request.status == 412
		       ? 0
		       : rk_container_fail(task, leases->container, &request);
}

int rk_leases_take(struct rk_task *task, struct rk_leases *leases, const char *name)
{
	if (rk_leases_held(leases, name))
		return 0;
	void *mark = rk_mark(task);
	release_last(task, leases, name);
	int result = acquire(task, leases, name);
	if (result == -ENOENT && !(result = make_blob(task, leases, name)))
		result = acquire(task, leases, name);
	rk_release(task, mark);
	return result;
}

static void give_back(struct rk_leases *leases, struct lease *lease)
{
	lease->dropped = true;
	lease->due_at = 0;
	uv_cond_signal(&leases->changed);
}

void rk_leases_drop(struct rk_leases *leases, const char *name)
{
	uv_mutex_lock(&leases->mutex);
	struct lease *lease = newest(leases, name);
	if (lease) {
		note_if_lost(lease);
		give_back(leases, lease);
	}
	uv_mutex_unlock(&leases->mutex);
}

bool rk_leases_held(struct rk_leases *leases, const char *name)
{
	uv_mutex_lock(&leases->mutex);
	bool held = is_good(newest(leases, name));
	uv_mutex_unlock(&leases->mutex);
	return held;
}

void rk_leases_end(struct rk_leases *leases)
{
	struct lease *lease;

	uv_mutex_lock(&leases->mutex);
	bool must_wait = leases->has_keeper && !leases->ending;
	leases->ending = true;
	LIST_FOREACH(lease, &leases->all, link)
	give_back(leases, lease);
	uv_cond_signal(&leases->changed);
	uv_mutex_unlock(&leases->mutex);
	if (must_wait)
		uv_thread_join(&leases->keeper);
}

void rk_leases_free(struct rk_leases *leases)
{
	rk_leases_end(leases);
	uv_cond_destroy(&leases->changed);
	uv_mutex_destroy(&leases->mutex);
	free(leases);
}
