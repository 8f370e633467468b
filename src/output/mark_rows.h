/* The rows of `marks`. */
#pragma once

#include "analysis/marks.h"
#include "output/table.h"

void mark_table_init(struct table *table, struct writer *out, enum table_format format);
void mark_table_write(struct table *table, const struct mark *mark);
