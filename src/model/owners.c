/* Whose bytes a bio carries. The submitter is often only a messenger. */
#include "base/units.h"
#include "model/state.h"

void owners_add(struct model *model, struct bio *bio, struct owner owner)
{
    uint32_t count = bio->owner_count;

    if (count && owner_continues(&bio->owners[count - 1], &owner)) {
        bio->owners[count - 1].bytes += owner.bytes;
        return;
    }
    /* The room doubles each time that the count reaches a power of two. */
    if (count && !(count & (count - 1))) {
        bool inline_before = bio->owners == &bio->only_owner;
        struct owner *grown =
            reallocarray(inline_before ? NULL : bio->owners, (size_t)count * 2, sizeof(*grown));

        if (!model_check(model, grown))
            return;
        if (inline_before)
            grown[0] = bio->only_owner;
        bio->owners = grown;
    }
    bio->owners[bio->owner_count++] = owner;
}

static void advance(struct owner *owner, uint32_t bytes)
{
    owner->bytes -= bytes;
    if (owner->offset != NO_OFFSET)
        owner->offset += bytes;
}

void owners_inherit(struct model *model, struct bio *bio, const struct bio *from, uint64_t skip,
                    uint32_t bytes)
{
    for (uint32_t i = 0; i < from->owner_count && bytes; i++) {
        struct owner owner = from->owners[i];

        if (skip >= owner.bytes) {
            skip -= owner.bytes;
            continue;
        }
        advance(&owner, (uint32_t)skip);
        skip = 0;
        owner.bytes = MIN(owner.bytes, bytes);
        bytes -= owner.bytes;
        owners_add(model, bio, owner);
    }
}

void owners_drop_front(struct bio *bio, uint32_t bytes)
{
    uint32_t whole = 0;

    while (whole < bio->owner_count && bytes >= bio->owners[whole].bytes)
        bytes -= bio->owners[whole++].bytes;
    bio->owner_count -= whole;
    memmove(bio->owners, bio->owners + whole, bio->owner_count * sizeof(*bio->owners));
    if (bio->owner_count)
        advance(bio->owners, bytes);
}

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

void owners_assign(struct model *model, struct bio *bio, const struct block_event *event,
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
    owner.cgroup = owner.process && owner.process->cgroup ? owner.process->cgroup : bio->cgroup;
    owners_add(model, bio, owner);
}
