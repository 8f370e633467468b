/* Who dirties pages, and running totals of what each process gives a device or a journal to do. */
#pragma once

#include "bpf/include/journal_hooks.h"
#include "bpf/watch/facts.h"

enum {
    DIRTIER_BITS = 14,
    REGION_SHIFT = 22, /* whoever last dirtied a page of these 4 MiB of a file has them all */
    TALLY_BITS = 6,
    MOST_CPUS = 1024,
    TALLY_PERIOD = 8, /* times `limits.bio_ns` */
};

/* One program may interrupt another, so each has tallies of its own. */
enum tally_user {
    TALLY_REQUESTS,
    TALLY_BIOS,
    TALLY_JOURNALS,
    TALLY_USERS
};

struct dirtier {
    u32 check;
    u32 process; /* zero for a kernel thread */
};

struct tally {
    u64 key;
    u64 due_ns;
    u64 first_ns;
    u64 last_ns;
    u64 bytes;
    u64 service_ns;
    u32 count;
    u32 owner;
    u32 device;
    uint8_t op;
    uint8_t buffered;
    uint8_t passed_on;
};

TABLE(dirtiers, BPF_MAP_TYPE_ARRAY, struct dirtier, 1 << DIRTIER_BITS);
TABLE(tallies, BPF_MAP_TYPE_PERCPU_ARRAY, struct tally, TALLY_USERS << TALLY_BITS);

static __always_inline u64 region_of(u64 mapping, u64 offset)
{
    return mapping + (offset >> REGION_SHIFT) * 0xd6e8feb86659fd93ULL;
}

static __always_inline u32 dirtier_of(u64 mapping, u64 offset)
{
    u64 region = region_of(mapping, offset);
    const struct dirtier *dirtier = entry_in(&dirtiers, spread(region, DIRTIER_BITS));

    return dirtier && dirtier->check == (u32)region ? dirtier->process : 0;
}

static __always_inline int note_dirtier(const u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u64 index = read_word(context[0] + offsetof(struct page_words, index));
    u64 region = region_of(context[1], index * config.page_bytes);
    struct dirtier *dirtier = entry_in(&dirtiers, spread(region, DIRTIER_BITS));
    u32 process = task->flags & PF_KTHREAD ? 0 : (u32)task->tgid;

    if (!dirtier || (dirtier->check == (u32)region && dirtier->process == process) ||
        !on_own_stack(context, task))
        return 0;
    make_known(task);
    *dirtier = (struct dirtier){(u32)region, process};
    return 0;
}

SEC("raw_tp/writeback_dirty_folio")
int watch_dirty_folio(u64 *context)
{
    return note_dirtier(context);
}

SEC("raw_tp/writeback_dirty_page")
int watch_dirty_page(u64 *context)
{
    return note_dirtier(context);
}

static __always_inline int send_tally_at(struct tally *tally, u32 index)
{
    struct ring *ring = this_ring();
    u32 kind = index >> TALLY_BITS == TALLY_JOURNALS ? EVENT_JOURNAL_WORK : EVENT_BLOCK_LOAD;
    struct event *event =
        ring && tally && tally->bytes + tally->count ? event_begin(ring, kind, tally->owner) : NULL;

    if (!event)
        return 0;
    if (kind == EVENT_JOURNAL_WORK) {
        event->dirty.filesystem = tally->device;
        event->dirty.bytes = (u32)tally->bytes;
    } else {
        event->load.bytes = tally->bytes;
        event->load.service_ns = tally->service_ns;
        event->load.span_ns = tally->last_ns - tally->first_ns;
        event->load.ago_ns = event->time_ns - tally->last_ns;
        event->load.device = tally->device;
        event->load.ios = tally->count;
        event->load.op = tally->op;
        event->load.buffered = tally->buffered;
        event->load.passed_on = tally->passed_on;
    }
    event_commit(event, kind);
    tally->bytes = tally->service_ns = tally->count = 0;
    return 0;
}

__noinline int send_tally(u32 index)
{
    return send_tally_at(entry_in(&tallies, index), index);
}

/* Returns nonzero if there is no such CPU. Its own probes are unlikely to be at an idle tally. */
__noinline int send_idle_tally(u32 cpu, u32 index, u64 before_ns)
{
    struct tally *tally = bpf_map_lookup_percpu_elem(&tallies, &index, cpu);

    if (tally && tally->last_ns < before_ns)
        send_tally_at(tally, index);
    return !tally;
}

__noinline int send_idle_tallies_of(u32 cpu, u64 before_ns)
{
    for (u32 index = 0; index < TALLY_JOURNALS << TALLY_BITS; index++)
        if (send_idle_tally(cpu, index, before_ns))
            return 1;
    return 0;
}

/* The end of a burst would otherwise wait for the next I/O, as it does before Linux 5.19. */
static __always_inline void send_idle_tallies(void)
{
    u64 before_ns = bpf_ktime_get_ns() - shared.limits.bio_ns * TALLY_PERIOD;

    if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_map_lookup_percpu_elem))
        for (u32 cpu = 0; cpu < MOST_CPUS && !send_idle_tallies_of(cpu, before_ns); cpu++)
            continue;
}

struct work {
    u32 owner;
    u32 device;
    u32 bytes;
    u32 count;
    u32 op;
    bool buffered;
    bool passed_on;
    u64 from_ns;
    u64 to_ns;
};

/* The first after a pause is sent at once, and then one total for each period. */
static __always_inline void add_to_tally(enum tally_user user, struct work work)
{
    u64 key = ((u64)work.device << 32 | work.owner << 8 | work.op << 2) + work.buffered * 2 +
              work.passed_on;
    u32 index = user << TALLY_BITS | spread(key, TALLY_BITS);
    struct tally *tally = entry_in(&tallies, index);

    if (!tally)
        return;

    bool is_due = work.to_ns >= tally->due_ns;

    if (tally->key != key ||
        (is_due && work.to_ns > tally->last_ns + shared.limits.bio_ns * TALLY_PERIOD)) {
        /* A journal's event has no place for its time, and a stale one would go to a later commit.
         */
        if (user != TALLY_JOURNALS || !is_due)
            send_tally(index);
        *tally =
            (struct tally){key,           .owner = work.owner,       .device = work.device,
                           .op = work.op, .buffered = work.buffered, .passed_on = work.passed_on};
        is_due = true;
    }
    if (!tally->count)
        tally->first_ns = work.from_ns;
    tally->last_ns = work.to_ns;
    tally->bytes += work.bytes;
    tally->count += work.count;
    tally->service_ns += work.count ? work.to_ns - work.from_ns : 0;
    if (is_due) {
        tally->due_ns = work.to_ns + shared.limits.bio_ns * TALLY_PERIOD;
        send_tally(index);
    }
}

static __always_inline void send_journal_event(enum event_kind kind, u32 filesystem, u32 bytes)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ring *ring = ring_for(filesystem);

    if (!ring)
        return;

    u32 thread = make_known(task);

    if (kind == EVENT_JOURNAL_WORK) {
        u64 now = bpf_ktime_get_ns();

        add_to_tally(TALLY_JOURNALS, (struct work){(u32)task->tgid, filesystem, bytes, 1,
                                                   .from_ns = now, .to_ns = now});
        return;
    }

    struct event *event = event_begin(ring, kind, thread);

    if (event) {
        event->dirty.filesystem = filesystem;
        event_commit(event, kind);
    }
}
