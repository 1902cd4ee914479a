/* The file that the job writes its output to. */
#include "local.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROTATE_LOG_AT ((off_t)16 << 20)
#define KEPT_TAIL ((off_t)32 << 20)

const char *log_path(struct rk_task *task, const struct settings *settings)
{
	const struct rk_job_view *job = rk_job(task);

	return settings->log ? settings->log
			     : rk_format(task, "%s/%s.log", job->state_directory, rk_url_encode(task, job->name));
}

/*
 * The job outlives us, so it writes to a file. It inherits the lock with it, which gives away a writer that no look at
 * the session can see: one that has left it, or that runs in another container.
 */
static int open_locked(struct rk_task *task, const char *path, struct stat *status)
{
	int log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);

	if (log < 0)
		return rk_fail(task, errno, "cannot write the job's log %s: %s", path, strerror(errno));
	if (fstat(log, status) == 0 && (!S_ISREG(status->st_mode) || flock(log, LOCK_EX | LOCK_NB) == 0))
		return log;
	int error = errno;
	close(log);
	if (error != EWOULDBLOCK)
		return rk_fail(task, error, "cannot lock the job's log %s: %s", path, strerror(error));
	return rk_fail(task, error,
		       "a process of an earlier run still has %s as its output, and may still be writing data. "
		       "`fuser -v` on that file names it: end it",
		       path);
}

int log_open(struct rk_task *task, struct launch *launch)
{
	struct stat status = { 0 }, name;
	int log = open_locked(task, launch->log, &status);

	if (log >= 0 && lstat(launch->log, &name) == 0 && name.st_size >= ROTATE_LOG_AT &&
	    rename(launch->log, rk_format(task, "%s.1", launch->log)) == 0) {
		close(log);
		log = open_locked(task, launch->log, &status);
	}
	launch->log_offset = status.st_size;
	return log;
}

static bool is_overgrown(const struct stat *log)
{
	return S_ISREG(log->st_mode) && log->st_size > KEPT_TAIL && log->st_blocks * S_BLKSIZE > 2 * KEPT_TAIL;
}

/*
 * A hole frees the disk and moves no byte, so the job and whoever follows the file go on undisturbed. A log that a
 * person named is theirs to rotate, and so is one on a file system that has no holes.
 */
void log_trim(struct rk_task *task, const struct settings *settings)
{
	const char *path = log_path(task, settings);
	struct stat status;

	if (settings->log || lstat(path, &status) < 0 || !is_overgrown(&status))
		return;
	int log = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (log < 0)
		return;
	/* Looked at again, since a start may have put a new file in its place. */
	if (fstat(log, &status) == 0 && is_overgrown(&status))
		fallocate(log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (status.st_size - KEPT_TAIL) / status.st_blksize * status.st_blksize);
	close(log);
}

/* After months a hole can be terabytes long. */
static off_t past_hole(const char *path, off_t offset)
{
	int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log < 0)
		return offset;
	off_t data = lseek(log, offset, SEEK_DATA);
	close(log);
	return RK_MAX(data, offset);
}

int log_add_evidence(struct rk_task *task, const struct launch *launch)
{
	struct stat log;

	if (stat(launch->log, &log) < 0)
		return rk_fail(task, errno, "cannot read %s: %s", launch->log, strerror(errno));
	if (!S_ISREG(log.st_mode))
		return 0;
	/* A log that has shrunk was rotated while the run wrote it. */
	off_t offset = past_hole(launch->log, log.st_size < launch->log_offset ? 0 : launch->log_offset);
	rk_add_evidence(task, &(struct rk_evidence){ .name = launch->log, .path = launch->log, .offset = offset });
	return 0;
}
