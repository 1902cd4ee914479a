#include "base/json.h"
#include "check.h"

#include <rekindle/json.h>

static cJSON *parse(const char *text)
{
	return rk_json_parse(&task, text, strlen(text));
}

static void long_ids_read_as_text_and_print_unchanged(void **state)
{
	const char *text =
		"{\"a\":5000000000000001,\"b\":[9223372036854775807,123456789012345678901234567890,-1.50e+3]}";
	cJSON *root = parse(text);

	assert_string_equal(rk_json_text(root, "a"), "5000000000000001");
	assert_int_equal(rk_json_integer(rk_json_first(root, "b"), "", 0), INT64_MAX);
	assert_int_equal(rk_json_amount(rk_json_first(root, "b"), "", 7), 7);
	assert_int_equal(rk_json_amount(parse("[-1]")->child, "", 7), 7);
	assert_int_equal(rk_json_amount(parse("[1799064519466]")->child, "", 7), 1799064519466);
	assert_string_equal(rk_json_print(&task, root), text);
}

static void digits_and_quotes_in_strings_are_not_numbers(void **state)
{
	cJSON *root = parse("{\"k1\":\"2 \\\" 3 \\\\\",\"e\":true,\"-4\":null,\"n\":5}");
	assert_string_equal(rk_json_text(root, "n"), "5");
}

static void only_one_whole_value_parses(void **state)
{
	const char *bad[] = { "", " ", "{\"a\":1", "{\"a\":\"x", "{} x", "{}{}", "<html>", "[1,]", "1-2", "\"\\" };

	for (size_t i = 0; i < RK_COUNT(bad); i++)
		assert_null(parse(bad[i]));
	assert_null(rk_json_parse(&task, "{}\0x", 4));
	assert_null(rk_json_parse(&task, NULL, 0));
	assert_string_equal(rk_json_text(rk_json_parse(&task, "12345", 3), ""), "123");
	assert_int_equal(rk_json_integer(parse("\xEF\xBB\xBF {\"a\": 1}\r\n"), "a", 0), 1);
}

static void deep_nesting_is_refused(void **state)
{
	char *text = rk_alloc(&task, 200001);
	memset(text, '[', 100000);
	memset(text + 100000, ']', 100000);
	assert_null(parse(text));
}

static void paths_match_whole_names_in_their_own_case(void **state)
{
	cJSON *root = parse("{\"ab\":1,\"A\":2,\"a\":{\"b\":3,\"none\":null},\"list\":[4]}");

	assert_int_equal(rk_json_integer(root, "a.b", 0), 3);
	assert_null(rk_json_get(root, "a.none"));
	assert_null(rk_json_get(root, "a.b.c"));
	assert_null(rk_json_get(root, "list.0"));
	assert_null(rk_json_get(NULL, "a"));
	assert_string_equal(rk_json_text(root, "a"), "");
}

static void values_are_read_in_the_forms_that_services_send(void **state)
{
	cJSON *root =
		parse("{\"text\":\"42\",\"float\":1.7e12,\"huge\":1e30,\"word\":\"4x\",\"yes\":\"True\",\"no\":0}");

	assert_int_equal(rk_json_integer(root, "text", -1), 42);
	assert_int_equal(rk_json_integer(root, "float", -1), 1700000000000);
	assert_int_equal(rk_json_integer(root, "huge", -1), -1);
	assert_int_equal(rk_json_integer(root, "word", -1), -1);
	assert_true(rk_json_true(root, "yes"));
	assert_false(rk_json_true(root, "no") || rk_json_true(root, "absent"));
	assert_false(rk_json_is_number(rk_json_get(root, "text")));
}

static void an_added_integer_keeps_every_digit(void **state)
{
	cJSON *object = rk_json_object(&task);
	rk_json_add_integer(object, "n", INT64_MIN);
	assert_string_equal(rk_json_print(&task, object), "{\"n\":-9223372036854775808}");
	assert_int_equal(rk_json_integer(object, "n", 0), INT64_MIN);
}

static int join_ids(void *joined, const cJSON *item)
{
	const char **text = joined;

	*text = rk_format(&task, "%s%s;", *text, rk_json_text(item, "id"));
	return rk_json_true(item, "bad") ? -EPERM : 0;
}

static const char *streamed(const char *text)
{
	const char *joined = "";
	int result = rk_json_stream(text, strlen(text), "list", join_ids, &joined);

	return result == -EBADMSG ? "malformed" : result == -EPERM ? rk_format(&task, "%sstopped", joined) : joined;
}

static void a_list_is_streamed_only_from_a_whole_object(void **state)
{
	const char *bad[] = { "",
			      "{}",
			      "[]",
			      "{\"list\":1}",
			      "{\"list\":[",
			      "{\"list\":[{},]}",
			      "{\"list\":[]",
			      "{\"list\":[]}x",
			      "{\"a\":[1,],\"list\":[]}" };

	assert_string_equal(
		streamed("{\"a\":[{\"id\":1}], \"list\": [ {\"id\":5000000000000001}, {\"id\":\"b\"} ],\"z\":2}\n"),
		"5000000000000001;b;");
	assert_string_equal(streamed("{\"list\":[]}"), "");
	assert_string_equal(streamed("{\"list\":[{\"id\":1,\"bad\":true},{\"id\":2}]}"), "1;stopped");
	for (size_t i = 0; i < RK_COUNT(bad); i++)
		assert_string_equal(streamed(bad[i]), "malformed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(long_ids_read_as_text_and_print_unchanged),
		TEST(digits_and_quotes_in_strings_are_not_numbers),
		TEST(only_one_whole_value_parses),
		TEST(a_list_is_streamed_only_from_a_whole_object),
		TEST(deep_nesting_is_refused),
		TEST(paths_match_whole_names_in_their_own_case),
		TEST(values_are_read_in_the_forms_that_services_send),
		TEST(an_added_integer_keeps_every_digit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
