#include "fixture.h"
#include "http/pace.h"
#include "http/reply.h"

/* Each takes a time of its own to arrive, and is answered at once. */
static void no_second_holds_more_arrivals_than_the_limit(void **state)
{
	static struct rk_pace pace;
	int64_t arrived[20], now = 5000;

	for (size_t i = 0; i < RK_COUNT(arrived); i++) {
		int64_t sent = RK_MAX(now, rk_pace_next(&pace, 3));
		int64_t *place = rk_pace_spend(&pace, 3, sent);
		arrived[i] = now = sent + (i % 2 ? 1 : 200);
		rk_pace_answered(place, sent, now);
	}
	assert_int_equal(arrived[2], 5401);
	for (size_t i = 3; i < RK_COUNT(arrived); i++)
		assert_in_range(arrived[i] - arrived[i - 3], 1001, 1201);
	assert_int_equal(rk_pace_next(&pace, 0), 0);
	assert_int_equal(rk_pace_next(&pace, 4), 0);
}

static void a_request_that_hangs_gives_up_its_place(void **state)
{
	static struct rk_pace pace;
	int64_t *place = rk_pace_spend(&pace, 1, 5000);

	assert_int_equal(rk_pace_next(&pace, 1), 7001);
	rk_pace_spend(&pace, 1, 7001);
	rk_pace_answered(place, 5000, 7002);
	assert_int_equal(rk_pace_next(&pace, 1), 9002);
}

static void a_pause_holds_every_route(void **state)
{
	static struct rk_pace pace = { .paused_until = 9000 };

	assert_int_equal(rk_pace_next(&pace, 0), 9000);
	assert_int_equal(rk_pace_next(&pace, 5), 9000);
}

static void the_delay_doubles_up_to_a_cap(void **state)
{
	assert_int_equal(rk_retry_delay(1, 0), 200);
	assert_int_equal(rk_retry_delay(2, 0), 400);
	assert_int_equal(rk_retry_delay(1000, 0), 3200);
	assert_in_range(rk_retry_delay(2, UINT32_MAX), 200, 399);
}

static int64_t wait_for(int status, const char *value)
{
	rk_autofree char *headers = rk_printed("HTTP/1.1 %d\r\nretry-after: %s \r\n\r\n", status, value);
	return rk_reply_retry_after(&(struct rk_reply){ .status = status, .headers.data = headers });
}

static void retry_after_is_seconds_or_a_date(void **state)
{
	assert_int_equal(wait_for(429, "7"), 7000);
	assert_int_equal(wait_for(503, "7"), 7000);
	assert_in_range(wait_for(429, rk_http_time_text(rk_now() + RK_MINUTES(2)).text), RK_MINUTES(1), RK_MINUTES(2));
	assert_int_equal(wait_for(429, "9223372036854775807"), RK_MINUTES(5));
	assert_int_equal(wait_for(429, "-9223372036854775807"), 0);
	assert_int_equal(wait_for(429, "soon"), 0);
	assert_int_equal(wait_for(202, "60"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_second_holds_more_arrivals_than_the_limit),
		cmocka_unit_test(a_request_that_hangs_gives_up_its_place),
		cmocka_unit_test(a_pause_holds_every_route),
		cmocka_unit_test(the_delay_doubles_up_to_a_cap),
		cmocka_unit_test(retry_after_is_seconds_or_a_date),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
