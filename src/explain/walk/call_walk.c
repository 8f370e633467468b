#include "explain/walk/call_walk.h"

#include "explain/reasons/families.h"
#include "explain/walk/bio_walk.h"
#include "explain/walk/thread_walk.h"
#include "model/evidence/evidence.h"
#include "select/call_outcome.h"

static bool makes_durable(const struct bio *bio, const void *file)
{
    return !bio->parent && (bio->content == CONTENT_JOURNAL || bio->op == OP_FLUSH) &&
           bio_is_under_file(bio, file);
}

/* A kernel worker syncs for it, so all that shows is what was written meanwhile. */
static struct span walk_unseen_sync(struct breakdown *breakdown, const struct call *call,
                                    struct span gap)
{
    const struct ended_bios *ended = model_housekeeping_bios(breakdown->model);

    for (struct bio *bio;
         span_ns(gap) && (bio = ended_bios_find(ended, gap, makes_durable, call->file));) {
        struct span covered = span_clip(gap, MIN(bio->queue_ns, gap.to_ns - 1), bio->complete_ns);

        breakdown_add(breakdown,
                      (struct segment){span_clip(gap, bio->complete_ns, NO_TIME), &unknown_gap});
        if (bio->content == CONTENT_JOURNAL)
            breakdown_add(breakdown, (struct segment){covered, &journal_write, NULL, BASIS_TIMING});
        else
            walk_bio(breakdown, bio, covered, BASIS_TIMING, NULL);
        gap.to_ns = covered.from_ns;
    }
    return gap;
}

/* A worker shows its request before each sleep, so an earlier sleep was for another. */
static uint64_t worker_busy_until_ns(const struct call *call)
{
    const struct thread *worker = call->worker;

    for (size_t i = thread_first_wait_after(worker, call->taken_ns); i-- > 0;) {
        const struct wait *wait = &deque_at(&worker->waits, i);

        if (wait->end_ns <= call->start_ns)
            break;
        if (wait->in_storage_call || (wait->flags & (WAIT_IO | WAIT_UNINTERRUPTIBLE)))
            return wait->end_ns;
    }
    return 0;
}

/* Until then the ring may have held it back, as for a link or a drain, and the worker been idle. */
static uint64_t worker_stirred_ns(const struct call *call, uint64_t since_ns)
{
    const struct wait *wait = thread_wait_after(call->worker, since_ns);

    return wait ? MIN(call->taken_ns, wait->wake_ns) : call->taken_ns;
}

/* Returns what is left of the gap: the time in which its worker had it. */
static struct span walk_before_worker(struct breakdown *breakdown, const struct call *call,
                                      struct span gap)
{
    uint64_t free_ns = worker_busy_until_ns(call);
    struct span unseen =
        span_clip(gap, free_ns, worker_stirred_ns(call, MAX(free_ns, gap.from_ns)));

    breakdown_add_wait(breakdown, (struct segment){span_clip(gap, 0, free_ns), &sleep_uring_turn},
                       NULL, call->worker);
    if (span_ns(unseen) <= WAKE_UP_NS)
        return span_clip(gap, free_ns, NO_TIME);
    breakdown_add(breakdown, (struct segment){unseen, &unknown_gap});
    return span_clip(gap, unseen.to_ns, NO_TIME);
}

/* Returns what is left of the time after its last bio. */
static struct span walk_late_ender(struct breakdown *breakdown, const struct call *call,
                                   struct span gap)
{
    const struct wait *wait = thread_wait_after(call->ender, call->ender_ran_ns - 1);

    breakdown_add_wait(breakdown,
                       (struct segment){span_clip(gap, 0, call->ender_ran_ns), &runqueue_completion,
                                        NULL, BASIS_TIMING},
                       NULL, wait ? wait->occupant : NULL);
    return span_clip(gap, call->ender_ran_ns, NO_TIME);
}

/* A worker may queue direct I/O and move on, without sleeping until its end. */
static bool worker_moved_on(const struct call *call, uint64_t done_ns)
{
    const struct wait *wait = thread_wait_after(call->worker, done_ns);

    return (call->flags & CALL_DIRECT) && (!wait || wait->start_ns > done_ns + WAKE_UP_NS);
}

/* Time in which none of the call's bios was in flight. */
static void walk_gap(struct breakdown *breakdown, const struct call *call, struct span gap,
                     bool is_last)
{
    bool is_durable = call_direction(call->type) == CALL_SYNCS || (call->flags & CALL_DURABLE);
    bool has_worker =
        call->worker && !(is_last && !is_durable && worker_moved_on(call, gap.from_ns));
    const struct reason *reason = &cpu_async;

    if (is_last && call->ender)
        gap = walk_late_ender(breakdown, call, gap);
    if (!span_ns(gap))
        return;
    if (has_worker)
        gap = walk_before_worker(breakdown, call, gap);
    if (has_worker || (call->flags & CALL_WAITS_UNSEEN)) {
        walk_thread(breakdown, call, has_worker ? call->worker : call->thread, gap);
        return;
    }
    if (call->api == API_AIO) {
        walk_thread(breakdown, call, call->thread, span_clip(gap, 0, call->submitted_ns));
        gap = span_clip(gap, call->submitted_ns, NO_TIME);
    }
    if (!call_has_ended(call) && gap.to_ns == model_audit(breakdown->model)->duration_ns &&
        span_ns(gap) > WAKE_UP_NS && is_under_io_max(breakdown->model, call->thread, call->file)) {
        breakdown_add(breakdown, (struct segment){gap, &throttle_io_max, NULL, BASIS_TIMING});
        return;
    }
    if (is_durable)
        gap = walk_unseen_sync(breakdown, call, gap);
    if (is_last && !is_durable && call->completion == COMPLETION_DONE && call->api == API_IO_URING)
        reason = &runqueue_unreaped;
    else if (span_ns(gap) > WAKE_UP_NS)
        reason = &unknown_gap;
    breakdown_add(breakdown, (struct segment){gap, reason});
}

static bool reads_its_range(const struct bio *bio, const void *call)
{
    return bio_reads_for(bio, call);
}

/* Of the call's bios that were in flight within the span, the one that finished last. */
static struct bio *critical_bio(const struct model *model, const struct call *call,
                                struct span span)
{
    struct bio *critical = NULL;

    vec_for_each (entry, &call->bios) {
        struct bio *bio = *entry;
        /* Readahead goes on after the call has what it asked for. */
        bool outlives = call->completion == COMPLETION_DONE && bio->complete_ns > call->end_ns;

        if (bio->queue_ns < span.to_ns && bio->complete_ns > span.from_ns && !outlives &&
            (!critical || bio->complete_ns > critical->complete_ns))
            critical = bio;
    }
    if (!critical && call_direction(call->type) == CALL_READS)
        critical = ended_bios_find(model_recent_bios(model), span, reads_its_range, call);
    return critical && critical->queue_ns < span.to_ns ? critical : NULL;
}

/* No thread sleeps for it, so its time is that of its bios, walked back from the end. */
static void walk_async_call(struct breakdown *breakdown, const struct call *call, struct span span)
{
    bool is_last = true;

    for (struct bio *bio; span_ns(span) && (bio = critical_bio(breakdown->model, call, span));) {
        walk_gap(breakdown, call, span_clip(span, bio->complete_ns, NO_TIME), is_last);
        span = walk_awaited_bio(breakdown, bio, span_clip(span, 0, bio->complete_ns),
                                BASIS_IDENTITY, NULL);
        is_last = false;
    }
    walk_gap(breakdown, call, span, false);
}

void walk_call(struct breakdown *breakdown, const struct call *call)
{
    uint64_t now_ns = model_audit(breakdown->model)->duration_ns;
    struct span span = {call->start_ns, MIN(call->end_ns, now_ns)};

    breakdown_begin(breakdown, call->thread, call->thread->process);
    if (call->api == API_IO_URING || call->api == API_AIO ||
        ((call->flags & CALL_WAITS_UNSEEN) && call->bios.count))
        walk_async_call(breakdown, call, span);
    else
        walk_thread(breakdown, call, call->thread, span);
}
