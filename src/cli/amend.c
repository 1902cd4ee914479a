/* `pause` and `resume`: one change to one record, once no restart is in flight. */
#include "base/log.h"
#include "cli/cli.h"
#include "runtime/pool.h"

#include <stdio.h>

#define LOCK_PATIENCE RK_MINUTES(20)

struct amendment {
	struct invocation *cli;
	record_change *change;
	struct rk_entry *entries, **end;
	enum exit_status status;
};

static void take_note(void *context, const struct rk_note *note)
{
	struct amendment *amendment = context;
	struct rk_task *task = &amendment->cli->task;
	struct rk_entry *entry = *amendment->end = rk_alloc(task, sizeof(*entry));

	*entry = (struct rk_entry){ .time = rk_now(),
				    .job = amendment->cli->jobs[0]->name,
				    .event = note->event,
				    .topic = note->topic,
				    .text = rk_redacted(task, note->text),
				    .severity = note->severity,
				    .resolves = note->resolves };
	amendment->end = &entry->next;
}

static int wait_for_lock(struct rk_task *task, struct rk_journal *journal, const char *job)
{
	int64_t give_up_at = rk_steady() + LOCK_PATIENCE;
	int result;

	for (int tries = 0; rk_task_begin(task, RK_READ_LIMIT),
		 (result = rk_journal_lock(task, journal, job)) == -EAGAIN && rk_steady() < give_up_at;
	     tries++) {
		if (tries == 5)
			rk_log(RK_INFO, job, "A restart is in flight: waiting for it.");
		uv_sleep(rk_journal_is_shared(journal) ? 500 : 100);
	}
	return result;
}

static enum exit_status amend(struct amendment *amendment)
{
	struct invocation *cli = amendment->cli;
	struct rk_journal *journal = cli->engine.journal;
	struct rk_stored stored;

	if (wait_for_lock(&cli->task, journal, cli->jobs[0]->name) < 0 ||
	    rk_journal_load(&cli->task, journal, cli->jobs[0]->name, &stored) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	if (!amendment->change(cli, &stored.record, &(struct rk_note_sink){ take_note, amendment }))
		return EXIT_DONE;
	if (rk_journal_commit(
		    &cli->task, journal,
		    &(struct rk_commit){ .stored = &stored, .entries = amendment->entries, .durable = true }) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	return EXIT_DONE;
}

static void amend_and_unlock(void *argument)
{
	struct amendment *amendment = argument;

	amendment->status = amend(amendment);
	rk_journal_unlock(amendment->cli->engine.journal, amendment->cli->jobs[0]->name);
	rk_journal_leave(amendment->cli->engine.journal);
}

static void note_memory(void *remembers, const struct rk_memo *memo)
{
	*(bool *)remembers = true;
}

/* A change to the wrong journal would reach no supervisor, and the person would think that it had. */
static enum exit_status require_known(struct invocation *cli)
{
	enum exit_status status = open_journal(cli, RK_JOURNAL_READ);
	struct rk_stored stored;

	if (status)
		return status;
	if (rk_journal_load(&cli->task, cli->engine.journal, cli->jobs[0]->name, &stored) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	/* `check` leaves no record, but does remember the checkpoint. */
	bool remembers = false;
	if (flag_value(cli, "accept-checkpoint") &&
	    rk_journal_recall(&cli->task, cli->engine.journal, cli->jobs[0]->name, note_memory, &remembers) < 0)
		return fail(cli, EXIT_UNKNOWN, "%s", rk_error(&cli->task));
	rk_journal_close(cli->engine.journal);
	if (!stored.version && !remembers)
		return fail(cli, EXIT_REFUSED,
			    "the journal in %s has never seen job '%s', so no supervisor would hear of this. Run it "
			    "with the user, state_dir and journal that `watch` has",
			    cli->config.journal, cli->jobs[0]->name);
	return EXIT_DONE;
}

enum exit_status amend_record(struct invocation *cli, record_change *change, const char *if_unchanged)
{
	struct amendment amendment = { .cli = cli, .change = change, .end = &amendment.entries };
	enum exit_status status = load_jobs(cli, cli->arguments, 1, NAMES_ONLY);

	if (status || (status = require_known(cli)) || (status = open_journal(cli, RK_JOURNAL_WRITE)))
		return status;
	/* A lease is renewed only while the loop turns. */
	rk_pool_run(amend_and_unlock, &amendment);
	if (amendment.status)
		return amendment.status;

	const char *text = amendment.entries ? "" : if_unchanged;
	for (const struct rk_entry *entry = amendment.entries; entry; entry = entry->next)
		text = rk_format(&cli->task, "%s%s%s", text, *text ? " " : "", entry->text);
	cJSON *answer = rk_json_object(&cli->task);
	cJSON_AddStringToObject(answer, "name", cli->jobs[0]->name);
	cJSON_AddBoolToObject(answer, "changed", amendment.entries != NULL);
	cJSON_AddStringToObject(answer, "text", text);
	if (cli->json)
		print_json(answer);
	else
		printf("%s: %s\n", cli->jobs[0]->name, text);
	return EXIT_DONE;
}
