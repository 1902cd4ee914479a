/* A job's record on its way to and from the journal, off the loop. */
#include "base/log.h"
#include "base/memory.h"
#include "engine/parts.h"

#define LOCK_RETRY 200

struct saving {
	struct rk_work work;
	struct rk_task task;
	struct rk_job *job;
	struct rk_stored *stored; /* made when its turn comes: a whole fleet may be waiting */
	struct rk_commit commit;
	int64_t collected;
	bool wants_lock, locked;
	int result;
};

void job_take_note(void *context, const struct rk_note *note)
{
	struct rk_job *job = context;
	entries_append(&job->notes, job_entry(job, note));
}

/* An entry's id is the journal's to give, so until then it marks those that are logged. */
void job_log_notes(struct rk_job *job)
{
	for (struct rk_entry *entry = job->notes; entry; entry = entry->next) {
		if (!entry->id)
			rk_log(entry->severity, entry->job, "%s", entry->text);
		entry->id = -1;
	}
}

void job_drop_notes(struct rk_job *job)
{
	entries_free(job->notes);
	job->notes = NULL;
}

void job_complain(struct rk_job *job, enum rk_severity severity, const char *text)
{
	if (rk_equal(job->last_complaint, text))
		return;
	rk_replace(&job->last_complaint, text);
	rk_log(severity, job->config->name, "%s", text);
}

void job_adopt_record(struct rk_job *job, const struct rk_stored *stored)
{
	rk_core_reload(&job->core, &stored->record);
	job->engine->record_changes++;
	job->version = job->newest_version = stored->version;
	job->dirty = job->stale = job->finishing = false;
	job_drop_notes(job);
}

static void begin(struct rk_work *work)
{
	struct saving *saving = RK_CONTAINER(work, struct saving, work);
	const struct rk_job *job = saving->job;

	saving->stored = rk_alloc(&saving->task, sizeof(*saving->stored));
	*saving->stored = (struct rk_stored){ job->config->name, job->version, job->core.record };
}

static struct saving *saving_new(struct rk_job *job, void (*run)(struct rk_work *), void (*done)(struct rk_work *))
{
	struct saving *saving = rk_zeroed(sizeof(*saving));

	saving->work = (struct rk_work){ .begin = begin, .run = run, .done = done };
	saving->job = job;
	saving->locked = job->locked;
	rk_task_begin(&saving->task, RK_READ_LIMIT);
	return saving;
}

static void saving_free(struct saving **saving)
{
	rk_task_end(&(*saving)->task);
	free(*saving);
}
#define autosaving __attribute__((cleanup(saving_free)))

static int take_lock(struct saving *saving)
{
	int result =
		saving->locked ? 0 : rk_journal_lock(&saving->task, saving->job->engine->journal, saving->stored->job);
	saving->locked = !result;
	return result;
}

/* If it failed, what we hold is not what the journal holds, so it is dropped, and read again before anything else. */
static bool went_well(const struct saving *saving)
{
	struct rk_job *job = saving->job;
	int64_t poll = job->config->rules.poll;

	job->locked = saving->locked;
	if (saving->result >= 0)
		return true;
	job->stale = true;
	job->finishing = false;
	job_drop_notes(job);
	if (saving->result == -ESTALE) {
		job_sleep(job, 1);
	} else if (saving->result == -EAGAIN) {
		if (job->request.kind)
			job_complain(job, RK_INFO, "Another rekindle process is acting on this job: waiting for it.");
		job_sleep(job, job->request.kind ? RK_MIN(poll, LOCK_RETRY) : RK_MIN(poll, RK_SECONDS(1)));
	} else {
		rk_autofree char *text =
			rk_printed("Nothing is started or stopped, because %s.", rk_error(&saving->task));
		job_complain(job, RK_URGENT, text);
		*(saving->commit.stored ? &job->unwritten : &job->unread) = true;
		engine_raise_alarm(job->engine, rk_error(&saving->task));
		if (job->engine->listener.journal_failed)
			job->engine->listener.journal_failed(job, text);
		job_sleep(job, poll);
	}
	return false;
}

static void write_record(struct rk_work *work)
{
	struct saving *saving = RK_CONTAINER(work, struct saving, work);

	saving->commit.stored = saving->stored;
	if (!(saving->result = take_lock(saving)))
		saving->result = rk_journal_commit(&saving->task, saving->job->engine->journal, &saving->commit);
}

static void written(struct rk_work *work)
{
	autosaving struct saving *saving = RK_CONTAINER(work, struct saving, work);
	struct rk_job *job = saving->job;

	if (!went_well(saving))
		return;
	job->version = saving->stored->version;
	job->dirty = job->unwritten = false;
	engine_review_alarm(job->engine);
	if (!job->engine->dry_run)
		rk_replace(&job->last_complaint, NULL);
	rk_memory_saved(&job->memory, saving->collected);
	if (job->notes)
		engine_nudge_couriers(job->engine);
	job_log_notes(job);
	job_drop_notes(job);
	job_carry_out(job);
}

void job_commit(struct rk_job *job)
{
	struct saving *saving = saving_new(job, write_record, written);

	job_claim(job);
	saving->commit = (struct rk_commit){ .entries = job->notes, .durable = job->command.kind > RK_FIND };
	saving->collected = rk_memory_collect(&saving->task, &job->memory, job->config->name, &saving->commit);
	rk_pool_submit(&saving->work, "journal", true);
}

static void read_record(struct rk_work *work)
{
	struct saving *saving = RK_CONTAINER(work, struct saving, work);
	struct rk_journal *journal = saving->job->engine->journal;

	if (saving->wants_lock && (saving->result = take_lock(saving)))
		return;
	if (!(saving->result = rk_journal_load(&saving->task, journal, saving->stored->job, saving->stored)))
		saving->result = rk_journal_recall(&saving->task, journal, saving->stored->job, rk_memory_merge,
						   &saving->job->memory);
}

static void was_read(struct rk_work *work)
{
	autosaving struct saving *saving = RK_CONTAINER(work, struct saving, work);
	struct rk_job *job = saving->job;

	if (!went_well(saving))
		return;
	job->unread = false;
	job->unwritten &= saving->stored->version == job->version; /* else another process has done the writing */
	engine_review_alarm(job->engine);
	job_adopt_record(job, saving->stored);
	job_feed(job, &(struct rk_event){ .kind = RK_WOKEN });
}

void job_sync(struct rk_job *job)
{
	struct saving *saving = saving_new(job, read_record, was_read);

	saving->wants_lock = rk_core_request_waits(&job->core, &job->request);
	rk_pool_submit(&saving->work, "journal", true);
}
