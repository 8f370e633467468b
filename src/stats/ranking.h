/* Keeps the items with the largest keys. Of equal keys, the earlier stays. */
#pragma once

#include "base/heap.h"

/* Set the first two; the rest starts zeroed. */
struct ranking {
    size_t limit;
    size_t item_size;
    uint64_t admitted;
    struct heap ranks; /* until it is sorted */
};

static inline bool ranking_admits(const struct ranking *ranking, uint64_t key)
{
    return ranking->ranks.count < ranking->limit ||
           (ranking->limit && key > ranking->ranks.items[0].key);
}

/* For a key that is admitted: the item to fill in. */
void *ranking_insert(struct ranking *ranking, uint64_t key);

/* Largest first. Nothing may be inserted afterwards. */
void ranking_sort(struct ranking *ranking);
void ranking_free(struct ranking *ranking);
