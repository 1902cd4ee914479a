/* Is every operator's state there, in the version that the next batch loads? */
#include "state.h"

#include <string.h>

#define SPARK_PROVIDERS "org.apache.spark.sql.execution.streaming.state."
#define FORMAT_SETTING "spark.sql.streaming.stateStore.checkpointFormatVersion"
#define LARGEST_FILE ((size_t)4 << 20)
#define KEEP_THE_STATE                                                                                                 \
	"Do not delete state/ or the newest batches to get past this: results would be wrong, or Spark would crash "   \
	"all the same. Without a backup, only a new checkpoint that reads its input again is right."

struct operator_folder {
	struct series *partitions;
	bool described; /* Spark 4 writes _metadata here */
};

static int list_operators(struct look *look, struct series *operators)
{
	struct rk_lookup lookup = { .path = "state", .each = note_numbered_folder, .context = operators };
	int result = rk_store_ask(look->task, look->store, &lookup, 1);

	look->state.operators = (int)series_newest(operators) + 1;
	return result;
}

int count_operators(struct look *look)
{
	return list_operators(look, series_new(look->task));
}

static const char *restore_state(const struct look *look, const char *path)
{
	return rk_format(look->task, "%s " KEEP_THE_STATE, restore_advice(look, path));
}

static void find_lost_folder(struct look *look, const char *path, const char *why_expected)
{
	find(look, DAMAGE, restore_state(look, path),
	     "%s is missing, though %s. Spark would start, look healthy, and crash when the first batch runs.", path,
	     why_expected);
}

static void judge_operators(struct look *look, struct series *operators)
{
	int expected = RK_MAX(look->memory.operators, (int)look->settings->expect_state);
	int64_t present = series_unbroken_folders(operators);

	if (present >= RK_MAX(expected, look->state.operators))
		return;
	find_lost_folder(look, operators->count ? rk_format(look->task, "state/%" PRId64, present) : "state/",
			 present < look->state.operators ? "later operators have their state"
							 : "the query is known to keep state there");
	if (present >= look->state.operators && present < look->memory.operators)
		find(look, WARNING, NULL,
		     "If the query was changed to keep no such state, run `rekindle resume %s --accept-checkpoint`.",
		     look->job);
}

/* Format 2 puts an id in each name, and commits/b says which attempt at version b+1 is the real one. */
static int read_attempts(struct walk *walk)
{
	struct look *look = walk->look;
	struct rk_lookup lookups[LINEAGE];
	size_t count = (size_t)RK_MIN(look->state.version, LINEAGE);

	if (!rk_json_first(look->commit.header, "stateUniqueIds"))
		return 0;
	for (size_t i = 0; i < count; i++)
		lookups[i] = (struct rk_lookup){
			.path = rk_format(look->task, "commits/%" PRId64, look->state.version - 1 - (int64_t)i),
			.max_size = LARGEST_FILE,
		};
	int result = rk_store_ask(look->task, look->store, lookups, count);
	for (size_t i = 0; i < count && result == 0; i++) {
		struct file file = { .text = lookups[i].data, .size = lookups[i].size };
		walk->attempts[i] = rk_json_get(parse_commit(look->task, &file).header, "stateUniqueIds");
	}
	return result;
}

static void judge_format_2(const struct walk *walk)
{
	struct look *look = walk->look;
	const cJSON *setting =
		cJSON_GetObjectItemCaseSensitive(job_facts(look)->description.spark_conf, FORMAT_SETTING);
	const char *commit = rk_format(look->task, "commits/%" PRId64, look->state.version - 1);

	if (committed(look) < look->state.version - 1 || (look->commit.version && !walk->attempts[0]))
		find(look, DAMAGE, restore_state(look, commit),
		     "%s is missing or names no state files. In state format 2 only that commit tells Spark which "
		     "files to load, so it would crash.",
		     commit);
	else if (rk_json_integer(setting, "", 0) != 2)
		find(look, WARNING, NULL,
		     "The state is in format 2. Spark would crash unless the job still sets " FORMAT_SETTING " to 2.");
}

static int read_schema(const struct walk *walk, const char *store, struct rk_lookup *schema)
{
	*schema = (struct rk_lookup){
		.path = rk_format(walk->look->task, "state/%d/0/%s" SCHEMA_NAME, walk->operator_id, store),
		.max_size = LARGEST_FILE,
	};
	return rk_store_ask(walk->look->task, walk->look->store, schema, 1);
}

static bool holds(const struct rk_lookup *schema, const char *text)
{
	return schema->data && memmem(schema->data, schema->size, text, strlen(text));
}

/* An aggregation without groups, and a limit, have no key and so keep all their state in partition 0. */
static int is_keyless(const struct walk *walk, bool *keyless)
{
	struct rk_lookup schema;
	int result = read_schema(walk, "", &schema);

	*keyless = schema.missing || holds(&schema, "\"fields\":[]") ||
		   holds(&schema, "\"name\":\"key\",\"type\":\"void\"") ||
		   holds(&schema, "\"name\":\"key\",\"type\":\"null\"");
	if (schema.missing)
		find(walk->look, WARNING, NULL,
		     "state/%d has only partition 0, and no schema to show why. That is right for an aggregation "
		     "without groups; any other query would crash.",
		     walk->operator_id);
	return result;
}

/* Spark 3 stored as never null a column that Spark 4.1 does not, and the two schemas then do not match. */
static int judge_upgraded_join(const struct walk *walk)
{
	struct rk_lookup schema;
	int result = read_schema(walk, "left-keyWithIndexToValue/", &schema);

	if (holds(&schema, "\"nullable\":false"))
		find(walk->look, DAMAGE,
		     "Keep the job on Spark 3, or give it a new checkpoint that reads its input again. If a trial on a "
		     "copy of the checkpoint works, restart with `--skip checkpoint`.",
		     "state/%d holds a join that Spark 3 wrote, with a column that cannot be null. %s is known to "
		     "crash on such state, with STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE.",
		     walk->operator_id, spark_name(walk->look));
	return result;
}

static bool note_partition(void *context, const struct rk_store_entry *entry)
{
	struct operator_folder *folder = context;

	folder->described |= rk_equal(entry->name, "_metadata");
	return note_numbered_folder(folder->partitions, entry);
}

/* The number is fixed when the query first starts, whatever the job sets now. */
static int64_t planned_partitions(const struct look *look, const struct series *listed)
{
	int64_t count = 0;

	if (rk_parse_integer(planned_setting(look, "spark.sql.streaming.internal.stateStore.partitions"), &count) ||
	    rk_parse_integer(planned_setting(look, "spark.sql.shuffle.partitions"), &count))
		return RK_MAX(count, 1);
	return RK_MAX(series_newest(listed) + 1, 1);
}

static bool is_sparks_own(const char *provider)
{
	return !*provider || rk_starts_with(provider, SPARK_PROVIDERS);
}

static int judge_lacking_partition(const struct walk *walk, const struct series *listed, int64_t lacking,
				   int64_t wanted)
{
	struct look *look = walk->look;
	bool keyless = false;
	int result = lacking == 1 && listed->count == 1 && !walk->saw_join ? is_keyless(walk, &keyless) : 0;

	if (result == 0 && !keyless && (listed->count || is_sparks_own(look->state.provider)))
		find_lost_folder(look, rk_format(look->task, "state/%d/%" PRId64, walk->operator_id, lacking),
				 rk_format(look->task, "the state has %" PRId64 " partitions", wanted));
	return result;
}

static int walk_operator(struct walk *walk)
{
	struct look *look = walk->look;
	struct operator_folder folder = { series_new(look->task) };
	struct rk_lookup lookup = { .path = rk_format(look->task, "state/%d", walk->operator_id),
				    .each = note_partition,
				    .context = &folder };

	int result = rk_store_ask(look->task, look->store, &lookup, 1);
	if (result < 0)
		return result;
	int64_t wanted = planned_partitions(look, folder.partitions);
	int64_t present = RK_MIN(series_unbroken_folders(folder.partitions), wanted);
	look->state.partitions = RK_MAX(look->state.partitions, present);
	walk->saw_join = false;
	result = walk_partitions(walk, present);
	if (result == 0 && present < wanted)
		result = judge_lacking_partition(walk, folder.partitions, present, wanted);
	if (result == 0 && walk->saw_join && !folder.described && spark_is_from(look, SPARK(4, 1)))
		result = judge_upgraded_join(walk);
	return result;
}

/* Another maker's provider may have a layout of its own, unless some store is whole by our rules. */
static void judge_stores(const struct walk *walk)
{
	struct look *look = walk->look;
	const struct state *state = &look->state;
	const char *others = rk_format(look->task, " %" PRId64 " of the %" PRId64 " stores are damaged.",
				       walk->damaged_stores, state->stores);

	if (!is_sparks_own(state->provider) && walk->damaged_stores == state->stores)
		find(look, WARNING, NULL,
		     "The state was not checked: %.200s does not keep it in the way that Spark does.", state->provider);
	else if (walk->flaw)
		find(look, DAMAGE, restore_state(look, rk_format(look->task, "%s", walk->path)),
		     "%s %s. Spark would start, look healthy, and crash when the first batch loads that state.%s",
		     walk->path, walk->flaw, walk->damaged_stores > 1 ? others : "");
}

static struct walk begin_walk(struct look *look)
{
	const char *codec = planned_setting(look, "spark.sql.streaming.stateStore.compression.codec");

	return (struct walk){
		.look = look,
		.rocksdb = strstr(look->state.provider, "RocksDB") != NULL,
		.lz4 = is_sparks_own(look->state.provider) && (!*codec || rk_equal(codec, "lz4")),
		.checksums = !spark_is_before(look, SPARK(4, 1)),
		.reads_left = is_on_disk(look) ? 4096 : 64,
		.bytes_left = (int64_t)(is_on_disk(look) ? 32 : 8) << 20,
		.shown_at = rk_steady(),
	};
}

int judge_state(struct look *look)
{
	struct series *operators = series_new(look->task);

	look->state.operators = 0;
	look->state.version = is_open(look) ? planned(look) : planned(look) + 1;
	look->state.provider = planned_setting(look, "spark.sql.streaming.stateStore.providerClass");
	int result = look->has_state_folder ? list_operators(look, operators) : 0;
	/* Version 0 is empty, and broken logs do not say which version is needed. */
	if (result < 0 || look->foreign || !look->state.version || !look->plan.header ||
	    committed(look) > planned(look))
		return result;
	judge_operators(look, operators);
	int64_t present = series_unbroken_folders(operators);
	if (!present)
		return 0;

	struct walk walk = begin_walk(look);
	for (result = read_attempts(&walk); result == 0 && walk.operator_id < present; walk.operator_id++)
		result = walk_operator(&walk);
	if (result < 0)
		return result;
	judge_stores(&walk);
	if (walk.saw_uuid)
		judge_format_2(&walk);
	return 0;
}
