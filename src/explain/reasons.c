#include "explain/reasons.h"

#include <string.h>

struct frame_rule {
    const char *prefix;
    enum reason reason;
};

/*
 * Several names stand for each wait, since any of them may have been inlined. Plain waits for
 * I/O are left out on purpose: a slow disk, a slow dm target and a cgroup's limit look alike here.
 */
static const struct frame_rule frame_rules[] = {
    {"jbd2_log_wait_commit", REASON_COMMIT},
    {"jbd2_complete_transaction", REASON_COMMIT},
    {"jbd2_journal_force_commit", REASON_COMMIT},
    {"__jbd2_journal_force_commit", REASON_COMMIT},
    {"jbd2_fc_", REASON_COMMIT},
    {"ext4_fc_commit", REASON_COMMIT},
    {"wait_transaction_", REASON_COMMIT},
    {"do_get_write_access", REASON_COMMIT},
    {"__jbd2_log_wait_for_space", REASON_JOURNAL_ROOM},
    {"jbd2_log_do_checkpoint", REASON_JOURNAL_ROOM},
    {"add_transaction_credits", REASON_COMMIT},
    {"start_this_handle", REASON_COMMIT},
    {"jbd2_journal_stop", REASON_COMMIT},
    {"jbd2_journal_wait_updates", REASON_HANDLES},
    {"xlog_grant_head_", REASON_JOURNAL_ROOM},
    {"xlog_wait_on_iclog", REASON_LOG_WRITE},
    {"xlog_cil_force", REASON_LOG_WRITE},
    {"xlog_cil_push_", REASON_LOG_WRITE},
    {"xlog_cil_commit", REASON_LOG_WRITE},
    {"xlog_force_lsn", REASON_LOG_WRITE},
    {"xlog_state_get_iclog_space", REASON_LOG_WRITE},
    {"xfs_log_force", REASON_LOG_WRITE},
    {"xfs_iunpin_wait", REASON_LOG_WRITE},
    {"xfs_buf_wait_unpin", REASON_LOG_WRITE},
    {"wait_log_commit", REASON_TRANSACTION},
    {"wait_for_writer", REASON_TRANSACTION},
    {"wait_for_commit", REASON_TRANSACTION},
    {"wait_current_trans", REASON_TRANSACTION},
    {"btrfs_commit_transaction", REASON_TRANSACTION},

    {"balance_dirty_pages", REASON_DIRTY_LIMIT},
    {"try_to_free_", REASON_RECLAIM},
    {"do_try_to_free_pages", REASON_RECLAIM},
    {"reclaim_throttle", REASON_RECLAIM},
    {"throttle_direct_reclaim", REASON_RECLAIM},
    {"mem_cgroup_handle_over_high", REASON_RECLAIM},
    {"__mem_cgroup_handle_over_high", REASON_RECLAIM},
    {"try_to_compact_pages", REASON_RECLAIM},

    {"wbt_wait", REASON_WBT},
    {"__wbt_wait", REASON_WBT},
    {"ioc_rqos_throttle", REASON_IO_COST},
    {"blkcg_iolatency_throttle", REASON_IO_COST},
    {"blkcg_maybe_throttle", REASON_IO_COST},
    {"blk_mq_get_tag", REASON_TAG},
    {"__bio_queue_enter", REASON_QUEUE_FROZEN},
    {"blk_queue_enter", REASON_QUEUE_FROZEN},

    {"inode_dio_wait", REASON_DIRECT_DRAIN},
    {"__inode_dio_wait", REASON_DIRECT_DRAIN},
    {"percpu_rwsem_wait", REASON_FROZEN},
    {"__percpu_down_read", REASON_FROZEN},

    {"wb_wait_for_completion", REASON_DELEGATED},
    {"inode_wait_for_writeback", REASON_DELEGATED},
    {"__inode_wait_for_writeback", REASON_DELEGATED},
    {"__flush_work", REASON_DELEGATED},
    {"flush_work", REASON_DELEGATED},
    {"xfs_btree_split", REASON_DELEGATED},

    {"rpc_", REASON_NFS},
    {"__rpc_", REASON_NFS},
    {"nfs", REASON_NFS},
    {"request_wait_answer", REASON_FUSE},
    {"fuse_", REASON_FUSE},
    {"__fuse_", REASON_FUSE},
    {"p9_", REASON_NETWORK_FS},
    {"v9fs_", REASON_NETWORK_FS},
    {"cifs_", REASON_NETWORK_FS},
    {"smb2_", REASON_NETWORK_FS},
    {"ceph_", REASON_NETWORK_FS},
    {"pipe_", REASON_PIPE},
    {"anon_pipe_", REASON_PIPE},
    {"sk_stream_wait_", REASON_SOCKET},
    {"sk_wait_data", REASON_SOCKET},
    {"sock_alloc_send_pskb", REASON_SOCKET},
    {"unix_stream_", REASON_SOCKET},
    {"msleep", REASON_TIMER},
    {"usleep_range", REASON_TIMER},
};

/* What a contended lock is, going by the function that wanted it. */
static const char *const file_lock_takers[] = {
    "ext4_buffered_write_iter",
    "ext4_file_write_iter",
    "ext4_dio_",
    "ext4_file_read_iter",
    "xfs_ilock",
    "btrfs_inode_lock",
    "do_truncate",
    "ext4_fallocate",
    "generic_file_write_iter",
    "__fdget_pos",
    "fdget_pos",
};

#define STAGE_OF(id, stage, words) STAGE_##stage,
#define WORDS_OF(id, stage, words) words,

enum stage reason_stage(enum reason reason)
{
    static const enum stage stages[] = {REASONS(STAGE_OF)};

    return stages[reason];
}

const char *reason_words(enum reason reason)
{
    static const char *const words[] = {REASONS(WORDS_OF)};

    return words[reason];
}

static bool starts_with(const char *text, const char *prefix)
{
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool thread_is_jbd2(const struct thread *thread)
{
    return thread && starts_with(thread->comm, "jbd2/");
}

static const char *next_frame(const char *frame)
{
    const char *separator = strchr(frame, ';');

    return separator ? separator + 1 : NULL;
}

/* A commit or reclaim is what the call waits for, whatever that in turn is waiting for. */
static bool outranks(enum reason reason)
{
    return reason_stage(reason) == STAGE_JOURNAL || reason_stage(reason) == STAGE_MEMORY;
}

static enum reason reason_of_stack(const struct stack *stack)
{
    enum reason innermost = REASON_UNKNOWN;

    for (const char *frame = stack ? stack->frames : NULL; frame; frame = next_frame(frame))
        for (size_t i = 0; i < ARRAY_SIZE(frame_rules); i++) {
            if (!starts_with(frame, frame_rules[i].prefix))
                continue;
            if (outranks(frame_rules[i].reason))
                return frame_rules[i].reason;
            if (innermost == REASON_UNKNOWN)
                innermost = frame_rules[i].reason;
        }
    return innermost;
}

static enum reason kind_of_lock(const struct stack *stack)
{
    for (size_t i = 0; stack && i < ARRAY_SIZE(file_lock_takers); i++)
        if (starts_with(stack->frames, file_lock_takers[i]))
            return REASON_FILE_LOCK;
    return REASON_LOCK;
}

static enum reason reason_of_peer_wait(const struct wait *wait)
{
    static const struct {
        enum reason with_peer;
        enum reason without;
    } reasons[CHANNEL_COUNT] = {
        [CHANNEL_SEVERAL] = {REASON_PEER, REASON_IDLE},
        [CHANNEL_PIPE] = {REASON_PEER_PIPE, REASON_PIPE},
        [CHANNEL_UNIX_SOCKET] = {REASON_PEER_UNIX, REASON_SOCKET},
        [CHANNEL_SOCKET] = {REASON_PEER_SOCKET, REASON_SOCKET},
        [CHANNEL_FUTEX] = {REASON_PEER_FUTEX, REASON_IDLE},
        [CHANNEL_MESSAGE_QUEUE] = {REASON_PEER_MESSAGE, REASON_IDLE},
        [CHANNEL_SEMAPHORE] = {REASON_PEER_SEMAPHORE, REASON_IDLE},
        [CHANNEL_SHARED_MEMORY] = {REASON_PEER, REASON_IDLE},
    };
    const struct thread *peer = wait->waker ? wait->waker : wait->holder;
    unsigned channel = wait->channel < CHANNEL_COUNT ? wait->channel : CHANNEL_SEVERAL;

    return peer && !(peer->process->flags & TASK_KERNEL) ? reasons[channel].with_peer
                                                         : reasons[channel].without;
}

enum reason reason_of_sleep(const struct wait *wait)
{
    if (wait->for_peer)
        return reason_of_peer_wait(wait);

    enum reason reason = reason_of_stack(wait->stack);

    if (outranks(reason))
        return reason;
    if (wait->hint == WAIT_HINT_FREEZE)
        return REASON_FROZEN;
    if (wait->hint == WAIT_HINT_LOCK)
        return kind_of_lock(wait->stack);
    if (reason == REASON_UNKNOWN && !(wait->flags & WAIT_IO) && thread_is_jbd2(wait->waker))
        return REASON_COMMIT;
    /* Where contention is not traced: these functions sleep on nothing else. */
    if (reason == REASON_UNKNOWN && !(wait->flags & WAIT_IO) && wait->waker &&
        !(wait->waker->process->flags & TASK_KERNEL) &&
        kind_of_lock(wait->stack) == REASON_FILE_LOCK)
        return REASON_FILE_LOCK;
    return reason;
}
