/* An Adaptive Card for a Teams workflow. */
#include <rekindle/plugin.h>

static const struct rk_option options[] = {
	RK_POST_URL("The URL of a workflow that starts \"When a Teams webhook request is received\""),
	{ 0 },
};

static cJSON *add_element(cJSON *list, const char *type)
{
	cJSON *element = cJSON_CreateObject();

	cJSON_AddStringToObject(element, "type", type);
	cJSON_AddItemToArray(list, element);
	return element;
}

/* A TextBlock would read Markdown into the text. A TextRun does not. */
static cJSON *add_text(cJSON *inlines, const char *text, bool bold)
{
	cJSON *run = add_element(inlines, "TextRun");

	cJSON_AddStringToObject(run, "text", text);
	if (bold)
		cJSON_AddStringToObject(run, "weight", "Bolder");
	return run;
}

static cJSON *add_paragraph(cJSON *body)
{
	return cJSON_AddArrayToObject(add_element(body, "RichTextBlock"), "inlines");
}

static void fill_card(struct rk_task *task, cJSON *card, const struct rk_message *message)
{
	static const char *const colours[] = {
		[RK_INFO] = "Default", [RK_WARNING] = "Warning", [RK_URGENT] = "Attention"
	};

	cJSON_AddStringToObject(card, "$schema", "http://adaptivecards.io/schemas/adaptive-card.json");
	cJSON_AddStringToObject(card, "type", "AdaptiveCard");
	cJSON_AddStringToObject(card, "version", "1.2");
	cJSON_AddStringToObject(cJSON_AddObjectToObject(card, "msteams"), "width", "full");
	cJSON *body = cJSON_AddArrayToObject(card, "body");
	cJSON_AddStringToObject(add_text(add_paragraph(body), message->title, true), "color",
				message->resolves ? "Good" : colours[message->severity]);
	RK_JSON_EACH(field, rk_message_fields(task, message), "") {
		cJSON *inlines = add_paragraph(body);
		add_text(inlines, rk_format(task, "%s: ", field->string), true);
		add_text(inlines, field->valuestring, false);
	}
	if (!*message->link)
		return;
	cJSON *button = add_element(cJSON_AddArrayToObject(card, "actions"), "Action.OpenUrl");
	cJSON_AddStringToObject(button, "title", "Open the run");
	cJSON_AddStringToObject(button, "url", message->link);
}

static enum rk_delivery notify(struct rk_task *task, const void *settings, const struct rk_message *message)
{
	struct rk_post post = *(const struct rk_post *)settings;
	cJSON *body = rk_json_object(task), *attachment = cJSON_CreateObject();

	cJSON_AddStringToObject(body, "type", "message");
	cJSON_AddItemToArray(cJSON_AddArrayToObject(body, "attachments"), attachment);
	cJSON_AddStringToObject(attachment, "contentType", "application/vnd.microsoft.card.adaptive");
	cJSON_AddNullToObject(attachment, "contentUrl");
	fill_card(task, cJSON_AddObjectToObject(attachment, "content"), message);
	post.body = body;
	return rk_post(task, &post);
}

RK_ACTION(.name = "teams", .summary = "Posts a card to Microsoft Teams, through Workflows", .options = options,
	  .settings_size = sizeof(struct rk_post), .configure = rk_post_check, .notify = notify);
