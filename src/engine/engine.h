/* Runs each job's core against its plugins and the journal, alike for watch, run and restart. All on the loop. */
#pragma once

#include "base/map.h"
#include "config/config.h"

#include <sys/queue.h>
#include <uv.h>

struct rk_job;
typedef void rk_answer_callback(struct rk_job *job, const cJSON *answer);

/* How a command follows the jobs. Every member may be NULL. */
struct rk_listener {
	/* Asked whenever the next command changes nothing. True ends the work on the job, once its record is saved. */
	bool (*is_done)(struct rk_job *job, const struct rk_command *next);
	void (*done)(struct rk_job *job);
	void (*stepping)(struct rk_job *job, const struct rk_command *command);
	void (*checked)(struct rk_job *job, const cJSON *check, int64_t took);
	void (*journal_failed)(struct rk_job *job, const char *error);
	void (*retiring)(struct rk_job *job); /* it has left the configuration */
};

struct rk_engine {
	/* Set before rk_engine_open. */
	bool dry_run;
	bool detects; /* acts on what the detectors see between restarts, and raises their alerts */
	bool audits;  /* verifies healthy jobs hourly */
	struct rk_listener listener;
	void *context;

	struct rk_journal *journal;
	int64_t cursor, newest_alert;
	bool journal_silent; /* the last read of it failed */
	char *alarm;         /* why it cannot be used, while that is so */
	struct rk_map jobs_by_name, services;
	TAILQ_HEAD(, rk_job) jobs, retired;
	size_t job_count;
	uint64_t changed_over; /* the pool's moment at which the last reload was through; 0 until then */
	int64_t last_turn_at;  /* of a reading */
	int64_t boot, opened_at;
	struct rk_heard *heard; /* the journal's records of jobs that have been in a roll-out */
	struct rk_map heard_by_name;
	struct rk_map rulings; /* the last answers in roll-outs, by version */
	uint64_t rulings_until, record_changes;

	uv_timer_t gather_timer, flush_timer;
	SLIST_HEAD(, rk_service) due_services;
	TAILQ_HEAD(, rk_job) to_flush;
	struct rk_entry *loose_entries, *last_loose_entry;
	bool flushing, unflushed;

	struct rk_job *itself; /* holds the alerts that belong to no job; its name is empty */
	struct rk_courier *couriers;
	bool closing; /* the loop turns only to save and to deliver: no job takes another step */
};

/* What one detector last said of a job. */
struct rk_reading {
	int64_t asked_at, turn_at; /* steady; it has a turn while it is due and waits */
	bool busy, answered;
	char *error;
	uint64_t asked_of; /* a hash of the run's id */
	struct rk_progress progress;
	enum rk_trigger due;
	char *due_run, *due_why;
	char *credential_name, *current_credential, *held_credential;
	int64_t held_ends_at, ready_at;
};

/* Why a job does not have its turn in a roll-out. */
struct rk_turn {
	bool coming; /* this process is at work on the job ahead of it */
	bool halted;
};

struct rk_job {
	struct rk_engine *engine;
	const struct rk_job_config *config;
	const struct rk_job_config *next_config; /* while `changing`; NULL if the job is to go */
	bool changing;
	struct rk_service *service;
	TAILQ_ENTRY(rk_job) link, queue_link, flush_link;
	struct rk_person_request request; /* set before rk_job_start */
	rk_answer_callback *answer;
	void *context;

	struct rk_core core;
	struct rk_command command;
	int64_t version;
	int64_t newest_version; /* seen in the journal: above `version` if another process has written */
	struct rk_entry *notes; /* not yet committed */
	bool dirty, stale, locked, admitted, overstayed, asleep, woken_early, acted, finishing, finished, awaits_flush;
	enum rk_command_kind would; /* in a dry run: the step that was left out */
	int64_t observed_at;        /* the last answer from the platform */
	int64_t decided_at;         /* steady: when the core gave the command */
	char *last_complaint;
	bool unread, unwritten; /* the journal failed the last read or write of its record */

	struct rk_memory memory;
	struct rk_reading *readings; /* one for each detector */
	int64_t audit_at;            /* steady */
	bool auditing, audit_failed;
	int64_t committed_at; /* its last batch, as last read */
	struct rk_turn turn;
	cJSON *checks; /* of the last verification for a restart; kept only for a listener */

	uv_timer_t timer, detector_timer;
	struct rk_waker *waker;
};

/* On a zeroed engine, with its first members set. */
int rk_engine_open(struct rk_task *task, struct rk_engine *engine, const struct rk_config *config);
struct rk_job *rk_engine_add(struct rk_engine *engine, const struct rk_job_config *config);
/* Reads the journal for all the jobs added. */
int rk_engine_load(struct rk_task *task, struct rk_engine *engine);
/* The old configuration must last until rk_engine_let_go is true. */
void rk_engine_reload(struct rk_engine *engine, const struct rk_config *config);
bool rk_engine_let_go(struct rk_engine *engine);
/* Begins to deliver alerts, or changes to the notifiers of a new configuration. A dry run delivers none. */
void rk_engine_notify(struct rk_engine *engine, const struct rk_config *config);
/* An alert that belongs to no job. No text resolves it, if it is open. */
void rk_engine_alert(struct rk_engine *engine, const char *topic, enum rk_severity severity, const char *text);
/* Saves what is still in memory, and gives the notifiers a last chance. Calls may be under way, so the engine lasts to
 * the end of the process. */
void rk_engine_close(struct rk_engine *engine);

void rk_job_start(struct rk_job *job);
/* Has the job looked at now, or as soon as its present step is over. */
void rk_job_wake(struct rk_job *job);
void rk_job_ask(struct rk_job *job, enum rk_request_kind kind);
/* Whether each detector has looked at least once, and the first error among them, if any. */
bool rk_job_has_readings(const struct rk_job *job, const char **error);
/* The restart of a live run is held, and the detectors have not said whether it is still due. */
bool rk_job_hold_in_doubt(const struct rk_job *job);
/* A sentence, if the job is bound to another host. */
const char *rk_job_elsewhere(struct rk_task *task, const struct rk_job *job);
/* A sentence, if a planned restart is due but waits. */
const char *rk_job_waits(struct rk_task *task, const struct rk_job *job);

/* One-off questions about a job that is not started. The answer lives for the length of the callback. */
/* {"name", "verdict", "checks": [...]} */
void rk_job_check(struct rk_job *job, rk_answer_callback *callback);
/* As rk_diagnosis_json, or {"error"}. */
void rk_job_explain(struct rk_job *job, rk_answer_callback *callback);
cJSON *rk_diagnosis_json(const struct rk_diagnosis *diagnosis, const struct rk_report *report);
