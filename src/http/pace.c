#include "http/pace.h"

#include "base/memory.h"

#define WINDOW 1001
#define LONGEST_WAY RK_SECONDS(1) /* to the service, a handshake included */
#define FIRST_DELAY 200
#define MOST_DOUBLINGS 4

struct rk_allowance {
	struct rk_allowance *next;
	int per_second, oldest;
	int64_t free_at[]; /* a ring, with a place for each request of a second */
};

static struct rk_allowance *allowance_for(struct rk_pace *pace, int per_second)
{
	struct rk_allowance **link = &pace->allowances;

	while (*link && (*link)->per_second != per_second)
		link = &(*link)->next;
	if (!*link) {
		*link = rk_zeroed(sizeof(**link) + (size_t)per_second * sizeof(int64_t));
		(*link)->per_second = per_second;
	}
	return *link;
}

int64_t rk_pace_next(struct rk_pace *pace, int per_second)
{
	if (per_second <= 0)
		return pace->paused_until;
	const struct rk_allowance *allowance = allowance_for(pace, per_second);
	return RK_MAX(pace->paused_until, allowance->free_at[allowance->oldest]);
}

int64_t *rk_pace_spend(struct rk_pace *pace, int per_second, int64_t now)
{
	if (per_second <= 0)
		return NULL;
	struct rk_allowance *allowance = allowance_for(pace, per_second);
	int64_t *place = &allowance->free_at[allowance->oldest];

	allowance->oldest = (allowance->oldest + 1) % per_second;
	*place = now + LONGEST_WAY + WINDOW;
	return place;
}

void rk_pace_answered(int64_t *place, int64_t asked_at, int64_t now)
{
	if (place && now < asked_at + LONGEST_WAY)
		*place = now + WINDOW;
}

int64_t rk_retry_delay(int attempts, uint32_t random)
{
	int64_t longest = (int64_t)FIRST_DELAY << RK_MIN(attempts - 1, MOST_DOUBLINGS);
	return longest - random % (longest / 2);
}
