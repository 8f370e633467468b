#include "output/format/table.h"

#include <assert.h>

#include "output/format/table_formats.h"

void table_init(struct table *table, struct writer *out, enum table_format format,
                const struct column *columns, size_t count)
{
    assert(count <= MAX_COLUMNS);
    *table = (struct table){.out = out, .format = format, .columns = columns};
    for (size_t i = 0; i < count; i++) {
        assert(abs(columns[i].width) <= MAX_COLUMN_WIDTH);
        if (format == FORMAT_TEXT ? columns[i].heading : columns[i].name)
            table->shown[table->shown_count++] = (uint8_t)i;
    }
}

void table_init_within(struct table *table, struct json *parent, const struct column *columns,
                       size_t count)
{
    table_init(table, parent->out, FORMAT_JSON, columns, count);
    table_nest(table, parent, NULL);
}

void table_nest(struct table *table, struct json *parent, const char *key)
{
    table->parent = parent;
    table->key = key;
}

void table_choose_columns(struct table *table,
                          bool (*is_wanted)(const char *name, const void *context),
                          const void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < table->shown_count; i++)
        if (is_wanted(table->columns[table->shown[i]].name, context))
            table->shown[kept++] = table->shown[i];
    table->shown_count = kept;
}

void table_start(struct table *table)
{
    if (table->started)
        return;
    table->started = true;
    if (table->format == FORMAT_TEXT)
        text_write_headings(table);
    else if (table->format == FORMAT_CSV)
        csv_write_headings(table);
}

void table_write_row(struct table *table, const struct cell *cells)
{
    table_start(table);
    if (table->format == FORMAT_TEXT)
        text_write_row(table, cells);
    else if (table->format == FORMAT_CSV)
        csv_write_row(table, cells);
    else
        json_write_row(table, cells);
}
