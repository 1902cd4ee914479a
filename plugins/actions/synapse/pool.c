/*
 * A job remembers its place in the pool's list and which entries before that place were live, in one value. So any
 * version of that memory, with what is listed after it, accounts for every live run.
 */
#include "synapse.h"

#include <string.h>

/* A pool may be full of other pipelines' Spark jobs. They are asked for only to be forgotten once they have ended. */
#define OTHERS_ASKED_EVERY RK_MINUTES(10)

/* The live ones that are under none of the job's runs. */
struct others {
	cJSON *runs; /* the pipeline run of each, by its id */
	int64_t asked_at;
};

static const struct place nowhere = { .end = -1, .newest_id = -1 };

static const char *pool_name(const struct api *api)
{
	return rk_format(api->task, "%s/%s", api->settings->endpoint, api->settings->pool);
}

static const cJSON *recall(const struct api *api, const char *collection)
{
	const char *text = rk_recall(api->task, collection);
	const cJSON *memory = text ? rk_json_parse(api->task, text, strlen(text)) : NULL;

	return rk_equal(rk_json_text(memory, "pool"), pool_name(api)) ? memory : NULL;
}

static struct place place_in(const cJSON *memory)
{
	return (struct place){ rk_json_integer(memory, "end", -1), rk_json_integer(memory, "newest_id", -1),
			       rk_json_integer(memory, "newest_at", 0) };
}

/* A run's id is matched whatever its case. */
static bool is_ours(const struct pool_survey *survey, const char *run_id)
{
	return !survey->runs || cJSON_GetObjectItem(survey->runs, run_id);
}

static void note_live_jobs(cJSON *memory, const struct pool_survey *survey, const struct others *others)
{
	cJSON *live = cJSON_AddArrayToObject(memory, "live");

	RK_JSON_EACH(job, survey->listing.jobs, "") {
		cJSON_DeleteItemFromObjectCaseSensitive(others->runs, job->string);
		if (livy_is_live(job) && is_ours(survey, livy_pipeline_run(job)))
			cJSON_AddItemToArray(live, cJSON_CreateString(job->string));
		else if (livy_is_live(job))
			cJSON_AddStringToObject(others->runs, job->string, livy_pipeline_run(job));
	}
	if (!others->runs->child)
		return;
	cJSON_AddItemReferenceToObject(memory, "others", others->runs);
	rk_json_add_integer(memory, "others_asked_at", others->asked_at);
}

static void note_last_ended(const struct api *api, cJSON *memory, struct pool_survey *survey, int64_t ended_at)
{
	RK_JSON_EACH(job, survey->listing.jobs, "") {
		if (livy_is_live(job) || !livy_really_ran(job))
			continue;
		int64_t end = livy_summary(api, job).ended_at;
		if (end >= ended_at) {
			survey->last_ended = livy_id(job);
			ended_at = end;
		}
	}
	rk_json_add_integer(memory, "last_ended", survey->last_ended);
	rk_json_add_integer(memory, "last_ended_at", ended_at);
}

static cJSON *new_memory(const struct api *api, const struct pool_survey *survey, const struct place *place)
{
	cJSON *memory = rk_json_object(api->task);

	cJSON_AddStringToObject(memory, "pool", pool_name(api));
	cJSON_AddStringToObject(memory, "signature", survey->signature);
	rk_json_add_integer(memory, "end", place->end);
	rk_json_add_integer(memory, "newest_id", place->newest_id);
	rk_json_add_integer(memory, "newest_at", place->newest_at);
	return memory;
}

/* One of ours that an older page shows as live is asked for, and on a 404 stays live. */
static int bring_up_to_date(const struct api *api, const struct pool_survey *survey)
{
	const struct listing *listing = &survey->listing;
	cJSON *doubtful = new_list(api->task);

	RK_JSON_EACH(job, listing->older, "")
		if (livy_is_live(job) && is_ours(survey, livy_pipeline_run(job)) &&
		    !has_job(listing->jobs, job->string))
			cJSON_AddItemToArray(doubtful, cJSON_CreateString(job->string));
	add_ended(api, listing, doubtful);
	int r = ask_by_id(api, listing, doubtful);
	for (cJSON *job; (job = listing->older->child);) {
		cJSON_DetachItemViaPointer(listing->older, job);
		if (has_job(listing->jobs, job->string))
			cJSON_Delete(job);
		else
			keep_job(listing->jobs, job);
	}
	return r == -ENOENT ? 0 : r;
}

/* One that turns out to be ours, since it was listed before its run, is asked for at once. */
static int ask_for_remembered(const struct api *api, const struct pool_survey *survey, const cJSON *memory,
			      struct others *others)
{
	struct api lenient = api_accepting(api, REUSED_FOR);
	cJSON *ours = new_list(api->task), *due = new_list(api->task);
	int64_t asked_at = rk_json_amount(memory, "others_asked_at", 0);
	bool keep = asked_at <= rk_now() && rk_now() < asked_at + OTHERS_ASKED_EVERY;

	RK_JSON_EACH(id, memory, "live")
		cJSON_AddItemReferenceToArray(ours, (cJSON *)id);
	RK_JSON_EACH(other, memory, "others") {
		const char *run_id = rk_json_text(other, "");
		if (keep && !is_ours(survey, run_id))
			cJSON_AddStringToObject(others->runs, other->string, run_id);
		else
			cJSON_AddItemToArray(is_ours(survey, run_id) ? ours : due, cJSON_CreateString(other->string));
	}
	if (keep)
		others->asked_at = asked_at;
	int r = ask_by_id(api, &survey->listing, ours);
	return r < 0 ? r : ask_by_id(&lenient, &survey->listing, due);
}

static int read_and_update(const struct api *api, const struct pool_survey *survey, int64_t since, struct place *place)
{
	return read_list(api, &survey->listing, since, place) < 0 ? -EIO : bring_up_to_date(api, survey);
}

static int read_whole_week(const struct api *api, const struct pool_survey *survey, struct place *place)
{
	int r = read_and_update(api, survey, rk_now() - LONGEST_LIFE, place);
	return r < 0 ? r : add_candidates(api, &survey->listing);
}

int survey_pool(const struct api *api, struct pool_survey *survey)
{
	struct listing *listing = &survey->listing;
	const cJSON *before = recall(api, listing->collection);

	if (!rk_equal(rk_json_text(before, "signature"), survey->signature))
		before = NULL;
	struct place place = before ? place_in(before) : nowhere;
	struct others others = { rk_json_object(api->task), rk_now() };
	int r = -ENOENT;

	listing->jobs = rk_json_object(api->task);
	listing->older = rk_json_object(api->task);
	survey->last_ended = rk_json_integer(before, "last_ended", -1);
	if (before)
		r = read_and_update(api, survey, api->thorough ? RK_MAX(place.newest_at - CLOCK_MARGIN, 1) : 0, &place);
	if (r == 0)
		r = ask_for_remembered(api, survey, before, &others);
	/* A 404 is no reason to forget a run that was live: the list must lack it too. */
	if (r == -ENOENT)
		r = read_whole_week(api, survey, &place);
	if (r < 0)
		return r;

	cJSON *memory = new_memory(api, survey, &place);
	note_live_jobs(memory, survey, &others);
	note_last_ended(api, memory, survey, rk_json_integer(before, "last_ended_at", 0));
	rk_remember(api->task, listing->collection, 0, rk_json_print(api->task, memory));
	return 0;
}

int search_pool(const struct api *api, struct listing *listing, int64_t since)
{
	struct place place = place_in(recall(api, listing->collection));

	listing->jobs = rk_json_object(api->task);
	return read_list(api, listing, RK_MAX(since - CLOCK_MARGIN, 1), &place);
}
