#include "journal/container.h"

#include "http/problem.h"
#include "identity/endpoint.h"
#include "journal/journal.h"
#include "storage/remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define FORM "https://ACCOUNT.blob.core.windows.net/CONTAINER/FOLDER"

static int open_store(struct rk_task *task, const char *url, const struct rk_store **blobs)
{
	struct rk_store *store;

	if (!store_azure.claims(url))
		return rk_fail(task, EINVAL,
			       "'%.*s' is not in Azure Blob storage. Write " FORM
			       ", or for a folder on this host set state_dir",
			       (int)strcspn(url, "?"), url);
	int result = rk_store_open(task, url, &store);
	if (result < 0)
		return result;
	*blobs = store->fallback ? store->fallback : store;
	if ((*blobs)->protocol != &store_blob || strstr(store->account, "onelake"))
		return rk_fail(task, EINVAL, "%s is not the Blob endpoint of a storage account. Write " FORM,
			       store->canonical);

	struct rk_access *access = &(*blobs)->endpoint->access;
	if (access->role)
		access->role = access->auth == RK_AUTH_SAS
				       ? "the permissions to read, write and delete in the container (sp=rwd)"
				       : "Storage Blob Data Contributor on the container";
	return 0;
}

static const char *url_of(struct rk_task *task, const struct rk_store *store)
{
	return store_join(task, store->service_url,
			  rk_url_encode_path(task, store_join(task, store->container, store->root)));
}

int rk_journal_parse(struct rk_task *task, const char *url, const char **place)
{
	const struct rk_store *store = NULL;
	int result = open_store(task, url, &store);

	if (!result && store)
		*place = url_of(task, store);
	return result;
}

int rk_container_open(struct rk_task *task, struct rk_container *container, const char *url)
{
	int result = open_store(&container->owner, url, &container->store);

	container->url = rk_format(&container->owner, "%s", url);
	return result < 0 ? rk_fail(task, result, "%s", rk_error(&container->owner)) : 0;
}

void rk_container_close(struct rk_container *container)
{
	rk_task_end(&container->owner);
}

void rk_add_header(struct rk_task *task, struct rk_request *request, const char *name, const char *value)
{
	const char **place = request->headers;

	while (*place)
		place++;
	*place = rk_format(task, "%s: %s", name, value);
}

struct rk_request rk_blob_request(struct rk_task *task, const struct rk_container *container, const char *method,
				  const char *name)
{
	const struct rk_store *store = container->store;
	struct store_step step = { .store = store,
				   .lookup = &(struct rk_lookup){ 0 },
				   .path = store_join(task, store->root, name) };
	struct rk_request request = { .endpoint = store->endpoint, .method = method, .max_size = (size_t)512 << 20 };

	store_azure_address(task, &step, NULL, &request);
	return request;
}

struct rk_request rk_blob_upload(struct rk_task *task, const struct rk_container *container, const char *name,
				 const char *text)
{
	struct rk_request request = rk_blob_request(task, container, "PUT", name);

	request.body = text;
	rk_add_header(task, &request, "x-ms-blob-type", "BlockBlob");
	return request;
}

bool rk_blob_is_missing(struct rk_task *task, const struct rk_request *request)
{
	return request->status == 404 && rk_equal(rk_complaint_of(task, request).code, "BlobNotFound");
}

int rk_container_fail(struct rk_task *task, const struct rk_container *container, const struct rk_request *request)
{
	struct store_step step = { .store = container->store, .url = container->url };

	if (!request->status || !store_azure_take_error(task, &step, request))
		store_unexpected(task, &step, request);
	return rk_fail(task, EIO, "the journal %s cannot be used: %s", container->url, rk_error(task));
}
