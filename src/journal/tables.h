/* The journal's content in SQLite: the journal itself on one host, and each process's copy of a shared one. */
#pragma once

#include "base/map.h"
#include "journal/journal.h"

#include <pthread.h>

/* Of both homes. It covers the columns of the tables, which a snapshot lists in order. */
#define RK_JOURNAL_FORMAT 1
#define RK_ANOTHER_HAS_ACTED "another rekindle process has acted on the job"

/* How far the tables went when the file last had this stamp. */
struct rk_newest {
	unsigned char stamp[48];
	int64_t version, alert;
};

struct rk_tables {
	struct sqlite3 *database;
	char *path;
	pthread_mutex_t mutex;
	struct rk_map statements;
	const void *stamp; /* NULL for tables in memory */
	struct rk_newest newest;
};

enum rk_tables_mode {
	RK_TABLES_CREATE,
	RK_TABLES_IF_THERE,  /* a missing file reads as empty */
	RK_TABLES_IN_MEMORY, /* the path is only for messages */
};

int rk_refuse_format(struct rk_task *task, const char *place, int64_t format);
/* Close them even if this fails. */
int rk_tables_open(struct rk_task *task, const char *path, enum rk_tables_mode mode, struct rk_tables **opened);
void rk_tables_close(struct rk_tables *tables);

/* As in journal.h, but these know of no locks. */
int rk_tables_load(struct rk_task *task, struct rk_tables *tables, const char *job, struct rk_stored *stored);
int rk_tables_commit(struct rk_task *task, struct rk_tables *tables, const struct rk_commit *commit);
int rk_tables_list(struct rk_task *task, struct rk_tables *tables, int64_t *cursor, rk_stored_visitor *visit,
		   void *context);
int rk_tables_recall(struct rk_task *task, struct rk_tables *tables, const char *job, rk_memo_visitor *visit,
		     void *context);
int rk_tables_history(struct rk_task *task, struct rk_tables *tables, const char *job, int64_t limit,
		      rk_entry_visitor *visit, void *context);
int rk_tables_outbox(struct rk_task *task, struct rk_tables *tables, int64_t after, rk_entry_visitor *visit,
		     void *context);
int rk_tables_newest_alert(struct rk_task *task, struct rk_tables *tables, int64_t *id);
int rk_tables_load_bookmark(struct rk_task *task, struct rk_tables *tables, struct rk_bookmark *bookmark);
int rk_tables_save_bookmark(struct rk_task *task, struct rk_tables *tables, const struct rk_bookmark *bookmark);

/* snapshot.c. Every row as a line of JSON: its table's name, then its columns. */
int rk_tables_dump(struct rk_task *task, struct rk_tables *tables, const char **snapshot);
/* In place of all that they hold. Whole or not at all. */
int rk_tables_restore(struct rk_task *task, struct rk_tables *tables, const char *snapshot);
