/* The functions of a program or a library, by address. Processes that run one file share these. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/map.h"

struct symbol_table;

/* A zeroed one is empty. */
struct symbol_cache {
    struct map tables;
    size_t symbols; /* in all of them */
};

/* From the module's file or its debug file. `identity` stands in for a missing build id. */
struct symbol_table *symbol_cache_table(struct symbol_cache *cache, Dwfl_Module *module,
                                        uint64_t identity);

/* Ends the life of every table. */
void symbol_cache_clear(struct symbol_cache *cache);

/* The function at `offset` from the module's start, named as in its source; or NULL. */
const char *symbol_table_find(struct symbol_table *table, uint64_t offset);
