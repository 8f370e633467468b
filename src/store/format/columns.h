/* The columns of a chunk while it is being built, and their compression into a frame. */
#pragma once

#include <stdbool.h>

#include "store/format/frame.h"

/* A zeroed one is empty. */
struct stored_column {
    uint8_t *next;
    uint8_t *start;
    uint8_t *end;
};

static inline size_t column_size(const struct stored_column *column)
{
    return (size_t)(column->next - column->start);
}

void column_grow(struct stored_column *column, size_t room);

/* Makes room for so many more bytes. */
static inline void column_reserve(struct stored_column *column, size_t room)
{
    if ((size_t)(column->end - column->next) < room)
        column_grow(column, room);
}

void column_append(struct stored_column *column, const void *bytes, size_t size);

void column_free(struct stored_column *column);

enum column_content {
    HOLDS_SHAPES,
    HOLDS_NUMBERS,
    HOLDS_NOISE,
    HOLDS_TEXT,
    COLUMN_CONTENT_COUNT
};

/* Joins columns into a frame's payload. */
struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer);

void packer_add(struct packer *packer, const void *column, size_t size,
                enum column_content content);

/* Fills in the header's sizes, and starts anew. */
struct frame *packer_finish(struct packer *packer, struct frame_header header);
