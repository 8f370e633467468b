#include "explain/walk/thread_walk.h"

#include "explain/reason_table.h"
#include "explain/reasons/families.h"
#include "explain/walk/bio_walk.h"
#include "model/evidence/evidence.h"
#include "model/evidence/gaps.h"
#include "model/peers.h"

enum {
    MAX_DELEGATION = 3,
    NFS_PART_DIVISOR = 16,
};

/* A longer wait with no bio may be for one that began before the trace. */
#define COMPLETION_WORK_NS (20 * NS_PER_MS)

/* What is known of a call's time on a CPU only as totals, less what has been placed so far. */
struct cpu_totals {
    uint64_t ran_ns; /* if some sleeps went unseen */
    uint64_t memory_work_ns[MEMORY_WORK_COUNT];
};

/* Work that a thread waits for another to do goes on with that one, a level deeper. */
struct thread_walk {
    struct breakdown *breakdown;
    const struct call *call;
    const struct thread *thread;
    unsigned depth;
    struct cpu_totals *totals;
};

static void walk_waits(const struct thread_walk *walk, struct span rest);

static void add(const struct thread_walk *walk, const struct reason *reason, struct span span)
{
    breakdown_add(walk->breakdown, (struct segment){span, reason});
}

static void delegate(const struct thread_walk *walk, const struct thread *worker, struct span span,
                     const struct wait *wait)
{
    if (!worker || worker == walk->thread || walk->depth == MAX_DELEGATION)
        breakdown_add_wait(walk->breakdown, (struct segment){span, &unknown_sleep}, wait, NULL);
    else if (span_ns(span))
        walk_waits(&(struct thread_walk){walk->breakdown, walk->call, worker, walk->depth + 1,
                                         walk->totals},
                   span);
}

/* The I/O is over, and its waker has the rest to do. Few such workers' own waits are recorded. */
static void walk_completion_work(const struct thread_walk *walk, const struct wait *wait,
                                 struct span span, enum basis basis)
{
    const struct thread *worker = wait->waker;
    uint64_t unseen_until_ns = thread_is_user(worker) ? 0 : worker->waits_known_from_ns;

    breakdown_add_wait(
        walk->breakdown,
        (struct segment){span_clip(span, 0, unseen_until_ns), &sleep_io_worker, NULL, basis}, wait,
        worker);
    delegate(walk, worker, span_clip(span, unseen_until_ns, NO_TIME), wait);
}

/* The write of the pages that it waits for had ended before it slept. */
static bool awaits_only_completion(const struct wait *wait)
{
    return wait->waker && wait->wake_ns - wait->start_ns <= COMPLETION_WORK_NS &&
           (wait->hint == WAIT_HINT_WRITEBACK ||
            stack_has(wait->stack,
                      "btrfs_start_ordered_extent btrfs_start_ordered_extent_nowriteback"));
}

struct span walk_awaited_bio(struct breakdown *breakdown, struct bio *bio, struct span span,
                             enum basis basis, const struct wait *wait)
{
    struct span before = span_clip(span, 0, bio->queue_ns);

    walk_bio(breakdown, bio, span_clip(span, bio->queue_ns, bio->complete_ns), basis, wait);
    if (!bio->throttled)
        return before;
    breakdown_add_wait(breakdown, (struct segment){before, &throttle_io_max, bio, basis}, wait,
                       NULL);
    return (struct span){0};
}

/* The submitter's sleep in a throttle that ended with the bio's admission, or NULL. */
static const struct wait *throttle_before(const struct bio *bio)
{
    const struct thread *submitter = bio->submitter;
    size_t after = submitter ? thread_first_wait_after(submitter, bio_admitted_ns(bio)) : 0;
    const struct wait *wait = after ? &deque_at(&submitter->waits, after - 1) : NULL;

    return wait && wait->bio == bio && wait->join == JOIN_ADMISSION &&
                   reason_of_admission(wait)->stage == STAGE_THROTTLE
               ? wait
               : NULL;
}

/*
 * A sync waits for its pages in turn. While it waits for one, a throttle may be holding the next,
 * and then it is the throttle that sets the pace. Returns what came before that hold.
 */
static struct span walk_hold_on_next(const struct thread_walk *walk, const struct wait *wait,
                                     struct span span)
{
    const struct wait *next = thread_wait_after(walk->thread, wait->end_ns);
    const struct wait *hold =
        next && next->hint == WAIT_HINT_WRITEBACK && next->file == wait->file && next->bio
            ? throttle_before(next->bio)
            : NULL;

    if (!hold || hold->wake_ns < wait->bio->complete_ns)
        return span;
    breakdown_add_wait(walk->breakdown,
                       (struct segment){span_clip(span, hold->start_ns, NO_TIME),
                                        reason_of_admission(hold), next->bio},
                       wait, NULL);
    return span_clip(span, 0, hold->start_ns);
}

/*
 * Where a kernel thread ends I/O, as on PREEMPT_RT, the end is seen only once that thread has a
 * CPU. The device is given its usual time, and the rest of that wait is the CPU's.
 */
static struct span late_completion(const struct wait *wait, const struct thread **occupant)
{
    const struct thread *waker = wait->waker;
    const struct bio *bio = wait->bio;

    if (!waker || !(waker->process->flags & TASK_KERNEL) || bio->complete_ns == NO_TIME ||
        bio->complete_cpu != wait->waker_cpu || wait->wake_ns - wait->start_ns < STARVED_NS)
        return (struct span){0};

    size_t after = thread_first_wait_after(waker, bio->complete_ns);
    const struct wait *its = after ? &deque_at(&waker->waits, after - 1) : NULL;

    if (!its || its->end_ns - its->wake_ns < STARVED_NS ||
        bio->complete_ns - its->end_ns > (its->end_ns - its->wake_ns) / 4)
        return (struct span){0};

    uint64_t due_ns =
        (bio->issue_ns == NO_TIME ? bio->queue_ns : bio->issue_ns) + bio->alone_us * NS_PER_US;

    *occupant = its->occupant;
    return span_clip((struct span){its->wake_ns, its->end_ns}, due_ns, NO_TIME);
}

static void walk_sleep_for_bio(const struct thread_walk *walk, const struct wait *wait,
                               struct span span)
{
    if (wait->hint == WAIT_HINT_WRITEBACK)
        span = walk_hold_on_next(walk, wait, span);

    struct bio *bio = wait->bio;
    enum basis basis = wait->join == JOIN_TIMING ? BASIS_TIMING : BASIS_IDENTITY;
    struct span after = span_clip(span, bio->complete_ns, NO_TIME);
    const struct thread *occupant = NULL;
    struct span late = late_completion(wait, &occupant);

    late = span_clip(span, late.from_ns, late.to_ns);
    if (span_ns(late)) {
        walk_bio(walk->breakdown, bio, span_clip(span, late.to_ns, bio->complete_ns), basis, wait);
        breakdown_add_wait(walk->breakdown,
                           (struct segment){late, &runqueue_completion, NULL, BASIS_TIMING}, wait,
                           occupant);
        span.to_ns = late.from_ns;
    }

    struct span before = walk_awaited_bio(walk->breakdown, bio, span, basis, wait);

    /* Its submitter had yet to get to it. */
    if (span_ns(before))
        delegate(walk, bio->submitter, before, wait);
    if (!span_ns(after))
        return;
    if (wait->waker && wait->wake_ns - bio->complete_ns > COMPLETION_NS)
        walk_completion_work(walk, wait, after, basis);
    else if (span_ns(after) > WAKE_UP_NS)
        delegate(walk, NULL, after, wait);
    else
        add(walk, &cpu_completion, after);
}

/* For a sleep that neither a bio nor its stack explains. */
static const struct reason *reason_of_unexplained(const struct thread_walk *walk,
                                                  const struct wait *wait, struct span span)
{
    const struct model *model = walk->breakdown->model;

    if (wait->join == JOIN_JOURNAL)
        return &journal_write;
    if (wait->join == JOIN_DROPPED)
        return &unknown_dropped;
    if (wait->flags & WAIT_IO ? model_has_io_gap(model, span) : model_has_gap(model, span))
        return &unknown_lost;
    if (!(wait->flags & WAIT_IO))
        return wait->flags & WAIT_END_UNSEEN && !wait->waker ? &unknown_no_wakeup : &unknown_sleep;
    if ((wait->flags & WAIT_UNFINISHED) && is_under_io_max(model, walk->thread, wait->call_file))
        return &throttle_io_max;
    /* Waiting for a page or a buffer counts as waiting for I/O, even if a thread has it locked. */
    if (thread_is_user(wait->waker) && wait->hint != WAIT_HINT_WRITEBACK)
        return &lock_page;
    return wait->waker ? &unknown_worker : &unknown_io;
}

/* A foreign trace shows only afterwards that a device has no requests to be admitted to. */
static bool is_held_in_stack(const struct wait *wait)
{
    return wait->join == JOIN_HELD_IN_STACK ||
           (wait->join == JOIN_ADMISSION && (wait->bio->device->flags & DEVICE_BIO_BASED));
}

static bool is_in_block_layer(const struct reason *reason)
{
    return stage_group(reason->stage) == GROUP_BLOCK_QUEUE;
}

static void walk_sleep_for_nfs(const struct thread_walk *walk, const struct wait *wait,
                               struct segment segment)
{
    struct nfs_part parts[NFS_PARTS] = {0};
    struct span rest = segment.span;
    uint64_t whole_ns = span_ns(rest);

    recognise_nfs_parts(walk->breakdown->model, walk->thread, wait, parts);
    for (const struct nfs_part *part = parts; part < parts + NFS_PARTS; part++) {
        struct span span = span_clip(rest, part->span.from_ns, part->span.to_ns);

        /* Sending and travelling always take a moment. */
        if (span_ns(span) * NFS_PART_DIVISOR <= whole_ns)
            continue;
        segment.span = span_clip(rest, 0, span.from_ns);
        breakdown_add_wait(walk->breakdown, segment, wait, wait->waker);
        breakdown_add_wait(walk->breakdown,
                           (struct segment){span, part->found.reason, NULL, part->found.basis},
                           wait, wait->waker);
        rest.from_ns = span.to_ns;
    }
    segment.span = rest;
    breakdown_add_wait(walk->breakdown, segment, wait, wait->waker);
}

/* Asynchronous I/O ends in an interrupt or a kernel worker, which had no part in holding it. */
static void walk_sleep_for_direct_io(const struct thread_walk *walk, const struct wait *wait,
                                     struct segment segment)
{
    segment.bio = awaited_direct_io(walk->breakdown->model, wait);
    breakdown_add_wait(walk->breakdown, segment, wait, segment.bio ? segment.bio->submitter : NULL);
}

static void walk_sleep(const struct thread_walk *walk, const struct wait *wait, struct span span)
{
    struct recognition found = recognise_sleep(wait);
    struct recognition paging = recognise_paging(walk->breakdown->model, walk->thread, wait);
    struct segment segment = {span, found.reason, .basis = found.basis};

    if (found.reason &&
        (found.reason->stage == STAGE_JOURNAL || found.reason->follow == FOLLOW_LOG)) {
        bool is_joined = wait->join == JOIN_IDENTITY || wait->join == JOIN_ADMISSION ||
                         (wait->join == JOIN_TIMING && wait->bio->submitter == walk->thread);

        segment.bio = is_joined && (wait->flags & WAIT_IO) ? wait->bio : NULL;
    } else if (wait->join == JOIN_ADMISSION && !is_held_in_stack(wait) &&
               (!found.reason || is_in_block_layer(found.reason))) {
        segment = (struct segment){span, reason_of_admission(wait), wait->bio};
    } else if (!found.reason && is_held_in_stack(wait)) {
        walk_bio(walk->breakdown, wait->bio, span, BASIS_IDENTITY, wait);
        return;
    } else if (!found.reason && paging.reason) {
        segment = (struct segment){span, paging.reason, wait->bio, paging.basis};
    } else if (!found.reason && wait->bio) {
        walk_sleep_for_bio(walk, wait, span);
        return;
    } else if (!found.reason && wait->join == JOIN_NONE && awaits_only_completion(wait)) {
        walk_completion_work(walk, wait, span, BASIS_TIMING);
        return;
    } else if (!found.reason) {
        segment.reason = reason_of_unexplained(walk, wait, span);
        segment.basis = BASIS_TIMING;
    }
    if (segment.reason->follow == FOLLOW_WORKER && wait->waker)
        delegate(walk, wait->waker, span, wait);
    else if (segment.reason == &sleep_nfs)
        walk_sleep_for_nfs(walk, wait, segment);
    else if (segment.reason == &lock_direct_io && !thread_is_user(wait->waker))
        walk_sleep_for_direct_io(walk, wait, segment);
    else
        breakdown_add_wait(walk->breakdown, segment, wait,
                           wait->waker ? wait->waker : wait->holder);
}

/* The kernel counted more switches than the trace has waits, and says how long the thread ran. */
static void walk_with_unseen_sleeps(const struct thread_walk *walk, struct span span)
{
    uint64_t ran_ns = MIN(walk->totals->ran_ns, span_ns(span));
    struct span running = {span.from_ns, span.from_ns + ran_ns};

    walk->totals->ran_ns -= ran_ns;
    breakdown_add(walk->breakdown, (struct segment){running, &cpu_kernel, NULL, BASIS_TIMING});
    add(walk, &unknown_not_recorded, span_clip(span, running.to_ns, NO_TIME));
}

/* Returns the rest of the span. */
static struct span walk_memory_work(const struct thread_walk *walk, struct span span)
{
    for (unsigned work = 0; work < MEMORY_WORK_COUNT; work++) {
        uint64_t *left_ns = &walk->totals->memory_work_ns[work];
        struct span part = span_clip(span, 0, span.from_ns + *left_ns);

        if (!span_ns(part))
            continue;
        add(walk, reason_of_memory_work(walk->breakdown->model, walk->thread, work), part);
        *left_ns -= span_ns(part);
        span.from_ns = part.to_ns;
    }
    return span;
}

/* Time without a wait is time on a CPU only where every wait would have been seen. */
static void walk_between_waits(const struct thread_walk *walk, struct span span)
{
    const struct call *call = walk->call && walk->call->thread == walk->thread ? walk->call : NULL;
    bool is_counted = call && (call->flags & CALL_SWITCHES_COUNTED);
    uint64_t known_from_ns = walk->thread->waits_known_from_ns;

    if (!span_ns(span))
        return;
    if (span.from_ns < known_from_ns) {
        add(walk, walk->thread->waits_dropped ? &unknown_dropped : &unknown_not_recorded,
            span_clip(span, 0, known_from_ns));
        span.from_ns = known_from_ns;
    }
    /* Format 1.0 has no sleeps from before a call was noticed. */
    if (call && !is_counted && call->noticed_ns > span.from_ns + WAKE_UP_NS) {
        add(walk, &unknown_not_recorded, span_clip(span, 0, call->noticed_ns));
        span.from_ns = call->noticed_ns;
    }
    if (call && call_did_memory_work(call))
        span = walk_memory_work(walk, span);
    if (call && (call->flags & CALL_WAITS_UNSEEN))
        add(walk, &unknown_not_recorded, span);
    else if (model_has_gap(walk->breakdown->model, span))
        add(walk, &unknown_lost, span);
    else if (is_counted && call->unseen_switches)
        walk_with_unseen_sleeps(walk, span);
    else
        breakdown_add(
            walk->breakdown,
            (struct segment){span, &cpu_kernel, NULL, is_counted ? BASIS_IDENTITY : BASIS_ABSENCE});
}

static void walk_wait(const struct thread_walk *walk, const struct wait *wait, struct span rest)
{
    struct span asleep = span_clip(rest, wait->start_ns, wait->wake_ns);
    struct segment runnable = {
        span_clip(rest, wait->wake_ns, wait->end_ns), reason_of_runnable(wait),
        .basis = wait->flags & WAIT_CPU_THROTTLED ? BASIS_TIMING : BASIS_IDENTITY};

    walk_between_waits(walk, span_clip(rest, 0, wait->start_ns));
    if (span_ns(asleep))
        walk_sleep(walk, wait, asleep);
    breakdown_add_wait(walk->breakdown, runnable, wait, wait->occupant);
}

static void walk_waits(const struct thread_walk *walk, struct span rest)
{
    const struct model *model = walk->breakdown->model;
    const struct thread *thread = walk->thread;
    size_t ended = deque_size(&thread->waits) - thread->asleep;
    struct wait open;

    for (size_t i = thread_first_wait_after(thread, rest.from_ns); i < ended && span_ns(rest);
         i++) {
        const struct wait *wait = &deque_at(&thread->waits, i);

        walk_wait(walk, wait, rest);
        rest.from_ns = MAX(rest.from_ns, wait->end_ns);
    }
    if (!span_ns(rest))
        return;
    /* The last snapshot still holds, as nothing has been heard since. */
    if (thread->asleep) {
        open = deque_last(&thread->waits);
        if (open.wake_ns == open.end_ns)
            open.wake_ns = model_audit(model)->duration_ns;
        open.end_ns = NO_TIME;
        walk_wait(walk, &open, rest);
        return;
    }
    if (thread->peer_call && thread_open_peer_wait(model, thread, &open) &&
        open.start_ns < rest.to_ns) {
        walk_sleep(walk, &open, span_clip(rest, open.start_ns, NO_TIME));
        rest.to_ns = open.start_ns;
    }
    /* A wait is sent when it ends, so of a call that is still open the last may be missing. */
    if (walk->call && walk->call->end_ns == NO_TIME)
        add(walk, &unknown_open, rest);
    else
        walk_between_waits(walk, rest);
}

void walk_thread(struct breakdown *breakdown, const struct call *call, const struct thread *thread,
                 struct span span)
{
    struct cpu_totals totals = {call ? call->ran_ns : 0};

    for (unsigned work = 0; call && work < MEMORY_WORK_COUNT; work++)
        totals.memory_work_ns[work] = call->memory_work_us[work] * NS_PER_US;
    walk_waits(&(struct thread_walk){breakdown, call, thread, .totals = &totals}, span);
}
