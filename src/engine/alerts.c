/* Alerts that stand while a detector repeats them. What is open is remembered, so a restart of ours repeats none. */
#include "base/log.h"
#include "base/memory.h"
#include "engine/parts.h"

#include <string.h>

static void tell(struct rk_job *job, const char *source, const char *topic, enum rk_severity severity, bool resolves,
		 const char *text)
{
	struct rk_note note = { .event = resolves ? "cleared" : "alert",
				.topic = topic,
				.severity = severity,
				.resolves = resolves,
				.text = text };

	rk_log(severity, *job->config->name ? job->config->name : NULL, "%s", text);
	struct rk_entry *entry = job_entry(job, &note);
	entry->source = rk_duplicate(source);
	engine_add_loose_entry(job->engine, entry);
}

#define FACT "alerts."

static const cJSON *open_alerts(struct rk_task *task, struct rk_job *job, const char *fact)
{
	const char *stored = rk_memory_fact(task, &job->memory, fact);
	return stored ? rk_json_parse(task, stored, strlen(stored)) : NULL;
}

/* `ending` goes before the text of each that is resolved. True if there was one. */
static bool replace_alerts(struct rk_job *job, const char *source, const cJSON *alerts, const char *ending)
{
	rk_autotask struct rk_task scratch = { 0 };
	const char *fact = rk_format(&scratch, FACT "%s", source);
	const cJSON *open = open_alerts(&scratch, job, fact);
	bool changed = false, resolved = false;

	RK_JSON_EACH(alert, alerts, "") {
		int64_t severity = rk_json_integer(alert, "severity", RK_WARNING);
		if (severity <= rk_json_integer(cJSON_GetObjectItemCaseSensitive(open, alert->string), "severity", -1))
			continue;
		tell(job, source, alert->string, (enum rk_severity)severity, false, rk_json_text(alert, "text"));
		changed = true;
	}
	RK_JSON_EACH(alert, open, "") {
		if (cJSON_GetObjectItemCaseSensitive(alerts, alert->string))
			continue;
		tell(job, source, alert->string, RK_INFO, true,
		     rk_format(&scratch, "%s: %s", ending, rk_json_text(alert, "text")));
		changed = resolved = true;
	}
	if (!changed)
		return false;
	rk_memory_publish(&job->memory, fact, alerts && alerts->child ? rk_json_print(&scratch, alerts) : "");
	job_flush_soon(job);
	return resolved;
}

static const char *source_of(struct rk_task *task, const struct rk_job_config *config, size_t detector)
{
	return rk_format(task, "%s.%zu", config->detectors[detector].plugin->name, detector);
}

void job_set_detector_alerts(struct rk_job *job, size_t detector, const cJSON *alerts)
{
	rk_autotask struct rk_task scratch = { 0 };

	if (replace_alerts(job, source_of(&scratch, job->config, detector), alerts, "No longer so"))
		job_doubt_audit(job);
}

/* Only a detector's has a dot. */
static bool can_speak(struct rk_task *task, const struct rk_job_config *config, const char *source)
{
	for (size_t i = 0; i < config->detector_count; i++)
		if (rk_equal(source, source_of(task, config, i)))
			return true;
	return !strchr(source, '.');
}

void job_end_orphaned_alerts(struct rk_job *job, const struct rk_job_config *config)
{
	rk_autotask struct rk_task scratch = { 0 };

	for (const char **fact = rk_memory_fact_names(&scratch, &job->memory, FACT); *fact; fact++)
		if (!config || !can_speak(&scratch, config, *fact + strlen(FACT)))
			replace_alerts(job, *fact + strlen(FACT), NULL, "No longer watched, and perhaps still so");
}

bool job_detectors_say(struct rk_job *job, const char *words)
{
	rk_autotask struct rk_task scratch = { 0 };

	for (size_t i = 0; *words && i < job->config->detector_count; i++) {
		const cJSON *open =
			open_alerts(&scratch, job, rk_format(&scratch, FACT "%s", source_of(&scratch, job->config, i)));
		RK_JSON_EACH(alert, open, "")
			if (rk_json_integer(alert, "severity", 0) >= RK_WARNING &&
			    strstr(rk_json_text(alert, "text"), words))
				return true;
	}
	return false;
}

void job_set_alert(struct rk_job *job, const char *topic, enum rk_severity severity, const char *text)
{
	rk_autotask struct rk_task scratch = { 0 };
	cJSON *alerts = text ? rk_json_object(&scratch) : NULL;

	if (text) {
		cJSON *alert = cJSON_AddObjectToObject(alerts, topic);
		rk_json_add_integer(alert, "severity", severity);
		cJSON_AddStringToObject(alert, "text", text);
	}
	replace_alerts(job, topic, alerts, "No longer so");
}

void rk_engine_alert(struct rk_engine *engine, const char *topic, enum rk_severity severity, const char *text)
{
	int64_t changes = engine->itself->memory.changes;

	job_set_alert(engine->itself, topic, severity, text);
	/* One that is open already is not told again, but whoever reads the log has just tried something. */
	if (text && changes == engine->itself->memory.changes)
		rk_log(severity, NULL, "%s", text);
}
