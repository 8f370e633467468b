#include "model/evidence/waits.h"

#include "base/units.h"
#include "model/evidence/awaited.h"
#include "model/evidence/evidence.h"
#include "model/names/files.h"
#include "model/names/tasks.h"
#include "model/peers.h"

enum {
    ALWAYS_KEPT = 4, /* for a call that is noticed after it began */
    MAX_WAITS = 1 << 17,
    MIN_WAITS_PER_THREAD = 256, /* so that busy threads do not cost a quiet one its evidence */
    MAX_STACKS = 1 << 16,
};

static void trim(struct model *model, struct thread *thread, uint64_t horizon_ns, size_t kept)
{
    while (deque_size(&thread->waits) > kept) {
        uint64_t end_ns = deque_at(&thread->waits, 0).end_ns;

        if (end_ns > horizon_ns &&
            (model->waits_kept <= MAX_WAITS || deque_size(&thread->waits) <= MIN_WAITS_PER_THREAD))
            break;
        thread->waits_known_from_ns = end_ns;
        thread->waits_dropped = end_ns > horizon_ns;
        thread_drop_wait(model, thread);
    }
}

/* A thread that has exited trims nothing itself, and would use up the others' room. */
static void sweep(struct model *model, uint64_t horizon_ns)
{
    model->waits_sweep_ns = model->now_ns + NS_PER_S;
    vec_for_each (entry, &model->catalog.threads) {
        struct thread *thread = *entry;

        if (thread->asleep || !thread->waits.capacity ||
            (deque_size(&thread->waits) && deque_last(&thread->waits).end_ns > horizon_ns))
            continue;
        trim(model, thread, horizon_ns, 0);
        deque_free(&thread->waits);
    }
}

void waits_trim(struct model *model, struct thread *thread)
{
    uint64_t horizon_ns = evidence_horizon(model);

    if (model->waits_kept > MAX_WAITS / 2 && model->now_ns >= model->waits_sweep_ns)
        sweep(model, horizon_ns - MIN(horizon_ns, NS_PER_S));
    trim(model, thread, horizon_ns, ALWAYS_KEPT);
}

void waits_free(struct model *model)
{
    vec_for_each (thread, &model->catalog.threads)
        trim(model, *thread, NO_TIME, 0);
}

void on_wait(struct model *model, const struct wait_event *event)
{
    struct thread *thread = model->subject.thread;
    bool is_first = !deque_size(&thread->waits);
    uint64_t known_until_ns = is_first ? 0 : deque_last(&thread->waits).end_ns;
    const struct call *call = thread->call ? thread->call : thread->working_for;
    struct wait wait = {
        .wake_ns = model->now_ns - MIN(event->runnable_ns, model->now_ns),
        .end_ns = model->now_ns,
        .waker = thread_for(model, event->waker),
        .occupant = thread_for(model, event->occupant),
        .holder = thread_for(model, event->holder),
        .stack = thread->next_stack,
        .file = file_for(model, event->file),
        .offset = event->offset,
        .waker_cpu = event->waker_cpu,
        .flags = event->flags,
        .hint = event->hint,
        .call_type = call ? call->type : CALL_UNKNOWN,
        .call_file = call ? call->file : NULL,
        .call_path = call ? call->file_path : NULL,
        .in_storage_call = call != NULL,
    };

    wait.start_ns = wait.wake_ns - MIN(event->asleep_ns, wait.wake_ns);
    thread->next_stack = NULL;
    peers_note_wait(model, &wait);
    if (is_first)
        thread->waits_known_from_ns = MIN(thread->waits_known_from_ns, wait.start_ns);
    if (wait.start_ns < known_until_ns && thread->asleep) {
        struct wait *last = &deque_last(&thread->waits);

        /* It is the wait that the last snapshot showed. */
        wait.start_ns = last->start_ns;
        wait.wake_ns = MAX(wait.wake_ns, wait.start_ns);
        wait.stack = wait.stack ? wait.stack : last->stack;
        if (last->bio)
            bio_release(last->bio);
        wait_find_bio(model, thread, call, &wait);
        *last = wait;
    } else {
        /* A snapshot can be overtaken by the end of the wait that it shows. */
        if ((wait.flags & WAIT_UNFINISHED) &&
            (wait.start_ns == wait.end_ns || wait.start_ns < known_until_ns))
            return;
        wait.start_ns = MAX(wait.start_ns, known_until_ns);
        wait.wake_ns = MAX(wait.wake_ns, wait.start_ns);
        wait_find_bio(model, thread, call, &wait);
        deque_push(&thread->waits, wait);
        model->waits_kept++;
    }
    thread->asleep = (wait.flags & WAIT_UNFINISHED) && deque_size(&thread->waits);
    waits_trim(model, thread);
}

void on_wait_stack(struct model *model, struct blob frames)
{
    uint64_t hash = frames.size;

    for (uint32_t i = 0; i < frames.size; i++)
        hash = (hash ^ (uint8_t)frames.data[i]) * 0x100000001b3ULL;

    struct stack *stack = map_get(&model->stacks, hash);

    if (!stack && frames.size && model->stacks.count < MAX_STACKS) {
        stack = xcalloc(1, sizeof(*stack) + frames.size + 1);
        stack->matches = &stack->room;
        stack->size = frames.size;
        memcpy(stack->frames, frames.data, frames.size);
        map_put(&model->stacks, hash, stack);
    }
    model->subject.thread->next_stack = stack;
}
