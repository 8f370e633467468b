/* What a file says of itself: the trace_info, and the kinds, fields and rules of its chunks. */
#pragma once

#include "event/schema.h"
#include "event/source.h"
#include "store/format/bytes.h"
#include "store/format/coding.h"
#include "store/format/frame.h"

/* In a file, keys and operands are indexes of fields. */
struct stored_field {
    struct field_rule rule;
    const struct field *known; /* this release's field of that name, or NULL */
};

struct stored_kind {
    uint8_t known; /* this release's kind of that name, or EVENT_NONE */
    uint8_t field_count;
    struct row_rule recall;
    struct row_rule keep;
    struct stored_field fields[FORMAT_MAX_FIELDS];
};

struct description {
    struct trace_info info;
    unsigned kind_count;
    struct stored_kind kinds[FORMAT_MAX_KINDS];
};

/* Describes what this release's encoder writes. */
struct frame *description_frame(const struct trace_info *info);

/* Fills a zeroed description. False if the bytes break the format. */
bool description_parse(struct description *description, struct cursor bytes);

/* Whether the kind is stored just as this release would store it. */
bool stored_kind_is_own(const struct stored_kind *kind);
