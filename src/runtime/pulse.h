/* Whether the loop still turns. It is asked only when someone wants to know, so an idle one need not wake. */
#pragma once

#include <rekindle/api.h>

/* From another thread: asks, and waits that long for the answer. Returns how long the loop has owed one, or 0. */
int64_t rk_loop_silence(int64_t patience);
