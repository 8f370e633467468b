/* Takes pieces off a stretch of text. Each function skips blanks first, and moves only on success.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "event/event.h"

struct scan {
    const char *next;
    const char *end;
};

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline size_t scan_size(struct scan scan)
{
    return (size_t)(scan.end - scan.next);
}

static inline struct blob scan_blob(struct scan scan)
{
    return (struct blob){scan.next, (uint32_t)scan_size(scan)};
}

static inline bool scan_is(struct scan scan, const char *text)
{
    return scan_size(scan) == strlen(text) && memcmp(scan.next, text, strlen(text)) == 0;
}

static inline void scan_blanks(struct scan *scan)
{
    while (scan->next < scan->end && is_blank(*scan->next))
        scan->next++;
}

static inline void scan_trim(struct scan *scan)
{
    scan_blanks(scan);
    while (scan->next < scan->end && is_blank(scan->end[-1]))
        scan->end--;
}

static inline bool scan_done(struct scan scan)
{
    scan_blanks(&scan);
    return scan.next == scan.end;
}

static inline bool scan_text(struct scan *scan, const char *text)
{
    struct scan rest = *scan;

    scan_blanks(&rest);
    if (scan_size(rest) < strlen(text) || memcmp(rest.next, text, strlen(text)) != 0)
        return false;
    scan->next = rest.next + strlen(text);
    return true;
}

static inline bool scan_has(struct scan scan, const char *text)
{
    return memmem(scan.next, scan_size(scan), text, strlen(text));
}

bool scan_is_made_of(struct scan scan, const char *characters);

/* Up to the next blank; empty at the end. */
struct scan scan_word(struct scan *scan);

/* The same, from the end. */
struct scan scan_last_word(struct scan *scan);

/* Gives what comes before `text`, and moves past it. */
bool scan_until(struct scan *scan, const char *text, struct scan *before);

/* All fail on overflow. */
static inline bool scan_decimal(struct scan *scan, uint64_t *value)
{
    struct scan rest = *scan;
    uint64_t sum = 0;

    scan_blanks(&rest);
    if (rest.next == rest.end || !is_digit(*rest.next))
        return false;
    for (; rest.next < rest.end && is_digit(*rest.next); rest.next++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *rest.next - '0', &sum))
            return false;
    *scan = rest;
    *value = sum;
    return true;
}

static inline bool scan_u32(struct scan *scan, uint32_t *value)
{
    struct scan rest = *scan;
    uint64_t wide;

    if (!scan_decimal(&rest, &wide) || wide > UINT32_MAX)
        return false;
    *scan = rest;
    *value = (uint32_t)wide;
    return true;
}

bool scan_hex(struct scan *scan, uint64_t *value);    /* with or without "0x" */
bool scan_integer(struct scan *scan, int64_t *value); /* decimal with a sign, or hex after "0x" */

/* "12.000345". A comma may stand for the point. */
bool scan_seconds(struct scan *scan, uint64_t *ns);

/* "8,16" */
bool scan_device(struct scan *scan, uint32_t *device);

/* "12 00 ff", or "ARRAY[12, 00, ff]". Returns how many there are, up to `room`. */
size_t scan_bytes(struct scan *scan, uint8_t *bytes, size_t room);

/* The value of "name=" among fields written so, up to the next field. It may hold blanks. */
bool field_text(struct scan fields, const char *name, struct scan *value);
bool field_integer(struct scan fields, const char *name, int64_t *value);
bool field_u32(struct scan fields, const char *name, uint32_t *value);

/*
 * A thread's name, which may itself look like fields. `next` starts the field after it, if there is
 * one: " pid=". Leaves `fields` there.
 */
bool field_comm(struct scan *fields, const char *name, const char *next, struct scan *comm);
