#include "engine/dispatch.h"

#include "base/memory.h"
#include "base/redact.h"
#include "engine/engine.h"
#include "plugin/blame.h"
#include "runtime/loop.h"

/* HTTP gives up by itself at the deadline, with a better message than ours. */
#define LEEWAY RK_SECONDS(1)

static LIST_HEAD(, rk_dispatch) under_way;
static struct rk_map stuck; /* by identity: such a call is not made again while one still hangs */
static uv_timer_t watchdog;

static const char *service_of(const struct rk_instance *instance)
{
	return instance->plugin && instance->plugin->service ? instance->plugin->service(instance->settings) : NULL;
}

char *rk_instance_lane(const struct rk_instance *instance, const struct rk_job_config *job)
{
	const char *service = service_of(instance);

	if (!service)
		service = service_of(&job->action);
	return rk_printed("%s %s", instance->plugin->name, service ? service : "");
}

void rk_subject_of_job(struct rk_subject *subject, struct rk_job *job)
{
	rk_subject_set(subject, job->config, &job->memory, &job->core.record);
	subject->view.dry_run = job->engine->dry_run;
}

void *rk_dispatch_new(size_t size, struct rk_job *job, const struct rk_instance *instance, size_t subject_count)
{
	struct rk_dispatch *dispatch = rk_zeroed(size);

	dispatch->job = job;
	dispatch->instance = instance;
	dispatch->limit = RK_READ_LIMIT;
	dispatch->call.journal = job->engine->journal;
	rk_call_prepare(&dispatch->call, instance, subject_count);
	rk_subject_of_job(dispatch->call.subject, job);
	return dispatch;
}

static void destroy(struct rk_dispatch *dispatch)
{
	rk_call_end(&dispatch->call);
	free(dispatch->identity);
	free(dispatch->error);
	free(dispatch);
}

static void give_up(struct rk_dispatch *dispatch)
{
	dispatch->overdue = true;
	dispatch->took = dispatch->limit;
	dispatch->error = rk_printed("the %s plugin gave no answer within %s", dispatch->instance->plugin->name,
				     rk_duration_text(dispatch->limit).text);
	dispatch->done(dispatch);
}

static void look_for_overdue(uv_timer_t *timer)
{
	for (struct rk_dispatch *dispatch = LIST_FIRST(&under_way), *next; dispatch; dispatch = next) {
		next = LIST_NEXT(dispatch, link);
		if (rk_time_left(&dispatch->call.task) > -LEEWAY)
			continue;
		LIST_REMOVE(dispatch, link);
		rk_map_put(&stuck, dispatch->identity, dispatch);
		rk_pool_abandon(&dispatch->work);
		give_up(dispatch);
	}
}

static void begin(struct rk_work *work)
{
	struct rk_dispatch *dispatch = RK_CONTAINER(work, struct rk_dispatch, work);

	rk_task_begin(&dispatch->call.task, dispatch->limit);
	dispatch->took = -rk_steady();
	if (dispatch->fresh_since)
		dispatch->call.task.fresh_since = dispatch->fresh_since;
	if (!watchdog.loop)
		uv_timer_init(rk_loop(), &watchdog);
	if (LIST_EMPTY(&under_way))
		uv_timer_start(&watchdog, look_for_overdue, LEEWAY, LEEWAY);
	LIST_INSERT_HEAD(&under_way, dispatch, link);
}

static void run(struct rk_work *work)
{
	struct rk_dispatch *dispatch = RK_CONTAINER(work, struct rk_dispatch, work);

	rk_blame_call(&dispatch->call);
	dispatch->result = dispatch->run(dispatch);
	rk_blame_call(NULL);
}

static void returned(struct rk_work *work)
{
	struct rk_dispatch *dispatch = RK_CONTAINER(work, struct rk_dispatch, work);

	if (dispatch->overdue) {
		if (rk_map_get(&stuck, dispatch->identity) == dispatch)
			rk_map_put(&stuck, dispatch->identity, NULL);
	} else {
		LIST_REMOVE(dispatch, link);
		dispatch->took += rk_steady();
		if (dispatch->result < 0)
			dispatch->error = rk_redact(rk_error(&dispatch->call.task));
		dispatch->done(dispatch);
	}
	if (LIST_EMPTY(&under_way))
		uv_timer_stop(&watchdog);
	destroy(dispatch);
}

static void refuse(void *dispatch)
{
	give_up(dispatch);
	destroy(dispatch);
}

void rk_dispatch_submit(struct rk_dispatch *dispatch)
{
	rk_autofree char *lane = rk_instance_lane(dispatch->instance, dispatch->job->config);

	dispatch->identity = rk_printed("%p %p", (const void *)dispatch->instance, (void *)dispatch->run);
	if (rk_map_get(&stuck, dispatch->identity)) {
		rk_loop_post(refuse, dispatch);
		return;
	}
	dispatch->work = (struct rk_work){ .begin = begin, .run = run, .done = returned };
	rk_pool_submit(&dispatch->work, lane, dispatch->urgent);
}
