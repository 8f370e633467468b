#include "output/format/escape.h"
#include "output/format/table_formats.h"

/* Spreadsheets run a cell that starts so, even after spaces. A tab or a return gets escaped. */
static bool looks_like_formula(const char *text, size_t size)
{
    size_t first = 0;

    while (first < size && text[first] == ' ')
        first++;
    return first < size && text[first] && strchr("=+-@", text[first]);
}

static void write_text_cell(struct writer *out, const char *text, size_t size)
{
    /* Some locales' spreadsheets split cells at semicolons. */
    bool quoted = memchr(text, ',', size) || memchr(text, '"', size) || memchr(text, ';', size);

    if (quoted)
        write_char(out, '"');
    if (looks_like_formula(text, size))
        write_char(out, '\'');
    write_escaped(out, text, size, ESCAPE_CSV);
    if (quoted)
        write_char(out, '"');
}

static void write_cell(struct writer *out, const struct column *column, const struct cell *cell)
{
    struct json json = {.out = out, .in_csv = true};

    if (cell->type == CELL_TEXT) {
        write_text_cell(out, cell->data, cell->size);
    } else if (cell->type == CELL_HEX) {
        write_hex(out, cell->data, cell->size);
    } else if (cell->type == CELL_NESTED) {
        write_char(out, '"');
        json_write_cell(&json, NULL, column, cell);
        write_char(out, '"');
    } else if (cell->type != CELL_NULL) {
        json_write_cell(&json, NULL, column, cell);
    }
}

void csv_write_headings(const struct table *table)
{
    for (size_t i = 0; i < table->shown_count; i++) {
        if (i)
            write_char(table->out, ',');
        write_literal(table->out, table->columns[table->shown[i]].name);
    }
    write_char(table->out, '\n');
}

void csv_write_row(const struct table *table, const struct cell *cells)
{
    for (size_t i = 0; i < table->shown_count; i++) {
        if (i)
            write_char(table->out, ',');
        write_cell(table->out, &table->columns[table->shown[i]], &cells[table->shown[i]]);
    }
    write_char(table->out, '\n');
}
