#include "model/io/requests.h"

#include "base/units.h"
#include "model/evidence/device_load.h"
#include "model/evidence/gaps.h"
#include "model/io/bios.h"
#include "model/io/driver_requests.h"
#include "model/io/stacking.h"

static bool is_flush_command(uint8_t op, uint16_t flags)
{
    return op == OP_FLUSH && !(flags & BLOCK_EMPTY);
}

static void free_request(struct model *model, struct io *io)
{
    if (io->command)
        driver_command_end(model, io->command, COMPLETION_LOST);
    for (uint32_t i = 0; i < io->bio_count; i++) {
        if (io->bios[i]->io == io)
            io->bios[i]->io = NULL;
        bio_release(io->bios[i]);
    }
    if (io->bios != &io->only_bio)
        free(io->bios);
    pool_give(&model->spare_requests, io);
}

static struct flush_leg *leg_of(struct bio *bio, const struct io *flush)
{
    return &bio->flushes[bio->flushes[1].io_id == flush->id];
}

static void end_request(struct model *model, struct io *io, enum completion completion,
                        uint16_t cpu)
{
    bool is_over = completion == COMPLETION_DONE;

    if (!is_over || io->completion != COMPLETION_BEGAN_BEFORE)
        io->completion = (uint8_t)completion;
    if (is_over)
        io->complete_ns = model->now_ns;
    io->inferred |= io->spans_gap;
    model->audit.unmatched += completion == COMPLETION_LOST;
    device_load_end(model, io, completion);
    NOTIFY(model, io, io);
    for (uint32_t i = 0, end = 0; i < io->bio_count && completion != COMPLETION_PENDING; i++) {
        struct bio *bio = io->bios[i];

        if (is_flush_command(io->op, io->flags)) {
            leg_of(bio, io)->complete_ns = io->complete_ns;
        } else if (bio->io == io && io->failed_over) {
            bio_fail_over(model, bio, cpu);
        } else if (bio->io == io) {
            end += bio->bytes;
            bio->error = bio->bytes && end <= io->good_bytes ? 0 : io->error;
            bio->requeues = (uint8_t)MIN(io->requeues, UINT8_MAX);
            bio->spans_gap |= io->spans_gap;
            bio_end(model, bio, completion, cpu);
        }
    }
    free_request(model, io);
}

/* A request that was never issued was merged into another, which has its bios, so it is no loss. */
void request_give_up(struct model *model, uint64_t token)
{
    struct io *io = map_remove(&model->requests, token);

    if (!io)
        return;
    /* Some kernels skip a probe without counting it, and only the request's reuse shows that. */
    if (io->issue_ns != NO_TIME && io->bio_count && !io->spans_gap && !model->info.links_inferred &&
        model_is_fed(model, EVENT_BLOCK_COMPLETE))
        gaps_count_missed_completion(model);
    if (io->issue_ns == NO_TIME && io->bio_count)
        free_request(model, io);
    else
        end_request(model, io, COMPLETION_LOST, 0);
}

static struct io *begin_request(struct model *model, const struct block_event *event)
{
    struct io *io = pool_take(&model->spare_requests, sizeof(*io));

    map_put(&model->requests, event->request, io);
    *io = (struct io){
        .id = model->ordinal,
        .device = model->subject.device,
        .sector = event->sector,
        .bytes = event->bytes,
        .flags = event->flags & ~BLOCK_MORE,
        .op = event->op < OP_COUNT ? event->op : OP_OTHER,
        .queue_ns = NO_TIME,
        .insert_ns = NO_TIME,
        .issue_ns = NO_TIME,
        .complete_ns = NO_TIME,
        .completion = COMPLETION_PENDING,
        .inferred = model->info.links_inferred,
        .spans_gap = model_in_io_gap(model),
        .submitter = model->subject.thread,
        .bios = &io->only_bio,
        .bio_capacity = 1,
    };
    return io;
}

static void add_bio(struct io *io, struct bio *bio)
{
    if (io->bio_count == io->bio_capacity) {
        bool inline_before = io->bios == &io->only_bio;
        struct bio **grown = xreallocarray(inline_before ? NULL : io->bios,
                                           (size_t)io->bio_capacity * 4, sizeof(struct bio *));

        if (inline_before)
            grown[0] = io->only_bio;
        io->bios = grown;
        io->bio_capacity *= 4;
    }
    io->bios[io->bio_count++] = bio_hold(bio);
    io->inferred |= bio->inferred;
    io->spans_gap |= bio->spans_gap;
}

/* The earliest bio gives the request its id, so that the id does not depend on merges. */
static void join_bio(struct io *io, struct bio *bio)
{
    if (!bio || bio->device != io->device || bio->io == io ||
        (bio->io && bio->io->issue_ns != NO_TIME))
        return;
    add_bio(io, bio);
    bio->io = io;
    bio->priority = io->priority;
    io->flags |= bio->flags & (BLOCK_PREFLUSH | BLOCK_FUA | BLOCK_DIRECT);
    io->insert_ns = MIN(io->insert_ns, bio->insert_ns);
    if (io->issue_ns == NO_TIME && (io->queue_ns == NO_TIME || bio->id < io->id)) {
        io->id = bio->id;
        io->submitter = bio->submitter;
        io->content = bio->content;
    }
    io->queue_ns = MIN(io->queue_ns, bio->queue_ns);
}

/* A bio's first flush comes before its data, and its second after. */
static void serve_bio(struct model *model, struct io *flush, struct bio *bio)
{
    if (!bio || bio->device != flush->device)
        return;

    bool after_data = bio->issue_ns != NO_TIME;
    struct flush_leg *leg = &bio->flushes[after_data];

    if (leg->io_id == flush->id)
        return;
    add_bio(flush, bio);
    *leg = (struct flush_leg){flush->id, model->now_ns, NO_TIME};
    if (flush->bio_count == 1) {
        flush->submitter = bio->submitter;
        flush->content = bio->content;
    }
    flush->queue_ns = MIN(flush->queue_ns, after_data ? bio->data_done_ns : bio->queue_ns);
}

static void mark_issued(struct io *io)
{
    for (uint32_t i = 0; i < io->bio_count; i++) {
        io->bios[i]->io_id = io->id;
        io->bios[i]->issue_ns = MIN(io->bios[i]->issue_ns, io->issue_ns);
    }
}

static void take_bios(struct model *model, struct io *io, const struct block_event *event,
                      struct bio *first)
{
    struct early_links *members =
        early_links_take(model, &model->early_request_links, event->request);
    bool is_flush = is_flush_command(io->op, io->flags);

    if (io->issue_ns == NO_TIME) {
        /* Merges since the insert may have changed the request's first bio, so its list starts
         * anew. */
        if (io->bio_count && !is_flush && (io->bios[0] != first || members)) {
            struct bio *inserted = io->bios[0];

            inserted->io = inserted->io == io ? NULL : inserted->io;
            io->bio_count = 0;
            io->queue_ns = io->insert_ns = NO_TIME;
            bio_release(inserted);
        }
        io->sector = event->sector;
        io->bytes = event->bytes;
    }
    join_bio(io, first);
    for (size_t i = 0; members && i < members->links.count; i++) {
        struct bio *member = map_get(&model->bios, members->links.items[i]);

        if (is_flush)
            serve_bio(model, io, member);
        else
            join_bio(io, member);
    }
    early_links_free(members);
}

static void issue(struct model *model, struct io *io, const struct block_event *event,
                  struct bio *first)
{
    bool is_flush = is_flush_command(io->op, io->flags);

    take_bios(model, io, event, first);
    if (is_flush && io->issue_ns == NO_TIME)
        NOTIFY(model, flush_begun, io->device, io->id);
    if (io->issue_ns == NO_TIME)
        device_load_issue(model, io);
    io->issue_ns = MIN(io->issue_ns, model->now_ns);
    io->requeued = false;
    if (!is_flush)
        mark_issued(io);
    if (!io->bio_count && !is_flush && io->op != OP_PASSTHROUGH &&
        (model->actions & ACTION_BIT('Q')) && !model->info.links_inferred) {
        io->completion = COMPLETION_BEGAN_BEFORE;
        io->inferred = model->io_gap_until_ns != 0;
    }
}

static bool is_where_expected(const struct io *io, const struct block_event *event)
{
    return io->sector == NO_SECTOR || !event->bytes || io->op == OP_ZONE_APPEND ||
           event->sector == io->sector + io->completed_bytes / SECTOR_BYTES;
}

/* The kernel reuses a struct request at once. An event that cannot follow the last is a new
 * request's, and the old one's completion was lost. */
static bool is_same_request(const struct model *model, const struct io *io,
                            const struct event *event)
{
    if (io->device != model->subject.device || io->op != event->block.op)
        return false;
    if (io->issue_ns == NO_TIME)
        return event->kind != EVENT_BLOCK_INSERT || io->requeued;
    if (event->kind == EVENT_BLOCK_REQUEUE || !(model->actions & ACTION_BIT('R')))
        return is_where_expected(io, &event->block);
    return io->requeued;
}

void on_request_step(struct model *model, const struct event *event)
{
    const struct block_event *block = &event->block;
    struct io *io = map_get(&model->requests, block->request);

    if (io && !is_same_request(model, io, event)) {
        request_give_up(model, block->request);
        io = NULL;
    }

    struct bio *first = bio_find(model, block);

    /* An empty flush is served by a flush command, and has no line of its own. */
    if (!io && !((block->flags & BLOCK_EMPTY) && event->kind != EVENT_BLOCK_ISSUE))
        io = begin_request(model, block);
    if (!io)
        return;
    if (event->kind == EVENT_BLOCK_ISSUE) {
        if (io->op == OP_PASSTHROUGH && !io->bio_count && io->issue_ns == NO_TIME)
            first = passthrough_bio(model, block);
        issue(model, io, block, first);
    } else {
        if (event->kind == EVENT_BLOCK_REQUEUE) {
            io->requeues++;
            io->requeued = true;
            if (io->issue_ns == NO_TIME)
                device_load_refusal(model, io);
        } else if (io->issue_ns == NO_TIME) {
            io->insert_ns = MIN(io->insert_ns, model->now_ns);
            io->priority = block->priority;
            if (first) {
                first->insert_ns = MIN(first->insert_ns, model->now_ns);
                first->priority = block->priority;
            }
        }
        if (!io->bio_count)
            join_bio(io, first);
    }
    if (model->commands.count)
        driver_commands_note_request(model, io, event);
    if (io->bio_count)
        model->subject.bio = bio_hold(io->bios[0]);
}

void on_request_merge(struct model *model, const struct block_event *event)
{
    struct io *victim = map_remove(&model->requests, event->request);
    struct bio *first = bio_find(model, event);

    if (first)
        model->subject.bio = bio_hold(first);
    if (victim)
        free_request(model, victim);
}

static void complete_empty_flush(struct model *model, const struct event *event)
{
    struct bio *bio = bio_find(model, &event->block);

    if (!bio || bio->io)
        return;
    model->subject.bio = bio_hold(bio);
    model->subject.thread = bio->submitter;
    bio->error = event->block.error;
    bio_end(model, bio, COMPLETION_DONE, event->cpu);
}

/* Without issue events, only the sector is left to find a request's bios by. */
static void join_by_sector(struct model *model, struct io *io, const struct block_event *event)
{
    uint64_t next = event->sector;
    uint64_t end = next + event->bytes / SECTOR_BYTES;

    for (uint64_t before = NO_SECTOR; next < end && next != before;) {
        before = next;
        list_for_each (bio, &model->bios_in_flight, struct bio, in_flight)
            if (bio->device == io->device && bio->sector == next && next < end &&
                bio_kernel_op(bio) == io->op && (!bio->io || bio->io->issue_ns == NO_TIME)) {
                io->inferred |= bio->io != io;
                join_bio(io, bio);
                next += bio->bytes / SECTOR_BYTES;
            }
    }
    mark_issued(io);
    if (io->bio_count)
        io->completion = COMPLETION_PENDING;
}

/* Without an issue, in a foreign trace or after a rejection, the completion names the bios. */
static void join_as_told(struct model *model, struct io *io, const struct block_event *event)
{
    take_bios(model, io, event, bio_find(model, event));
    mark_issued(io);
    if (io->bio_count)
        io->completion = COMPLETION_PENDING;
}

/* The request that a completion is for; one of which nothing else was seen is made now. */
static struct io *completing_request(struct model *model, const struct block_event *event)
{
    struct io *io = map_get(&model->requests, event->request);

    if (io && (io->device != model->subject.device ||
               (io->issue_ns != NO_TIME && !is_where_expected(io, event)))) {
        request_give_up(model, event->request);
        io = NULL;
    }
    if (!io) {
        /* A completion without bytes ends a flush sequence that began before the trace; it is not
         * an I/O. */
        if (!event->bytes && (event->op == OP_WRITE || (event->flags & BLOCK_EMPTY)))
            return NULL;
        io = begin_request(model, event);
        io->completion = COMPLETION_BEGAN_BEFORE;
        io->inferred |= model->io_gap_until_ns != 0;
    }
    if (io->issue_ns == NO_TIME && !io->completed_bytes && event->bytes) {
        bool has_issues = model->actions & ACTION_BIT('D');

        if (has_issues && (model->info.links_inferred || event->error))
            join_as_told(model, io, event);
        /* A rejected request names only the first of its bios. */
        if (!has_issues || (event->error && io->bio_count && !model->info.links_inferred))
            join_by_sector(model, io, event);
        io->sector = event->sector;
        io->bytes = 0;
    }
    return io;
}

/*
 * When a path fails, NVMe takes the bios elsewhere and ends the request as a success. dm-multipath
 * likewise ends a request again after its bios are done.
 */
static bool is_emptied(const struct model *model, const struct block_event *event)
{
    return !event->bytes && !event->bio && !event->error && event->op != OP_PASSTHROUGH &&
           !is_flush_command(event->op, event->flags) && !model->info.links_inferred;
}

static void fail_over(struct model *model, struct io *io, const struct event *event)
{
    struct event last = *event;

    /* A flush sequence may go on, but the command does not. */
    last.block.flags &= ~BLOCK_MORE;
    if (model->commands.count)
        driver_commands_note_request(model, io, &last);
    model->subject.thread = io->submitter;
    if (io->bio_count)
        model->subject.bio = bio_hold(io->bios[0]);
    io->failed_over = true;
    io->bytes = io->completed_bytes;
    map_remove(&model->requests, event->block.request);
    end_request(model, io, COMPLETION_DONE, event->cpu);
}

void on_complete(struct model *model, const struct event *event)
{
    const struct block_event *block = &event->block;

    model->subject.thread = NULL;
    if (UNLIKELY(is_emptied(model, block))) {
        struct io *emptied = map_get(&model->requests, block->request);

        if (!emptied || emptied->device != model->subject.device)
            return;
        if (emptied->completed_bytes < emptied->bytes) {
            fail_over(model, emptied, event);
            return;
        }
    }
    if (block->flags & BLOCK_EMPTY) {
        const struct io *issued = map_get(&model->requests, block->request);

        if (!issued || issued->op != OP_FLUSH) {
            complete_empty_flush(model, event);
            return;
        }
    }

    struct io *io = completing_request(model, block);

    if (!io)
        return;
    if (model->commands.count)
        driver_commands_note_request(model, io, event);
    model->subject.thread = io->submitter;
    if (io->bio_count)
        model->subject.bio = bio_hold(io->bios[0]);
    if (block->error && block->bytes && !io->error)
        io->good_bytes = io->completed_bytes;
    io->completed_bytes += block->bytes;
    io->bytes = MAX(io->bytes, io->completed_bytes);
    if (!io->error)
        io->error = block->error;
    for (uint32_t i = 0; block->bytes && i < io->bio_count; i++)
        io->bios[i]->data_done_ns = model->now_ns;
    if (!(block->flags & BLOCK_MORE)) {
        map_remove(&model->requests, block->request);
        end_request(model, io, COMPLETION_DONE, event->cpu);
    }
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t left = (*(struct io *const *)a)->id;
    uint64_t right = (*(struct io *const *)b)->id;

    return (left > right) - (left < right);
}

/* The bios of an unissued request are reported singly, since merge events do not name the request.
 */
void requests_finish(struct model *model)
{
    VEC(struct io *) open = {0};

    map_for_each (entry, &model->requests) {
        struct io *io = entry->value;

        if (io->issue_ns == NO_TIME && io->bio_count)
            free_request(model, io);
        else
            vec_push(&open, io);
    }
    map_free(&model->requests);
    vec_sort(&open, compare_ids);
    vec_for_each (io, &open)
        end_request(model, *io, (*io)->spans_gap ? COMPLETION_LOST : COMPLETION_PENDING, 0);
    vec_free(&open);
}
