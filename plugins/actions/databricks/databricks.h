/* Azure Databricks jobs, on Jobs API 2.2. */
#pragma once

#include <rekindle/plugin.h>

struct settings {
	const char *host;
	int64_t job_id;
	const char *job;
	const struct rk_secret *token;
	const char *profile;
	const cJSON *parameters;
	bool restart_cluster;
	const char *workspace_id; /* from the host's ?w= or ?o=; may be NULL */
};

/* api.c: the requests, and what counts as an answer. */

#define JOBS "/api/2.2/jobs"
#define CLUSTERS "/api/2.1/clusters"
#define EVERY_JOB 0

struct api {
	struct rk_task *task;
	struct rk_endpoint *endpoint;
	int64_t fresh_since; /* of the reads that are made from now on */
};

int open_workspace(struct rk_task *task, const struct settings *settings, const char *path, const char *role,
		   struct rk_endpoint **endpoint);
/* For a change that needs another right than running the job. Its reads are fresh. */
int api_open_as(struct api *api, struct rk_task *task, const struct settings *settings, const char *role);
int api_open(struct api *api, struct rk_task *task, const struct settings *settings, int64_t fresh_since);
/* For a step that follows straight on another, and can use what that one read. */
int64_t moments_ago(void);

struct rk_request optional_read(const struct api *api, const char *path);
struct rk_request jobs_named_request(const struct api *api, const char *name);
struct rk_request job_request(const struct api *api, int64_t job_id);
struct rk_request active_runs_request(const struct api *api, int64_t job_id);
struct rk_request recent_runs_request(const struct api *api, int64_t job_id);
struct rk_request run_request(const struct api *api, const char *run_id);
struct rk_request output_request(const struct api *api, const char *task_run_id);
int fetch_run(const struct api *api, const char *id, cJSON **run);
int fetch_cluster(const struct api *api, const char *id, cJSON **cluster);
enum rk_delivery api_change(const struct api *api, const char *path, const cJSON *body, cJSON **reply);

/* These read a request that has been carried out. -ENOENT only if Databricks says that the thing does not exist. */
int read_job(const struct api *api, const struct rk_request *request, cJSON **job);
int read_run(const struct api *api, const struct rk_request *request, const char *run_id, cJSON **run);
/* Sees each page of a list, and says whether it wants the next. */
typedef bool page_taker(void *context, const cJSON *page);
int read_run_list(const struct api *api, const struct rk_request *request, page_taker *take, void *context);
int read_job_list(const struct api *api, const struct rk_request *request, page_taker *take, void *context);

/* identify.c: -ENOENT if no job has the name, and -ENOTUNIQ if several do. */

int identify_job(const struct api *api, const struct settings *settings, int64_t *job_id);
/* For polls: while a run is live, the last answer will do. */
int recall_job(const struct api *api, const struct settings *settings, int64_t *job_id);
void forget_job(struct rk_task *task, const struct settings *settings);

/* runs.c: what a run object says. It serves for a run's tasks too. */

struct rk_run run_summary(const cJSON *run);
bool run_is_live(const cJSON *run);
bool run_has_failed(const cJSON *run);
bool run_really_ran(const cJSON *run);
const char *termination_code(const cJSON *run);
void publish_run_url(struct rk_task *task, const cJSON *run);

/* tasks.c */

/* Maps each task's key to its latest attempt. It serves for a job's settings too. */
const cJSON *latest_attempts(struct rk_task *task, const cJSON *run, bool only_ended);
const cJSON *cluster_instance_of(struct rk_task *task, const cJSON *run);
/* What is wrong inside a run that says RUNNING, or NULL. */
const char *trouble_in(struct rk_task *task, const cJSON *run);

/* survey.c: all that there is to know of one job. */

struct survey {
	int64_t job_id;
	const cJSON *job;
	cJSON *runs;          /* by id: the live ones, the recent ones, and those that were asked for and still exist */
	const cJSON *current; /* the live run, else the one that really ran and ended last; may be NULL */
	const cJSON *last_ended;
	bool current_is_whole; /* a list gives only a part of a run */
};

int survey_job(const struct api *api, const struct settings *settings, const struct rk_run *known, size_t known_count,
	       struct survey *survey);

/* parameters.c: a new run inherits nothing, so they are worked out for each start. */

struct parameters {
	cJSON *request;    /* the members of run-now that carry them */
	cJSON *configured; /* the same, from the configuration alone */
	const cJSON *job, *source_run;
};

/* Not rk_json_get: the name of a parameter or setting may hold dots. */
cJSON *member(const cJSON *object, const char *name);
void set_text(cJSON *object, const char *name, const char *value);

int check_configured_parameters(struct rk_task *task, const cJSON *configured);
int plan_parameters(const struct api *api, const struct settings *settings, const struct survey *survey,
		    struct parameters *parameters);
/* Why Databricks would not take them, or NULL. */
const char *parameters_conflict(struct rk_task *task, const struct parameters *parameters);
/* What a continuous trigger lays over the job's defaults in each run; may be NULL. */
const cJSON *trigger_parameters(const cJSON *job);
void report_parameters(struct rk_task *task, const struct parameters *parameters);

/* continuous.c */

/* The object that holds the `pause_status` of a continuous job; NULL for any other job. */
const cJSON *continuous_trigger(const cJSON *job);
bool is_paused(const cJSON *trigger);
enum rk_delivery suspend_job(struct rk_task *task, const void *settings, bool suspended);

/* cluster.c */

bool is_up(const cJSON *cluster);
/* An object whose members are named by the clusters' ids. */
const cJSON *all_purpose_clusters(struct rk_task *task, const cJSON *job);
/* RK_ACCEPTED once a run would get a new JVM on each. */
enum rk_delivery renew_clusters(struct rk_task *task, const struct settings *settings,
				const struct parameters *parameters, int64_t grace);

/* describe.c */

/* That of the first task which has one. NULL if the job is serverless, or its cluster cannot be read. */
const cJSON *planned_cluster(const struct api *api, const cJSON *job);
bool uses_spot(const cJSON *cluster);
void publish_spark_version(struct rk_task *task, const cJSON *cluster);
int describe_job(struct rk_task *task, const void *settings, struct rk_description *description);
int named_endpoint(struct rk_task *task, const void *settings, const char *name, struct rk_endpoint **endpoint);

/* preflight.c */

struct rk_platform platform_plans(const struct survey *survey);
int preflight(struct rk_task *task, const void *settings);

/* observe.c */

int observe_jobs(struct rk_task *task, struct rk_watched *jobs, size_t count, bool thorough);

/* evidence.c, cluster_evidence.c */

struct reading {
	const char *code, *cause;
	enum rk_policy policy;
};

/* The table ends with { 0 }. False if it lacks the code. */
bool suggest_reading(struct rk_task *task, const struct reading *table, const char *code, const char *summary);
void add_text(struct rk_task *task, const char *name, const char *text);
int add_cluster_evidence(const struct api *api, const cJSON *run, const char *cluster_id);
int gather_evidence(struct rk_task *task, const void *settings);

/* discover.c */

int discover(struct rk_task *task, const void *given, struct rk_discovery *discovery);
