#include "stats/sampler.h"

#include "select/stuck.h"
#include "stats/devices/block_stats.h"
#include "stats/usage.h"

static const char *const order_texts[ORDER_COUNT] = {"bytes", "read", "write", "latency", "name"};
const struct names row_order_names = {order_texts, ORDER_COUNT};

struct sampler {
    struct scope scope;
    struct sampler_options options;
    uint64_t from_ns;
    struct block_stats block;
    struct usage usage;
    struct profile profile;
    struct slowest *slowest; /* of this sample */
    slow_calls recent;       /* each recent sample's slowest, which hold the slowest of them all */
    struct sample *sample;   /* the one being taken */
};

struct sampler *sampler_new(struct scope scope, const struct sampler_options *options)
{
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));

    *sampler = (struct sampler){scope, *options, selection_options(scope.selection)->from_ns};
    sampler->slowest =
        slowest_new(scope.model,
                    &(struct slowest_options){scope.selection, options->calls, .with_peers = true});
    block_stats_observe(&sampler->block, scope, 0);
    usage_observe(&sampler->usage, scope);
    profile_observe(&sampler->profile, scope, (struct profile_options){KEYS_DEFAULT});
    return sampler;
}

static void release_calls(slow_calls *calls)
{
    vec_for_each (slow, calls)
        slow_call_release(*slow);
    vec_free(calls);
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    release_calls(&sampler->recent);
    slowest_free(sampler->slowest);
    profile_free(&sampler->profile);
    usage_free(&sampler->usage);
    block_stats_free(&sampler->block);
    free(sampler);
}

static struct sample_row timed_row(const struct histogram *latency)
{
    if (!latency->count)
        return (struct sample_row){.p50_ns = NO_TIME, .p99_ns = NO_TIME, .max_ns = NO_TIME};
    return (struct sample_row){
        .p50_ns = histogram_percentile(latency, 50),
        .p99_ns = histogram_percentile(latency, 99),
        .max_ns = latency->max,
    };
}

static struct sample_row device_row(const struct device_stats *stats, uint64_t length_ns)
{
    struct sample_row row = timed_row(&stats->intervals[device_stats_widest_interval(stats)]);
    struct op_stats total = device_stats_total(stats);
    /* Nothing is issued on a device without requests, so there Little's law gives the depth. */
    bool bio_based = stats->device->flags & DEVICE_BIO_BASED;

    row.device = stats->device;
    row.reads = stats->ops[OP_READ].completed.count;
    row.writes = stats->ops[OP_WRITE].completed.count;
    row.flushes = stats->cache_flushes;
    row.read_bytes = stats->ops[OP_READ].completed.bytes;
    row.write_bytes = stats->ops[OP_WRITE].completed.bytes;
    row.errors = stats->failed.count;
    row.depth =
        (double)(bio_based ? total.latency_ns : stats->occupied_ns) / (double)MAX(length_ns, 1);
    return row;
}

static void take_devices(struct sampler *sampler, struct sample *sample)
{
    block_stats_finish(&sampler->block);
    block_stats_settle_depths(&sampler->block, sample->to_ns);
    vec_for_each (stats, &sampler->block.devices.records)
        vec_push(&sample->devices, device_row(*stats, sample->to_ns - sample->from_ns));
    block_stats_restart(&sampler->block);
}

static void add_owner(sample_rows *owners, struct sample_row row, const struct traffic *traffic)
{
    row.read_bytes = traffic->read_bytes;
    row.write_bytes = traffic->write_bytes;
    if (row.read_bytes || row.write_bytes || row.max_ns != NO_TIME)
        vec_push(owners, row);
}

static void take_owners(struct sampler *sampler, struct sample *sample)
{

    vec_for_each (record, &sampler->usage.processes.records) {
        const struct process_usage *usage = *record;
        struct sample_row row = timed_row(&usage->latency);

        row.process = usage->process;
        add_owner(&sample->processes, row, &usage->traffic);
    }
    vec_for_each (record, &sampler->usage.files.records) {
        const struct file_usage *usage = *record;
        struct sample_row row = timed_row(&(struct histogram){0});

        row.file = usage->file;
        row.path = usage->path;
        add_owner(&sample->files, row, &usage->traffic);
    }
    usage_free(&sampler->usage);
    sampler->usage = (struct usage){sampler->scope};
}

static void take_lead(struct sampler *sampler, struct sample *sample)
{
    struct contrasts contrasts;

    profile_contrasts(&sampler->profile, &contrasts);
    if (contrasts.count)
        sample->lead = contrasts.items[0];
    profile_clear(&sampler->profile);
}

static void hold_calls(slow_calls *calls, struct slow_call *const *more, size_t count)
{
    vec_reserve(calls, calls->count + count);
    for (size_t i = 0; i < count; i++)
        calls->items[calls->count++] = slow_call_hold(more[i]);
}

static void take_slowest(struct sampler *sampler, struct sample *sample)
{
    slow_calls *recent = &sampler->recent;
    size_t count = 0;

    vec_for_each (slow, recent) {
        if (sample->to_ns - (*slow)->call->end_ns < RECENT_NS)
            recent->items[count++] = *slow;
        else
            slow_call_release(*slow);
    }
    recent->count = count;

    struct slow_call *const *latest = slowest_calls(sampler->slowest, &count);

    hold_calls(recent, latest, count);
    slowest_clear(sampler->slowest);
    vec_sort(recent, compare_slowest_first);
    hold_calls(&sample->slowest, recent->items, MIN(recent->count, sampler->options.calls));
}

static void on_stuck_call(void *context, struct call *call)
{
    struct sampler *sampler = context;
    struct sample *sample = sampler->sample;

    if (selection_has_call_at_any_time(sampler->scope.selection, call) &&
        sample->stuck_count++ < sampler->options.calls)
        vec_push(&sample->stuck, slow_call_new(sampler->scope.model, call));
}

static struct stuck_bios *stuck_on(struct sample *sample, const struct device *device)
{
    vec_for_each (stuck, &sample->stuck_bios)
        if (stuck->device == device)
            return stuck;
    vec_push(&sample->stuck_bios, (struct stuck_bios){device});
    return &sample->stuck_bios.items[sample->stuck_bios.count - 1];
}

static void on_stuck_bio(void *context, const struct bio *bio)
{
    struct sampler *sampler = context;
    uint64_t age_ns = sampler->sample->to_ns - bio->queue_ns;

    if (!selection_has_extent(sampler->scope.selection, bio->device, bio->sector, bio->bytes))
        return;

    struct stuck_bios *stuck = stuck_on(sampler->sample, bio->device);

    if (!stuck->count++ || age_ns > stuck->oldest_age_ns) {
        stuck->oldest_age_ns = age_ns;
        stuck->oldest_was_issued = bio->issue_ns != NO_TIME;
    }
}

static void take_stuck(struct sampler *sampler, struct sample *sample)
{
    uint64_t before_ns = sample->to_ns + 1 - MIN(sampler->options.stuck_ns, sample->to_ns + 1);

    sampler->sample = sample;
    stuck_visit(sampler->scope.model,
                &(struct stuck_search){before_ns, sampler, on_stuck_call, on_stuck_bio});
    vec_sort(&sample->stuck, compare_slowest_first);
}

void sampler_take(struct sampler *sampler, struct sample *sample)
{
    const struct audit *audit = model_audit(sampler->scope.model);

    *sample = (struct sample){MIN(sampler->from_ns, audit->duration_ns), audit->duration_ns,
                              .lost = audit->lost_total};
    sampler->from_ns = sample->to_ns;
    take_lead(sampler, sample);
    take_devices(sampler, sample);
    take_owners(sampler, sample);
    take_slowest(sampler, sample);
    take_stuck(sampler, sample);
}

const char *sample_row_name(const struct sample_row *row)
{
    if (row->file)
        return row->path ? row->path : "";
    return row->device ? row->device->name : row->process->comm;
}

static uint64_t sort_key(const struct sample_row *row, enum row_order order)
{
    switch (order) {
    case ORDER_READ:
        return row->read_bytes;
    case ORDER_WRITE:
        return row->write_bytes;
    case ORDER_LATENCY:
        return row->p99_ns == NO_TIME ? 0 : row->p99_ns;
    case ORDER_NAME:
        return 0;
    default:
        return row->read_bytes + row->write_bytes;
    }
}

static int compare_sample_rows(const void *a, const void *b, void *context)
{
    enum row_order order = *(const enum row_order *)context;

    if (order != ORDER_NAME && sort_key(a, order) == sort_key(b, order))
        order = ORDER_BYTES;
    if (sort_key(a, order) != sort_key(b, order))
        return sort_key(a, order) < sort_key(b, order) ? 1 : -1;
    return strverscmp(sample_row_name(a), sample_row_name(b));
}

void sample_sort(struct sample *sample, enum row_order order)
{
    sample_rows *tables[] = {&sample->devices, &sample->processes, &sample->files};

    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        if (tables[i]->count)
            qsort_r(tables[i]->items, tables[i]->count, sizeof(struct sample_row),
                    compare_sample_rows, &order);
}

void sample_free(struct sample *sample)
{
    vec_free(&sample->devices);
    vec_free(&sample->processes);
    vec_free(&sample->files);
    release_calls(&sample->slowest);
    release_calls(&sample->stuck);
    vec_free(&sample->stuck_bios);
}
