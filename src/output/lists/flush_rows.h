/* The rows of `flushes`. */
#pragma once

#include "output/format/table.h"
#include "stats/devices/flushes.h"

void flush_table_init(struct table *table, struct writer *out, enum table_format format);
void flush_table_write(struct table *table, const struct flush *flush,
                       const struct trace_info *info);
