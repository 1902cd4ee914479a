/* One attempt at a request. */
#include "base/memory.h"
#include "base/task.h"
#include "http/exchange.h"
#include "http/multi.h"
#include "http/trust.h"

#include <rekindle/text.h>

#include <string.h>

#define USUAL_MAX_SIZE ((size_t)32 << 20)
#define LARGEST_HEADERS ((size_t)256 << 10)
#define ROOM_FOR_AN_ERROR ((size_t)64 << 10)
#define CONNECT_LIMIT RK_SECONDS(8)
#define SPARES_KEPT 16

struct transfer {
	struct rk_multi_member member;
	struct rk_exchange *exchange;
	const struct rk_request *request;
	void (*done)(struct rk_exchange *exchange);
	struct curl_slist *headers;
	struct rk_reply *reply;
	int status; /* set once all the headers are in: libcurl takes a reply that ends among them for a whole one */
	bool sent;
	char detail[CURL_ERROR_SIZE];
};

/* Each keeps its handle, which is costly to set up. */
static struct transfer *spares[SPARES_KEPT];
static size_t spare_count;

static size_t size_limit(const struct transfer *transfer)
{
	size_t limit = transfer->request->max_size ? transfer->request->max_size : USUAL_MAX_SIZE;
	return rk_status_is_success(transfer->status) ? limit : RK_MAX(limit, ROOM_FOR_AN_ERROR);
}

static size_t on_header(char *line, size_t one, size_t size, void *argument)
{
	struct transfer *transfer = argument;
	struct rk_buffer *headers = &transfer->reply->headers;
	long status = 0;

	if (headers->size + size > LARGEST_HEADERS)
		return 0;
	rk_buffer_add(headers, line, size);
	if (line[0] != '\r' && line[0] != '\n')
		return size;
	curl_easy_getinfo(transfer->member.easy, CURLINFO_RESPONSE_CODE, &status);
	if (status < 200)
		rk_buffer_keep_last(headers, 0);
	else
		transfer->status = (int)status;
	return size;
}

static size_t on_body(char *data, size_t one, size_t size, void *argument)
{
	struct transfer *transfer = argument;
	struct rk_buffer *body = &transfer->reply->body;
	size_t limit = size_limit(transfer);

	if (body->size + size > limit && !transfer->request->keep_tail) {
		rk_reply_fail(transfer->reply, EFBIG, "was answered with more than the limit of %zu KiB", limit >> 10);
		return 0;
	}
	if (body->size / 2 > limit)
		rk_buffer_keep_last(body, limit);
	rk_buffer_add(body, data, size);
	return size;
}

/* Called when the connection is ready, just before the first byte of the request leaves. */
static int before_sending(void *argument, char *remote, char *local, int remote_port, int local_port)
{
	struct transfer *transfer = argument;
	struct rk_task *task = transfer->exchange->task;

	if (transfer->request->changes && transfer->sent)
		return CURL_PREREQFUNC_ABORT;
	if (transfer->request->changes && !(task->may_change && task->may_change(task))) {
		rk_reply_fail(transfer->reply, EPERM, "was not sent, because rekindle does not hold the job's lock");
		return CURL_PREREQFUNC_ABORT;
	}
	transfer->sent = transfer->exchange->sent = true;
	return CURL_PREREQFUNC_OK;
}

static void explain_failure(struct transfer *transfer, CURLcode result)
{
	struct rk_reply *reply = transfer->reply;
	const char *detail = transfer->detail[0] ? transfer->detail : curl_easy_strerror(result);

	if (result == CURLE_PEER_FAILED_VERIFICATION) {
		rk_reply_fail(reply, EPROTO,
			      "was not sent, because the server's TLS certificate is not trusted (%s). If a proxy or a "
			      "private authority signs it, set SSL_CERT_FILE to that authority's certificate",
			      detail);
		return;
	}
	/* libcurl would quote the proxy's URL, password and all. */
	if (rk_starts_with(detail, "Unsupported proxy")) {
		rk_reply_fail(reply, EINVAL,
			      "was not sent, because the proxy in HTTPS_PROXY or its kin is not a URL such as "
			      "http://HOST:PORT. Percent-encode any symbols in its password");
		return;
	}
	if (!transfer->sent)
		rk_reply_fail(reply, ENOTCONN, "could not reach the server (%s)", detail);
	else if (result == CURLE_OPERATION_TIMEDOUT)
		rk_reply_fail(reply, ETIMEDOUT, "got no whole answer in time (%s)", detail);
	else if (reply->headers.size)
		rk_reply_fail(reply, EIO, "got an answer that was cut off (%s)", result ? detail : "in its headers");
	else
		rk_reply_fail(reply, EIO, "got no answer (%s)", detail);
	reply->passing = result != CURLE_URL_MALFORMAT;
}

static void on_done(struct rk_multi_member *member, CURLcode result)
{
	struct transfer *transfer = RK_CONTAINER(member, struct transfer, member);
	struct rk_reply *reply = transfer->reply;
	bool has_tail = result == CURLE_OPERATION_TIMEDOUT && transfer->request->keep_tail && reply->body.size;

	if (transfer->status && (result == CURLE_OK || has_tail))
		reply->status = transfer->status;
	else if (!reply->failure)
		explain_failure(transfer, result);
	rk_buffer_keep_last(&reply->body, size_limit(transfer));

	curl_slist_free_all(transfer->headers);
	rk_reply_drop(transfer->exchange->reply);
	transfer->exchange->reply = reply;
	transfer->done(transfer->exchange);
	if (result == CURLE_OK && spare_count < SPARES_KEPT) {
		spares[spare_count++] = transfer;
	} else {
		curl_easy_cleanup(member->easy);
		free(transfer);
	}
}

static struct curl_slist *list_headers(const struct rk_call *call, bool has_body)
{
	struct curl_slist *list = rk_must(curl_slist_append(NULL, "Expect:"));
	bool has_type = false;

	for (size_t i = 0; i < RK_COUNT(call->request->headers); i++) {
		const char *header = call->request->headers[i];
		if (!header)
			continue;
		has_type |= !strncasecmp(header, "Content-Type:", strlen("Content-Type:"));
		list = rk_must(curl_slist_append(list, header));
	}
	if (has_body && !has_type)
		list = rk_must(curl_slist_append(list, RK_USUAL_CONTENT_TYPE));
	if (call->authorization) {
		rk_autofree char *header = rk_printed("Authorization: %s", call->authorization);
		list = rk_must(curl_slist_append(list, header));
	}
	return list;
}

static struct transfer *transfer_new(void)
{
	struct transfer *transfer = rk_zeroed(sizeof(*transfer));
	CURL *easy = transfer->member.easy = rk_must(curl_easy_init());

	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "rekindle");
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	/* With HTTP/2 a connection that has gone silent outlives a time-out, and takes every later request with it. */
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_LIMIT);
	/* Leaves a slow DNS lookup to end on its own thread, where libcurl would otherwise wait for it. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
	curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
	curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	rk_trust_apply(easy);
	rk_multi_prepare(&transfer->member);
	return transfer;
}

/* Every option here is set each time, since the handle may have served another request. */
static void set_request(struct transfer *transfer, CURL *easy)
{
	const struct rk_call *call = transfer->exchange->call;
	const struct rk_request *request = call->request;
	const char *method = rk_request_method(request);
	bool has_body = rk_request_has_body(request);
	int64_t time_left = transfer->exchange->deadline - rk_steady();

	transfer->headers = list_headers(call, has_body);
	curl_easy_setopt(easy, CURLOPT_URL, call->url);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body ? request->body : "");
	curl_easy_setopt(easy, CURLOPT_POST, (long)has_body);
	curl_easy_setopt(easy, CURLOPT_NOBODY, (long)rk_equal(method, "HEAD"));
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
	/* On a reused connection that turns out dead, libcurl would send the request again unasked. */
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->changes);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->changes);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)RK_MAX(1, time_left));
	curl_easy_setopt(easy, CURLOPT_NOPROXY, call->to_own_host ? "*" : NULL);
}

void rk_transfer_start(struct rk_exchange *exchange, void (*done)(struct rk_exchange *exchange))
{
	struct transfer *transfer = spare_count ? spares[--spare_count] : transfer_new();

	*transfer = (struct transfer){ .member = { .easy = transfer->member.easy, .done = on_done },
				       .exchange = exchange,
				       .request = exchange->call->request,
				       .done = done,
				       .reply = rk_reply_new() };
	set_request(transfer, transfer->member.easy);
	rk_multi_add(&transfer->member);
}
