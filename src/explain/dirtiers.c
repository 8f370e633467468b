#include "explain/dirtiers.h"

#include "base/units.h"
#include "explain/bio_search.h"

/* Pages of a deleted file are dropped unseen, so an idle process's count only while written. */
#define RECENT_NS (5 * NS_PER_S)

struct writeback {
    uint64_t cleaned_bytes;
    bool seen;
};

struct census {
    struct writeback *by_process;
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
        census->by_process[owner->process->index].seen = true;
        if (bio->complete_ns != NO_TIME)
            census->by_process[owner->process->index].cleaned_bytes += owner->bytes;
    }
    census->unowned += bio->bytes - MIN(owned, bio->bytes);
}

struct load heaviest_dirtier(const struct model *model, struct span span)
{
    const struct catalog *catalog = model_catalog(model);
    struct census census = {calloc(catalog->processes.count + 1, sizeof(struct writeback))};
    struct load most = {0};

    if (!census.by_process)
        return most;
    for_bios_during(model, span, count_cleaned, &census);
    vec_for_each (process, &catalog->processes) {
        const struct writeback *writeback = &census.by_process[(*process)->index];
        uint64_t bytes = (*process)->dirty_bytes + writeback->cleaned_bytes;

        if (bytes > most.bytes &&
            (writeback->seen || (*process)->dirtied_ns + RECENT_NS >= span.from_ns))
            most = (struct load){.process = *process, .bytes = bytes};
    }
    free(census.by_process);
    return most.bytes >= census.unowned ? most : (struct load){0};
}
