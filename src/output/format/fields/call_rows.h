/* The rows of `why`, for JSON and CSV. Text has a layout of its own: see why/call_text.h. */
#pragma once

#include "output/format/table.h"
#include "stats/calls/slowest.h"

void call_table_init(struct table *table, struct writer *out, enum table_format format);
void call_table_write(struct table *table, const struct slow_call *slow);

/* Without the sentences, which are slow to make, or what is known only after the call. */
void call_table_write_brief(struct table *table, struct call *call,
                            const struct explanation *explanation);

void segment_table_init(struct table *table, struct writer *out, enum table_format format);
void segment_table_write(struct table *table, const struct explanation *explanation,
                         const struct segment *segment);
