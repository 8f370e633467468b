#include "explain/walk/plain_call.h"

#include "explain/reasons/families.h"
#include "model/bio_facts.h"

static bool is_plain_bio(const struct bio *bio, const struct call *call)
{
    return bio->call_id == call->id && bio->complete_ns <= call->end_ns &&
           bio->issue_ns <= bio->complete_ns && bio_admitted_ns(bio) <= bio->issue_ns &&
           bio->device->described && !(bio->device->flags & (DEVICE_BIO_BASED | DEVICE_DM)) &&
           !bio->first_child && !bio->inferred && !bio->throttled && !bio_wants_flush(bio) &&
           !bio->flushes[0].io_id && !bio->flushes[1].io_id;
}

/* With no stack, a wait for I/O that has its bio matches no row of the table. */
static bool is_plain_wait(const struct wait *wait, const struct call *call)
{
    const struct bio *bio = wait->bio;

    return wait->join == JOIN_IDENTITY && !wait->stack && wait->hint == WAIT_HINT_NONE &&
           (wait->flags & ~(WAIT_UNINTERRUPTIBLE | WAIT_BY_INTERRUPT)) == WAIT_IO &&
           wait->start_ns >= call->start_ns && wait->end_ns <= call->end_ns &&
           is_plain_bio(bio, call) && !bio->rereads && bio_admitted_ns(bio) <= wait->start_ns &&
           wait->wake_ns - bio->complete_ns <= COMPLETION_NS &&
           (!wait->waker || wait->wake_ns - wait->start_ns < STARVED_NS);
}

static ALWAYS_INLINE void add(struct breakdown *breakdown, const struct reason *reason,
                              struct span span, struct bio *bio, const struct wait *wait)
{
    if (span_ns(span))
        breakdown_add_first(breakdown, (struct segment){span, reason, bio}, wait, NULL);
}

static ALWAYS_INLINE void add_request(struct breakdown *breakdown, struct bio *bio,
                                      uint64_t from_ns, const struct wait *wait)
{
    struct span span = {from_ns, bio->complete_ns};

    add(breakdown, &queue_scheduler, span_clip(span, 0, bio->issue_ns), bio, wait);
    add(breakdown, reason_on_device(bio), span_clip(span, bio->issue_ns, NO_TIME), bio, wait);
}

/* The time before and after the rest. */
static void add_running(struct breakdown *breakdown, const struct call *call, struct span rest)
{
    enum basis basis = call->flags & CALL_SWITCHES_COUNTED ? BASIS_IDENTITY : BASIS_ABSENCE;
    struct segment before = {{call->start_ns, rest.from_ns}, &cpu_kernel, NULL, basis};
    struct segment after = {{rest.to_ns, call->end_ns}, &cpu_kernel, NULL, basis};

    if (!span_ns(before.span) || !span_ns(after.span)) {
        breakdown_add(breakdown, before);
        breakdown_add(breakdown, after);
        return;
    }
    breakdown_add_to(breakdown, breakdown_add_first(breakdown, before, NULL, NULL), after, NULL,
                     NULL);
}

static bool walk_syscall(struct breakdown *breakdown, const struct call *call)
{
    const struct thread *thread = call->thread;
    size_t count = deque_size(&thread->waits);
    const struct wait *wait = count ? &deque_last(&thread->waits) : NULL;
    bool has_waited = wait && wait->end_ns > call->start_ns;

    if (call->unseen_switches || call_did_memory_work(call) || call->noticed_ns != call->start_ns ||
        thread->asleep || thread->peer_call || thread->waits_known_from_ns > call->start_ns ||
        (has_waited &&
         ((count > 1 && wait[-1].end_ns > call->start_ns) || !is_plain_wait(wait, call))))
        return false;
    if (!has_waited) {
        add_running(breakdown, call, (struct span){call->end_ns, call->end_ns});
        return true;
    }

    struct segment runnable = {{wait->wake_ns, wait->end_ns}, reason_of_runnable(wait)};

    add_running(breakdown, call, (struct span){wait->start_ns, wait->end_ns});
    add_request(breakdown, wait->bio, wait->start_ns, wait);
    add(breakdown, &cpu_completion, (struct span){wait->bio->complete_ns, wait->wake_ns}, NULL,
        NULL);
    if (span_ns(runnable.span))
        breakdown_add_first(breakdown, runnable, wait, wait->occupant);
    return true;
}

static bool walk_io_uring(struct breakdown *breakdown, const struct call *call)
{
    struct bio *bio = call->bios.count == 1 ? call->bios.items[0] : NULL;

    if (!bio || call->worker || call->ender ||
        (call->flags & (CALL_DURABLE | CALL_DIRECT)) != CALL_DIRECT ||
        call_direction(call->type) == CALL_SYNCS || !is_plain_bio(bio, call) ||
        bio_admitted_ns(bio) - call->start_ns > COMPLETION_NS || bio->queue_ns < call->start_ns)
        return false;
    add(breakdown, &runqueue_unreaped, (struct span){bio->complete_ns, call->end_ns}, NULL, NULL);
    add(breakdown, &queue_tag, (struct span){bio->queue_ns, bio_admitted_ns(bio)}, bio, NULL);
    add_request(breakdown, bio, bio_admitted_ns(bio), NULL);
    add(breakdown, &cpu_async, (struct span){call->start_ns, bio->queue_ns}, NULL, NULL);
    return true;
}

bool walk_plain_call(struct breakdown *breakdown, const struct call *call)
{
    if (call->completion != COMPLETION_DONE || call->inferred || (call->flags & CALL_WAITS_UNSEEN))
        return false;
    breakdown_begin(breakdown, call->thread, call->thread->process);
    if (call->api == API_SYSCALL)
        return walk_syscall(breakdown, call);
    return call->api == API_IO_URING && walk_io_uring(breakdown, call);
}
