/* What a plugin may know of the job that it was called for, and what it may keep about it. */
#pragma once

#include <rekindle/http.h>

struct rk_job_view {
	const char *name;
	const char *directory;       /* of the configuration */
	const char *state_directory; /* private to the user; exists unless the command keeps no state */
	const char *platform;        /* the action's name; empty if there is none */
	struct rk_run run;           /* the live run, else the last; an empty id if there is none */
	const char *credential;      /* the version that the run is known to hold; empty if it must be inferred */
	bool live;
	bool first_run;  /* a person said that there is no checkpoint yet */
	bool restarting; /* the answer decides a restart now; otherwise it is for `check` or the hourly look */
	bool attached;   /* under `rekindle run`: the job's output belongs on our terminal too */
	bool auditing;   /* the hourly look: it asks whether the job could be started if it died now */
	bool dry_run;    /* nothing may be changed, not even by `observe` */
};

/* In `configure` too, where there is no run yet. */
RK_API const struct rk_job_view *rk_job(const struct rk_task *task);
/* The settings of each time that the job lists this detector, the caller's among them. NULL past the last. */
RK_API const void *rk_sibling_settings(const struct rk_task *task, size_t index);

/*
 * Memory outlives the process and is private to the plugin and the job. Of two values for a key the one of higher
 * rank stays, the later on a tie: pass a batch number for a maximum, or rk_now() for the latest.
 * `resume --accept-checkpoint` forgets a detector's. Store no secret and no job parameter.
 */
RK_API const char *rk_recall(struct rk_task *task, const char *key); /* NULL if there is none */
RK_API void rk_remember(struct rk_task *task, const char *key, int64_t rank, const char *value);
/* Returns once all that was remembered is on disk. In a hook that changes something, fails if the lock was lost. */
RK_API int rk_remember_now(struct rk_task *task);

/* Facts are memory that every plugin, `status` and the page can read, and that is never forgotten.
 * docs/plugins.md lists the names. */
RK_API void rk_publish(struct rk_task *task, const char *name, const char *value);
RK_API const char *rk_fact(struct rk_task *task, const char *name);

/* How the platform would run the job. All members may be NULL; the objects map names to text and may hold secrets. */
struct rk_description {
	const cJSON *last_parameters; /* of the live run, else the newest that really ran */
	const cJSON *next_parameters; /* what a start would use now */
	const cJSON *spark_conf;
	const cJSON *compute;      /* docs/plugins.md lists the names */
	const char *spark_version; /* "3.5" or "3.5.5" */
};

/* Asks the job's action. An action that cannot describe leaves it empty, which is no error. */
RK_API int rk_describe_job(struct rk_task *task, struct rk_description *description);
/* "files": a Databricks workspace. "spark": Spark's monitoring API, down to the application. -ENOENT if none. */
RK_API int rk_named_endpoint(struct rk_task *task, const char *name, struct rk_endpoint **endpoint);

/* Hands over a descriptor. When it becomes readable the host closes it and observes the job. Replaces the last. */
RK_API void rk_wake_on(struct rk_task *task, int descriptor);
