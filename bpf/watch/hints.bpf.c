/* What a thread is about to sleep for. These fire only when it has to wait. */
#pragma once

#include "bpf/watch/freezers.h"
#include "bpf/watch/sleepers.h"

static __always_inline struct sleeper *claim_current(void)
{
    return claim_sleeper((u32)bpf_get_current_task_btf()->pid);
}

UNPREEMPTED(contention_begin, watch_lock)
{
    u64 lock = context[0];
    u32 kind = (u32)context[1];
    struct sleeper *sleeper = lock_may_sleep(kind) ? claim_current() : NULL;

    if (!sleeper)
        return 0;

    u64 owner = lock_owner(lock, kind);

    sleeper->lock = lock;
    sleeper->wait.hint = kind & CONTENTION_PERCPU ? WAIT_HINT_FREEZE : WAIT_HINT_LOCK;
    sleeper->wait.holder = kind & CONTENTION_PERCPU ? freezer_holding(lock)
                           : owner                  ? thread_id(owner)
                                                    : 0;
    return 0;
}

SEC("tp_btf/contention_end")
int watch_unlock(u64 *context)
{
    struct sleeper *sleeper = sleeper_slot((u32)bpf_get_current_task_btf()->pid);

    if (sleeper && sleeper->lock == context[0] && !sleeper->off_ns) {
        sleeper->lock = 0;
        sleeper->wait.hint = WAIT_HINT_NONE;
        sleeper->wait.holder = 0;
    }
    return 0;
}

__noinline int note_file_lock(u64 request, u32 blocks)
{
    u32 thread = (u32)bpf_get_current_task_btf()->pid;
    struct sleeper *sleeper = blocks ? claim_sleeper(thread) : sleeper_slot(thread);

    if (!sleeper || sleeper->thread != thread)
        return 0;
    sleeper->wait.hint = blocks ? WAIT_HINT_FILE_LOCK : WAIT_HINT_NONE;
    sleeper->wait.holder = blocks ? file_lock_holder(request) : 0;
    return 0;
}

SEC("tp_btf/flock_lock_inode")
int watch_flock(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), (int)context[2] == FILE_LOCK_DEFERRED);
}

SEC("tp_btf/posix_lock_inode")
int watch_posix_lock(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), (int)context[2] == FILE_LOCK_DEFERRED);
}

SEC("tp_btf/break_lease_block")
int watch_lease(u64 *context)
{
    return note_file_lock(address_of((void *)context[1]), true);
}

static __always_inline int note_awaited_page(const u64 *context)
{
    struct sleeper *sleeper = claim_current();

    if (sleeper) {
        sleeper->wait.hint = WAIT_HINT_WRITEBACK;
        sleeper->wait.file = context[1];
        sleeper->wait.offset =
            read_word(context[0] + offsetof(struct page_words, index)) * config.page_bytes;
    }
    return 0;
}

SEC("raw_tp/folio_wait_writeback")
int watch_folio(u64 *context)
{
    return note_awaited_page(context);
}

SEC("raw_tp/wait_on_page_writeback")
int watch_page(u64 *context)
{
    return note_awaited_page(context);
}
