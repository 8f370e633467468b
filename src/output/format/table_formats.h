/* The three ways to write a table; for table.c alone. */
#pragma once

#include "output/format/table_types.h"

void text_write_headings(const struct table *table);
void text_write_row(const struct table *table, const struct cell *cells);
void csv_write_headings(const struct table *table);
void csv_write_row(const struct table *table, const struct cell *cells);
void json_write_row(const struct table *table, const struct cell *cells);

/* Also how CSV spells whatever is not text. */
void json_write_cell(struct json *json, const char *key, const struct column *column,
                     const struct cell *cell);
