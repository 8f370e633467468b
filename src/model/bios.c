/* The life of a bio, from its queue event or split to its end. */
#include "base/units.h"
#include "model/state.h"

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

    struct bio *bio = malloc(sizeof(*bio));

    if (!model_check(model, bio))
        return NULL;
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
        .spans_gap = model_in_gap(model),
        .submitter = model->subject.thread,
        .root = bio,
        .owners = &bio->only_owner,
        .references = 2, /* in flight, and the subject */
    };
    if (bio->device->flags & DEVICE_BIO_BASED)
        bio->io_id = bio->id;
    if (event->bio && model_check(model, map_put(&model->bios, event->bio, bio)))
        bio->token = event->bio;
    list_append(&model->bios_in_flight, &bio->in_flight);
    return model->subject.bio = bio;
}

/* After a loss the token may still stand for an earlier bio, which the place gives away. An
 * importer sees to that itself. */
struct bio *bio_find(const struct model *model, const struct block_event *event)
{
    struct bio *bio = map_get(&model->bios, event->bio);

    if (!bio || bio->device != model->subject.device)
        return NULL;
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
            pages_written(bio);
        if (bio->journal)
            journal_written(bio);
        NOTIFY(model, bio, bio);
        if (is_over)
            evidence_keep(model, bio);

        /* Its pieces on the lower device may end after it. */
        for (const struct bio *child = parent ? parent->first_child : NULL; parent && child;
             child = child->next_sibling)
            if (child->completion == COMPLETION_PENDING)
                parent = NULL;
        if (parent && parent->completion == COMPLETION_PENDING) {
            parent->error = bio->error;
            bio_report_as_io(model, parent, completion);
        } else {
            parent = NULL;
        }
        bio_release(bio);
        bio = parent;
    }
}

void bio_report_as_io(struct model *model, struct bio *bio, enum completion completion)
{
    const struct io io = {
        .id = bio->io_id = bio->id,
        .device = bio->device,
        .sector = bio->sector,
        .bytes = bio->bytes,
        .flags = bio->flags,
        .op = bio->op,
        .content = bio->content,
        .queue_ns = bio->queue_ns,
        .insert_ns = bio->insert_ns,
        .issue_ns = NO_TIME,
        .complete_ns = completion == COMPLETION_DONE ? model->now_ns : NO_TIME,
        .error = bio->error,
        .completion = (uint8_t)completion,
        .inferred = bio->inferred || bio->spans_gap,
        .spans_gap = bio->spans_gap,
        .submitter = bio->submitter,
        .bios = &bio,
        .bio_count = 1,
    };

    model->audit.unmatched += completion == COMPLETION_LOST;
    NOTIFY(model, io, &io);
}

void on_queue(struct model *model, const struct block_event *event)
{
    /* An importer gives no token when an old kernel traced one bio as queued twice. */
    if (!event->bio && model->info.links_inferred)
        return;

    struct prelude *prelude = prelude_take(model, &model->bio_preludes, event->bio);
    const struct thread *origin = prelude ? prelude->origin : NULL;
    struct bio *bio = bio_begin(model, event);

    if (bio) {
        bio->content = event->content < CONTENT_COUNT ? event->content : CONTENT_UNKNOWN;
        bio->cgroup = cgroup_for(model, event->cgroup);
        bio->throttled = prelude && prelude->throttled;
        if (bio->io_id && (bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH)))
            NOTIFY(model, flush_begun, bio->device, bio->id);
    }
    if (bio && !(prelude && bio_find_parent(model, bio, prelude)) &&
        !bio_find_loop_parent(model, bio, file_for(model, event->file), event->offset)) {
        struct call *call = call_for_bio(model, bio, event, origin);

        owners_assign(model, bio, event, call, origin);
        if (call)
            call_add_bio(model, call, bio);
        if (bio->content == CONTENT_JOURNAL)
            journal_note_write(model, bio);
    }
    prelude_free(prelude);
}

void on_bio_step(struct model *model, const struct event *event)
{
    struct bio *bio = bio_find(model, &event->block);

    if (!bio || bio->io)
        return;
    model->subject.bio = bio_hold(bio);
    if (event->kind == EVENT_BLOCK_GET_REQUEST)
        bio->get_request_ns = model->now_ns;
    else
        bio->merge_ns = model->now_ns;
}

void on_split(struct model *model, const struct block_event *event)
{
    struct bio *rest = map_get(&model->bios, event->original);

    if (!rest || event->original == event->bio || rest->device != model->subject.device ||
        rest->sector != event->sector || rest->bytes <= event->bytes)
        return;

    /* Making the piece may end an earlier bio of the same tree. */
    bio_hold(rest);

    struct bio *piece = bio_begin(model, event);

    if (piece) {
        piece->is_piece = true;
        piece->flags = rest->flags;
        piece->content = rest->content;
        piece->queue_ns = rest->queue_ns;
        piece->inferred = rest->inferred;
        piece->spans_gap |= rest->spans_gap;
        piece->handed_over = rest->handed_over;
        piece->throttled = rest->throttled;
        piece->repeats_upper = rest->repeats_upper;
        piece->counts_as_dirty = rest->counts_as_dirty;
        piece->submitter = rest->submitter;
        piece->cgroup = rest->cgroup;
        piece->call_id = rest->call_id;
        piece->contributor = rest->contributor;
        vec_for_each (writer, &rest->writers)
            model_check(model, vec_push(&piece->writers, *writer));
        owners_inherit(model, piece, rest, 0, piece->bytes);
        owners_drop_front(rest, piece->bytes);
        rest->sector += piece->bytes / SECTOR_BYTES;
        rest->bytes -= piece->bytes;

        struct call *call = rest->parent ? NULL : call_by_id(model, rest->call_id);

        if (rest->parent)
            bio_attach(piece, rest->parent);
        else if (call)
            call_add_bio(model, call, piece);
    }
    bio_release(rest);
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
        .inferred = model->gap_until_ns != 0,
    };

    NOTIFY(model, io, &io);
}

void on_bio_complete(struct model *model, const struct event *event)
{
    const struct block_event *block = &event->block;
    struct bio *bio = map_get(&model->bios, block->bio);

    /* Its sector is no check here: a driver may have moved the bio's iterator. */
    if (!bio) {
        /* A piece that md cut without a split event is part of its original's line. */
        if (!block->original)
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
        bio_release(bio);
    }
    map_free(&model->bios);
}
