#include "base/json.h"

#include "base/memory.h"

#include <rekindle/text.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct cursor {
	const char *at, *end;
};

/* The text has parsed, so outside strings a digit or a minus can only begin a number. */
static char *next_number(struct cursor *text)
{
	while (text->at < text->end && *text->at != '-' && !isdigit((unsigned char)*text->at)) {
		if (*text->at++ != '"')
			continue;
		while (*text->at != '"')
			text->at += *text->at == '\\' ? 2 : 1;
		text->at++;
	}
	const char *start = text->at;
	while (text->at < text->end && *text->at && strchr("0123456789+-.eE", *text->at))
		text->at++;
	return rk_must(strndup(start, (size_t)(text->at - start)));
}

/* cJSON holds numbers as doubles, which changes long ids. It also bounds the depth. */
static void keep_spellings(cJSON *node, struct cursor *text)
{
	for (; node; node = node->next) {
		if (cJSON_IsNumber(node)) {
			node->type = cJSON_Raw;
			node->valuestring = next_number(text);
		}
		keep_spellings(node->child, text);
	}
}

cJSON *rk_json_read(const char *text, size_t size)
{
	const char *rest = NULL;
	cJSON *root = text && !memchr(text, 0, size) ? cJSON_ParseWithLengthOpts(text, size, &rest, false) : NULL;

	if (!root)
		return NULL;
	while (rest < text + size && isspace((unsigned char)*rest))
		rest++;
	if (rest != text + size) {
		cJSON_Delete(root);
		return NULL;
	}
	keep_spellings(root, &(struct cursor){ text, text + size });
	return root;
}

static bool take_token(struct cursor *text, const char *token)
{
	text->at += strspn(text->at, " \t\r\n");
	bool found = rk_starts_with(text->at, token);
	text->at += found ? strlen(token) : 0;
	return found;
}

static cJSON *take_value(struct cursor *text)
{
	const char *start = text->at;
	cJSON *value = cJSON_ParseWithLengthOpts(start, (size_t)(text->end - start), &text->at, false);

	keep_spellings(value, &(struct cursor){ start, text->at });
	return value;
}

static int take_item(struct cursor *text, rk_json_visitor *visit, void *context)
{
	rk_autojson cJSON *item = take_value(text);
	return !item ? -EBADMSG : visit ? visit(context, item) : 0;
}

/* With no visitor it is passed over, and need not be a list. */
static int take_list(struct cursor *text, rk_json_visitor *visit, void *context)
{
	int result = 0;

	if (!take_token(text, "["))
		return visit ? -EBADMSG : take_item(text, NULL, NULL);
	for (bool first = true; result == 0 && !take_token(text, "]"); first = false)
		result = first || take_token(text, ",") ? take_item(text, visit, context) : -EBADMSG;
	return result;
}

int rk_json_stream(const char *object, size_t size, const char *list, rk_json_visitor *visit, void *context)
{
	struct cursor text = { object, object + size };
	bool listed = false;

	if (memchr(object, 0, size))
		return -EBADMSG;
	take_token(&text, "\xEF\xBB\xBF");
	for (const char *before = "{"; take_token(&text, before); before = ",") {
		rk_autojson cJSON *name = take_value(&text);
		if (!cJSON_IsString(name) || !take_token(&text, ":"))
			return -EBADMSG;
		bool wanted = rk_equal(name->valuestring, list);
		int result = take_list(&text, wanted ? visit : NULL, context);
		if (result < 0)
			return result;
		listed |= wanted;
	}
	return listed && take_token(&text, "}") && take_token(&text, "") && text.at == text.end ? 0 : -EBADMSG;
}

cJSON *rk_json_get(const cJSON *node, const char *path)
{
	while (node && *path) {
		size_t length = strcspn(path, ".");
		node = cJSON_IsObject(node) ? node->child : NULL;
		while (node && (strncmp(node->string, path, length) != 0 || node->string[length]))
			node = node->next;
		path += length + (path[length] == '.');
	}
	return cJSON_IsNull(node) ? NULL : (cJSON *)node;
}

const cJSON *rk_json_first(const cJSON *node, const char *path)
{
	node = rk_json_get(node, path);
	return node ? node->child : NULL;
}

const char *rk_json_text(const cJSON *node, const char *path)
{
	node = rk_json_get(node, path);
	return node && node->valuestring ? node->valuestring : "";
}

bool rk_json_is_number(const cJSON *node)
{
	return cJSON_IsRaw(node) || cJSON_IsNumber(node);
}

int64_t rk_json_integer(const cJSON *node, const char *path, int64_t otherwise)
{
	int64_t value;

	node = rk_json_get(node, path);
	if (rk_parse_integer(rk_json_text(node, ""), &value))
		return value;
	return rk_json_is_number(node) && node->valuedouble > -9e18 && node->valuedouble < 9e18
		       ? (int64_t)node->valuedouble
		       : otherwise;
}

int64_t rk_json_amount(const cJSON *node, const char *path, int64_t otherwise)
{
	int64_t value = rk_json_integer(node, path, -1);
	return value < 0 || value > INT64_C(1) << 48 ? otherwise : value;
}

bool rk_json_true(const cJSON *node, const char *path)
{
	node = rk_json_get(node, path);
	return cJSON_IsTrue(node) || !strcasecmp(rk_json_text(node, ""), "true");
}

void rk_json_add_integer(cJSON *object, const char *name, int64_t value)
{
	char digits[24];
	snprintf(digits, sizeof(digits), "%" PRId64, value);
	cJSON_AddRawToObject(object, name, digits);
}
