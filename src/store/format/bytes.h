/* Variable-length integers: seven bits to a byte, lowest first, the top bit set on all but the
 * last. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
    VARINT_MAX_BYTES = 10
};

/* Returns the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

/* Reads VARINT_MAX_BYTES at most, and moves `*in` past them. */
static inline uint64_t varint_get(const uint8_t **in)
{
    const uint8_t *next = *in;
    uint64_t value = *next++;

    if (value >= 0x80) {
        uint64_t byte = value;

        value &= 0x7f;
        for (unsigned shift = 7; byte >= 0x80 && shift < 64; shift += 7) {
            byte = *next++;
            value |= (byte & 0x7f) << shift;
        }
    }
    *in = next;
    return value;
}

/* Untrusted bytes. Reading past the end gives zeros and sets `overrun`, to be checked later. */
struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool overrun;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    if (LIKELY(cursor->next < cursor->end))
        return *cursor->next++;
    cursor->overrun = true;
    return 0;
}

/* The next `size` bytes, or none if there are fewer. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;

    if (size <= (uint64_t)(cursor->end - start))
        cursor->next += size;
    else
        cursor->overrun = true;
    return (struct cursor){start, cursor->next};
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint8_t padded[VARINT_MAX_BYTES] = {0};
    const uint8_t *next = padded;

    memcpy(padded, cursor->next, MIN(cursor_left(cursor), sizeof(padded)));

    uint64_t value = varint_get(&next);

    cursor_take(cursor, (uint64_t)(next - padded));
    return value;
}

/* A run of bytes that follows its length. */
static inline struct cursor cursor_text(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}

/* Maps 0, -1, 1, -2 ... to 0, 1, 2, 3 ..., so that a small difference makes a short varint. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (uint64_t)((int64_t)difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}
