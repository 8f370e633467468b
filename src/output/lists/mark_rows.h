/* The rows of `marks`. */
#pragma once

#include "output/format/table.h"
#include "stats/calls/marks.h"

void mark_table_init(struct table *table, struct writer *out, enum table_format format);
void mark_table_write(struct table *table, const struct mark *mark);
