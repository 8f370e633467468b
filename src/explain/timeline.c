#include "explain/timeline.h"

#include "base/units.h"
#include "explain/bio_search.h"
#include "explain/bio_time.h"
#include "model/evidence.h"
#include "model/peers.h"

/* From a completion to the wake-up that it causes. Longer than this, someone else took part. */
#define COMPLETION_NS (100 * NS_PER_US)

/* How long after a completion on its CPU a wake-up is still taken to be caused by it. */
#define WAKE_UP_NS (2 * NS_PER_MS)

enum {
    MAX_DELEGATION = 3,
    PAGE_BYTES = 4096
};

/* A thread's part in the span. Work that it waits for another to do becomes a further stint. */
struct stint {
    const struct thread *thread;
    struct span span;
    unsigned depth;
};

struct walk {
    struct account *account;
    const struct call *call; /* or NULL */
    VEC(struct stint) stints;
    struct stint stint;

    /* The bios that `admissions_of` had to wait to submit, by when they were admitted */
    VEC(struct bio *) admissions;
    const struct thread *admissions_of;
    struct span whole;
};

static void charge(struct walk *walk, enum reason reason, struct span span)
{
    account_charge(walk->account, (struct charge){reason, span});
}

static void charge_wait(struct walk *walk, enum reason reason, struct span span,
                        const struct wait *wait, const struct thread *other)
{
    account_charge(walk->account,
                   (struct charge){reason, span, NULL, other, wait->stack, wait->call_type});
}

static void delegate(struct walk *walk, const struct thread *thread, struct span span)
{
    struct stint stint = {thread, span, walk->stint.depth + 1};

    if (!thread || stint.depth > MAX_DELEGATION)
        charge(walk, REASON_UNKNOWN, span);
    else if (span_ns(span))
        walk->account->out_of_memory |= !vec_push(&walk->stints, stint);
}

static bool is_own(const struct bio *bio, const void *context)
{
    const struct walk *walk = context;

    if (walk->call && !bio->parent && bio->call_id == walk->call->id)
        return true;
    if (walk->call && walk->stint.thread == walk->call->thread)
        return false;
    return bio->submitter == walk->stint.thread && !bio->parent;
}

static void note_admission(struct bio *bio, void *context)
{
    struct walk *walk = context;

    if (bio->submitter == walk->stint.thread && !(bio->device->flags & DEVICE_BIO_BASED) &&
        bio_admitted_ns(bio) > bio->queue_ns)
        walk->account->out_of_memory |= !vec_push(&walk->admissions, bio);
}

static int compare_admissions(const void *a, const void *b)
{
    uint64_t left = bio_admitted_ns(*(struct bio *const *)a);
    uint64_t right = bio_admitted_ns(*(struct bio *const *)b);

    return (left > right) - (left < right);
}

/* The bio that the thread was in the middle of submitting throughout the sleep, or NULL. */
static struct bio *bio_being_submitted(struct walk *walk, const struct wait *wait)
{
    if (walk->admissions_of != walk->stint.thread) {
        walk->admissions_of = walk->stint.thread;
        walk->admissions.count = 0;
        for_bios_during(walk->account->model, walk->whole, note_admission, walk);
        vec_sort(&walk->admissions, compare_admissions);
    }

    size_t low = 0;

    for (size_t high = walk->admissions.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (bio_admitted_ns(walk->admissions.items[middle]) < wait->wake_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == walk->admissions.count || walk->admissions.items[low]->queue_ns > wait->start_ns)
        return NULL;
    return walk->admissions.items[low];
}

static bool carries_awaited_page(const struct bio *bio, const void *context)
{
    const struct wait *wait = context;

    if (bio->parent || bio->op != OP_WRITE)
        return false;
    /* Metadata has no owner's range, but its page's place on the device is its place on disk. */
    if (wait->file->device)
        return bio->device == wait->file->device->disk &&
               wait->file->device->start + wait->offset / SECTOR_BYTES - bio->sector <
                   bio->bytes / SECTOR_BYTES;
    return bio_carries(bio, wait->file, wait->offset, PAGE_BYTES);
}

static bool carries_awaited_file(const struct bio *bio, const void *context)
{
    const struct wait *wait = context;

    return !bio->parent && bio->op == OP_WRITE && bio_carries(bio, wait->file, 0, INT64_MAX);
}

static bool reads_for_call(const struct bio *bio, const void *context)
{
    const struct call *call = context;

    return !bio->parent && bio->op == OP_READ &&
           bio_carries(bio, call->file, call->offset, call->bytes);
}

static bool ended_on_waking_cpu(const struct bio *bio, const void *context)
{
    const struct wait *wait = context;

    return !bio->parent && bio->complete_cpu == wait->waker_cpu;
}

static struct bio *find_bio(const struct walk *walk, const struct wait *wait, bio_test *test,
                            const void *context)
{
    const struct model *model = walk->account->model;

    if (wait->flags & WAIT_UNFINISHED)
        return bio_outstanding_at(model, wait->wake_ns, test, context);
    return last_bio_ended(model, (struct span){wait->start_ns, wait->wake_ns}, test, context);
}

/* The evidence, from the surest to the least sure. */
static struct bio *awaited_bio(struct walk *walk, const struct wait *wait)
{
    const struct call *call = walk->stint.depth == 0 ? walk->call : NULL;
    struct bio *bio = NULL;

    if (wait->hint == WAIT_HINT_WRITEBACK && wait->file) {
        bio = find_bio(walk, wait, carries_awaited_page, wait);
        /* A page's writeback ends with the last of the bios that were split or chained with its. */
        if (!bio ||
            (bio->complete_ns < wait->wake_ns && wait->wake_ns - bio->complete_ns > COMPLETION_NS))
            bio = find_bio(walk, wait, carries_awaited_file, wait);
    }
    if (!bio)
        bio = find_bio(walk, wait, is_own, walk);
    if (!bio && call && call->file && call_direction(call->type) == CALL_READS)
        bio = find_bio(walk, wait, reads_for_call, call);
    if (!bio && (wait->flags & WAIT_IO) && !(wait->flags & WAIT_UNFINISHED)) {
        struct span before = {MAX(wait->start_ns, wait->wake_ns - MIN(wait->wake_ns, WAKE_UP_NS)),
                              wait->wake_ns};

        bio = last_bio_ended(walk->account->model, before, ended_on_waking_cpu, wait);
        walk->account->inferred |= bio != NULL;
    }
    return bio;
}

/* Charges the bio's part of the span and what follows it. Returns what came before it. */
static struct span charge_awaited(struct walk *walk, struct bio *bio, struct span span,
                                  const struct thread *waker, uint64_t wake_ns)
{
    struct account *account = walk->account;
    struct span after = span_clip(span, bio->complete_ns, NO_TIME);
    struct span before = span_clip(span, 0, bio->queue_ns);

    charge_bio(account, bio, span_clip(span, bio->queue_ns, bio->complete_ns));
    if (span_ns(after) && waker && wake_ns - bio->complete_ns > COMPLETION_NS)
        delegate(walk, waker, after);
    else
        charge(walk, span_ns(after) > WAKE_UP_NS ? REASON_UNKNOWN : REASON_RUNNING, after);
    if (!bio->throttled)
        return before;
    account_charge(account, (struct charge){REASON_CGROUP_LIMIT, before, bio});
    return (struct span){0};
}

struct sleeper {
    const struct thread *thread;
    const struct wait *wait;
};

/* md and dm may put the submitter to sleep before they pass its bio on, as for a superblock. */
static bool held_its_submitter(const struct bio *bio, const void *context)
{
    const struct sleeper *sleeper = context;
    const struct bio *child = bio->first_child;

    if (bio->submitter != sleeper->thread || bio->queue_ns > sleeper->wait->start_ns)
        return false;
    /* It awaits the flush under way, and then a worker sends its own, or it shares the next. */
    if ((bio->device->flags & DEVICE_MD) && bio_wants_flush(bio) &&
        (!child || child->queue_ns >= sleeper->wait->wake_ns))
        return true;
    return child && child->submitter == sleeper->thread &&
           child->queue_ns >= sleeper->wait->wake_ns;
}

static bool is_journal_write(const struct bio *bio, const void *file)
{
    return bio->content == CONTENT_JOURNAL && !bio->parent && bio_is_under_file(bio, file);
}

static void charge_sleep(struct walk *walk, const struct wait *wait, struct span span)
{
    const struct model *model = walk->account->model;
    enum reason reason = reason_of_sleep(wait);
    enum stage stage = reason_stage(reason);
    bool is_blocked = wait->flags & (WAIT_IO | WAIT_UNINTERRUPTIBLE);
    struct bio *bio;

    walk->account->inferred |= stage == STAGE_PEER && wait->peer_inferred;
    if (reason == REASON_DELEGATED && wait->waker) {
        delegate(walk, wait->waker, span);
    } else if ((stage == STAGE_UNKNOWN || stage == STAGE_QUEUE || stage == STAGE_THROTTLE) &&
               is_blocked && (bio = bio_being_submitted(walk, wait))) {
        account_charge(walk->account,
                       (struct charge){stage == STAGE_UNKNOWN ? REASON_TAG : reason, span, bio});
    } else if (stage != STAGE_UNKNOWN || !is_blocked) {
        charge_wait(walk, reason, span, wait, wait->waker ? wait->waker : wait->holder);
    } else if ((bio = awaited_bio(walk, wait))) {
        struct span before = charge_awaited(walk, bio, span, wait->waker, wait->wake_ns);

        /* Its submitter had yet to get to it. */
        delegate(walk, bio->submitter == walk->stint.thread ? NULL : bio->submitter, before);
    } else if ((bio = bio_outstanding_at(model, wait->wake_ns, held_its_submitter,
                                         &(struct sleeper){walk->stint.thread, wait}))) {
        charge_bio(walk->account, bio, span);
    } else if (!wait->stack && !(wait->flags & WAIT_IO) && walk->call &&
               find_bio(walk, wait, is_journal_write, walk->call->file)) {
        /* It was too short to have earned a stack. */
        charge_wait(walk, REASON_LOG_WRITE, span, wait, wait->waker);
    } else if (model_evidence_was_dropped(model, span.from_ns) ||
               model_has_gap(model, span.from_ns, span.to_ns)) {
        charge_wait(walk, REASON_NO_EVIDENCE, span, wait, NULL);
    } else {
        charge_wait(walk, wait->flags & WAIT_IO ? REASON_UNSEEN_IO : REASON_UNKNOWN, span, wait,
                    wait->waker);
    }
}

/* Time without a wait is time on the CPU, but only while waits were being recorded. */
static void charge_running(struct walk *walk, struct span span)
{
    uint64_t known_from_ns = walk->stint.thread->waits_known_from_ns;
    bool has_gap = model_has_gap(walk->account->model, span.from_ns, span.to_ns);

    charge(walk, REASON_UNKNOWN, span_clip(span, 0, known_from_ns));
    charge(walk, has_gap ? REASON_NO_EVIDENCE : REASON_RUNNING,
           span_clip(span, known_from_ns, NO_TIME));
}

static void walk_stint(struct walk *walk)
{
    const struct thread *thread = walk->stint.thread;
    const struct audit *audit = model_audit(walk->account->model);
    size_t count = deque_size(&thread->waits);
    size_t first = thread_first_wait_after(thread, walk->stint.span.from_ns);
    struct span rest = walk->stint.span;

    for (size_t i = MIN(first, count - thread->asleep); i < count && span_ns(rest); i++) {
        struct wait wait = deque_at(&thread->waits, i);

        /* The last snapshot still holds, as nothing has been heard since. */
        if (thread->asleep && i == count - 1) {
            if (wait.wake_ns == wait.end_ns)
                wait.wake_ns = audit->duration_ns;
            wait.end_ns = audit->duration_ns;
        }

        struct span asleep = span_clip(rest, wait.start_ns, wait.wake_ns);

        charge_running(walk, span_clip(rest, 0, wait.start_ns));
        if (span_ns(asleep))
            charge_sleep(walk, &wait, asleep);
        charge_wait(walk, wait.flags & WAIT_END_UNSEEN ? REASON_END_UNSEEN : REASON_RUNNABLE,
                    span_clip(rest, wait.wake_ns, wait.end_ns), &wait, wait.occupant);
        rest.from_ns = MAX(rest.from_ns, wait.end_ns);
    }

    struct wait open;

    if (span_ns(rest) && thread_open_peer_wait(walk->account->model, thread, &open) &&
        open.start_ns < rest.to_ns) {
        charge_sleep(walk, &open, span_clip(rest, open.start_ns, NO_TIME));
        rest.to_ns = open.start_ns;
    }
    /* A wait is sent when it ends, so of a call that is still open the last may be missing. */
    if (walk->call && walk->call->end_ns == NO_TIME)
        charge(walk, REASON_UNKNOWN, rest);
    else
        charge_running(walk, rest);
}

static void finish(struct walk *walk)
{
    for (size_t next = 0; next < walk->stints.count; next++) {
        walk->stint = walk->stints.items[next];
        walk_stint(walk);
    }
    vec_free(&walk->stints);
    vec_free(&walk->admissions);
}

void charge_thread(struct account *account, const struct thread *thread, struct span span)
{
    struct walk walk = {account, .whole = span};

    account->out_of_memory |= !vec_push(&walk.stints, (struct stint){thread, span});
    finish(&walk);
}

/* The one that passes the test and finished last, counting those that outlast the span. */
static struct bio *critical_bio(const struct model *model, struct span span, bio_test *test,
                                const void *context)
{
    struct bio *bio = bio_outstanding_at(model, span.to_ns, test, context);

    return bio ? bio : last_bio_ended(model, span, test, context);
}

const struct thread *charge_journal_writes(struct account *account, const struct file *file,
                                           struct span span)
{
    struct walk walk = {account, .whole = span};
    const struct thread *writer = NULL;
    const struct thread *last_writer = NULL;

    while (span_ns(span)) {
        struct bio *bio = last_bio_ended(account->model, span, is_journal_write, file);

        /* A log is written in order, so a write that outlasts the span matters only if none ends.
         */
        if (!bio || writer)
            bio = critical_bio(account->model, span, is_journal_write, file);
        if (!bio)
            break;
        charge(&walk, REASON_UNKNOWN, span_clip(span, bio->complete_ns, NO_TIME));
        charge_bio(account, bio, span_clip(span, bio->queue_ns, bio->complete_ns));
        writer = bio->submitter;
        last_writer = last_writer ? last_writer : writer;
        span.to_ns = bio->queue_ns;
    }
    /* Before its first write, the log was being put together. */
    charge(&walk, REASON_UNKNOWN, span);
    finish(&walk);
    return last_writer;
}

static bool makes_durable(const struct bio *bio, const void *file)
{
    return !bio->parent && (bio->content == CONTENT_JOURNAL || bio->op == OP_FLUSH) &&
           bio_is_under_file(bio, file);
}

/* Time of an io_uring or aio call in which none of its bios was in flight. */
static void charge_async_gap(struct walk *walk, struct span gap, bool is_last)
{
    const struct call *call = walk->call;
    bool is_durable = call_direction(call->type) == CALL_SYNCS || (call->flags & CALL_DURABLE);

    if (call->worker) {
        delegate(walk, call->worker, gap);
        return;
    }
    if (call->api == API_AIO) {
        delegate(walk, call->thread, span_clip(gap, 0, call->submitted_ns));
        gap = span_clip(gap, call->submitted_ns, NO_TIME);
    }
    /* A kernel worker syncs for it, so all that shows is what was written meanwhile. */
    for (struct bio *bio;
         is_durable && span_ns(gap) &&
         (bio = last_bio_ended(walk->account->model, gap, makes_durable, call->file));) {
        struct span covered = span_clip(gap, bio->queue_ns, bio->complete_ns);

        charge(walk, REASON_UNKNOWN, span_clip(gap, bio->complete_ns, NO_TIME));
        if (bio->content == CONTENT_JOURNAL)
            charge(walk, REASON_COMMIT, covered);
        else
            charge_bio(walk->account, bio, covered);
        walk->account->inferred = true;
        gap.to_ns = MIN(bio->queue_ns, gap.to_ns - 1);
    }
    if (is_last && !is_durable && call->completion == COMPLETION_DONE && call->api == API_IO_URING)
        charge(walk, REASON_UNREAPED, gap);
    else
        charge(walk, span_ns(gap) > WAKE_UP_NS ? REASON_UNKNOWN : REASON_RUNNING, gap);
}

/* Of the call's bios that were in flight within the span, the one that finished last. */
static struct bio *critical_own_bio(const struct model *model, const struct call *call,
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
    if (!critical && call->file && call_direction(call->type) == CALL_READS &&
        !(call->flags & CALL_DIRECT))
        critical = last_bio_ended(model, span, reads_for_call, call);
    return critical && critical->queue_ns < span.to_ns ? critical : NULL;
}

/* No thread sleeps for it, so its time is that of its bios, walked back from the end. */
static void charge_async_call(struct walk *walk, struct span span)
{
    bool is_last = true;

    for (struct bio *bio;
         span_ns(span) && (bio = critical_own_bio(walk->account->model, walk->call, span));) {
        charge_async_gap(walk, span_clip(span, bio->complete_ns, NO_TIME), is_last);
        span = charge_awaited(walk, bio, span_clip(span, 0, bio->complete_ns), NULL, 0);
        is_last = false;
    }
    charge_async_gap(walk, span, false);
}

void charge_call(struct account *account, const struct call *call, struct span span)
{
    struct walk walk = {account, call, .whole = span};

    if (call->api == API_IO_URING || call->api == API_AIO)
        charge_async_call(&walk, span);
    else
        account->out_of_memory |= !vec_push(&walk.stints, (struct stint){call->thread, span});
    finish(&walk);
}
