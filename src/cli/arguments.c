/* A command's flags: declared once, for parsing and for its help. */
#include "base/text.h"
#include "cli/cli.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define MOST_FLAGS 24

static const struct flag common_flags[] = {
	{ "config", "FILE", "Also -c. Else $REKINDLE_CONFIG, ./rekindle.yaml, /etc/rekindle/rekindle.yaml" },
	{ "json", NULL, "Print JSON" },
	{ "help", NULL, "Show this" },
	{ 0 },
};

static void print_flags(const struct flag *flag)
{
	for (; flag && flag->name; flag++) {
		int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
		printf("%*s%s\n", RK_MAX(2, 26 - width), "", flag->help);
	}
}

void print_help(const struct command *command)
{
	printf("Usage: rekindle %s %s\n\n%s.\n", command->name, command->usage, command->summary);
	if (command->details)
		printf("%s\n", command->details);
	putchar('\n');
	print_flags(command->flags);
	print_flags(common_flags);
}

static size_t add_options(struct option *options, size_t count, const struct flag *flag)
{
	for (; flag && flag->name && count < MOST_FLAGS; flag++)
		options[count++] = (struct option){ flag->name, flag->value ? required_argument : no_argument };
	return count;
}

static enum exit_status bad_flag(struct invocation *cli, const struct option *options, const char *word,
				 bool lacks_value)
{
	struct rk_nearest nearest = { .typed = word + strspn(word, "-") };

	if (lacks_value)
		return fail(cli, EXIT_USAGE, "%s needs a value", word);
	for (; options->name; options++) {
		if (rk_starts_with(word, rk_format(&cli->task, "--%s=", options->name)))
			return fail(cli, EXIT_USAGE, "--%s takes no value", options->name);
		rk_nearest_consider(&nearest, options->name);
	}
	return fail(cli, EXIT_USAGE, "%s has no option %.*s; the nearest is --%s. See `rekindle %s --help`",
		    cli->command->name, (int)strcspn(word, "="), word, nearest.best, cli->command->name);
}

enum exit_status parse_arguments(struct invocation *cli, int count, char **words)
{
	const struct command *command = cli->command;
	struct option options[MOST_FLAGS + 1] = { 0 };
	int found, index;

	add_options(options, add_options(options, 0, common_flags), command->flags);
	cli->flags = rk_json_object(&cli->task);
	/* What follows the first argument of `run` belongs to the job. */
	while ((found = getopt_long(count, words, command == &run_command ? "+:c:h" : ":c:h", options, &index)) != -1) {
		if (found == '?' || found == ':')
			return bad_flag(cli, options,
					found == '?' && optopt ? rk_format(&cli->task, "-%c", optopt)
							       : words[optind - 1],
					found == ':');
		const char *name = found == 'c' ? "config" : found == 'h' ? "help" : options[index].name;
		cJSON *values = rk_json_get(cli->flags, name);
		cJSON_AddItemToArray(values ? values : cJSON_AddArrayToObject(cli->flags, name),
				     cJSON_CreateString(optarg ? optarg : "true"));
		cli->json = flag_value(cli, "json");
	}
	cli->arguments = words + optind;
	cli->argument_count = count - optind;
	bool too_many = command->most_arguments >= 0 && cli->argument_count > command->most_arguments;
	if ((cli->argument_count < command->least_arguments || too_many) && !flag_value(cli, "help"))
		return fail(cli, EXIT_USAGE, "usage: rekindle %s %s", command->name, command->usage);
	return EXIT_DONE;
}

const char *flag_value(const struct invocation *cli, const char *name)
{
	const cJSON *first = rk_json_first(cli->flags, name);
	return first ? first->prev->valuestring : NULL;
}

enum exit_status flag_duration(struct invocation *cli, const char *name, int64_t *duration)
{
	const char *text = flag_value(cli, name);

	if (text && !rk_parse_duration(text, duration))
		return fail(cli, EXIT_USAGE, "--%s: '%s' is not a duration, such as 30s, 5m or 1h30m", name, text);
	return EXIT_DONE;
}

void flag_to_option(const struct invocation *cli, const char *name, cJSON *options)
{
	const char *value = flag_value(cli, name);
	char key[64];

	if (!value)
		return;
	RK_COPY(key, name);
	for (char *hyphen = key; (hyphen = strchr(hyphen, '-'));)
		*hyphen = '_';
	cJSON_AddStringToObject(options, key, value);
}
