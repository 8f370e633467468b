#include "output/format/table_formats.h"

void json_write_cell(struct json *json, const char *key, const struct column *column,
                     const struct cell *cell)
{
    switch (cell->type) {
    case CELL_ABSENT:
        break;
    case CELL_NULL:
        json_null(json, key);
        break;
    case CELL_SIGNED:
        json_signed(json, key, (int64_t)cell->number);
        break;
    case CELL_REAL:
        json_real(json, key, cell->real);
        break;
    case CELL_BOOL:
        json_bool(json, key, cell->number);
        break;
    case CELL_TEXT:
        json_text(json, key, cell->data, cell->size);
        break;
    case CELL_HEX:
        json_hex(json, key, cell->data, cell->size);
        break;
    case CELL_NESTED:
        column->write_json(json, key, cell->data);
        break;
    default:
        json_unsigned(json, key, cell->number);
    }
}

static const char *shown_name(const struct table *table, size_t position)
{
    return table->columns[table->shown[position]].name;
}

/* The columns from `first` whose names share `prefix` bytes. Returns the position after them. */
static size_t write_group(struct json *json, const struct table *table, const struct cell *cells,
                          size_t first, size_t prefix)
{
    const char *name = shown_name(table, first);
    bool observed = false;
    size_t end = first;
    char key[32] = "";

    memcpy(key, name, MIN(prefix, sizeof(key)) - 1);
    for (; end < table->shown_count && strncmp(shown_name(table, end), name, prefix) == 0; end++)
        observed |= cells[table->shown[end]].type > CELL_NULL;
    if (!observed) {
        json_null(json, key);
        return end;
    }
    json_begin_object(json, key);
    for (size_t i = first; i < end; i++) {
        const struct column *column = &table->columns[table->shown[i]];

        json_write_cell(json, column->name + prefix, column, &cells[table->shown[i]]);
    }
    json_end_object(json);
    return end;
}

void json_write_row(const struct table *table, const struct cell *cells)
{
    struct json line = {.out = table->out};
    struct json *json = table->parent ? table->parent : &line;

    json_begin_object(json, table->key);
    if (table->write_first)
        table->write_first(json, table->first_context);
    for (size_t i = 0; i < table->shown_count;) {
        const struct column *column = &table->columns[table->shown[i]];
        const char *dot = strchr(column->name, '.');

        if (dot)
            i = write_group(json, table, cells, i, (size_t)(dot + 1 - column->name));
        else
            json_write_cell(json, column->name, column, &cells[table->shown[i++]]);
    }
    json_end_object(json);
    if (!table->parent)
        json_end_line(json);
}
