/* Proves that Entra accepts the certificate by signing in with it. The vault signs, so the key never leaves it. */
#include "certificate.h"

#include <rekindle/certificate.h>

#include <inttypes.h>
#include <openssl/sha.h>
#include <string.h>

static int sign(const struct look *look, const char *text, const char **signature)
{
	struct rk_task *task = look->task;
	unsigned char digest[SHA256_DIGEST_LENGTH];
	cJSON *answer;
	struct rk_access access = vault_access(task, look->settings->vault_host, "Key Vault Crypto User",
					       rk_format(task, "/keys/%s", look->settings->name));
	struct rk_endpoint *vault = NULL;

	access.role = "the role Key Vault Crypto User";
	if (rk_endpoint_open(task, rk_endpoint_url(look->settings->vault), &access, &vault) < 0)
		return -EINVAL;
	SHA256((const unsigned char *)text, strlen(text), digest);
	struct rk_request request = {
		.endpoint = vault,
		.path = rk_format(task, "/keys/%s/%s/sign" API_VERSION, look->settings->name, look->current.version.id),
		.body = rk_format(task, "{\"alg\":\"RS256\",\"value\":\"%s\"}",
				  rk_base64url(task, digest, sizeof(digest))),
	};
	int result = rk_http_json(task, &request, &answer);
	if (request.status == 403)
		return rk_fail(task, result,
			       "the vault would not sign, which takes the role Key Vault Crypto User on the key %s. %s",
			       look->settings->name, rk_error(task));
	if (result < 0)
		return result;
	*signature = rk_json_text(answer, "value");
	return **signature ? 0 : rk_fail(task, EBADMSG, "the vault's answer holds no signature");
}

int probe_sign_in(struct look *look)
{
	const struct settings *settings = look->settings;
	const char *url, *signature = "";
	int64_t code;
	int result = rk_sign_in_url(look->task, settings->tenant_id, &url);

	if (result < 0)
		return result;
	const char *text =
		rk_assertion_to_sign(look->task, rk_json_text(look->current.bundle, "x5t"), settings->client_id, url);
	if ((result = sign(look, text, &signature)) < 0)
		return result;
	result = rk_try_sign_in(look->task, settings->tenant_id, settings->client_id,
				rk_format(look->task, "%s.%s", text, signature), &code);

	/* Any other refusal may be about this host, such as its clock or its address, and not about the job. */
	if (code == 700027)
		return reject(look, how_to_register(look),
			      "%s is not registered on the app %s, or not yet accepted: Entra turned a sign-in with it "
			      "away (AADSTS700027).",
			      title_of(look), settings->client_id);
	if (code == 700016 || code == 7000112)
		return reject(look, "Check `client_id` and `tenant_id`, and that the app is enabled.",
			      "The app %s is missing or disabled in Entra (AADSTS%" PRId64
			      "), so a new run could not sign in.",
			      settings->client_id, code);
	return result;
}
