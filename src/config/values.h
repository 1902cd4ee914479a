#pragma once

#include "config/options.h"

/* Converts one value to its option's type. The error says only what is wrong with it, not where it is. */
int rk_value_read(const struct rk_source *source, const struct rk_option *option, const cJSON *value, void *to);
/* Any of YAML's words for true, or for false. */
bool rk_word_means(const char *word, bool meaning);
/* As in abfss://... and dbfs:/... */
bool rk_has_scheme(const char *text);
