/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include "base/map.h"
#include "capture/stacks/code_map.h"

struct jit_function {
    uint64_t start;
    uint64_t size;
    char *name;
};

/* A zeroed one is empty. */
struct jit_map {
    uint32_t own_pid; /* as the process knows itself; the caller's to set */
    VEC(struct jit_function) functions;
    struct map found; /* names by address */
    long bytes_read;
};

/* Reads what has been added to the file since the last time. */
void jit_map_refresh(struct jit_map *jit, const struct code_map *code);

/* NULL if it has no function there. */
const char *jit_map_find(struct jit_map *jit, uint64_t address);
void jit_map_free(struct jit_map *jit);
