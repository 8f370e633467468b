#include "model/bio_facts.h"

bool bio_is_under_file(const struct bio *bio, const struct file *file)
{
    if (file && file->device)
        return file->device->disk == bio->device;
    if (!file || !file->filesystem)
        return true;
    vec_for_each (device, &file->filesystem->devices)
        if ((*device)->disk == bio->device &&
            (*device == bio->device || bio->sector == NO_SECTOR ||
             device_at_sector(bio->device, bio->sector) == *device))
            return true;
    return false;
}

bool bio_carries(const struct bio *bio, const struct file *file, uint64_t offset, uint64_t bytes)
{
    for (uint32_t i = 0; i < bio->owner_count; i++) {
        const struct owner *owner = &bio->owners[i];

        if (owner->file == file && owner->offset < offset + bytes &&
            offset < owner->offset + owner->bytes)
            return true;
    }
    return false;
}

bool bio_writes_journal_of(const struct bio *bio, const struct file *file)
{
    return bio->content == CONTENT_JOURNAL && !bio->parent && bio_is_under_file(bio, file);
}

bool bio_reads_for(const struct bio *bio, const struct call *call)
{
    return !bio->parent && bio->op == OP_READ && call->file && !(bio->flags & BLOCK_DIRECT) &&
           !(call->flags & CALL_DIRECT) && call_direction(call->type) == CALL_READS &&
           bio_carries(bio, call->file, call->offset, call->bytes);
}
