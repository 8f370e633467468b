/* Text rows piece by piece, for a caller that reuses the pieces that repeat. */
#pragma once

#include "base/units.h"
#include "output/format/digits.h"
#include "output/format/table_types.h"

enum {
    CELL_ROOM = 2 * MAX_COLUMN_WIDTH + MAX_DIGITS + 16,
    ROW_ROOM = MAX_COLUMNS * CELL_ROOM, /* for all the cells of bounded length */
};

/* The cells from `first` up to `end`, each followed by a space. */
void text_write_cells(const struct table *table, const struct cell *cells, size_t first,
                      size_t end);

static inline void text_trim_row(struct writer *writer)
{
    char *out = writer->next;

    while (out > writer->buffer && out[-1] == ' ')
        out--;
    writer->next = out;
}

/* Filling a fixed length is one store; what follows overwrites the excess. */
static inline char *put_padding(char *out, int count)
{
    memset(out, ' ', MAX_COLUMN_WIDTH);
    return out + MAX(count, 0);
}

static inline char *put_integer(char *out, uint64_t value, int width)
{
    unsigned count = digit_count(value);

    return put_digits(put_padding(out, width - (int)count), value, count);
}

static inline char *put_decimal(char *out, uint64_t whole, uint64_t fraction, unsigned decimals,
                                int width)
{
    out = put_integer(out, whole, width - 1 - (int)decimals);
    *out++ = '.';
    return put_digits(out, fraction, decimals);
}

static inline char *put_moment(char *out, uint64_t ns, int width)
{
    return put_decimal(out, ns / NS_PER_S, ns % NS_PER_S, 9, width);
}
