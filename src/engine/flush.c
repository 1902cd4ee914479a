/* What needs no lock, memory and detectors' alerts, is written for many jobs at a time. */
#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/redact.h"
#include "engine/parts.h"

#include <string.h>

#define FLUSH_DELAY 250
#define SHARED_FLUSH_DELAY RK_SECONDS(2) /* each write is paid for, and every replica has to read it */
#define RETRY_DELAY RK_SECONDS(10)

struct flushed_job {
	struct rk_job *job;
	int64_t collected;
	struct flushed_job *next;
};

struct flush {
	struct rk_work work;
	struct rk_task task;
	struct rk_engine *engine;
	struct rk_commit commit;
	struct flushed_job *jobs;
	int result;
};

struct rk_entry *job_entry(struct rk_job *job, const struct rk_note *note)
{
	rk_autotask struct rk_task scratch = { 0 };
	const struct rk_record *record = &job->core.record;
	const char *fix = record->failure.fix[0] ? strstr(note->text, record->failure.fix) : NULL;
	struct rk_entry *entry = rk_zeroed(sizeof(*entry));

	*entry = (struct rk_entry){
		.time = rk_now(),
		.job = rk_duplicate(job->config->name),
		.event = rk_duplicate(note->event),
		.topic = rk_duplicate(note->topic),
		.text = rk_redact(note->text),
		.cause = rk_duplicate(record->failure.diagnosed ? record->failure.cause : NULL),
		.link = rk_duplicate(rk_memory_fact(&scratch, &job->memory, "run.url")),
		.advice = fix ? rk_redact(fix) : NULL,
		.severity = note->severity,
		.resolves = note->resolves,
	};
	return entry;
}

void entries_append(struct rk_entry **list, struct rk_entry *entries)
{
	while (*list)
		list = &(*list)->next;
	*list = entries;
}

void entries_free(struct rk_entry *entry)
{
	for (struct rk_entry *next; entry; entry = next) {
		const char *strings[] = { entry->job,   entry->event, entry->topic,  entry->text,
					  entry->cause, entry->link,  entry->advice, entry->source };
		for (size_t i = 0; i < RK_COUNT(strings); i++)
			free((char *)strings[i]);
		next = entry->next;
		free(entry);
	}
}

void engine_add_loose_entry(struct rk_engine *engine, struct rk_entry *entry)
{
	entries_append(engine->last_loose_entry ? &engine->last_loose_entry : &engine->loose_entries, entry);
	engine->last_loose_entry = entry;
}

static void collect(struct flush *flush)
{
	struct rk_engine *engine = flush->engine;

	rk_task_begin(&flush->task, RK_READ_LIMIT);
	flush->commit.entries = engine->loose_entries;
	engine->loose_entries = engine->last_loose_entry = NULL;
	for (struct rk_job *job; (job = TAILQ_FIRST(&engine->to_flush));) {
		struct flushed_job *flushed = rk_alloc(&flush->task, sizeof(*flushed));
		TAILQ_REMOVE(&engine->to_flush, job, flush_link);
		job->awaits_flush = false;
		*flushed = (struct flushed_job){
			job, rk_memory_collect(&flush->task, &job->memory, job->config->name, &flush->commit),
			flush->jobs
		};
		flush->jobs = flushed;
	}
}

static void write_all(struct rk_work *work)
{
	struct flush *flush = RK_CONTAINER(work, struct flush, work);
	flush->result = rk_journal_commit(&flush->task, flush->engine->journal, &flush->commit);
}

static uint64_t flush_delay(const struct rk_engine *engine)
{
	return rk_journal_is_shared(engine->journal) ? SHARED_FLUSH_DELAY : FLUSH_DELAY;
}

static void start_flush(uv_timer_t *timer);

static void all_written(struct rk_work *work)
{
	rk_autofree struct flush *flush = RK_CONTAINER(work, struct flush, work);
	struct rk_engine *engine = flush->engine;

	engine->flushing = false;
	engine->unflushed = flush->result < 0;
	engine_review_alarm(engine);
	if (flush->result < 0) {
		engine_raise_alarm(engine, rk_error(&flush->task));
		rk_log(RK_URGENT, NULL, "What was seen cannot be saved, because %s.", rk_error(&flush->task));
		entries_append(&flush->commit.entries, engine->loose_entries);
		engine->loose_entries = flush->commit.entries;
	} else if (flush->commit.entries) {
		engine_nudge_couriers(engine);
		entries_free(flush->commit.entries);
	}
	for (const struct flushed_job *flushed = flush->jobs; flushed; flushed = flushed->next) {
		rk_memory_saved(&flushed->job->memory, flush->result < 0 ? 0 : flushed->collected);
		job_flush_soon(flushed->job);
	}
	if (!TAILQ_EMPTY(&engine->to_flush) || engine->loose_entries)
		uv_timer_start(&engine->flush_timer, start_flush, flush->result < 0 ? RETRY_DELAY : flush_delay(engine),
			       0);
	rk_task_end(&flush->task);
}

static void start_flush(uv_timer_t *timer)
{
	struct flush *flush = rk_zeroed(sizeof(*flush));

	flush->work = (struct rk_work){ .run = write_all, .done = all_written };
	flush->engine = timer->data;
	flush->engine->flushing = true;
	collect(flush);
	rk_pool_submit(&flush->work, "journal", false);
}

void job_flush_soon(struct rk_job *job)
{
	struct rk_engine *engine = job->engine;

	if (job->awaits_flush || !rk_memory_unsaved(&job->memory))
		return;
	job->awaits_flush = true;
	TAILQ_INSERT_TAIL(&engine->to_flush, job, flush_link);
	if (!engine->flushing && !uv_is_active((uv_handle_t *)&engine->flush_timer))
		uv_timer_start(&engine->flush_timer, start_flush, flush_delay(engine), 0);
}

static void flush_all(struct rk_engine *engine)
{
	struct rk_job *job;

	while (engine->flushing)
		uv_run(engine->flush_timer.loop, UV_RUN_ONCE);
	TAILQ_FOREACH(job, &engine->jobs, link)
		job_flush_soon(job);
	if (TAILQ_EMPTY(&engine->to_flush) && !engine->loose_entries)
		return;
	uv_timer_stop(&engine->flush_timer);
	start_flush(&engine->flush_timer);
	while (engine->flushing)
		uv_run(engine->flush_timer.loop, UV_RUN_ONCE);
}

void rk_engine_close(struct rk_engine *engine)
{
	engine->closing = true;
	flush_all(engine);
	engine_finish_couriers(engine);
	rk_journal_leave(engine->journal);
}
