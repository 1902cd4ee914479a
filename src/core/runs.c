/* Which runs exist, which one is the job's, and whether it has recovered. */
#include "core/turn.h"

#include <string.h>

#define RECENT_START RK_MINUTES(10)

static struct rk_tracked_run *tracked_run(struct rk_record *record, const char *id)
{
	for (int i = 0; i < record->run_count; i++)
		if (rk_equal(record->runs[i].run.id, id))
			return &record->runs[i];
	return NULL;
}

static const struct rk_run *observed_run(const struct rk_observation *observation, const char *id)
{
	for (size_t i = 0; i < observation->run_count; i++)
		if (rk_equal(observation->runs[i].id, id))
			return &observation->runs[i];
	return NULL;
}

/* A check made before the writers changed says nothing of the checkpoint after. */
static void writers_changed(const struct turn *turn)
{
	turn->core->round.verified = turn->core->round.looked = false;
	turn->core->recheck_at = 0;
}

static void remove_run(struct rk_record *record, int index)
{
	record->run_count--;
	memmove(&record->runs[index], &record->runs[index + 1],
		(size_t)(record->run_count - index) * sizeof(record->runs[0]));
	memset(&record->runs[record->run_count], 0, sizeof(record->runs[0]));
}

/* Before the record forgets how far the run had come. */
static void judge_renewal(const struct turn *turn, const struct rk_tracked_run *ended)
{
	struct rk_record *record = turn->record;
	bool young = record->recovery.pending || turn->world->now - record->recovery.at < turn->rules->healthy_after;
	bool failed = ended->run.outcome == RK_FAILED || ended->run.outcome == RK_SKIPPED;

	if (record->renewal.since && record->taken_at > record->renewal.since && young && failed && !ended->cancels)
		record->renewal.failed = true;
}

/* The checks have been told as those of a job that is down, so the death of its remnants is no news. */
static bool held_while_lingering(const struct rk_record *record)
{
	return record->want.trigger == RK_FAILURE && record->runs[0].replace &&
	       !rk_equal(record->hold.subject, "cancel") &&
	       (record->hold.kind == RK_HELD_REFUSED || record->hold.kind == RK_HELD_UNKNOWN);
}

static void run_ended(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	const struct rk_tracked_run *current = &record->runs[0];

	judge_renewal(turn, current);
	record->down_since = turn->world->now;
	record->ended = turn->world->clock;
	record->alerts.reminded_at = 0;
	record->recovery.pending = false;
	record->recovery.baseline = 0;
	if (!record->recovery.outage_began)
		record->recovery.outage_began = turn->world->now;
	if (!held_while_lingering(record))
		core_clear_hold(record);
	core_note(turn, "ended", "Run %s ended: %s.", current->run.id, rk_outcome_names[current->run.outcome]);

	if (current->cancels || record->want.trigger == RK_STOP)
		return;
	bool stopped_by_person = current->run.outcome == RK_CANCELLED;
	if (stopped_by_person && record->want.trigger == RK_REQUEST && !core_request_waits(turn))
		core_decline(turn, RK_ANSWER_REFUSED, "Someone else cancelled the run meanwhile, so it is left down.");
	if (stopped_by_person || record->want.trigger != RK_REQUEST)
		core_drop_want(record);
	core_report_left_down(turn);
}

/* A run that we only now hear of may be days old, and then it is no answer to anyone who asks for a restart. */
static bool answers_restart(const struct turn *turn)
{
	const struct rk_record *record = turn->record;
	const struct rk_tracked_run *current = &record->runs[0];
	bool recent = !current->run.started_at || turn->world->now - current->run.started_at < RECENT_START;

	return recent && (current->ours || record->want.begun || record->want.trigger == RK_REQUEST);
}

/* runs[0] has just become another run. Whoever started it, that is the restart that was wanted. */
static void took_on(const struct turn *turn, bool after_failure)
{
	struct rk_record *record = turn->record;
	const struct rk_tracked_run *current = &record->runs[0];
	int64_t now = turn->world->now;

	record->taken_at = now;
	record->down_since = 0;
	record->alerts.reminded_at = 0;
	record->dormant = false;
	record->renewal.quiet = false;
	record->recovery.pending = record->seen;
	record->backoff.not_before = 0;
	record->failure.diagnosed = false;
	RK_COPY(record->credential, current->ours ? record->start.credential : "");
	core_clear_hold(record);
	writers_changed(turn);
	if (!current->ours && is_live(current))
		core_note(turn, "adopted", "Run %s is live: watching it.", current->run.id);

	if (!current->replace && record->want.trigger != RK_STOP) {
		/* Whatever the clocks say, the request that led here is met. */
		record->restarted_at = RK_MAX(answers_restart(turn) ? now : record->restarted_at, record->want.since);
		core_drop_want(record);
		/* A platform that restarts by itself checks nothing: see whether it must be kept from doing so. */
		if (after_failure && !current->ours && !record->start.key[0] && !rk_record_paused(record, now)) {
			record->want.trigger = RK_FAILURE;
			core_count_flap(turn);
		}
	}
	if (!is_live(current) && record->seen)
		run_ended(turn);
}

static bool precedes(const struct rk_tracked_run *a, const struct rk_tracked_run *b)
{
	if (is_live(a) != is_live(b))
		return is_live(a);
	/* The restart is not over while a run that it is to end lives. */
	if (a->replace != b->replace)
		return a->replace;
	if (!a->cancels != !b->cancels)
		return !a->cancels;
	if (a->run.started_at != b->run.started_at)
		return a->run.started_at && a->run.started_at < b->run.started_at;
	/* Some platforms give whole seconds. Keep the one that is writing, and else leave ours to be the one cancelled.
	 */
	if ((a->run.phase == RK_PENDING) != (b->run.phase == RK_PENDING))
		return b->run.phase == RK_PENDING;
	return !a->ours && b->ours;
}

/* Puts the job's run first and forgets the other ended ones. */
static void choose_current(const struct turn *turn, bool was_live)
{
	struct rk_record *record = turn->record;
	int best = 0;

	for (int i = 1; i < record->run_count; i++)
		if (is_live(&record->runs[i]) && precedes(&record->runs[i], &record->runs[best]))
			best = i;
	struct rk_tracked_run former = record->runs[0];
	if (best) {
		record->runs[0] = record->runs[best];
		record->runs[best] = former;
	}
	bool live = is_live(&record->runs[0]);
	for (int i = record->run_count - 1; i > 0; i--) {
		/* Or a later look would take the forgotten run for news, and our cancel of it for a person's. */
		if (!live)
			record->runs[0].run.ended_at =
				RK_MAX(record->runs[0].run.ended_at, record->runs[i].run.ended_at);
		if (!is_live(&record->runs[i]))
			remove_run(record, i);
	}

	if (best && was_live) {
		record->recovery.baseline = 0;
		if (!is_live(&former)) {
			judge_renewal(turn, &former);
			core_note(turn, "ended", "Run %s ended: %s.", former.run.id,
				  rk_outcome_names[former.run.outcome]);
		}
	}
	if (best || (live && !was_live))
		took_on(turn, best && !is_live(&former) && former.run.outcome == RK_FAILED);
	else if (was_live && !live)
		run_ended(turn);
}

static void update(const struct turn *turn, struct rk_tracked_run *tracked, const struct rk_run *run)
{
	bool was_live = is_live(tracked);

	if (!was_live && run->phase == RK_ENDED)
		return;
	/* Revived under its old id. So soon after its end it may be a stale list, and our cancel must not be forgotten.
	 */
	if (!was_live && turn->world->now - turn->record->down_since >= turn->rules->start_grace)
		*tracked = (struct rk_tracked_run){ 0 };
	if (!was_live || run->phase == RK_ENDED)
		writers_changed(turn);
	tracked->run.phase = run->phase;
	tracked->run.outcome = run->outcome;
	tracked->run.ended_at = run->ended_at;
	tracked->run.lingers = run->lingers;
	if (run->started_at)
		tracked->run.started_at = run->started_at;
	RK_COPY(tracked->run.id, run->id);
}

static void add_live(const struct turn *turn, const struct rk_run *run, bool ours)
{
	struct rk_record *record = turn->record;

	if (record->run_count == RK_MAX_RUNS)
		return; /* the next list shows it again, and nothing starts before then */
	record->runs[record->run_count++] = (struct rk_tracked_run){ .run = *run, .ours = ours };
	writers_changed(turn);
}

static bool ended_later(const struct rk_run *a, const struct rk_run *b)
{
	return a->ended_at && b->ended_at ? a->ended_at > b->ended_at : a->started_at > b->started_at;
}

/* The last run that came and went unseen, if there is one. */
static const struct rk_run *missed_run(struct rk_record *record, const struct rk_observation *observation)
{
	const struct rk_run *last = record->run_count ? &record->runs[0].run : NULL, *newer = NULL;

	for (size_t i = 0; i < observation->run_count; i++) {
		const struct rk_run *run = &observation->runs[i];
		if (run->outcome != RK_SKIPPED && !tracked_run(record, run->id) && (!last || ended_later(run, last)))
			last = newer = run;
	}
	return newer;
}

/* It speaks for the job: a person may have cancelled it. */
static void take_last_ended(const struct turn *turn, const struct rk_observation *observation)
{
	struct rk_record *record = turn->record;
	const struct rk_run *newer = missed_run(record, observation);

	if (!newer)
		return;
	record->runs[0] = (struct rk_tracked_run){ .run = *newer };
	record->run_count = 1;
	took_on(turn, false);
}

bool core_shows_other_run(struct rk_record *record, const struct rk_observation *observation)
{
	for (size_t i = 0; i < observation->run_count; i++) {
		const struct rk_tracked_run *tracked = tracked_run(record, observation->runs[i].id);
		if (observation->runs[i].phase != RK_ENDED && !(tracked && is_live(tracked)))
			return true;
	}
	return false;
}

/* False if the observation leaves a run unaccounted for: missing from a list is not dead. */
bool core_absorb(const struct turn *turn, const struct rk_observation *observation)
{
	struct rk_record *record = turn->record;
	bool was_live = record->run_count && is_live(&record->runs[0]);
	struct rk_observation unseen = { 0 };

	for (int i = 0; i < record->run_count; i++)
		if (is_live(&record->runs[i]) && !observed_run(observation, record->runs[i].run.id)) {
			core_set_reason(turn,
					"The platform no longer shows a run that was live, which does not prove it "
					"dead. If you know that it is: `rekindle restart --skip run`.");
			return false;
		}

	for (size_t i = 0; i < observation->run_count; i++) {
		const struct rk_run *run = &observation->runs[i];
		struct rk_tracked_run *tracked = tracked_run(record, run->id);
		if (tracked)
			update(turn, tracked, run);
		else if (run->phase != RK_ENDED)
			add_live(turn, run, false);
		else
			unseen.runs[unseen.run_count++] = *run;
	}
	/* Its batches must not pass for those of the run after it. */
	if (!was_live && missed_run(record, &unseen))
		record->recovery.baseline = 0;
	bool crowded = record->run_count == RK_MAX_RUNS; /* a live run may have been left out */
	if (record->run_count)
		choose_current(turn, was_live);
	if (rk_record_live_runs(record))
		return true;
	if (crowded)
		turn->core->round.observed = false;
	else
		take_last_ended(turn, &unseen);
	return true;
}

/* The run is proven to come from our intent. Its state is left to the next observation, which asks for it by id. */
void core_own_run(const struct turn *turn, const struct rk_run *run)
{
	struct rk_record *record = turn->record;
	struct rk_tracked_run *tracked = tracked_run(record, run->id);

	if (tracked) {
		tracked->ours = true;
		if (tracked == record->runs && !record->credential[0])
			RK_COPY(record->credential, record->start.credential);
		return;
	}
	bool was_live = record->run_count && is_live(&record->runs[0]);
	struct rk_run pending = { .phase = RK_PENDING, .started_at = run->started_at };
	RK_COPY(pending.id, run->id);
	add_live(turn, &pending, true);
	choose_current(turn, was_live);
	turn->core->round.observed = false;
}

/* A run of ours that is younger than another live one; -1 if there is none. */
int core_surplus_run(const struct rk_record *record)
{
	if (record->runs[0].replace || record->runs[0].cancels)
		return -1;
	for (int i = 1; i < record->run_count; i++)
		if (record->runs[i].ours)
			return i;
	return -1;
}

/*
 * Only a process that sees the run may say so: to the others, a run that has failed while nobody looked is the same.
 * One that cannot even get compute is a reason to stop no more jobs.
 */
static bool is_quiet(const struct turn *turn)
{
	const struct rk_record *record = turn->record;

	return record->renewal.since && record->runs[0].run.phase != RK_PENDING &&
	       woken_at(turn) - record->taken_at >= turn->rules->healthy_after;
}

void core_confirm(const struct turn *turn)
{
	struct rk_record *record = turn->record;
	const struct rk_progress *progress = &turn->world->progress;

	record->renewal.quiet |= record->recovery.pending && is_quiet(turn);
	if (!record->recovery.pending || progress->read_at < record->taken_at || record->runs[0].replace ||
	    record->runs[0].run.lingers)
		return;
	if (!record->recovery.baseline)
		record->recovery.baseline = progress->committed + 1;
	if (progress->committed < record->recovery.baseline)
		return;

	int64_t began = record->recovery.outage_began ? record->recovery.outage_began : record->taken_at;
	bool first = !record->recovery.outage_began && record->recovery.baseline == 1;
	record->recovery.pending = false;
	record->recovery.outage_began = 0;
	record->recovery.at = turn->world->now;
	record->recovery.mark = 0;
	record->renewal.failed = false;
	record->first_run = false;
	core_outage_over(turn, "recovered", "%s: run %s has committed %s batch, after %s.",
			 first ? "Running" : "Recovered", record->runs[0].run.id, first ? "the job's first" : "a",
			 rk_duration_text(turn->world->now - began).text);
}
