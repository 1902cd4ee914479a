/* What the commands share. Each has a file of its own, and one entry in main.c. */
#pragma once

#include "engine/engine.h"

enum exit_status {
	EXIT_DONE,
	EXIT_REFUSED,
	EXIT_USAGE,
	EXIT_UNKNOWN,
	EXIT_FAILED,
};

struct flag {
	const char *name;
	const char *value; /* its name in the help; NULL if it takes none */
	const char *help;
};

struct invocation {
	struct rk_task task;
	const struct command *command;
	cJSON *flags; /* name -> list of the values given */
	char **arguments;
	int argument_count;
	bool json;
	struct rk_config config;
	struct rk_engine engine;
	/* The jobs named on the command line, or all. */
	const struct rk_job_config **jobs;
	size_t job_count;
};

struct command {
	const char *name;
	const char *usage;
	const char *summary;
	const char *details; /* may be NULL */
	const struct flag *flags;
	int least_arguments, most_arguments; /* -1 for no limit */
	enum exit_status (*run)(struct invocation *cli);
};

extern const struct command watch_command, run_command, restart_command, stop_command, check_command, diagnose_command,
	checkpoint_command, status_command, history_command, pause_command, resume_command, plugins_command,
	config_command, init_command, notify_command;

/* arguments.c */
enum exit_status parse_arguments(struct invocation *cli, int count, char **words);
void print_help(const struct command *command);
/* The last given; "true" for a switch; else NULL. */
const char *flag_value(const struct invocation *cli, const char *name);
/* Leaves *duration alone if the flag was not given. */
enum exit_status flag_duration(struct invocation *cli, const char *name, int64_t *duration);
/* Copies a flag into a plugin's options, where its hyphens are underscores. */
void flag_to_option(const struct invocation *cli, const char *name, cJSON *options);

/* output.c */
enum exit_status fail(const struct invocation *cli, enum exit_status status, const char *format, ...) RK_PRINTF(3);
void print_json(const cJSON *object);
enum colour {
	PLAIN,
	GOOD,
	WARY,
	BAD,
	FAINT,
	STRONG,
};
/* Padded to `width`, and coloured only on a terminal. */
void print_coloured(enum colour colour, int width, const char *text);
enum colour verdict_colour(const char *verdict);
enum exit_status verdict_status(const char *verdict);
enum exit_status worse(enum exit_status a, enum exit_status b);
/* A report's findings, then its reasons, warnings and advice. */
void print_report(const cJSON *report, int indent);

/* setup.c */
#define NO_CONFIGURATION "there is no configuration: give -c FILE, set REKINDLE_CONFIG, or write ./rekindle.yaml"
/* With no file, the last two make do with the jobs that `run` left in the state folder. */
enum job_need {
	TO_START,
	TO_LOOK_OR_STOP,
	NAMES_ONLY, /* for work on the journal, which a mistake in a job or a missing secret must not prevent */
};
/* Loads the configuration, and picks the named jobs, or with no names all. */
enum exit_status load_jobs(struct invocation *cli, char *const *names, int count, enum job_need need);
enum exit_status open_engine(struct invocation *cli);
enum exit_status open_journal(struct invocation *cli, enum rk_journal_mode mode);
void on_stop_signals(struct invocation *cli, uv_signal_cb callback);
/* Calls `use` on a worker, with a call to one detector that belongs to no job. */
enum exit_status call_alone(struct invocation *cli, const char *plugin, const cJSON *options,
			    enum exit_status (*use)(struct invocation *cli, struct rk_call *call));

/* reload.c */
/* Takes over the memory of the configuration, so cli->config and cli->jobs are good only until the loop runs. */
void reload_on_hangup(struct invocation *cli);

/* remembered.c */
/* Chooses the name for a job of `run`, or checks the one given. -EEXIST if that clashes with an earlier job. */
int name_run(struct rk_task *task, const char *checkpoint, const char **name);
int remember_run(struct rk_task *task, const char *name, const cJSON *job);
/* In the shape of a configuration; NULL if there are none. */
int remembered_runs(struct rk_task *task, cJSON **list);

/* amend.c */
/* Changes one job's record under its lock. `change` returns false if there was nothing to do. */
typedef bool record_change(struct invocation *cli, struct rk_record *record, const struct rk_note_sink *notes);
enum exit_status amend_record(struct invocation *cli, record_change *change, const char *if_unchanged);
