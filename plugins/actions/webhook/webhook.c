/* The message as JSON, to any URL. */
#include <rekindle/plugin.h>

static const struct rk_option options[] = {
	RK_POST_URL("Where to post. It may be http:// if there is no token"),
	RK_OPTION(struct rk_post, token, RK_SECRET, "Sent as a bearer token"),
	{ 0 },
};

static enum rk_delivery notify(struct rk_task *task, const void *settings, const struct rk_message *message)
{
	struct rk_post post = *(const struct rk_post *)settings;

	post.body = rk_message_json(task, message);
	return rk_post(task, &post);
}

static int configure(struct rk_task *task, void *settings)
{
	struct rk_post *post = settings;

	post->allow_http = true;
	return rk_post_check(task, post);
}

RK_ACTION(.name = "webhook", .summary = "Posts each message as JSON", .options = options,
	  .settings_size = sizeof(struct rk_post), .configure = configure, .notify = notify);
