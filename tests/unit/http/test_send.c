/* Real transfers, against scripted replies. */
#include "fixture.h"
#include "http/errors.h"
#include "http/send.h"
#include "server.h"

#define REPLY(status, headers) "HTTP/1.1 " #status " X\r\n" headers "Content-Length: 2\r\n\r\n{}"
#define OK REPLY(200, "")
#define ENDLESS "HTTP/1.1 200 X\r\n\r\n"

static struct server *start(struct rk_task *task, const char *first, const char *later)
{
	const char **script = rk_alloc(task, 3 * sizeof(*script));

	script[0] = first;
	script[1] = later;
	return server_start(task, script);
}

static const char *url_of(struct rk_task *task, const struct server *server)
{
	return rk_format(task, "%s/x?sig=hush", server->url);
}

static int send_as(struct rk_task *task, const struct server *server, struct rk_request *request, const char *who)
{
	struct rk_call call = { .request = request, .url = url_of(task, server), .authorization = who };

	rk_send(task, &call, 1);
	return call.result;
}

static int send_one(struct rk_task *task, const struct server *server, struct rk_request *request)
{
	return send_as(task, server, request, NULL);
}

static void send_all(struct rk_task *task, const struct server *server, struct rk_request *requests, size_t count)
{
	struct rk_call *calls = rk_alloc(task, count * sizeof(*calls));

	for (size_t i = 0; i < count; i++)
		calls[i] = (struct rk_call){ .request = &requests[i], .url = url_of(task, server) };
	rk_send(task, calls, count);
}

static bool yes(struct rk_task *task)
{
	return true;
}

static bool no(struct rk_task *task)
{
	return false;
}

static void add_errors(const char *origin, uint64_t count, void *sum)
{
	*(uint64_t *)sum += count;
}

static void a_read_is_tried_five_times(void **state)
{
	struct server *server = start(*state, CLOSE, REPLY(503, ""));
	struct rk_request request = { 0 };
	uint64_t before = 0, after = 0;

	rk_api_errors_each(add_errors, &before);
	assert_int_equal(send_one(*state, server, &request), -EIO);
	rk_api_errors_each(add_errors, &after);
	assert_int_equal(server->requests, 5);
	assert_int_equal(after - before, 5);
	assert_string_equal(request.problem,
			    rk_format(*state, "GET %s/x was answered with HTTP 503", server->url + strlen("http://")));
}

static void a_change_is_sent_once_on_a_new_connection(void **state)
{
	struct rk_task *task = *state;
	struct server *server = start(task, OK, CLOSE);
	struct rk_request change = { .method = "POST", .changes = true };

	task->may_change = yes;
	assert_int_equal(send_one(task, server, &(struct rk_request){ 0 }), 0);
	assert_int_equal(send_one(task, server, &change), -EIO);
	assert_int_equal(rk_delivery_of(&change), RK_UNANSWERED);
	assert_int_equal(server->requests, 2);
	assert_int_equal(server->connections, 2);
	assert_says(server->seen[1], "Content-Length: 0");
}

static void a_change_needs_leave(void **state)
{
	struct rk_task *task = *state;
	struct server *server = start(task, OK, NULL);
	struct rk_request change = { .body = "{}", .changes = true };

	assert_int_equal(send_one(task, server, &change), -EPERM);
	task->may_change = no;
	assert_int_equal(send_one(task, server, &change), -EPERM);
	assert_int_equal(rk_delivery_of(&change), RK_DEFERRED);
	assert_int_equal(send_one(task, server, &(struct rk_request){ 0 }), 0);
	assert_int_equal(server->requests, 1);
}

static void a_long_retry_after_keeps_everyone_away(void **state)
{
	struct rk_task *task = *state;
	struct server *server = start(task, REPLY(429, "Retry-After: 200\r\n"), OK);
	struct rk_request first = { 0 }, change = { .body = "{}", .changes = true };

	task->may_change = yes;
	send_one(task, server, &first);
	assert_int_equal(first.status, 429);
	assert_int_equal(send_one(task, server, &change), -EAGAIN);
	assert_int_equal(rk_delivery_of(&change), RK_DEFERRED);
	assert_int_equal(server->requests, 1);
}

static void under_a_limit_a_change_overtakes_reads(void **state)
{
	struct rk_task *task = *state;
	struct server *server = start(task, OK, NULL);
	struct rk_request requests[] = { { .per_second = 1 },
					 { .per_second = 1 },
					 { .per_second = 1, .body = "", .changes = true } };
	int64_t began = rk_steady();

	task->may_change = yes;
	send_all(task, server, requests, RK_COUNT(requests));
	assert_int_equal(server->requests, 3);
	assert_true(rk_starts_with(server->seen[2], "GET"));
	assert_true(rk_steady() - began >= RK_SECONDS(2));
}

static void the_same_read_is_shared_while_it_is_fresh(void **state)
{
	struct server *server = start(*state, OK, NULL);
	struct rk_request requests[10];

	for (size_t i = 0; i < RK_COUNT(requests); i++)
		requests[i] = (struct rk_request){ .fresh_since = rk_fresh_since(*state) };
	send_all(*state, server, requests, RK_COUNT(requests));
	send_one(*state, server, &requests[0]);
	for (size_t i = 0; i < RK_COUNT(requests); i++)
		assert_string_equal(requests[i].reply, "{}");
	assert_int_equal(server->requests, 1);

	send_as(*state, server, &requests[0], "Bearer someone-else");
	assert_int_equal(server->requests, 2);
	send_one(*state, server, &(struct rk_request){ 0 });
	assert_int_equal(server->requests, 3);
	send_one(*state, server, &(struct rk_request){ .fresh_since = rk_steady() + 1 });
	assert_int_equal(server->requests, 4);
}

static void a_failure_or_a_page_is_not_kept(void **state)
{
	struct server *server = start(*state, REPLY(403, ""), REPLY(200, "Content-Type: text/html\r\n"));
	struct rk_request request = { .fresh_since = rk_fresh_since(*state) };

	for (int count = 1; count <= 3; count++) {
		send_one(*state, server, &request);
		assert_int_equal(server->requests, count);
	}
}

static void kept_answers_are_bounded(void **state)
{
	struct server *server = start(*state, rk_format(*state, ENDLESS "%0250000d" THEN_CLOSE, 0), NULL);
	struct rk_request request = { .fresh_since = rk_fresh_since(*state) };

	for (int who = 0; who < 12; who++)
		send_as(*state, server, &request, rk_format(*state, "%d", who));
	send_as(*state, server, &request, "11");
	assert_int_equal(server->requests, 12);
	send_as(*state, server, &request, "0");
	assert_int_equal(server->requests, 13);
}

static void a_cut_off_reply_has_no_status(void **state)
{
	struct server *server = start(*state, "HTTP/1.1 404 X\r\nContent-Length: 9\r\n\r\n{}" THEN_CLOSE,
				      "HTTP/1.1 200 X\r\nDate: x\r\n" THEN_CLOSE);

	for (int count = 0; count < 2; count++) {
		struct rk_request request = { .no_retry = true };
		assert_int_equal(send_one(*state, server, &request), -EIO);
		assert_int_equal(request.status, 0);
		assert_says(request.problem, "cut off");
	}
}

static void a_large_reply_fails_or_leaves_its_tail(void **state)
{
	struct server *server = start(*state, rk_format(*state, ENDLESS "%0200000d" THEN_CLOSE, 42), NULL);
	struct rk_request request = { .max_size = 4 };

	assert_int_equal(send_one(*state, server, &request), -EFBIG);
	assert_int_equal(server->requests, 1);
	request.keep_tail = true;
	assert_int_equal(send_one(*state, server, &request), 0);
	assert_string_equal(request.reply, "0042");
}

static void the_deadline_fails_a_read_or_leaves_its_tail(void **state)
{
	struct server *server = start(*state, ENDLESS "so far", NULL);
	struct rk_request request = { 0 };

	rk_task_begin(*state, RK_SECONDS(2));
	assert_int_equal(send_one(*state, server, &request), -ETIMEDOUT);
	rk_task_begin(*state, RK_SECONDS(2));
	request.keep_tail = true;
	assert_int_equal(send_one(*state, server, &request), 0);
	assert_string_equal(request.reply, "so far");
}

static void a_header_stays_one_header(void **state)
{
	struct server *server = start(*state, OK, NULL);

	assert_int_equal(send_one(*state, server, &(struct rk_request){ .headers = { "A: b\r\nC: d" } }), -EINVAL);
	assert_int_equal(send_as(*state, server, &(struct rk_request){ 0 }, "Bearer a\nb"), -EINVAL);
	assert_int_equal(server->connections, 0);
}

static void a_request_takes_nothing_from_the_one_before(void **state)
{
	struct server *server = start(*state, OK, NULL);
	struct rk_request post = { .body = "{}", .headers = { "X-Once: 1" } }, get = { 0 };

	assert_int_equal(send_as(*state, server, &post, "Bearer first"), 0);
	assert_int_equal(send_one(*state, server, &get), 0);
	assert_string_equal(
		server->seen[1],
		rk_format(*state, "GET /x?sig=hush HTTP/1.1\r\nHost: %s\r\nUser-Agent: rekindle\r\nAccept: */*\r\n\r\n",
			  server->url + strlen("http://")));

	server = start(*state, "HTTP/1.1 200 X\r\nContent-Length: 2\r\n\r\n", OK);
	assert_int_equal(send_one(*state, server, &(struct rk_request){ .method = "HEAD" }), 0);
	assert_int_equal(send_one(*state, server, &get), 0);
	assert_string_equal(get.reply, "{}");
}

static void *send_seven(void *server)
{
	rk_autotask struct rk_task task = { 0 };

	rk_task_begin(&task, RK_MINUTES(1));
	for (int i = 0; i < 7; i++)
		if (send_one(&task, server, &(struct rk_request){ 0 }) < 0)
			return NULL;
	return server;
}

static void threads_hand_the_transfers_on_as_they_leave(void **state)
{
	struct server *server = start(*state, OK, NULL);
	pthread_t threads[8];
	void *result;

	for (size_t i = 0; i < RK_COUNT(threads); i++)
		pthread_create(&threads[i], NULL, send_seven, server);
	for (size_t i = 0; i < RK_COUNT(threads); i++) {
		pthread_join(threads[i], &result);
		assert_non_null(result);
	}
	assert_int_equal(server->requests, 7 * RK_COUNT(threads));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TASK_TEST(a_read_is_tried_five_times),
		TASK_TEST(a_change_is_sent_once_on_a_new_connection),
		TASK_TEST(a_change_needs_leave),
		TASK_TEST(a_long_retry_after_keeps_everyone_away),
		TASK_TEST(under_a_limit_a_change_overtakes_reads),
		TASK_TEST(the_same_read_is_shared_while_it_is_fresh),
		TASK_TEST(a_failure_or_a_page_is_not_kept),
		TASK_TEST(kept_answers_are_bounded),
		TASK_TEST(a_cut_off_reply_has_no_status),
		TASK_TEST(a_large_reply_fails_or_leaves_its_tail),
		TASK_TEST(the_deadline_fails_a_read_or_leaves_its_tail),
		TASK_TEST(a_header_stays_one_header),
		TASK_TEST(a_request_takes_nothing_from_the_one_before),
		TASK_TEST(threads_hand_the_transfers_on_as_they_leave),
	};

	unsetenv("SSL_CERT_FILE");
	setenv("no_proxy", "*", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
