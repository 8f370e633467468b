/* A record for each device, process or file that needs one, found by the entity's index. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct by_index {
    VEC(void *) slots;
    VEC(void *) records; /* without gaps; the owner may sort it */
};

void *by_index_add(struct by_index *table, size_t index, size_t record_size);

/* A new record is zeroed. */
static inline void *by_index_get(struct by_index *table, size_t index, size_t record_size)
{
    if (LIKELY(index < table->slots.count && table->slots.items[index]))
        return table->slots.items[index];
    return by_index_add(table, index, record_size);
}

/* Asks memory for the start of a record, if there is one. */
static ALWAYS_INLINE void by_index_fetch(const struct by_index *table, size_t index, size_t size)
{
    if (index < table->slots.count && table->slots.items[index])
        fetch_early(table->slots.items[index], size);
}

void by_index_free(struct by_index *table);
