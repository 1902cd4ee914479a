/* The JWT with which an app proves that it holds a certificate's key. */
#include "base/memory.h"
#include "base/redact.h"
#include "identity/bundle.h"
#include "identity/credential.h"

#include <rekindle/certificate.h>
#include <rekindle/guid.h>
#include <rekindle/task.h>

#include <openssl/sha.h>
#include <string.h>

#define PASSWORD "AZURE_CLIENT_CERTIFICATE_PASSWORD"
#define SECONDS_VALID 600

static const char *encoded(struct rk_task *task, const cJSON *object)
{
	const char *text = rk_json_print(task, object);
	return rk_base64url(task, text, strlen(text));
}

static void add_to_chain(struct rk_task *task, cJSON *chain, const X509 *certificate)
{
	size_t size;
	const unsigned char *der = rk_certificate_der(task, certificate, &size);

	cJSON_AddItemToArray(chain, cJSON_CreateString(rk_base64(task, der, size)));
}

static cJSON *plain_header(struct rk_task *task, const char *x5t)
{
	cJSON *header = rk_json_object(task);

	cJSON_AddStringToObject(header, "alg", "RS256");
	cJSON_AddStringToObject(header, "typ", "JWT");
	cJSON_AddStringToObject(header, "x5t", x5t);
	return header;
}

static const cJSON *header_for(struct rk_task *task, const struct rk_bundle *bundle)
{
	const char *send_chain = rk_setting(task, "AZURE_CLIENT_SEND_CERTIFICATE_CHAIN");
	unsigned char thumbprint[SHA_DIGEST_LENGTH];
	size_t size;
	const unsigned char *der = rk_certificate_der(task, bundle->own, &size);
	cJSON *header = plain_header(task, rk_base64url(task, SHA1(der, size, thumbprint), sizeof(thumbprint)));

	if (send_chain && (rk_equal(send_chain, "1") || !strcasecmp(send_chain, "true"))) {
		cJSON *chain = cJSON_AddArrayToObject(header, "x5c");
		add_to_chain(task, chain, bundle->own);
		for (int i = 0; i < sk_X509_num(bundle->certificates); i++)
			if (sk_X509_value(bundle->certificates, i) != bundle->own)
				add_to_chain(task, chain, sk_X509_value(bundle->certificates, i));
	}
	return header;
}

static const char *with_claims(struct rk_task *task, const cJSON *header, const char *client_id, const char *audience)
{
	cJSON *claims = rk_json_object(task);
	int64_t now = rk_now() / 1000;

	cJSON_AddStringToObject(claims, "aud", audience);
	cJSON_AddStringToObject(claims, "iss", client_id);
	cJSON_AddStringToObject(claims, "sub", client_id);
	cJSON_AddStringToObject(claims, "jti", rk_new_guid().text);
	rk_json_add_integer(claims, "nbf", now);
	rk_json_add_integer(claims, "iat", now);
	rk_json_add_integer(claims, "exp", now + SECONDS_VALID);
	return rk_format(task, "%s.%s", encoded(task, header), encoded(task, claims));
}

const char *rk_assertion_to_sign(struct rk_task *task, const char *x5t, const char *client_id, const char *sign_in_url)
{
	return with_claims(task, plain_header(task, x5t), client_id, sign_in_url);
}

static const char *signature_of(struct rk_task *task, EVP_PKEY *key, const char *text)
{
	EVP_MD_CTX *context = rk_must(EVP_MD_CTX_new());
	size_t size = (size_t)EVP_PKEY_get_size(key);
	unsigned char *signature = rk_alloc(task, size);
	bool made = EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
		    EVP_DigestSign(context, signature, &size, (const unsigned char *)text, strlen(text)) == 1;

	EVP_MD_CTX_free(context);
	return made ? rk_base64url(task, signature, size) : NULL;
}

/* The file is read each time, so that a renewed certificate needs no restart of rekindle. */
int rk_client_assertion(struct rk_task *task, const char *client_id, const char *audience, const char **assertion)
{
	const char *path = rk_setting(task, "AZURE_CLIENT_CERTIFICATE_PATH");
	struct rk_secret password = { .value = rk_setting(task, PASSWORD) };
	rk_autobundle struct rk_bundle bundle = { 0 };
	int result = rk_bundle_load(task, path, password.value ? &password : NULL, PASSWORD, &bundle);

	if (result < 0)
		return result;
	if (!bundle.key)
		return rk_fail(task, EINVAL,
			       "%s holds no private key that can be read. It needs the key beside the certificate, and "
			       "the right " PASSWORD " if the key is encrypted",
			       path);
	const char *text = with_claims(task, header_for(task, &bundle), client_id, audience);
	const char *signature = EVP_PKEY_is_a(bundle.key, "RSA") ? signature_of(task, bundle.key, text) : NULL;
	if (!signature)
		return rk_fail(task, EINVAL, "the key in %s cannot sign for Entra, which takes only RSA keys", path);
	*assertion = rk_format(task, "%s.%s", text, signature);
	return 0;
}
