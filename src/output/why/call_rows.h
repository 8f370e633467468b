/* The rows of `why`, for JSON and CSV. Text has a layout of its own: see call_text.h. */
#pragma once

#include "output/format/table.h"
#include "stats/calls/slowest.h"

void call_table_init(struct table *table, struct writer *out, enum table_format format);
void call_table_write(struct table *table, const struct slow_call *slow);
