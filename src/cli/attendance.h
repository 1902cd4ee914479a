/* Whether any process on this host is at work on a job. A job's own lock cannot tell: it is free between attempts. */
#pragma once

#include "cli/cli.h"

/* Answers for the invocation's jobs until the process ends. Call it once the engine is open. */
void attend(struct invocation *cli);
/* False unless it is certain, which it never is with a journal that other hosts share. */
bool is_unattended(struct invocation *cli, const char *job);
