#include "http/multi.h"

#include "base/memory.h"
#include "http/driver.h"

/* Enough for every read in flight to 50 hosts. With fewer, each request pays for a handshake. */
#define CONNECTIONS_KEPT 800L

struct watched_socket {
	uv_poll_t poll;
	curl_socket_t socket;
};

static CURLM *multi;
static CURLSH *sessions; /* a new connection resumes TLS, and need not verify the chain again */
static uv_timer_t timer;
static struct watched_socket **watchers; /* by number */
static size_t watcher_count;

static void drive(curl_socket_t socket, int events)
{
	int count;

	curl_multi_socket_action(multi, socket, events, &count);
	for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
		CURLcode result = message->data.result;
		char *pointer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &pointer);
		struct rk_multi_member *member = (void *)pointer;
		curl_multi_remove_handle(multi, member->easy);
		member->done(member, result);
	}
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	drive(RK_CONTAINER(poll, struct watched_socket, poll)->socket,
	      (status < 0 ? CURL_CSELECT_ERR : 0) | (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
		      (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(uv_timer_t *handle)
{
	drive(CURL_SOCKET_TIMEOUT, 0);
}

/* A watcher costs three system calls to make, so each serves whichever socket next has its number. */
static struct watched_socket *watcher_of(curl_socket_t socket)
{
	for (; watcher_count <= (size_t)socket; watcher_count++) {
		watchers = rk_must(realloc(watchers, (watcher_count + 1) * sizeof(void *)));
		watchers[watcher_count] = NULL;
	}
	if (watchers[socket])
		return watchers[socket];
	struct watched_socket *watched = rk_zeroed(sizeof(*watched));
	watched->socket = socket;
	if (uv_poll_init_socket(rk_transfer_loop(), &watched->poll, socket) < 0) {
		free(watched);
		return NULL;
	}
	return watchers[socket] = watched;
}

static int watch_socket(CURL *easy, curl_socket_t socket, int wanted, void *unused, void *assigned)
{
	struct watched_socket *watched = watcher_of(socket);

	/* Without one its transfer will time out. To return an error would abort all the others too. */
	if (watched && wanted == CURL_POLL_REMOVE)
		uv_poll_stop(&watched->poll);
	else if (watched)
		uv_poll_start(&watched->poll,
			      (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
			      on_ready);
	return 0;
}

static int set_timer(CURLM *handle, long timeout, void *unused)
{
	if (timeout < 0)
		return uv_timer_stop(&timer);
	return uv_timer_start(&timer, on_timeout, (uint64_t)timeout, 0);
}

void rk_multi_prepare(struct rk_multi_member *member)
{
	if (!multi) {
		uv_timer_init(rk_transfer_loop(), &timer);
		multi = rk_must(curl_multi_init());
		curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
		curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
		curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, CONNECTIONS_KEPT);
		sessions = rk_must(curl_share_init());
		curl_share_setopt(sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
	}
	curl_easy_setopt(member->easy, CURLOPT_SHARE, sessions);
	curl_easy_setopt(member->easy, CURLOPT_PRIVATE, member);
}

void rk_multi_add(struct rk_multi_member *member)
{
	if (curl_multi_add_handle(multi, member->easy) != CURLM_OK)
		rk_must(NULL);
}
