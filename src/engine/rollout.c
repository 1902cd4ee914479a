/* Gathers the members of a roll-out, from this process's jobs and from what other processes have journalled. */
#include "core/rollout.h"

#include "base/memory.h"
#include "engine/parts.h"
#include "runtime/loop.h"

#include <string.h>

/* A job that this process does not supervise may have been dropped from the configuration, and left as it was. */
#define OUTSIDER_LIFE RK_DAYS(1)
/* Jobs see a registration within moments of each other. */
#define NEARLY RK_SECONDS(5)
#define JOBS_PER_MILLISECOND 50
#define HALT_TOPIC "roll-out"

struct rk_heard {
	struct rk_stored stored;
	struct rk_heard *next;
};

struct ruling {
	enum rk_rollout_word word;
	uint64_t record_changes;
	char other[];
};

struct roll {
	const char *version, *credential_name;
	int64_t now;
	struct rk_member *members;
	const char **names;
	size_t count, self;
};

void engine_hear(struct rk_engine *engine, const struct rk_stored *stored)
{
	if (!stored->record.renewal.version[0])
		return;
	struct rk_heard *heard = rk_map_get(&engine->heard_by_name, stored->job);
	if (!heard) {
		heard = rk_zeroed(sizeof(*heard));
		heard->stored.job = rk_duplicate(stored->job);
		heard->next = engine->heard;
		rk_map_put(&engine->heard_by_name, stored->job, engine->heard = heard);
	}
	if (stored->version > heard->stored.version) {
		engine->record_changes++;
		heard->stored.version = stored->version;
		heard->stored.record = stored->record;
	}
}

static const struct rk_record *newest_record(const struct rk_job *job)
{
	const struct rk_heard *heard =
		job->newest_version > job->version ? rk_map_get(&job->engine->heard_by_name, job->config->name) : NULL;
	return heard && heard->stored.version > job->version ? &heard->stored.record : &job->core.record;
}

/* A place is given up only once the journal says so: after a crash, the job goes on from what is there. */
static enum rk_trial trial_of(const struct rk_job *job, const struct rk_job *asker, const struct roll *roll)
{
	enum rk_trial trial = rk_trial_of(newest_record(job), roll->version, roll->now);

	if (trial != RK_UNTRIED || !job->dirty || job == asker)
		return trial;
	const struct rk_heard *heard = rk_map_get(&job->engine->heard_by_name, job->config->name);
	return heard ? rk_trial_of(&heard->stored.record, roll->version, roll->now) : trial;
}

static bool is_ready(const struct rk_job *job, const struct roll *roll)
{
	const struct rk_reading *renewal = job_reading_due(job, RK_RENEWAL);

	return renewal && rk_equal(renewal->current_credential, roll->version) &&
	       renewal->ready_at <= roll->now + NEARLY && job->core.record.run_count == 1 &&
	       !job->core.record.want.trigger && rk_record_live_runs(&job->core.record) &&
	       !rk_record_paused(&job->core.record, roll->now) && rk_schedule_open(&job->config->schedule, roll->now);
}

static bool is_unheard(const struct rk_job *job, const struct roll *roll)
{
	const char *error;

	for (size_t i = 0; i < job->config->detector_count; i++) {
		const struct rk_reading *reading = &job->readings[i];
		if ((reading->busy || reading->turn_at > rk_steady()) && !reading->error &&
		    rk_equal(reading->credential_name, roll->credential_name) && reading->due != RK_RENEWAL &&
		    !rk_equal(reading->current_credential, roll->version))
			return true;
	}
	return rk_steady() < job->engine->opened_at + RK_READ_LIMIT && !rk_job_has_readings(job, &error);
}

static void enrol(struct roll *roll, const char *name, struct rk_member member)
{
	roll->names[roll->count] = name;
	roll->members[roll->count++] = member;
}

static void gather(struct rk_task *task, const struct rk_job *self, struct roll *roll)
{
	const struct rk_engine *engine = self->engine;
	size_t most = engine->job_count + engine->heard_by_name.count;
	const struct rk_job *job;

	roll->members = rk_alloc(task, most * sizeof(*roll->members));
	roll->names = rk_alloc(task, most * sizeof(*roll->names));
	TAILQ_FOREACH(job, &engine->jobs, link) {
		bool able = !job->finished && !job->stale && !job->core.blind_since;
		if (job == self)
			roll->self = roll->count;
		enrol(roll, job->config->name,
		      (struct rk_member){ .trial = trial_of(job, self, roll),
					  .ready = able && is_ready(job, roll),
					  .unheard = able && is_unheard(job, roll),
					  .committed_at = job->committed_at });
	}
	for (const struct rk_heard *heard = engine->heard; heard; heard = heard->next)
		if (!rk_map_get(&engine->jobs_by_name, heard->stored.job) &&
		    roll->now - heard->stored.record.renewal.since < OUTSIDER_LIFE)
			enrol(roll, heard->stored.job,
			      (struct rk_member){
				      .trial = rk_trial_of(&heard->stored.record, roll->version, roll->now) });
}

/* A wait that is out of date costs a poll, unless the command has done with the other job and would take it as final.
 */
static bool holds_for(const struct ruling *ruling, const struct rk_job *job)
{
	const struct rk_job *other = rk_map_get(&job->engine->jobs_by_name, ruling->other);

	if (ruling->word != RK_GO && other)
		return other != job && !other->finished;
	return other != job && ruling->record_changes == job->engine->record_changes;
}

/*
 * A roll looks at every job, and every job may be asking. So an answer serves other untried jobs too, for a moment
 * that grows with the fleet, as a roll does.
 */
static enum rk_rollout_word decide(struct rk_task *task, struct rk_job *job, struct roll *roll, bool expired,
				   const char **other)
{
	struct rk_engine *engine = job->engine;
	const char *key = rk_format(task, "%d %s", expired, roll->version);
	bool untried = trial_of(job, job, roll) == RK_UNTRIED;

	if (uv_now(rk_loop()) > engine->rulings_until) {
		rk_map_clear(&engine->rulings, free);
		engine->rulings_until = uv_now(rk_loop()) + engine->job_count / JOBS_PER_MILLISECOND;
	}
	struct ruling *ruling = rk_map_get(&engine->rulings, key);
	if (ruling && untried && holds_for(ruling, job)) {
		*other = ruling->other;
		return ruling->word;
	}

	gather(task, job, roll);
	struct rk_rollout_answer answer = rk_rollout_decide(roll->members, roll->count, roll->self, expired);
	*other = roll->names[answer.other];
	if (untried && answer.for_any) {
		size_t size = strlen(*other) + 1;
		free(ruling);
		ruling = rk_zeroed(sizeof(*ruling) + size);
		*ruling = (struct ruling){ answer.word, engine->record_changes };
		memcpy(ruling->other, *other, size);
		rk_map_put(&engine->rulings, key, ruling);
	}
	return answer.word;
}

const char *job_await_turn(struct rk_task *task, struct rk_job *job, const char *version, bool expired)
{
	struct roll roll = { .version = version,
			     .credential_name = job_reading_due(job, RK_RENEWAL)->credential_name,
			     .now = rk_now() };
	const char *name;
	enum rk_rollout_word word = decide(task, job, &roll, expired, &name);
	struct rk_job *other = rk_map_get(&job->engine->jobs_by_name, name);

	if (word == RK_GO)
		return NULL;
	job->turn =
		(struct rk_turn){ .halted = word == RK_HALT, .coming = word != RK_HALT && other && !other->finished };
	/* Naming the other job would cost every waiting job a write each time that it changes. */
	if (word == RK_AWAIT_TURN)
		return "its turn among the jobs on the same credential";

	const char *advice =
		rk_format(task, "The roll-out goes on when %s recovers, or after `rekindle pause %s`", name, name);
	if (other)
		job_set_alert(other, HALT_TOPIC, RK_URGENT,
			      rk_format(task,
					"This job has not come back from its restart on the version %s, so the other "
					"jobs on that credential are left on the old one, until it expires. %s.",
					version, advice));
	return rk_format(task, "because %s has not come back on the new version. %s", name, advice);
}

void job_review_trial(struct rk_job *job)
{
	const struct rk_record *record = &job->core.record;

	if (record->renewal.version[0] && rk_trial_of(record, record->renewal.version, rk_now()) != RK_TRIAL_FAILED)
		job_set_alert(job, HALT_TOPIC, RK_INFO, NULL);
}
