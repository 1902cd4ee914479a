/* The caller's side: hands calls to the transfers' loop, and waits for them. */
#include "base/memory.h"
#include "base/task.h"
#include "http/driver.h"
#include "http/exchange.h"
#include "http/problem.h"
#include "http/trust.h"

#include <rekindle/text.h>

#include <openssl/sha.h>
#include <string.h>

/* A call ends this long before its task, which then has the time to say what went wrong, or to use a tail. */
#define TIME_TO_REPORT 500

struct rk_batch {
	struct rk_wait wait;
	struct rk_exchange *exchanges; /* one that is not to be sent has no call */
	size_t count, pending;
};

const char *rk_call_label(struct rk_task *task, const struct rk_call *call)
{
	const char *scheme_end = strstr(call->url, "://"), *place = scheme_end ? scheme_end + 3 : call->url;
	return rk_format(task, "%s %.*s", rk_request_method(call->request), (int)strcspn(place, "?#"), place);
}

void rk_call_withhold(struct rk_task *task, struct rk_call *call, int error)
{
	struct rk_request *request = call->request;

	request->status = 0;
	request->reply = request->reply_headers = "";
	request->reply_size = 0;
	request->sent = false;
	request->problem = rk_format(task, "%s was not sent: %s", rk_call_label(task, call), rk_error(task));
	call->result = error;
}

static const char *share_key(struct rk_task *task, const struct rk_call *call)
{
	const struct rk_request *request = call->request;
	unsigned char digest[SHA256_DIGEST_LENGTH];

	if (!request->fresh_since || request->changes || request->keep_tail)
		return NULL;
	const char *all =
		rk_format(task, "%s %s\n%s\n%zu %d", rk_request_method(request), call->url,
			  call->authorization ? call->authorization : "", request->max_size, request->no_retry);
	for (size_t i = 0; i < RK_COUNT(request->headers); i++)
		if (request->headers[i])
			all = rk_format(task, "%s\n%s", all, request->headers[i]);
	all = rk_format(task, "%s\n\n%s", all, request->body ? request->body : "");
	return rk_base64(task, SHA256((const unsigned char *)all, strlen(all), digest), sizeof(digest));
}

static bool has_line_break(const char *text)
{
	return text && strpbrk(text, "\r\n");
}

static int prepare(struct rk_task *task, const struct rk_call *call, struct rk_exchange *exchange)
{
	struct rk_url url;

	if (has_line_break(call->authorization))
		return rk_fail(task, EINVAL, "the token has more than one line");
	for (size_t i = 0; i < RK_COUNT(call->request->headers); i++)
		if (has_line_break(call->request->headers[i]))
			return rk_fail(task, EINVAL, "one of its headers has more than one line");
	if (rk_trust_load(task) < 0 || rk_url_parse(task, call->url, &url) < 0)
		return -EINVAL;
	exchange->task = task;
	exchange->call = call;
	exchange->origin = url.origin;
	exchange->share_key = share_key(task, call);
	exchange->deadline = task->deadline - RK_MIN(TIME_TO_REPORT, task->limit / 10);
	if (call->request->time_limit)
		exchange->deadline = RK_MIN(exchange->deadline, rk_steady() + call->request->time_limit);
	return 0;
}

static void collect(struct rk_task *task, struct rk_call *call, const struct rk_exchange *exchange)
{
	const struct rk_reply *reply = rk_own(task, exchange->reply, rk_reply_drop);
	struct rk_request *request = call->request;

	request->status = reply->status;
	request->reply = reply->status && reply->body.data ? reply->body.data : "";
	request->reply_size = reply->status ? reply->body.size : 0;
	request->reply_headers = reply->status ? reply->headers.data : "";
	request->sent = exchange->sent;
	request->problem = NULL;
	call->result = 0;
	if (rk_status_is_success(reply->status))
		return;
	request->problem = rk_format(task, "%s %s", rk_call_label(task, call),
				     reply->status ? rk_describe_refusal(task, request) : reply->failure);
	call->result = reply->status ? -EIO : -reply->error;
}

static void count_off(struct rk_exchange *exchange)
{
	if (!--exchange->batch->pending)
		rk_wait_end(&exchange->batch->wait);
}

static void hand_over(struct rk_wait *wait)
{
	struct rk_batch *batch = RK_CONTAINER(wait, struct rk_batch, wait);

	for (struct rk_exchange *exchange = batch->exchanges; exchange < batch->exchanges + batch->count; exchange++) {
		if (!exchange->call)
			continue;
		exchange->batch = batch;
		exchange->finished = count_off;
		rk_queue_add(exchange);
	}
}

void rk_send(struct rk_task *task, struct rk_call *calls, size_t count)
{
	struct rk_exchange *exchanges = rk_alloc(task, count * sizeof(*exchanges));
	struct rk_batch batch = { .wait.begin = hand_over, .exchanges = exchanges, .count = count };

	for (size_t i = 0; i < count; i++) {
		int result = prepare(task, &calls[i], &exchanges[i]);
		if (result < 0)
			rk_call_withhold(task, &calls[i], result);
		else
			batch.pending++;
	}
	if (batch.pending)
		rk_wait_out(&batch.wait);
	for (size_t i = 0; i < count; i++)
		if (exchanges[i].reply)
			collect(task, &calls[i], &exchanges[i]);
}
