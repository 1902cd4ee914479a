/* libcurl's transfers, on the transfers' loop. */
#pragma once

#include <curl/curl.h>

struct rk_multi_member {
	CURL *easy;
	void (*done)(struct rk_multi_member *member, CURLcode result); /* never called from within rk_multi_add */
};

/* Once, for a member that may then be added any number of times. */
void rk_multi_prepare(struct rk_multi_member *member);
void rk_multi_add(struct rk_multi_member *member);
