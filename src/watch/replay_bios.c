#include "watch/replay_bios.h"

static bool leads_request(const struct bio_fact *bio)
{
    return bio->issue_ns && (!bio->request || bio->request == bio->block.bio);
}

static bool is_flush_command(const struct bio_fact *bio)
{
    return bio->block.op == OP_FLUSH && !(bio->block.flags & BLOCK_EMPTY);
}

/* The request's own start time, which the kernel does not always keep. */
static uint64_t admitted_ns(const struct fact *fact)
{
    const struct bio_fact *bio = &fact->bio;

    return MIN(MAX(bio->admitted_ns, bio->queue_ns),
               bio->issue_ns ? bio->issue_ns : fact->span.to_ns);
}

uint64_t bio_step_time(const struct fact *fact, enum replay_step step)
{
    const struct bio_fact *bio = &fact->bio;
    bool was_queued = !is_flush_command(bio);

    switch (step) {
    case STEP_QUEUE:
        return was_queued ? bio->queue_ns : NO_TIME;
    case STEP_ADMIT:
        return was_queued && (bio->flags & (BIO_IN_REQUEST | BIO_PENDING)) ? admitted_ns(fact)
                                                                           : NO_TIME;
    case STEP_JOIN:
        return bio->issue_ns && !leads_request(bio) ? bio->issue_ns : NO_TIME;
    case STEP_ISSUE:
        return leads_request(bio) ? bio->issue_ns : NO_TIME;
    case STEP_DATA_DONE:
        return leads_request(bio) && bio->data_done_ns ? bio->data_done_ns : NO_TIME;
    case STEP_COMPLETE:
        return fact->is_pending || (bio->issue_ns && !leads_request(bio)) ? NO_TIME
                                                                          : fact->span.to_ns;
    default:
        return NO_TIME;
    }
}

/* Its members know its first bio's token and its time of issue, and no more. */
static uint64_t request_token(const struct bio_fact *bio)
{
    return bio->issue_ns << 16 | (bio->request ? bio->request : bio->block.bio);
}

static struct event event_of(const struct told_bio *told, enum event_kind kind, uint64_t time_ns)
{
    const struct block_event *block = &told->fact->bio.block;

    return (struct event){time_ns, .kind = (uint8_t)kind, .cpu = told->fact->cpu,
                          .block = {(uintptr_t)told, block->sector, block->bytes, block->device,
                                    block->flags, block->op}};
}

static struct event request_event(const struct told_bio *told, enum event_kind kind,
                                  uint64_t time_ns)
{
    const struct bio_fact *bio = &told->fact->bio;
    struct event event = event_of(told, kind, time_ns);

    event.block.request = request_token(bio);
    event.block.flags &= ~(BLOCK_DIRECT | BLOCK_APPROXIMATE);
    if (bio->request)
        event.block.bytes = bio->request_bytes;
    if (is_flush_command(bio))
        event.block.bio = 0;
    return event;
}

static void tell_remap(struct model *model, const struct told_bio *told, enum event_kind kind,
                       uint64_t time_ns)
{
    struct event event = event_of(told, kind, time_ns);

    event.block.from_device = told->fact->bio.queued_on;
    event.block.from_sector = told->fact->bio.queued_sector;
    tell_event(model, event);
}

static void tell_queue(struct model *model, const struct told_bio *told)
{
    const struct bio_fact *bio = &told->fact->bio;
    const struct block_event *block = &bio->block;
    uint64_t token = (uintptr_t)told;
    struct event event = {bio->queue_ns, told->fact->thread, EVENT_BLOCK_QUEUE, .block = *block};

    if (bio->flags & BIO_CLONED) {
        tell_remap(model, told, EVENT_BLOCK_REQUEST_REMAP, bio->queue_ns);
        return;
    }
    if (bio->dirtier && block->file && !(block->flags & BLOCK_DIRECT))
        tell_event(model, (struct event){0, bio->dirtier, EVENT_DIRTY,
                                         .dirty = {block->file, block->offset, block->bytes}});
    if (told->parent)
        tell_event(model, (struct event){.kind = EVENT_BLOCK_ANCESTORS,
                                         .links = {token, {(uintptr_t)told->parent}}});
    if (bio->flags & BIO_THROTTLED)
        tell_event(model, (struct event){.kind = EVENT_BLOCK_ORIGIN, .origin = {token, 0, true}});
    event.block.bio = token;
    event.block.device = bio->queued_on ? bio->queued_on : block->device;
    tell_event(model, event);
}

static void tell_admission(struct bio_teller *teller, const struct told_bio *told)
{
    const struct bio_fact *bio = &told->fact->bio;
    uint64_t time_ns = admitted_ns(told->fact);

    /* NVMe multipath and RAID 0 pass the very same bio on. */
    if (bio->queued_on && bio->queued_on != bio->block.device && !(bio->flags & BIO_CLONED))
        tell_remap(teller->model, told, EVENT_BLOCK_REMAP, time_ns);
    tell_event(teller->model, event_of(told, EVENT_BLOCK_GET_REQUEST, time_ns));
    if (bio->priority && leads_request(bio)) {
        struct event insert = request_event(told, EVENT_BLOCK_INSERT, time_ns);

        insert.block.priority = bio->priority;
        tell_event(teller->model, insert);
    }
    if (bio->block.flags & (BLOCK_PREFLUSH | BLOCK_EMPTY))
        vec_push(&teller->awaiting_flush, told);
}

static void tell_member(struct model *model, const struct bio_fact *request,
                        const struct told_bio *member)
{
    tell_event(model, (struct event){request->issue_ns, .kind = EVENT_BLOCK_MEMBERS,
                                     .links = {request_token(request), {(uintptr_t)member}}});
}

static uint64_t end_of(const struct fact *fact)
{
    return fact->is_pending ? NO_TIME : fact->span.to_ns;
}

/* A bio is served by the first flush after it asks, if that ends before the bio goes on. */
static void tell_whom_flush_serves(struct bio_teller *teller, const struct fact *flush)
{
    size_t kept = 0;

    vec_for_each (entry, &teller->awaiting_flush) {
        const struct fact *fact = (*entry)->fact;
        uint64_t goes_on_ns =
            fact->bio.issue_ns > flush->bio.issue_ns ? fact->bio.issue_ns : end_of(fact);
        bool is_under_way =
            fact->bio.issue_ns && fact->bio.issue_ns <= flush->bio.issue_ns &&
            (!fact->bio.data_done_ns || fact->bio.data_done_ns > flush->bio.issue_ns);

        if (is_under_way || goes_on_ns <= flush->bio.issue_ns)
            continue;
        if (fact->bio.block.device == flush->bio.block.device && end_of(flush) <= goes_on_ns)
            tell_member(teller->model, &flush->bio, *entry);
        else
            teller->awaiting_flush.items[kept++] = *entry;
    }
    teller->awaiting_flush.count = kept;
}

static void tell_data_done(struct bio_teller *teller, const struct told_bio *told)
{
    struct event event = request_event(told, EVENT_BLOCK_COMPLETE, told->fact->bio.data_done_ns);

    event.block.flags |= BLOCK_MORE;
    tell_event(teller->model, event);
    if (event.block.flags & BLOCK_FUA)
        vec_push(&teller->awaiting_flush, told);
}

static void tell_completion(struct model *model, const struct told_bio *told)
{
    const struct bio_fact *bio = &told->fact->bio;
    bool ends_request =
        bio->issue_ns || ((bio->flags & BIO_IN_REQUEST) && (bio->block.flags & BLOCK_EMPTY));
    struct event event = ends_request
                             ? request_event(told, EVENT_BLOCK_COMPLETE, told->fact->span.to_ns)
                             : event_of(told, EVENT_BLOCK_BIO_COMPLETE, told->fact->span.to_ns);

    if (bio->data_done_ns)
        event.block.bytes = 0;
    event.block.error = bio->error;
    tell_event(model, event);
}

void tell_bio_step(struct bio_teller *teller, const struct told_bio *told, enum replay_step step)
{
    const struct bio_fact *bio = &told->fact->bio;

    switch (step) {
    case STEP_QUEUE:
        tell_queue(teller->model, told);
        break;
    case STEP_ADMIT:
        tell_admission(teller, told);
        break;
    case STEP_JOIN:
        tell_member(teller->model, bio, told);
        break;
    case STEP_ISSUE:
        if (is_flush_command(bio))
            tell_whom_flush_serves(teller, told->fact);
        tell_event(teller->model, request_event(told, EVENT_BLOCK_ISSUE, bio->issue_ns));
        break;
    case STEP_DATA_DONE:
        tell_data_done(teller, told);
        break;
    default:
        tell_completion(teller->model, told);
        break;
    }
}
