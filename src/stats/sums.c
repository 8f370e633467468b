#include "stats/sums.h"

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 4
};

/* The key's entry, or the free one where it would go. */
static inline struct keyed_sum *probe(const struct sums *sums, uint64_t key)
{
    size_t mask = sums->capacity - 1;
    size_t index = hash_of_key(key) & mask;

    while (sums->entries[index].key != key && sums->entries[index].key)
        index = (index + 1) & mask;
    return &sums->entries[index];
}

static RARELY_CALLED void grow(struct sums *sums)
{
    struct sums old = *sums;

    sums->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    sums->entries = xcalloc(sums->capacity, sizeof(*sums->entries));
    sums_for_each (entry, &old)
        *probe(sums, entry->key) = *entry;
    free(old.entries);
}

uint64_t *sums_at(struct sums *sums, uint64_t key)
{
    if (UNLIKELY(2 * sums->count >= sums->capacity))
        grow(sums);

    struct keyed_sum *entry = probe(sums, key);

    sums->count += !entry->key;
    entry->key = key;
    return &entry->amount;
}

void sums_settle(struct sums *sums)
{
    if (sums->latest.key)
        *sums_at(sums, sums->latest.key) += sums->latest.amount;
    sums->latest = (struct keyed_sum){0};
}

void sums_free(struct sums *sums)
{
    free(sums->entries);
    *sums = (struct sums){0};
}
