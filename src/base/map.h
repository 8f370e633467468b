/* A flat hash table from integers to non-NULL pointers. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t capacity; /* zero or a power of two */
    size_t count;
};

static inline size_t hash_of_key(uint64_t key)
{
    return (size_t)(((key ^ (key >> 32)) * 0x9e3779b97f4a7c15ULL) >> 32);
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return hash_of_key(key) & (map->capacity - 1);
}

/* The key's entry, or the free one where it would go. The table must have a capacity. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);

    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : NULL;
}

/* Adds or replaces. */
void map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Frees the table, not the values, and leaves it empty. */
void map_free(struct map *map);

/* Frees the table, and each value with free(). */
void map_free_with_values(struct map *map);

/* The table must not change during the loop. */
#define map_for_each(entry, map)                                     \
    for (struct map_entry *entry = (map)->entries;                   \
         entry && entry < (map)->entries + (map)->capacity; entry++) \
        if (entry->value)
