/* These run on a folder, or in Azure Blob below the URL in the one argument, as tests/e2e/test_replicas.py has them. */
#include "base/memory.h"
#include "base/task.h"
#include "journal/memory.h"
#include "journal/record.h"
#include "journal/tables.h"

#include <rekindle/text.h>

#include <ftw.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

struct fixture {
	struct rk_task task;
	char folder[32];
	const char *place;
	struct rk_journal *journal;
};

static const char *container;

static int set_up(void **state)
{
	struct fixture *fixture = *state = rk_zeroed(sizeof(*fixture));

	RK_COPY(fixture->folder, "/tmp/rekindle-test-XXXXXX");
	assert_non_null(mkdtemp(fixture->folder));
	fixture->place = container ? rk_format(&fixture->task, "%s%s", container, fixture->folder) : fixture->folder;
	rk_task_begin(&fixture->task, RK_MINUTES(5));
	return rk_journal_open(&fixture->task, fixture->place, RK_JOURNAL_WRITE, &fixture->journal);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	rk_autofree struct fixture *fixture = *state;

	rk_journal_close(fixture->journal);
	rk_task_end(&fixture->task);
	return nftw(fixture->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int commit(struct fixture *fixture, struct rk_commit commit)
{
	return rk_journal_commit(&fixture->task, fixture->journal, &commit);
}

static void a_commit_needs_the_lock_and_the_newest_version(void **state)
{
	struct fixture *fixture = *state;
	struct rk_stored first = { .job = "orders", .record.epoch = 1 },
			 second = { .job = "orders", .record.epoch = 2 }, loaded;

	assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &first }), -ESTALE);
	assert_int_equal(rk_journal_lock(&fixture->task, fixture->journal, "orders"), 0);
	assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &first }), 0);
	assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &second }), -ESTALE);

	assert_int_equal(rk_journal_load(&fixture->task, fixture->journal, "orders", &loaded), 0);
	assert_int_equal(loaded.record.epoch, 1);
	assert_int_equal(loaded.version, first.version);
}

static const char *remembered_after(struct fixture *fixture, int64_t epoch, int64_t rank, const char *value,
				    int64_t read_epoch)
{
	struct rk_memo memo = { .job = "orders", .key = "batch", .value = value, .epoch = epoch, .rank = rank };
	struct rk_memory memory = { 0 };

	assert_int_equal(commit(fixture, (struct rk_commit){ .memos = &memo }), 0);
	assert_int_equal(rk_journal_recall(&fixture->task, fixture->journal, "orders", rk_memory_merge, &memory), 0);
	const char *remembered = rk_memory_get(&fixture->task, &memory, "batch", read_epoch);
	rk_memory_clear(&memory);
	return remembered;
}

static void memory_is_a_maximum_under_an_epoch(void **state)
{
	assert_string_equal(remembered_after(*state, 0, 10, "ten", 0), "ten");
	assert_string_equal(remembered_after(*state, 0, 9, "nine", 0), "ten");
	assert_null(remembered_after(*state, 0, 11, "eleven", 1));
	assert_string_equal(remembered_after(*state, 1, 2, "two", 1), "two");
	assert_string_equal(remembered_after(*state, 0, 99, "late", 1), "two");
}

static void count_entry(void *count, const struct rk_entry *entry)
{
	++*(int *)count;
}

static void write_alerts(struct fixture *fixture, int count, const char *topic)
{
	struct rk_entry *entries = rk_alloc(&fixture->task, (size_t)count * sizeof(*entries));

	for (int i = 0; i < count; i++)
		entries[i] = (struct rk_entry){ .job = rk_format(&fixture->task, "job%d", topic ? i : 0),
						.event = "e",
						.topic = topic,
						.text = "t",
						.next = i + 1 < count ? &entries[i + 1] : NULL };
	assert_int_equal(commit(fixture, (struct rk_commit){ .entries = entries }), 0);
}

static void history_is_bounded_for_each_job(void **state)
{
	struct fixture *fixture = *state;
	int count = 0;

	assert_int_equal(commit(fixture,
				(struct rk_commit){
					.entries = &(struct rk_entry){ .job = "quiet", .event = "e", .text = "t" } }),
			 0);
	for (int i = 0; i < 6; i++)
		write_alerts(fixture, 100, NULL);
	assert_int_equal(rk_journal_history(&fixture->task, fixture->journal, NULL, 1000, count_entry, &count), 0);
	assert_int_equal(count, 501);
}

static void the_outbox_outlasts_history_and_is_bounded(void **state)
{
	struct fixture *fixture = *state;
	int count = 0;

	write_alerts(fixture, 1, "outage");
	write_alerts(fixture, 600, NULL);
	assert_int_equal(rk_journal_outbox(&fixture->task, fixture->journal, 0, count_entry, &count), 0);
	assert_int_equal(count, 1);

	write_alerts(fixture, RK_OUTBOX_SIZE, "outage");
	count = 0;
	assert_int_equal(rk_journal_outbox(&fixture->task, fixture->journal, 0, count_entry, &count), 1);
	assert_int_equal(count, RK_OUTBOX_SIZE);
	assert_int_equal(rk_journal_outbox(&fixture->task, fixture->journal, 1, count_entry, &count), 0);
}

static void a_bookmark_is_one_readers_and_needs_its_lock(void **state)
{
	struct fixture *fixture = *state;
	struct rk_bookmark saved = { ".one", 7, "notes" }, same = { .reader = ".one" }, other = { .reader = ".two" };

	assert_int_equal(rk_journal_save_bookmark(&fixture->task, fixture->journal, &saved), -ESTALE);
	assert_int_equal(rk_journal_lock(&fixture->task, fixture->journal, ".one"), 0);
	assert_int_equal(rk_journal_save_bookmark(&fixture->task, fixture->journal, &saved), 0);
	assert_int_equal(rk_journal_load_bookmark(&fixture->task, fixture->journal, &same), 0);
	assert_int_equal(same.through, 7);
	assert_string_equal(same.notes, "notes");
	assert_int_equal(rk_journal_load_bookmark(&fixture->task, fixture->journal, &other), 0);
	assert_null(other.notes);
}

static void close_journal(void *journal)
{
	rk_journal_close(journal);
}

static struct rk_journal *open_again(struct fixture *fixture, enum rk_journal_mode mode)
{
	struct rk_journal *other = NULL;

	assert_int_equal(rk_journal_open(&fixture->task, fixture->place, mode, &other), 0);
	return rk_own(&fixture->task, other, close_journal);
}

static void count_record(void *count, const struct rk_stored *stored)
{
	++*(int *)count;
}

static void another_process_sees_what_changed_and_cannot_write_over_it(void **state)
{
	struct fixture *fixture = *state;
	struct rk_task *task = &fixture->task;
	struct rk_journal *other = open_again(fixture, RK_JOURNAL_WRITE);
	struct rk_stored ours = { .job = "orders" }, theirs = { .job = "orders" }, clicks = { .job = "clicks" };
	int64_t cursor = 0;
	int count = 0;

	assert_int_equal(rk_journal_lock(task, fixture->journal, "orders"), 0);
	assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &ours }), 0);
	rk_journal_unlock(fixture->journal, "orders");
	assert_false(rk_journal_holds(fixture->journal, "orders"));
	rk_journal_leave(fixture->journal);

	assert_int_equal(rk_journal_lock(task, other, "orders"), 0);
	assert_int_equal(rk_journal_commit(task, other, &(struct rk_commit){ .stored = &theirs }), -ESTALE);
	assert_int_equal(rk_journal_list(task, other, &cursor, count_record, &count), 0);
	assert_int_equal(cursor, ours.version);
	assert_int_equal(rk_journal_lock(task, other, "clicks"), 0);
	assert_int_equal(rk_journal_commit(task, other, &(struct rk_commit){ .stored = &clicks }), 0);
	assert_int_equal(rk_journal_list(task, fixture->journal, &cursor, count_record, &count), 0);
	assert_int_equal(count, 2);
	assert_int_equal(cursor, clicks.version);
}

static void each_commit_is_seen_by_a_process_that_has_just_looked(void **state)
{
	struct fixture *fixture = *state;
	struct rk_task *task = &fixture->task;
	struct rk_journal *other = open_again(fixture, RK_JOURNAL_READ);
	struct rk_stored stored = { .job = "orders" };
	struct rk_entry alert = { .job = "orders", .event = "e", .topic = "outage", .text = "t" };
	int64_t cursor = 0, newest;
	int count = 0;

	assert_int_equal(rk_journal_lock(task, fixture->journal, "orders"), 0);
	for (int commits = 1; commits <= 3; commits++) {
		assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &stored, .entries = &alert }), 0);
		for (int looks = 0; looks < 2; looks++) {
			assert_int_equal(rk_journal_list(task, other, &cursor, count_record, &count), 0);
			assert_int_equal(rk_journal_newest_alert(task, other, &newest), 0);
			assert_int_equal(count, commits);
			assert_int_equal(newest, commits);
		}
	}
}

static int outbox_after(struct fixture *fixture, struct rk_journal *writer, enum rk_severity severity, bool resolves)
{
	struct rk_entry entry = { .job = "orders",
				  .event = "e",
				  .topic = "stall",
				  .source = "checkpoint.0",
				  .text = "t",
				  .severity = severity,
				  .resolves = resolves };
	int count = 0;

	assert_int_equal(rk_journal_commit(&fixture->task, writer, &(struct rk_commit){ .entries = &entry }), 0);
	assert_int_equal(rk_journal_outbox(&fixture->task, fixture->journal, 0, count_entry, &count), 0);
	return count;
}

static void a_query_that_fails_within_a_commit_fails_it(void **state)
{
	struct rk_task *task = &((struct fixture *)*state)->task;
	struct rk_entry entry = { .job = "orders", .event = "e", .topic = "stall", .source = "s", .text = "t" };
	struct rk_tables *tables;

	assert_int_equal(rk_tables_open(task, "tables", RK_TABLES_IN_MEMORY, &tables), 0);
	assert_int_equal(sqlite3_exec(tables->database, "ALTER TABLE alerts RENAME source TO lost", NULL, NULL, NULL),
			 0);
	assert_int_equal(rk_tables_commit(task, tables, &(struct rk_commit){ .entries = &entry }), -EIO);
	rk_tables_close(tables);
}

static void an_alert_that_two_processes_raise_is_kept_once(void **state)
{
	struct fixture *fixture = *state;
	struct rk_journal *other = open_again(fixture, RK_JOURNAL_WRITE);

	assert_int_equal(outbox_after(fixture, fixture->journal, RK_WARNING, false), 1);
	assert_int_equal(outbox_after(fixture, other, RK_WARNING, false), 1);
	assert_int_equal(outbox_after(fixture, other, RK_URGENT, false), 2);
	assert_int_equal(outbox_after(fixture, fixture->journal, RK_INFO, true), 3);
	assert_int_equal(outbox_after(fixture, other, RK_INFO, true), 3);
	assert_int_equal(outbox_after(fixture, other, RK_WARNING, false), 4);
}

static void a_bad_commit_and_a_readers_commit_leave_nothing(void **state)
{
	struct fixture *fixture = *state;
	struct rk_entry good = { .job = "orders", .event = "e", .text = "t" };
	int count = 0;

	assert_int_equal(
		commit(fixture, (struct rk_commit){ .entries = &good,
						    .memos = &(struct rk_memo){ .job = "orders", .key = "no value" } }),
		-EIO);
	assert_int_equal(rk_journal_commit(&fixture->task, open_again(fixture, RK_JOURNAL_READ),
					   &(struct rk_commit){ .entries = &good }),
			 0);
	assert_int_equal(
		rk_journal_history(&fixture->task, open_again(fixture, RK_JOURNAL_READ), NULL, 9, count_entry, &count),
		0);
	assert_int_equal(count, 0);
}

#define AWKWARD "a \"line\"\nwith \\ and \xc3\xa9"

static void expect_the_alert(void *count, const struct rk_entry *entry)
{
	assert_int_equal(entry->id, ++*(int *)count);
	assert_string_equal(entry->text, AWKWARD);
	assert_string_equal(entry->advice, "007");
	assert_null(entry->link);
}

static void expect_all_of_it(struct fixture *fixture, struct rk_journal *reader, int64_t version, const char *filler)
{
	struct rk_task *task = &fixture->task;
	struct rk_bookmark bookmark = { .reader = ".one" };
	struct rk_memory memory = { 0 };
	struct rk_stored stored;
	int count = 0;

	assert_int_equal(rk_journal_load(task, reader, "orders", &stored), 0);
	assert_int_equal(stored.version, version);
	assert_true(stored.record.pause.until == RK_FOREVER);
	assert_int_equal(rk_journal_outbox(task, reader, 0, expect_the_alert, &count), 0);
	assert_int_equal(count, 1);
	assert_int_equal(rk_journal_load_bookmark(task, reader, &bookmark), 0);
	assert_string_equal(bookmark.notes, "{}");
	assert_int_equal(rk_journal_recall(task, reader, "orders", rk_memory_merge, &memory), 0);
	assert_string_equal(rk_memory_get(task, &memory, "filler", RK_LASTING), filler);
	rk_memory_clear(&memory);
}

/* In Azure Blob each of these writes fills a part, so there comes a snapshot, which a reader of old has missed. */
static void nothing_is_lost_over_many_large_writes(void **state)
{
	struct fixture *fixture = *state;
	struct rk_task *task = &fixture->task;
	struct rk_stored stored = { .job = "orders", .record.pause.until = RK_FOREVER };
	struct rk_entry alert = { .job = "orders", .event = "e", .topic = "outage", .text = AWKWARD, .advice = "007" };
	struct rk_memo memo = { .job = "orders", .key = "filler", .epoch = RK_LASTING };

	assert_int_equal(rk_journal_lock(task, fixture->journal, "orders"), 0);
	assert_int_equal(commit(fixture, (struct rk_commit){ .stored = &stored, .entries = &alert }), 0);
	assert_int_equal(rk_journal_lock(task, fixture->journal, ".one"), 0);
	assert_int_equal(rk_journal_save_bookmark(task, fixture->journal, &(struct rk_bookmark){ ".one", 1, "{}" }), 0);
	struct rk_journal *idle = open_again(fixture, RK_JOURNAL_READ), *other = open_again(fixture, RK_JOURNAL_WRITE);
	for (int i = 0; i < 67; i++) {
		memo.value = rk_format(task, "%33000d", i);
		assert_int_equal(rk_journal_commit(task, i % 8 ? other : fixture->journal,
						   &(struct rk_commit){ .memos = &memo }),
				 0);
	}
	expect_all_of_it(fixture, idle, stored.version, memo.value);
	expect_all_of_it(fixture, open_again(fixture, RK_JOURNAL_READ), stored.version, memo.value);
}

static void a_record_with_an_unknown_word_is_not_guessed_at(void **state)
{
	struct rk_record record;

	assert_true(rk_record_decode("{\"runs\": [{\"run.id\": \"7\", \"run.phase\": \"ended\"}]}", &record));
	assert_int_equal(record.runs[0].run.phase, RK_ENDED);
	assert_false(rk_record_decode("{\"runs\": [{\"run.id\": \"7\", \"run.phase\": \"gone\"}]}", &record));
	assert_false(rk_record_decode("{\"runs\": [", &record));
}

int main(int count, char **arguments)
{
	container = count > 1 ? arguments[1] : NULL;
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_commit_needs_the_lock_and_the_newest_version, set_up, tear_down),
		cmocka_unit_test_setup_teardown(memory_is_a_maximum_under_an_epoch, set_up, tear_down),
		cmocka_unit_test_setup_teardown(history_is_bounded_for_each_job, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_outbox_outlasts_history_and_is_bounded, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_bookmark_is_one_readers_and_needs_its_lock, set_up, tear_down),
		cmocka_unit_test_setup_teardown(each_commit_is_seen_by_a_process_that_has_just_looked, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(another_process_sees_what_changed_and_cannot_write_over_it, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_query_that_fails_within_a_commit_fails_it, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_alert_that_two_processes_raise_is_kept_once, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_bad_commit_and_a_readers_commit_leave_nothing, set_up, tear_down),
		cmocka_unit_test_setup_teardown(nothing_is_lost_over_many_large_writes, set_up, tear_down),
		cmocka_unit_test(a_record_with_an_unknown_word_is_not_guessed_at),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
