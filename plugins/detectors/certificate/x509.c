#include "certificate.h"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <stdio.h>

static void spell(const unsigned char *digest, size_t size, char text[RK_VERSION_SIZE])
{
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02X", digest[i]);
}

static bool spell_digest(const X509 *x509, const EVP_MD *kind, char text[RK_VERSION_SIZE])
{
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned size = 0;
	bool done = X509_digest(x509, kind, digest, &size);

	spell(digest, size, text);
	return done;
}

static bool read_time(const ASN1_TIME *time, int64_t *result)
{
	struct tm fields;

	if (!ASN1_TIME_to_tm(time, &fields))
		return false;
	*result = RK_SECONDS(timegm(&fields));
	return true;
}

static const char *subject_of(struct rk_task *task, const X509 *x509)
{
	BIO *text = BIO_new(BIO_s_mem());
	char *data = NULL;

	X509_NAME_print_ex(text, X509_get_subject_name(x509), 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
	long size = BIO_get_mem_data(text, &data);
	const char *subject = size > 0 ? rk_format(task, "%.*s", (int)size, data) : "";
	BIO_free(text);
	return subject;
}

bool x509_describe(struct rk_task *task, const unsigned char *der, size_t size, struct certificate *certificate)
{
	X509 *x509 = der ? d2i_X509(NULL, &der, (long)size) : NULL;
	bool whole = x509 && read_time(X509_get0_notBefore(x509), &certificate->not_before) &&
		     read_time(X509_get0_notAfter(x509), &certificate->version.ends_at) &&
		     spell_digest(x509, EVP_sha256(), certificate->sha256) &&
		     spell_digest(x509, EVP_sha1(), certificate->version.thumbprint);

	if (whole)
		certificate->subject = subject_of(task, x509);
	certificate->not_after = certificate->version.ends_at;
	X509_free(x509);
	ERR_clear_error();
	return whole;
}

/* Decoding a public key is most of a poll's CPU, so a certificate is known by its three parts alone. */
bool x509_thumbprint(const unsigned char *der, size_t size, char thumbprint[RK_VERSION_SIZE])
{
	unsigned char digest[SHA_DIGEST_LENGTH];
	const unsigned char *end = der;
	ASN1_SEQUENCE_ANY *parts = der ? d2i_ASN1_SEQUENCE_ANY(NULL, &end, (long)size) : NULL;
	bool whole = sk_ASN1_TYPE_num(parts) == 3 && SHA1(der, (size_t)(end - der), digest);

	if (whole)
		spell(digest, sizeof(digest), thumbprint);
	sk_ASN1_TYPE_pop_free(parts, ASN1_TYPE_free);
	ERR_clear_error();
	return whole;
}

bool thumbprint_decode(struct rk_task *task, const char *base64, char thumbprint[RK_VERSION_SIZE])
{
	size_t size = 0;
	const unsigned char *digest = rk_base64_decode(task, base64, &size);

	if (!digest || size != SHA_DIGEST_LENGTH)
		return false;
	spell(digest, size, thumbprint);
	return true;
}
