/* A growable set of small numbers. A zeroed one is empty; free it with vec_free(). */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct bitset {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

static inline bool bitset_has(const struct bitset *set, uint64_t number)
{
    return number / 64 < set->count && (set->items[number / 64] >> number % 64 & 1);
}

static inline void bitset_put(struct bitset *set, uint64_t number, bool present)
{
    while (set->count <= number / 64)
        vec_push(set, 0);
    set->items[number / 64] &= ~(1ULL << number % 64);
    set->items[number / 64] |= (uint64_t)present << number % 64;
}
