#pragma once

#include <rekindle/plugin.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define THUMBPRINT_DIGITS 40
#define VERSION_DIGITS 32
#define JVM_NOT_KNOWN (-1)

enum registration {
	REGISTRATION_GRAPH,
	REGISTRATION_SIGN,
	REGISTRATION_NONE,
};

struct settings {
	const char *url;
	const char *client_id, *tenant_id;
	int registration;
	const struct rk_secret *password;
	int64_t poll, propagation;

	/* From `url`: a file's path, or the rest. */
	const char *path;
	struct rk_endpoint *vault;
	const char *vault_host, *name;
	const char *pinned_version; /* empty if the URL names none */
	bool is_secret;
};

struct version {
	char thumbprint[RK_VERSION_SIZE]; /* of a secret, its id; empty if there is no such version */
	char id[VERSION_DIGITS + 1];      /* the vault's name for it */
	int64_t created_at;
	int64_t ends_at; /* 0 if not known */
};

/* What the job would load if it started now. */
struct certificate {
	struct version version; /* it ends with its registration, if that is first */
	char sha256[RK_VERSION_SIZE];
	int64_t not_before, not_after;
	const char *subject;
	bool disabled;
	const cJSON *bundle; /* as the vault gave it */
	const char *fault;   /* why a new run would fail with it, and what to do */
};

/* All that one call finds out. */
struct look {
	struct rk_task *task;
	const struct settings *settings;
	struct certificate current;
	struct version held;    /* its end is the run's deadline */
	bool outdated;          /* the run holds an older version, even if it is not known which */
	bool pinned;            /* `current` is not the vault's newest, since the job names it */
	int64_t jvm_started_at; /* if the run joined a JVM that was already up; else 0, or JVM_NOT_KNOWN */
	bool jvm_stays;         /* a new run would reuse it; asked only when a restart would be due */
	bool usable;
	bool held_removed; /* from the app */
	int64_t ready_at;  /* from when a live run may be stopped for it */
};

/* settings.c */
extern const struct rk_option certificate_options[];
/* `below` narrows the scope of the role's grant. */
struct rk_access vault_access(struct rk_task *task, const char *host, const char *role, const char *below);
int certificate_configure(struct rk_task *task, void *untyped);

/* look.c */
/* Fails if it could not tell, with as much filled in as it could. */
int take_look(struct look *look, bool verifying);
/* Refuses, and keeps the words for an alert. Returns 0. */
int reject(struct look *look, const char *advice, const char *format, ...) RK_PRINTF(3);
const char *title_of(const struct look *look);

/* held.c */
void find_held(struct look *look);
void remember_held(const struct look *look);
/* The id of the version that the job's settings name; empty if they name none. */
int find_pin(const struct look *look, const char **id);

/* watch.c */
extern const char lasting_cures[];
int certificate_watch(struct rk_task *task, const void *settings);

/* x509.c */
/* Fills in all that the certificate itself says. */
bool x509_describe(struct rk_task *task, const unsigned char *der, size_t size, struct certificate *certificate);
bool x509_thumbprint(const unsigned char *der, size_t size, char thumbprint[RK_VERSION_SIZE]);
/* From the base64 of a raw SHA-1. */
bool thumbprint_decode(struct rk_task *task, const char *base64, char thumbprint[RK_VERSION_SIZE]);

/* Where there is certainly nothing to load, these reject, return 0 and leave the thumbprint empty. */
int file_read_current(struct look *look);
int vault_read_certificate(struct look *look, const char *id); /* the newest if the id is empty */
int vault_read_secret(struct look *look, const char *id);

/* vault.c */
#define API_VERSION "?api-version=7.4"
int vault_get(const struct look *look, struct rk_request *request, cJSON **object);
/* What the vault says of a version, in a bundle or a list. */
struct version vault_version_of(struct rk_task *task, const cJSON *item);

/* versions.c */
/* The version with that thumbprint or, if that is empty, the newest one created by `time`. */
int vault_find_version(const struct look *look, const char *thumbprint, int64_t time, struct version *found);

/* graph.c and probe.c. Each rejects an unregistered certificate. Graph also lowers the ends to the registrations'. */
int graph_check_registration(struct look *look);
int probe_sign_in(struct look *look);
const char *how_to_register(const struct look *look);

static inline bool asks_graph(const struct settings *settings)
{
	return settings->client_id && !settings->is_secret && settings->registration == REGISTRATION_GRAPH;
}

/* Only the service's own code says that a thing is missing: a 404 may also come from a proxy. */
static inline bool says_missing(struct rk_task *task, const struct rk_request *request, const char *code)
{
	return request->status == 404 &&
	       rk_equal(rk_json_text(rk_json_parse(task, request->reply, request->reply_size), "error.code"), code);
}
