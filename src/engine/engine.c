/* The engine's beginning and end. */
#include "base/memory.h"
#include "base/text.h"
#include "engine/parts.h"
#include "runtime/files.h"
#include "runtime/loop.h"

#include <string.h>

/* Without one, every stamp counts as another host's, which only makes graces longer. */
static int64_t boot_id(struct rk_task *task)
{
	char *text;
	size_t size;
	uint64_t id;

	if (rk_read_file(task, "/proc/sys/kernel/random/boot_id", 64, &text, &size) < 0)
		uv_random(NULL, NULL, &id, sizeof(id), 0, NULL);
	else
		id = rk_hash(text);
	return (int64_t)(id >> 1 | 1);
}

int rk_engine_open(struct rk_task *task, struct rk_engine *engine, const struct rk_config *config)
{
	static const struct rk_job_config no_job = { .name = "" };

	TAILQ_INIT(&engine->jobs);
	TAILQ_INIT(&engine->retired);
	TAILQ_INIT(&engine->to_flush);
	uv_timer_init(rk_loop(), &engine->gather_timer);
	uv_timer_init(rk_loop(), &engine->flush_timer);
	engine->gather_timer.data = engine->flush_timer.data = engine;
	engine->itself = rk_zeroed(sizeof(*engine->itself));
	*engine->itself = (struct rk_job){ .engine = engine, .config = &no_job };
	engine->boot = boot_id(task);
	engine->opened_at = rk_steady();
	rk_identity_configure(&config->azure);
	/* Plugins keep files there, wherever the journal is. */
	int result = engine->dry_run ? 0 : rk_make_directory(task, config->state_dir);
	if (result < 0)
		return result;
	return rk_journal_open(task, config->journal, engine->dry_run ? RK_JOURNAL_READ : RK_JOURNAL_WRITE,
			       &engine->journal);
}

struct rk_service *engine_service(struct rk_engine *engine, const struct rk_job_config *config)
{
	rk_autofree char *lane = rk_instance_lane(&config->action, config);
	struct rk_service *service = rk_map_get(&engine->services, lane);

	if (service)
		return service;
	service = rk_zeroed(sizeof(*service));
	service->lane = rk_duplicate(lane);
	service->number = engine->services.count;
	TAILQ_INIT(&service->due);
	TAILQ_INIT(&service->waiting[0]);
	TAILQ_INIT(&service->waiting[1]);
	rk_map_put(&engine->services, lane, service);
	return service;
}

struct rk_job *rk_engine_add(struct rk_engine *engine, const struct rk_job_config *config)
{
	struct rk_job *job = rk_zeroed(sizeof(*job));

	job->engine = engine;
	job->config = config;
	job->service = engine_service(engine, config);
	job->service->job_count++;
	job->readings = rk_zeroed(config->detector_count * sizeof(*job->readings));
	job->audit_at = rk_steady() + RK_MINUTES(1) + (int64_t)engine->job_count++ * BETWEEN_AUDITS;
	uv_timer_init(rk_loop(), &job->timer);
	uv_timer_init(rk_loop(), &job->detector_timer);
	job->timer.data = job->detector_timer.data = job;
	rk_map_put(&engine->jobs_by_name, config->name, job);
	TAILQ_INSERT_TAIL(&engine->jobs, job, link);
	return job;
}

static void load_record(void *context, const struct rk_stored *stored)
{
	struct rk_job *job = rk_map_get(&((struct rk_engine *)context)->jobs_by_name, stored->job);

	engine_hear(context, stored);
	if (job)
		job_adopt_record(job, stored);
}

static void load_memo(void *context, const struct rk_memo *memo)
{
	struct rk_job *job = rk_map_get(&((struct rk_engine *)context)->jobs_by_name, memo->job);
	if (job)
		rk_memory_merge(&job->memory, memo);
}

int rk_engine_load(struct rk_task *task, struct rk_engine *engine)
{
	const char *only = engine->job_count == 1 ? TAILQ_FIRST(&engine->jobs)->config->name : NULL;
	int result = rk_journal_list(task, engine->journal, &engine->cursor, load_record, engine);

	if (!result)
		result = rk_journal_recall(task, engine->journal, "", rk_memory_merge, &engine->itself->memory);
	return result < 0 ? result : rk_journal_recall(task, engine->journal, only, load_memo, engine);
}
