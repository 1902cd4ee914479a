/*
 * A plugin is a shared module that exports one struct, by RK_DETECTOR or RK_ACTION. Its hooks are plain blocking
 * functions, called on worker threads, several at once. They never sleep, poll or retry: the host does.
 * Every hook is optional.
 */
#pragma once

#include <rekindle/http.h>
#include <rekindle/job.h>
#include <rekindle/json.h>
#include <rekindle/message.h>
#include <rekindle/model.h>
#include <rekindle/option.h>
#include <rekindle/report.h>
#include <rekindle/task.h>
#include <rekindle/text.h>

#define RK_API_VERSION 1

/* One job of a call to `observe`. */
struct rk_watched {
	const void *settings;
	const struct rk_run *known; /* runs that are not yet proven dead */
	size_t known_count;

	/*
	 * The answer, by rk_observed: every live run, and every known one, asked for by id if the list lacks it.
	 * A thorough look adds the run that really ran and ended last, and fills in `platform`.
	 */
	struct rk_observation seen;
	const char *error;   /* set if this job could not be told, where the others could */
	const char *trouble; /* set to raise an alert about a live run, such as a crash loop inside it */
};

RK_API bool rk_is_among(const struct rk_run *runs, size_t count, const char *id);
/* Adds a run to the answer, in place of any with the same id. Known and live runs are never crowded out. */
RK_API void rk_observed(struct rk_watched *watched, const struct rk_run *run);
/* In `observe`: turns rk_job, memory, facts and rk_wake_on to this job. They begin at the first. */
RK_API void rk_turn_to(struct rk_task *task, const struct rk_watched *watched);

struct rk_intent {
	const char *key; /* letters, digits and hyphens: the idempotency token, or the mark to find the run by */
	int64_t since;   /* when it was first journalled */
	int64_t grace;   /* the job's start_grace: a request that has had no effect by then never will */
};

/* The runs that an intent provably made. */
struct rk_found {
	struct rk_run runs[RK_MAX_RUNS];
	size_t run_count;
	bool never; /* proof that it made none and cannot any more */
};

/* For `rekindle init`: from the address of a job's page to the action's options. */
struct rk_discovery {
	struct rk_url page;
	const char *endpoint; /* the API's origin, if a person gave one; it wins over what the page implies */

	cJSON *options;          /* the answer: add to it what names the job */
	const char *name;        /* the job's own, as the platform shows it */
	const cJSON *parameters; /* names to text: those saved with the job that `describe` omits; may be NULL */
};

enum rk_plugin_kind {
	RK_KIND_DETECTOR,
	RK_KIND_ACTION,
};

/* Members are only ever appended. */
struct rk_plugin {
	size_t size;
	int api_version;
	enum rk_plugin_kind kind;
	const char *name;
	const char *summary;
	const struct rk_option *options; /* a detector's `poll` sets how often `watch` is called */
	size_t settings_size;
	bool repeatable; /* a job may list it several times */
	bool idempotent; /* a start that is sent again with the same key makes no second run */

	/*
	 * Checks and completes the settings, without I/O. What the task owns lives as long as they do. Jobs of a
	 * platform that say nothing of a detector themselves share one set of its settings, configured with an empty
	 * job name.
	 */
	int (*configure)(struct rk_task *task, void *settings);
	/* The service that it calls; else its job's. Jobs on one are observed together, and calls to one are capped. */
	const char *(*service)(const void *settings);
	/* An action's name for the job on its platform: two jobs with the same would be two writers. */
	const char *(*target)(struct rk_task *task, const void *settings);

	/* Detectors. An action's `verify` is its preflight: would the platform take a start? */
	int (*verify)(struct rk_task *task, const void *settings);
	int (*watch)(struct rk_task *task, const void *settings);
	int (*inspect)(struct rk_task *task, const void *settings); /* `verify` at length, for a person */
	int (*diagnose)(struct rk_task *task, const void *settings, const struct rk_evidence *evidence,
			struct rk_diagnosis *diagnosis);

	/* Actions that read. A thorough look has one job, and accepts no shared answer. */
	int (*observe)(struct rk_task *task, struct rk_watched *jobs, size_t count, bool thorough);
	int (*evidence)(struct rk_task *task, const void *settings); /* on rk_job(task)->run */
	int (*find)(struct rk_task *task, const void *settings, const struct rk_intent *intent, struct rk_found *found);
	int (*describe)(struct rk_task *task, const void *settings, struct rk_description *description);
	int (*endpoint)(struct rk_task *task, const void *settings, const char *name, struct rk_endpoint **endpoint);

	/* Actions that change something. Unless the answer is RK_ACCEPTED, rk_fail says why. */
	enum rk_delivery (*stop)(struct rk_task *task, const void *settings, const struct rk_run *run);
	enum rk_delivery (*suspend)(struct rk_task *task, const void *settings, bool suspended);
	/* Accepted with an empty id counts as unanswered. */
	enum rk_delivery (*start)(struct rk_task *task, const void *settings, const struct rk_intent *intent,
				  struct rk_run *run);

	/* Notifiers. A message that is neither accepted nor rejected comes again, under the same key. There is no job.
	 */
	enum rk_delivery (*notify)(struct rk_task *task, const void *settings, const struct rk_message *message);

	/*
	 * Actions. -ENOMSG, with no I/O, if the page is not this platform's. The settings hold only what a person gave,
	 * and have not been through `configure`.
	 */
	int (*discover)(struct rk_task *task, const void *settings, struct rk_discovery *discovery);

	bool host_bound; /* an action whose runs only the host that started them can see */

	/*
	 * A detector that only advises, and that no restart waits for. Its `verify` is called for `check` alone, after
	 * the other checks, and passes whatever it says. Its `watch` is called only while the job is supervised.
	 */
	bool advisory;
};

#define RK_PLUGIN(plugin_kind, ...)                                                                                    \
	RK_API extern const struct rk_plugin rk_plugin;                                                                \
	const struct rk_plugin rk_plugin = {                                                                           \
		.size = sizeof(struct rk_plugin), .api_version = RK_API_VERSION, .kind = (plugin_kind), __VA_ARGS__    \
	}
#define RK_DETECTOR(...) RK_PLUGIN(RK_KIND_DETECTOR, __VA_ARGS__)
#define RK_ACTION(...) RK_PLUGIN(RK_KIND_ACTION, __VA_ARGS__)
