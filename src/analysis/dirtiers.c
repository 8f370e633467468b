#include "analysis/dirtiers.h"

#include "analysis/bio_search.h"

struct census {
    uint64_t *cleaned; /* bytes, by process */
    uint64_t unowned;
};

/* The throttle lets go once pages are clean, so those that caused it are no longer dirty. */
static void count_cleaned(struct bio *bio, void *context)
{
    struct census *census = context;
    uint64_t owned = 0;

    if (bio->parent || bio->op != OP_WRITE || bio->content != CONTENT_DATA ||
        (bio->flags & BLOCK_DIRECT))
        return;
    for (const struct owner *owner = bio->owners; owner < bio->owners + bio->owner_count; owner++) {
        if (!owner->process)
            continue;
        owned += owner->bytes;
        if (bio->complete_ns != NO_TIME)
            census->cleaned[owner->process->index] += owner->bytes;
    }
    census->unowned += bio->bytes - MIN(owned, bio->bytes);
}

struct load heaviest_dirtier(const struct model *model, struct span span)
{
    const struct catalog *catalog = model_catalog(model);
    struct census census = {calloc(catalog->processes.count + 1, sizeof(uint64_t))};
    struct load most = {0};

    if (!census.cleaned)
        return most;
    for_bios_during(model, span, count_cleaned, &census);
    vec_for_each (process, &catalog->processes) {
        uint64_t bytes = (*process)->dirty_bytes + census.cleaned[(*process)->index];

        if (bytes > most.bytes)
            most = (struct load){.process = *process, .bytes = bytes};
    }
    free(census.cleaned);
    return most.bytes >= census.unowned ? most : (struct load){0};
}
