/* What the numbers in SCSI and NVMe commands stand for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct code {
    uint16_t number;
    const char *name;
};

/* In ascending order. */
struct codes {
    const struct code *items;
    size_t count;
};

#define CODES(name, ...)                                     \
    static const struct code name##_items[] = {__VA_ARGS__}; \
    const struct codes name = {name##_items, sizeof(name##_items) / sizeof(struct code)}

/* NULL for a number that has no name. */
const char *code_name(const struct codes *codes, unsigned number);

/* Ignores case. */
bool code_named(const struct codes *codes, const char *name, size_t length, uint16_t *number);

/* The part of the medium that a command is about, in the device's own blocks. */
struct block_range {
    uint64_t lba;
    uint32_t blocks;
    bool is_known;
};
