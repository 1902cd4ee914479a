/* All that the journal keeps of a job's state: enough for another process to finish what this one began. */
#pragma once

#include <rekindle/model.h>

#define RK_REASON_SIZE 600
#define RK_NOTE_SIZE 2000 /* the history has room for more of a reason than the record has */
#define RK_LABEL_SIZE 120
#define RK_FOREVER INT64_MAX

/* A moment by a clock that cannot jump, so that no grace is cut short. All zero: nothing is open. */
struct rk_stamp {
	int64_t boot;
	int64_t steady;
};

struct rk_tracked_run {
	struct rk_run run;
	bool ours;    /* provably started by us */
	bool replace; /* the wanted restart or stop is to end it */
	int cancels;  /* journalled and not refused: only then is its cancellation ours */
	bool cancel_accepted;
	int64_t cancelled_at;
};

enum rk_hold_kind {
	RK_NOT_HELD,
	RK_HELD_REFUSED,
	RK_HELD_UNKNOWN,
	RK_HELD_CREDENTIAL,
	RK_HELD_PLATFORM, /* the next move is the platform's */
	RK_HELD_PERSON,   /* the only kind that does not clear by itself */
};

struct rk_record {
	/* The first is the job's run, live or not. Any others are live beside it. */
	struct rk_tracked_run runs[RK_MAX_RUNS];
	int run_count;
	bool seen;
	bool dormant;                     /* never ran, or long down when first seen: only a person starts it */
	char credential[RK_VERSION_SIZE]; /* that the run holds, where we know */
	char host[RK_LABEL_SIZE];         /* that alone looks after the job; empty if any may */
	int64_t taken_at;                 /* when we learned of the run */
	int64_t restarted_at;             /* when a restart last gave a new run */
	int64_t down_since;               /* 0 while a run is live */
	struct rk_stamp ended;            /* when we learned of its end */
	int64_t epoch;                    /* of the plugins' memory */

	struct {
		bool pending;     /* up, no batch yet */
		int64_t baseline; /* batches committed when the old run was dead, plus one; 0 if not known */
		int64_t outage_began;
		int64_t at;
		int64_t mark; /* batches committed when it had lasted `healthy_after`, plus one */
	} recovery;

	/* The last restart for a renewed credential, which tells the other jobs on it whether to follow. */
	struct {
		char version[RK_VERSION_SIZE];
		int64_t since;
		bool claimed; /* its place, since it was last held */
		bool quiet;   /* its new run was seen live, with no batch, after `healthy_after` */
		bool failed;  /* and the job has not recovered since */
	} renewal;

	struct {
		enum rk_trigger trigger;
		bool begun; /* something was changed on the platform for it */
		int64_t since;
		char skip[RK_LABEL_SIZE]; /* names of checks, between commas */
	} want;
	bool first_run;

	struct {
		char key[RK_KEY_SIZE]; /* open while set */
		int64_t since;
		int sends; /* that may have taken effect */
		struct rk_stamp sent;
		char credential[RK_VERSION_SIZE];
		char lapsed_key[RK_KEY_SIZE]; /* of the last intent that ran out of grace */
		int64_t lapsed_since;
	} start;

	struct {
		bool ours;
		struct rk_stamp suspending, lifting; /* requests that may yet land */
	} suspension;

	struct {
		bool diagnosed;
		char cause[RK_CAUSE_SIZE];
		enum rk_policy policy;
		char fix[RK_REASON_SIZE / 2];
	} failure;

	struct {
		int streak;       /* starts since the job was last healthy */
		int spent;        /* those of them that count against the budget */
		int64_t once_for; /* the baseline at the last "restart once" */
		int64_t not_before;
	} backoff;

	struct {
		enum rk_hold_kind kind;
		int64_t since;
		char subject[RK_CAUSE_SIZE]; /* the check or cause: a new subject is news */
		char reason[RK_REASON_SIZE];
	} hold;

	struct {
		int64_t until; /* 0 if not paused */
		bool by_stop;
		char reason[RK_LABEL_SIZE];
	} pause;

	struct {
		bool outage, second_run, blind, flapping; /* open alerts */
		int64_t reminded_at;
		int64_t blind_reminder; /* when the next is due */
	} alerts;
};

enum rk_state {
	RK_STATE_UNSEEN,
	RK_STATE_RUNNING,
	RK_STATE_CONFIRMING,
	RK_STATE_RESTARTING,
	RK_STATE_HELD,
	RK_STATE_DOWN,
	RK_STATE_PAUSED,
};

enum rk_state rk_record_state(const struct rk_record *record, int64_t now);
int rk_record_live_runs(const struct rk_record *record);
bool rk_record_paused(const struct rk_record *record, int64_t now);
/* A restart or stop is under way: its process keeps the job's lock between steps. */
bool rk_record_in_flight(const struct rk_record *record);
bool rk_skips(const char *skip, const char *check); /* `skip` is names between commas, or NULL */

/* Each list ends with NULL. These words are stored in journals. */
extern const char *const rk_state_names[];
extern const char *const rk_phase_names[];
extern const char *const rk_outcome_names[];
extern const char *const rk_trigger_names[];
extern const char *const rk_policy_names[];
extern const char *const rk_hold_names[];
extern const char *const rk_severity_names[];
