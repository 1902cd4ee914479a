/* Creating, opening and closing the database that holds the tables. */
#include "base/memory.h"
#include "journal/sql.h"

#include <rekindle/text.h>

#include <fcntl.h>
#include <libgen.h>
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

static int create_tables(struct rk_task *task, struct rk_tables *tables)
{
	return sql_script(task, tables,
			  rk_format(task, "BEGIN; %s PRAGMA user_version = %d; COMMIT; PRAGMA journal_mode = WAL",
				    schema, RK_JOURNAL_FORMAT));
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
		return sql_failed(task, tables);
	sqlite3_busy_timeout(tables->database, BUSY_LIMIT);
	return 0;
}

/*
 * The header of the WAL's index, which every commit changes (sqlite.org/walformat.html). It is in shared memory for as
 * long as the connection lasts, so it is read with no lock and no system call.
 */
static int find_stamp(struct rk_task *task, struct rk_tables *tables)
{
	sqlite3_stmt *mode = sql_statement(tables, "PRAGMA journal_mode", "");
	sqlite3_file *file;
	volatile void *index;

	if (sql_has_row(mode) && rk_equal(sql_text_at(mode, 0), "wal") &&
	    sqlite3_file_control(tables->database, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
	    file->pMethods->xShmMap(file, 0, WAL_INDEX_REGION, false, &index) == SQLITE_OK)
		tables->stamp = (const void *)index;
	return sql_finish(task, tables, mode);
}

static int open_existing(struct rk_task *task, struct rk_tables *tables)
{
	int64_t format = 0;
	int result = connect_to(task, tables, tables->path);

	if (result < 0 ||
	    (result = sql_read_number(task, tables, sql_statement(tables, "PRAGMA user_version", ""), &format)) < 0)
		return result;
	if (format > RK_JOURNAL_FORMAT)
		return rk_refuse_format(task, tables->path, format);
	if (format < 1)
		return sql_damaged(task, tables, "it names no format");
	return find_stamp(task, tables) < 0 ? -EIO : sql_script(task, tables, "PRAGMA cache_size = -512");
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
		return sql_damaged(task, tables, "it is empty");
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
