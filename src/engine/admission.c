/*
 * When many jobs of a service fail at once they queue here, before their checks, and not behind the platform's rate
 * limit after them, where the checks would go stale.
 */
#include "engine/parts.h"

#define PLACES 16
/* A job that waits on a dead endpoint must not keep the others out. */
#define LONGEST_STAY RK_SECONDS(2)

static void overstayed(uv_timer_t *timer)
{
	struct rk_job *job = timer->data;

	/* Its request may be waiting behind the rate limit, which is what the places are for. */
	if (job->command.kind > RK_FIND)
		return;
	job_dismiss(job);
	job->overstayed = true;
}

bool job_admit(struct rk_job *job)
{
	struct rk_service *service = job->service;

	if (job->admitted || job->overstayed)
		return true;
	if (service->admitted == PLACES) {
		TAILQ_INSERT_TAIL(&service->waiting[job->core.record.hold.kind != RK_NOT_HELD], job, queue_link);
		return false;
	}
	service->admitted++;
	job->admitted = true;
	uv_timer_start(&job->timer, overstayed, LONGEST_STAY, 0);
	return true;
}

void job_dismiss(struct rk_job *job)
{
	struct rk_service *service = job->service;

	job->overstayed = false;
	if (!job->admitted)
		return;
	uv_timer_stop(&job->timer);
	job->admitted = false;
	service->admitted--;

	int queue = TAILQ_EMPTY(&service->waiting[0]);
	struct rk_job *next = TAILQ_FIRST(&service->waiting[queue]);
	if (next) {
		TAILQ_REMOVE(&service->waiting[queue], next, queue_link);
		job_carry_out(next);
	}
}
