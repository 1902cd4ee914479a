/* What the parts of the core share. */
#pragma once

#include "core/core.h"

#include <rekindle/text.h>

struct turn {
	struct rk_core *core;
	struct rk_record *record;
	const struct rk_rules *rules;
	const struct rk_world *world;
	const struct rk_note_sink *notes;
};

static inline struct rk_command command(enum rk_command_kind kind)
{
	return (struct rk_command){ .kind = kind };
}

static inline struct rk_command wait_for(const struct turn *turn, int64_t delay)
{
	return (struct rk_command){ .kind = RK_WAIT, .delay = RK_MAX(1, RK_MIN(delay, turn->rules->poll)) };
}

static inline struct rk_command idle(const struct turn *turn)
{
	return wait_for(turn, turn->rules->poll);
}

static inline bool is_live(const struct rk_tracked_run *tracked)
{
	return tracked->run.phase != RK_ENDED;
}

static inline bool is_planned(enum rk_trigger trigger)
{
	return trigger == RK_RENEWAL || trigger == RK_AGE;
}

/* By the wall clock. All that this round has seen is newer. */
static inline int64_t woken_at(const struct turn *turn)
{
	return turn->world->now - (turn->world->clock.steady - turn->core->woken_steady);
}

static inline bool recheck_is_due(const struct turn *turn)
{
	return turn->core->woken_steady >= turn->core->recheck_at;
}

static inline bool core_request_waits(const struct turn *turn)
{
	return rk_core_request_waits(turn->core, &turn->world->request);
}

/* notes.c */
void core_set_reason(const struct turn *turn, const char *reason);
void core_note(const struct turn *turn, const char *event, const char *format, ...) RK_PRINTF(3);
void core_outage(const struct turn *turn, enum rk_severity severity, const char *event, const char *format, ...)
	RK_PRINTF(4);
void core_outage_over(const struct turn *turn, const char *event, const char *format, ...) RK_PRINTF(3);
/* Raises or resolves an alert when `wanted` differs from `*open`. */
void core_set_alert(const struct turn *turn, bool *open, bool wanted, const char *topic, const char *format, ...)
	RK_PRINTF(5);
void core_remind(const struct turn *turn);
/* Alerts that the platform does not answer, or reminds of it when that is due. */
void core_report_blind(const struct turn *turn);
void core_put_off_reminder(struct rk_record *record, int64_t now);
/* Says so if the last run ended in a way that calls for no restart. */
void core_report_left_down(const struct turn *turn);

/* holds.c */
struct rk_command core_hold(const struct turn *turn, enum rk_hold_kind kind, const char *subject, const char *format,
			    ...) RK_PRINTF(4);
void core_clear_hold(struct rk_record *record);
/* Before a request: a hold about the same request stays until it gets through, or each try would be news. */
void core_clear_hold_unless(struct rk_record *record, const char *subject);
/* A request was certainly not carried out. Declines or holds, and sets when to try again. */
void core_turned_down(const struct turn *turn, const struct rk_event *event, const char *subject, const char *action,
		      int64_t delay);
struct rk_command core_wait_to_recheck(const struct turn *turn);
struct rk_command core_wait_closely(const struct turn *turn);

/* runs.c */
/* It shows a live run that the record does not. */
bool core_shows_other_run(struct rk_record *record, const struct rk_observation *observation);
bool core_absorb(const struct turn *turn, const struct rk_observation *observation);
void core_own_run(const struct turn *turn, const struct rk_run *run);
int core_surplus_run(const struct rk_record *record);
void core_confirm(const struct turn *turn);

/* wants.c */
bool core_want_waits(const struct turn *turn);
void core_choose_want(const struct turn *turn);
/* Journals the job's place in a roll-out, before the checks that lead to its stop. */
void core_claim_turn(const struct turn *turn);
void core_drop_want(struct rk_record *record);
/* A cancel, start or suspension of ours has taken effect, or may. */
bool core_changed_anything(const struct rk_record *record);
void core_diagnosed(const struct turn *turn, const struct rk_event *event);

/* person.c */
void core_forget_lost_runs(const struct turn *turn);
void core_take_request(const struct turn *turn);
void core_lift_pause(struct rk_record *record, int64_t now);
/* Withdraws a request with this answer. False if the job is committed to it: a refusal then answers it as failed. */
bool core_decline(const struct turn *turn, enum rk_answer answer, const char *reason);

/* pacing.c */
int64_t core_backoff(const struct turn *turn, int streak);
bool core_must_wait(const struct turn *turn, struct rk_command *wait);
void core_count_start(const struct turn *turn);
void core_count_flap(const struct turn *turn);
void core_refund_start(const struct turn *turn);
void core_reset_when_healthy(const struct turn *turn);

/* clock.c */
void core_heed_clock(const struct turn *turn);

/* grace.c */
enum grace {
	GRACE_START,
	GRACE_SUSPEND,
	GRACE_LIFT,
	GRACE_RETRY, /* the platform's own */
};
bool core_in_grace(const struct turn *turn, enum grace which);

/* start.c */
struct rk_command core_start(const struct turn *turn);
void core_start_delivered(const struct turn *turn, const struct rk_event *event);
bool core_must_search(const struct turn *turn, struct rk_command *search);
void core_found(const struct turn *turn, const struct rk_event *event);

/* cancel.c */
int core_run_to_cancel(const struct turn *turn);
bool core_cancel_is_due(const struct turn *turn, int run);
struct rk_command core_cancel(const struct turn *turn, int run);
void core_cancel_delivered(const struct turn *turn, const struct rk_event *event);
struct rk_command core_await_death(const struct turn *turn);

/* suspension.c */
struct rk_command core_suspend(const struct turn *turn, bool suspended);
void core_suspension_delivered(const struct turn *turn, const struct rk_event *event);
void core_settle_suspension(const struct turn *turn);

/* restart.c */
void core_verified(const struct turn *turn, const struct rk_checks *checks);
struct rk_command core_restart(const struct turn *turn);
struct rk_command core_stop(const struct turn *turn);
