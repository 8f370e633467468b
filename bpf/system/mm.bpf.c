/* The page faults of the chosen threads, and anyone's reclaim and swapping. */
#pragma once

#include "bpf/include/introduce.h"

/* Only x86 has these tracepoints. Its error code has the first three flags where we do. */
enum {
    X86_FAULT_SAME_BITS = FAULT_PRESENT | FAULT_WRITE | FAULT_USER,
    X86_FAULT_FETCH = 1 << 4,
};

static __always_inline int send_fault(const struct task_struct *task, u64 address, u32 code)
{
    struct ring *ring = this_ring();

    /* The kernel's half of the addresses never reaches a trace. */
    if ((int64_t)address < 0 || !ring || !current_is_chosen(ring, task))
        return 0;

    struct event *event = event_begin(ring, EVENT_PAGE_FAULT, (u32)task->pid);

    if (!event)
        return 0;
    event->memory.address = address & ~((u64)config.page_bytes - 1);
    event->memory.flags = (code & X86_FAULT_SAME_BITS) | (code & X86_FAULT_FETCH ? FAULT_FETCH : 0);
    event_commit(event, EVENT_PAGE_FAULT);
    return 0;
}

SEC("tp_btf/page_fault_user")
int fault_user(u64 *context)
{
    return send_fault(bpf_get_current_task_btf(), context[0], (u32)context[2]);
}

SEC("tp_btf/page_fault_kernel")
int fault_kernel(u64 *context)
{
    const struct task_struct *task = bpf_get_current_task_btf();

    /* Such a fault is not served. It only fails a trial copy, perhaps a probe's own. */
    return task->pagefault_disabled ? 0 : send_fault(task, context[0], (u32)context[2]);
}

static __always_inline int send_memory_event(enum event_kind kind, u32 reclaim, u64 pages)
{
    struct event *event = event_begin_here(kind, introduce(bpf_get_current_task_btf()));

    if (!event)
        return 0;
    event->memory.reclaim = reclaim;
    event->memory.pages = pages;
    event_commit(event, kind);
    return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int reclaim_begin(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_BEGIN, RECLAIM_DIRECT, 0);
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int reclaim_end(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_END, RECLAIM_DIRECT, context[0]);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_begin")
int cgroup_reclaim_begin(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_BEGIN, RECLAIM_CGROUP, 0);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_end")
int cgroup_reclaim_end(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_END, RECLAIM_CGROUP, context[0]);
}

SEC("tp_btf/mm_vmscan_kswapd_wake")
int kswapd_begin(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_BEGIN, RECLAIM_KSWAPD, 0);
}

SEC("tp_btf/mm_vmscan_kswapd_sleep")
int kswapd_end(u64 *context)
{
    return send_memory_event(EVENT_RECLAIM_END, RECLAIM_KSWAPD, 0);
}

static __always_inline int send_swap(enum event_kind kind, u64 folio)
{
    return send_memory_event(kind, 0, 1ULL << folio_order(folio));
}

/* Reclaim writes the pages of some files too. */
static __always_inline int send_swap_out(u64 folio)
{
    if (!(read_word(folio) >> bpf_core_enum_value(enum pageflags, PG_swapbacked) & 1))
        return 0;
    return send_swap(EVENT_SWAP_OUT, folio);
}

SEC("tp_btf/mm_vmscan_write_folio")
int swap_out_folio(u64 *context)
{
    return send_swap_out(address_of((void *)context[0]));
}

SEC("tp_btf/mm_vmscan_writepage")
int swap_out_page(u64 *context)
{
    return send_swap_out(address_of((void *)context[0]));
}

/* No tracepoint tells of it, and neither zswap nor every zram makes a bio. */
SEC("fentry/swap_read_folio")
int swap_in_folio(u64 *context)
{
    u64 first = address_of((void *)context[0]);
    u64 second = address_of((void *)context[1]);

    return send_swap(EVENT_SWAP_IN, bpf_core_type_exists(struct swap_io_ctx) ? second : first);
}

SEC("fentry/swap_readpage")
int swap_in_page(u64 *context)
{
    return send_swap(EVENT_SWAP_IN, address_of((void *)context[0]));
}
