/* The listening socket, and the routes. */
#include "web/web.h"

#include "base/log.h"
#include "plugin/loader.h"
#include "runtime/pulse.h"
#include "web/answers.h"
#include "web/board.h"
#include "web/page.h"
#include "web/server.h"

#include <string.h>
#include <unistd.h>

#define HEALTH_PATIENCE RK_SECONDS(3)

static struct rk_journal *journal;
static bool only_loopback;

static const struct {
	const char *path, *type, *text;
} assets[] = {
	{ "/", "text/html; charset=utf-8", PAGE_INDEX_HTML },
	{ "/page.css", "text/css; charset=utf-8", PAGE_PAGE_CSS },
	{ "/page.js", "text/javascript; charset=utf-8", PAGE_PAGE_JS },
	{ "/job.js", "text/javascript; charset=utf-8", PAGE_JOB_JS },
	{ "/parts.js", "text/javascript; charset=utf-8", PAGE_PARTS_JS },
};

/* A web page elsewhere can point a name of its own at loopback, and would then read ours. */
static bool is_addressed_to_us(struct rk_task *task, const char *host)
{
	struct rk_url url;

	if (!only_loopback || !host)
		return true;
	if (rk_url_parse(task, rk_format(task, "http://%s", host), &url) < 0)
		return false;
	return rk_equal(url.host, "localhost") || url.host[0] == '[' || !url.host[strspn(url.host, "0123456789.")];
}

static void answer_plainly(struct rk_web_answer *answer, unsigned status, const char *text)
{
	answer->status = status;
	fprintf(answer->body, "%s\n", text);
}

static bool answer_with_asset(const char *path, struct rk_web_answer *answer)
{
	for (size_t i = 0; i < RK_COUNT(assets); i++)
		if (rk_equal(path, assets[i].path)) {
			answer->type = assets[i].type;
			return fputs(assets[i].text, answer->body) >= 0;
		}
	return false;
}

static void route(const char *host, const char *path, struct rk_web_answer *answer)
{
	rk_autotask struct rk_task task = { 0 };
	const char *job = rk_starts_with(path, "/api/jobs/") ? path + strlen("/api/jobs/") : NULL;

	rk_task_begin(&task, RK_READ_LIMIT);
	answer->status = 200;
	if (!is_addressed_to_us(&task, host)) {
		answer_plainly(answer, 421, "Ask for localhost or 127.0.0.1.");
	} else if (rk_equal(path, "/healthz")) {
		bool alive = !rk_loop_silence(HEALTH_PATIENCE);
		answer_plainly(answer, alive ? 200 : 503, alive ? "ok" : "The event loop is stuck.");
	} else if (rk_equal(path, "/metrics")) {
		answer->type = "text/plain; version=0.0.4; charset=utf-8";
		write_metrics(&task, answer->body);
	} else if (rk_equal(path, "/api/jobs")) {
		answer->type = "application/json";
		write_job_list(&task, answer->body);
	} else if (job && board_has(job)) {
		if (write_job(&task, answer->body, journal, job) < 0)
			answer_plainly(answer, 503, rk_redacted(&task, rk_error(&task)));
		else
			answer->type = "application/json";
	} else if (!answer_with_asset(path, answer)) {
		answer_plainly(answer, 404, "There is nothing here.");
	}
}

static int open_socket(struct rk_task *task, struct sockaddr_storage *address, const char *written)
{
	int listener = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);

	if (listener >= 0 && !setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(listener, (struct sockaddr *)address, size) && !listen(listener, SOMAXCONN) &&
	    !getsockname(listener, (struct sockaddr *)address, &size))
		return listener;
	int result = rk_fail(task, errno, "cannot listen on %s: %s", written, strerror(errno));
	if (listener >= 0)
		close(listener);
	return result;
}

int rk_web_start(struct rk_task *task, struct rk_engine *engine, const struct rk_config *config)
{
	struct sockaddr_storage address = config->listen_address;
	bool (*serve)(int, rk_web_handler *);
	struct rk_job *job;
	char host[INET6_ADDRSTRLEN] = "";

	if (rk_module_symbol(task, "web", "rk_web_serve", (void **)&serve) < 0)
		return -ENOEXEC;
	int listener = open_socket(task, &address, config->listen);
	if (listener < 0)
		return listener;

	uv_ip_name((struct sockaddr *)&address, host, sizeof(host));
	only_loopback = rk_starts_with(host, "127.") || rk_equal(host, "::1");
	journal = engine->journal;
	engine->listener.stepping = board_update;
	engine->listener.retiring = board_remove;
	TAILQ_FOREACH(job, &engine->jobs, link)
		board_update(job, &job->command);
	if (!serve(listener, route))
		return rk_fail(task, EIO, "the web server did not start");
	rk_log(RK_INFO, NULL,
	       address.ss_family == AF_INET6 ? "The status page is at http://[%s]:%d/"
					     : "The status page is at http://%s:%d/",
	       host, ntohs(((struct sockaddr_in *)&address)->sin_port));
	return 0;
}
