/*
 * The container of a trace.dat, versions 6 and 7: trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5).
 * The kernel's descriptions of its events, which it holds, are left to libtraceevent.
 */
#pragma once

#include <event-parse.h>
#include <stdint.h>

#include "base/vec.h"

/* Untrusted bytes. Reading past the end gives nothing and sets `overrun`, to be checked later. */
struct dat_bytes {
    const char *next;
    size_t left;
    bool overrun;
};

/* The ring buffer pages of one CPU in one instance. */
struct dat_cpu {
    struct dat_bytes data;
    uint32_t number;
    uint32_t page_bytes;
    bool compressed;
    uint32_t chunks_left;
};

struct dat_file {
    struct tep_handle *tep;
    VEC(struct dat_cpu) cpus;
    struct dat_bytes whole;
    bool zlib; /* or else zstd, where something is compressed */
    uint32_t page_bytes;
    uint64_t offset_ns;       /* a negative one wraps */
    uint32_t tick_multiplier; /* zero when the clock counts nanoseconds */
    uint32_t tick_shift;
};

/* False if it is damaged. The bytes are borrowed. Close it either way. */
bool dat_file_open(struct dat_file *file, const char *bytes, size_t size);
void dat_file_close(struct dat_file *file);

/* The CPU's next pages, which may lie in `*memory`, a buffer to free. None at the end. */
struct dat_bytes dat_file_next_pages(const struct dat_file *file, struct dat_cpu *cpu,
                                     char **memory);

uint64_t dat_file_time_ns(const struct dat_file *file, uint64_t timestamp);
