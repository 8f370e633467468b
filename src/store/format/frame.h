/* A trace file is a signature and then frames. docs/trace-format.md specifies them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

#define TRACE_SIGNATURE "\x89iotrail"
#define FRAME_MARKER "\xf7\x1c\xa9\x5e"

enum {
    TRACE_SIGNATURE_BYTES = 8,
    FRAME_MARKER_BYTES = 4,
    FORMAT_MAJOR = 2, /* of a file with folded events, which earlier readers would leave out */
    FORMAT_MINOR = 0,
    PLAIN_FORMAT_MAJOR = 1, /* of any other */
    PLAIN_FORMAT_MINOR = 1,
    FRAME_MAX_BYTES = 16 << 20, /* of a payload, stored or unpacked */
    FRAME_MAX_EVENTS = 1 << 20,
};

enum frame_type {
    FRAME_DESCRIPTION = 1,
    FRAME_CHUNK = 2,
    FRAME_TRAILER = 3,
};

/* As on disk, in every version. */
struct frame_header {
    uint8_t marker[FRAME_MARKER_BYTES];
    uint8_t major;
    uint8_t minor;
    uint16_t type; /* enum frame_type */
    uint32_t stored_bytes;
    uint32_t unpacked_bytes;
    uint64_t events_before; /* in this file */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t payload_checksum;
    uint32_t event_count;
    uint32_t header_checksum;
};

_Static_assert(sizeof(struct frame_header) == 56, "the header has no padding");

/* One allocation, released with free(). */
struct frame {
    struct list_node node;
    struct frame_header header;
    uint8_t payload[];
};

/* Copies the payload, whose size the header gives. */
struct frame *frame_new(const struct frame_header *header, const void *payload);

/* Completes the header, once the frame's place in a file is known. */
void frame_seal(struct frame *frame, uint64_t events_before, bool is_folded);

static inline size_t frame_bytes(const struct frame *frame)
{
    return sizeof(frame->header) + frame->header.stored_bytes;
}

uint32_t frame_header_checksum(const struct frame_header *header);
bool frame_header_is_intact(const struct frame_header *header);
bool frame_payload_is_intact(const struct frame_header *header, const void *payload);
