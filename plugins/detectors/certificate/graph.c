/* Is the certificate registered on the Entra app? It may be on the application or on its service principal. */
#include "certificate.h"

#include <ctype.h>
#include <string.h>

#define LARGEST_REPLY ((size_t)4 << 20)

enum object {
	APPLICATION,
	PRINCIPAL,
	OBJECT_COUNT,
};

struct search {
	const char *thumbprint;

	int64_t valid_until;         /* the last end among its registrations that are in force */
	int64_t ended_at, begins_at; /* of those that are not */
	bool missing[OBJECT_COUNT];
	bool disabled;
	const char *doubt; /* why not finding it would prove nothing */
};

static bool is_text(const unsigned char *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (data[i] && !isprint(data[i]))
			return false;
	return true;
}

/* The identifier is the uploader's choice, so it counts only where the key is withheld. False if neither tells. */
static bool identify(struct rk_task *task, const cJSON *credential, char thumbprint[RK_VERSION_SIZE])
{
	const char *identifier = rk_json_text(credential, "customKeyIdentifier");
	size_t size = 0;
	const unsigned char *data = rk_base64_decode(task, rk_json_text(credential, "key"), &size);

	if (x509_thumbprint(data, size, thumbprint))
		return true;
	/* Hex first: it is valid base64 too. */
	if (strlen(identifier) == THUMBPRINT_DIGITS && !identifier[strspn(identifier, HEX_DIGITS)])
		return rk_copy(thumbprint, RK_VERSION_SIZE, identifier);
	data = rk_base64_decode(task, identifier, &size);
	return data && !is_text(data, size) && thumbprint_decode(task, identifier, thumbprint);
}

static void consider(struct rk_task *task, const cJSON *credential, struct search *search)
{
	const char *usage = rk_json_text(credential, "usage");
	int64_t begins_at = rk_parse_time(rk_json_text(credential, "startDateTime"));
	int64_t ends_at = rk_parse_time(rk_json_text(credential, "endDateTime"));
	char thumbprint[RK_VERSION_SIZE];

	if (*usage && strcasecmp(usage, "Verify") != 0)
		return;
	if (!identify(task, credential, thumbprint)) {
		search->doubt = "Graph shows one of the app's certificates with neither its key nor its thumbprint";
		return;
	}
	if (strcasecmp(thumbprint, search->thumbprint) != 0)
		return;
	if (!ends_at && rk_json_get(credential, "endDateTime"))
		search->doubt = "Graph gives the registration an end date that cannot be read";
	else if (ends_at && ends_at <= rk_now())
		search->ended_at = RK_MAX(search->ended_at, ends_at);
	else if (begins_at > rk_now())
		search->begins_at = begins_at;
	else
		search->valid_until = RK_MAX(search->valid_until, ends_at ? ends_at : INT64_MAX);
}

static void search_object(struct rk_task *task, const struct rk_request *request, enum object kind,
			  struct search *search)
{
	cJSON *object;

	if (says_missing(task, request, "Request_ResourceNotFound")) {
		search->missing[kind] = true;
	} else if (rk_reply_json(task, request, &object) < 0) {
		search->doubt = search->doubt ? search->doubt : rk_format(task, "%s", rk_error(task));
	} else if (!cJSON_IsArray(rk_json_get(object, "keyCredentials"))) {
		search->doubt = "Graph's answer has no list of certificates";
	} else {
		search->disabled |= cJSON_IsFalse(rk_json_get(object, "accountEnabled"));
		RK_JSON_EACH(credential, object, "keyCredentials")
			consider(task, credential, search);
	}
}

/* The two GUIDs, the same in every tenant, are Graph's own and that of Application.Read.All. */
static const char *graph_grant(struct rk_task *task)
{
	return rk_format(
		task,
		"az rest --method post --url %s/v1.0/servicePrincipals/<object-id>/appRoleAssignments --body "
		"'{\"principalId\":\"<object-id>\",\"appRoleId\":\"9a5d68dd-52b0-4cc2-bd40-abcf44ac3a30\","
		"\"resourceId\":\"'$(az ad sp show --id 00000003-0000-0000-c000-000000000000 --query id -o tsv)'\"}'",
		rk_graph_url(task));
}

static int ask_graph(struct rk_task *task, const char *app, struct rk_request requests[OBJECT_COUNT])
{
	static const char *const collections[] = { "applications", "servicePrincipals" };
	static const char *const members[] = { "id,appId,keyCredentials", "id,accountEnabled,keyCredentials" };
	struct rk_access access = { .auth = RK_AUTH_ENTRA,
				    .resource = rk_graph_url(task),
				    .role = "the application permission Application.Read.All",
				    .grant = graph_grant(task) };
	struct rk_endpoint *graph;
	int result = rk_endpoint_open(task, access.resource, &access, &graph);

	if (result < 0)
		return result;
	for (enum object kind = 0; kind < OBJECT_COUNT; kind++)
		requests[kind] = (struct rk_request){ .endpoint = graph,
						      .path = rk_format(task, "/v1.0/%s(appId='%s')?$select=%s",
									collections[kind], app, members[kind]),
						      .fresh_since = rk_fresh_since(task),
						      .max_size = LARGEST_REPLY };
	/* Either answer may be enough, so each is judged by itself. */
	rk_http_all(task, requests, OBJECT_COUNT);
	return 0;
}

static struct search search_for(struct rk_task *task, const struct rk_request *requests, const char *thumbprint)
{
	struct search search = { .thumbprint = thumbprint };

	for (enum object kind = 0; kind < OBJECT_COUNT; kind++)
		search_object(task, &requests[kind], kind, &search);
	return search;
}

/* With --keyvault, az takes the newest version, so a pinned one has to go by way of a file. */
const char *how_to_register(const struct look *look)
{
	const struct settings *settings = look->settings;
	const char *download = "", *source = "--cert @PUBLIC_CERTIFICATE.pem";

	if (!settings->path) {
		const char *vault =
			rk_format(look->task, "%.*s", (int)strcspn(settings->vault_host, "."), settings->vault_host);
		source = rk_format(look->task, "--keyvault %s --cert %s", vault, settings->name);
		if (look->pinned || *settings->pinned_version) {
			const char *id = look->current.version.id;
			download = rk_format(look->task,
					     "az keyvault certificate download --vault-name %s --name %s --version %s "
					     "--file %s.pem && ",
					     vault, settings->name, id, id);
			source = rk_format(look->task, "--cert @%s.pem", id);
		}
	}
	return rk_format(look->task,
			 "Register it beside the old one: `%saz ad app credential reset --id %s %s --append`", download,
			 settings->client_id, source);
}

static int reject_unregistered(struct look *look, const struct search *search)
{
	const char *why = "is not registered on the app";

	if (search->begins_at)
		why = rk_format(look->task, "has a registration that begins only at %s on the app",
				rk_time_text(search->begins_at).text);
	else if (search->ended_at)
		why = rk_format(look->task, "has a registration that ended at %s on the app",
				rk_time_text(search->ended_at).text);
	return reject(look, how_to_register(look),
		      "The current certificate (thumbprint %s) %s %s, so Entra would turn a new run away.",
		      search->thumbprint, why, look->settings->client_id);
}

static int conclude(struct look *look, const struct search *search)
{
	struct rk_task *task = look->task;
	const char *app = look->settings->client_id;

	if (search->disabled)
		return reject(look,
			      rk_format(task, "Enable it: az ad sp update --id %s --set accountEnabled=true", app),
			      "The app %s is disabled in Entra, so a new run could not sign in.", app);
	if (search->valid_until) {
		if (search->missing[PRINCIPAL])
			rk_warn(task, "The app %s has no service principal in this tenant, so it cannot sign in here.",
				app);
		look->current.version.ends_at = RK_MIN(look->current.version.ends_at, search->valid_until);
		return 0;
	}
	if (search->doubt)
		return rk_fail(task, EIO, "cannot tell whether the certificate is registered on the app %s: %s", app,
			       search->doubt);
	if (search->missing[APPLICATION] && search->missing[PRINCIPAL])
		return reject(look, "Check that `client_id` is the app's application (client) id, not its object id.",
			      "There is no app %s in rekindle's tenant for the certificate to be registered on.", app);
	if (search->missing[APPLICATION])
		return rk_fail(task, EIO,
			       "the app %s belongs to another tenant, where rekindle cannot see its certificates. Give "
			       "rekindle an identity there, or say `registration: none`",
			       app);
	return reject_unregistered(look, search);
}

static void lower_deadline(struct look *look, const struct search *search)
{
	int64_t ends_at = search->valid_until ? search->valid_until : search->ended_at;

	if (!search->valid_until && (search->doubt || search->missing[APPLICATION]))
		return;
	if (ends_at && ends_at != INT64_MAX && (!look->held.ends_at || ends_at < look->held.ends_at))
		look->held.ends_at = ends_at;
	look->held_removed = !ends_at && (!look->held.ends_at || look->held.ends_at > rk_now());
}

int graph_check_registration(struct look *look)
{
	struct rk_request requests[OBJECT_COUNT];
	int result = ask_graph(look->task, look->settings->client_id, requests);

	if (result < 0)
		return result;
	struct search search = search_for(look->task, requests, look->current.version.thumbprint);
	if (strlen(look->held.thumbprint) == THUMBPRINT_DIGITS) {
		struct search held = look->outdated || look->pinned
					     ? search_for(look->task, requests, look->held.thumbprint)
					     : search;
		lower_deadline(look, &held);
	}
	return conclude(look, &search);
}
