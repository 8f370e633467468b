/* What a bio or a request says of itself. */
#pragma once

#include "bpf/include/origin.h"

enum {
    STABLE_FLAGS = (BLOCK_NOWAIT << 1) - 1,
    ERROR_IO = 5,
    PRIORITY_CLASS_SHIFT = 13,
};

_Static_assert(OP_WRITE == OP_READ + 1, "as in the kernel");

static __always_inline int32_t status_error(u32 status)
{
    u32 error = status < sizeof(config.errnos) ? config.errnos[status & 31] : ERROR_IO;

    return -(int32_t)error;
}

static __always_inline u32 stable_flags(u32 flags)
{
    return (flags >> REQ_FIRST_STABLE_FLAG) & STABLE_FLAGS;
}

/* A read or a write of some bytes. */
static __always_inline bool is_transfer(u32 flags, u32 bytes)
{
    return bytes && !(flags & REQ_OP_BITS & ~REQ_OP_WRITE);
}

static __always_inline u32 transfer_op(u32 flags)
{
    return OP_READ + (flags & REQ_OP_WRITE);
}

static __always_inline void describe_operation(struct block_event *block, u32 flags, u32 bytes)
{
    u32 ours = stable_flags(flags);

    if (__builtin_expect(is_transfer(flags, bytes), true)) {
        block->op = transfer_op(flags);
        block->flags = ours;
        return;
    }

    u32 op = config.ops[flags & (sizeof(config.ops) - 1)];

    if (op == OP_WRITE && !bytes) {
        op = OP_FLUSH;
        ours |= BLOCK_EMPTY;
    } else if (op == OP_PASSTHROUGH && (flags & 1)) {
        ours |= BLOCK_DATA_OUT;
    }
    block->op = op;
    block->flags = ours;
    if (op == OP_FLUSH || op == OP_PASSTHROUGH)
        block->sector = NO_SECTOR;
}

static __always_inline u32 bio_cgroup(struct cpu_notes *notes, const struct bio *bio)
{
    if (!bpf_core_field_exists(bio->bi_blkg))
        return 0;

    const struct blkcg *blkcg = bio->bi_blkg->blkcg;
    u64 serial = (u32)blkcg->css.serial_nr;
    u64 known = ONCE(notes->blkcg);

    if (known >> 32 == serial)
        return (u32)known;

    u64 cgroup = name_cgroup((u64)PROBE(blkcg, css.cgroup));

    if (!(cgroup & CGROUP_UNNAMED))
        ONCE(notes->blkcg) = serial << 32 | cgroup;
    return (u32)cgroup;
}

/* The bio that a piece was cut from, or zero. */
static __always_inline u64 chained_to(const struct bio *bio)
{
    return route_of(address_of(bio->bi_end_io))->role == ROUTE_CHAINED ? (u64)bio->bi_private : 0;
}
