/* The parts of `init`. Those that return an int leave their error in the task, and -EINVAL means bad usage. */
#pragma once

#include "cli/cli.h"

struct init {
	struct invocation *cli;
	struct rk_task *task;
	struct rk_source source; /* for values from the command line */
	struct rk_source file;   /* for values in the configuration */
	const char *path;        /* of the configuration */
	const cJSON *before;     /* what it holds; NULL if nothing */
	cJSON *additions;        /* in the shape of a configuration */
	cJSON *secrets;          /* private files to write: path -> text */
	const char *name;
	cJSON *job;
	cJSON *clues;    /* see init_clues.c */
	bool unreadable; /* the job's parameters, so that a lack of clues means nothing */
};

/* init_job.c: fills in the name, the action and the clues. */
int discover_job(struct init *init);
/* The text as an option's value. A secret becomes a reference, to a file named after `label` if it is given as text. */
cJSON *option_value(struct init *init, const struct rk_option *option, const char *label, const char *text);

/* init_clues.c: `clues` maps "checkpoint", "certificate" and "client-id" to lists of {value, from, doubt}. */
void gather_clues(struct rk_task *task, const cJSON *values, cJSON *clues);

/* init_ask.c */
void tell(const char *format, ...) RK_PRINTF(1);
bool can_ask(const struct init *init);
/* The trimmed answer. Fails when the input ends. */
int ask(struct init *init, const char *question, bool hidden, const char **answer);
int settle_checkpoints(struct init *init);
int settle_certificate(struct init *init);

/* init_notify.c */
int settle_notifiers(struct init *init);

/* init_edit.c: the text with the additions, and every byte that it had. */
int extend_text(struct rk_task *task, const char *path, const char *text, size_t size, const cJSON *additions,
		const char **extended);

/* init_file.c */
int read_configuration(struct init *init);
/* Loads the result into the invocation, and only then writes it. */
int write_configuration(struct init *init);
