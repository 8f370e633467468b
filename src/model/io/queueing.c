#include "model/io/queueing.h"

#include "base/units.h"
#include "model/evidence/journal.h"
#include "model/evidence/rereads.h"
#include "model/io/bios.h"
#include "model/io/calls.h"
#include "model/io/owners.h"
#include "model/io/pages.h"
#include "model/io/stacking.h"
#include "model/names/files.h"
#include "model/names/tasks.h"

/* btrfs does not let its direct bios be recognised, but the call that they serve does. */
static bool serves_direct_call(const struct bio *bio, const struct file *file,
                               const struct call *call)
{
    if (bio->flags & BLOCK_DIRECT)
        return true;
    return call && (call->flags & CALL_DIRECT) && file != call->file &&
           (bio->content == CONTENT_UNKNOWN || bio->content == CONTENT_DATA) &&
           !(file && file->device) &&
           call_direction(call->type) == (bio->op == OP_READ ? CALL_READS : CALL_WRITES) &&
           (bio->op == OP_READ || bio->op == OP_WRITE);
}

static void place_direct(struct bio *bio, struct owner *owner, struct call *call)
{
    bool located = (bio->flags & BLOCK_DIRECT) && owner->file;

    bio->flags |= BLOCK_DIRECT;
    bio->content = CONTENT_DATA;
    if (!located && call && call->file) {
        owner->file = call->file;
        if (call->file->device) {
            owner->offset = (bio->sector - call->file->device->start) * SECTOR_BYTES;
        } else {
            /* The bios come in order, but a read skips holes. */
            owner->offset = call->offset + call->direct_bytes % MAX(call->bytes, 1);
            bio->inferred |= bio->op == OP_READ && bio->bytes != call->bytes;
        }
    }
    if (call)
        call->direct_bytes += bio->bytes;
}

/* A filesystem reads and writes its own blocks through its device's page cache. */
static bool is_filesystem_block(const struct file *file, const struct call *call)
{
    return file && file->device && file->device->has_filesystem && !(call && call->file == file);
}

static void assign_owners(struct model *model, struct bio *bio, const struct block_event *event,
                          struct call *call, const struct thread *origin)
{
    const struct thread *thread = call ? call->thread : origin ? origin : bio->submitter;
    struct owner owner = {.file = file_for(model, event->file), .bytes = bio->bytes};
    bool is_direct = serves_direct_call(bio, owner.file, call);

    owner.offset = owner.file ? event->offset : NO_OFFSET;
    bio->inferred |= (bio->flags & BLOCK_APPROXIMATE) != 0;
    if (!bio->bytes || bio->content == CONTENT_JOURNAL)
        return;
    if (is_direct)
        place_direct(bio, &owner, call);
    else if (is_filesystem_block(owner.file, call))
        bio->content = CONTENT_METADATA;
    if (!is_direct && owner.file && bio->op == OP_WRITE) {
        pages_write_back(model, bio, owner.file, owner.offset);
        return;
    }
    if (bio->content == CONTENT_METADATA) {
        owner.file = NULL;
        owner.offset = NO_OFFSET;
    }
    /* Whoever swaps a page out is making room, and seldom owns it. */
    if (thread && !(thread->process->flags & TASK_KERNEL) &&
        !(bio->content == CONTENT_SWAP && bio->op == OP_WRITE))
        owner.process = thread->process;
    /* A thread that is known only by what a limit held back for it is under that limit. */
    if (owner.process && !owner.process->cgroup && bio->throttled)
        owner.process->cgroup = bio->cgroup;
    owner.cgroup = owner.process && owner.process->cgroup ? owner.process->cgroup : bio->cgroup;
    owner.path = owner.file ? owner.file->path : NULL;
    owners_add(bio, owner);
    if (!is_direct && owner.file && bio->op == OP_READ && !(bio->flags & BLOCK_APPROXIMATE))
        rereads_note(model, bio);
}

void on_queue(struct model *model, const struct block_event *event)
{
    /* An importer gives no token when an old kernel traced one bio as queued twice. */
    if (!event->bio && model->info.links_inferred)
        return;

    struct early_links *early = early_links_take(model, &model->early_bio_links, event->bio);
    const struct thread *origin = early ? early->origin : NULL;
    struct bio *bio = bio_begin(model, event);

    bio->content = event->content < CONTENT_COUNT ? event->content : CONTENT_UNKNOWN;
    bio->cgroup = cgroup_for(model, event->cgroup);
    bio->throttled = early && early->throttled;
    if (bio->io_id && (bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH)))
        NOTIFY(model, flush_begun, bio->device, bio->id);
    if (!(early && bio_find_parent(model, bio, early)) &&
        !bio_find_loop_parent(model, bio, file_for(model, event->file), event->offset)) {
        struct call *call = call_for_bio(model, bio, event, origin);

        assign_owners(model, bio, event, call, origin);
        if (call)
            call_add_bio(call, bio);
        if (bio->content == CONTENT_JOURNAL)
            journal_note_write(model, bio);
        else if (bio->content == CONTENT_METADATA && bio->op == OP_WRITE && !call)
            journal_note_metadata(model, bio);
    }
    early_links_free(early);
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

    piece->is_piece = true;
    piece->flags = rest->flags;
    piece->content = rest->content;
    piece->queue_ns = rest->queue_ns;
    piece->inferred = rest->inferred;
    piece->spans_gap |= rest->spans_gap;
    piece->handed_over = rest->handed_over;
    piece->throttled = rest->throttled;
    piece->rereads = rest->rereads;
    piece->repeats_upper = rest->repeats_upper;
    piece->counts_as_dirty = rest->counts_as_dirty;
    piece->submitter = rest->submitter;
    piece->cgroup = rest->cgroup;
    piece->call_id = rest->call_id;
    piece->call_type = rest->call_type;
    piece->call_path = rest->call_path;
    piece->contributor = rest->contributor;
    vec_for_each (writer, &rest->writers)
        vec_push(&piece->writers, *writer);
    owners_inherit(piece, rest, 0, piece->bytes);
    owners_drop_front(rest, piece->bytes);
    rest->sector += piece->bytes / SECTOR_BYTES;
    rest->bytes -= piece->bytes;

    struct call *call = rest->parent ? NULL : call_by_id(model, rest->call_id);

    if (rest->parent)
        bio_attach(piece, rest->parent);
    else if (call)
        call_add_bio(call, piece);
    bio_release(rest);
}
