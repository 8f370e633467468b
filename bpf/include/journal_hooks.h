/* The programs that see a journal get work and commit it. */
#pragma once

#include "bpf/include/ring.h"

enum {
    JOURNAL_BLOCK_BYTES = 4096
};

/* The object that includes this says what becomes of it. */
static __always_inline void send_journal_event(enum event_kind kind, u32 filesystem, u32 bytes);

static __always_inline u64 module_field(u64 object, enum module_offset field)
{
    return shared.offsets[field] < 0 ? 0 : object + shared.offsets[field];
}

/* A block that is already in the transaction is not counted again. */
SEC("raw_tp/jbd2_handle_stats")
int jbd2_work(u64 *context)
{
    int dirtied_blocks = (int)context[7];

    /* The worker that ends a write seldom adds a block, but calls wait for it: this names it. */
    if (dirtied_blocks > 0 || (!dirtied_blocks && bpf_get_current_task_btf()->flags & PF_WQ_WORKER))
        send_journal_event(EVENT_JOURNAL_WORK, (u32)context[0],
                           (u32)dirtied_blocks * JOURNAL_BLOCK_BYTES);
    return 0;
}

SEC("raw_tp/jbd2_start_commit")
int jbd2_commit(u64 *context)
{
    u64 device = read_word(module_field(context[0], OFFSET_JOURNAL_FS_DEV));

    send_journal_event(EVENT_JOURNAL_COMMIT, PROBE((struct block_device *)device, bd_dev), 0);
    return 0;
}

/* What a transaction has used of its reservation is what it added to the log. */
static __always_inline void send_xfs_work(u64 log, u64 ticket)
{
    int used = (int)(read_int(module_field(ticket, OFFSET_TICKET_RESERVED)) -
                     read_int(module_field(ticket, OFFSET_TICKET_LEFT)));

    if (used <= 0)
        return;

    u64 mount = read_word(module_field(log, OFFSET_XLOG_MOUNT));
    u64 super = read_word(module_field(mount, OFFSET_XFS_MOUNT_SUPER));

    send_journal_event(EVENT_JOURNAL_WORK, PROBE((struct super_block *)super, s_dev), (u32)used);
}

SEC("raw_tp/xfs_log_ticket_ungrant")
int xfs_last_work(u64 *context)
{
    send_xfs_work(context[0], context[1]);
    return 0;
}

SEC("raw_tp/xfs_log_ticket_regrant")
int xfs_rolling_work(u64 *context)
{
    send_xfs_work(context[0], context[1]);
    return 0;
}
