/* The rows of a profile, with a column for each of their keys. */
#pragma once

#include "output/format/table.h"
#include "stats/calls/gains.h"
#include "stats/calls/profile_rows.h"

struct profile_columns {
    struct column items[MAX_COLUMNS];
    size_t count;
};

struct profile_columns profile_columns(unsigned keys);
void profile_table_write(struct table *table, const struct profile_rows *rows,
                         const struct profile_row *row);

void gains_write(struct writer *out, enum table_format format, const gain_list *gains);
