/* What the parts of the engine share. */
#pragma once

#include "engine/dispatch.h"
#include "engine/engine.h"

#define BETWEEN_AUDITS 360 /* 10,000 jobs fill the hour */

/* The jobs on one endpoint of one platform. */
struct rk_service {
	char *lane;
	SLIST_ENTRY(rk_service) link;
	TAILQ_HEAD(, rk_job) due; /* to be observed */
	size_t number, due_count, job_count;
	int admitted;
	TAILQ_HEAD(, rk_job) waiting[2]; /* for admission; held jobs wait behind the others */
};

/* engine.c */
struct rk_service *engine_service(struct rk_engine *engine, const struct rk_job_config *config);

/* reload.c */
/* Takes on the new configuration, if one waits and the job is at rest. */
void job_change_over(struct rk_job *job);
/* True if the job has left the configuration and is to take no more steps: it has then been seen to. */
bool job_take_leave(struct rk_job *job);

/* turn.c */
void job_feed(struct rk_job *job, const struct rk_event *event);
void job_carry_out(struct rk_job *job);
/* Soon, but each service in a turn of the loop of its own. */
void job_wake_with_service(struct rk_job *job);
void job_sleep(struct rk_job *job, int64_t delay);
/* A command that waited for the readings may now be done with the job. */
void job_reconsider(struct rk_job *job);
void job_world(struct rk_job *job, struct rk_world *world); /* with nothing due */

/* saving.c */
void job_take_note(void *job, const struct rk_note *note);
void job_log_notes(struct rk_job *job);
void job_drop_notes(struct rk_job *job);
void job_commit(struct rk_job *job);
void job_sync(struct rk_job *job);
void job_adopt_record(struct rk_job *job, const struct rk_stored *stored);
void job_complain(struct rk_job *job, enum rk_severity severity, const char *text); /* unless it is the last again */

/* flush.c */
struct rk_entry *job_entry(struct rk_job *job, const struct rk_note *note);
void entries_append(struct rk_entry **list, struct rk_entry *entries);
void entries_free(struct rk_entry *entries);
void engine_add_loose_entry(struct rk_engine *engine, struct rk_entry *entry);
void job_flush_soon(struct rk_job *job);

/* hosts.c */
void job_claim(struct rk_job *job); /* before its record is committed */
/* True if the job is another host's: it has then been put to sleep. */
bool job_stand_aside(struct rk_job *job);

/* alerts.c */
/* `alerts` is all that this detector now has to say: new ones are raised, and the missing resolved. */
void job_set_detector_alerts(struct rk_job *job, size_t detector, const cJSON *alerts);
/* Resolves those that nothing in this configuration would ever take back; with none, all. */
void job_end_orphaned_alerts(struct rk_job *job, const struct rk_job_config *config);
bool job_detectors_say(struct rk_job *job, const char *words); /* in an open alert */
/* For a source with one topic. No text resolves it. */
void job_set_alert(struct rk_job *job, const char *topic, enum rk_severity severity, const char *text);

/* alarm.c */
void engine_raise_alarm(struct rk_engine *engine, const char *error);
void engine_review_alarm(struct rk_engine *engine); /* the journal has worked, so it may be over */

/* couriers.c */
void engine_alarm_couriers(struct rk_engine *engine); /* the alarm was raised or called off */
void engine_nudge_couriers(struct rk_engine *engine); /* the outbox may have news */
void engine_finish_couriers(struct rk_engine *engine);

/* admission.c */
bool job_admit(struct rk_job *job);
void job_dismiss(struct rk_job *job);

/* observe.c */
void job_observe(struct rk_job *job);
void job_look(struct rk_job *job, void (*then)(struct rk_job *job, const struct rk_event *event));

/* waker.c */
void job_drop_waker(struct rk_job *job);
void job_wake_on(struct rk_job *job, struct rk_subject *subject);

/* checks.c */
typedef void checks_callback(struct rk_job *job, const struct rk_checks *summary, cJSON *checks);
void job_verify(struct rk_job *job, bool restarting, checks_callback *then);

/* acts.c */
void job_act(struct rk_job *job);
typedef void diagnosis_callback(struct rk_job *job, const struct rk_diagnosis *diagnosis,
				const struct rk_report *report);
void job_diagnose(struct rk_job *job, diagnosis_callback *then);

/* readings.c */
bool is_checkpoint(const struct rk_instance *detector);
void job_schedule_readings(struct rk_job *job);
void reading_clear(struct rk_reading *reading);
void reading_take_facts(struct rk_reading *reading, const struct rk_report *report);
struct rk_progress job_progress(const struct rk_job *job, int64_t read_since);

/* audits.c */
/* Begins the hourly verification if it is due. Returns when to ask again. */
int64_t job_consider_audit(struct rk_job *job, int64_t steady);
void job_audit_soon(struct rk_job *job);
void job_doubt_audit(struct rk_job *job); /* something has cleared: if the last did not pass, another comes soon */

/* plans.c */
/* Fills in what is due. */
void job_plan(struct rk_job *job, struct rk_world *world);
/* The reading that finds this of the job's present run, or NULL. */
const struct rk_reading *job_reading_due(const struct rk_job *job, enum rk_trigger trigger);

/* rollout.c */
void engine_hear(struct rk_engine *engine, const struct rk_stored *stored);
/* NULL if the job may restart on that version now; else what it waits for. */
const char *job_await_turn(struct rk_task *task, struct rk_job *job, const char *version, bool expired);
/* Resolves the alert that this job halts a roll-out, once it does not. */
void job_review_trial(struct rk_job *job);
