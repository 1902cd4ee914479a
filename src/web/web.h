/* The status page, /metrics and /healthz of `watch`. All read-only. */
#pragma once

#include "engine/engine.h"

/* Takes the engine's `stepping` and `retiring` listeners, and each job's `context`. Call it before the jobs start. */
int rk_web_start(struct rk_task *task, struct rk_engine *engine, const struct rk_config *config);
