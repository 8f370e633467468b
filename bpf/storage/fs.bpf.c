/* Who dirties pages, who waits for their writeback, and who gives a journal work. */
#pragma once

#include "bpf/include/call.h"
#include "bpf/include/journal_hooks.h"

/* False if the page's file is not on traced storage. */
static __always_inline bool locate_page(u64 page, u64 mapping, uint64_t *file, uint64_t *offset)
{
    const struct inode *inode = READ((struct address_space *)mapping, host);
    struct file_identity identity;

    identify_file(inode, &identity);
    if (!mapping || !file_is_used(inode, &identity, USE_EVIDENCE))
        return false;
    name_inode(inode, identity.id);
    *file = identity.id;
    *offset = read_word(page + offsetof(struct page_words, index)) * config.page_bytes;
    return true;
}

/* This fires when a clean page becomes dirty, so a page's first writer is its owner. */
static __always_inline void send_dirty(const u64 *context)
{
    struct ring *ring = this_ring();
    u64 page = context[0];
    uint64_t file;
    uint64_t offset;

    if (!ring || !locate_page(page, context[1], &file, &offset))
        return;

    /* A write through a mapping dirties its page in a fault. */
    struct task_struct *task = bpf_get_current_task_btf();
    u32 thread = on_own_stack(context, task) ? name_current(ring, task) : 0;

    if (thread)
        confirm_deferred_call(ring);

    struct event *event = event_begin(ring, EVENT_DIRTY, thread);

    if (event) {
        event->dirty.file = file;
        event->dirty.offset = offset;
        event->dirty.bytes = config.page_bytes << folio_order(page);
        event_commit(event, EVENT_DIRTY);
    }
}

static __always_inline void note_awaited_page(const u64 *context)
{
    struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (state && locate_page(context[0], context[1], &state->wait.file, &state->wait.offset))
        state->wait.hint = WAIT_HINT_WRITEBACK;
}

/* Raw tracepoints give plain numbers, and can be attached to a module that comes later. */
SEC("raw_tp/writeback_dirty_folio")
int dirty_folio(u64 *context)
{
    send_dirty(context);
    return 0;
}

SEC("raw_tp/writeback_dirty_page")
int dirty_page(u64 *context)
{
    send_dirty(context);
    return 0;
}

SEC("raw_tp/folio_wait_writeback")
int await_folio(u64 *context)
{
    note_awaited_page(context);
    return 0;
}

SEC("raw_tp/wait_on_page_writeback")
int await_page(u64 *context)
{
    note_awaited_page(context);
    return 0;
}

static __always_inline void send_journal_event(enum event_kind kind, u32 filesystem, u32 bytes)
{
    struct ring *ring = this_ring();

    if (!ring || !filesystem || !device_is_used(filesystem, USE_EVIDENCE))
        return;

    u32 thread = name_current(ring, bpf_get_current_task_btf());

    confirm_deferred_call(ring);

    struct event *event = event_begin(ring, kind, thread);

    if (event) {
        event->dirty.filesystem = filesystem;
        event->dirty.bytes = bytes;
        event_commit(event, kind);
    }
}
