/* Azure Synapse: Livy batches, Spark job definitions and pipelines. A "Livy job" is a batch or a session. */
#pragma once

#include <rekindle/plugin.h>

#define LIFETIME RK_DAYS(7)
#define LONGEST_LIFE (LIFETIME + RK_DAYS(1)) /* with its time in the queue */
#define CLOCK_MARGIN RK_MINUTES(15)          /* for a clock that is off, and an entry that is listed late */

struct settings {
	const char *endpoint, *pool, *batch, *definition, *pipeline, *livy_version;
	const cJSON *parameters;
	const struct mode *mode;
};

/* api.c: the requests, and what counts as an answer. */

#define API_VERSION "?api-version=2020-12-01"

struct api {
	struct rk_task *task;
	const struct settings *settings;
	struct rk_endpoint *endpoint;
	int64_t fresh_since;
	bool thorough; /* the answer decides something, so it is worth more requests */
};

int api_open(struct api *api, struct rk_task *task, const struct settings *settings, int64_t fresh_since);
int open_below(const struct api *api, const char *path, struct rk_endpoint **endpoint);
/* The same, content with another call's answer of up to this age. */
struct api api_accepting(const struct api *api, int64_t age);
struct rk_request api_request(const struct api *api, const char *path);
/* A POST if there is a body. -ENOENT for a 404 that is no web page. */
int api_read(const struct api *api, const char *path, const cJSON *body, cJSON **reply);
int api_reply(const struct api *api, const struct rk_request *request, cJSON **reply);
/* A definition or a pipeline; NULL if Synapse says that there is none. */
int read_artifact(const struct api *api, const char *collection, const char *name, const cJSON **artifact);
int not_understood(const struct api *api, const char *what);
/* Sends the request once. `reply` is left alone unless a 2xx brings JSON. */
enum rk_delivery api_change(const struct api *api, struct rk_request *request, cJSON **reply);

/* What differs between batches (a definition's among them) and pipelines. */
struct mode {
	int (*observe)(const struct api *api, struct rk_watched *watched);
	int (*verify)(const struct api *api);
	int (*describe)(const struct api *api, struct rk_description *description);
	int (*find)(const struct api *api, const struct rk_intent *intent, struct rk_found *found);
	int (*evidence)(const struct api *api, const struct rk_run *run);
	int (*live_livy_job)(const struct api *api, const struct rk_run *run, const cJSON **job);
	enum rk_delivery (*start)(const struct api *api, const struct rk_intent *intent, struct rk_run *run);
	enum rk_delivery (*stop)(const struct api *api, const struct rk_run *run);
};

/* plugin.c */

void publish_max_age(struct rk_task *task, int64_t lifetime);
void publish_run_url(const struct api *api, const char *path);
const char *text_of(struct rk_task *task, const cJSON *value);
enum rk_delivery defer_to_live_run(struct rk_task *task, const char *id);

/* livy.c: what the record of a Livy job says, and how to get one. */

#define BATCHES "batches"
#define SESSIONS "sessions"
#define LIVY_REQUEST "livyInfo.jobCreationRequest"

const char *livy_path(const struct api *api, const char *pool, const char *collection);
const char *livy_job_path(const struct api *api, const cJSON *job);
const char *livy_pool(const struct api *api, const cJSON *job);
int read_livy_job(const struct api *api, const struct rk_request *request, const char *id, cJSON **job);
int fetch_livy_job(const struct api *api, const char *pool, const char *collection, const char *id, cJSON **job);
enum rk_delivery cancel_livy_job(const struct api *api, const char *path);
int64_t livy_id(const cJSON *job);
int64_t livy_submitted_at(const cJSON *job);
const char *livy_conf(const cJSON *job, const char *name);
const char *livy_pipeline_run(const cJSON *job); /* empty unless a pipeline began it */
bool livy_is_live(const cJSON *job);
bool livy_really_ran(const cJSON *job);
bool livy_expired(const cJSON *job);
struct rk_run livy_summary(const struct api *api, const cJSON *job);
void describe_livy_request(struct rk_task *task, const cJSON *request, struct rk_description *description);

/* page.c, list.c: a pool's list, which is oldest first and has no filter, no sort and no count. */

#define PAGE 20 /* a larger page is refused */
#define REUSED_FOR RK_MINUTES(1)

struct page {
	int64_t from, count;
	int64_t ids[PAGE];
	int64_t first_at, last_id, last_at;
};

struct place {
	int64_t end; /* the number of entries */
	int64_t newest_id, newest_at;
};

struct listing {
	const char *collection;
	bool (*wanted)(const void *context, const cJSON *job);
	const void *context;
	cJSON *jobs;  /* those that were wanted, by id */
	cJSON *older; /* the same from answers that may be older, so a live one may have ended; NULL to use none */
};

int read_page(const struct api *api, const struct listing *listing, int64_t from, struct page *page);
/* The same, but an older answer will do if its page is full. */
int read_full_page(const struct api *api, const struct listing *listing, int64_t from, struct page *page);
/* Reads all that is new since `place`, and back to `since` if that is set. A place with no end is looked for first. */
int read_list(const struct api *api, const struct listing *listing, int64_t since, struct place *place);
/* `jobs` takes it over, in place of any with its id. */
void keep_job(cJSON *jobs, cJSON *job);

/* lookup.c */

cJSON *new_list(struct rk_task *task);
bool has_job(const cJSON *jobs, const char *id);
/* Adds those of the ids that the listing lacks. -ENOENT if one is gone. */
int ask_by_id(const struct api *api, const struct listing *listing, const cJSON *ids);
/* Adds those that have ended, which an older answer can show as well as a fresh one. */
void add_ended(const struct api *api, const struct listing *listing, const cJSON *ids);
int add_candidates(const struct api *api, const struct listing *listing);

/* pool.c: the list, with what is remembered of it. */

struct pool_survey {
	struct listing listing; /* in the end `jobs` has every live one, and some that have ended */
	const char *signature;  /* changes whenever `wanted` would answer otherwise */
	const cJSON *runs;      /* a pipeline's, by id: a job under another is left out, or may be out of date */
	int64_t last_ended;     /* the id of the one that really ran and ended last; -1 if none */
};

int survey_pool(const struct api *api, struct pool_survey *survey);
/* All that were submitted since then, ended or not. */
int search_pool(const struct api *api, struct listing *listing, int64_t since);

/* batch.c, batch_start.c */

struct batches {
	const cJSON *definition; /* NULL for a plain batch, or if it is missing */
	const cJSON *jobs;
	const cJSON *last_ended; /* only if thorough */
	const cJSON *current;    /* the live one, else last_ended */
};

extern const struct mode batch_mode;
int survey_batches(const struct api *api, struct batches *batches);
int check_batch_parameters(struct rk_task *task, const cJSON *parameters);
int verify_batch(const struct api *api);
int describe_batch(const struct api *api, struct rk_description *description);
int find_batch(const struct api *api, const struct rk_intent *intent, struct rk_found *found);
enum rk_delivery start_batch(const struct api *api, const struct rk_intent *intent, struct rk_run *run);

/* pipeline.c, pipeline_api.c, pipeline_settings.c, pipeline_start.c */

struct pipeline {
	const cJSON *artifact; /* NULL if it is missing */
	const char *name;      /* as Synapse spells it */
	int64_t lifetime, retry_within;
	int spark_activities;
	const char *other_pool, *child; /* names, from activities whose Spark jobs would be out of sight */
};

struct pipeline_runs {
	struct pipeline pipeline;
	cJSON *runs;                       /* by id */
	cJSON *livy_jobs;                  /* that any pipeline began on the pool */
	const cJSON *last_ended, *current; /* as in struct batches */
};

extern const struct mode pipeline_mode;
int read_pipeline(const struct api *api, struct pipeline *pipeline);
bool is_spark_activity(const char *type);
/* The name of a trigger that is in force for it; NULL if there is none. */
int find_trigger(const struct api *api, const struct pipeline *pipeline, const char **trigger);
int survey_pipeline(const struct api *api, const struct rk_watched *watched, struct pipeline_runs *survey);
/* Adds to `runs`, newest first, until one began before `since`. */
int query_runs(const struct api *api, const char *name, bool only_live, int64_t since, cJSON *runs);
const char *pipeline_run_path(const struct api *api, const char *id);
int fetch_pipeline_run(const struct api *api, const char *id, cJSON **run);
int query_activities(const struct api *api, const cJSON *run, cJSON **activities);
struct rk_run pipeline_status(const cJSON *run); /* by the pipeline's word alone, which is no proof of death */
const cJSON *livy_job_under(const struct pipeline_runs *survey, const cJSON *run, bool only_live);
int verify_pipeline(const struct api *api);
int describe_pipeline(const struct api *api, struct rk_description *description);
int find_pipeline_run(const struct api *api, const struct rk_intent *intent, struct rk_found *found);
enum rk_delivery start_pipeline(const struct api *api, const struct rk_intent *intent, struct rk_run *run);

/* evidence.c */

void suggest_expiry(struct rk_task *task, int64_t lifetime);
void add_error(struct rk_task *task, const char *name, const char *code, const char *message);
int add_livy_evidence(const struct api *api, const cJSON *job);

/* discover.c */

int discover(struct rk_task *task, const void *given, struct rk_discovery *discovery);
