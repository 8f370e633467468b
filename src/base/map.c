#include "base/map.h"

#include "base/memory.h"

enum {
    INITIAL_CAPACITY = 16
};

static void map_grow(struct map *map)
{
    struct map grown = {
        .capacity = map->capacity ? map->capacity * 2 : INITIAL_CAPACITY,
        .count = map->count,
    };

    grown.entries = xcalloc(grown.capacity, sizeof(*grown.entries));
    map_for_each (entry, map)
        *map_probe(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count * 2 >= map->capacity)
        map_grow(map);

    struct map_entry *entry = map_probe(map, key);

    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;

    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_probe(map, key) - map->entries);
    void *value = map->entries[hole].value;

    if (!value)
        return NULL;
    /* Shifting the run back needs no tombstones, so a churning table stays fast. */
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t home = map_home(map, map->entries[next].key);

        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

void map_free_with_values(struct map *map)
{
    map_for_each (entry, map)
        free(entry->value);
    map_free(map);
}
