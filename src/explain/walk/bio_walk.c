#include "explain/walk/bio_walk.h"

#include "base/units.h"
#include "explain/reason_table.h"
#include "explain/reasons/families.h"
#include "explain/reasons/stacking.h"
#include "model/evidence/evidence.h"

#define NOTABLE_GAP_NS (200 * NS_PER_US)

/* A damaged trace could make two bios each the other's helper. */
enum {
    MAX_LAYERS = 24
};

struct bio_walk {
    struct breakdown *breakdown;
    const struct wait *wait;
    enum basis basis;
    unsigned depth;
    const struct reason *extra; /* for its time on the device, if a layer above added this I/O */
};

static void walk_layer(struct bio_walk walk, struct bio *bio, struct span span);

static void add(const struct bio_walk *walk, const struct reason *reason, struct bio *bio,
                struct span span)
{
    if (reason == &device_io && walk->extra)
        reason = walk->extra;
    breakdown_add_wait(walk->breakdown, (struct segment){span, reason, bio, walk->basis},
                       walk->wait, NULL);
}

/* Tags and throttles are waited for in one interval. Only the submitter's stack says which. */
static void walk_admission(const struct bio_walk *walk, struct bio *bio, struct span span)
{
    const struct thread *thread = bio->submitter;
    size_t count = thread && span_ns(span) ? deque_size(&thread->waits) : 0;

    for (size_t i = count ? thread_first_wait_after(thread, span.from_ns) : 0; i < count; i++) {
        const struct wait *wait = &deque_at(&thread->waits, i);
        struct span asleep = span_clip(span, wait->start_ns, wait->wake_ns);

        if (wait->start_ns >= span.to_ns)
            break;
        if (!span_ns(asleep) || wait->join != JOIN_ADMISSION)
            continue;
        add(walk, &queue_tag, bio, (struct span){span.from_ns, asleep.from_ns});
        add(walk, reason_of_admission(wait), bio, asleep);
        span.from_ns = asleep.to_ns;
    }
    add(walk, &queue_tag, bio, span);
}

struct helper_search {
    const struct model *model;
    const struct bio *upper;
};

/*
 * md serves many flushes with one. Parity, bitmaps, a snapshot's copies and a thin pool's metadata
 * are made from no bio.
 */
static bool works_for(const struct bio *lower, const void *context)
{
    const struct helper_search *search = context;
    const struct bio *upper = search->upper;

    if (lower->parent == upper || !bio_is_housekeeping(lower) || lower->content == CONTENT_JOURNAL)
        return false;
    if (lower->op == OP_FLUSH && !bio_wants_flush(upper) && lower->parent)
        return false;
    return lies_beneath(search->model, upper->device, lower);
}

static struct bio *find_helper(const struct model *model, const struct bio *upper, struct span gap)
{
    const struct ended_bios *ended = model_housekeeping_bios(model);
    struct helper_search search = {model, upper};
    struct bio *helper = ended_bios_find(ended, gap, works_for, &search);

    if (!helper)
        helper = bio_in_flight_at(model, ended, gap.to_ns, works_for, &search);
    return helper && helper->queue_ns < gap.to_ns ? helper : NULL;
}

static void add_gap(const struct bio_walk *walk, const struct reason *reason, struct bio *bio,
                    struct span gap)
{
    struct bio_walk inside = *walk;

    if (reason->stage == STAGE_STACKING && span_ns(gap)) {
        struct recognition found = recognise_gap(walk->breakdown->model, bio, gap, reason);

        reason = found.reason;
        inside.basis = MAX(walk->basis, found.basis);
    }
    add(&inside, reason, bio, gap);
}

/* Of the children in flight within the span, the one that ended last. */
static struct bio *critical_child(const struct bio *bio, struct span span)
{
    struct bio *critical = NULL;

    for (struct bio *child = bio->first_child; child; child = child->next_sibling)
        if (child->queue_ns < span.to_ns && child->complete_ns > span.from_ns &&
            child->completion != COMPLETION_LOST &&
            (!critical || child->complete_ns > critical->complete_ns))
            critical = child;
    return critical;
}

/* Walks back from the end, always through the lower bio that finished last. */
static void walk_children(const struct bio_walk *walk, struct bio *bio, struct span span,
                          const struct reason *own)
{
    const struct model *model = walk->breakdown->model;
    const struct reason *before = own;
    struct bio *later = bio; /* the one that was queued when the gap ended */

    while (span_ns(span)) {
        struct bio_walk below = *walk;
        struct bio *lower = critical_child(bio, span);
        struct span gap = span_clip(span, lower ? lower->complete_ns : 0, NO_TIME);
        bool is_inside = before->stage == STAGE_STACKING && span_ns(gap) > NOTABLE_GAP_NS &&
                         device_makes_own_io(model, bio->device);
        struct bio *helper = is_inside ? find_helper(model, bio, gap) : NULL;

        if (helper) {
            lower = helper;
            gap = span_clip(span, lower->complete_ns, NO_TIME);
            below.basis = BASIS_TIMING;
        } else if (is_inside && ended_bios_lack(model_housekeeping_bios(model), gap.from_ns)) {
            before = &unknown_dropped;
        }
        add_gap(walk, before, before == &throttle_io_max ? later : bio, gap);
        if (!lower)
            return;
        below.depth++;
        if (!below.extra && (helper || lower->op != bio->op))
            below.extra = reason_of_extra_io(model, bio, lower);
        walk_layer(below, lower, span_clip(span, lower->queue_ns, lower->complete_ns));
        span.to_ns = MAX(span.from_ns, lower->queue_ns);
        before = lower->throttled ? &throttle_io_max : own;
        later = lower;
    }
}

static bool syncs_backing_file(const struct bio *lower, const void *context)
{
    const struct device *loop = context;

    if (lower->parent || !is_on_lower(loop, lower))
        return false;
    if (lower->owner_count && lower->owners->file && lower->owners->file->loop == loop)
        return lower->op == OP_WRITE;
    return lower->op == OP_FLUSH || lower->content == CONTENT_JOURNAL;
}

/* A loop device flushes by syncing its file. */
static void walk_flush(const struct bio_walk *walk, struct bio *bio, struct span span)
{
    const struct ended_bios *ended = model_recent_bios(walk->breakdown->model);
    struct bio_walk below = {walk->breakdown, walk->wait, BASIS_TIMING, walk->depth + 1};

    while (bio->device->backing_inode && bio->device->lowers.count && span_ns(span)) {
        struct bio *lower = ended_bios_find(ended, span, syncs_backing_file, bio->device);

        if (!lower)
            break;

        struct span served =
            span_clip(span, MIN(lower->queue_ns, span.to_ns - 1), lower->complete_ns);

        add(walk, &flush_cache, bio, span_clip(span, served.to_ns, NO_TIME));
        walk_layer(below, lower, served);
        span.to_ns = served.from_ns;
    }
    add(walk, &flush_cache, bio, span);
}

static void walk_request(const struct bio_walk *walk, struct bio *bio, struct span span)
{
    bool flushes_first =
        bio->flushes[0].io_id || (bio_wants_flush(bio) && bio->issue_ns == NO_TIME);
    uint64_t admitted_ns = bio_admitted_ns(bio);
    uint64_t flushed_ns = admitted_ns;

    if (flushes_first)
        flushed_ns = bio->op == OP_FLUSH
                         ? NO_TIME
                         : MAX(admitted_ns, MIN(bio->flushes[0].complete_ns, bio->issue_ns));

    uint64_t issue_ns = MAX(flushed_ns, bio->issue_ns);
    uint64_t data_done_ns = bio->flushes[1].io_id ? MAX(issue_ns, bio->data_done_ns) : NO_TIME;
    bool lacks_issue = bio->issue_ns == NO_TIME && bio->complete_ns != NO_TIME;

    if (span.from_ns < admitted_ns)
        walk_admission(walk, bio, span_clip(span, 0, admitted_ns));
    walk_flush(walk, bio, span_clip(span, admitted_ns, flushed_ns));
    add(walk, lacks_issue ? &unknown_no_issue : &queue_scheduler, bio,
        span_clip(span, flushed_ns, issue_ns));
    walk_children(walk, bio, span_clip(span, issue_ns, data_done_ns),
                  bio->device->flags & DEVICE_DM ? &stacking_dm : reason_on_device(bio));
    walk_flush(walk, bio, span_clip(span, data_done_ns, NO_TIME));
}

static bool has_no_request(const struct bio *bio)
{
    bool bio_based = bio->device->flags & DEVICE_BIO_BASED;

    if (bio->device->described)
        return bio_based;
    return (bio_based || bio->io_id == bio->id) && bio->issue_ns == NO_TIME &&
           bio->get_request_ns == NO_TIME;
}

static void walk_layer(struct bio_walk walk, struct bio *bio, struct span span)
{
    const struct device *device = bio->device;

    if (walk.depth > MAX_LAYERS)
        add(&walk, &unknown_dropped, bio, span);
    else if (!has_no_request(bio))
        walk_request(&walk, bio, span);
    else if (device->flags & (DEVICE_DM | DEVICE_MD))
        walk_children(&walk, bio, span, device->flags & DEVICE_MD ? &stacking_md : &stacking_dm);
    else if (device->lowers.count || bio->first_child)
        walk_children(&walk, bio, span, &stacking_driver);
    else
        add(&walk, bio->op == OP_FLUSH ? &flush_cache : &device_io, bio, span);
}

void walk_bio(struct breakdown *breakdown, struct bio *bio, struct span span, enum basis basis,
              const struct wait *wait)
{
    if (span_ns(span))
        walk_layer((struct bio_walk){breakdown, wait, basis}, bio, span);
}

static bool writes_journal(const struct bio *bio, const void *file)
{
    return bio_writes_journal_of(bio, file);
}

const struct thread *walk_journal_writes(struct breakdown *breakdown, const struct file *file,
                                         struct span span)
{
    const struct ended_bios *ended = model_housekeeping_bios(breakdown->model);
    const struct thread *last_writer = NULL;

    for (bool is_last = true; span_ns(span); is_last = false) {
        struct bio *done = ended_bios_find(ended, span, writes_journal, file);
        /* A log is written in order, so one that outlasts the wait matters only if none ends. */
        struct bio *bio = is_last && done ? NULL
                                          : bio_in_flight_at(breakdown->model, ended, span.to_ns,
                                                             writes_journal, file);

        bio = bio ? bio : done;
        if (!bio)
            break;
        breakdown_add(breakdown,
                      (struct segment){span_clip(span, bio->complete_ns, NO_TIME), &unknown_gap});

        uint64_t from_ns = MIN(bio->queue_ns, span.to_ns - 1);

        walk_bio(breakdown, bio, span_clip(span, from_ns, bio->complete_ns), BASIS_IDENTITY, NULL);
        last_writer = last_writer ? last_writer : bio->submitter;
        span.to_ns = from_ns;
    }
    /* Before its first write, the log was being put together. */
    breakdown_add(breakdown,
                  (struct segment){span, ended_bios_lack(ended, span.from_ns) ? &unknown_dropped
                                                                              : &unknown_gap});
    return last_writer;
}
