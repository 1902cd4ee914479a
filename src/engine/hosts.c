/* In a shared journal, a job that runs on rekindle's own host belongs to the host that last set out to start it. */
#include "engine/parts.h"

#include <sys/utsname.h>

static bool is_bound(const struct rk_job *job)
{
	return job->config->action.plugin->host_bound && rk_journal_is_shared(job->engine->journal);
}

const char *rk_job_elsewhere(struct rk_task *task, const struct rk_job *job)
{
	const char *host = job->core.record.host;
	struct utsname names;

	/* With `--skip run` a person vouches that the other host's run is dead. */
	if (!*host || !is_bound(job) || uname(&names) || rk_equal(host, names.nodename) ||
	    rk_skips(job->request.skip, "run"))
		return NULL;
	return rk_format(task,
			 "The job runs on the host %s, and only rekindle on that host looks after it. If that host is "
			 "gone for good, `rekindle restart %s --skip run` moves the job here.",
			 host, job->config->name);
}

void job_claim(struct rk_job *job)
{
	struct rk_record *record = &job->core.record;
	struct utsname names;

	if (is_bound(job) && record->want.trigger && record->want.trigger != RK_STOP && !uname(&names))
		RK_COPY(record->host, names.nodename);
}

bool job_stand_aside(struct rk_job *job)
{
	rk_autotask struct rk_task scratch = { 0 };
	const char *elsewhere = rk_job_elsewhere(&scratch, job);

	if (!elsewhere)
		return false;
	job_complain(job, RK_INFO, elsewhere);
	if (job->engine->listener.journal_failed)
		job->engine->listener.journal_failed(job, elsewhere);
	/* So that the record is read at each poll: the job may come back. */
	job->stale = true;
	job_sleep(job, job->config->rules.poll);
	return true;
}
