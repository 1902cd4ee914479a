/* The parameters of the next run: those of the current one, with the configured ones on top. */
#include "databricks.h"

#include <string.h>

#define JOB_PARAMETERS "job_parameters"

/* The kinds from before job parameters. `pipeline_params` is not among them: a full refresh destroys stream state. */
static const struct older_kind {
	const char *name;
	bool is_list;
} older_kinds[] = {
	{ "notebook_params", false }, { "python_named_params", false }, { "sql_params", false },
	{ "jar_params", true },       { "python_params", true },        { "spark_submit_params", true },
	{ "dbt_commands", true },
};

static const struct older_kind *older_kind_named(const char *name)
{
	for (size_t i = 0; i < RK_COUNT(older_kinds); i++)
		if (rk_equal(older_kinds[i].name, name))
			return &older_kinds[i];
	return NULL;
}

cJSON *member(const cJSON *object, const char *name)
{
	return cJSON_GetObjectItemCaseSensitive(object, name);
}

void set_text(cJSON *object, const char *name, const char *value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, name);
	cJSON_AddStringToObject(object, name, value);
}

/* Databricks takes only text. NULL unless it is a plain value. */
static const char *as_text(const cJSON *value)
{
	if (cJSON_IsBool(value))
		return cJSON_IsTrue(value) ? "true" : "false";
	return value ? value->valuestring : NULL;
}

static bool has_shape(const cJSON *values, const struct older_kind *kind)
{
	RK_JSON_EACH(value, values, "")
		if (!as_text(value))
			return false;
	return kind->is_list ? cJSON_IsArray(values) : cJSON_IsObject(values);
}

int check_configured_parameters(struct rk_task *task, const cJSON *configured)
{
	if (configured && !cJSON_IsObject(configured))
		return rk_fail(task, EINVAL, "`parameters` must map names to values, such as {topic: orders}.");
	RK_JSON_EACH(entry, configured, "") {
		const struct older_kind *kind = older_kind_named(entry->string);
		if (kind && !has_shape(entry, kind))
			return rk_fail(task, EINVAL, "`%s` must be a %s of plain values.", kind->name,
				       kind->is_list ? "list" : "map");
		if (!kind && !as_text(entry))
			return rk_fail(task, EINVAL,
				       "The parameter `%s` must have a plain value. Quote it if it is empty or JSON.",
				       entry->string);
	}
	return 0;
}

static void set_named(cJSON *request, const char *kind, const char *name, const char *value)
{
	cJSON *values = member(request, kind) ? member(request, kind) : cJSON_AddObjectToObject(request, kind);

	set_text(values, name, value);
}

/* A map is merged name by name; a list is replaced whole. */
static void set_older(cJSON *request, const struct older_kind *kind, const cJSON *values)
{
	cJSON *list = NULL;

	if (kind->is_list) {
		cJSON_DeleteItemFromObjectCaseSensitive(request, kind->name);
		list = cJSON_AddArrayToObject(request, kind->name);
	}
	RK_JSON_EACH(value, values, "")
		if (list)
			cJSON_AddItemToArray(list, cJSON_CreateString(as_text(value)));
		else
			set_named(request, kind->name, value->string, as_text(value));
}

static void set_configured(cJSON *request, const cJSON *configured)
{
	RK_JSON_EACH(entry, configured, "") {
		const struct older_kind *kind = older_kind_named(entry->string);
		if (kind)
			set_older(request, kind, entry);
		else
			set_named(request, JOB_PARAMETERS, entry->string, as_text(entry));
	}
}

static bool declares_parameters(const cJSON *job)
{
	return rk_json_first(job, "settings.parameters") != NULL;
}

const cJSON *trigger_parameters(const cJSON *job)
{
	return rk_json_get(continuous_trigger(job), "overrides.job_parameters");
}

/* A reference such as {{job.start_time}} has another value in each run. */
static bool comes_from_trigger(const cJSON *job, const char *name, const char *value)
{
	const char *given = as_text(member(trigger_parameters(job), name));

	return given && (rk_equal(given, value) || strstr(given, "{{"));
}

/* Only overrides are copied, so that a default which has since been edited takes effect. */
static void copy_overrides(cJSON *request, const cJSON *job, const cJSON *run)
{
	RK_JSON_EACH(parameter, run, JOB_PARAMETERS) {
		const char *value = as_text(member(parameter, "value"));
		if (value && !rk_equal(value, as_text(member(parameter, "default"))) &&
		    !comes_from_trigger(job, rk_json_text(parameter, "name"), value))
			set_named(request, JOB_PARAMETERS, rk_json_text(parameter, "name"), value);
	}
	for (size_t i = 0; i < RK_COUNT(older_kinds) && !declares_parameters(job); i++) {
		const cJSON *values = member(member(run, "overriding_parameters"), older_kinds[i].name);
		if (rk_json_first(values, "") && has_shape(values, &older_kinds[i]))
			set_older(request, &older_kinds[i], values);
	}
}

int plan_parameters(const struct api *api, const struct settings *settings, const struct survey *survey,
		    struct parameters *parameters)
{
	*parameters = (struct parameters){
		.request = rk_json_object(api->task),
		.configured = rk_json_object(api->task),
		.job = survey->job,
		.source_run = survey->current,
	};
	if (survey->current && !survey->current_is_whole) {
		cJSON *whole = NULL;
		int r = fetch_run(api, rk_json_text(survey->current, "run_id"), &whole);
		if (r < 0)
			return r;
		parameters->source_run = whole;
	}

	copy_overrides(parameters->request, survey->job, parameters->source_run);
	set_configured(parameters->request, settings->parameters);
	set_configured(parameters->configured, settings->parameters);
	return 0;
}

/* The name of the first that is in use, or NULL. */
static const char *older_kind_in(const cJSON *object)
{
	for (size_t i = 0; i < RK_COUNT(older_kinds); i++)
		if (rk_json_first(object, older_kinds[i].name))
			return older_kinds[i].name;
	return NULL;
}

const char *parameters_conflict(struct rk_task *task, const struct parameters *parameters)
{
	const cJSON *request = parameters->request;
	const char *older = older_kind_in(request);

	if (request->child && continuous_trigger(parameters->job))
		return "Databricks starts each run of a continuous job with the job's defaults, so the parameters that "
		       "are configured, or were given to the last run, would be lost. Make them the job's defaults.";
	if (older && declares_parameters(parameters->job))
		return rk_format(task, "The job declares job parameters, so Databricks would refuse `%s`.", older);
	if (older && member(request, JOB_PARAMETERS))
		return rk_format(task,
				 "The start would mix job parameters with `%s`, which Databricks does not allow. To "
				 "change those, put the values under `%s`.",
				 older, older);
	if (member(request, "notebook_params") && member(request, "jar_params"))
		return "The start would have both `notebook_params` and `jar_params`, which Databricks does not allow.";
	return NULL;
}

/* An option and the argument after it are shown as --option="value". */
static const char *arguments_text(struct rk_task *task, const cJSON *list)
{
	const char *text = "", *separator = "";

	RK_JSON_EACH(argument, list, "") {
		const char *word = argument->valuestring;
		bool is_option = *word == '-' && !strchr(word, '=');
		bool has_value = is_option && argument->next && *argument->next->valuestring != '-';
		text = rk_format(task, "%s%s%s", text, separator, is_option ? word : rk_json_print(task, argument));
		separator = has_value ? "=" : " ";
	}
	return text;
}

/* Name and value stay in one text, since it is by the name that the host knows a secret. */
static void report_one(struct rk_task *task, cJSON *report, const char *name, const cJSON *value, const char *origin)
{
	const char *setting = cJSON_IsArray(value)
				      ? rk_format(task, "%s: %s", name, arguments_text(task, value))
				      : rk_format(task, "%s=%s", name, value ? rk_json_print(task, value) : "\"\"");
	cJSON *entry = cJSON_CreateObject();

	cJSON_AddStringToObject(entry, "name", name);
	cJSON_AddStringToObject(entry, "origin", origin);
	cJSON_AddStringToObject(entry, "setting", setting);
	cJSON_AddItemToArray(report, entry);
	rk_say(task, "Parameter from %s: %s", origin, setting);
}

static void report_overrides(struct rk_task *task, cJSON *report, const struct parameters *parameters)
{
	const char *copied = rk_format(task, "run %s", rk_json_text(parameters->source_run, "run_id"));

	RK_JSON_EACH(kind, parameters->request, "") {
		const cJSON *configured = member(parameters->configured, kind->string);
		if (cJSON_IsArray(kind)) {
			report_one(task, report, kind->string, kind, configured ? "the configuration" : copied);
			continue;
		}
		RK_JSON_EACH(value, kind, "")
			report_one(task, report, value->string, value,
				   member(configured, value->string) ? "the configuration" : copied);
	}
}

static bool is_declared(const cJSON *job, const char *name)
{
	RK_JSON_EACH(declared, job, "settings.parameters")
		if (rk_equal(rk_json_text(declared, "name"), name))
			return true;
	return false;
}

static void warn_of_strays(struct rk_task *task, const struct parameters *parameters)
{
	const char *older = older_kind_in(member(parameters->source_run, "overriding_parameters"));

	RK_JSON_EACH(value, parameters->configured, JOB_PARAMETERS)
		if (!is_declared(parameters->job, value->string))
			rk_warn(task,
				"The job declares no parameter `%s`, so it may have no effect. Check its spelling.",
				value->string);
	if (older && declares_parameters(parameters->job))
		rk_warn(task,
			"The last run's `%s` are not copied, since the job now declares job parameters. Configure "
			"any that are still needed under `parameters`.",
			older);
}

void report_parameters(struct rk_task *task, const struct parameters *parameters)
{
	cJSON *report = cJSON_AddArrayToObject(rk_details(task), "parameters");

	report_overrides(task, report, parameters);
	RK_JSON_EACH(declared, parameters->job, "settings.parameters") {
		const char *name = rk_json_text(declared, "name");
		const cJSON *given = member(trigger_parameters(parameters->job), name);
		if (!member(member(parameters->request, JOB_PARAMETERS), name))
			report_one(task, report, name, given ? given : member(declared, "default"),
				   given ? "the job's trigger" : "the job's defaults");
	}
	warn_of_strays(task, parameters);
}
