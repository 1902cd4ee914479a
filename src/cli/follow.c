#include "cli/follow.h"

#include "base/memory.h"
#include "base/redact.h"
#include "runtime/loop.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_LINE (64 << 10)
#define UNFINISHED_LINE_WAIT 250
#define READER_RETRY 10
#define LAST_READER_WAIT 2000
#define LONGEST_FINISH RK_SECONDS(30)

enum progress {
	CAUGHT_UP,
	MORE_TO_READ,
	LINE_UNFINISHED,
	READER_BEHIND,
};

static struct {
	struct rk_job *job;
	uv_fs_event_t change;
	uv_timer_t again;
	int file;
	off_t offset;
	int64_t unfinished_since; /* steady; 0 if the file ended with a whole line */
	char *ready;              /* redacted, and written up to `written` */
	size_t ready_size, written;
} following = { .file = -1 };

static const char *output_path(struct rk_task *task)
{
	return rk_memory_fact(task, &following.job->memory, "run.log");
}

/* A line with no secret keeps its every byte: colours, and text in any encoding. */
static void put_line(const char *line, FILE *out)
{
	rk_autofree char *clean = rk_redact(line);

	fputs(strstr(clean, "[redacted]") ? clean : line, out);
}

/* `block` has a NUL after its size. Returns how much was taken. Progress bars end their lines with a return. */
static size_t take_lines(char *block, size_t size, bool unfinished_too)
{
	size_t at = 0;

	free(following.ready);
	following.written = 0;
	FILE *out = rk_must(open_memstream(&following.ready, &following.ready_size));
	while (at < size) {
		size_t end = at + strcspn(block + at, "\r\n");
		char ending = block[end];
		if (end == size && (at || !unfinished_too))
			break;
		block[end] = 0;
		put_line(block + at, out);
		if (end < size)
			fputc(ending, out);
		at = RK_MIN(end + 1, size);
	}
	fclose(out);
	return at;
}

/* Only while the reader keeps up: a stuck pipe must not stop the supervision. What nobody can read is dropped. */
static bool write_ready(int patience)
{
	struct pollfd reader = { .fd = STDOUT_FILENO, .events = POLLOUT };

	while (following.written < following.ready_size) {
		if (poll(&reader, 1, patience) <= 0)
			return false;
		ssize_t size = write(STDOUT_FILENO, following.ready + following.written,
				     RK_MIN(following.ready_size - following.written, PIPE_BUF));
		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			return false;
		following.written = size < 0 ? following.ready_size : following.written + (size_t)size;
	}
	return true;
}

/* A secret may be written in two parts, so the end of a line is given a moment to come. */
static enum progress copy_block(bool finishing)
{
	static char block[LONGEST_LINE + 1];
	int patience = finishing ? LAST_READER_WAIT : 0;

	if (!write_ready(patience))
		return READER_BEHIND;
	/* The old part of a long log may have been freed, and would read as zeros. */
	off_t data = lseek(following.file, following.offset, SEEK_DATA);
	following.offset = RK_MAX(following.offset, data);
	ssize_t size = pread(following.file, block, LONGEST_LINE, following.offset);
	if (size <= 0)
		return CAUGHT_UP;
	block[size] = 0;
	if (!following.unfinished_since)
		following.unfinished_since = rk_steady();
	bool waited = rk_steady() - following.unfinished_since >= UNFINISHED_LINE_WAIT;
	size_t taken = take_lines(block, (size_t)size, finishing || waited || size == LONGEST_LINE);
	if (!taken)
		return LINE_UNFINISHED;
	following.offset += (off_t)taken;
	following.unfinished_since = 0;
	return write_ready(patience) ? MORE_TO_READ : READER_BEHIND;
}

static void file_changed(uv_fs_event_t *handle, const char *name, int events, int status)
{
	follow_catch_up();
}

static void try_again(uv_timer_t *timer)
{
	follow_catch_up();
}

/* Where the kernel gives no events, the output still comes at each look at the job. */
static void open_file(const char *path)
{
	if (following.file >= 0)
		close(following.file);
	following.file = open(path, O_RDONLY | O_CLOEXEC);
	following.offset = 0;
	uv_fs_event_stop(&following.change);
	uv_fs_event_start(&following.change, file_changed, path, 0);
}

/* True if the log is new, or has been rotated or emptied. */
static bool turn_to_new_file(void)
{
	rk_autotask struct rk_task scratch = { 0 };
	const char *path = output_path(&scratch);
	struct stat named, opened;

	if (!path || stat(path, &named) < 0)
		return false;
	if (!fstat(following.file, &opened) && opened.st_ino == named.st_ino && opened.st_size >= following.offset)
		return false;
	open_file(path);
	return following.file >= 0;
}

static enum progress advance(bool finishing)
{
	enum progress progress = copy_block(finishing);

	return progress == CAUGHT_UP && turn_to_new_file() ? MORE_TO_READ : progress;
}

/* One block at a turn of the loop, so that a flood of output cannot starve it. */
void follow_catch_up(void)
{
	static const uint64_t pause[] = {
		[MORE_TO_READ] = 1,
		[LINE_UNFINISHED] = UNFINISHED_LINE_WAIT,
		[READER_BEHIND] = READER_RETRY,
	};
	enum progress progress = advance(false);

	if (progress != CAUGHT_UP)
		uv_timer_start(&following.again, try_again, pause[progress], 0);
}

void follow_finish(void)
{
	/* A job that we leave running may write for ever. */
	int64_t deadline = rk_steady() + LONGEST_FINISH;

	while (advance(true) == MORE_TO_READ && rk_steady() < deadline)
		;
}

void follow_output(struct rk_job *job)
{
	following.job = job;
	uv_timer_init(rk_loop(), &following.again);
	uv_fs_event_init(rk_loop(), &following.change);
	/* What earlier runs wrote has been seen. */
	if (turn_to_new_file())
		following.offset = lseek(following.file, 0, SEEK_END);
}
