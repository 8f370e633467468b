#include "stats/devices/flush_overlap.h"

#include "select/io_timing.h"

enum {
    MAX_PERIODS = 1 << 14,
    MAX_OPEN = 1 << 12,
    TIMES_MEDIAN = 4,
    FEWEST_SLOW = 10,
    FEWEST_COINCIDING = 4,
    DEVIATIONS = 3,
};

static struct device_overlap *record_for(struct flush_overlap *overlap, const struct device *device)
{
    struct device_overlap *record = by_index_get(&overlap->devices, device->index, sizeof(*record));

    record->device = device;
    return record;
}

static uint64_t flushing_until(const struct flush_period *period, uint64_t time_ns)
{
    return period->earlier_ns + MIN(MAX(time_ns, period->from_ns), period->to_ns) - period->from_ns;
}

static void on_flush_begun(void *context, const struct device *device, uint64_t io_id)
{
    struct flush_overlap *overlap = context;
    struct device_overlap *record = record_for(overlap, device);
    uint64_t now_ns = model_audit(overlap->scope.model)->duration_ns;

    record->flushes += selection_has_time(overlap->scope.selection, now_ns) &&
                       selection_has_extent(overlap->scope.selection, device, NO_SECTOR, 0);
    if (record->open.count >= MAX_OPEN)
        return;
    if (!record->open.count) {
        size_t count = deque_size(&record->periods);
        struct flush_period period = {
            now_ns, NO_TIME, count ? flushing_until(&deque_last(&record->periods), now_ns) : 0};

        if (count >= MAX_PERIODS)
            deque_drop_first(&record->periods);
        deque_push(&record->periods, period);
    }
    vec_push(&record->open, io_id);
}

static void end_flush(struct device_overlap *record, uint64_t io_id, uint64_t now_ns)
{
    vec_for_each (id, &record->open) {
        if (*id != io_id)
            continue;
        *id = record->open.items[--record->open.count];
        if (!record->open.count)
            deque_last(&record->periods).to_ns = now_ns;
        return;
    }
}

/* How much of the time from `from_ns` to now had a flush under way. */
static uint64_t flushing_since(const struct device_overlap *record, uint64_t from_ns,
                               uint64_t now_ns)
{
    size_t count = deque_size(&record->periods);
    size_t low = 0;

    if (!count || deque_last(&record->periods).to_ns <= from_ns)
        return 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;

        if (deque_at(&record->periods, middle).to_ns <= from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return flushing_until(&deque_last(&record->periods), now_ns) -
           flushing_until(&deque_at(&record->periods, low), from_ns);
}

static void add_transfer(struct flush_overlap *overlap, struct device_overlap *record,
                         const struct io *io)
{
    uint64_t latency_ns = io_latency_ns(io, NO_TIME);

    if (latency_ns == NO_TIME || io->spans_gap ||
        !selection_has_time(overlap->scope.selection, io->complete_ns - latency_ns) ||
        !selection_has_extent(overlap->scope.selection, io->device, io->sector, io->bytes))
        return;

    uint64_t flushing_ns = flushing_since(record, io->complete_ns - latency_ns, io->complete_ns);

    histogram_add(&record->all, latency_ns);
    if (flushing_ns)
        histogram_add(&record->overlapping, latency_ns);
    if (flushing_ns && flushing_ns >= latency_ns / 2)
        histogram_add(&record->within, latency_ns);
}

static void on_io(void *context, const struct io *io)
{
    struct flush_overlap *overlap = context;
    struct device_overlap *record = record_for(overlap, io->device);

    if (!record)
        return;
    /* A write that asks for a flush is bound to overlap one. */
    if ((io->op == OP_READ || io->op == OP_WRITE) && !(io->flags & (BLOCK_PREFLUSH | BLOCK_FUA)))
        add_transfer(overlap, record, io);
    if (record->open.count && (io->op == OP_FLUSH || (io->flags & BLOCK_PREFLUSH)))
        end_flush(record, io->id, model_audit(overlap->scope.model)->duration_ns);
}

void flush_overlap_observe(struct flush_overlap *overlap, struct scope scope)
{
    *overlap = (struct flush_overlap){scope};
    model_observe(scope.model,
                  &(struct observer){overlap, .io = on_io, .flush_begun = on_flush_begun});
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(struct device_overlap *const *)a)->device->name,
                      (*(struct device_overlap *const *)b)->device->name);
}

void flush_overlap_finish(struct flush_overlap *overlap)
{
    vec_sort(&overlap->devices.records, compare_names);
}

void flush_overlap_free(struct flush_overlap *overlap)
{
    vec_for_each (item, &overlap->devices.records) {
        struct device_overlap *record = *item;

        histogram_free(&record->all);
        histogram_free(&record->overlapping);
        histogram_free(&record->within);
        vec_free(&record->open);
        deque_free(&record->periods);
    }
    by_index_free(&overlap->devices);
}

static uint64_t count_from(const struct histogram *histogram, uint64_t limit)
{
    return histogram->count - histogram_count_below(histogram, limit);
}

/* A binomial test: do more slow I/Os overlap a flush than the share among all I/Os predicts? */
static bool is_clearly_more(uint64_t found, uint64_t among, double share)
{
    double expected = share * (double)among;
    double excess = (double)found - expected;

    return (double)found >= 2 * expected && excess >= (double)among / 10 &&
           excess * excess >= DEVIATIONS * DEVIATIONS * expected * (1 - share);
}

struct overlap_counts device_overlap_count(const struct device_overlap *device)
{
    const struct histogram *all = &device->all;
    uint64_t rank = all->count - MIN(MAX(all->count / 100, FEWEST_SLOW), all->count) + 1;

    if (!all->count)
        return (struct overlap_counts){0};

    uint64_t from_ns =
        MAX(histogram_percentile(all, 100 * ((double)rank - 0.5) / (double)all->count),
            TIMES_MEDIAN * histogram_percentile(all, 50));
    struct overlap_counts counts = {from_ns, count_from(all, from_ns),
                                    count_from(&device->overlapping, from_ns)};
    uint64_t within = count_from(&device->within, from_ns);

    /* A long I/O meets a frequent flush by chance, but then spends little of its time beside it. */
    counts.coincide = within >= FEWEST_COINCIDING && 2 * within >= counts.slow_overlapping &&
                      is_clearly_more(counts.slow_overlapping, counts.slow,
                                      (double)device->overlapping.count / (double)all->count);
    return counts;
}
