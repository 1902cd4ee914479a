/* Each host's line of waiting requests: who goes next, who tries again, and who has run out of time. */
#include "base/map.h"
#include "base/memory.h"
#include "http/driver.h"
#include "http/errors.h"
#include "http/exchange.h"
#include "http/pace.h"

#include <rekindle/text.h>

#define MOST_READS_IN_FLIGHT 16
#define MOST_ATTEMPTS 5
#define NEVER INT64_MAX

TAILQ_HEAD(line, rk_exchange);

struct rk_host {
	struct line changes, reads;
	struct rk_pace pace;
	int in_flight;
	uv_timer_t timer;
};

static struct rk_map hosts;

static void advance(struct rk_host *host);

static struct line *line_of(const struct rk_exchange *exchange)
{
	return exchange->call->request->changes ? &exchange->host->changes : &exchange->host->reads;
}

static void wait_in_line(struct rk_exchange *exchange)
{
	exchange->asked_at = NEVER;
	TAILQ_INSERT_TAIL(line_of(exchange), exchange, link);
}

/* Followers take its answer, bad or good, unless it merely had less time than they have. */
static void finish(struct rk_exchange *exchange, bool out_of_time)
{
	rk_shared_leave(exchange);
	for (struct rk_exchange *other = TAILQ_FIRST(&exchange->host->reads); other; other = TAILQ_NEXT(other, link)) {
		if (other->leader != exchange)
			continue;
		other->leader = NULL;
		rk_reply_drop(other->reply);
		other->reply = rk_reply_hold(exchange->reply);
		other->sent = exchange->sent;
		other->answered = !out_of_time;
		if (out_of_time)
			rk_shared_join(other);
	}
	exchange->finished(exchange);
}

static bool may_retry(const struct rk_exchange *exchange)
{
	const struct rk_request *request = exchange->call->request;
	int status = exchange->reply->status;
	bool updating = exchange->call->to_own_host && (status == 404 || status == 410);

	if (request->changes || request->no_retry || !(updating || rk_reply_is_worth_retrying(exchange->reply)))
		return false;
	return exchange->attempts < MOST_ATTEMPTS || status == 429 || status == 410;
}

/* "Not there", "not changed" and "someone else was first" are answers, not faults of the service. */
static bool is_an_answer(int status)
{
	return rk_status_is_success(status) || status == 304 || status == 404 || status == 409 || status == 412;
}

static void after_attempt(struct rk_exchange *exchange)
{
	struct rk_host *host = exchange->host;
	const struct rk_reply *reply = exchange->reply;
	int64_t now = rk_steady(), resume_at = now + rk_reply_retry_after(reply);

	host->in_flight--;
	rk_pace_answered(exchange->allowance_place, exchange->asked_at, now);
	host->pace.paused_until = RK_MAX(host->pace.paused_until, resume_at);
	if (!is_an_answer(reply->status) && reply->error != EPERM)
		rk_api_errors_add(exchange->origin);
	if (may_retry(exchange)) {
		exchange->not_before = now + rk_retry_delay(exchange->attempts, (uint32_t)uv_hrtime());
		wait_in_line(exchange);
	} else {
		finish(exchange, false);
	}
	advance(host);
}

static void launch(struct rk_exchange *exchange, int64_t now)
{
	exchange->attempts++;
	exchange->asked_at = now;
	exchange->host->in_flight++;
	exchange->allowance_place = rk_pace_spend(&exchange->host->pace, exchange->call->request->per_second, now);
	rk_transfer_start(exchange, after_attempt);
}

static void give_up(struct rk_exchange *exchange, int64_t now)
{
	int64_t pause = exchange->host->pace.paused_until - now;

	if (!exchange->reply) {
		exchange->reply = rk_reply_new();
		if (pause > 0)
			rk_reply_fail(exchange->reply, EAGAIN,
				      "was not sent, because the service is throttling and asked to be left alone for "
				      "another %s",
				      rk_duration_text(pause).text);
		else
			rk_reply_fail(exchange->reply, ETIMEDOUT, "%s",
				      exchange->leader ? "got no answer in time"
						       : "was not sent, because its time ran out");
	}
	finish(exchange, true);
}

/* Does what can be done for it now. Returns when to look again: NEVER if it left the line, now if the line changed. */
static int64_t attend(struct rk_exchange *exchange, int64_t now)
{
	const struct rk_request *request = exchange->call->request;
	struct rk_host *host = exchange->host;
	int64_t allowed_at = rk_pace_next(&host->pace, request->per_second);
	int64_t turn = exchange->leader ? now : RK_MAX(now, RK_MAX(allowed_at, exchange->not_before));
	bool blocked = exchange->leader || (!request->changes && host->in_flight >= MOST_READS_IN_FLIGHT);
	bool too_late = turn >= exchange->deadline;

	if (!exchange->answered && !too_late && (turn > now || blocked))
		return turn > now ? turn : exchange->deadline;
	TAILQ_REMOVE(line_of(exchange), exchange, link);
	if (exchange->answered) {
		exchange->finished(exchange);
	} else if (too_late) {
		give_up(exchange, now);
		return now;
	} else {
		launch(exchange, now);
	}
	return NEVER;
}

static int64_t attend_all(struct line *line, int64_t now)
{
	int64_t soonest = NEVER;

	for (struct rk_exchange *exchange = TAILQ_FIRST(line), *next; exchange; exchange = next) {
		next = TAILQ_NEXT(exchange, link);
		int64_t again = attend(exchange, now);
		soonest = RK_MIN(soonest, again);
	}
	return soonest;
}

static void on_timer(uv_timer_t *timer)
{
	advance(RK_CONTAINER(timer, struct rk_host, timer));
}

static void advance(struct rk_host *host)
{
	int64_t now = rk_steady();
	int64_t for_changes = attend_all(&host->changes, now);
	int64_t for_reads = attend_all(&host->reads, now);
	int64_t soonest = RK_MIN(for_changes, for_reads);

	if (soonest == NEVER)
		uv_timer_stop(&host->timer);
	else
		uv_timer_start(&host->timer, on_timer, (uint64_t)(soonest - now), 0);
}

static struct rk_host *host_at(const char *origin)
{
	struct rk_host *host = rk_map_get(&hosts, origin);

	if (host)
		return host;
	host = rk_zeroed(sizeof(*host));
	TAILQ_INIT(&host->changes);
	TAILQ_INIT(&host->reads);
	uv_timer_init(rk_transfer_loop(), &host->timer);
	rk_map_put(&hosts, origin, host);
	return host;
}

void rk_queue_add(struct rk_exchange *exchange)
{
	exchange->host = host_at(exchange->origin);
	wait_in_line(exchange);
	rk_shared_join(exchange);
	/* By the timer, so that a batch costs one pass over the line. */
	uv_timer_start(&exchange->host->timer, on_timer, 0, 0);
}
