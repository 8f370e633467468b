#include "model/io/owners.h"

void owners_add(struct bio *bio, struct owner owner)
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
            xreallocarray(inline_before ? NULL : bio->owners, (size_t)count * 2, sizeof(*grown));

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

void owners_inherit(struct bio *bio, const struct bio *from, uint64_t skip, uint32_t bytes)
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
        owners_add(bio, owner);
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

void owners_note_written(struct bio *bio)
{
    for (uint32_t i = 0; i < bio->owner_count; i++)
        if (bio->owners[i].process)
            bio->owners[i].process->dirty_bytes -= bio->owners[i].bytes;
}
