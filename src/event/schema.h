/* kinds.def as data, for code that treats every kind of event alike. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "event/event.h"

enum field_type {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_ENUM,
    FIELD_FLAGS,
    FIELD_TOKEN, /* a kernel address in the ring, which capture replaces */
    FIELD_DEVICE,
    FIELD_THREAD,
    FIELD_FILE,
    FIELD_STRING,  /* a char array padded with NULs, which it may lack when full */
    FIELD_TEXT,    /* this and those below are a struct blob */
    FIELD_BYTES,   /* shown in hex */
    FIELD_SYMBOLS, /* kernel addresses in the ring; from capture on, names joined by ';' */
};

struct field {
    const char *name;
    uint8_t type;
    uint8_t offset; /* within struct event */
    uint8_t size;
    const struct names *names; /* for FIELD_ENUM and FIELD_FLAGS */
};

enum event_role {
    ROLE_LISTED,
    ROLE_LINK,
    ROLE_NAME,
};

enum {
    MAX_FIELDS = 16
};

struct kind {
    const char *name;
    const char *action; /* blktrace's, or NULL */
    uint8_t layer;
    uint8_t role;
    struct field fields[MAX_FIELDS + 1]; /* up to one without a name */
};

extern const struct kind event_kinds[EVENT_KIND_COUNT];

/* Whether a recording of these layers and actions would hold the kind. */
bool kind_is_chosen(enum event_kind kind, uint32_t layers, uint32_t actions);

/* Whether events of any kind may be missing from its time up to gap_end_ns(). */
static inline bool event_is_gap(const struct event *event)
{
    return event->kind == EVENT_LOST &&
           (event->lost.reason == LOSS_RING_FULL || event->lost.reason == LOSS_DAMAGE ||
            (event->lost.reason == LOSS_PROBE_SKIPPED && event->lost.duration_ns));
}

static inline uint64_t gap_end_ns(const struct event *gap)
{
    return gap->time_ns + (gap->lost.duration_ns & INT64_MAX) + 1;
}

static inline bool event_is_mark(const struct event *event)
{
    return event->kind == EVENT_MARK || event->kind == EVENT_SPAN_BEGIN ||
           event->kind == EVENT_SPAN_END;
}

static inline bool field_is_blob(const struct field *field)
{
    return field->type >= FIELD_TEXT;
}

static inline const struct blob *field_blob(const struct event *event, const struct field *field)
{
    return (const struct blob *)((const char *)event + field->offset);
}

/* For the types before FIELD_STRING. A signed value is extended to 64 bits. */
static inline uint64_t field_get(const struct event *event, const struct field *field)
{
    unsigned unused_bits = 64 - 8 * field->size;
    uint64_t value = 0;

    memcpy(&value, (const char *)event + field->offset, field->size);
    if (field->type == FIELD_SIGNED)
        return (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
    return value;
}

static inline void field_set(struct event *event, const struct field *field, uint64_t value)
{
    memcpy((char *)event + field->offset, &value, field->size);
}

static inline struct blob blob_of(const char *text)
{
    return (struct blob){text, (uint32_t)strlen(text)};
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are read by their low bytes");
