/* Rows as aligned text, JSON or CSV, from one declaration of their columns. */
#pragma once

#include "output/format/table_types.h"

void table_init(struct table *table, struct writer *out, enum table_format format,
                const struct column *columns, size_t count);

/* The rows become objects in the array or object that is open in `parent`. */
void table_init_within(struct table *table, struct json *parent, const struct column *columns,
                       size_t count);

/* The same for a JSON table that exists. `key` is NULL within an array. */
void table_nest(struct table *table, struct json *parent, const char *key);

/* The same for a JSON table that is set up already. Each row is the member `key`. */
static inline void table_place_within(struct table *table, struct json *parent, const char *key)
{
    table->parent = parent;
    table->key = key;
}

/* Keeps only the columns whose names `is_wanted` accepts. Not for text. */
void table_choose_columns(struct table *table,
                          bool (*is_wanted)(const char *name, const void *context),
                          const void *context);

/* Done by the first row; call it to have headings without one. */
void table_start(struct table *table);

/* A cell for each column. */
void table_write_row(struct table *table, const struct cell *cells);
