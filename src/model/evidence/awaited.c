#include "model/evidence/awaited.h"

#include "base/units.h"
#include "model/evidence/evidence.h"

enum {
    PAGE_BYTES = 4096,
    NEWEST_SEARCHED = 16, /* a thread sleeps in submitting one of the last few that it queued */
};

struct sleeper {
    const struct model *model;
    const struct thread *thread;
    const struct call *call;
    const struct wait *wait;
};

/* It has no request yet, so the thread was waiting for a tag or a throttle. */
static bool awaits_admission(const struct bio *bio)
{
    const struct device *device = bio->device;
    bool shows_requests = device->described || device->load; /* a foreign trace may have none */

    return shows_requests && !(device->flags & DEVICE_BIO_BASED) && bio_admitted_ns(bio) == NO_TIME;
}

/* md and dm may put the submitter to sleep before they pass its bio on, as for a superblock. */
static bool is_held_in_stack(const struct bio *bio)
{
    unsigned stacked = bio->device->described ? DEVICE_MD | DEVICE_DM : DEVICE_BIO_BASED;

    return (bio->device->flags & stacked) && !bio->first_child;
}

static bool is_topmost(const struct bio *bio)
{
    return !bio->parent;
}

/* Of the bios that the thread had queued before it slept, the newest that passes the test. */
static struct bio *find_queued(const struct sleeper *sleeper, bool (*test)(const struct bio *bio))
{
    const struct list_node *node = sleeper->thread->queued_bios.last;

    for (unsigned searched = 0; node && searched < NEWEST_SEARCHED; searched++) {
        struct bio *bio = CONTAINER_OF(node, struct bio, of_thread);

        if (bio->queue_ns <= sleeper->wait->start_ns && !bio->spans_gap && test(bio))
            return bio;
        node = node->previous;
    }
    return NULL;
}

static bool is_own(const struct bio *bio, const void *context)
{
    const struct sleeper *sleeper = context;

    return !bio->parent &&
           (sleeper->call ? bio->call_id == sleeper->call->id : bio->submitter == sleeper->thread);
}

static bool carries_awaited_page(const struct bio *bio, const void *context)
{
    const struct wait *wait = ((const struct sleeper *)context)->wait;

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
    const struct wait *wait = ((const struct sleeper *)context)->wait;

    return !bio->parent && bio->op == OP_WRITE && bio_carries(bio, wait->file, 0, INT64_MAX);
}

static bool reads_its_range(const struct bio *bio, const void *context)
{
    return bio_reads_for(bio, ((const struct sleeper *)context)->call);
}

/* A process that slept through the bio's end woke the sleeper later, by letting go of a page. */
static bool may_have_woken_it(const struct bio *bio, const void *context)
{
    const struct wait *wait = ((const struct sleeper *)context)->wait;
    struct span end = {bio->complete_ns, bio->complete_ns + 1};

    return !bio->parent && bio->complete_cpu == wait->waker_cpu &&
           !(thread_is_user(wait->waker) && thread_waited_ns(wait->waker, end, NULL));
}

static bool writes_its_journal(const struct bio *bio, const void *context)
{
    return bio_writes_journal_of(bio, ((const struct sleeper *)context)->call->file);
}

static struct bio *find(const struct sleeper *sleeper, bio_test *test)
{
    return bio_during_sleep(sleeper->model, sleeper->wait, test, sleeper);
}

static struct bio *find_page(const struct sleeper *sleeper)
{
    struct bio *bio = find(sleeper, carries_awaited_page);
    uint64_t wake_ns = sleeper->wait->wake_ns;

    /* A page's writeback ends with the last of the bios that were split or chained with its. */
    if (!bio || (bio->complete_ns < wake_ns && wake_ns - bio->complete_ns > COMPLETION_NS))
        return find(sleeper, carries_awaited_file);
    return bio;
}

static bool may_have_own(const struct sleeper *sleeper)
{
    if (sleeper->call)
        return sleeper->call->bios.count;
    return sleeper->thread->bio_ended_ns > sleeper->wait->start_ns ||
           (sleeper->wait->flags & WAIT_UNFINISHED);
}

/* Timers run in these threads on PREEMPT_RT, and elsewhere under load. */
static bool may_be_woken_by_timer(const struct wait *wait)
{
    const struct process *waker = wait->waker ? wait->waker->process : NULL;

    return (wait->flags & WAIT_BY_INTERRUPT) || process_is_kthread(waker, "ktimers/*") ||
           process_is_kthread(waker, "ksoftirqd/*");
}

/* The evidence, from the surest to the least sure. */
static enum wait_join join(const struct sleeper *sleeper, struct bio **bio)
{
    const struct ended_bios *recent = &sleeper->model->recent_bios;
    const struct wait *wait = sleeper->wait;
    const struct call *call = sleeper->call;
    struct span just_before = {MAX(wait->start_ns, wait->wake_ns - MIN(wait->wake_ns, WAKE_UP_NS)),
                               wait->wake_ns};

    if ((*bio = find_queued(sleeper, awaits_admission)))
        return JOIN_ADMISSION;
    if ((wait->hint == WAIT_HINT_WRITEBACK && wait->file && (*bio = find_page(sleeper))) ||
        (may_have_own(sleeper) && (*bio = find(sleeper, is_own))) ||
        (call && (wait->flags & WAIT_IO) && (*bio = find(sleeper, reads_its_range))))
        return JOIN_IDENTITY;
    if ((wait->flags & WAIT_IO) && !(wait->flags & WAIT_UNFINISHED) &&
        (*bio = ended_bios_find(recent, just_before, may_have_woken_it, sleeper)))
        return JOIN_TIMING;
    if ((*bio = find_queued(sleeper, is_held_in_stack)))
        return JOIN_HELD_IN_STACK;
    /* A timer woke it to look at its bios again, as in an f2fs checkpoint. */
    if ((wait->flags & WAIT_IO) && may_be_woken_by_timer(wait) &&
        (*bio = find_queued(sleeper, is_topmost)))
        return JOIN_TIMING;
    /* It was too short to have earned a stack. */
    if (call && !wait->stack && !(wait->flags & WAIT_IO) && find(sleeper, writes_its_journal))
        return JOIN_JOURNAL;
    return ended_bios_lack(recent, wait->start_ns) && (wait->flags & WAIT_IO) ? JOIN_DROPPED
                                                                              : JOIN_NONE;
}

void wait_find_bio(const struct model *model, const struct thread *thread, const struct call *call,
                   struct wait *wait)
{
    if (!(wait->flags & (WAIT_IO | WAIT_UNINTERRUPTIBLE)) || wait->wake_ns == wait->start_ns ||
        wait->hint == WAIT_HINT_LOCK || wait->hint == WAIT_HINT_FREEZE ||
        wait->hint == WAIT_HINT_RENAME)
        return;
    wait->join = join(&(struct sleeper){model, thread, call, wait}, &wait->bio);
    if (wait->bio)
        bio_hold(wait->bio);
}
