/* The rows of `flushes`. */
#pragma once

#include "analysis/flushes.h"
#include "output/table.h"

void flush_table_init(struct table *table, struct writer *out, enum table_format format);
void flush_table_write(struct table *table, const struct flush *flush,
                       const struct trace_info *info);
