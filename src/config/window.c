#include "config/window.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/environment.h"

#include <rekindle/task.h>
#include <rekindle/text.h>

#include <ctype.h>
#include <string.h>

#define LARGEST_ZONE ((size_t)256 << 10)
#define EVERY_DAY 0x7f
#define EN_DASH "\u2013"

/* Many jobs name the same zone, so each is read once and kept. */
static int load_zone(struct rk_task *task, const char *name, const struct rk_zone **zone)
{
	static const struct rk_zone utc;
	static struct rk_map zones;
	const char *folder = rk_variable("TZDIR");
	struct rk_zone checked;
	char *file;
	size_t size;

	if ((*zone = !*name || !strcasecmp(name, "UTC") ? &utc : rk_map_get(&zones, name)))
		return 0;
	if (strchr(name, '.') ||
	    rk_read_file(task, rk_format(task, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name), LARGEST_ZONE,
			 &file, &size) < 0 ||
	    !rk_zone_read(file, size, &checked))
		return rk_fail(task, EINVAL,
			       "there is no time zone '%s' here. Give a name such as Europe/Berlin, and see that "
			       "tzdata is installed",
			       name);
	struct rk_zone *kept = rk_zeroed(sizeof(*kept) + size + 1);
	rk_zone_read(memcpy(kept + 1, file, size), size, kept);
	rk_map_put(&zones, name, kept);
	*zone = kept;
	return 0;
}

static bool skip(const char **at, const char *mark)
{
	*at += strspn(*at, " \t\r\n");
	if (!rk_starts_with(*at, mark))
		return false;
	*at += strlen(mark);
	*at += strspn(*at, " \t");
	return true;
}

static bool skip_dash(const char **at)
{
	return skip(at, "-") || skip(at, EN_DASH);
}

/* -1 if it is none. */
static int read_day(const char **at)
{
	static const char *const names[] = { "sunday",   "monday", "tuesday", "wednesday",
					     "thursday", "friday", "saturday" };
	size_t length = 0;

	while (isalpha((unsigned char)(*at)[length]))
		length++;
	for (int day = 0; length >= 3 && day < 7; day++)
		if (!strncasecmp(*at, names[day], length)) {
			*at += length;
			return day;
		}
	return -1;
}

static bool read_days(const char **at, unsigned *days)
{
	for (skip(at, ""); isalpha((unsigned char)**at); skip(at, ",")) {
		int day = read_day(at), last = skip_dash(at) ? read_day(at) : day;
		if (day < 0 || last < 0)
			return false;
		for (*days |= 1U << last; day != last; day = (day + 1) % 7)
			*days |= 1U << day;
	}
	if (!*days)
		*days = EVERY_DAY;
	return true;
}

static bool read_clock(const char **at, int64_t *clock)
{
	size_t digits = strspn(*at, "0123456789");
	const char *colon = *at + digits;

	if (digits < 1 || digits > 2 || *colon != ':' || strspn(colon + 1, "0123456789") != 2 || colon[1] > '5')
		return false;
	*clock = RK_HOURS(strtol(*at, NULL, 10)) + RK_MINUTES(strtol(colon + 1, NULL, 10));
	*at = colon + 3;
	return *clock <= RK_DAYS(1);
}

static int read_window(struct rk_task *task, const char *text, struct rk_window *window)
{
	const char *at = text;

	if (!read_days(&at, &window->days) || !read_clock(&at, &window->from) || !skip_dash(&at) ||
	    !read_clock(&at, &window->to) || window->from == RK_DAYS(1))
		return rk_fail(task, EINVAL,
			       "'%s' is not of the form \"Mon-Fri 22:00-02:00 Europe/Berlin\", where the days and the "
			       "zone may be left out",
			       text);
	if (window->from == window->to)
		return rk_fail(task, EINVAL, "'%s' ends as it begins. A whole day is 00:00-24:00", text);
	skip(&at, "");
	rk_autofree char *zone = rk_duplicate(at);
	return load_zone(task, rk_trim(zone), &window->zone);
}

int rk_windows_read(struct rk_task *task, const cJSON *node, struct rk_schedule *schedule)
{
	size_t count = cJSON_IsArray(node) ? (size_t)cJSON_GetArraySize(node) : node != NULL;
	struct rk_window *windows = count ? rk_alloc(task, count * sizeof(*windows)) : NULL;
	const cJSON *item = cJSON_IsArray(node) ? rk_json_first(node, "") : node;

	for (size_t i = 0; i < count && item; i++, item = item->next)
		if (read_window(task, rk_json_text(item, ""), &windows[i]) < 0)
			return -EINVAL;
	schedule->windows = windows;
	schedule->window_count = count;
	return 0;
}
