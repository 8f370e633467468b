/* The memory that the summary's probes and capture share. It compiles for both. */
#pragma once

#include "event/summary.h"

enum {
    ROW_OP_BITS = 4,
    ROW_CGROUP_MASK = (1 << (32 - ROW_OP_BITS)) - 1,
    MAX_FOLLOWED = 32768,
    QUICK_SLOT_BITS = 8,
    QUICK_SLOTS = 1 << QUICK_SLOT_BITS,
    QUICK_STEPS = 8192, /* of the first bucket's limit: up to 4 MiB, and 65 ms */
};

/* A row's key is one word, which is the quickest to hash. The cgroup is zero in `device_rows`. */
static inline uint64_t row_key(uint32_t device, uint32_t op, uint32_t cgroup)
{
    return (uint64_t)device << 32 | cgroup << ROW_OP_BITS | op;
}

static inline uint32_t row_device(uint64_t key)
{
    return (uint32_t)(key >> 32);
}

static inline uint8_t row_op(uint64_t key)
{
    return key & ((1 << ROW_OP_BITS) - 1);
}

static inline uint32_t row_cgroup(uint64_t key)
{
    return (uint32_t)key >> ROW_OP_BITS;
}

/* The one slot of `quick_rows` that capture may give to a device's reads, or to its writes. */
static inline uint32_t quick_slot(uint32_t device, uint32_t writes)
{
    return (device * 0x61c88647U >> (32 - QUICK_SLOT_BITS)) ^ writes;
}

/* Fixed at load, so that the verifier removes what is not needed. */
struct summary_config {
    uint8_t quick_offsets[QUICK_STEPS]; /* of a bucket, by (value - 1) / the first limit */
    uint32_t quick_flags;               /* of these, a plain request has only `stamped_flag` */
    bool quick;                         /* neither of the next two is wanted */
    bool by_cgroup;
    bool device_time;
    bool devices_chosen; /* only those for which capture has made a row of reads are counted */
};
