/* Names are any bytes at all. Here they become text that cannot steer what displays it. */
#pragma once

#include "output/format/writer.h"

enum escape_style {
    ESCAPE_TERMINAL,    /* control characters and bytes that are not UTF-8 become \xNN */
    ESCAPE_CSV,         /* the same, inside a quoted cell */
    ESCAPE_JSON,        /* inside a string */
    ESCAPE_JSON_IN_CSV, /* inside a string, inside a quoted cell */
    ESCAPE_LABEL,       /* as for a terminal, inside the quotes of a Prometheus label */
};

/* Returns how many characters were written. */
size_t write_escaped(struct writer *writer, const char *text, size_t size, enum escape_style style);

/* How many characters ESCAPE_TERMINAL would write. */
size_t escaped_width(const char *text, size_t size);

static inline size_t write_name(struct writer *writer, const char *name)
{
    return write_escaped(writer, name, strlen(name), ESCAPE_TERMINAL);
}
