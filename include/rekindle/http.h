/*
 * HTTP for plugins: blocking calls that the host multiplexes. The host adds the credential, retries reads,
 * honours Retry-After and rate limits, verifies TLS and follows no redirect.
 */
#pragma once

#include <rekindle/json.h>
#include <rekindle/model.h>

/* A secret from the configuration. Plugins pass it on and cannot read it. */
struct rk_secret;
/* A URL with a credential that is bound to its host. */
struct rk_endpoint;

enum rk_auth {
	RK_AUTH_NONE,
	RK_AUTH_ENTRA,      /* rekindle's own identity, for `resource` */
	RK_AUTH_DATABRICKS, /* `secret`, else `profile`, else the DATABRICKS_* variables, else Entra */
	RK_AUTH_SAS,        /* `secret` is the token */
	RK_AUTH_SHARED_KEY, /* `secret` is the key of the account `resource`; each request needs an x-ms-date */
};

struct rk_access {
	enum rk_auth auth;
	const char *resource;
	const struct rk_secret *secret;
	const char *profile;
	const char *role; /* the smallest right that would do, named after a 401 or 403 */
	/*
	 * The shell command that grants it; may be NULL. The host fills in <object-id>, <principal> (a user's name or
	 * an app's client id), <principal-type> and <principal-key>. Put outside text in it only through rk_url_encode.
	 */
	const char *grant;
	const char *workspace_id; /* for a Databricks host that several share. It takes each request's last header */
};

/* Sends nothing. The task owns the result. Fails unless the URL is HTTPS, or HTTP with no credential. */
RK_API int rk_endpoint_open(struct rk_task *task, const char *url, const struct rk_access *access,
			    struct rk_endpoint **endpoint);
RK_API const char *rk_endpoint_url(const struct rk_endpoint *endpoint);
/* For a service that hides a missing right behind a 404: ". An administrator grants it with ...", or "". */
RK_API const char *rk_how_to_grant(struct rk_task *task, const struct rk_endpoint *endpoint);
/* The workspace that the query of a Databricks address names, with ?w= or ?o=. NULL if it names none. */
RK_API const char *rk_databricks_workspace(struct rk_task *task, const char *query);
/* The Microsoft Graph of the configured cloud. */
RK_API const char *rk_graph_url(struct rk_task *task);

struct rk_request {
	const struct rk_endpoint *endpoint;
	/* Appended to the endpoint's URL. A whole URL, such as a nextLink, must have the endpoint's origin. */
	const char *path;
	const char *method;     /* GET, or POST if there is a body */
	const char *body;       /* JSON, unless a header says otherwise */
	const char *headers[8]; /* "Name: value" */
	/* It changes something: sent at most once, on a new connection, and only while the job's lock is held. */
	bool changes;
	/* If set, any call's answer to the same read will do, provided that it was asked for no earlier than this. */
	int64_t fresh_since;
	int per_second;  /* the service's limit for this route and host; 0 if none */
	size_t max_size; /* of the reply; 32 MiB if 0 */
	bool keep_tail;  /* past max_size or the deadline, keep the last max_size bytes rather than fail */
	bool no_retry;   /* for reads that are optional */
	/* If set, it is given up after this long, which leaves the call time for what matters more. */
	int64_t time_limit;

	/* The reply, owned by the task. */
	int status;        /* 0 if no whole reply came */
	const char *reply; /* NUL-terminated */
	size_t reply_size;
	const char *reply_headers;
	bool sent;           /* false only if the request certainly never left */
	const char *problem; /* a sentence, unless the status is 2xx */
};

/* 0 for a 2xx. Otherwise fails with `problem`; `status` and the reply are there for those who expect errors. */
RK_API int rk_http(struct rk_task *task, struct rk_request *request);
/* Side by side. Every request is carried out; the result is that of the first that failed. */
RK_API int rk_http_all(struct rk_task *task, struct rk_request *requests, size_t count);
/* The JSON object of a 2xx reply. Anything else (an error, a page, a cut-off text) fails. */
RK_API int rk_reply_json(struct rk_task *task, const struct rk_request *request, cJSON **object);
RK_API int rk_http_json(struct rk_task *task, struct rk_request *request, cJSON **object);
RK_API const char *rk_reply_header(struct rk_task *task, const struct rk_request *request, const char *name);
/* By the usual reading: 2xx accepted; never sent, 429 or 430 deferred; 408, 3xx and 5xx unanswered; else rejected. */
RK_API enum rk_delivery rk_delivery_of(const struct rk_request *request);
