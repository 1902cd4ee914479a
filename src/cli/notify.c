#include "base/text.h"
#include "cli/cli.h"
#include "engine/round.h"

#include <stdio.h>

static enum rk_delivery send_test(struct rk_task *task, const struct rk_notifier *notifier, enum rk_severity severity)
{
	struct rk_message message = {
		.key = rk_format(task, "rekindle/test/%lld", (long long)rk_now()),
		.opens = true,
		.resolves = severity == RK_INFO,
		.severity = severity,
		.time = rk_now(),
		.title = "rekindle: test message",
		.happened = "Someone ran `rekindle notify`. Nothing is wrong.",
		.earlier = "",
		.cause = "",
		.done = "",
		.advice = "",
		.link = "",
	};

	enum rk_delivery delivery = rk_notifier_send(task, notifier, &message, NULL);
	if (delivery != RK_ACCEPTED || message.resolves)
		return delivery;
	message.opens = false;
	message.resolves = true;
	message.severity = RK_INFO;
	message.title = "rekindle: test over";
	return rk_notifier_send(task, notifier, &message, NULL);
}

static enum exit_status try_notifier(struct invocation *cli, const struct rk_notifier *notifier,
				     enum rk_severity severity, cJSON *list)
{
	enum rk_delivery delivery = send_test(&cli->task, notifier, severity);
	enum exit_status status = delivery == RK_ACCEPTED   ? EXIT_DONE
				  : delivery == RK_REJECTED ? EXIT_REFUSED
							    : EXIT_UNKNOWN;
	const char *result = !status ? "sent" : status == EXIT_REFUSED ? "refused" : "failed";
	cJSON *item = cJSON_CreateObject();
	cJSON_AddStringToObject(item, "name", notifier->name);
	cJSON_AddStringToObject(item, "result", result);
	cJSON_AddStringToObject(item, "reason", status ? rk_error(&cli->task) : "");
	cJSON_AddItemToArray(list, item);
	if (!cli->json) {
		printf("%s: ", notifier->name);
		print_coloured(status ? BAD : GOOD, 0, result);
		printf("%s%s.\n", status ? ". " : "", rk_json_text(item, "reason"));
	}
	return status;
}

static enum exit_status notify(struct invocation *cli)
{
	const char *path = rk_config_find(flag_value(cli, "config")), *level = flag_value(cli, "severity");
	const char *only = cli->argument_count ? cli->arguments[0] : NULL;
	int severity = level ? rk_name_index(rk_severity_names, level) : RK_INFO;
	cJSON *answer = rk_json_object(&cli->task), *list = cJSON_AddArrayToObject(answer, "notifiers");
	enum exit_status status = EXIT_DONE;

	if (severity < 0)
		return fail(cli, EXIT_USAGE, "--severity: '%s' is not one of info, warning and urgent", level);
	if (!path)
		return fail(cli, EXIT_USAGE, NO_CONFIGURATION);
	if (rk_config_load_notifiers(&cli->config, path) < 0)
		return fail(cli, EXIT_USAGE, "%s", rk_error(&cli->config.task));
	for (size_t i = 0; i < cli->config.notifier_count; i++)
		if (!only || rk_equal(only, cli->config.notifiers[i].name))
			status = worse(status, try_notifier(cli, &cli->config.notifiers[i], severity, list));
	if (!list->child)
		return fail(cli, EXIT_USAGE, "%s has no entry%s%s under `notify:`", path, only ? " named " : "",
			    only ? only : "");
	if (cli->json)
		print_json(answer);
	return status;
}

const struct command notify_command = {
	.name = "notify",
	.usage = "[NAME] [--severity LEVEL]",
	.summary = "Send a test message through every notifier, or the named one",
	.details = "It goes at once, whatever the routing, and is not journalled.",
	.flags =
		(const struct flag[]){
			{ "severity", "LEVEL",
			  "warning or urgent opens an incident, which may page someone, and resolves it" },
			{ 0 } },
	.most_arguments = 1,
	.run = notify,
};
