#include "base/text.h"
#include "cli/cli.h"
#include "cli/first_process.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static const struct command *const commands[] = {
	&watch_command,    &run_command,        &restart_command, &stop_command,    &check_command,
	&diagnose_command, &checkpoint_command, &status_command,  &history_command, &pause_command,
	&resume_command,   &plugins_command,    &config_command,  &init_command,    &notify_command,
};

static void print_overview(FILE *out)
{
	fputs("rekindle watches Spark Structured Streaming jobs, and restarts them when that is safe and will help.\n\n"
	      "Usage: rekindle COMMAND [OPTIONS]\n\n",
	      out);
	for (size_t i = 0; i < RK_COUNT(commands); i++)
		fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n`rekindle COMMAND --help` has the options.\n"
	      "Exit status: 0 done or safe, 1 refused or unsafe, 2 bad usage or configuration, 3 could not tell,\n"
	      "4 the restart was begun but did not succeed.\n",
	      out);
}

static bool is_help(const char *word)
{
	return rk_equal(word, "--help") || rk_equal(word, "-h") || rk_equal(word, "help");
}

/* The options that every command takes may also come before it. */
static int command_position(int count, char **words)
{
	int at = 1;

	while (at < count - 1 && words[at][0] == '-' && !is_help(words[at]))
		at += rk_equal(words[at], "-c") || rk_equal(words[at], "--config") ? 2 : 1;
	return at;
}

static enum exit_status dispatch(struct invocation *cli, int count, char **words)
{
	int at = command_position(count, words);

	if (at >= count || (is_help(words[at]) && at == count - 1)) {
		print_overview(at < count ? stdout : stderr);
		return at < count ? EXIT_DONE : EXIT_USAGE;
	}
	if (rk_equal(words[at], "--version") || rk_equal(words[at], "version"))
		return puts("rekindle " RK_VERSION) < 0 ? EXIT_UNKNOWN : EXIT_DONE;
	at += is_help(words[at]);

	struct rk_nearest nearest = { .typed = words[at] };
	for (size_t i = 0; i < RK_COUNT(commands); i++) {
		rk_nearest_consider(&nearest, commands[i]->name);
		if (rk_equal(commands[i]->name, words[at]))
			cli->command = commands[i];
	}
	if (!cli->command)
		return fail(cli, EXIT_USAGE, "there is no command '%s'; the nearest is '%s'", words[at], nearest.best);

	for (; at > 0; at--)
		words[at] = rk_equal(words[at - 1], "help") ? "--help" : words[at - 1];
	enum exit_status status = parse_arguments(cli, count - 1, words + 1);
	if (flag_value(cli, "help"))
		print_help(cli->command);
	return status || flag_value(cli, "help") ? status : cli->command->run(cli);
}

int main(int count, char **words)
{
	static struct invocation cli;

	/* If our parent ignores SIGCHLD, so do we, and the kernel would discard each job's exit status. */
	signal(SIGCHLD, SIG_DFL);
	if (leave_first_process() < 0)
		return EXIT_UNKNOWN;
	/* Threads mostly wait, and a heap for each would keep its own peak. */
	mallopt(M_ARENA_MAX, 2);
	/* Fast bins only put off the merging of a parsed reply's many small blocks, and fragment the heap meanwhile. */
	mallopt(M_MXFAST, 0);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	rk_task_begin(&cli.task, RK_READ_LIMIT);
	enum exit_status status = dispatch(&cli, count, words);
	if (fflush(stdout) && errno != EPIPE && !status)
		status = EXIT_UNKNOWN;

#ifdef __SANITIZE_ADDRESS__
	__lsan_do_leak_check();
#endif
	/* Not exit(): the libraries' exit handlers would pull the ground from under a worker still in a call. */
	_exit((int)status);
}
