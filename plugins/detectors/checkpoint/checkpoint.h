/*
 * One look at a checkpoint: the survey reads it, each set of rules adds its findings, and only the last look is
 * reported, because a listing taken beside a live writer can show damage that is not there.
 */
#pragma once

#include <rekindle/plugin.h>
#include <rekindle/store.h>

#include <inttypes.h>

#define NO_BATCH (-1)
/* No stream gets this far, and sums of such numbers cannot overflow. */
#define LAST_BATCH ((int64_t)1 << 52)
#define QUERY_ID_SIZE 64
#define RECENT_BATCHES 30
#define NOT_KNOWN (-1)
/* A release of Spark as one number; 0 stands for "not known". */
#define SPARK(major, minor) ((major)*100 + (minor))

struct settings {
	const char *url, *sink;
	const char *host; /* of the URL; NULL if it has none */
	const struct rk_secret *sas, *account_key;
	int64_t poll, stall_after, retention;
	bool always_flowing;
	const char *spark_version;
	const char *expect_id, *expect_batch;
	int64_t expected_batch;
	bool expect_state;
};

/* A file of the checkpoint, as listed and, if it is one that Spark parses, as read. */
struct file {
	int64_t batch;
	int64_t listed_size, modified_at;
	const char *path;
	const char *text; /* NULL if it is missing or was not read */
	size_t size;
};

struct batch_log {
	struct file newest, previous;
	int64_t impossible;      /* a name beyond LAST_BATCH; 0 if there is none */
	int64_t newest_checksum; /* the batch of the newest hidden .N.crc */
	struct stamp {
		int64_t batch, time;
	} recent[RECENT_BATCHES + 1]; /* newest first */
	size_t recent_count;
};

/* A committed batch, by the store's clock. */
struct batch {
	int64_t id, committed_at;
	int64_t duration; /* may be NOT_KNOWN */
};

/* A line of an offset file. */
struct source {
	const char *name;      /* of its folder in sources/ */
	const cJSON *position; /* NULL if it has had no data */
	struct source *next;
};

/* An entry of the offset log or the commit log. */
struct parsed {
	const char *flaw; /* completes "offsets/4 ..."; NULL if the file is whole */
	int version;
	bool too_new;
	const cJSON *header;
	struct source *sources;
	int source_count;
};

/* What the walk through state/ has seen. */
struct state {
	int operators; /* may be NOT_KNOWN */
	int64_t version;
	const char *provider;
	int64_t partitions, stores, files, bytes;
	int64_t needed, read; /* files that the next batch loads, and those of them whose contents were checked */
};

/* What the platform says of the job. It is asked once, however many looks are taken. */
struct job_facts {
	bool asked;
	const char *error;
	struct rk_description description;
	int spark;
};

/* What the checkpoint is known to have been. */
struct memory {
	char query_id[QUERY_ID_SIZE]; /* empty if not known */
	int64_t planned;
	int operators;           /* that keep state; may be NOT_KNOWN */
	const char *fingerprint; /* of the logs when they were last seen; empty if there is none */
	int64_t committed_at;    /* by our clock; 0 if not known */
	const char *batches;     /* as published; kept only where the job has several checkpoints */
};

enum weight {
	WARNING,
	DOUBT,
	DAMAGE,
};

struct finding {
	enum weight weight;
	const char *text;   /* what was seen, and what Spark would do */
	const char *advice; /* the safe next step; may be NULL */
	struct finding *next;
};

struct look {
	struct rk_task *task;
	const struct settings *settings;
	struct rk_store *store;
	const char *job; /* the name to use in advice */
	struct memory memory;
	struct job_facts *facts;

	struct batch_log offsets, commits;
	struct file metadata;
	char query_id[QUERY_ID_SIZE]; /* empty if `metadata` is missing or unreadable */
	bool has_state_folder;
	struct parsed plan, previous_plan, commit; /* zeroed unless whole */
	struct state state;
	int64_t sink_batch;

	struct finding *findings;
	bool foreign; /* it is not the checkpoint that is remembered or expected */
};

static inline int64_t planned(const struct look *look)
{
	return look->offsets.newest.batch;
}

static inline int64_t committed(const struct look *look)
{
	return look->commits.newest.batch;
}

static inline bool is_open(const struct look *look)
{
	return planned(look) > committed(look);
}

static inline bool is_on_disk(const struct look *look)
{
	return look->settings->url[0] == '/';
}

/* findings.c */
void find(struct look *look, enum weight weight, const char *advice, const char *format, ...) RK_PRINTF(4);
const struct finding *first_finding(const struct look *look, enum weight at_least);
const char *restore_advice(const struct look *look, const char *what);
/* Names and positions come from the checkpoint, and must not drive a terminal. Changes the text in place. */
char *printable(char *text);
struct rk_short_text rough_duration(int64_t duration);

/* survey.c */
int survey_logs(struct look *look);
int survey_identity(struct look *look);
int survey_all(struct look *look);
bool parse_batch(const char *name, int64_t *batch);

/* formats.c */
struct parsed parse_offsets(struct rk_task *task, const struct file *file);
struct parsed parse_commit(struct rk_task *task, const struct file *file);
const char *source_entry_flaw(struct rk_task *task, const struct file *file);
void parse_query_id(struct rk_task *task, const struct file *file, char id[QUERY_ID_SIZE]);
bool is_query_id(const char *text);
/* A Spark setting as the newest batch was planned with it; empty if there is none. */
const char *planned_setting(const struct look *look, const char *name);

/* The rules, each in the file of its name; judge_identity is in memory.c. */
int judge_identity(struct look *look);
int judge_logs(struct look *look);
int judge_unstarted(struct look *look);
int judge_sources(struct look *look);
int judge_state(struct look *look);
int judge_sink(struct look *look);
int judge_retention(struct look *look);
int judge_parameters(struct look *look);

/* state.c */
int count_operators(struct look *look);

/* sink.c */
int survey_sink(struct look *look);

/* job.c */
int parse_spark_version(const char *text); /* 0 if it is none */
const struct job_facts *job_facts(const struct look *look);
/* Both are false if the job's version is not known. */
bool spark_is_from(const struct look *look, int version);
bool spark_is_before(const struct look *look, int version);
const char *spark_name(const struct look *look);

/* memory.c */
struct memory recall(struct rk_task *task, const struct settings *settings);
void remember(const struct look *look);
bool is_unchanged(const struct look *look);

/* pace.c */
size_t recent_batches(const struct look *look, struct batch batches[RECENT_BATCHES]); /* oldest first */
int64_t age_of(const struct look *look, const struct file *file);                     /* may be NOT_KNOWN */
struct pace {
	size_t samples;
	int64_t usual, slow, longest;
};
struct pace pace_of_batches(const struct look *look);
struct pace pace_of_commits(const struct look *look);

/* facts.c */
int64_t commit_time(const struct look *look);
const char *batches_fact(const struct look *look);
void publish_progress(const struct look *look);

/* stall.c and retention.c */
void watch_for_stall(const struct look *look);
void watch_retention(const struct look *look);

/* positions.c */
enum source_kind {
	NO_DATA,
	FILES,
	PARTITIONED,
	DELTA_TABLE,
	AUTO_LOADER,
	OTHER_SOURCE,
};
enum source_kind kind_of(const struct source *source);
const char *kind_name(const struct source *source);
char *describe_position(const struct look *look, const struct source *source);

/* report.c */
int report_verdict(const struct look *look);
void report_details(const struct look *look);
void warn_of_replay(const struct look *look);

/* summary.c */
void report_at_length(const struct look *look);
