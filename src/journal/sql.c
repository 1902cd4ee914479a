#include "journal/sql.h"

#include <rekindle/text.h>

#include <stdarg.h>
#include <string.h>

sqlite3_stmt *sql_statement(struct rk_tables *tables, const char *sql, const char *types, ...)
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

int sql_damaged(struct rk_task *task, const struct rk_tables *tables, const char *how)
{
	return rk_fail(
		task, EIO,
		"the journal %s is damaged: %s. It is left as it is. Stop rekindle and restore it, or move it away "
		"to begin with no memory of checkpoints, pauses or unfinished restarts",
		tables->path, how);
}

int sql_failed(struct rk_task *task, const struct rk_tables *tables)
{
	int code = sqlite3_errcode(tables->database),
	    cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(tables->database) : 0;
	const char *said = sqlite3_errmsg(tables->database);

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || rk_starts_with(said, "no such table"))
		return sql_damaged(task, tables, said);
	if (code == SQLITE_FULL || cause)
		said = strerror(cause ? cause : ENOSPC);
	else if (code == SQLITE_IOERR)
		said = "its disk is read-only, over its quota or failing";
	return rk_fail(task, EIO, "the journal %s cannot be used: %s", tables->path, said);
}

bool sql_has_row(sqlite3_stmt *query)
{
	return query && sqlite3_step(query) == SQLITE_ROW;
}

int sql_finish(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query)
{
	return query && sqlite3_reset(query) == SQLITE_OK ? 0 : sql_failed(task, tables);
}

int sql_execute(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *change)
{
	sql_has_row(change);
	return sql_finish(task, tables, change);
}

int sql_read_number(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query, int64_t *number)
{
	*number = sql_has_row(query) ? sqlite3_column_int64(query, 0) : 0;
	return sql_finish(task, tables, query);
}

const char *sql_text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

int sql_script(struct rk_task *task, const struct rk_tables *tables, const char *sql)
{
	return sqlite3_exec(tables->database, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : sql_failed(task, tables);
}
