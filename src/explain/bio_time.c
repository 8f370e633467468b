#include "explain/bio_time.h"

#include "base/units.h"
#include "explain/bio_search.h"
#include "model/evidence.h"

#define NOTABLE_GAP_NS (200 * NS_PER_US)

struct part {
    struct bio *bio;
    struct span span;
};

typedef VEC(struct part) part_list;

uint64_t bio_admitted_ns(const struct bio *bio)
{
    uint64_t admitted_ns = MIN(bio->get_request_ns, bio->merge_ns);

    /* Without those events, nothing tells this wait from the one in the queue. */
    if (admitted_ns == NO_TIME &&
        (bio->insert_ns != NO_TIME || bio->issue_ns != NO_TIME || bio->complete_ns != NO_TIME))
        return bio->queue_ns;
    return admitted_ns;
}

static void charge(struct account *account, enum reason reason, struct bio *bio, struct span span)
{
    account_charge(account, (struct charge){reason, span, bio});
}

/* Tags and throttles are waited for in one interval. Only the submitter's stack says which. */
static void charge_admission(struct account *account, struct bio *bio, struct span span)
{
    const struct thread *thread = bio->submitter;
    size_t count = thread && span_ns(span) ? deque_size(&thread->waits) : 0;

    for (size_t i = count ? thread_first_wait_after(thread, span.from_ns) : 0; i < count; i++) {
        const struct wait *wait = &deque_at(&thread->waits, i);
        struct span asleep = span_clip(span, wait->start_ns, wait->wake_ns);

        if (wait->start_ns >= span.to_ns)
            break;
        if (!span_ns(asleep) || reason_stage(reason_of_sleep(wait)) != STAGE_THROTTLE)
            continue;
        charge(account, REASON_TAG, bio, (struct span){span.from_ns, asleep.from_ns});
        charge(account, reason_of_sleep(wait), bio, asleep);
        span.from_ns = asleep.to_ns;
    }
    charge(account, REASON_TAG, bio, span);
}

/* md serves many flushes with one, and its parity and bitmap writes are made from no bio. */
static bool works_for(const struct bio *lower, const void *context)
{
    const struct bio *upper = context;

    if (lower->parent == upper)
        return false;
    if (lower->op == OP_FLUSH ? !bio_wants_flush(upper)
                              : lower->parent || !(upper->device->flags & DEVICE_MD))
        return false;
    vec_for_each (member, &upper->device->lowers)
        if ((*member)->disk == lower->device &&
            (lower->op == OP_FLUSH || device_at_sector(lower->device, lower->sector) == *member))
            return true;
    return false;
}

/* Of the children in flight before `time_ns`, the one that ended last. */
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
static void charge_through_children(struct account *account, struct bio *bio, struct span span,
                                    enum reason own, part_list *parts)
{
    enum reason before = own;

    while (span_ns(span)) {
        struct bio *lower = critical_child(bio, span);
        struct span gap = span_clip(span, lower ? lower->complete_ns : 0, NO_TIME);

        if (before == REASON_STACKED && span_ns(gap) > NOTABLE_GAP_NS) {
            struct bio *helper = last_bio_ended(account->model, gap, works_for, bio);

            if (!helper)
                helper = bio_outstanding_at(account->model, gap.to_ns, works_for, bio);
            if (helper && helper->queue_ns < gap.to_ns) {
                lower = helper;
                gap = span_clip(span, lower->complete_ns, NO_TIME);
                account->inferred = true;
            }
        }
        charge(account, before, bio, gap);
        if (!lower)
            return;

        struct part part = {lower, span_clip(span, lower->queue_ns, lower->complete_ns)};

        account->out_of_memory |= !vec_push(parts, part);
        span.to_ns = part.span.from_ns;
        before = lower->throttled ? REASON_CGROUP_LIMIT : own;
    }
}

static void charge_request(struct account *account, struct bio *bio, struct span span,
                           part_list *parts)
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

    charge_admission(account, bio, span_clip(span, 0, admitted_ns));
    charge(account, REASON_FLUSH, bio, span_clip(span, admitted_ns, flushed_ns));
    /* Without an issue event, the queue and the device cannot be told apart. */
    charge(account,
           bio->issue_ns == NO_TIME && bio->complete_ns != NO_TIME ? REASON_UNKNOWN : REASON_QUEUED,
           bio, span_clip(span, flushed_ns, issue_ns));
    charge_through_children(account, bio, span_clip(span, issue_ns, data_done_ns),
                            bio->device->flags & DEVICE_DM ? REASON_STACKED : REASON_ISSUED, parts);
    charge(account, REASON_FLUSH, bio, span_clip(span, data_done_ns, NO_TIME));
}

static bool has_no_request(const struct bio *bio)
{
    if (bio->device->described)
        return bio->device->flags & DEVICE_BIO_BASED;
    return bio->io_id == bio->id && bio->issue_ns == NO_TIME && bio->get_request_ns == NO_TIME;
}

void charge_bio(struct account *account, struct bio *bio, struct span span)
{
    /* A damaged trace could make two bios each the other's helper. */
    enum {
        MAX_PARTS = 1 << 16
    };
    part_list parts = {0};

    for (size_t next = 0;; next++) {
        const struct device *device = bio->device;
        bool is_stacked =
            (device->flags & (DEVICE_DM | DEVICE_MD)) || device->lowers.count || bio->first_child;

        if (next >= MAX_PARTS)
            charge(account, REASON_NO_EVIDENCE, bio, span);
        else if (!has_no_request(bio))
            charge_request(account, bio, span, &parts);
        else if (is_stacked)
            charge_through_children(account, bio, span, REASON_STACKED, &parts);
        else
            charge(account, bio->op == OP_FLUSH ? REASON_FLUSH : REASON_ISSUED, bio, span);
        if (next == parts.count)
            break;
        bio = parts.items[next].bio;
        span = parts.items[next].span;
    }
    vec_free(&parts);
}
