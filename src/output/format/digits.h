/* Numbers as text, without printf. Each function returns the end of what it wrote. */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    MAX_DIGITS = 20
};

extern const char digit_pairs[200];
extern const uint64_t powers_of_ten[MAX_DIGITS];

static inline unsigned digit_count(uint64_t value)
{
    /* 1233 / 4096 is just above log10(2). */
    unsigned estimate = (64 - (unsigned)__builtin_clzll(value | 1)) * 1233 >> 12;

    return estimate + ((value | 1) >= powers_of_ten[estimate]);
}

/* Exactly `count` digits, with leading zeros. */
static inline char *put_digits(char *out, uint64_t value, unsigned count)
{
    char *next = out + count;

    for (; next - out >= 2; value /= 100) {
        next -= 2;
        memcpy(next, &digit_pairs[value % 100 * 2], 2);
    }
    if (next != out)
        *out = (char)('0' + value);
    return out + count;
}

static inline char *put_unsigned(char *out, uint64_t value)
{
    return put_digits(out, value, digit_count(value));
}

static inline char *put_hex_byte(char *out, uint8_t byte)
{
    *out++ = "0123456789abcdef"[byte >> 4];
    *out++ = "0123456789abcdef"[byte & 15];
    return out;
}
