/* Blocks for a Slack incoming webhook. */
#include <rekindle/plugin.h>

#include <string.h>

#define LONGEST_SECTION 3000

static const struct rk_option options[] = {
	RK_POST_URL("The URL of an incoming webhook"),
	{ 0 },
};

/* Escaping can make it too long for a section, so it is cut here, between characters. */
static const char *escaped(struct rk_task *task, const char *text)
{
	char *result = rk_alloc(task, LONGEST_SECTION), *to = result;
	const char *full = result + LONGEST_SECTION - sizeof("&amp;...");

	for (; *text && (to < full || (*text & 0xC0) == 0x80); text++) {
		const char *entity = *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : NULL;
		if (entity)
			to = stpcpy(to, entity);
		else
			*to++ = *text;
	}
	return *text ? rk_format(task, "%s...", result) : result;
}

/* Only our own words go in a block of the type mrkdwn. */
static void add_section(cJSON *blocks, const char *type, const char *text)
{
	cJSON *section = cJSON_CreateObject(), *content = cJSON_AddObjectToObject(section, "text");

	cJSON_AddStringToObject(section, "type", "section");
	cJSON_AddStringToObject(content, "type", type);
	cJSON_AddStringToObject(content, "text", text);
	if (rk_equal(type, "mrkdwn"))
		cJSON_AddTrueToObject(content, "verbatim");
	else
		cJSON_AddFalseToObject(content, "emoji");
	cJSON_AddItemToArray(blocks, section);
}

static enum rk_delivery notify(struct rk_task *task, const void *settings, const struct rk_message *message)
{
	static const char *const marks[] = {
		[RK_INFO] = "information_source", [RK_WARNING] = "warning", [RK_URGENT] = "rotating_light"
	};
	struct rk_post post = *(const struct rk_post *)settings;
	cJSON *body = rk_json_object(task), *blocks = cJSON_AddArrayToObject(body, "blocks");
	const char *title = escaped(task, message->title);

	cJSON_AddStringToObject(body, "text", title);
	add_section(
		blocks, "mrkdwn",
		rk_format(task, ":%s: *%s*", message->resolves ? "white_check_mark" : marks[message->severity], title));
	RK_JSON_EACH(field, rk_message_fields(task, message), "")
		add_section(blocks, "plain_text",
			    escaped(task, rk_format(task, "%s: %s", field->string, field->valuestring)));
	if (*message->link)
		add_section(blocks, "mrkdwn", rk_format(task, "<%s|Open the run>", escaped(task, message->link)));
	post.body = body;
	return rk_post(task, &post);
}

RK_ACTION(.name = "slack", .summary = "Posts to a Slack channel", .options = options,
	  .settings_size = sizeof(struct rk_post), .configure = rk_post_check, .notify = notify);
