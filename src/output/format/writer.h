/* Buffered output. The first failure is kept and the rest is dropped, so callers check once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
    WRITER_BUFFER_BYTES = 1 << 16
};

struct writer {
    char *next;
    int fd;
    int error; /* zero or a negative errno */

    /* How text for people may look; see terminal_adapt(). */
    bool colour;
    bool unicode;
    unsigned columns;

    char buffer[WRITER_BUFFER_BYTES];
};

/* Borrows `fd`. */
void writer_init(struct writer *writer, int fd);

/* Returns `error`. */
int writer_flush(struct writer *writer);

/* Room for `size` bytes, at most a buffer's. Set `next` to the end of what was put there. */
static inline char *writer_reserve(struct writer *writer, size_t size)
{
    if (UNLIKELY((size_t)(writer->buffer + WRITER_BUFFER_BYTES - writer->next) < size))
        writer_flush(writer);
    return writer->next;
}

/* These write as they are told. Names from a trace go through output/format/escape.h instead. */

static inline void write_char(struct writer *writer, char character)
{
    char *out = writer_reserve(writer, 1);

    *out = character;
    writer->next = out + 1;
}

void write_bytes(struct writer *writer, const void *data, size_t size);

/* For the program's own words, which are far shorter than the buffer. */
static inline void write_literal(struct writer *writer, const char *text)
{
    size_t size = strlen(text);

    writer->next = mempcpy(writer_reserve(writer, size), text, size);
}

void write_spaces(struct writer *writer, size_t count);
void write_unsigned(struct writer *writer, uint64_t value);
void write_signed(struct writer *writer, int64_t value);
void write_hex(struct writer *writer, const void *data, size_t size);
