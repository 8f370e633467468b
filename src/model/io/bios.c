#include "model/io/bios.h"

#include "model/evidence/device_load.h"
#include "model/evidence/evidence.h"
#include "model/evidence/journal.h"
#include "model/io/owners.h"

static void unbind(struct model *model, struct bio *bio)
{
    if (bio->token)
        map_remove(&model->bios, bio->token);
    bio->token = 0;
}

/* An address is reused once its bio is freed, and a partial completion frees some early. */
void bio_give_up(struct model *model, uint64_t token)
{
    struct bio *bio = map_get(&model->bios, token);

    if (!bio)
        return;
    if (bio->io && bio->io->issue_ns != NO_TIME) {
        unbind(model, bio);
        return;
    }
    bio_report_as_io(model, bio, COMPLETION_LOST);
    bio_end(model, bio, COMPLETION_LOST, 0);
}

/* The new bio is on the event's device, and is the event's subject. */
struct bio *bio_begin(struct model *model, const struct block_event *event)
{
    bio_give_up(model, event->bio);

    struct bio *bio = pool_take(&model->spare_bios, sizeof(*bio));

    *bio = (struct bio){
        .id = model->ordinal,
        .device = model->subject.device,
        .sector = event->sector,
        .bytes = event->bytes,
        .flags = event->flags,
        .op = event->op < OP_COUNT ? event->op : OP_OTHER,
        .queue_ns = model->now_ns,
        .get_request_ns = NO_TIME,
        .merge_ns = NO_TIME,
        .insert_ns = NO_TIME,
        .issue_ns = NO_TIME,
        .data_done_ns = NO_TIME,
        .complete_ns = NO_TIME,
        .flushes = {{0, NO_TIME, NO_TIME}, {0, NO_TIME, NO_TIME}},
        .completion = COMPLETION_PENDING,
        .inferred = model->info.links_inferred,
        .spans_gap = model_in_io_gap(model),
        .submitter = model->subject.thread,
        .pool = &model->spare_bios,
        .root = bio,
        .owners = &bio->only_owner,
        .references = 2, /* in flight, and the subject */
    };
    if (bio->op == OP_ZONE_APPEND) {
        bio->op = OP_WRITE;
        bio->appends = true;
    }
    if (bio->device->flags & DEVICE_BIO_BASED)
        bio->io_id = bio->id;
    bio->token = event->bio;
    if (bio->token)
        map_put(&model->bios, bio->token, bio);
    list_append(&model->bios_in_flight, &bio->in_flight);
    evidence_bio_begun(bio);
    return model->subject.bio = bio;
}

/*
 * If a bio's completion was lost, its token still maps to it when the kernel reuses the address, so
 * the sector must match too. An importer makes its own tokens and needs no such check.
 */
struct bio *bio_find(const struct model *model, const struct block_event *event)
{
    struct bio *bio = map_get(&model->bios, event->bio);

    if (!bio || bio->device != model->subject.device)
        return NULL;
    /* Where appends are emulated, the block layer has made it a write at the write pointer. */
    if (bio->appends && event->op == OP_WRITE && event->bytes == bio->bytes && !bio->io)
        bio->sector = event->sector;
    return bio->sector == event->sector || !event->bytes || model->info.links_inferred ? bio : NULL;
}

void bio_end(struct model *model, struct bio *bio, enum completion completion, uint16_t cpu)
{
    while (bio && bio->completion == COMPLETION_PENDING) {
        struct bio *parent = bio->parent && bio->parent->passed_down ? bio->parent : NULL;
        bool is_over = completion == COMPLETION_DONE;

        unbind(model, bio);
        list_remove(&model->bios_in_flight, &bio->in_flight);
        bio->completion = (uint8_t)completion;
        bio->complete_ns = is_over ? model->now_ns : NO_TIME;
        bio->complete_cpu = cpu;
        bio->inferred |= bio->spans_gap;
        if (bio->counts_as_dirty)
            owners_note_written(bio);
        if (bio->journal)
            journal_written(bio);
        NOTIFY(model, bio, bio);
        evidence_bio_ended(model, bio);

        /* A passed-down parent ends only with the last of its pieces on the lower device. */
        for (const struct bio *child = parent ? parent->first_child : NULL; parent && child;
             child = child->next_sibling)
            if (child->completion == COMPLETION_PENDING)
                parent = NULL;
        if (parent && parent->completion == COMPLETION_PENDING && !parent->retries_due) {
            parent->error = bio->error;
            bio_report_as_io(model, parent, completion);
        } else {
            parent = NULL;
        }
        bio_release(bio);
        bio = parent;
    }
}

void bio_fail_over(struct model *model, struct bio *bio, uint16_t cpu)
{
    struct bio *head = bio->parent && bio->parent->passed_down ? bio->parent : NULL;
    uint64_t token = bio->token;

    if (head && head->completion != COMPLETION_PENDING)
        head = NULL;
    if (head) {
        head->retries_due++;
        head->requeues += head->requeues < UINT8_MAX;
    }
    bio->error = -ENOLINK; /* the block layer's word for a failed path */
    bio_end(model, bio, COMPLETION_DONE, cpu);
    if (head && token && !head->token) {
        head->token = token;
        map_put(&model->bios, token, head);
    }
}

void bio_report_as_io(struct model *model, struct bio *bio, enum completion completion)
{
    if (bio_was_turned_away(bio)) {
        bio->io_id = 0;
        return;
    }

    struct io io = {
        .id = bio->io_id = bio->id,
        .device = bio->device,
        .sector = bio->sector,
        .bytes = bio->bytes,
        .flags = bio->flags,
        .op = (uint8_t)bio_kernel_op(bio),
        .content = bio->content,
        .queue_ns = bio->queue_ns,
        .insert_ns = bio->insert_ns,
        .issue_ns = NO_TIME,
        .complete_ns = completion == COMPLETION_DONE ? model->now_ns : NO_TIME,
        .error = bio->error,
        .requeues = bio->requeues,
        .completion = (uint8_t)completion,
        .inferred = bio->inferred || bio->spans_gap,
        .spans_gap = bio->spans_gap,
        .submitter = bio->submitter,
        .bios = &bio,
        .bio_count = 1,
    };

    model->audit.unmatched += completion == COMPLETION_LOST;
    device_load_end(model, &io, completion);
    NOTIFY(model, io, &io);
}

/* All that is known of a bio that was queued before the trace began is its end. */
static void report_unknown_bio(struct model *model, const struct block_event *event)
{
    const struct io io = {
        .id = model->ordinal,
        .device = model->subject.device,
        .sector = event->sector,
        .bytes = event->bytes,
        .flags = event->flags,
        .op = event->op < OP_COUNT ? event->op : OP_OTHER,
        .queue_ns = NO_TIME,
        .insert_ns = NO_TIME,
        .issue_ns = NO_TIME,
        .complete_ns = model->now_ns,
        .error = event->error,
        .completion = COMPLETION_BEGAN_BEFORE,
        .inferred = model->io_gap_until_ns != 0,
    };

    NOTIFY(model, io, &io);
}

void on_bio_complete(struct model *model, const struct event *event)
{
    const struct block_event *block = &event->block;
    struct bio *bio = map_get(&model->bios, block->bio);

    /* Unlike bio_find(), this does not compare sectors: the driver may have advanced bi_iter. */
    if (!bio) {
        /* md splits without an event, and such a piece is reported as part of the original bio. */
        if (!block->original && block->error != -EAGAIN)
            report_unknown_bio(model, block);
        return;
    }
    model->subject.bio = bio_hold(bio);
    model->subject.thread = bio->submitter;
    if (bio->device != model->subject.device || bio->io)
        return;
    bio->error = block->error;
    bio_report_as_io(model, bio, COMPLETION_DONE);
    bio_end(model, bio, COMPLETION_DONE, event->cpu);
}

void bios_finish(struct model *model)
{
    list_for_each (bio, &model->bios_in_flight, struct bio, in_flight) {
        enum completion completion = bio->spans_gap ? COMPLETION_LOST : COMPLETION_PENDING;
        bool shown = bio->issue_ns != NO_TIME || (!bio->bytes && bio->flushes[0].io_id);

        if (!shown)
            bio_report_as_io(model, bio, completion);
        bio->completion = (uint8_t)completion;
        NOTIFY(model, bio, bio);
    }
    while (model->bios_in_flight.first) {
        struct bio *bio = list_item(model->bios_in_flight.first, struct bio, in_flight);

        list_remove(&model->bios_in_flight, &bio->in_flight);
        evidence_bio_ended(model, bio);
        bio_release(bio);
    }
    map_free(&model->bios);
}
