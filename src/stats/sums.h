/* Sums by a key that is not zero. A zeroed one is empty. */
#pragma once

#include "base/map.h"

struct keyed_sum {
    uint64_t key;
    uint64_t amount;
};

struct sums {
    struct keyed_sum *entries;
    uint32_t capacity; /* zero or a power of two */
    uint32_t count;

    /* Among many tables an entry is seldom in the cache, so it is fetched while this waits. */
    struct keyed_sum latest;
};

/* Brings the entries and their count up to date. Call it between adding and reading them. */
void sums_settle(struct sums *sums);

/* The key's sum, which starts at zero. It stays in place until another key comes. */
uint64_t *sums_at(struct sums *sums, uint64_t key);

static inline void sums_add(struct sums *sums, uint64_t key, uint64_t amount)
{
    if (key != sums->latest.key) {
        sums_settle(sums);
        sums->latest.key = key;
        if (sums->capacity)
            __builtin_prefetch(&sums->entries[hash_of_key(key) & (sums->capacity - 1)]);
    }
    sums->latest.amount += amount;
}

void sums_free(struct sums *sums);

#define sums_for_each(entry, sums)                                     \
    for (const struct keyed_sum *entry = (sums)->entries;              \
         entry && entry < (sums)->entries + (sums)->capacity; entry++) \
        if (entry->key)
