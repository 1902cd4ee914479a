#include "cli/attendance.h"

#include "base/log.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int open_file(struct invocation *cli, int flags)
{
	return open(rk_format(&cli->task, "%s/attendance", cli->config.state_dir), O_RDONLY | O_CLOEXEC | flags, 0600);
}

/* Without a name it covers every job. */
static struct flock range_of(const char *job, short type)
{
	return (struct flock){ .l_type = type, .l_start = job ? (off_t)(rk_hash(job) >> 2) : 0, .l_len = job != NULL };
}

/* One lock for several jobs, since the kernel keeps a file's locks in a list. A reload may add jobs to `watch`. */
void attend(struct invocation *cli)
{
	bool only_one = cli->job_count == 1 && cli->command != &watch_command;
	struct flock range = range_of(only_one ? cli->jobs[0]->name : NULL, F_RDLCK);

	if (cli->engine.dry_run || rk_journal_is_shared(cli->engine.journal))
		return;
	int file = open_file(cli, O_CREAT);
	if (file < 0 || fcntl(file, F_SETLK, &range) < 0)
		rk_log(RK_WARNING, NULL, "Cannot lock %s/attendance, so `status` may say that nobody is at work: %s.",
		       cli->config.state_dir, strerror(errno));
}

bool is_unattended(struct invocation *cli, const char *job)
{
	struct flock range = range_of(job, F_WRLCK);
	int file = rk_journal_is_shared(cli->engine.journal) ? -1 : open_file(cli, 0);

	if (file < 0)
		return false;
	bool unattended = !fcntl(file, F_GETLK, &range) && range.l_type == F_UNLCK;
	close(file);
	return unattended;
}
