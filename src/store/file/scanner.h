/* Finds the intact frames in a stream of bytes, in one pass and without seeking. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "store/format/bytes.h"
#include "store/format/frame.h"

struct scanner {
    int fd;
    VEC(uint8_t) buffer;
    size_t position; /* in the buffer */
    uint64_t passed_bytes;
    uint64_t skipped_bytes; /* those passed that were in no intact frame */
    bool at_end;
};

/* `start` holds the bytes already read from `fd`. */
void scanner_init(struct scanner *scanner, int fd, const void *start, size_t start_size);
void scanner_free(struct scanner *scanner);

/* Gives the next `size` bytes, or fewer at the end, without passing them. */
int scanner_peek(struct scanner *scanner, size_t size, struct cursor *bytes, struct error *error);

/* Passes bytes that were peeked at. */
void scanner_pass(struct scanner *scanner, size_t size);

/* Returns 1 with a payload that is borrowed until the next call, or 0 at the end. */
int scanner_next(struct scanner *scanner, struct frame_header *header, struct cursor *payload,
                 struct error *error);

/* Whether more input, or its end, comes within so many milliseconds. */
bool scanner_has_input(const struct scanner *scanner, int wait_ms);
