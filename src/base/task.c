#include "base/task.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/redact.h"

#include <rekindle/text.h>

#include <stdio.h>
#include <string.h>

struct rk_owned {
	struct rk_owned *next;
	void (*release)(void *); /* of the thing that `room` points to; NULL if the room is the thing */
	_Alignas(max_align_t) char room[];
};

void rk_task_begin(struct rk_task *task, int64_t limit)
{
	task->limit = limit;
	task->fresh_since = rk_steady();
	task->deadline = task->fresh_since + limit;
}

void rk_task_end(struct rk_task *task)
{
	rk_release(task, NULL);
	free((char *)task->error);
	task->error = NULL;
}

static size_t with_room(size_t size)
{
	return sizeof(struct rk_owned) + RK_MIN(size, PTRDIFF_MAX - sizeof(struct rk_owned));
}

static void *adopt(struct rk_task *task, struct rk_owned *owned, void (*release)(void *))
{
	*(struct rk_owned *)rk_must(owned) = (struct rk_owned){ .next = task->owned, .release = release };
	task->owned = owned;
	return owned->room;
}

void *rk_own(struct rk_task *task, void *thing, void (*release)(void *))
{
	if (thing)
		*(void **)adopt(task, malloc(with_room(sizeof(thing))), release) = thing;
	return thing;
}

void *rk_mark(struct rk_task *task)
{
	return task->owned;
}

void rk_release(struct rk_task *task, void *mark)
{
	while (task->owned != mark) {
		struct rk_owned *owned = task->owned;
		task->owned = owned->next;
		if (owned->release)
			owned->release(*(void **)owned->room);
		free(owned);
	}
}

void *rk_alloc(struct rk_task *task, size_t size)
{
	return adopt(task, calloc(1, with_room(size)), NULL);
}

char *rk_format(struct rk_task *task, const char *format, ...)
{
	char draft[512];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(draft, sizeof(draft), format, arguments);
	va_end(arguments);
	size_t size = length < 0 ? SIZE_MAX : (size_t)length + 1;
	char *text = adopt(task, malloc(with_room(size)), NULL);
	if (size <= sizeof(draft))
		return memcpy(text, draft, size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

int rk_fail(struct rk_task *task, int error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = rk_vprinted(format, arguments);
	va_end(arguments);
	free((char *)task->error);
	task->error = text;
	return error ? -abs(error) : -EIO;
}

const char *rk_error(const struct rk_task *task)
{
	return task->error ? task->error : "no reason was given";
}

int64_t rk_time_left(const struct rk_task *task)
{
	return task->deadline - rk_steady();
}

void rk_still_working(struct rk_task *task, const char *format, ...)
{
	/* Once it is overdue, the call has been given up for good. */
	if (rk_time_left(task) > 0)
		task->deadline = rk_steady() + task->limit;
	if (!task->show_progress)
		return;
	va_list arguments;
	va_start(arguments, format);
	rk_autofree char *text = rk_vprinted(format, arguments);
	va_end(arguments);
	task->show_progress(task, text);
}

int64_t rk_fresh_since(const struct rk_task *task)
{
	return task->fresh_since;
}

static void delete_json(void *node)
{
	cJSON_Delete(node);
}

cJSON *rk_json_parse(struct rk_task *task, const char *text, size_t size)
{
	return rk_own(task, rk_json_read(text, size), delete_json);
}

cJSON *rk_json_object(struct rk_task *task)
{
	return rk_own(task, rk_must(cJSON_CreateObject()), delete_json);
}

char *rk_json_print(struct rk_task *task, const cJSON *node)
{
	return node ? rk_own(task, rk_must(cJSON_PrintUnformatted(node)), free) : rk_format(task, "null");
}

char *rk_redacted(struct rk_task *task, const char *text)
{
	return rk_own(task, rk_redact(text), free);
}
