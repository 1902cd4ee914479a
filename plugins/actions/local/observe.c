/* Where a run stands. Several rekindle processes may look at one, and only its parent learns how it ended. */
#include "local.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Kept apart from the journal: another process may replace a run there before its parent has seen it end. */
struct child {
	struct child *next;
	char run_id[RK_ID_SIZE];
	char job[];
};

static struct child *children;
static pthread_mutex_t children_lock = PTHREAD_MUTEX_INITIALIZER;

void child_add(struct rk_task *task, const char *run_id)
{
	size_t size = strlen(rk_job(task)->name) + 1;
	struct child *child = malloc(sizeof(*child) + size);

	if (!child)
		abort();
	RK_COPY(child->run_id, run_id);
	rk_copy(child->job, size, rk_job(task)->name);
	pthread_mutex_lock(&children_lock);
	child->next = children;
	children = child;
	pthread_mutex_unlock(&children_lock);
}

static bool is_known(const struct rk_watched *job, const char *run_id)
{
	return rk_is_among(job->known, job->known_count, run_id);
}

/* True if nothing is left of the run. Until then its leader stays a zombie, which keeps the pid from being reused. */
static bool reap(struct rk_task *task, const char *run_id)
{
	struct session session;
	siginfo_t end;

	if (session_of(task, run_id, &session) < 0 || session.member.pid)
		return false;
	if (session.leader.pid)
		waitid(P_PIDFD, (id_t)session.leader.handle, &end, WEXITED | WNOHANG);
	return true;
}

static void reap_children(struct rk_task *task, const struct rk_watched *job)
{
	pthread_mutex_lock(&children_lock);
	for (struct child **link = &children, *child; (child = *link);) {
		if (rk_equal(child->job, rk_job(task)->name) && !is_known(job, child->run_id) &&
		    reap(task, child->run_id)) {
			*link = child->next;
			free(child);
		} else {
			link = &child->next;
		}
	}
	pthread_mutex_unlock(&children_lock);
}

/* Of a leader that is dead. */
static struct ending ending_of(struct rk_task *task, const char *run_id, const struct process *leader)
{
	struct ending ending = ending_recall(task, run_id);
	siginfo_t end = { 0 };

	if (ending.kind != ENDING_UNKNOWN || !leader->pid ||
	    waitid(P_PIDFD, (id_t)leader->handle, &end, WEXITED | WNOHANG | WNOWAIT) < 0 || !end.si_pid)
		return ending;
	ending = (struct ending){ end.si_code == CLD_EXITED ? ENDING_EXIT : ENDING_SIGNAL, end.si_status };
	ending_remember(task, run_id, ending);
	return ending;
}

static enum rk_outcome outcome_of(struct ending ending)
{
	if (ending.kind == ENDING_STOPPED)
		return RK_CANCELLED;
	return ending.kind == ENDING_EXIT && ending.number == 0 ? RK_SUCCEEDED : RK_FAILED;
}

/* Fills in how the run with this id stands, and asks to be woken when that may have changed. */
static int look_at(struct rk_task *task, struct rk_run *run)
{
	struct session session;
	int result = session_of(task, run->id, &session);

	if (result < 0)
		return result;
	int wake = session.member.pid ? fcntl(session.member.handle, F_DUPFD_CLOEXEC, 0) : -1;
	if (wake >= 0)
		rk_wake_on(task, wake);
	run->phase = RK_RUNNING;
	if (session.leader_lives)
		return 0;

	struct ending ending = ending_of(task, run->id, &session.leader);
	run->outcome = outcome_of(ending);
	/* A launcher that exits in success has left the work to its children. */
	run->lingers = session.member.pid && run->outcome == RK_FAILED;
	if (run->lingers)
		run->phase = RK_ENDING;
	if (!session.member.pid)
		run->phase = RK_ENDED;
	return 0;
}

static struct rk_run run_of(const struct launch *launch)
{
	struct rk_run run = { .started_at = launch->at };

	RK_COPY(run.id, launch->run_id);
	return run;
}

/* Of a run that the journal does not count as live: only proof may bring it back. */
static bool is_doubtful(struct rk_task *task, const char *run_id)
{
	struct session session;
	int result = session_of(task, run_id, &session);

	return result == -EREMOTE || (result == 0 && session.member.pid && session_is_ours(task, &session) == 0);
}

/* The journal lacks the latest run if rekindle was killed as it started it, or after `--skip run`. */
static int observe_latest(struct rk_task *task, struct rk_watched *job, bool thorough)
{
	const struct rk_run *last = &rk_job(task)->run;
	struct launch launch = launch_recall(task);
	struct rk_run run = run_of(&launch);

	if (!run.id[0] || is_known(job, run.id) || is_doubtful(task, run.id))
		return 0;
	int result = look_at(task, &run);
	if (result == 0 && run.phase != RK_ENDED)
		rk_observed(job, &run);
	else if (result == 0 && thorough)
		rk_observed(job, last->phase == RK_ENDED && rk_equal(last->id, run.id) ? last : &run);
	return result;
}

static int observe_job(struct rk_task *task, struct rk_watched *job, bool thorough)
{
	for (size_t i = 0; i < job->known_count; i++) {
		struct rk_run run = job->known[i];
		int result = look_at(task, &run);
		if (result < 0)
			return result;
		if (run.phase == RK_ENDED) {
			run.ended_at = rk_now();
			reap(task, run.id);
		} else if (!thorough && !rk_job(task)->dry_run) {
			log_trim(task, job->settings);
		}
		rk_observed(job, &run);
	}
	return observe_latest(task, job, thorough);
}

int local_observe(struct rk_task *task, struct rk_watched *jobs, size_t count, bool thorough)
{
	for (struct rk_watched *job = jobs; job < jobs + count; job++) {
		rk_turn_to(task, job);
		void *mark = rk_mark(task);
		int result = observe_job(task, job, thorough);
		if (result < 0) {
			job->error = rk_format(task, "%s", rk_error(task));
			continue;
		}
		reap_children(task, job);
		rk_release(task, mark);
	}
	return 0;
}

/* A command is let run only once its launch is on disk, so a key that is not remembered ran nothing. */
int local_find(struct rk_task *task, const void *settings, const struct rk_intent *intent, struct rk_found *found)
{
	struct launch launch = launch_recall(task);

	found->never = !rk_equal(launch.key, intent->key);
	if (!found->never)
		found->runs[found->run_count++] = run_of(&launch);
	return 0;
}
