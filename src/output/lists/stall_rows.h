/* The lines of `watch`. */
#pragma once

#include "output/format/table.h"
#include "stats/stall_counts.h"
#include "wording/template.h"

void stall_table_init(struct table *table, struct writer *out, enum table_format format);

/* Not for text. */
void stall_table_write(struct table *table, const struct trace_info *info,
                       const struct stall *stall);

/* All but the advice, on one line. Names in it are raw. */
struct sentence stall_line(const struct trace_info *info, const struct stall *stall);
