/* From a tree to settings, by an option table. */
#pragma once

#include "base/map.h"
#include "plugin/call.h"

/* What has been read so far, so that what many jobs have in common is read and kept once. */
struct rk_common {
	struct rk_task task;               /* owns the list, but not what is found through it */
	struct rk_map values[RK_TREE + 1]; /* for each type of option */
	struct rk_common_detector *detectors;
};

/* Where a tree came from. The task owns the settings, and takes the error. */
struct rk_source {
	struct rk_task *task;
	const char *name; /* NULL for the command line */
	const char *directory;
	const struct rk_job_config *job; /* as far as it is read, for a plugin's `configure` */
	struct rk_common *common;        /* needed to read a job; else it may be NULL */
};

int rk_source_fail(const struct rk_source *source, const cJSON *node, const char *format, ...) RK_PRINTF(3);
/* `also` lists further valid keys; it may be NULL. */
int rk_unknown_key(const struct rk_source *source, const cJSON *member, const char *owner,
		   const struct rk_option *options, const char *const *also);
const struct rk_option *rk_option_named(const struct rk_option *options, const char *name);

/* Takes each option from `node`, else `defaults`, else its fallback. Other keys are not looked at. */
int rk_options_fill(const struct rk_source *source, const char *owner, const struct rk_option *options,
		    const cJSON *node, const cJSON *defaults, void *settings);
/* The same, but other keys are errors. */
int rk_options_read(const struct rk_source *source, const char *owner, const struct rk_option *options,
		    const cJSON *node, const cJSON *defaults, void *settings);
bool rk_options_complete(const struct rk_option *options, const cJSON *node);
/* Reads and configures one use of a plugin. */
int rk_instance_read(const struct rk_source *source, const struct rk_plugin *plugin, const cJSON *node,
		     const cJSON *defaults, struct rk_instance *instance);
const char *rk_option_type_name(const struct rk_option *option);
