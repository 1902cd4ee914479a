#include "journal/tables.h"

#include "base/memory.h"
#include "base/text.h"
#include "journal/record.h"

#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUSY_LIMIT 10000
#define WAL_INDEX_REGION 32768

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS jobs (job TEXT PRIMARY KEY, version INTEGER NOT NULL UNIQUE, record TEXT NOT NULL);"
	"CREATE TABLE IF NOT EXISTS memory (job TEXT, key TEXT, value TEXT NOT NULL, epoch INTEGER NOT NULL,"
	" rank INTEGER NOT NULL, PRIMARY KEY (job, key)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS history (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, job TEXT NOT NULL,"
	" event TEXT NOT NULL, topic TEXT, text TEXT NOT NULL, cause TEXT, link TEXT, severity TEXT NOT NULL,"
	" resolves INTEGER NOT NULL);"
	"CREATE INDEX IF NOT EXISTS history_by_job ON history (job, id);"
	"CREATE TABLE IF NOT EXISTS alerts (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, job TEXT NOT NULL,"
	" event TEXT NOT NULL, topic TEXT NOT NULL, text TEXT NOT NULL, cause TEXT, link TEXT, severity TEXT NOT NULL,"
	" resolves INTEGER NOT NULL, advice TEXT, source TEXT);"
	"CREATE INDEX IF NOT EXISTS alerts_by_source ON alerts (job, source, topic) WHERE source IS NOT NULL;"
	"CREATE TABLE IF NOT EXISTS bookmarks (reader TEXT PRIMARY KEY, through INTEGER NOT NULL, notes TEXT NOT "
	"NULL);";

/* Binds a value for each letter of `types`: t for text, i for int64_t. NULL if it cannot be prepared. */
static sqlite3_stmt *statement(struct rk_tables *tables, const char *sql, const char *types, ...)
{
	sqlite3_stmt *prepared = rk_map_get(&tables->statements, sql);

	if (!prepared && sqlite3_prepare_v2(tables->database, sql, -1, &prepared, NULL) != SQLITE_OK)
		return NULL;
	rk_map_put(&tables->statements, sql, prepared);

	va_list values;
	va_start(values, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 't')
			sqlite3_bind_text(prepared, i + 1, va_arg(values, const char *), -1, SQLITE_TRANSIENT);
		else
			sqlite3_bind_int64(prepared, i + 1, va_arg(values, int64_t));
	}
	va_end(values);
	return prepared;
}

static int damaged(struct rk_task *task, const struct rk_tables *tables, const char *how)
{
	return rk_fail(
		task, EIO,
		"the journal %s is damaged: %s. It is left as it is. Stop rekindle and restore it, or move it away "
		"to begin with no memory of checkpoints, pauses or unfinished restarts",
		tables->path, how);
}

static int failed(struct rk_task *task, const struct rk_tables *tables)
{
	int code = sqlite3_errcode(tables->database),
	    cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(tables->database) : 0;
	const char *said = sqlite3_errmsg(tables->database);

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || rk_starts_with(said, "no such table"))
		return damaged(task, tables, said);
	if (code == SQLITE_FULL || cause)
		said = strerror(cause ? cause : ENOSPC);
	else if (code == SQLITE_IOERR)
		said = "its disk is read-only, over its quota or failing";
	return rk_fail(task, EIO, "the journal %s cannot be used: %s", tables->path, said);
}

static bool has_row(sqlite3_stmt *query)
{
	return query && sqlite3_step(query) == SQLITE_ROW;
}

/* Reports any error of the steps before it. */
static int finish(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query)
{
	return query && sqlite3_reset(query) == SQLITE_OK ? 0 : failed(task, tables);
}

static int execute(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *change)
{
	has_row(change);
	return finish(task, tables, change);
}

static int read_number(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query, int64_t *number)
{
	*number = has_row(query) ? sqlite3_column_int64(query, 0) : 0;
	return finish(task, tables, query);
}

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static int script(struct rk_task *task, const struct rk_tables *tables, const char *sql)
{
	return sqlite3_exec(tables->database, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : failed(task, tables);
}

static int create_tables(struct rk_task *task, struct rk_tables *tables)
{
	return script(task, tables,
		      rk_format(task, "BEGIN; %s PRAGMA user_version = %d; COMMIT; PRAGMA journal_mode = WAL", schema,
				RK_JOURNAL_FORMAT));
}

int rk_refuse_format(struct rk_task *task, const char *place, int64_t format)
{
	return rk_fail(task, EPROTO,
		       "the journal %s has format %lld, and this rekindle knows only up to %d. It is left as it is: "
		       "use a newer rekindle",
		       place, (long long)format, RK_JOURNAL_FORMAT);
}

static int connect_to(struct rk_task *task, struct rk_tables *tables, const char *path)
{
	if (sqlite3_open_v2(path, &tables->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
		return failed(task, tables);
	sqlite3_busy_timeout(tables->database, BUSY_LIMIT);
	return 0;
}

/*
 * The header of the WAL's index, which every commit changes (sqlite.org/walformat.html). It is in shared memory for as
 * long as the connection lasts, so it is read with no lock and no system call.
 */
static int find_stamp(struct rk_task *task, struct rk_tables *tables)
{
	sqlite3_stmt *mode = statement(tables, "PRAGMA journal_mode", "");
	sqlite3_file *file;
	volatile void *index;

	if (has_row(mode) && rk_equal(text_at(mode, 0), "wal") &&
	    sqlite3_file_control(tables->database, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
	    file->pMethods->xShmMap(file, 0, WAL_INDEX_REGION, false, &index) == SQLITE_OK)
		tables->stamp = (const void *)index;
	return finish(task, tables, mode);
}

static int open_existing(struct rk_task *task, struct rk_tables *tables)
{
	int64_t format = 0;
	int result = connect_to(task, tables, tables->path);

	if (result < 0 ||
	    (result = read_number(task, tables, statement(tables, "PRAGMA user_version", ""), &format)) < 0)
		return result;
	if (format > RK_JOURNAL_FORMAT)
		return rk_refuse_format(task, tables->path, format);
	if (format < 1)
		return damaged(task, tables, "it names no format");
	return find_stamp(task, tables) < 0 ? -EIO : script(task, tables, "PRAGMA cache_size = -512");
}

static int cannot_create(struct rk_task *task, const struct rk_tables *tables)
{
	return rk_fail(task, errno, "cannot create the journal %s: %s", tables->path, strerror(errno));
}

/* Made beside its place and moved there whole, so that an empty file is never a new journal, but a lost one. */
static int create_file(struct rk_task *task, struct rk_tables *tables)
{
	const char *draft = rk_format(task, "%s.new", tables->path);

	for (const char *const *left = (const char *const[]){ ".new-journal", ".new-wal", "-wal", "-shm", NULL }; *left;
	     left++)
		unlink(rk_format(task, "%s%s", tables->path, *left));
	/* SQLite would make it readable by all, and gives its other files the mode of this one. */
	int file = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (file < 0)
		return cannot_create(task, tables);
	close(file);
	int result = connect_to(task, tables, draft);
	if (result == 0)
		result = create_tables(task, tables);
	sqlite3_close(tables->database);
	tables->database = NULL;
	return result == 0 && rename(draft, tables->path) < 0 ? cannot_create(task, tables) : result;
}

static bool is_missing(const char *path)
{
	return access(path, F_OK) < 0 && errno == ENOENT;
}

/* Two processes may be new at once. */
static int create_once(struct rk_task *task, struct rk_tables *tables)
{
	int folder = open(dirname(rk_format(task, "%s", tables->path)), O_RDONLY | O_CLOEXEC);

	if (folder < 0)
		return cannot_create(task, tables);
	int result = flock(folder, LOCK_EX) < 0 ? cannot_create(task, tables)
		     : is_missing(tables->path) ? create_file(task, tables)
						: 0;
	fsync(folder);
	close(folder);
	return result;
}

static int open_file(struct rk_task *task, struct rk_tables *tables, enum rk_tables_mode mode)
{
	struct stat status;

	if (mode == RK_TABLES_IN_MEMORY || (mode == RK_TABLES_IF_THERE && is_missing(tables->path)))
		return connect_to(task, tables, ":memory:") < 0 ? -EIO : create_tables(task, tables);
	int result = is_missing(tables->path) ? create_once(task, tables) : 0;
	if (result < 0)
		return result;
	/* SQLite would delete the write-ahead log of an empty file, and fall back to reading one that it cannot write.
	 */
	if (!stat(tables->path, &status) && !status.st_size)
		return damaged(task, tables, "it is empty");
	if (mode == RK_TABLES_CREATE && faccessat(AT_FDCWD, tables->path, W_OK, AT_EACCESS) < 0)
		return rk_fail(task, errno, "cannot open the journal %s: %s", tables->path, strerror(errno));
	return open_existing(task, tables);
}

int rk_tables_open(struct rk_task *task, const char *path, enum rk_tables_mode mode, struct rk_tables **opened)
{
	struct rk_tables *tables = *opened = rk_zeroed(sizeof(*tables));

	tables->path = rk_duplicate(path);
	pthread_mutex_init(&tables->mutex, NULL);
	return open_file(task, tables, mode);
}

static void finalize(void *prepared)
{
	sqlite3_finalize(prepared);
}

void rk_tables_close(struct rk_tables *tables)
{
	rk_map_clear(&tables->statements, finalize);
	sqlite3_close(tables->database);
	free(tables->path);
	free(tables);
}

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

	while (has_row(query)) {
		stored.job = text_at(query, 0);
		stored.version = sqlite3_column_int64(query, 1);
		if (!stored.job || !rk_record_decode(text_at(query, 2), &stored.record)) {
			damaged(task, tables,
				rk_format(task, "the record of job %s cannot be read", stored.job ? stored.job : "?"));
			sqlite3_reset(query);
			return -EIO;
		}
		visit(context, &stored);
		*cursor = stored.version;
	}
	return finish(task, tables, query);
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
	return visit_records(task, tables, statement(tables, "SELECT * FROM jobs WHERE job = ?", "t", job),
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
	sqlite3_stmt *query = statement(tables, "SELECT (SELECT max(version) FROM jobs), max(id) FROM alerts", "");
	if (has_row(query)) {
		newest.version = sqlite3_column_int64(query, 0);
		newest.alert = sqlite3_column_int64(query, 1);
	}
	int result = finish(task, tables, query);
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
	return visit_records(task, tables,
			     statement(tables, "SELECT * FROM jobs WHERE version > ? ORDER BY version", "i", *cursor),
			     cursor, visit, context);
}

int rk_tables_recall(struct rk_task *task, struct rk_tables *tables, const char *job, rk_memo_visitor *visit,
		     void *context)
{
	ENTER(tables);
	sqlite3_stmt *query = job ? statement(tables, "SELECT * FROM memory WHERE job = ?", "t", job)
				  : statement(tables, "SELECT * FROM memory", "");

	while (has_row(query)) {
		struct rk_memo memo = { .job = text_at(query, 0),
					.key = text_at(query, 1),
					.value = text_at(query, 2),
					.epoch = sqlite3_column_int64(query, 3),
					.rank = sqlite3_column_int64(query, 4) };
		if (memo.job && memo.key && memo.value)
			visit(context, &memo);
	}
	return finish(task, tables, query);
}

static int visit_entries(struct rk_task *task, struct rk_tables *tables, sqlite3_stmt *query, rk_entry_visitor *visit,
			 void *context)
{
	while (has_row(query)) {
		struct rk_entry entry = {
			.id = sqlite3_column_int64(query, 0),
			.time = sqlite3_column_int64(query, 1),
			.job = text_at(query, 2),
			.event = text_at(query, 3),
			.topic = text_at(query, 4),
			.text = text_at(query, 5),
			.cause = text_at(query, 6),
			.link = text_at(query, 7),
			.severity = RK_MAX(RK_INFO, rk_name_index(rk_severity_names, text_at(query, 8))),
			.resolves = sqlite3_column_int(query, 9),
			.advice = sqlite3_column_count(query) > 10 ? text_at(query, 10) : NULL,
		};
		if (entry.job && entry.event && entry.text)
			visit(context, &entry);
	}
	return finish(task, tables, query);
}

int rk_tables_history(struct rk_task *task, struct rk_tables *tables, const char *job, int64_t limit,
		      rk_entry_visitor *visit, void *context)
{
	ENTER(tables);
	sqlite3_stmt *query =
		job ? statement(tables,
				"SELECT * FROM (SELECT * FROM history WHERE job = ? ORDER BY id DESC LIMIT ?) ORDER BY "
				"id",
				"ti", job, limit)
		    : statement(tables, "SELECT * FROM (SELECT * FROM history ORDER BY id DESC LIMIT ?) ORDER BY id",
				"i", limit);

	return visit_entries(task, tables, query, visit, context);
}

int rk_tables_outbox(struct rk_task *task, struct rk_tables *tables, int64_t after, rk_entry_visitor *visit,
		     void *context)
{
	ENTER(tables);
	int64_t oldest;
	int result = read_number(task, tables, statement(tables, "SELECT min(id) FROM alerts", ""), &oldest);

	if (!result)
		result = visit_entries(task, tables,
				       statement(tables, "SELECT * FROM alerts WHERE id > ? ORDER BY id", "i", after),
				       visit, context);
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
		statement(tables, "SELECT through, notes FROM bookmarks WHERE reader = ?", "t", bookmark->reader);
	bool known = has_row(query);

	bookmark->through = known ? sqlite3_column_int64(query, 0) : 0;
	bookmark->notes = known ? rk_own(task, rk_duplicate(text_at(query, 1)), free) : NULL;
	return finish(task, tables, query);
}

int rk_tables_save_bookmark(struct rk_task *task, struct rk_tables *tables, const struct rk_bookmark *bookmark)
{
	ENTER(tables);
	return execute(task, tables,
		       statement(tables, "REPLACE INTO bookmarks VALUES (?, ?, ?)", "tit", bookmark->reader,
				 bookmark->through, bookmark->notes));
}

static int write_record(struct rk_task *task, struct rk_tables *tables, const struct rk_stored *stored,
			int64_t *version)
{
	int result = read_number(
		task, tables, statement(tables, "SELECT version FROM jobs WHERE job = ?", "t", stored->job), version);

	if (result < 0)
		return result;
	if (*version != stored->version)
		return rk_fail(task, ESTALE, RK_ANOTHER_HAS_ACTED);
	/* One series for all jobs, so that a version is also a cursor. */
	if ((result = read_number(task, tables, statement(tables, "SELECT max(version) FROM jobs", ""), version)) < 0)
		return result;
	rk_autofree char *text = rk_record_encode(&stored->record);
	return execute(task, tables,
		       statement(tables, "REPLACE INTO jobs VALUES (?, ?, ?)", "tit", stored->job, ++*version, text));
}

/* Of the entry that was just written. The newest is never deleted, so no id is given twice. */
static int copy_to_outbox(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	int result = execute(task, tables,
			     statement(tables,
				       "INSERT INTO alerts SELECT NULL, time, job, event, topic, text, cause, link, "
				       "severity, resolves, ?, ? FROM history WHERE id = last_insert_rowid()",
				       "tt", entry->advice, entry->source));

	if (result < 0)
		return result;
	return execute(task, tables,
		       statement(tables, "DELETE FROM alerts WHERE id <= last_insert_rowid() - ?", "i",
				 (int64_t)RK_OUTBOX_SIZE));
}

/* Whether the last word of its source on its topic says as much already. An error may have ended the transaction. */
static int is_said(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	sqlite3_stmt *last =
		statement(tables,
			  "SELECT resolves, severity FROM alerts WHERE job = ? AND source = ? AND topic = ? "
			  "ORDER BY id DESC LIMIT 1",
			  "ttt", entry->job, entry->source, entry->topic);
	bool said = has_row(last) && sqlite3_column_int(last, 0) == entry->resolves &&
		    rk_name_index(rk_severity_names, text_at(last, 1)) >= (int)entry->severity;

	return finish(task, tables, last) < 0 ? -EIO : said;
}

static int write_entry(struct rk_task *task, struct rk_tables *tables, const struct rk_entry *entry)
{
	const int64_t kept_for_each_job = 500;
	int result = entry->source ? is_said(task, tables, entry) : 0;

	if (result)
		return RK_MIN(result, 0);
	result = execute(task, tables,
			 statement(tables, "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "ittttttti",
				   entry->time, entry->job, entry->event, entry->topic, entry->text, entry->cause,
				   entry->link, rk_severity_names[entry->severity], (int64_t)entry->resolves));

	if (!result && entry->topic)
		result = copy_to_outbox(task, tables, entry);
	if (result < 0)
		return result;
	return execute(task, tables,
		       statement(tables,
				 "DELETE FROM history WHERE job = ?1 AND id <= "
				 "(SELECT id FROM history WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
				 "ti", entry->job, kept_for_each_job));
}

static int write_memo(struct rk_task *task, struct rk_tables *tables, const struct rk_memo *memo)
{
	return execute(task, tables,
		       statement(tables,
				 "INSERT INTO memory VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
				 "SET value = ?3, epoch = ?4, rank = ?5 WHERE (?4, ?5) >= (epoch, rank)",
				 "tttii", memo->job, memo->key, memo->value, memo->epoch, memo->rank));
}

int rk_tables_commit(struct rk_task *task, struct rk_tables *tables, const struct rk_commit *commit)
{
	ENTER(tables);
	int64_t version = 0;
	int result = script(task, tables,
			    commit->durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
					    : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");

	if (!result && commit->stored)
		result = write_record(task, tables, commit->stored, &version);
	for (const struct rk_entry *entry = commit->entries; entry && !result; entry = entry->next)
		result = write_entry(task, tables, entry);
	for (const struct rk_memo *memo = commit->memos; memo && !result; memo = memo->next)
		result = write_memo(task, tables, memo);
	if (!result)
		result = script(task, tables, "COMMIT");

	if (result < 0)
		sqlite3_exec(tables->database, "ROLLBACK", NULL, NULL, NULL);
	else if (commit->stored)
		commit->stored->version = version;
	return result;
}
