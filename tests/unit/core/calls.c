/* What lies between a process and the platform: plugins, and a network that loses and delays. */
#include "world.h"

#include <rekindle/text.h>

static enum fate next_fate(struct world *world, enum rk_command_kind kind)
{
	if (world->faults[kind].times) {
		world->faults[kind].times--;
		return world->faults[kind].fate;
	}
	if (!world->fault_percent || (int)(world_random(world) % 100) >= world->fault_percent)
		return FATE_FINE;
	enum fate fate = (enum fate)(world_random(world) % FATES);
	return fate == FATE_REPEATED && kind == RK_START && !world->repeats_starts ? FATE_REPLY_LOST : fate;
}

static void observe(struct world *world, struct process *process)
{
	const struct rk_record *record = &process->core.record;
	struct fake_run *known[RK_MAX_RUNS] = { 0 };
	size_t count = 0;

	for (int i = 0; i < record->run_count; i++)
		if (record->runs[i].run.phase != RK_ENDED)
			known[count++] = platform_run(&world->platform, record->runs[i].run.id);
	platform_observe(&world->platform, known, count, process->command.kind == RK_LOOK, &process->seen);
	for (size_t i = 0; i < count; i++)
		if (known[i]->run.phase == RK_ENDED && process->command.kind == RK_LOOK)
			process->passed = false;
	process->event.observation = &process->seen;
}

static void verify(struct world *world, struct process *process, bool answered)
{
	struct rk_checks *checks = &process->checks;

	*checks = world->checks;
	if (!answered)
		*checks = (struct rk_checks){ .subject = "certificate", .reason = "The vault did not answer." };
	else if (checks->subject && rk_skips(process->core.record.want.skip, checks->subject))
		*checks = (struct rk_checks){ .verdict = RK_PASS };
	checks->progress.read_at = world_wall(world);
	checks->progress.committed = checks->checkpoint_refused ? 0 : world->platform.committed;
	process->passed = checks->verdict == RK_PASS;
	process->event = (struct rk_event){ .kind = RK_VERIFIED, .checks = checks };
}

static void find(struct world *world, struct process *process)
{
	const struct rk_record *record = &process->core.record;
	const char *key = process->command.lapsed ? record->start.lapsed_key : record->start.key;

	process->event.runs = process->runs;
	process->event.run_count = platform_find(&world->platform, key, process->runs);
	process->event.never = world->proves_never && !process->event.run_count;
}

struct fake_run *world_land(struct world *world, const struct request *request)
{
	struct fake_platform *platform = &world->platform;

	if (request->kind == RK_START)
		return platform_start(platform, request->name, world->now);
	if (request->kind == RK_CANCEL)
		platform_cancel(platform, platform_run(platform, request->name), world->now);
	else if (!platform->ignores_suspend)
		platform->suspended = request->kind == RK_SUSPEND;
	return NULL;
}

void world_audit(struct world *world, struct process *process)
{
	const struct rk_record *record = &world->journal.record;
	const struct rk_tracked_run *run = &record->runs[process->command.run];
	enum rk_command_kind kind = process->command.kind;
	bool replaces = kind == RK_CANCEL && run->replace && record->want.trigger != RK_STOP;

	if (kind <= RK_FIND)
		return;
	if (kind == RK_START    ? !record->start.key[0]
	    : kind == RK_CANCEL ? !run->cancelled_at
				: !record->suspension.ours)
		world_breach(world, "a request was sent before it was journalled");
	if ((kind == RK_START || kind == RK_LIFT || replaces) && !process->passed)
		world_breach(world, "a run was started or replaced without fresh checks");
	if (rk_record_paused(record, world_wall(world)) && !record->pause.by_stop && record->want.trigger != RK_STOP)
		world_breach(world, "a paused job was touched");
}

static void change(struct world *world, struct process *process, enum fate fate)
{
	static const enum rk_delivery deliveries[FATES] = {
		[FATE_FINE] = RK_ACCEPTED, [FATE_THROTTLED] = RK_DEFERRED, [FATE_REFUSED] = RK_REJECTED
	};
	const struct rk_record *record = &process->core.record;
	struct request request = { .kind = process->command.kind, .lands_at = world->now + world->lateness };
	const struct fake_run *started = NULL;

	RK_COPY(request.name, request.kind == RK_START ? record->start.key : record->runs[process->command.run].run.id);
	process->event.kind = RK_DELIVERED;
	process->event.delivery = deliveries[fate];
	if (fate == FATE_FINE || fate == FATE_REPLY_LOST || fate == FATE_REPEATED)
		started = world_land(world, &request);
	if ((fate == FATE_LATE || fate == FATE_REPEATED) && world->late_count < (int)RK_COUNT(world->late))
		world->late[world->late_count++] = request;
	if (fate == FATE_FINE && started) {
		process->runs[0] = started->run;
		process->event.runs = process->runs;
		process->event.run_count = 1;
	}
}

void world_call(struct world *world, struct process *process)
{
	enum rk_command_kind kind = process->command.kind;
	struct rk_event *event = &process->event;

	if (world->hooks.calling)
		world->hooks.calling(world, process);
	enum fate fate = world->fate = next_fate(world, kind);
	world->calls[kind]++;
	*event = (struct rk_event){ .error = fate == FATE_FINE ? NULL : "The service is unwell." };
	if (kind == RK_OBSERVE || kind == RK_LOOK) {
		event->kind = RK_OBSERVED;
		if (!event->error)
			observe(world, process);
	} else if (kind == RK_FIND) {
		event->kind = RK_FOUND;
		if (!event->error)
			find(world, process);
	} else if (kind == RK_DIAGNOSE) {
		*event = (struct rk_event){ .kind = RK_DIAGNOSED,
					    .diagnosis = { "some.cause", "It broke.", "Mend it.", NULL,
							   world->policy } };
	} else if (kind == RK_VERIFY) {
		verify(world, process, fate == FATE_FINE);
	} else {
		change(world, process, fate);
	}
	if (world->hooks.called)
		world->hooks.called(world, process);
}
