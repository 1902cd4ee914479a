/* A run is a session of processes, led by the command that was started. */
#pragma once

#include <rekindle/plugin.h>

#include <limits.h>
#include <sys/types.h>

/* Set in the job's environment, to its name. */
#define JOB_VARIABLE "REKINDLE_JOB"

struct settings {
	const char *const *command;
	const char *directory;
	const cJSON *environment;
	const char *log;
	int64_t stop_timeout;
};

/* command.c: what is to be run. */

struct command {
	const char *program; /* an absolute path */
	const char *const *arguments;
	const char **environment;
	const char *directory;
};

int command_check_settings(struct rk_task *task, void *settings);
int command_prepare(struct rk_task *task, const struct settings *settings, struct command *command);

/* process.c: what the kernel says. A run's id names its leader for good, whoever has the pid later. */

struct process {
	pid_t pid;
	int handle; /* a pidfd that the task owns */
};

struct session {
	pid_t id;
	struct process leader; /* pid 0 once it has been reaped */
	bool leader_lives;
	struct process member; /* one that lives, the leader if it can be; pid 0 if all are dead */
};

int run_id_of(struct rk_task *task, pid_t leader, char id[RK_ID_SIZE]);
/* -EREMOTE for a run of another host. */
int session_of(struct rk_task *task, const char *run_id, struct session *session);
/* 1 if that is certain. Once its leader is reaped, a session's number may pass to strangers while nobody watches. */
int session_is_ours(struct rk_task *task, const struct session *session);
/* Calls visit on each living process of the session until it returns other than 0, and returns that. */
typedef int process_visitor(struct rk_task *task, const struct process *process, void *context);
int session_visit(struct rk_task *task, pid_t session, process_visitor *visit, void *context);
int session_any_member(struct rk_task *task, pid_t session, struct process *member);
bool process_ends_within(const struct process *process, int64_t time);

/* memory.c: what is kept of the latest run. */

struct launch {
	const char *key, *run_id, *log; /* empty if nothing is remembered */
	int64_t at, log_offset;
};

struct ending {
	enum {
		ENDING_UNKNOWN,
		ENDING_EXIT,
		ENDING_SIGNAL,
		ENDING_STOPPED, /* by us */
	} kind;
	int number; /* the exit status, or the signal */
};

struct launch launch_recall(struct rk_task *task);
void launch_remember(struct rk_task *task, const struct launch *launch);
struct ending ending_recall(struct rk_task *task, const char *run_id);
void ending_remember(struct rk_task *task, const char *run_id, struct ending ending);

/* log.c */

const char *log_path(struct rk_task *task, const struct settings *settings);
/* Returns a locked descriptor for a new run, and sets `log_offset`. -EWOULDBLOCK while an earlier run has the file. */
int log_open(struct rk_task *task, struct launch *launch);
void log_trim(struct rk_task *task, const struct settings *settings);
int log_add_evidence(struct rk_task *task, const struct launch *launch);

/* observe.c */

/* The run's leader is a child of this process, which must reap it. */
void child_add(struct rk_task *task, const char *run_id);
int local_observe(struct rk_task *task, struct rk_watched *jobs, size_t count, bool thorough);
int local_find(struct rk_task *task, const void *settings, const struct rk_intent *intent, struct rk_found *found);

/* start.c and stop.c */

enum rk_delivery local_start(struct rk_task *task, const void *settings, const struct rk_intent *intent,
			     struct rk_run *run);
enum rk_delivery local_stop(struct rk_task *task, const void *settings, const struct rk_run *run);

/* describe.c */

int local_describe(struct rk_task *task, const void *settings, struct rk_description *description);
