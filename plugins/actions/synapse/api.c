/* Requests to a workspace, and what counts as an answer. */
#include "synapse.h"

#include <string.h>

#define READS_PER_SECOND 100 /* half of what a workspace allows all its callers together */

/* The token is for the endpoint's parent domain, which differs from cloud to cloud. */
static const char *resource_of(struct rk_task *task, const char *endpoint)
{
	const char *domain = strstr(endpoint, ".dev.azuresynapse.");
	return domain ? rk_format(task, "https://%.*s", (int)strcspn(domain + 1, ":"), domain + 1)
		      : "https://dev.azuresynapse.net";
}

static const char *assignment(struct rk_task *task, const struct settings *settings, const char *role,
			      const char *scope)
{
	const char *host = settings->endpoint + strlen("https://");

	return rk_format(task,
			 "az synapse role assignment create --workspace-name %.*s%s --role \"Synapse %s\" --assignee "
			 "<object-id>",
			 (int)strcspn(host, ".:"), host, scope, role);
}

static const char *grants(struct rk_task *task, const struct settings *settings)
{
	bool on_pool = *settings->pool && !settings->pipeline; /* `init` may not know the pool yet */
	const char *compute =
		on_pool ? rk_format(task, " --item-type bigDataPools --item %s", rk_url_encode(task, settings->pool))
			: "";
	const char *both = rk_format(task, "%s && %s", assignment(task, settings, "Monitoring Operator", ""),
				     assignment(task, settings, "Compute Operator", compute));

	if (!settings->pipeline)
		return both;
	return rk_format(task, "%s && %s", both,
			 assignment(task, settings, "Credential User",
				    " --item-type credentials --item WorkspaceSystemIdentity"));
}

int open_below(const struct api *api, const char *path, struct rk_endpoint **endpoint)
{
	const struct settings *settings = api->settings;
	struct rk_access access = {
		.auth = RK_AUTH_ENTRA,
		.resource = resource_of(api->task, settings->endpoint),
		.role = settings->pipeline ? "Synapse Compute Operator and Synapse Monitoring Operator, and Synapse "
					     "Credential User on WorkspaceSystemIdentity"
					   : "Synapse Compute Operator on the pool, and Synapse Monitoring Operator",
		.grant = grants(api->task, settings),
	};

	return rk_endpoint_open(api->task, rk_format(api->task, "%s%s", settings->endpoint, path), &access, endpoint);
}

int api_open(struct api *api, struct rk_task *task, const struct settings *settings, int64_t fresh_since)
{
	*api = (struct api){ .task = task, .settings = settings, .fresh_since = fresh_since, .thorough = true };
	return open_below(api, "", &api->endpoint);
}

struct api api_accepting(const struct api *api, int64_t age)
{
	struct api lenient = *api;

	lenient.fresh_since = RK_MAX(RK_MIN(api->fresh_since, rk_steady() - age), 1);
	return lenient;
}

struct rk_request api_request(const struct api *api, const char *path)
{
	return (struct rk_request){
		.endpoint = api->endpoint, .path = path, .fresh_since = api->fresh_since, .per_second = READS_PER_SECOND
	};
}

int not_understood(const struct api *api, const char *what)
{
	return rk_fail(api->task, EBADMSG,
		       "%s sent a reply that is not %s. Check that it is the workspace's development endpoint.",
		       api->settings->endpoint, what);
}

int api_reply(const struct api *api, const struct rk_request *request, cJSON **reply)
{
	if (rk_reply_json(api->task, request, reply) == 0)
		return 0;
	bool is_page = request->reply && request->reply[strspn(request->reply, " \r\n")] == '<';
	return request->status == 404 && !is_page ? -ENOENT : -EIO;
}

int api_read(const struct api *api, const char *path, const cJSON *body, cJSON **reply)
{
	struct rk_request request = api_request(api, path);

	if (body)
		request.body = rk_json_print(api->task, body);
	rk_http(api->task, &request);
	return api_reply(api, &request, reply);
}

int read_artifact(const struct api *api, const char *collection, const char *name, const cJSON **artifact)
{
	struct rk_task *task = api->task;
	struct rk_request request =
		api_request(api, rk_format(task, "/%s/%s" API_VERSION, collection, rk_url_encode(task, name)));
	cJSON *reply = NULL;

	*artifact = NULL;
	if (!api->thorough)
		request.fresh_since = api_accepting(api, RK_MINUTES(1)).fresh_since;
	rk_http(task, &request);
	/* A 404 alone is not enough: any proxy can send one. */
	if (request.status == 404 && rk_json_get(rk_json_parse(task, request.reply, request.reply_size), "error.code"))
		return 0;
	if (rk_reply_json(task, &request, &reply) < 0)
		return -EIO;
	if (!cJSON_IsObject(rk_json_get(reply, "properties")) || !*rk_json_text(reply, "name"))
		return not_understood(api, rk_format(task, "the description of %s", name));
	*artifact = reply;
	return 0;
}

enum rk_delivery api_change(const struct api *api, struct rk_request *request, cJSON **reply)
{
	request->endpoint = api->endpoint;
	request->changes = true;
	if (rk_http(api->task, request) < 0)
		return rk_delivery_of(request);
	/* A cancel is answered with no body. A page in its place comes from something on the way. */
	if (!reply && !request->reply_size)
		return RK_ACCEPTED;
	return rk_reply_json(api->task, request, reply ? reply : &(cJSON *){ NULL }) < 0 ? RK_UNANSWERED : RK_ACCEPTED;
}
