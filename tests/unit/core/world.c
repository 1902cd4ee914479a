/* Time, and whose turn it is. */
#include "world.h"

#include "base/memory.h"

struct world *world_new(enum fake_mode mode, uint64_t seed)
{
	struct world *world = rk_zeroed(sizeof(*world));

	world->hooks.calling = world_audit;
	world->tick = RK_SECONDS(1);
	world->now = world->platform.now = RK_DAYS(20000);
	world->clock = (struct rk_stamp){ .boot = 1, .steady = RK_HOURS(1) };
	world->seed = seed;
	world->rules = (struct rk_rules){ .poll = RK_SECONDS(10),
					  .start_grace = RK_MINUTES(5),
					  .healthy_after = RK_MINUTES(10),
					  .backoff = RK_SECONDS(5),
					  .max_backoff = RK_MINUTES(5),
					  .idempotent = mode != FAKE_KEYLESS };
	world->platform.mode = mode;
	world->platform.queue_time = RK_SECONDS(3);
	world->platform.cancel_time = RK_SECONDS(8);
	world->platform.batch_time = RK_SECONDS(5);
	world->platform.restart_delay = RK_SECONDS(30);
	world->checks.verdict = RK_PASS;
	world->policy = RK_RETRY;
	world->latency = 20;
	world->lateness = RK_MINUTES(2);
	return world;
}

void world_free(struct world *world)
{
	struct process *processes[] = { &world->watch, &world->command, &world->other_command, &world->replica };

	for (size_t i = 0; i < RK_COUNT(processes); i++) {
		process_kill(world, processes[i]);
		rk_core_end(&processes[i]->core);
	}
	notes_clear(&world->journal.history);
	free(world);
}

/* SplitMix64. */
uint64_t world_random(struct world *world)
{
	uint64_t value = world->seed += 0x9e3779b97f4a7c15;
	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

int64_t world_wall(const struct world *world)
{
	return world->now + world->wall_error;
}

void world_breach(struct world *world, const char *rule)
{
	if (!world->breach)
		world->breach = rule;
}

void world_pass(struct world *world, int64_t duration)
{
	world->now += duration;
	world->clock.steady += duration;
	for (int i = world->late_count - 1; i >= 0; i--)
		if (world->late[i].lands_at <= world->now) {
			world_land(world, &world->late[i]);
			world->late[i] = world->late[--world->late_count];
		}
	platform_advance(&world->platform, world->now);
}

bool world_act(struct world *world)
{
	struct process *processes[] = { &world->watch, &world->command, &world->other_command, &world->replica };
	size_t due = 0;

	for (size_t i = 0; i < RK_COUNT(processes); i++)
		if (processes[i]->stage != STAGE_ABSENT && processes[i]->next_at <= world->clock.steady)
			processes[due++] = processes[i];
	if (!due)
		return false;
	world->steps++;
	process_step(world, processes[due > 1 ? world_random(world) % due : 0]);
	return true;
}

int64_t world_quiet(const struct world *world)
{
	const struct process *processes[] = { &world->watch, &world->command, &world->other_command, &world->replica };
	int64_t quiet = platform_next_change(&world->platform) - world->now;

	for (size_t i = 0; i < RK_COUNT(processes); i++)
		if (processes[i]->stage != STAGE_ABSENT)
			quiet = RK_MIN(quiet, processes[i]->next_at - world->clock.steady);
	for (int i = 0; i < world->late_count; i++)
		quiet = RK_MIN(quiet, world->late[i].lands_at - world->now);
	return RK_MAX(RK_MIN(quiet, world->tick), 0);
}

void world_step(struct world *world)
{
	if (!world_act(world))
		world_pass(world, world_quiet(world));
}

void world_run(struct world *world, int64_t duration)
{
	for (int64_t end = world->now + duration; world->now < end;)
		world_step(world);
}
