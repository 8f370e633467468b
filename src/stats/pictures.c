#include "stats/pictures.h"

#include "select/io_timing.h"
#include "stats/devices/block_stats.h"
#include "stats/usage.h"

static const char *const order_texts[ORDER_COUNT] = {"bytes", "read", "write", "latency", "name"};
const struct names load_order_names = {order_texts, ORDER_COUNT};

struct pictures {
    struct scope scope;
    struct picture_options options;
    uint64_t from_ns;
    struct block_stats block;
    struct usage usage;
    struct slowest *slowest; /* of this picture */
    slow_calls recent;       /* each recent picture's slowest, which hold the slowest of them all */
};

struct pictures *pictures_new(struct scope scope, const struct picture_options *options)
{
    struct pictures *pictures = xcalloc(1, sizeof(*pictures));

    *pictures = (struct pictures){scope, *options, selection_options(scope.selection)->from_ns};
    pictures->slowest =
        slowest_new(scope.model, &(struct slowest_options){scope.selection, options->calls});
    if (pictures->slowest && block_stats_observe(&pictures->block, scope, 0) &&
        usage_observe(&pictures->usage, scope))
        return pictures;
    pictures_free(pictures);
    return NULL;
}

static void release_calls(slow_calls *calls)
{
    vec_for_each (slow, calls)
        slow_call_release(*slow);
    vec_free(calls);
}

void pictures_free(struct pictures *pictures)
{
    if (!pictures)
        return;
    release_calls(&pictures->recent);
    slowest_free(pictures->slowest);
    usage_free(&pictures->usage);
    block_stats_free(&pictures->block);
    free(pictures);
}

static struct load timed_load(const struct histogram *latency)
{
    if (!latency->count)
        return (struct load){.p50_ns = NO_TIME, .p99_ns = NO_TIME, .max_ns = NO_TIME};
    return (struct load){
        .p50_ns = histogram_percentile(latency, 50),
        .p99_ns = histogram_percentile(latency, 99),
        .max_ns = latency->max,
    };
}

static struct load device_load(const struct device_stats *stats, uint64_t length_ns)
{
    struct load load = timed_load(&stats->intervals[device_stats_widest_interval(stats)]);
    struct op_stats total = device_stats_total(stats);
    /* Nothing is issued on a device without requests, so there Little's law gives the depth. */
    bool bio_based = stats->device->flags & DEVICE_BIO_BASED;

    load.device = stats->device;
    load.reads = stats->ops[OP_READ].completed.count;
    load.writes = stats->ops[OP_WRITE].completed.count;
    load.flushes = stats->ops[OP_FLUSH].completed.count;
    load.read_bytes = stats->ops[OP_READ].completed.bytes;
    load.write_bytes = stats->ops[OP_WRITE].completed.bytes;
    load.errors = stats->failed.count;
    load.depth =
        (double)(bio_based ? total.latency_ns : stats->occupied_ns) / (double)MAX(length_ns, 1);
    return load;
}

static bool take_devices(struct pictures *pictures, struct picture *picture)
{
    bool complete = block_stats_finish(&pictures->block);

    block_stats_settle_depths(&pictures->block, picture->to_ns);
    vec_for_each (stats, &pictures->block.devices.records)
        complete &=
            vec_push(&picture->devices, device_load(*stats, picture->to_ns - picture->from_ns));
    block_stats_restart(&pictures->block);
    return complete;
}

static bool add_owner(loads *owners, struct load load, const struct traffic *traffic)
{
    load.read_bytes = traffic->read_bytes;
    load.write_bytes = traffic->write_bytes;
    return (!load.read_bytes && !load.write_bytes && load.max_ns == NO_TIME) ||
           vec_push(owners, load);
}

static bool take_owners(struct pictures *pictures, struct picture *picture)
{
    bool complete = true;

    vec_for_each (record, &pictures->usage.processes.records) {
        const struct process_usage *usage = *record;
        struct load load = timed_load(&usage->latency);

        load.process = usage->process;
        complete &= add_owner(&picture->processes, load, &usage->traffic);
    }
    vec_for_each (record, &pictures->usage.files.records) {
        const struct file_usage *usage = *record;
        struct load load = timed_load(&(struct histogram){0});

        load.file = usage->file;
        complete &= add_owner(&picture->files, load, &usage->traffic);
    }
    usage_free(&pictures->usage);
    pictures->usage = (struct usage){pictures->scope};
    return complete;
}

static bool hold_calls(slow_calls *calls, struct slow_call *const *more, size_t count)
{
    vec_reserve(calls, calls->count + count);
    for (size_t i = 0; i < count; i++)
        calls->items[calls->count++] = slow_call_hold(more[i]);
    return true;
}

static bool take_slowest(struct pictures *pictures, struct picture *picture)
{
    slow_calls *recent = &pictures->recent;
    size_t count = 0;

    vec_for_each (slow, recent) {
        if (picture->to_ns - (*slow)->call->end_ns < RECENT_NS)
            recent->items[count++] = *slow;
        else
            slow_call_release(*slow);
    }
    recent->count = count;

    struct slow_call *const *latest = slowest_calls(pictures->slowest, &count);
    bool complete = hold_calls(recent, latest, count);

    slowest_clear(pictures->slowest);
    vec_sort(recent, compare_slowest_first);
    return complete && hold_calls(&picture->slowest, recent->items,
                                  MIN(recent->count, pictures->options.calls));
}

static bool find_stuck_calls(const struct pictures *pictures, struct picture *picture)
{
    list_for_each (call, model_open_calls(pictures->scope.model), struct call, open) {
        if (picture->to_ns - call->start_ns < pictures->options.stuck_ns ||
            !selection_has_call_place(pictures->scope.selection, call) ||
            !selection_has_thread(pictures->scope.selection, call->thread) ||
            picture->stuck_count++ >= pictures->options.calls)
            continue;

        struct slow_call *slow = slow_call_new(pictures->scope.model, call);

        vec_push(&picture->stuck, slow);
    }
    vec_sort(&picture->stuck, compare_slowest_first);
    return true;
}

static struct stuck_bios *stuck_on(struct picture *picture, const struct device *device)
{
    vec_for_each (stuck, &picture->stuck_bios)
        if (stuck->device == device)
            return stuck;
    vec_push(&picture->stuck_bios, (struct stuck_bios){device});
    return &picture->stuck_bios.items[picture->stuck_bios.count - 1];
}

/* The end of a bio that spans a gap may just have been lost. */
static bool find_stuck_bios(const struct pictures *pictures, struct picture *picture)
{
    list_for_each (bio, model_bios_in_flight(pictures->scope.model), struct bio, in_flight) {
        uint64_t age_ns = picture->to_ns - MIN(bio_first_seen_ns(bio), picture->to_ns);

        if (age_ns < pictures->options.stuck_ns || bio->spans_gap ||
            !selection_has_extent(pictures->scope.selection, bio->device, bio->sector, bio->bytes))
            continue;

        struct stuck_bios *stuck = stuck_on(picture, bio->device);

        if (!stuck)
            return false;
        if (!stuck->count++ || age_ns > stuck->oldest_age_ns) {
            stuck->oldest_age_ns = age_ns;
            stuck->oldest_was_issued = bio->issue_ns != NO_TIME;
        }
    }
    return true;
}

bool pictures_cut(struct pictures *pictures, struct picture *picture)
{
    const struct audit *audit = model_audit(pictures->scope.model);

    *picture = (struct picture){MIN(pictures->from_ns, audit->duration_ns), audit->duration_ns,
                                .lost = audit->lost_total};
    pictures->from_ns = picture->to_ns;
    return take_devices(pictures, picture) && take_owners(pictures, picture) &&
           take_slowest(pictures, picture) && find_stuck_calls(pictures, picture) &&
           find_stuck_bios(pictures, picture);
}

const char *load_name(const struct load *load)
{
    if (load->file)
        return load->file->path ? load->file->path : "";
    return load->device ? load->device->name : load->process->comm;
}

static uint64_t sort_key(const struct load *load, enum load_order order)
{
    switch (order) {
    case ORDER_READ:
        return load->read_bytes;
    case ORDER_WRITE:
        return load->write_bytes;
    case ORDER_LATENCY:
        return load->p99_ns == NO_TIME ? 0 : load->p99_ns;
    case ORDER_NAME:
        return 0;
    default:
        return load->read_bytes + load->write_bytes;
    }
}

static int compare_loads(const void *a, const void *b, void *context)
{
    enum load_order order = *(const enum load_order *)context;

    if (order != ORDER_NAME && sort_key(a, order) == sort_key(b, order))
        order = ORDER_BYTES;
    if (sort_key(a, order) != sort_key(b, order))
        return sort_key(a, order) < sort_key(b, order) ? 1 : -1;
    return strverscmp(load_name(a), load_name(b));
}

void picture_sort(struct picture *picture, enum load_order order)
{
    loads *tables[] = {&picture->devices, &picture->processes, &picture->files};

    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        if (tables[i]->count)
            qsort_r(tables[i]->items, tables[i]->count, sizeof(struct load), compare_loads, &order);
}

void picture_free(struct picture *picture)
{
    vec_free(&picture->devices);
    vec_free(&picture->processes);
    vec_free(&picture->files);
    release_calls(&picture->slowest);
    release_calls(&picture->stuck);
    vec_free(&picture->stuck_bios);
}
