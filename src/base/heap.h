/* A binary heap with the least entry first. A zeroed one is empty; free it with vec_free(). */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct heap_entry {
    uint64_t key;
    uint64_t tiebreak; /* orders equal keys */
    void *item;
};

struct heap {
    struct heap_entry *items;
    size_t count;
    size_t capacity;
};

static inline bool heap_precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key < b->key || (a->key == b->key && a->tiebreak < b->tiebreak);
}

static inline void heap_push(struct heap *heap, struct heap_entry entry)
{
    size_t hole = heap->count;

    vec_push(heap, entry);
    for (; hole && heap_precedes(&entry, &heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = entry;
}

static inline void heap_replace_first(struct heap *heap, struct heap_entry entry)
{
    struct heap_entry *items = heap->items;
    size_t count = heap->count;
    size_t hole = 0;

    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        child += child + 1 < count && heap_precedes(&items[child + 1], &items[child]);
        if (!heap_precedes(&items[child], &entry))
            break;
        items[hole] = items[child];
    }
    items[hole] = entry;
}

/* Gives the first entry another key, and moves it to its place. */
static inline void heap_rekey_first(struct heap *heap, uint64_t key)
{
    heap_replace_first(heap, (struct heap_entry){key, heap->items->tiebreak, heap->items->item});
}

static inline void heap_drop_first(struct heap *heap)
{
    heap_replace_first(heap, heap->items[--heap->count]);
}
