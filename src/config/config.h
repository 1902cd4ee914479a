/* The configuration: read and checked whole, with no effect on anything. */
#pragma once

#include "config/options.h"
#include "identity/identity.h"

#include <sys/socket.h>

#define RK_LARGEST_CONFIG ((size_t)16 << 20)
#define RK_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* One entry of `notify`. */
struct rk_notifier {
	const char *name;
	int severity;
	const char *const *jobs; /* NULL for all */
	int64_t wait;
	struct rk_instance instance;
	struct rk_job_config no_job; /* what the plugin sees in place of one */
};

struct rk_config {
	struct rk_task task; /* owns all of it, and holds the error */
	const char *path;    /* NULL if it came from no file */
	const char *state_dir;
	const char *journal; /* its place: a URL, or else state_dir */
	const char *listen;  /* NULL if off */
	struct sockaddr_storage listen_address;
	struct rk_identity_settings azure;
	struct rk_job_config *jobs;
	size_t job_count;
	struct rk_notifier *notifiers;
	size_t notifier_count;
};

extern const struct rk_option rk_config_options[], rk_job_options[], rk_notify_options[];

/* The file that was named, else $REKINDLE_CONFIG, else the first usual one that exists, else NULL. */
const char *rk_config_find(const char *named);
/* Each fills a zeroed configuration, which rk_config_clear frees even after a failure. */
int rk_config_load(struct rk_config *config, const char *path);
/* Leaves out `notify`, and all of each job but its name: enough to find them in the journal. */
int rk_config_load_names(struct rk_config *config, const char *path);
/* As if the file held this text. */
int rk_config_load_text(struct rk_config *config, const char *path, const char *text);
int rk_config_from_tree(struct rk_config *config, const cJSON *tree);
/* Takes only `notify` from the file, which then needs no jobs. */
int rk_config_load_notifiers(struct rk_config *config, const char *path);
void rk_config_clear(struct rk_config *config);

const char *rk_default_state_dir(struct rk_task *task);
const char *rk_working_directory(struct rk_task *task);
int rk_job_name_check(struct rk_task *task, const char *name);
/* The rest of a job that has its name, with `defaults` beneath it. */
int rk_job_config_read(const struct rk_source *source, const cJSON *node, const cJSON *defaults,
		       struct rk_job_config *job);
int rk_job_keys_check(const struct rk_source *source, const char *owner, const cJSON *node);
int rk_listen_read(const struct rk_source *source, const cJSON *node, struct rk_config *config);
int rk_notifiers_read(const struct rk_source *source, const cJSON *list, struct rk_config *config);
/* Every notifier covers the job "", which is rekindle itself. */
bool rk_notifier_covers(const struct rk_notifier *notifier, const char *job);
