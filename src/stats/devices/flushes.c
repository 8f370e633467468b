#include "stats/devices/flushes.h"

#include "base/map.h"
#include "base/units.h"
#include "event/schema.h"
#include "explain/reasons/families.h"
#include "explain/walk/call_walk.h"
#include "model/bio_facts.h"
#include "select/io_outcome.h"
#include "select/io_timing.h"

/* By then a snapshot has shown what a call that is still open is waiting for. */
#define HOLD_NS (2 * NS_PER_S)

enum {
    MAX_HELD = 4096,
    MAX_ENTRIES = 1 << 16,
    RECENT_FLUSHES = 32,
};

struct held_flush {
    struct flush flush;
    uint64_t end_ns;
    VEC(struct call *) candidates; /* open, and perhaps waiting for the journal */
};

struct flushes {
    struct scope scope;
    flush_visitor *visit;
    void *context;
    DEQUE(struct held_flush) held;
    struct map entries; /* by bio id: when md took it up */

    /* The latest bios on md whose members were flushed. Through Linux 6.10 others share those. */
    struct bio *recent[RECENT_FLUSHES];
    size_t next_recent;

    VEC(struct call *) stuck; /* waiting for a journal when the trace ended */
};

static uint64_t now_ns(const struct flushes *flushes)
{
    return model_audit(flushes->scope.model)->duration_ns;
}

/* Members */

/* NO_TIME until the flush that the bio asks for is over. Its data, if it has any, comes after. */
static uint64_t flushed_ns(const struct bio *bio, uint64_t complete_ns)
{
    uint64_t last_flush_ns = 0;
    uint64_t first_data_ns = MIN(complete_ns, bio->issue_ns);

    if (!bio->bytes)
        return complete_ns;
    if (bio->flushes[0].io_id)
        return bio->flushes[0].complete_ns;
    for (const struct bio *child = bio->first_child; child; child = child->next_sibling) {
        if (bio_wants_flush(child))
            last_flush_ns = MAX(last_flush_ns, child->complete_ns);
        else
            first_data_ns = MIN(first_data_ns, child->queue_ns);
    }
    return last_flush_ns ? last_flush_ns : first_data_ns;
}

static void add_member(struct flush *flush, const struct bio *bio, uint64_t now_ns)
{
    uint64_t end_ns = flushed_ns(bio, bio->complete_ns);
    bool is_pending = end_ns == NO_TIME && bio->completion == COMPLETION_PENDING;
    struct flush_member member = {device_member_on(flush->device, bio->device),
                                  time_between(bio->queue_ns, is_pending ? now_ns : end_ns),
                                  is_pending};

    flush->issue_ns = MIN(flush->issue_ns, bio->queue_ns);
    flush->inferred |= bio->inferred;
    /* dm sends one for each target, and several may lie on one device. */
    vec_for_each (known, &flush->members)
        if (known->device == member.device) {
            *known = member.total_ns > known->total_ns ? member : *known;
            return;
        }
    vec_push(&flush->members, member);
}

static void add_members(struct flush *flush, const struct bio *bio, uint64_t now_ns)
{
    for (const struct bio *child = bio->first_child; child; child = child->next_sibling)
        if (bio_wants_flush(child))
            add_member(flush, child, now_ns);
}

/* The first that md sent to its members after it took this bio up, and that ended in time. */
static const struct bio *find_shared(const struct flushes *flushes, const struct bio *bio,
                                     uint64_t entry_ns, uint64_t end_ns)
{
    uint64_t since_ns = entry_ns == NO_TIME ? bio->queue_ns : entry_ns;
    const struct bio *found = NULL;

    for (size_t i = 0; i < RECENT_FLUSHES; i++) {
        const struct bio *other = flushes->recent[i];
        const struct bio *first = other ? other->first_child : NULL;

        if (first && other->device == bio->device && first->queue_ns >= since_ns &&
            first->complete_ns <= end_ns &&
            (!found || first->queue_ns < found->first_child->queue_ns))
            found = other;
    }
    return found;
}

static void on_bio(void *context, struct bio *bio)
{
    struct flushes *flushes = context;
    struct bio *parent = bio->parent;

    if (bio->op != OP_FLUSH || !parent || parent->first_child != bio ||
        !(parent->device->flags & DEVICE_MD))
        return;

    struct bio **place = &flushes->recent[flushes->next_recent++ % RECENT_FLUSHES];

    if (*place)
        bio_release(*place);
    *place = bio_hold(parent);
}

const struct flush_member *flush_slowest_member(const struct flush *flush)
{
    const struct flush_member *slowest = NULL;

    vec_for_each (member, &flush->members)
        if (member->total_ns != NO_TIME && (!slowest || member->total_ns > slowest->total_ns))
            slowest = member;
    return flush->members.count > 1 ? slowest : NULL;
}

/* Calls */

static bool is_for_journal(const struct bio *top)
{
    return top->content == CONTENT_JOURNAL || thread_is_jbd2(top->submitter);
}

static bool may_await_journal(const struct call *call)
{
    return call_direction(call->type) == CALL_SYNCS || (call->flags & CALL_DURABLE);
}

static bool is_on_same_filesystem(const struct io *io, const struct call *call)
{
    for (uint32_t i = 0; i < io->bio_count; i++)
        if (is_for_journal(io->bios[i]->root) && bio_is_under_file(io->bios[i]->root, call->file))
            return true;
    return false;
}

static bool awaited_journal_at(const struct flushes *flushes, const struct call *call,
                               uint64_t time_ns)
{
    struct breakdown breakdown = {flushes->scope.model};
    bool awaited = false;

    if (call->completion == COMPLETION_LOST || call->end_ns < time_ns)
        return false;
    walk_call(&breakdown, call);
    vec_for_each (segment, &breakdown.segments)
        awaited |= segment->reason->stage == STAGE_JOURNAL && segment->span.from_ns < time_ns &&
                   time_ns <= segment->span.to_ns;
    breakdown_free(&breakdown);
    return awaited;
}

static void find_calls(const struct flushes *flushes, struct held_flush *held, const struct io *io)
{
    bool for_journal = false;

    for (uint32_t i = 0; i < io->bio_count; i++) {
        const struct bio *bio = io->bios[i];

        for_journal |= is_for_journal(bio->root);
        vec_push(&held->flush.calls, bio->call_id);
        if (bio->parent)
            vec_push(&held->flush.parents, bio_io_id(bio->parent));
    }
    if (!for_journal)
        return;
    vec_for_each (call, &flushes->stuck)
        if (is_on_same_filesystem(io, *call))
            vec_push(&held->flush.calls, (*call)->id);
    list_for_each (call, model_open_calls(flushes->scope.model), struct call, open)
        if (call->start_ns < held->end_ns && may_await_journal(call) &&
            is_on_same_filesystem(io, call))
            vec_push(&held->candidates, call_hold(call));
}

static void judge_candidate(struct flushes *flushes, struct held_flush *held, size_t index)
{
    struct call *call = held->candidates.items[index];

    if (awaited_journal_at(flushes, call, held->end_ns))
        vec_push(&held->flush.calls, call->id);
    held->candidates.items[index] = held->candidates.items[--held->candidates.count];
    call_release(call);
}

static void on_call(void *context, struct call *call)
{
    struct flushes *flushes = context;

    if (!may_await_journal(call))
        return;
    for (size_t i = 0; i < deque_size(&flushes->held); i++) {
        struct held_flush *held = &deque_at(&flushes->held, i);

        for (size_t index = held->candidates.count; index-- > 0;)
            if (held->candidates.items[index] == call)
                judge_candidate(flushes, held, index);
    }
    if (call->completion == COMPLETION_PENDING &&
        awaited_journal_at(flushes, call, now_ns(flushes)))
        vec_push(&flushes->stuck, call_hold(call));
    flushes_release(flushes, false);
}

/* Flushes */

static void held_free(struct held_flush *held)
{
    vec_for_each (call, &held->candidates)
        call_release(*call);
    vec_free(&held->candidates);
    vec_free(&held->flush.members);
    vec_free(&held->flush.calls);
    vec_free(&held->flush.parents);
}

void flushes_release(struct flushes *flushes, bool all)
{
    while (deque_size(&flushes->held)) {
        struct held_flush *held = &deque_at(&flushes->held, 0);
        struct flush *flush = &held->flush;

        if (held->candidates.count && !all && now_ns(flushes) - held->end_ns < HOLD_NS &&
            deque_size(&flushes->held) < MAX_HELD)
            return;
        while (held->candidates.count)
            judge_candidate(flushes, held, 0);
        flush->calls.count = ids_sort_unique(flush->calls.items, flush->calls.count);
        flush->parents.count = ids_sort_unique(flush->parents.items, flush->parents.count);
        flushes->visit(flushes->context, flush);
        held_free(held);
        deque_drop_first(&flushes->held);
    }
}

static void hold(struct flushes *flushes, struct held_flush *held)
{
    deque_push(&flushes->held, *held);
    flushes_release(flushes, false);
}

static void follow_down(const struct flushes *flushes, struct flush *flush, const struct bio *bio,
                        uint64_t end_ns)
{
    add_members(flush, bio, now_ns(flushes));

    const struct bio *shared =
        flush->members.count ? NULL : find_shared(flushes, bio, flush->entry_ns, end_ns);

    flush->inferred |= shared != NULL;
    if (shared)
        add_members(flush, shared, now_ns(flushes));
}

static uint64_t take_entry_ns(struct flushes *flushes, const struct bio *bio)
{
    uint64_t *kept = bio ? map_remove(&flushes->entries, bio->id) : NULL;
    uint64_t entry_ns = kept ? *kept : NO_TIME;

    free(kept);
    return entry_ns;
}

static void on_io(void *context, const struct io *io)
{
    struct flushes *flushes = context;
    const struct bio *bio = io_flush_bio(io);
    uint64_t entry_ns = take_entry_ns(flushes, bio);

    if (!io_flushes_cache(io) || !selection_has_io(flushes->scope.selection, io))
        return;

    const struct thread *asker = io->bio_count ? io->bios[0]->root->submitter : NULL;
    uint64_t start_ns = MIN(io->queue_ns, io->issue_ns);
    uint64_t end_ns = bio ? flushed_ns(bio, io->complete_ns) : io->complete_ns;
    bool is_pending = end_ns == NO_TIME && io->completion == COMPLETION_PENDING;
    struct held_flush held = {
        .flush = {io->id, io->device, asker ? asker : io->submitter, start_ns, entry_ns,
                  io->issue_ns, time_between(start_ns, is_pending ? now_ns(flushes) : end_ns),
                  io->bio_count, io->error, io->completion, io->inferred},
        .end_ns = MIN(end_ns, now_ns(flushes)),
    };

    /* The flush is done, even if the data that followed it failed or is pending. */
    if (bio && bio->bytes && end_ns != io->complete_ns) {
        held.flush.completion = COMPLETION_DONE;
        held.flush.error = 0;
    }
    if (bio)
        follow_down(flushes, &held.flush, bio, end_ns);
    find_calls(flushes, &held, io);
    hold(flushes, &held);
}

/* Without the block layer's events, this is all that there is to see. */
static void list_entry(struct flushes *flushes, const struct event *event,
                       const struct event_subject *subject)
{
    struct held_flush held = {
        .flush = {0, subject->device, subject->thread, event->time_ns, event->time_ns, NO_TIME,
                  NO_TIME, 1, .completion = COMPLETION_LOST},
    };

    if (subject->device && selection_has_event(flushes->scope.selection, event, subject))
        hold(flushes, &held);
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct flushes *flushes = context;

    if (event->kind != EVENT_MD_FLUSH)
        return;
    if (!subject->bio) {
        if (!model_sees(flushes->scope.model, EVENT_BLOCK_QUEUE))
            list_entry(flushes, event, subject);
        return;
    }
    if (flushes->entries.count >= MAX_ENTRIES || map_get(&flushes->entries, subject->bio->id))
        return;

    uint64_t *entry_ns = xmalloc(sizeof(*entry_ns));

    *entry_ns = event->time_ns;
    map_put(&flushes->entries, subject->bio->id, entry_ns);
}

struct flushes *flushes_new(struct scope scope, flush_visitor *visit, void *context)
{
    struct flushes *flushes = xcalloc(1, sizeof(*flushes));

    model_observe(scope.model, &(struct observer){flushes, on_event, on_bio, on_io, on_call});
    flushes->scope = scope;
    flushes->visit = visit;
    flushes->context = context;
    return flushes;
}

void flushes_free(struct flushes *flushes)
{
    if (!flushes)
        return;
    for (size_t i = 0; i < deque_size(&flushes->held); i++)
        held_free(&deque_at(&flushes->held, i));
    deque_free(&flushes->held);
    for (size_t i = 0; i < RECENT_FLUSHES; i++)
        if (flushes->recent[i])
            bio_release(flushes->recent[i]);
    vec_for_each (call, &flushes->stuck)
        call_release(*call);
    vec_free(&flushes->stuck);
    map_free_with_values(&flushes->entries);
    free(flushes);
}
