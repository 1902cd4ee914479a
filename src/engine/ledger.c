/* Incidents: from the outbox, and to and from a bookmark's notes. */
#include "engine/ledger.h"

#include "base/json.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void clear_map(void *map)
{
	rk_map_clear(map, NULL);
}

struct rk_map *ledger_map(struct rk_task *task)
{
	return rk_own(task, rk_alloc(task, sizeof(struct rk_map)), clear_map);
}

static const char *topic_key(struct rk_task *task, const struct rk_entry *entry)
{
	return rk_format(task, "%s/%s", entry->job, entry->topic);
}

static struct rk_incident *add_incident(struct rk_ledger *ledger, const struct rk_entry *alert)
{
	struct rk_incident *incident = rk_alloc(ledger->task, sizeof(*incident));

	rk_map_put(ledger->by_topic, topic_key(ledger->task, alert), incident);
	STAILQ_INSERT_TAIL(&ledger->incidents, incident, link);
	return incident;
}

static const char *kept(struct rk_task *task, const char *text)
{
	return text && *text ? rk_format(task, "%s", text) : "";
}

static struct rk_entry entry_copy(const struct rk_ledger *ledger, const struct rk_entry *entry)
{
	struct rk_task *task = ledger->task;

	return (struct rk_entry){ .time = RK_MAX(1, RK_MIN(entry->time, ledger->now)),
				  .job = kept(task, entry->job),
				  .event = kept(task, entry->event),
				  .topic = kept(task, entry->topic),
				  .text = kept(task, entry->text),
				  .cause = kept(task, entry->cause),
				  .link = kept(task, entry->link),
				  .advice = kept(task, entry->advice),
				  .severity = entry->severity };
}

static bool is_closed(const struct rk_incident *incident)
{
	return incident->end.text && !incident->untold_since && !incident->thread;
}

static void take_alert(struct rk_ledger *ledger, struct rk_incident *incident, const struct rk_entry *entry)
{
	enum rk_severity peak = is_closed(incident) ? RK_INFO : incident->alert.severity;

	if (incident->end.text)
		incident->relapses = entry->time < incident->end.time + RK_QUIET_TIME ? incident->relapses + 1 : 0;
	incident->end = (struct rk_entry){ 0 };
	incident->alert = entry_copy(ledger, entry);
	incident->alert.severity = RK_MAX(peak, entry->severity);
	incident->reason = NULL;
}

/* Routing decides only where an incident opens: the rest of it follows, whatever the configuration has become. */
void rk_ledger_take(struct rk_ledger *ledger, const struct rk_entry *entry)
{
	const struct rk_notifier *notifier = ledger->notifier;
	struct rk_incident *incident = rk_map_get(ledger->by_topic, topic_key(ledger->task, entry));

	if (!incident || is_closed(incident)) {
		if (entry->resolves || (int)entry->severity < notifier->severity ||
		    !rk_notifier_covers(notifier, entry->job))
			return;
		incident = incident ? incident : add_incident(ledger, entry);
	}
	if (entry->resolves)
		incident->end = entry_copy(ledger, entry);
	else
		take_alert(ledger, incident, entry);
	if (!incident->untold_since)
		incident->untold_since = entry->resolves ? incident->end.time : incident->alert.time;
}

/* After the clock is set back, nothing must wait for it to catch up. */
static int64_t time_in(const struct rk_ledger *ledger, const cJSON *object, const char *name)
{
	int64_t time = rk_json_integer(object, name, 0);
	return RK_MIN(time, ledger->now);
}

static struct rk_entry read_entry(const struct rk_ledger *ledger, const cJSON *object)
{
	return entry_copy(ledger, &(struct rk_entry){ .time = rk_json_integer(object, "time", 0),
						      .job = rk_json_text(object, "job"),
						      .event = rk_json_text(object, "event"),
						      .topic = rk_json_text(object, "topic"),
						      .text = rk_json_text(object, "text"),
						      .cause = rk_json_text(object, "cause"),
						      .link = rk_json_text(object, "link"),
						      .advice = rk_json_text(object, "advice"),
						      .severity = (uint64_t)rk_json_integer(object, "severity", 0) %
								  (RK_URGENT + 1) });
}

static void print_entry(cJSON *object, const struct rk_entry *entry)
{
	const char *texts[][2] = { { "job", entry->job },      { "event", entry->event }, { "topic", entry->topic },
				   { "text", entry->text },    { "cause", entry->cause }, { "link", entry->link },
				   { "advice", entry->advice } };

	rk_json_add_integer(object, "time", entry->time);
	rk_json_add_integer(object, "severity", entry->severity);
	for (size_t i = 0; i < RK_COUNT(texts); i++)
		if (*texts[i][1])
			cJSON_AddStringToObject(object, texts[i][0], texts[i][1]);
}

struct loading {
	struct rk_ledger *ledger;
	struct rk_map *threads;
};

static int load_thread(void *context, const cJSON *item)
{
	const struct loading *loading = context;
	struct rk_ledger *ledger = loading->ledger;
	struct rk_thread *thread = rk_alloc(ledger->task, sizeof(*thread));

	*thread = (struct rk_thread){ .key = kept(ledger->task, rk_json_text(item, "key")),
				      .reason = kept(ledger->task, rk_json_text(item, "reason")),
				      .opened_at = time_in(ledger, item, "opened_at"),
				      .told_at = time_in(ledger, item, "told_at"),
				      .heard = rk_json_true(item, "heard") };
	rk_map_put(loading->threads, thread->key, thread);
	return 0;
}

static int load_incident(void *context, const cJSON *item)
{
	const struct loading *loading = context;
	struct rk_ledger *ledger = loading->ledger;
	struct rk_entry alert = read_entry(ledger, rk_json_get(item, "alert"));
	struct rk_incident *incident = add_incident(ledger, &alert);

	incident->alert = alert;
	if (rk_json_get(item, "end"))
		incident->end = read_entry(ledger, rk_json_get(item, "end"));
	incident->thread = rk_map_get(loading->threads, rk_json_text(item, "thread"));
	incident->untold_since = time_in(ledger, item, "untold_since");
	incident->told_severity = rk_json_integer(item, "told_severity", 0);
	incident->tries = rk_json_integer(item, "tries", 0);
	incident->relapses = rk_json_integer(item, "relapses", 0);
	return 0;
}

void rk_ledger_load(struct rk_ledger *ledger, const char *notes)
{
	struct loading loading = { ledger, ledger_map(ledger->task) };

	STAILQ_INIT(&ledger->incidents);
	ledger->by_topic = ledger_map(ledger->task);
	if (notes && rk_json_stream(notes, strlen(notes), "threads", load_thread, &loading) == 0)
		rk_json_stream(notes, strlen(notes), "incidents", load_incident, &loading);
}

static cJSON *thread_json(const struct rk_thread *thread)
{
	cJSON *item = cJSON_CreateObject();

	cJSON_AddStringToObject(item, "key", thread->key);
	cJSON_AddStringToObject(item, "reason", thread->reason);
	rk_json_add_integer(item, "opened_at", thread->opened_at);
	rk_json_add_integer(item, "told_at", thread->told_at);
	cJSON_AddBoolToObject(item, "heard", thread->heard);
	return item;
}

static cJSON *incident_json(const struct rk_incident *incident)
{
	cJSON *item = cJSON_CreateObject();

	print_entry(cJSON_AddObjectToObject(item, "alert"), &incident->alert);
	if (incident->end.text)
		print_entry(cJSON_AddObjectToObject(item, "end"), &incident->end);
	if (incident->thread)
		cJSON_AddStringToObject(item, "thread", incident->thread->key);
	rk_json_add_integer(item, "untold_since", incident->untold_since);
	rk_json_add_integer(item, "told_severity", incident->told_severity);
	rk_json_add_integer(item, "tries", incident->tries);
	rk_json_add_integer(item, "relapses", incident->relapses);
	return item;
}

/* One at a time, as they are read. */
static void print_item(FILE *out, cJSON *item, bool first)
{
	rk_autofree char *text = rk_must(cJSON_PrintUnformatted(item));

	fprintf(out, "%s%s", first ? "" : ",", text);
	cJSON_Delete(item);
}

const char *rk_ledger_print(struct rk_task *task, const struct rk_ledger *ledger)
{
	struct rk_map *printed = ledger_map(task);
	const struct rk_incident *incident;
	size_t size, count = 0;
	char *notes;
	FILE *out = rk_must(open_memstream(&notes, &size));

	fputs("{\"threads\":[", out);
	STAILQ_FOREACH(incident, &ledger->incidents, link) {
		if (!incident->thread || rk_map_get(printed, incident->thread->key))
			continue;
		print_item(out, thread_json(incident->thread), !printed->count);
		rk_map_put(printed, incident->thread->key, incident->thread);
	}
	fputs("],\"incidents\":[", out);
	STAILQ_FOREACH(incident, &ledger->incidents, link)
		if (!is_closed(incident) || ledger->now < incident->end.time + RK_QUIET_TIME)
			print_item(out, incident_json(incident), !count++);
	fputs("]}", out);
	fclose(out);
	return rk_own(task, rk_must(notes), free);
}
