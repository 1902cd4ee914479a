/* Statements on the tables, and their errors in words. */
#pragma once

#include "journal/tables.h"

#include <sqlite3.h>

/* Binds a value for each letter of `types`: t for text, i for int64_t. NULL if it cannot be prepared. */
sqlite3_stmt *sql_statement(struct rk_tables *tables, const char *sql, const char *types, ...);
int sql_damaged(struct rk_task *task, const struct rk_tables *tables, const char *how);
int sql_failed(struct rk_task *task, const struct rk_tables *tables);
bool sql_has_row(sqlite3_stmt *query);
/* Reports any error of the steps before it. */
int sql_finish(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query);
int sql_execute(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *change);
int sql_read_number(struct rk_task *task, const struct rk_tables *tables, sqlite3_stmt *query, int64_t *number);
const char *sql_text_at(sqlite3_stmt *row, int column);
int sql_script(struct rk_task *task, const struct rk_tables *tables, const char *sql);
