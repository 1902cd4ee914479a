/* All connections share one store. Left to itself, libcurl would parse the whole bundle for each. */
#include "http/trust.h"

#include "base/memory.h"
#include "runtime/environment.h"

#include <rekindle/task.h>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static X509_STORE *store;

static void start_libraries(void)
{
	/* A worker may still be inside OpenSSL when the process exits. */
	OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		rk_must(NULL);
}

static int load(struct rk_task *task)
{
	const curl_version_info_data *system = curl_version_info(CURLVERSION_NOW);
	const char *file = rk_variable("SSL_CERT_FILE"), *folder = rk_variable("SSL_CERT_DIR");

	/* A hashed folder is read a certificate at a time, so the system's bundle is for systems that have none. */
	folder = folder ? folder : system->capath;
	file = file || folder ? file : system->cainfo;

	X509_STORE *loaded = rk_must(X509_STORE_new());
	if (file && !X509_STORE_load_file(loaded, file)) {
		X509_STORE_free(loaded);
		ERR_clear_error();
		return rk_fail(task, EINVAL,
			       "no certificate authority could be read from %s. Set SSL_CERT_FILE to a PEM file", file);
	}
	if (folder)
		X509_STORE_load_path(loaded, folder);
	X509_STORE_set_flags(loaded, X509_V_FLAG_PARTIAL_CHAIN);
	store = loaded;
	return 0;
}

int rk_trust_load(struct rk_task *task)
{
	pthread_once(&once, start_libraries);
	pthread_mutex_lock(&mutex);
	int result = store ? 0 : load(task);
	pthread_mutex_unlock(&mutex);
	return result;
}

static CURLcode use_store(CURL *easy, void *context, void *unused)
{
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS); /* most connections are idle most of the time */
	return SSL_CTX_set1_verify_cert_store(context, store) ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

void rk_trust_apply(CURL *easy)
{
	curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
	curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL);
	curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
	curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_store);
}
