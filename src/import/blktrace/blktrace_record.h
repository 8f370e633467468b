/* Reads one of blktrace's records, of either version and byte order. */
#pragma once

#include <string.h>

#include "event/blktrace.h"
#include "import/input/stream.h"
#include "import/join/window.h"

struct record {
    struct blktrace_record fields; /* in this machine's order; `action` is its low half */
    uint32_t categories;
    uint32_t size; /* with the payload, which is at its end */
    bool swapped;
};

bool record_is_recognised(const char *start, size_t size);

/* False when no record starts there. `size` may be more than is at hand. */
bool record_decode(const char *start, size_t available, struct record *record);

/* How much to skip where no record starts: one byte, or a whole run of zeros. */
size_t record_distance(const char *start, size_t available);

bool record_seek(struct stream *stream, struct record *record, struct window *window);

/*
 * Decodes the next record and leaves it at `stream->next`. Damage is reported and skipped. False at
 * the end.
 */
static inline bool record_peek(struct stream *stream, struct record *record, struct window *window)
{
    if (UNLIKELY(stream_available(stream) < sizeof(record->fields)))
        return record_seek(stream, record, window);
    memcpy(&record->fields, stream->next, sizeof(record->fields));
    record->categories = record->fields.action >> BLKTRACE_CATEGORY_SHIFT;
    record->size = sizeof(record->fields) + record->fields.payload_size;
    record->swapped = false;
    return LIKELY(record->fields.magic == BLKTRACE_MAGIC &&
                  record->size <= stream_available(stream) &&
                  record->fields.cpu < MAX_IMPORTED_CPUS) ||
           record_seek(stream, record, window);
}

/* Without the cgroup's id. */
static inline struct blob record_payload(const struct record *record, const char *start)
{
    uint32_t size = record->fields.payload_size;

    if (record->fields.action & BLKTRACE_HAS_CGROUP)
        size -= MIN(size, sizeof(uint64_t));
    return (struct blob){start + record->size - size, size};
}
