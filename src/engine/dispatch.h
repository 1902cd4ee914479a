/* One call into a plugin, on a worker, with a deadline. A call that overruns is given up; its thread is left to it. */
#pragma once

#include "plugin/call.h"
#include "runtime/pool.h"

struct rk_job;

/* The first member of a struct that holds the call's own arguments and results. */
struct rk_dispatch {
	struct rk_call call;
	struct rk_job *job;
	int (*run)(struct rk_dispatch *dispatch); /* on a worker */
	/* On the loop, once. If `overdue`, the worker is still at it, and nothing that it writes may be read. */
	void (*done)(struct rk_dispatch *dispatch);
	int64_t limit;
	int64_t fresh_since; /* 0 for the moment it begins */
	bool urgent;

	bool overdue;
	int result;
	int64_t took;
	char *error; /* redacted; NULL unless it failed or is overdue */

	const struct rk_instance *instance;
	struct rk_work work;
	char *identity;
	LIST_ENTRY(rk_dispatch) link;
};

void rk_subject_of_job(struct rk_subject *subject, struct rk_job *job);
/* The first subject is set to the job as it now stands. */
void *rk_dispatch_new(size_t size, struct rk_job *job, const struct rk_instance *instance, size_t subject_count);
void rk_dispatch_submit(struct rk_dispatch *dispatch);
char *rk_instance_lane(const struct rk_instance *instance, const struct rk_job_config *job); /* to be freed */
