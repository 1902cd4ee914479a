/*
 * The jobs of `rekindle run`, noted in the state folder so that the other commands find them without a configuration.
 * A job is known by its checkpoint: under two names it would have two locks, and so could have two writers.
 */
#include "base/text.h"
#include "cli/cli.h"
#include "runtime/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LARGEST_LIST ((size_t)16 << 20)

static const char *list_path(struct rk_task *task)
{
	return rk_format(task, "%s/runs.json", rk_default_state_dir(task));
}

int remembered_runs(struct rk_task *task, cJSON **list)
{
	char *text;
	size_t size;

	*list = NULL;
	int result = rk_read_file(task, list_path(task), LARGEST_LIST, &text, &size);
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	*list = rk_json_parse(task, text, size);
	if (!cJSON_IsObject(rk_json_get(*list, "jobs")))
		return rk_fail(task, EIO, "%s is damaged, so it is not known which jobs exist. Restore it",
			       list_path(task));
	return 0;
}

/* "orders" for .../orders/checkpoint and for .../checkpoints/orders. */
static const char *name_from(struct rk_task *task, const char *checkpoint)
{
	char *path = rk_format(task, "%s", checkpoint), *name = strrchr(path, '/');

	if (name && name != path && (strcasestr(name, "checkpoint") || strcasestr(name, "ckp"))) {
		*name = 0;
		name = strrchr(path, '/');
	}
	name = rk_format(task, "%.60s", name && isalnum((unsigned char)name[1]) ? name + 1 : "job");
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._", *at))
			*at = '-';
	return name;
}

static int choose_name(struct rk_task *task, const cJSON *jobs, const char *checkpoint, const char **name)
{
	RK_JSON_EACH(job, jobs, "") {
		if (!rk_equal(rk_json_text(job, "checkpoint"), checkpoint))
			continue;
		if (*name && !rk_equal(*name, job->string))
			return rk_fail(task, EEXIST,
				       "this checkpoint is known as job '%s': use that name, or leave --name out",
				       job->string);
		*name = job->string;
		return 0;
	}
	const char *wanted = *name ? *name : name_from(task, checkpoint);
	const cJSON *other = cJSON_GetObjectItemCaseSensitive(jobs, wanted);
	if (other && *name)
		return rk_fail(task, EEXIST, "the name '%s' belongs to the job with the checkpoint %s: choose another",
			       wanted, rk_json_text(other, "checkpoint"));
	*name = other ? rk_format(task, "%s-%06x", wanted, (unsigned)(rk_hash(checkpoint) & 0xFFFFFF)) : wanted;
	return 0;
}

static int write_list(struct rk_task *task, const cJSON *list)
{
	const char *path = list_path(task), *draft = rk_format(task, "%s.new", path);
	int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	bool written = file >= 0 && dprintf(file, "%s\n", rk_json_print(task, list)) > 0 && !fsync(file) &&
		       !rename(draft, path);
	int result = written ? 0 : rk_fail(task, EIO, "cannot write %s: %s", path, strerror(errno));

	if (file >= 0)
		close(file);
	return result;
}

int name_run(struct rk_task *task, const char *checkpoint, const char **name)
{
	cJSON *list;

	return remembered_runs(task, &list) < 0 ? -EIO : choose_name(task, rk_json_get(list, "jobs"), checkpoint, name);
}

/* The name is judged again, since another `run` may have taken it meanwhile. */
static int update_list(struct rk_task *task, const char *name, const cJSON *job)
{
	cJSON *list;

	if (remembered_runs(task, &list) < 0)
		return -EIO;
	if (!list)
		cJSON_AddObjectToObject(list = rk_json_object(task), "jobs");
	cJSON *jobs = rk_json_get(list, "jobs");
	int result = choose_name(task, jobs, rk_json_text(job, "checkpoint"), &(const char *){ name });
	if (result < 0)
		return result;
	cJSON_DeleteItemFromObjectCaseSensitive(jobs, name);
	cJSON_AddItemToObject(jobs, name, cJSON_Duplicate(job, true));
	return write_list(task, list);
}

int remember_run(struct rk_task *task, const char *name, const cJSON *job)
{
	const char *folder = rk_default_state_dir(task);

	if (rk_make_directory(task, folder) < 0)
		return -EIO;
	int lock = open(folder, O_RDONLY | O_CLOEXEC);
	if (lock < 0)
		return rk_fail(task, EIO, "cannot open %s: %s", folder, strerror(errno));
	int result = flock(lock, LOCK_EX) < 0 ? rk_fail(task, EIO, "cannot lock %s: %s", folder, strerror(errno))
					      : update_list(task, name, job);
	close(lock);
	return result;
}
