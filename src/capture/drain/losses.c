#include "capture/drain/losses.h"

#include "capture/probes/ring_plan.h"

static void note_loss(struct notes *notes, struct event event, enum loss_reason reason,
                      const char *what, uint64_t count)
{
    event.kind = EVENT_LOST;
    event.lost.reason = (uint8_t)reason;
    event.lost.what = blob_of(what);
    event.lost.count = count;
    if (count)
        notes_add(notes, &event);
}

/* A name is tried again with each event that needs it, so its drops say little beside theirs. */
static void discount_names(uint64_t *counts)
{
    uint64_t events = 0;

    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        events += event_kinds[kind].role == ROLE_NAME ? 0 : counts[kind];
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (event_kinds[kind].role == ROLE_NAME)
            counts[kind] = counts[kind] && !events;
}

void losses_note_drops(struct losses *losses, struct notes *notes, const struct ring_reader *reader,
                       unsigned cpus)
{
    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        struct ring *ring = ring_reader_ring(reader, cpu);

        if (!__atomic_load_n(&ring->first_drop_ns, __ATOMIC_RELAXED))
            continue;

        /* A probe counts first and sets this after, so a count that is missed now is found next. */
        uint64_t first_ns = __atomic_exchange_n(&ring->first_drop_ns, 0, __ATOMIC_SEQ_CST);
        uint64_t counts[EVENT_KIND_COUNT];

        for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
            counts[kind] = __atomic_exchange_n(&ring->dropped[kind], 0, __ATOMIC_SEQ_CST);

        uint64_t last_ns = __atomic_load_n(&ring->last_drop_ns, __ATOMIC_RELAXED);
        struct event event = {.time_ns = first_ns - losses->start_ns, .cpu = (uint16_t)cpu};

        discount_names(counts);
        event.lost.duration_ns = MAX(last_ns, first_ns) - first_ns;
        for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
            note_loss(notes, event, LOSS_RING_FULL, event_kinds[kind].name, counts[kind]);
    }
}

static uint64_t increase(uint64_t *reported, uint64_t total)
{
    uint64_t count = total - *reported;

    *reported = total;
    return count;
}

void losses_note_unseen(struct losses *losses, struct notes *notes, uint64_t time_ns,
                        struct probes *probes)
{
    struct event event = {.time_ns = losses->unseen_checked_ns};

    event.lost.duration_ns = time_ns - event.time_ns;
    losses->unseen_checked_ns = time_ns;
    vec_for_each (probe, &probes->list) {
        enum event_kind kind = probe->spec->kind;
        struct event skip = event;

        /* A stack, or a call without its entry, is left out whole and casts no doubt on the rest.
         */
        if (kind == EVENT_USER_STACK || kind == EVENT_CALL_ENTER)
            skip.lost.duration_ns = 0;
        note_loss(notes, skip, LOSS_PROBE_SKIPPED,
                  kind == EVENT_USER_STACK ? "user stacks" : probe->hook,
                  increase(&probe->skips_reported, probe_skips(probe)));
    }
    if (online_cpus_end() <= probes->cpus)
        return;
    /* The number of events on a CPU without a ring is unknown, so each check counts one. */
    note_loss(notes, event, LOSS_RING_FULL, "CPUs without a buffer", 1);
    if (!losses->cpus_lack_rings)
        notes_add_notice(notes, event.time_ns,
                         "CPUs from %u on came online after the start and have no buffer, so "
                         "their events are missing; start the trace again",
                         probes->cpus);
    losses->cpus_lack_rings = true;
}

void losses_note_unrun(struct losses *losses, struct notes *notes, uint64_t time_ns,
                       const struct probes *probes, const struct ring_reader *reader)
{
    const struct probe *probe = probes_find(probes, "block_complete");

    if (!probe || probe->state != PROBE_ATTACHED || losses->cpus_lack_rings)
        return;

    uint64_t seen = probe->skips_reported;

    for (unsigned cpu = 0; cpu < probes->cpus; cpu++)
        seen += __atomic_load_n(&ring_reader_ring(reader, cpu)->completions, __ATOMIC_RELAXED);
    note_loss(notes, (struct event){.time_ns = time_ns}, LOSS_PROBE_SKIPPED, probe->hook,
              disk_audit_unseen(&losses->audit, seen));
}

void losses_note_stranded(struct notes *notes, uint64_t time_ns, uint64_t slots)
{
    note_loss(notes, (struct event){.time_ns = time_ns}, LOSS_LATE, "held up at the end", slots);
}

void losses_note_others(struct losses *losses, struct notes *notes, uint64_t time_ns,
                        const struct probes *probes, const struct ring_reader *reader)
{
    struct event event = {.time_ns = time_ns};

    note_loss(notes, event, LOSS_LATE, "time order",
              increase(&losses->late, ring_reader_late(reader)));
    note_loss(notes, event, LOSS_TABLE_FULL, "thread state",
              increase(&losses->threads_untracked, probes->shared->threads_untracked));
    note_loss(notes, event, LOSS_TABLE_FULL, "times of bios",
              increase(&losses->bios_untracked, probes->shared->bios_untracked));
    note_loss(notes, event, LOSS_TABLE_FULL, "user stacks",
              increase(&losses->user_stacks_dropped, probes->shared->user_stacks_dropped));
    note_loss(notes, event, LOSS_TABLE_FULL, "long lists",
              increase(&losses->lists_cut, probes->shared->lists_cut));
}
