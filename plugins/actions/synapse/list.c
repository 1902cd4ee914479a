/* A pool's list is oldest first, with no filter and no sort: what is new is found by walking its pages. */
#include "synapse.h"

#define OVERLAP 10 /* entries that are read again, since one can be listed late */
/* Pages that begin at multiples of this are the same for all jobs, and share an entry with their neighbours. */
#define STEP (PAGE - 1)
#define MISFIT 1

/* How far back to read. */
struct reach {
	int64_t since, seen_id;
};

static int64_t step_at(int64_t position)
{
	return position - position % STEP;
}

static struct place place_after(const struct page *last)
{
	return (struct place){ last->from + last->count, last->last_id, last->last_at };
}

static bool begins_before(const struct page *page, int64_t time)
{
	return page->first_at && page->first_at < time;
}

/* When old entries are dropped the rest move up, so the id, not the position, shows where we had been. */
static bool is_far_enough(const struct page *page, const struct reach *reach)
{
	return !page->from || (page->ids[0] <= reach->seen_id && (!reach->since || begins_before(page, reach->since)));
}

static void still_reading(const struct api *api, const struct listing *listing)
{
	if (rk_time_left(api->task) < RK_SECONDS(5))
		rk_still_working(api->task, "Reading the %s of pool %s", listing->collection, api->settings->pool);
}

/* A position on the last page, or on the one before it. */
static int find_end(const struct api *api, const struct listing *listing, int64_t *near_end)
{
	int64_t full = -1, empty = -1; /* in steps */

	while (empty < 0 || empty - full > 1) {
		int64_t probe = empty < 0 ? (full + 1) * 4 : (full + empty) / 2;
		struct page page;

		if (read_full_page(api, listing, probe * STEP, &page) < 0)
			return -EIO;
		if (page.count && page.count < PAGE) {
			*near_end = probe * STEP + page.count;
			return 0;
		}
		*(page.count ? &full : &empty) = probe;
	}
	*near_end = empty * STEP;
	return 0;
}

/* A fresh page that shows some entries before the end that was remembered, or else before the true end. */
static int read_near_end(const struct api *api, const struct listing *listing, int64_t end, struct page *page)
{
	if (end >= 0 && read_page(api, listing, RK_MAX(end - OVERLAP, 0), page) < 0)
		return -EIO;
	if (end >= 0 && (page->count || !page->from))
		return 0;
	if (find_end(api, listing, &end) < 0 || read_page(api, listing, RK_MAX(end - OVERLAP, 0), page) < 0)
		return -EIO;
	return page->count || !page->from ? 0 : not_understood(api, "the page that it had just listed");
}

/* Pages overlap by one entry, which shows that none slipped between them. */
static int read_onward(const struct api *api, const struct listing *listing, struct page page, struct place *place)
{
	while (page.count >= PAGE) {
		int64_t joint = page.last_id;

		if (read_page(api, listing, page.from + page.count - 1, &page) < 0)
			return -EIO;
		if (!page.count || page.ids[0] > joint || page.last_id < joint ||
		    (page.count >= PAGE && page.last_id == joint))
			return rk_fail(api->task, EAGAIN, "The list of pool %s shifted while it was being read.",
				       api->settings->pool);
		if (page.count >= PAGE)
			still_reading(api, listing);
	}
	*place = place_after(&page);
	return 0;
}

static int read_back(const struct api *api, const struct listing *listing, struct page page, const struct reach *reach)
{
	while (!is_far_enough(&page, reach)) {
		if (read_page(api, listing, step_at(page.from - 1), &page) < 0)
			return -EIO;
		still_reading(api, listing);
	}
	return 0;
}

static bool joins(const struct page *earlier, const struct page *later)
{
	int64_t shared = later->from - earlier->from;
	return shared < earlier->count && earlier->ids[shared] == later->ids[0];
}

/* It only finds the last page: what it passes over is joined up on the way back. */
static int skip_to_end(const struct api *api, const struct listing *listing, struct page *page)
{
	while (page->count >= PAGE) {
		int64_t passed = page->last_id;

		if (read_full_page(api, listing, step_at(page->from + STEP), page) < 0)
			return -EIO;
		if (!page->count || (page->count >= PAGE && page->last_id <= passed))
			return MISFIT;
		still_reading(api, listing);
	}
	return 0;
}

/*
 * An entry that is listed late moves all that follow it. So if older pages join up between a fresh last page and a
 * fresh one from before the time in which that can happen, they lack nothing. Otherwise the answer is MISFIT.
 */
static int join_back(const struct api *api, const struct listing *listing, struct page page, const struct reach *reach)
{
	int64_t settled = page.last_at - CLOCK_MARGIN - REUSED_FOR;
	bool anchored = begins_before(&page, settled);

	while (!is_far_enough(&page, reach)) {
		struct page later = page;

		if (read_full_page(api, listing, step_at(later.from - 1), &page) < 0)
			return -EIO;
		if (!anchored && (begins_before(&page, settled) || is_far_enough(&page, reach))) {
			if (read_page(api, listing, page.from, &page) < 0)
				return -EIO;
			anchored = begins_before(&page, settled);
		}
		if (!joins(&page, &later))
			return MISFIT;
		still_reading(api, listing);
	}
	return 0;
}

static int read_with_older_pages(const struct api *api, const struct listing *listing, struct page page,
				 const struct reach *reach, struct place *place)
{
	int r = skip_to_end(api, listing, &page);
	if (r != 0)
		return r;
	*place = place_after(&page);
	return join_back(api, listing, page, reach);
}

int read_list(const struct api *api, const struct listing *listing, int64_t since, struct place *place)
{
	struct reach reach = { since, place->newest_id >= 0 ? place->newest_id : INT64_MAX };
	struct page page;

	if (read_near_end(api, listing, place->end, &page) < 0)
		return -EIO;
	int r = since && listing->older ? read_with_older_pages(api, listing, page, &reach, place) : MISFIT;
	if (r != MISFIT)
		return r;
	return read_onward(api, listing, page, place) < 0 ? -EIO : read_back(api, listing, page, &reach);
}
