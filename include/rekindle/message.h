/* What a notifier is told, and what it needs to pass that on. */
#pragma once

#include <rekindle/http.h>
#include <rekindle/option.h>

/* All of its text is redacted, valid UTF-8 and never NULL, but may come from a log: escape it. */
struct rk_message {
	const char *key; /* the same for every message of one incident */
	bool opens;      /* the service has not heard of the key before */
	bool resolves;   /* the incident is over. With `opens`: it was over before anyone was told */
	enum rk_severity severity;
	int64_t time;

	const char *const *jobs; /* none if it is about rekindle itself; of several, the text is the first one's */
	size_t job_count;
	const char *title;
	const char *happened;
	const char *earlier; /* what it was that is now over */
	const char *cause;
	const char *done; /* by rekindle */
	const char *advice;
	const char *link; /* an HTTP(S) URL with no space, quote, bar or angle bracket */
};

/* The task owns these. For programs: every member, under its own name. */
RK_API cJSON *rk_message_json(struct rk_task *task, const struct rk_message *message);
/* For people: from a label to at most RK_FIELD_SIZE bytes of text, in reading order, without title and link. */
RK_API cJSON *rk_message_fields(struct rk_task *task, const struct rk_message *message);
#define RK_FIELD_SIZE 2000

/* JSON for a service whose URL, or part of whose body, is a secret. The host puts those in, and in no error. */
struct rk_post {
	const struct rk_secret *secret_url;
	const char *url;                /* if it is no secret */
	bool allow_http;                /* unless there is a token */
	const struct rk_secret *token;  /* optional: sent as a bearer token */
	const struct rk_secret *secret; /* optional: added to the body, as the member `secret_name` */
	const char *secret_name;
	const cJSON *body;
};

/* The main option of a notifier whose settings are a struct rk_post. */
#define RK_POST_URL(text)                                                                                              \
	{                                                                                                              \
		.name = "url", .type = RK_SECRET, .offset = offsetof(struct rk_post, secret_url), .help = (text),      \
		.required = true, .main = true                                                                         \
	}

/* Sends it once. Unless it is accepted, the task's error says why. */
RK_API enum rk_delivery rk_post(struct rk_task *task, const struct rk_post *post);
/* The `configure` of such a notifier: whether the URL will do. A secret in a file is read only when it is used. */
RK_API int rk_post_check(struct rk_task *task, void *settings);
