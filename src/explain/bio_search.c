#include "explain/bio_search.h"

#include "model/evidence.h"

struct bio *last_bio_ended(const struct model *model, struct span span, bio_test *test,
                           const void *context)
{
    struct bio_span ended = model_bios_ended(model, span.from_ns + 1, span.to_ns);

    while (ended.count--)
        if (test(ended.bios[ended.count], context))
            return ended.bios[ended.count];
    return NULL;
}

void for_bios_during(const struct model *model, struct span span,
                     void (*visit)(struct bio *bio, void *context), void *context)
{
    struct bio_span ended = model_bios_ended(model, span.from_ns + 1, NO_TIME);

    for (size_t i = 0; i < ended.count; i++)
        if (ended.bios[i]->queue_ns < span.to_ns)
            visit(ended.bios[i], context);
    list_for_each (bio, model_bios_in_flight(model), struct bio, in_flight)
        if (bio->queue_ns < span.to_ns && !bio->spans_gap)
            visit(bio, context);
}

struct oldest_search {
    bio_test *test;
    const void *context;
    struct bio *found;
};

static void keep_oldest(struct bio *bio, void *context)
{
    struct oldest_search *search = context;

    if ((!search->found || bio->id < search->found->id) && search->test(bio, search->context))
        search->found = bio;
}

struct bio *bio_outstanding_at(const struct model *model, uint64_t time_ns, bio_test *test,
                               const void *context)
{
    struct oldest_search search = {test, context};

    for_bios_during(model, (struct span){time_ns, time_ns}, keep_oldest, &search);
    return search.found;
}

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

bool bio_wants_flush(const struct bio *bio)
{
    return bio->op == OP_FLUSH || (bio->flags & BLOCK_PREFLUSH);
}
