/* Unwinds and names the stacks of the processes that share a code map, with libdw. */
#pragma once

#include "capture/stacks/code_map.h"
#include "capture/stacks/symbols.h"

enum {
    MAX_FRAMES = 96
};

struct backtrace {
    uint32_t depth;
    bool complete;                  /* it reached the thread's first function */
    uint64_t addresses[MAX_FRAMES]; /* each within its calling instruction; innermost first */
};

struct unwinder;

/* Takes over `map`. `symbols` is borrowed, and must not be cleared before the unwinder is freed. */
struct unwinder *unwinder_new(const struct code_map *map, struct symbol_cache *symbols);
void unwinder_free(struct unwinder *unwinder);

const struct code_map *unwinder_map(const struct unwinder *unwinder);

/* `stack` is the sample's. The result lasts until the next call. */
const struct backtrace *unwinder_unwind(struct unwinder *unwinder,
                                        const struct stack_sample *sample, const char *stack);

struct code_place {
    const char *function; /* either may be NULL */
    const char *file;     /* without its folder */
    bool in_elf;          /* or else a JIT may have made it */
    uint64_t offset;      /* in the file, as addr2line takes it */
};

struct code_place unwinder_locate(struct unwinder *unwinder, uint64_t address);
