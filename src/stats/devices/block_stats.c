#include "stats/devices/block_stats.h"

#include "base/units.h"
#include "event/schema.h"
#include "explain/reason_table.h"
#include "select/io_outcome.h"
#include "select/io_timing.h"
#include "stats/calls/profile.h"

static inline struct device_stats *stats_of(struct block_stats *stats, const struct device *disk)
{
    struct device_stats *device = by_index_get(&stats->devices, disk->index, sizeof(*device));

    device->device = disk;
    return device;
}

static inline bool in_window(const struct block_stats *stats, uint64_t time_ns)
{
    return time_ns >= stats->from_ns && time_ns < stats->to_ns;
}

/* NULL for what is not selected. */
static inline struct device_stats *selected_stats(struct block_stats *stats,
                                                  const struct device *disk, uint64_t sector,
                                                  uint32_t bytes)
{
    return selection_has_extent(stats->scope.selection, disk, sector, bytes) ? stats_of(stats, disk)
                                                                             : NULL;
}

static inline struct op_stats *op_of(struct device_stats *device, unsigned op)
{
    return &device->ops[op < OP_COUNT ? op : OP_OTHER];
}

/* Depth is followed outside the window too, so that it is right when the window opens. */
static inline void change_depth(const struct block_stats *stats, struct device_stats *device,
                                uint64_t time_ns, int change)
{
    uint64_t now_ns = MAX(MIN(time_ns, stats->to_ns), stats->from_ns);

    if (now_ns > device->depth_since_ns) {
        uint64_t elapsed_ns = now_ns - MAX(device->depth_since_ns, stats->from_ns);

        device->busy_ns += device->depth ? elapsed_ns : 0;
        device->occupied_ns += device->depth * elapsed_ns;
        device->max_depth = MAX(device->max_depth, elapsed_ns ? device->depth : 0);
        device->depth_since_ns = now_ns;
    }
    if (change > 0 || device->depth)
        device->depth += (uint64_t)change;
}

static inline void count_event(struct block_stats *stats, struct device_stats *device,
                               const struct event *event)
{
    const struct block_event *block = &event->block;
    uint64_t distance;

    stats->kinds[event->kind]++;
    if (head_position_move(&device->position, device->device, event, &distance))
        histogram_add(&device->seeks, distance);
    switch (event->kind) {
    case EVENT_BLOCK_QUEUE:
        op_of(device, block->op)->queued.count++;
        op_of(device, block->op)->queued.bytes += block->bytes;
        break;
    case EVENT_BLOCK_BACK_MERGE:
    case EVENT_BLOCK_FRONT_MERGE:
    case EVENT_BLOCK_REQUEST_MERGE:
        op_of(device, block->op)->merges++;
        break;
    case EVENT_BLOCK_REQUEUE:
        op_of(device, block->op)->requeues++;
        break;
    case EVENT_BLOCK_PLUG:
        device->plugs++;
        break;
    case EVENT_BLOCK_UNPLUG:
    case EVENT_BLOCK_UNPLUG_ON_SLEEP:
        device->unplugs++;
        device->unplugs_on_sleep += event->kind == EVENT_BLOCK_UNPLUG_ON_SLEEP;
        device->unplugged_requests += block->depth;
        break;
    default:
        break;
    }
}

static bool is_action(enum event_kind kind)
{
    return event_kinds[kind].action;
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct block_stats *stats = context;

    if (!subject->device)
        return;

    struct device_stats *device =
        selected_stats(stats, subject->device, event->block.sector, event->block.bytes);

    if (!device)
        return;
    if (event->kind == EVENT_BLOCK_ISSUE || event->kind == EVENT_BLOCK_REQUEUE)
        change_depth(stats, device, event->time_ns, event->kind == EVENT_BLOCK_ISSUE ? 1 : -1);
    if (in_window(stats, event->time_ns))
        count_event(stats, device, event);
}

static inline void add_interval(struct device_stats *device, enum interval interval,
                                uint64_t from_ns, uint64_t to_ns)
{
    uint64_t ns = time_between(from_ns, to_ns);

    if (ns != NO_TIME)
        histogram_add(&device->intervals[interval], ns);
}

static void on_bio(void *context, struct bio *bio)
{
    struct block_stats *stats = context;
    struct device_stats *device = in_window(stats, bio_first_seen_ns(bio))
                                      ? selected_stats(stats, bio->device, bio->sector, bio->bytes)
                                      : NULL;
    uint64_t queue_ns = bio->is_piece ? NO_TIME : bio->queue_ns;

    if (!device)
        return;
    if (UNLIKELY(bio_was_turned_away(bio))) {
        struct op_stats *op = op_of(device, bio_kernel_op(bio));

        op->turned_away++;
        if (!bio->is_piece)
            amount_take_back(&op->queued, bio->bytes);
        return;
    }
    device->empty_flushes += bio->op == OP_FLUSH && bio->complete_ns != NO_TIME;
    /* Like btt, leave out empty flushes, which would swamp the data's latencies. */
    if (bio->spans_gap || bio->op == OP_FLUSH || bio->op == OP_PASSTHROUGH)
        return;
    add_interval(device, INTERVAL_Q2G, queue_ns, bio->get_request_ns);
    add_interval(device, INTERVAL_G2I, bio->get_request_ns, bio->insert_ns);
    add_interval(device, INTERVAL_I2D, bio->insert_ns, bio->issue_ns);
    add_interval(device, INTERVAL_I2C, bio->insert_ns, bio->complete_ns);
    add_interval(device, INTERVAL_D2C, bio->issue_ns, bio->complete_ns);
    add_interval(device, INTERVAL_Q2C, queue_ns, bio->complete_ns);
}

static void extend_series(struct block_stats *stats, struct device_stats *device, uint64_t length)
{
    stats->series_cut |= length > MAX_SERIES_LENGTH;
    while (device->series.count < MIN(length, MAX_SERIES_LENGTH))
        vec_push(&device->series, (struct series_step){0});
}

static void add_to_series(struct block_stats *stats, struct device_stats *device,
                          const struct io *io, uint64_t latency_ns)
{
    uint64_t index = (MIN(io->complete_ns, stats->to_ns - 1) - stats->from_ns) / stats->step_ns;

    extend_series(stats, device, index + 1);
    if (index >= device->series.count)
        return;

    struct series_step *step = &device->series.items[index];

    if (io->op == OP_READ || io->op == OP_WRITE) {
        struct amount *amount = io->op == OP_READ ? &step->reads : &step->writes;

        amount->count++;
        amount->bytes += io->bytes;
    }
    step->flushes += io_flushes_cache(io);
    step->discards += io->op == OP_DISCARD;
    if (latency_ns != NO_TIME) {
        step->timed++;
        step->latency_ns += latency_ns;
        step->max_latency_ns = MAX(step->max_latency_ns, latency_ns);
    }
}

static void note_mishap(struct mishap *mishap, const struct io *io, uint64_t age_ns)
{
    const struct bio *bio = io->bio_count ? io->bios[0] : NULL;
    const struct reason *throttle = bio ? throttle_holding(bio) : NULL;
    /* One that hangs on the device says more than an older one that a limit holds. */
    bool hangs = !throttle && age_ns >= STUCK_NS;
    bool other_hangs = !mishap->throttle && mishap->age_ns >= STUCK_NS;

    if (!mishap->count++ || (hangs == other_hangs ? age_ns > mishap->age_ns : hangs))
        *mishap = (struct mishap){
            .count = mishap->count,
            .call_id = bio ? bio->call_id : 0,
            .sector = io->sector,
            .age_ns = age_ns,
            .error = io->error,
            .op = io->op,
            .issued = io->issue_ns != NO_TIME,
            .throttle = throttle,
            .cgroup = throttle ? bio->cgroup : NULL,
        };
}

/* In a trace without queue events, a request stands for its bios. */
static void add_intervals_of_request(struct device_stats *device, const struct io *io)
{
    if (io->completion != COMPLETION_DONE || io->spans_gap || io->op == OP_FLUSH ||
        io->op == OP_PASSTHROUGH)
        return;
    add_interval(device, INTERVAL_I2D, io->insert_ns, io->issue_ns);
    add_interval(device, INTERVAL_I2C, io->insert_ns, io->complete_ns);
    add_interval(device, INTERVAL_D2C, io->issue_ns, io->complete_ns);
}

static inline void add_op_latency(struct histogram **histogram, uint64_t ns)
{
    if (UNLIKELY(!*histogram))
        *histogram = xcalloc(1, sizeof(**histogram));
    histogram_add(*histogram, ns);
}

static inline uint64_t in_flight_within_window(const struct block_stats *stats, const struct io *io,
                                               uint64_t now_ns)
{
    uint64_t from_ns = MAX(io_first_seen_ns(io), stats->from_ns);
    uint64_t to_ns = MIN(io_in_flight_until_ns(io, now_ns), stats->to_ns);

    return to_ns - MIN(from_ns, to_ns);
}

static void count_completed(struct block_stats *stats, struct device_stats *device,
                            const struct io *io)
{
    struct op_stats *op = op_of(device, io->op);
    uint64_t latency_ns = io_completed_latency_ns(io);

    op->completed.count++;
    op->completed.bytes += io->bytes;
    op->errors += io->error != 0;
    if (latency_ns != NO_TIME) {
        op->timed++;
        op->latency_ns += latency_ns;
        add_op_latency(&device->op_latencies[op - device->ops], latency_ns);
    }
    device->cache_flushes += io_flushes_cache(io);
    if (io_has_failed(io))
        note_mishap(&device->failed, io, 0);
    if (io->op == OP_READ || io->op == OP_WRITE)
        histogram_add(&device->sizes, io->bytes);
    if (!io->bio_count)
        add_intervals_of_request(device, io);
    if (stats->step_ns)
        add_to_series(stats, device, io, latency_ns);
}

static void on_io(void *context, const struct io *io)
{
    struct block_stats *stats = context;
    struct device_stats *device = selected_stats(stats, io->device, io->sector, io->bytes);
    uint64_t end_ns =
        io->complete_ns != NO_TIME ? io->complete_ns : model_audit(stats->scope.model)->duration_ns;

    if (!device)
        return;
    if (io->issue_ns != NO_TIME)
        change_depth(stats, device, end_ns, -1);
    device->in_flight_ns += in_flight_within_window(stats, io, end_ns);
    if (!in_window(stats, io_first_seen_ns(io)))
        return;
    if (io->complete_ns != NO_TIME)
        count_completed(stats, device, io);
    else if (io->completion == COMPLETION_PENDING)
        note_mishap(&device->pending, io, end_ns - io_first_seen_ns(io));
}

void block_stats_observe(struct block_stats *stats, struct scope scope, uint64_t step_ns)
{
    const struct selection_options *options = selection_options(scope.selection);

    *stats =
        (struct block_stats){scope, step_ns, .from_ns = options->from_ns, .to_ns = options->to_ns};
    model_observe(scope.model,
                  &(struct observer){stats, on_event, on_bio, on_io, .wants = is_action});
}

static int compare_names(const void *a, const void *b)
{
    const struct device_stats *first = *(void *const *)a;
    const struct device_stats *second = *(void *const *)b;

    return strverscmp(first->device->name, second->device->name);
}

/* List a selected device even if it was idle. */
static void add_idle_devices(struct block_stats *stats)
{
    vec_for_each (device, &model_catalog(stats->scope.model)->devices)
        if ((*device)->disk == *device &&
            selection_has_extent(stats->scope.selection, *device, NO_SECTOR, 0))
            stats_of(stats, *device);
}

static void sum_op_latencies(struct device_stats *device)
{
    for (unsigned op = 0; op < OP_COUNT; op++)
        if (device->op_latencies[op])
            histogram_merge(&device->latency, device->op_latencies[op]);
}

void block_stats_finish(struct block_stats *stats)
{
    const struct selection *selection = stats->scope.selection;
    uint64_t duration_ns = selection_end_ns(selection) - selection_start_ns(selection);

    if (!selection_has_all_devices(selection))
        add_idle_devices(stats);
    vec_sort(&stats->devices.records, compare_names);
    vec_for_each (device, &stats->devices.records)
        sum_op_latencies(*device);
    vec_for_each (device, &stats->devices.records)
        if (stats->step_ns)
            extend_series(stats, *device, (duration_ns + stats->step_ns - 1) / stats->step_ns);
}

static void free_device(struct device_stats *device)
{
    for (unsigned interval = 0; interval < INTERVAL_COUNT; interval++)
        histogram_free(&device->intervals[interval]);
    for (unsigned op = 0; op < OP_COUNT; op++) {
        if (device->op_latencies[op])
            histogram_free(device->op_latencies[op]);
        free(device->op_latencies[op]);
    }
    histogram_free(&device->latency);
    histogram_free(&device->sizes);
    histogram_free(&device->seeks);
    vec_free(&device->series);
}

void block_stats_settle_depths(struct block_stats *stats, uint64_t now_ns)
{
    vec_for_each (device, &stats->devices.records)
        change_depth(stats, *device, now_ns, 0);
}

void block_stats_restart(struct block_stats *stats)
{
    vec_for_each (record, &stats->devices.records) {
        struct device_stats *device = *record;

        free_device(device);
        *device = (struct device_stats){device->device, .depth = device->depth,
                                        .depth_since_ns = device->depth_since_ns};
    }
}

void block_stats_free(struct block_stats *stats)
{
    vec_for_each (record, &stats->devices.records)
        free_device(*record);
    by_index_free(&stats->devices);
}

static void add_amount(struct amount *sum, struct amount amount)
{
    sum->count += amount.count;
    sum->bytes += amount.bytes;
}

struct op_stats device_stats_total(const struct device_stats *device)
{
    struct op_stats total = {0};

    for (const struct op_stats *op = device->ops; op < device->ops + OP_COUNT; op++) {
        add_amount(&total.queued, op->queued);
        add_amount(&total.completed, op->completed);
        total.merges += op->merges;
        total.requeues += op->requeues;
        total.turned_away += op->turned_away;
        total.errors += op->errors;
        total.timed += op->timed;
        total.latency_ns += op->latency_ns;
    }
    return total;
}

/* The kernel counts these as writes, and each empty flush too. */
static struct amount writes_as_the_kernel_counts(const struct device_stats *device)
{
    static const enum block_op ops[] = {OP_WRITE, OP_WRITE_ZEROES, OP_WRITE_SAME, OP_SECURE_ERASE,
                                        OP_ZONE_APPEND};
    struct amount writes = {device->empty_flushes};

    for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
        add_amount(&writes, device->ops[ops[i]].completed);
    return writes;
}

bool block_stats_compare(const struct block_stats *stats, const struct device_stats *device,
                         enum block_op op, struct kernel_comparison *comparison)
{
    const struct device *disk = device->device;
    const struct counters *first = &disk->kernel[op].first;
    const struct counters *last = &disk->kernel[op].last;

    if (disk->kernel[op].samples < 2 || last->ios < first->ios || stats->from_ns ||
        stats->to_ns != NO_TIME || !selection_has_whole_device(stats->scope.selection, disk) ||
        (op == OP_FLUSH && (disk->flags & DEVICE_BIO_BASED)))
        return false;
    *comparison = (struct kernel_comparison){
        .traced = op == OP_WRITE ? writes_as_the_kernel_counts(device) : device->ops[op].completed,
        .kernel = {last->ios - first->ios, (last->sectors - first->sectors) * SECTOR_BYTES},
    };
    return true;
}
