/* Certificate files. The host opens them, so that a plugin sees neither the password nor the private key. */
#pragma once

#include <rekindle/api.h>

struct rk_secret;

/*
 * The DER of the file's own certificate, wherever it stands in the chain. The file is PEM, DER or PKCS#12, the last
 * two also in base64. `password` may be NULL. -ENOENT only if there is no such file.
 */
RK_API int rk_read_certificate(struct rk_task *task, const char *path, const struct rk_secret *password,
			       const unsigned char **der, size_t *size);

/* Entra's token endpoint for a tenant, or for rekindle's own if that is NULL. */
RK_API int rk_sign_in_url(struct rk_task *task, const char *tenant, const char **url);
/* The part of a client assertion that is signed, with RS256. `x5t` is the base64url of the certificate's SHA-1. */
RK_API const char *rk_assertion_to_sign(struct rk_task *task, const char *x5t, const char *client_id,
					const char *sign_in_url);
/* Signs in there with a client assertion, and discards the token. `code` is the AADSTS number of a refusal, or 0. */
RK_API int rk_try_sign_in(struct rk_task *task, const char *tenant, const char *client_id, const char *assertion,
			  int64_t *code);
