/*
 * One job's decisions: (state, event) -> command. No I/O, no clock, no platform names.
 *
 * The caller's side of the protocol:
 *  - It carries out one command at a time, and feeds back the event that answers it.
 *  - Before a command for which rk_command_needs_lock holds, it takes the job's lock and commits the record, on
 *    condition that nobody else has written it. Before a wait it does the same if the record changed.
 *  - It keeps the lock up to the next wait, and through it while rk_record_in_flight holds.
 *  - Whenever the lock or the commit fails, or the journal holds a newer record, it calls rk_core_reload.
 */
#pragma once

#include "core/record.h"

struct rk_rules {
	int64_t poll, start_grace, healthy_after, backoff, max_backoff;
	bool restart_on_success;
	bool idempotent;
};

/* Summed over the job's checkpoints: counts of batches, so the newest id plus one. */
struct rk_progress {
	int64_t read_at; /* when the reading began; 0 if there is none */
	int64_t planned, committed;
};

enum rk_request_kind {
	RK_NO_REQUEST,
	RK_PLEASE_RESTART,
	RK_PLEASE_RUN, /* start it unless it is live */
	RK_PLEASE_STOP,
};

struct rk_person_request {
	enum rk_request_kind kind;
	int64_t at;
	bool first_run;
	const char *skip; /* names of checks between commas; "run" forgets a run that the platform has lost */
};

/* How the world stands at this step, whatever the event. */
struct rk_world {
	int64_t now;
	struct rk_stamp clock;
	uint64_t random;
	struct rk_progress progress;
	struct {
		enum rk_trigger trigger; /* a stall, a renewal or age */
		const char *run;         /* that it was found of */
		const char *why;
		const char *version; /* that a renewal is to load */
		int64_t deadline;    /* 0 if there is none */
		bool waits;          /* for its time or its turn */
	} due;
	struct rk_person_request request;
};

struct rk_checks {
	enum rk_verdict verdict;
	bool checkpoint_refused;
	const char *subject; /* the first check that did not pass */
	const char *reason;
	int64_t poll; /* that check's own */
	int64_t took; /* by the steady clock, up to this event */
	struct rk_progress progress;
	const char *current_credential, *held_credential;
};

enum rk_event_kind {
	RK_WOKEN,
	RK_OBSERVED,
	RK_DIAGNOSED,
	RK_VERIFIED,
	RK_FOUND,
	RK_DELIVERED, /* answers a cancel, start, suspend or lift */
};

struct rk_event {
	enum rk_event_kind kind;
	const char *error; /* set if an observation or a search could not tell, or a request was not accepted */
	const struct rk_observation *observation;
	const struct rk_checks *checks;
	struct {
		const char *cause, *summary, *fix, *credential;
		enum rk_policy policy;
	} diagnosis;
	enum rk_delivery delivery;
	const struct rk_run *runs; /* started, or found */
	size_t run_count;
	bool never; /* the search proved that there is none and will be none */
};

enum rk_command_kind {
	RK_WAIT,
	RK_OBSERVE, /* may share a list with other jobs */
	RK_LOOK,    /* a thorough observation */
	RK_DIAGNOSE,
	RK_VERIFY,
	RK_FIND,
	RK_CANCEL,
	RK_START,
	RK_SUSPEND,
	RK_LIFT,
};

struct rk_command {
	enum rk_command_kind kind;
	int64_t delay; /* of a wait; waking early is harmless */
	int run;       /* to cancel: an index into the record's runs */
	bool lapsed;   /* find by the lapsed key rather than the open one */
};

/* How a person's request fared. */
enum rk_answer {
	RK_NOT_TAKEN,
	RK_TAKEN,
	RK_ANSWER_REFUSED,
	RK_ANSWER_UNKNOWN,
	RK_ANSWER_FAILED, /* begun, and now held or given up */
};

/* A line of history. With a topic it is also an alert, or the news that resolves one. */
struct rk_note {
	const char *event;
	const char *topic;
	enum rk_severity severity;
	bool resolves;
	const char *text;
};

struct rk_note_sink {
	void (*take)(void *context, const struct rk_note *note);
	void *context;
};

struct rk_foreign_stamp {
	struct rk_stamp stamp;
	int64_t first_seen;
};

struct rk_core {
	struct rk_record record;

	/* Delays are measured up to the last waking, so that each spans a wait however slow the calls are. */
	int64_t woken_steady;
	/* What was learned since the last wait. None of it survives one. */
	struct {
		enum rk_command_kind sent; /* the last start, suspend or lift */
		bool observed, blind, thorough, searched, verified, looked, claimed, doubts_list;
		enum rk_verdict verdict;
		bool checkpoint_refused, credential_changed;
		int64_t verified_at, check_poll;
		char credential[RK_VERSION_SIZE];
		char subject[RK_CAUSE_SIZE];
	} round;
	char *reason; /* on the heap, since most jobs have none */

	struct rk_command pending;
	struct rk_stamp stamp_before; /* to put back if the pending request is answered */
	bool search_is_final;
	struct rk_platform platform;
	struct rk_foreign_stamp foreign[4];
	int64_t recheck_at, blind_since, hurry_since; /* steady */
	int64_t aligned_on;                           /* the commit count that a planned stop waits to see passed */
	int64_t aligned_for;                          /* the want that it was read for, by its time */
	int64_t request_at;                           /* of the request that `answer` is about */
	enum rk_answer answer;
	enum rk_trigger request_wants; /* until it is known to be met */
	bool stopped_when_asked;
};

/* Also the way to begin, on a zeroed core. The next event must be RK_WOKEN. */
void rk_core_reload(struct rk_core *core, const struct rk_record *record);
struct rk_command rk_core_step(struct rk_core *core, const struct rk_rules *rules, const struct rk_world *world,
			       const struct rk_event *event, const struct rk_note_sink *notes);
void rk_core_end(struct rk_core *core);
bool rk_command_needs_lock(enum rk_command_kind kind);
/* Why the last check, observation or request did not pass; else empty. */
const char *rk_core_reason(const struct rk_core *core);
bool rk_core_request_waits(const struct rk_core *core, const struct rk_person_request *request);
/* The checkpoint should be read as often as the job is. */
bool rk_core_awaits_commit(const struct rk_core *core);

/* A person's word, applied to a record under the job's lock. */
void rk_core_pause(struct rk_record *record, int64_t until, const char *reason, const struct rk_note_sink *notes);
/* Nobody watches the job any more, so nobody would resolve its alerts later. False if none was open. */
bool rk_core_leave(struct rk_record *record, const struct rk_note_sink *notes);
/* False if there was nothing to lift or accept. */
bool rk_core_resume(struct rk_record *record, int64_t now, bool accept_checkpoint, const struct rk_note_sink *notes);
