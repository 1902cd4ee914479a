/* The caller's side of the protocol in core.h, one step at a time. */
#include "world.h"

#include <string.h>

/* Several restarts can follow one another with no wait, if each run fails at once. */
#define MOST_CALLS_WITHOUT_A_WAIT 48
#define SEND_WITHIN RK_SECONDS(30)

int64_t process_wall(const struct world *world, const struct process *process)
{
	return world_wall(world) + process->host * world->skew;
}

static void reload(struct world *world, struct process *process)
{
	notes_clear(&process->notes);
	process->version = world->journal.version;
	rk_core_reload(&process->core, &world->journal.record);
}

static void rest(struct world *world, struct process *process, int64_t delay)
{
	process->stage = STAGE_WAKE;
	process->next_at = world->clock.steady + delay;
}

static void give_way(struct world *world, struct process *process)
{
	journal_unlock(&world->journal, process);
	reload(world, process);
	rest(world, process, world->rules.poll / 10);
}

static void decide(struct world *world, struct process *process)
{
	const struct fake_platform *platform = &world->platform;
	struct rk_note_sink sink = notes_sink(&process->notes);
	struct rk_world view = {
		.now = process_wall(world, process),
		.clock = { world->clock.boot + 1000 * process->host, world->clock.steady + RK_DAYS(process->host) },
		.random = world_random(world),
		.progress = { process_wall(world, process), platform->committed + platform->batch_open,
			      platform->committed },
		.due = { world->due, world->due_run, "A detector says so.",
			 world->due == RK_RENEWAL ? FAKE_VERSION : NULL, .waits = world->due_waits },
		.request = process->request,
	};

	process->checks.took = world->clock.steady - process->decided_at;
	if (world->hooks.deciding)
		world->hooks.deciding(world, process, &view);
	process->decided_at = world->clock.steady;
	int old_notes = process->notes.count;
	process->command = rk_core_step(&process->core, &world->rules, &view, &process->event, &sink);
	if (world->hooks.decided)
		world->hooks.decided(world, process, old_notes);
	process->stage = STAGE_COMMIT;
	if (++process->calls > MOST_CALLS_WITHOUT_A_WAIT) {
		world_breach(world, "a sequence of commands never reaches a wait");
		give_way(world, process);
	}
}

static void wake(struct world *world, struct process *process)
{
	if (process->version != world->journal.version)
		reload(world, process);
	process->event = (struct rk_event){ .kind = RK_WOKEN };
	process->calls = 0;
	process->passed = false;
	decide(world, process);
}

static void answer(struct world *world, struct process *process)
{
	/* The journal is read after each observation. */
	if (process->event.kind == RK_OBSERVED && process->version != world->journal.version)
		wake(world, process);
	else
		decide(world, process);
}

static bool must_save(const struct world *world, const struct process *process)
{
	if (rk_command_needs_lock(process->command.kind))
		return true;
	if (process->command.kind != RK_WAIT && process->event.kind != RK_DELIVERED)
		return false;
	if (process->notes.count)
		return true;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the record is made to be compared so */
	return memcmp(&process->core.record, &world->journal.record, sizeof(struct rk_record)) != 0;
}

static bool save(struct world *world, struct process *process)
{
	struct fake_journal *journal = &world->journal;

	if (!journal_lock(journal, process) || !journal_accepts(journal, process, process->version))
		return false;
	if (world->hooks.committing)
		world->hooks.committing(world, process);
	process->version = journal_commit(journal, &process->core.record, &process->notes);
	return !journal->loses_replies;
}

static void commit(struct world *world, struct process *process)
{
	struct fake_journal *journal = &world->journal;
	const struct rk_record *record = &process->core.record;

	if (must_save(world, process) && !save(world, process)) {
		give_way(world, process);
	} else if (process->command.kind == RK_WAIT) {
		if (!rk_record_in_flight(record))
			journal_unlock(journal, process);
		rest(world, process, process->command.delay);
		/* A command ends once it has its answer. */
		if (process->request.kind && process->core.answer > RK_TAKEN)
			process_kill(world, process);
	} else {
		process->stage = STAGE_CALL;
	}
}

static bool may_send(const struct world *world, const struct process *process)
{
	return world->journal.holder == process && world->clock.steady - process->decided_at < SEND_WITHIN;
}

static void call(struct world *world, struct process *process)
{
	if (process->command.kind <= RK_FIND || may_send(world, process))
		world_call(world, process);
	else
		process->event =
			(struct rk_event){ .kind = RK_DELIVERED, .error = "It was not sent.", .delivery = RK_DEFERRED };
	process->stage = STAGE_ANSWER;
	process->next_at = world->clock.steady + world->latency;
}

void process_step(struct world *world, struct process *process)
{
	static void (*const stages[])(struct world *, struct process *) = {
		[STAGE_WAKE] = wake, [STAGE_COMMIT] = commit, [STAGE_CALL] = call, [STAGE_ANSWER] = answer
	};
	stages[process->stage](world, process);
}

void process_begin(struct world *world, struct process *process, struct rk_person_request request)
{
	process_kill(world, process);
	rk_core_end(&process->core);
	*process = (struct process){ .request = request, .host = process == &world->replica };
	process->request.at = world_wall(world);
	reload(world, process);
	rest(world, process, 0);
}

void process_kill(struct world *world, struct process *process)
{
	journal_unlock(&world->journal, process);
	notes_clear(&process->notes);
	process->stage = STAGE_ABSENT;
}
