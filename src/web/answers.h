/* What the server's routes write. */
#pragma once

#include "journal/journal.h"

#include <stdio.h>

void write_metrics(struct rk_task *task, FILE *out);
void write_job_list(struct rk_task *task, FILE *out);
int write_job(struct rk_task *task, FILE *out, struct rk_journal *journal, const char *name);
