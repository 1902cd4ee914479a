#include "web/board.h"

#include "base/memory.h"
#include "journal/overview.h"

#include <pthread.h>
#include <stdalign.h>
#include <string.h>

const int recovery_bounds[RECOVERY_BUCKETS] = { 10, 30, 60, 120, 300, 600, 1800, 3600, 14400 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct board board = { .rows = TAILQ_HEAD_INITIALIZER(board.rows) };
static size_t size_of_rows;

/* Empty text is kept as NULL. */
static void set_text(char **slot, const char *text)
{
	if (!rk_equal(*slot, text))
		rk_replace(slot, *text ? text : NULL);
}

static size_t size_of_row(const char *name)
{
	return sizeof(struct board_row) + (strlen(name) / alignof(struct board_row) + 1) * alignof(struct board_row);
}

static struct board_row *row_of(struct rk_job *job)
{
	const char *name = job->config->name;

	if (job->context)
		return job->context;
	struct board_row *row = job->context = rk_zeroed(size_of_row(name));
	memcpy(row->name, name, strlen(name) + 1);
	row->taken_at = job->core.record.taken_at;
	row->recovered_at = job->core.record.recovery.at;
	row->hold = job->core.record.hold.kind;
	TAILQ_INSERT_TAIL(&board.rows, row, link);
	size_of_rows += size_of_row(name);
	return row;
}

static void count_restart(struct board_row *row)
{
	/* With no cause seen here, another process or a person made the run. */
	const char *cause = row->restart_cause ? row->restart_cause : "other";
	struct restart_count **link = &row->restarts;

	while (*link && !rk_equal((*link)->cause, cause))
		link = &(*link)->next;
	if (!*link) {
		*link = rk_zeroed(sizeof(**link));
		RK_COPY((*link)->cause, cause);
	}
	(*link)->count++;
	set_text(&row->restart_cause, "");
}

static void count_recovery(int64_t took)
{
	board.recoveries++;
	board.recovery_total += took;
	for (int i = 0; i < RECOVERY_BUCKETS; i++)
		board.recoveries_within[i] += took <= RK_SECONDS(recovery_bounds[i]);
}

static void count_changes(struct board_row *row, const struct rk_record *record)
{
	if (record->taken_at > row->taken_at && (row->taken_at || row->restart_cause))
		count_restart(row);
	row->taken_at = RK_MAX(row->taken_at, record->taken_at);
	if (record->want.trigger && record->want.trigger != RK_STOP &&
	    (record->runs[0].replace || !rk_record_live_runs(record)))
		set_text(&row->restart_cause, record->want.trigger == RK_FAILURE && record->failure.diagnosed
						      ? record->failure.cause
						      : rk_trigger_names[record->want.trigger]);

	if (record->recovery.at > row->recovered_at && row->outage_began)
		count_recovery(RK_MAX(0, record->recovery.at - row->outage_began));
	row->recovered_at = RK_MAX(row->recovered_at, record->recovery.at);
	row->outage_began = record->recovery.outage_began;
	row->holds += record->hold.kind && !row->hold;
	row->hold = record->hold.kind;
}

static int64_t time_fact(struct rk_task *task, struct rk_job *job, const char *name)
{
	int64_t time = 0;

	rk_parse_integer(rk_memory_fact(task, &job->memory, name), &time);
	return time;
}

static void refresh(struct rk_job *job)
{
	rk_autotask struct rk_task scratch = { 0 };
	const struct rk_record *record = &job->core.record;
	struct rk_standing standing =
		rk_standing_of(&scratch, record, rk_memory_fact(&scratch, &job->memory, "restart.waits"));
	const char *source = *rk_memory_fact_names(&scratch, &job->memory, "alerts.");
	const char *alert = source ? rk_memory_fact(&scratch, &job->memory, source) : NULL;

	if (alert && !*standing.reason)
		standing.reason =
			rk_json_text(rk_json_first(rk_json_parse(&scratch, alert, strlen(alert)), ""), "text");
	pthread_mutex_lock(&mutex);
	struct board_row *row = row_of(job);
	count_changes(row, record);
	row->version = job->version;
	row->platform = job->config->action.plugin->name;
	set_text(&row->reason, standing.reason);
	row->state = standing.state;
	row->since = standing.since;
	row->second_run = record->run_count > 1;
	row->alerting = alert || row->second_run || record->alerts.blind || record->alerts.flapping;
	row->observed_at = job->observed_at;
	row->committed_at = time_fact(&scratch, job, "checkpoint.committed_at");
	row->held_ends_at = rk_record_live_runs(record) ? time_fact(&scratch, job, "certificate.held_ends_at") : 0;
	row->current_ends_at = time_fact(&scratch, job, "certificate.current_ends_at");
	pthread_mutex_unlock(&mutex);
}

/* A poll begins where the last wait left off, unless another process has written meanwhile. */
void board_update(struct rk_job *job, const struct rk_command *command)
{
	const struct board_row *row = job->context;

	if (!row || command->kind != RK_OBSERVE || row->version != job->version)
		refresh(job);
}

static void clear_row(struct board_row *row)
{
	free(row->reason);
	free(row->restart_cause);
	for (struct restart_count *next; row->restarts; row->restarts = next) {
		next = row->restarts->next;
		free(row->restarts);
	}
}

void board_remove(struct rk_job *job)
{
	pthread_mutex_lock(&mutex);
	struct board_row *row = row_of(job);
	TAILQ_REMOVE(&board.rows, row, link);
	size_of_rows -= size_of_row(row->name);
	pthread_mutex_unlock(&mutex);
	clear_row(row);
	free(row);
	job->context = NULL;
}

static struct board_row *copy_row(struct rk_task *task, void *room, const struct board_row *from)
{
	struct board_row *row = memcpy(room, from, size_of_row(from->name));

	row->reason = rk_own(task, rk_duplicate(row->reason), free);
	row->restart_cause = NULL;
	for (struct restart_count **link = &row->restarts; *link; link = &(*link)->next)
		*link = memcpy(rk_alloc(task, sizeof(**link)), *link, sizeof(**link));
	return row;
}

/* The rows go into one block, since the loop waits for the mutex meanwhile. */
const struct board *board_copy(struct rk_task *task)
{
	struct board *copy = rk_alloc(task, sizeof(*copy));
	const struct board_row *row;

	pthread_mutex_lock(&mutex);
	char *room = rk_alloc(task, size_of_rows);
	*copy = board;
	TAILQ_INIT(&copy->rows);
	TAILQ_FOREACH(row, &board.rows, link) {
		struct board_row *added = copy_row(task, room, row);
		TAILQ_INSERT_TAIL(&copy->rows, added, link);
		room += size_of_row(row->name);
	}
	pthread_mutex_unlock(&mutex);
	return copy;
}

bool board_has(const char *job)
{
	const struct board_row *row;

	pthread_mutex_lock(&mutex);
	TAILQ_FOREACH(row, &board.rows, link)
		if (rk_equal(row->name, job))
			break;
	pthread_mutex_unlock(&mutex);
	return row;
}
