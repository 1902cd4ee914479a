/* HTTP below credentials: what src/identity builds rk_http on. */
#pragma once

#include <rekindle/http.h>
#include <rekindle/text.h>

#define RK_USUAL_CONTENT_TYPE "Content-Type: application/json"

struct rk_call {
	struct rk_request *request; /* its endpoint and path are not read */
	const char *url;
	const char *authorization; /* the header's value; may be NULL */
	bool to_own_host;          /* for its identity service: no proxy, and a 404 or 410 will pass */
	int result;                /* a negative errno unless the status is 2xx */
};

/* Blocks: carries out the calls side by side, and fills in each request's reply. */
void rk_send(struct rk_task *task, struct rk_call *calls, size_t count);
/* Ends a call that is not going to be sent, for the reason in the task. */
void rk_call_withhold(struct rk_task *task, struct rk_call *call, int error);
/* "GET host/path", without the query, which may hold a secret. */
const char *rk_call_label(struct rk_task *task, const struct rk_call *call);

static inline const char *rk_request_method(const struct rk_request *request)
{
	if (request->method)
		return request->method;
	return request->body ? "POST" : "GET";
}

/* Azure wants a Content-Length even on a POST of nothing. */
static inline bool rk_request_has_body(const struct rk_request *request)
{
	return request->body || rk_equal(request->method, "POST") || rk_equal(request->method, "PUT");
}

static inline bool rk_status_is_success(int status)
{
	return status / 100 == 2;
}
