/* The rows of `events`. */
#pragma once

#include "model/model.h"
#include "output/format/table.h"

enum {
    PIECE_BYTES = 64,
    PIECE_SLOT_BITS = 7,
};

/* All that a run of a block event's columns depends on. It has no padding. */
struct piece_key {
    char comm[COMM_SIZE];
    uint64_t numbers[2];
    char device[16];
};

/* Those columns as text. */
struct piece {
    struct piece_key key;
    uint32_t size; /* zero when the slot is empty */
    char text[PIECE_BYTES];
};

struct event_table {
    struct table table;
    struct piece middles[1 << PIECE_SLOT_BITS];
    struct piece ends[1 << PIECE_SLOT_BITS];
    uint8_t first_args[EVENT_KIND_COUNT];
};

void event_table_init(struct event_table *events, struct writer *out, enum table_format format);
void event_table_write(struct event_table *events, const struct model *model,
                       const struct event *event, const struct event_subject *subject);
