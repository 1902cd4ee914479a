/* A notifier's request, with the secrets that the plugin cannot read. */
#include "base/json.h"
#include "base/memory.h"
#include "base/redact.h"
#include "base/task.h"
#include "http/send.h"
#include "runtime/files.h"

#include <rekindle/message.h>
#include <rekindle/text.h>

#include <string.h>

#define SHORTEST_SECRET_PART 8
#define LONGEST_REPLY ((size_t)1 << 20)

struct address {
	const char *origin;
	const char *rest; /* path and query, as they were written */
};

static int find_address(struct rk_task *task, const struct rk_post *post, struct address *address)
{
	const char *text = post->url;
	struct rk_url url;

	if (post->secret_url && rk_secret_reveal(task, post->secret_url, &text) < 0)
		return -EINVAL;
	/* The parser's own message would quote it. */
	if (strchr(text, ' ') || rk_url_parse(task, text, &url) < 0 || *url.user)
		return rk_fail(task, EINVAL,
			       "the URL must be one line that begins with https://, with no space or user name in it");
	if (!rk_equal(url.scheme, "https") && !(rk_equal(url.scheme, "http") && post->allow_http && !post->token))
		return rk_fail(task, EINVAL, "the URL must begin with https://, so that no secret travels unencrypted");
	const char *authority = strstr(text, "://") + strlen("://");
	*address = (struct address){ url.origin, authority + strcspn(authority, "/?#") };
	return 0;
}

int rk_post_check(struct rk_task *task, void *settings)
{
	const struct rk_post *post = settings;
	struct address address;

	return post->secret_url && post->secret_url->path ? 0 : find_address(task, post, &address);
}

static const char *without(struct rk_task *task, const char *text, const char *part)
{
	const char *kept = "";

	for (const char *at; (at = strstr(text, part)); text = at + strlen(part))
		kept = rk_format(task, "%s%.*s...", kept, (int)(at - text), text);
	return rk_format(task, "%s%s", kept, text);
}

/* Any part of the path or query may be the secret, and an error page or a redirect may repeat it. */
static const char *without_address(struct rk_task *task, const char *text, const struct address *address)
{
	char *parts = rk_format(task, "%s/%s", address->rest, rk_url_decode(task, address->rest));

	for (const char *part; (part = strsep(&parts, "/?&=#"));)
		if (strlen(part) >= SHORTEST_SECRET_PART)
			text = without(task, text, part);
	return text;
}

static int fill_in(struct rk_task *task, const struct rk_post *post, struct rk_call *call)
{
	rk_autojson cJSON *body = rk_must(cJSON_Duplicate(post->body, true));
	const char *secret = NULL, *token = NULL;

	if ((post->secret && rk_secret_reveal(task, post->secret, &secret) < 0) ||
	    (post->token && rk_secret_reveal(task, post->token, &token) < 0))
		return -EINVAL;
	if (secret)
		cJSON_AddStringToObject(body, post->secret_name, secret);
	call->request->body = rk_json_print(task, body);
	call->authorization = token ? rk_format(task, "Bearer %s", token) : NULL;
	return 0;
}

enum rk_delivery rk_post(struct rk_task *task, const struct rk_post *post)
{
	struct rk_request request = { .changes = true, .max_size = LONGEST_REPLY };
	struct rk_call call = { .request = &request };
	struct address address = { 0 };

	/* A secret's file may be in the middle of being replaced. */
	if (find_address(task, post, &address) < 0 || fill_in(task, post, &call) < 0)
		return RK_DEFERRED;
	call.url = rk_format(task, "%s%s", address.origin, address.rest);
	rk_send(task, &call, 1);
	if (call.result < 0) {
		const char *label = rk_call_label(task, &call), *problem = request.problem;
		problem += rk_starts_with(problem, label) ? strlen(label) : 0;
		rk_fail(task, call.result, "POST to %s%s", address.origin,
			post->secret_url ? without_address(task, problem, &address) : problem);
	}
	return rk_delivery_of(&request);
}
