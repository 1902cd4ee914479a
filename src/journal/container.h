/* The blobs of a shared journal. Every request made here is conditional or can be repeated without harm. */
#pragma once

#include "base/task.h"

#include <rekindle/http.h>
#include <rekindle/text.h>

struct rk_container {
	struct rk_task owner;
	const struct rk_store *store;
	const char *url;
};

/* Sends nothing. Close it even if this fails. */
int rk_container_open(struct rk_task *task, struct rk_container *container, const char *url);
void rk_container_close(struct rk_container *container);

/* `name` is within the journal's folder. */
struct rk_request rk_blob_request(struct rk_task *task, const struct rk_container *container, const char *method,
				  const char *name);
struct rk_request rk_blob_upload(struct rk_task *task, const struct rk_container *container, const char *name,
				 const char *text);
void rk_add_header(struct rk_task *task, struct rk_request *request, const char *name, const char *value);
/* Only the service's own word for it counts, and only in a container that exists. */
bool rk_blob_is_missing(struct rk_task *task, const struct rk_request *request);
/* For a reply that the caller has no use for. */
int rk_container_fail(struct rk_task *task, const struct rk_container *container, const struct rk_request *request);
