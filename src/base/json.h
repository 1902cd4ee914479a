#pragma once

#include <rekindle/json.h>

/* As rk_json_parse, but the caller owns the tree. */
cJSON *rk_json_read(const char *text, size_t size);

static inline void rk_json_delete_at(cJSON **node)
{
	cJSON_Delete(*node);
}
#define rk_autojson __attribute__((cleanup(rk_json_delete_at)))

/*
 * Visits the items of one list in an object, parsing one at a time: as a whole it would take ten times its size. The
 * text ends in a NUL. Returns a visitor's error, or -EBADMSG unless the object is whole and has the list.
 */
typedef int rk_json_visitor(void *context, const cJSON *item);
int rk_json_stream(const char *object, size_t size, const char *list, rk_json_visitor *visit, void *context);
