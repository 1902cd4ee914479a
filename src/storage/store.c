/* Finds the back end for a location, or says why there is none. */
#include "base/task.h"
#include "storage/backend.h"

#include <rekindle/task.h>
#include <rekindle/text.h>

#include <string.h>

#define ADLS_URL "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
#define BEHIND_MOUNT "Give the storage behind the mount, which dbutils.fs.mounts() shows: " ADLS_URL
#define IN_LAKEHOUSE "Give its full URL: abfss://WORKSPACE@onelake.dfs.fabric.microsoft.com/NAME.Lakehouse/Files/PATH"

static const struct store_backend *const backends[] = { &store_disk, &store_azure, &store_databricks };

/* Paths that mean something only inside a cluster. The first match counts. */
static const struct {
	const char *prefix, *instead;
} cluster_paths[] = {
	{ "/mnt/", BEHIND_MOUNT },
	{ "/dbfs/mnt/", BEHIND_MOUNT },
	{ "dbfs:/mnt/", BEHIND_MOUNT },
	{ "/dbfs/", "Give it as dbfs:/PATH, bearing in mind that Spark itself takes /dbfs/x to mean dbfs:/dbfs/x" },
	{ "/synfs/", "Give the storage behind the mount: " ADLS_URL },
	{ "synfs:", "Give the storage behind the mount: " ADLS_URL },
	{ "Files/", IN_LAKEHOUSE },
	{ "Tables/", IN_LAKEHOUSE },
	{ "/lakehouse/", IN_LAKEHOUSE },
};

bool store_has_prefix(const char *location, const char *prefix)
{
	return !strncasecmp(location, prefix, strlen(prefix));
}

char *store_tidy_path(struct rk_task *task, const char *path)
{
	char *tidy = rk_alloc(task, strlen(path) + 1), *end = tidy;

	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (!length || (length == 1 && *path == '.'))
			continue;
		if (end != tidy)
			*end++ = '/';
		end = mempcpy(end, path, length);
	}
	return tidy;
}

bool store_path_climbs(struct rk_task *task, const char *path)
{
	return strstr(rk_format(task, "/%s/", path), "/../");
}

char *store_join(struct rk_task *task, const char *folder, const char *name)
{
	return rk_format(task, "%s%s%s", folder, *folder && *name ? "/" : "", name);
}

static int refuse_cluster_path(struct rk_task *task, const char *location, bool elsewhere)
{
	for (size_t i = 0; i < RK_COUNT(cluster_paths); i++) {
		const char *prefix = cluster_paths[i].prefix;
		bool may_be_ours = !strchr(prefix, ':');
		if (rk_starts_with(location, prefix) && (elsewhere || !may_be_ours))
			return rk_fail(task, EINVAL, "%s can be reached only from inside the cluster. %s%s", location,
				       cluster_paths[i].instead,
				       may_be_ours ? ". For a folder on this machine, write file:/PATH" : "");
	}
	return 0;
}

static int parse(struct rk_task *task, const char *location, bool elsewhere, struct rk_store *store)
{
	if (store_has_prefix(location, "dbfs:/") || (elsewhere && rk_starts_with(location, "/Volumes/")))
		location = rk_format(task, "dbfs:/%s", store_tidy_path(task, strchr(location, '/')));
	int result = refuse_cluster_path(task, location, elsewhere);
	if (result < 0)
		return result;
	for (size_t i = 0; i < RK_COUNT(backends); i++) {
		store->backend = backends[i];
		if (store->backend->claims(location))
			return store->backend->parse(task, location, store);
	}
	/* A query may hold a SAS. */
	return rk_fail(task, EINVAL, "'%.*s' is not in a store that rekindle reads. Give an absolute path or " ADLS_URL,
		       (int)strcspn(location, "?"), location);
}

int rk_store_parse(struct rk_task *task, const char *location, bool elsewhere, const char **canonical)
{
	/* A configuration keeps all that the task owns. */
	rk_autotask struct rk_task scratch = { 0 };
	struct rk_store store = { 0 };
	int result = parse(&scratch, location, elsewhere, &store);

	if (result < 0)
		return rk_fail(task, result, "%s", rk_error(&scratch));
	*canonical = rk_format(task, "%s", store.canonical);
	return 0;
}

int rk_store_open_with(struct rk_task *task, const char *location, const struct rk_store_key *key,
		       struct rk_store **store)
{
	*store = rk_alloc(task, sizeof(**store));
	int result = parse(task, location, false, *store);

	return result < 0 || !(*store)->backend->connect ? result : (*store)->backend->connect(task, key, *store);
}

int rk_store_open(struct rk_task *task, const char *location, struct rk_store **store)
{
	return rk_store_open_with(task, location, &(struct rk_store_key){ 0 }, store);
}

int64_t rk_store_now(const struct rk_store *store)
{
	return rk_now() + store->clock_ahead;
}

int rk_store_ask(struct rk_task *task, struct rk_store *store, struct rk_lookup *lookups, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		lookups[i].missing = false;
		lookups[i].data = NULL;
		lookups[i].size = 0;
	}
	return store->backend->ask(task, store, lookups, count);
}
