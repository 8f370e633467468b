#include "explain/rivals.h"

#include "base/map.h"
#include "explain/bio_search.h"

/* A small I/O takes a device about as long as moving this much more would. */
enum {
    BYTES_PER_BIO = 16384,
    RIVAL_PERCENT = 30
};

struct census {
    const struct device *device;
    uint64_t until_ns;
    const struct bio *except;
    struct load all;
    struct map loads;
};

const struct process *bio_principal(const struct bio *bio)
{
    const struct owner *largest = NULL;

    for (uint32_t i = 0; i < bio->owner_count; i++)
        if (!largest || bio->owners[i].bytes > largest->bytes)
            largest = &bio->owners[i];
    if (largest)
        return largest->process;
    if (bio->contributor)
        return bio->contributor;

    const struct thread *submitter = bio->root->submitter;

    return submitter && !(submitter->process->flags & TASK_KERNEL) ? submitter->process : NULL;
}

static void add_bio(struct load *load, const struct bio *bio)
{
    load->bios++;
    load->bytes += bio->bytes;
    load->written_bytes += bio->op == OP_WRITE ? bio->bytes : 0;
    if (!load->file && bio->owner_count)
        load->file = bio->owners[0].file;
}

static void count_bio(struct bio *bio, void *context)
{
    struct census *census = context;
    bool is_ahead = MIN(bio->issue_ns, bio->flushes[0].issue_ns) < census->until_ns ||
                    (bio->device->flags & DEVICE_BIO_BASED);

    if (bio->device != census->device || bio == census->except || !is_ahead)
        return;
    add_bio(&census->all, bio);

    const struct process *process = bio_principal(bio);
    struct load *load = process ? map_get(&census->loads, process->index) : NULL;

    /* Without memory the bio is still in the total, so nobody is blamed wrongly. */
    if (process && !load && (load = calloc(1, sizeof(*load))) &&
        !map_put(&census->loads, process->index, load)) {
        free(load);
        load = NULL;
    }
    if (load) {
        load->process = process;
        add_bio(load, bio);
    }
}

static uint64_t weight(const struct load *load)
{
    return load->bytes + load->bios * BYTES_PER_BIO;
}

struct rivals rivals_on(const struct model *model, const struct device *device, struct span span,
                        const struct process *waiter, const struct bio *except)
{
    struct census census = {device, span.to_ns, except};
    struct rivals rivals = {0};

    for_bios_during(model, span, count_bio, &census);
    rivals.all = census.all;
    map_for_each (entry, &census.loads) {
        const struct load *load = entry->value;

        if (load->process == waiter)
            rivals.own = *load;
        else if (weight(load) > weight(&rivals.rival))
            rivals.rival = *load;
    }
    if (weight(&rivals.rival) * 100 < weight(&rivals.all) * RIVAL_PERCENT)
        rivals.rival = (struct load){0};
    map_free_with_values(&census.loads);
    return rivals;
}

struct load load_of(const struct model *model, const struct device *device, struct span span,
                    const struct process *process)
{
    return rivals_on(model, device, span, process, NULL).own;
}
