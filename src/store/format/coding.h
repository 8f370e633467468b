/*
 * How a chunk stores an event: each field is predicted, and only a wrong prediction costs bytes.
 * All of this is part of the file format. Which field uses what is not: see rules.h.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/units.h"

/* An event's fields are coded in this order of their predictors. */
enum predictor {
    PREDICT_PREVIOUS, /* the field's value in the last event of the kind */
    PREDICT_THREAD,   /* a slot in the row of the event's thread */
    PREDICT_OBJECT,   /* a slot in the row of a token */
    PREDICT_EXTENT,   /* a sector, from operands that give a file and an offset in it */
    PREDICT_ELAPSED,  /* the time since the thread's last event, less the first operand */
    PREDICTOR_COUNT
};

enum coding {
    CODING_DELTA,      /* the difference from the prediction, less `shift` zero bits */
    CODING_PLAIN,      /* the value */
    CODING_NOISY,      /* the difference, with its lowest byte in another column */
    CODING_DICTIONARY, /* the place of a value that was seen before */
    CODING_TEXT,       /* never predicted: the change bit says that it is not empty */
    CODING_COUNT
};

struct field_rule {
    uint8_t predictor;
    uint8_t coding;
    uint8_t shift;
    uint8_t slot;        /* that the predictor reads */
    uint8_t thread_slot; /* where the value is kept for later events; zero for nowhere */
    uint8_t object_slot;
    uint8_t operands[2]; /* other fields */
};

/* Chooses an object's row by a field that holds its token. */
struct row_rule {
    uint8_t table;
    uint8_t key;
};

/* A kind's columns in a chunk. */
enum column_index {
    COLUMN_TIME,
    COLUMN_CPU,
    COLUMN_THREAD,
    COLUMN_NOISE,
    COLUMN_FIRST_FIELD
};

/* The bits of an event's change mask. A kind and a mask make a *shape*, which takes one byte. */
enum {
    CHANGED_CPU = 1 << 0,
    CHANGED_THREAD = 1 << 1,
    THREADLESS = 1 << 2,
    FIRST_FIELD_BIT = 3,
};

enum {
    FORMAT_MAX_KINDS = 256,
    FORMAT_MAX_FIELDS = 64 - FIRST_FIELD_BIT,
    SHAPE_NEW = 0, /* the shape is spelled out in another column */
    SHAPE_COUNT = 256,
    ROW_SLOTS = 8,
    SLOT_TIME = 0, /* of a thread's last event */
    THREAD_ROWS = 256,
    OBJECT_TABLES = 2,
    OBJECT_ROWS = 512,
    CPU_ROWS = 256,
    EXTENT_ROWS = 1024,
    DICTIONARY_MISS = 255, /* also the number of places */
};

/* What the writer and the reader both remember, within one chunk. */
struct field_predictor {
    uint64_t threads[THREAD_ROWS][ROW_SLOTS];
    uint64_t objects[OBJECT_TABLES][OBJECT_ROWS][ROW_SLOTS];
    uint64_t extents[EXTENT_ROWS];
    uint64_t dictionary[DICTIONARY_MISS];
    uint32_t running[CPU_ROWS];
};

/* Nothing depends on the time but by difference, so a chunk can be moved by its header alone. */
static inline void predictor_start(struct field_predictor *predictor, uint64_t first_ns)
{
    memset(predictor, 0, sizeof(*predictor));
    for (unsigned row = 0; row < THREAD_ROWS; row++)
        predictor->threads[row][SLOT_TIME] = first_ns;
}

static inline uint64_t *predictor_thread(struct field_predictor *predictor, uint32_t thread)
{
    return predictor->threads[thread % THREAD_ROWS];
}

static inline uint64_t *predictor_object(struct field_predictor *predictor, unsigned table,
                                         uint64_t token)
{
    return predictor->objects[table][token % OBJECT_ROWS];
}

/* A prediction is what `base` holds plus `distance`. */
struct prediction {
    uint64_t *base;
    uint64_t distance;
};

/*
 * The base is the sector where the file would start if it were all laid out like these 16 MiB of
 * it. A bio that names no file is taken to serve its thread's call, which is at `slot`.
 */
static inline struct prediction predictor_extent(struct field_predictor *predictor, uint64_t file,
                                                 uint64_t offset, const uint64_t *thread_row,
                                                 unsigned slot)
{
    if (UNLIKELY(!file)) {
        file = thread_row[slot];
        offset = thread_row[(slot + 1) % ROW_SLOTS];
    }
    return (struct prediction){&predictor->extents[(file + (offset >> 24)) % EXTENT_ROWS],
                               offset / SECTOR_BYTES};
}

static inline unsigned dictionary_place(uint64_t value)
{
    return (unsigned)((value * 0x9e3779b97f4a7c15ULL >> 32) * DICTIONARY_MISS >> 32);
}
