#include "journal/tables.h"

#include "base/memory.h"
#include "base/text.h"
#include "journal/record.h"
#include "journal/sql.h"

#include <string.h>

static void leave(struct rk_tables **tables)
{
	pthread_mutex_unlock(&(*tables)->mutex);
}

/* The connection is this thread's to the end of the scope. */
#define ENTER(tables)                                                                                                  \
	pthread_mutex_lock(&(tables)->mutex);                                                                          \
	__attribute__((cleanup(leave), unused)) struct rk_tables *entered = (tables)

static int visit_records(struct rk_task *task, struct rk_tables *tables, sqlite3_stmt *query, int64_t *cursor,
			 rk_stored_visitor *visit, void *context)
{
	struct rk_stored stored;

	while (sql_has_row(query)) {
		stored.job = sql_text_at(query, 0);
		stored.version = sqlite3_column_int64(query, 1);
		if (!stored.job || !rk_record_decode(sql_text_at(query, 2), &stored.record)) {
			sql_damaged(
				task, tables,
				rk_format(task, "the record of job %s cannot be read", stored.job ? stored.job : "?"));
			sqlite3_reset(query);
			return -EIO;
		}
		visit(context, &stored);
		*cursor = stored.version;
	}
	return sql_finish(task, tables, query);
}

static void copy_record(void *to, const struct rk_stored *from)
{
	memcpy(&((struct rk_stored *)to)->record, &from->record, sizeof(from->record));
}

int rk_tables_load(struct rk_task *task, struct rk_tables *tables, const char *job, struct rk_stored *stored)
{
	ENTER(tables);
	memset(stored, 0, sizeof(*stored));
	stored->job = job;
	return visit_records(task, tables, sql_statement(tables, "SELECT * FROM jobs WHERE job = ?", "t", job),
			     &stored->version, copy_record, stored);
}

static int read_newest(struct rk_task *task, struct rk_tables *tables)
{
	const void *stamp = tables->stamp;
	struct rk_newest newest = { 0 };

	if (stamp && !memcmp(stamp, tables->newest.stamp, sizeof(newest.stamp)))
		return 0;
	/* Before the query, so that a commit between the two is seen again rather than never. */
	if (stamp)
		memcpy(newest.stamp, stamp, sizeof(newest.stamp));
	sqlite3_stmt *query = sql_statement(tables, "SELECT (SELECT max(version) FROM jobs), max(id) FROM alerts", "");
	if (sql_has_row(query)) {
		newest.version = sqlite3_column_int64(query, 0);
		newest.alert = sqlite3_column_int64(query, 1);
	}
	int result = sql_finish(task, tables, query);
	if (!result)
		tables->newest = newest;
	return result;
}

int rk_tables_list(struct rk_task *task, struct rk_tables *tables, int64_t *cursor, rk_stored_visitor *visit,
		   void *context)
{
	ENTER(tables);
	int result = read_newest(task, tables);

	if (result < 0 || tables->newest.version <= *cursor)
		return result;
	return visit_records(
		task, tables,
		sql_statement(tables, "SELECT * FROM jobs WHERE version > ? ORDER BY version", "i", *cursor), cursor,
		visit, context);
}

int rk_tables_recall(struct rk_task *task, struct rk_tables *tables, const char *job, rk_memo_visitor *visit,
		     void *context)
{
	ENTER(tables);
	sqlite3_stmt *query = job ? sql_statement(tables, "SELECT * FROM memory WHERE job = ?", "t", job)
				  : sql_statement(tables, "SELECT * FROM memory", "");

	while (sql_has_row(query)) {
		struct rk_memo memo = { .job = sql_text_at(query, 0),
					.key = sql_text_at(query, 1),
					.value = sql_text_at(query, 2),
					.epoch = sqlite3_column_int64(query, 3),
					.rank = sqlite3_column_int64(query, 4) };
		if (memo.job && memo.key && memo.value)
			visit(context, &memo);
	}
	return sql_finish(task, tables, query);
}

static int visit_entries(struct rk_task *task, struct rk_tables *tables, sqlite3_stmt *query, rk_entry_visitor *visit,
			 void *context)
{
	while (sql_has_row(query)) {
		struct rk_entry entry = {
			.id = sqlite3_column_int64(query, 0),
			.time = sqlite3_column_int64(query, 1),
			.job = sql_text_at(query, 2),
			.event = sql_text_at(query, 3),
			.topic = sql_text_at(query, 4),
			.text = sql_text_at(query, 5),
			.cause = sql_text_at(query, 6),
			.link = sql_text_at(query, 7),
			.severity = RK_MAX(RK_INFO, rk_name_index(rk_severity_names, sql_text_at(query, 8))),
			.resolves = sqlite3_column_int(query, 9),
			.advice = sqlite3_column_count(query) > 10 ? sql_text_at(query, 10) : NULL,
		};
		if (entry.job && entry.event && entry.text)
			visit(context, &entry);
	}
	return sql_finish(task, tables, query);
}

int rk_tables_history(struct rk_task *task, struct rk_tables *tables, const char *job, int64_t limit,
		      rk_entry_visitor *visit, void *context)
{
	ENTER(tables);
	sqlite3_stmt *query =
		job ? sql_statement(
			      tables,
			      "SELECT * FROM (SELECT * FROM history WHERE job = ? ORDER BY id DESC LIMIT ?) ORDER BY "
			      "id",
			      "ti", job, limit)
		    : sql_statement(tables,
				    "SELECT * FROM (SELECT * FROM history ORDER BY id DESC LIMIT ?) ORDER BY id", "i",
				    limit);

	return visit_entries(task, tables, query, visit, context);
}

int rk_tables_outbox(struct rk_task *task, struct rk_tables *tables, int64_t after, rk_entry_visitor *visit,
		     void *context)
{
	ENTER(tables);
	int64_t oldest;
	int result = sql_read_number(task, tables, sql_statement(tables, "SELECT min(id) FROM alerts", ""), &oldest);

	if (!result)
		result = visit_entries(
			task, tables,
			sql_statement(tables, "SELECT * FROM alerts WHERE id > ? ORDER BY id", "i", after), visit,
			context);
	return result < 0 ? result : oldest > after + 1;
}

int rk_tables_newest_alert(struct rk_task *task, struct rk_tables *tables, int64_t *id)
{
	ENTER(tables);
	int result = read_newest(task, tables);

	*id = tables->newest.alert;
	return result;
}

int rk_tables_load_bookmark(struct rk_task *task, struct rk_tables *tables, struct rk_bookmark *bookmark)
{
	ENTER(tables);
	sqlite3_stmt *query =
		sql_statement(tables, "SELECT through, notes FROM bookmarks WHERE reader = ?", "t", bookmark->reader);
	bool known = sql_has_row(query);

	bookmark->through = known ? sqlite3_column_int64(query, 0) : 0;
	bookmark->notes = known ? rk_own(task, rk_duplicate(sql_text_at(query, 1)), free) : NULL;
	return sql_finish(task, tables, query);
}

int rk_tables_save_bookmark(struct rk_task *task, struct rk_tables *tables, const struct rk_bookmark *bookmark)
{
	ENTER(tables);
	return sql_execute(task, tables,
			   sql_statement(tables, "REPLACE INTO bookmarks VALUES (?, ?, ?)", "tit", bookmark->reader,
					 bookmark->through, bookmark->notes));
}

static int write_record(struct rk_task *task, struct rk_tables *tables, const struct rk_stored *stored,
			int64_t *version)
{
	int result = sql_read_number(task, tables,
				     sql_statement(tables, "SELECT version FROM jobs WHERE job = ?", "t", stored->job),
				     version);

	if (result < 0)
		return result;
	if (*version != stored->version)
		return rk_fail(task, ESTALE, RK_ANOTHER_HAS_ACTED);
	/* One series for all jobs, so that a version is also a cursor. */
	if ((result = sql_read_number(task, tables, sql_statement(tables, "SELECT max(version) FROM jobs", ""),
				      version)) < 0)
		return result;
	rk_autofree char *text = rk_record_encode(&stored->record);
	return sql_execute(
		task, tables,
		sql_statement(tables, "REPLACE INTO jobs VALUES (?, ?, ?)", "tit", stored->job, ++*version, text));
}

/* Of the entry that was just written. The newest is never deleted, so no id is given twice. */
static int copy_to_outbox(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	int result =
		sql_execute(task, tables,
			    sql_statement(tables,
					  "INSERT INTO alerts SELECT NULL, time, job, event, topic, text, cause, link, "
					  "severity, resolves, ?, ? FROM history WHERE id = last_insert_rowid()",
					  "tt", entry->advice, entry->source));

	if (result < 0)
		return result;
	return sql_execute(task, tables,
			   sql_statement(tables, "DELETE FROM alerts WHERE id <= last_insert_rowid() - ?", "i",
					 (int64_t)RK_OUTBOX_SIZE));
}

/* Whether the last word of its source on its topic says as much already. An error may have ended the transaction. */
static int is_said(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	sqlite3_stmt *last =
		sql_statement(tables,
			      "SELECT resolves, severity FROM alerts WHERE job = ? AND source = ? AND topic = ? "
			      "ORDER BY id DESC LIMIT 1",
			      "ttt", entry->job, entry->source, entry->topic);
	bool said = sql_has_row(last) && sqlite3_column_int(last, 0) == entry->resolves &&
		    rk_name_index(rk_severity_names, sql_text_at(last, 1)) >= (int)entry->severity;

	return sql_finish(task, tables, last) < 0 ? -EIO : said;
}

static int write_entry(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	const int64_t kept_for_each_job = 500;
	int result = entry->source ? is_said(task, tables, entry) : 0;

	if (result)
		return RK_MIN(result, 0);
	result = sql_execute(task, tables,
			     sql_statement(tables, "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
					   "ittttttti", entry->time, entry->job, entry->event, entry->topic,
					   entry->text, entry->cause, entry->link, rk_severity_names[entry->severity],
					   (int64_t)entry->resolves));

	if (!result && entry->topic)
		result = copy_to_outbox(task, tables, entry);
	if (result < 0)
		return result;
	return sql_execute(task, tables,
			   sql_statement(tables,
					 "DELETE FROM history WHERE job = ?1 AND id <= "
					 "(SELECT id FROM history WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
					 "ti", entry->job, kept_for_each_job));
}

static int write_memo(struct rk_task *task, struct rk_tables *tables, const struct rk_memo *memo)
{
	return sql_execute(task, tables,
			   sql_statement(tables,
					 "INSERT INTO memory VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
					 "SET value = ?3, epoch = ?4, rank = ?5 WHERE (?4, ?5) >= (epoch, rank)",
					 "tttii", memo->job, memo->key, memo->value, memo->epoch, memo->rank));
}

int rk_tables_commit(struct rk_task *task, struct rk_tables *tables, const struct rk_commit *commit)
{
	ENTER(tables);
	int64_t version = 0;
	int result = sql_script(task, tables,
				commit->durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
						: "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");

	if (!result && commit->stored)
		result = write_record(task, tables, commit->stored, &version);
	for (const struct rk_entry *entry = commit->entries; entry && !result; entry = entry->next)
		result = write_entry(task, tables, entry);
	for (const struct rk_memo *memo = commit->memos; memo && !result; memo = memo->next)
		result = write_memo(task, tables, memo);
	if (!result)
		result = sql_script(task, tables, "COMMIT");

	if (result < 0)
		sqlite3_exec(tables->database, "ROLLBACK", NULL, NULL, NULL);
	else if (commit->stored)
		commit->stored->version = version;
	return result;
}
