/* Settles the checkpoint and the certificate: by a flag, else by the one clear clue, else by asking. */
#include "cli/init.h"

#include "base/memory.h"
#include "base/redact.h"
#include "base/text.h"
#include "config/values.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define NONE "none"

void tell(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	rk_autofree char *text = rk_vprinted(format, arguments);
	va_end(arguments);

	rk_autofree char *clean = rk_redact(text);
	fflush(stdout);
	fprintf(stderr, "%s\n", clean);
}

bool can_ask(const struct init *init)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !init->cli->json;
}

static struct termios usual_terminal;

static void restore_and_die(int number)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
	signal(number, SIG_DFL);
	raise(number);
}

static void set_echo(bool on)
{
	if (!on)
		tcgetattr(STDIN_FILENO, &usual_terminal);
	struct termios terminal = usual_terminal;
	if (!on)
		terminal.c_lflag = (terminal.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
	signal(SIGINT, on ? SIG_DFL : restore_and_die);
	tcsetattr(STDIN_FILENO, TCSANOW, &terminal);
}

int ask(struct init *init, const char *question, bool hidden, const char **answer)
{
	char *line = NULL;
	size_t room = 0;

	if (hidden)
		set_echo(false);
	fprintf(stderr, "%s: ", question);
	ssize_t length = getline(&line, &room, stdin);
	if (hidden)
		set_echo(true);
	rk_own(init->task, line, free);
	if (length < 0)
		return rk_fail(init->task, EINVAL, "the input ended before an answer, so nothing was written");
	*answer = rk_trim(line);
	return 0;
}

struct need {
	const char *flag, *noun, *question;
	bool several;  /* answers may be given */
	bool optional; /* with no clue, the job is taken to have none */
};

static void list_clues(const struct need *need, const cJSON *clues)
{
	int number = 0;

	tell("The job's %s may be:", need->noun);
	RK_JSON_EACH(clue, clues, "")
		tell("  %d. %s (%s%s%s)", ++number, rk_json_text(clue, "value"), rk_json_text(clue, "from"),
		     rk_json_get(clue, "doubt") ? ": " : "", rk_json_text(clue, "doubt"));
}

/* An answer is a value, or numbers from the list. False if it is to be asked for again. */
static bool take_answer(struct rk_task *task, const struct need *need, const cJSON *clues, const char *answer,
			cJSON *values)
{
	cJSON *picked = rk_json_object(task);
	char *rest = rk_format(task, "%s", answer);

	if (answer[strspn(answer, "0123456789, ")])
		return cJSON_AddItemToArray(values, cJSON_CreateString(answer));
	for (const char *word; (word = strsep(&rest, ", "));) {
		int64_t number = 0;
		if (!*word)
			continue;
		if (!rk_parse_integer(word, &number) || number < 1 || number > cJSON_GetArraySize(clues))
			return false;
		const char *value = rk_json_text(cJSON_GetArrayItem(clues, (int)number - 1), "value");
		if (!cJSON_GetObjectItemCaseSensitive(picked, value))
			cJSON_AddNullToObject(picked, value);
	}
	if (!picked->child)
		return need->optional && !clues;
	if (picked->child->next && !need->several)
		return false;
	RK_JSON_EACH(value, picked, "")
		cJSON_AddItemToArray(values, cJSON_CreateString(value->string));
	return true;
}

static int ask_for(struct init *init, const struct need *need, const cJSON *clues, cJSON *values)
{
	const char *question = need->question, *answer = "";

	if (clues)
		question = rk_format(init->task, "%s, or %s", question, need->several ? "numbers" : "a number");
	do {
		if (ask(init, question, false, &answer) < 0)
			return -EINVAL;
	} while (!take_answer(init->task, need, clues, answer, values));
	return 0;
}

static int settle(struct init *init, const struct need *need, const cJSON **settled)
{
	const cJSON *clues = rk_json_get(init->clues, need->flag), *only = rk_json_first(clues, "");
	cJSON *values = cJSON_AddArrayToObject(rk_json_object(init->task), "values");

	*settled = rk_json_get(init->cli->flags, need->flag);
	if (*settled)
		return 0;
	*settled = values;
	if (only && !only->next && !rk_json_get(only, "doubt")) {
		tell("Found the %s in %s: %s", need->noun, rk_json_text(only, "from"), rk_json_text(only, "value"));
		cJSON_AddItemToArray(values, cJSON_CreateString(rk_json_text(only, "value")));
		return 0;
	}
	if (clues)
		list_clues(need, clues);
	if (can_ask(init))
		return ask_for(init, need, clues, values);
	if (clues)
		return rk_fail(init->task, EINVAL, "the job's %s is not guessed at. Give the right one with --%s",
			       need->noun, need->flag);
	if (init->unreadable)
		return rk_fail(init->task, EIO, "the job's %s could not be looked for. Put that right, or give --%s",
			       need->noun, need->flag);
	if (!need->optional)
		return rk_fail(init->task, EINVAL, "the job's parameters and settings show no %s. Give --%s: %s",
			       need->noun, need->flag, need->question);
	tell("Found no %s, so none will be watched. --%s names one.", need->noun, need->flag);
	return 0;
}

/* A relative path starts here on the command line, but at the file's folder in the file. */
static int read_location(struct init *init, const char *name, const cJSON *value, const char **location)
{
	if (rk_value_read(&init->source, &(struct rk_option){ .type = RK_LOCATION }, value, location) < 0)
		return rk_fail(init->task, EINVAL, "the %s: %s", name, rk_error(init->task));
	return 0;
}

static cJSON *checkpoint_entry(struct init *init, const char *url)
{
	const char *query = strstr(url, "://") ? strchr(url, '?') : NULL;

	if (!query)
		return cJSON_CreateString(url);
	cJSON *entry = cJSON_CreateObject();
	cJSON_AddStringToObject(entry, "url", rk_format(init->task, "%.*s", (int)(query - url), url));
	cJSON_AddItemToObject(entry, "sas",
			      option_value(init, &(struct rk_option){ .type = RK_SECRET },
					   rk_format(init->task, "%s-sas", init->name), query + 1));
	return entry;
}

int settle_checkpoints(struct init *init)
{
	static const struct need need = { "checkpoint", "checkpoint", "The query's checkpointLocation",
					  .several = true };
	const cJSON *urls = NULL;

	int result = settle(init, &need, &urls);
	if (result < 0)
		return result;
	cJSON *list = urls->child->next ? cJSON_AddArrayToObject(init->job, "checkpoint") : NULL;
	RK_JSON_EACH(value, urls, "") {
		const char *url = "";
		if (read_location(init, "checkpoint", value, &url) < 0)
			return -EINVAL;
		if (list)
			cJSON_AddItemToArray(list, checkpoint_entry(init, url));
		else
			cJSON_AddItemToObject(init->job, "checkpoint", checkpoint_entry(init, url));
	}
	return 0;
}

static const cJSON *last_unless_none(const cJSON *values)
{
	const cJSON *last = values->child ? values->child->prev : NULL;
	return last && strcasecmp(last->valuestring, NONE) != 0 ? last : NULL;
}

int settle_certificate(struct init *init)
{
	static const struct need certificate = { "certificate", "certificate",
						 "The URL of the certificate that the job signs in with, or " NONE,
						 .optional = true };
	static const struct need app = { "client-id", "app",
					 "The client id of the app that the certificate is registered on, or " NONE };
	const cJSON *urls = NULL, *ids = NULL;
	const char *url = "";

	int result = settle(init, &certificate, &urls);
	if (result < 0)
		return result;
	if (!last_unless_none(urls) && flag_value(init->cli, "client-id"))
		return rk_fail(init->task, EINVAL, "--client-id is a certificate's app, so it needs --certificate");
	if (!last_unless_none(urls)) {
		if (rk_json_get(init->before, "defaults.certificate") && urls->child)
			cJSON_AddFalseToObject(init->job, "certificate");
		return 0;
	}
	if ((result = read_location(init, "certificate", last_unless_none(urls), &url)) < 0 ||
	    (result = settle(init, &app, &ids)) < 0)
		return result;
	cJSON *options = cJSON_AddObjectToObject(init->job, "certificate");
	cJSON_AddStringToObject(options, "url", url);
	if (last_unless_none(ids))
		cJSON_AddStringToObject(options, "client_id", last_unless_none(ids)->valuestring);
	else
		cJSON_AddStringToObject(options, "registration", NONE);
	return 0;
}
