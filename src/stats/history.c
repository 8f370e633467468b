#include "stats/history.h"

#include "select/call_outcome.h"
#include "select/io_timing.h"

enum {
    FIRST_STEP_NS = 15625, /* six doublings make it a millisecond */
    OFFSET_ROWS = 128,
    MIN_SECTOR_SHIFT = 3,
    MAX_OWNER_CELLS = 1 << 21,
    OWNERS_KEPT = 500, /* at most, when there are too many cells */
};

static const char *const measures[MEASURE_COUNT] = {
    [MEASURE_READS] = "read",
    [MEASURE_WRITES] = "write",
    [MEASURE_FLUSHES] = "flush",
    [MEASURE_OTHERS] = "other",
    [MEASURE_READ_BYTES] = "read_bytes",
    [MEASURE_WRITE_BYTES] = "write_bytes",
    [MEASURE_ERRORS] = "errors",
    [MEASURE_SEEKS] = "seeks",
    [MEASURE_PREFLUSHES] = "preflushes",
    [MEASURE_COMMITS] = "commits",
    [MEASURE_JOURNAL_WRITES] = "journal_writes",
    [MEASURE_QUEUED_NS] = "queued_ns",
    [MEASURE_ISSUED_NS] = "issued_ns",
    [MEASURE_LATENCY_NS] = "latency_ns",
    [MEASURE_MAX_LATENCY_NS] = "max_latency_ns",
};

const struct names measure_names = {measures, MEASURE_COUNT};
const struct names activity_names = {measures, ACTIVITY_COUNT};

/* Steps */

static void coarsen_track(struct track *track)
{
    for (size_t step = 0; step < HISTORY_STEPS / 2; step++) {
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
            uint64_t first = track->steps[2 * step][measure];
            uint64_t second = track->steps[2 * step + 1][measure];

            track->steps[step][measure] =
                measure == MEASURE_MAX_LATENCY_NS ? MAX(first, second) : first + second;
        }
    }
    memset(track->steps[HISTORY_STEPS / 2], 0, sizeof(track->steps) / 2);
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        grid_halve_columns(&track->latencies[activity]);
    if (!track->offset_step_shift)
        track_coarsen_offsets(track);
    track->offset_step_shift--;
}

void track_coarsen_offsets(struct track *track)
{
    grid_halve_columns(&track->offsets[ACTIVITY_READ]);
    grid_halve_columns(&track->offsets[ACTIVITY_WRITE]);
    track->offset_step_shift++;
}

void history_coarsen(struct history *history)
{
    history->step_ns *= 2;
    vec_for_each (track, &history->devices.records)
        coarsen_track(*track);
    coarsen_track(&history->calls);
    for (size_t step = 0; step < HISTORY_STEPS; step++)
        history->lost[step] =
            step < HISTORY_STEPS / 2 ? history->lost[2 * step] + history->lost[2 * step + 1] : 0;
    for (size_t writes = 0; writes < 2; writes++) {
        grid_halve_columns(&history->process_bytes[writes]);
        grid_halve_columns(&history->file_bytes[writes]);
    }
}

/* The time since the window opened, at most the window's length. */
static inline uint64_t elapsed_at(const struct history *history, uint64_t time_ns)
{
    return MAX(MIN(time_ns, history->to_ns), history->from_ns) - history->from_ns;
}

/* Makes room for it, which changes what earlier answers mean. A step includes its end. */
static inline uint32_t step_at(struct history *history, uint64_t time_ns)
{
    uint64_t elapsed_ns = MAX(elapsed_at(history, time_ns), 1) - 1;

    while (UNLIKELY(elapsed_ns / HISTORY_STEPS >= history->step_ns))
        history_coarsen(history);
    return (uint32_t)(elapsed_ns / history->step_ns);
}

/* Adds the time between two moments, of which there is room for the later, to each of its steps. */
static void spread(const struct history *history, struct track *track, enum measure measure,
                   uint64_t from_ns, uint64_t to_ns)
{
    uint64_t next_ns = elapsed_at(history, from_ns);
    uint64_t end_ns = elapsed_at(history, to_ns);

    for (uint64_t step = next_ns / history->step_ns; next_ns < end_ns; step++) {
        uint64_t part_ns = MIN(end_ns - next_ns, history->step_ns - next_ns % history->step_ns);

        track->steps[step][measure] += part_ns;
        next_ns += part_ns;
    }
}

/* Rows */

static inline uint32_t latency_row(uint64_t ns)
{
    /* 2^(1/4), 2^(2/4) and 2^(3/4), with 15 bits after the point. */
    static const uint32_t roots[LATENCY_ROWS_PER_DOUBLING - 1] = {38968, 46341, 55109};
    unsigned zeros = (unsigned)__builtin_clzll(ns | 1);
    uint32_t mantissa = (uint32_t)(ns << zeros >> 48);
    uint32_t row = (63 - zeros) * LATENCY_ROWS_PER_DOUBLING;

    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        row += mantissa >= roots[i];
    return row;
}

static bool add_latency(struct track *track, uint32_t step, enum activity activity, uint64_t ns)
{
    uint64_t *sums = track->steps[step];

    sums[MEASURE_LATENCY_NS] += ns;
    sums[MEASURE_MAX_LATENCY_NS] = MAX(sums[MEASURE_MAX_LATENCY_NS], ns);
    return grid_add(&track->latencies[activity], latency_row(ns), step, 1);
}

/* The rows span the sectors that were used, which may be a sliver of the disk. */
static bool add_offset(struct track *track, uint32_t step, enum activity activity, uint64_t sector)
{
    if (!track->sector_shift) {
        track->sector_shift = MIN_SECTOR_SHIFT;
        track->lowest_sector = sector;
    }
    track->lowest_sector = MIN(track->lowest_sector, sector);
    track->highest_sector = MAX(track->highest_sector, sector);
    while (track->highest_sector >> track->sector_shift >=
           MIN((track->lowest_sector >> track->sector_shift) + OFFSET_ROWS, UINT32_MAX)) {
        track->sector_shift++;
        grid_halve_rows(&track->offsets[ACTIVITY_READ]);
        grid_halve_rows(&track->offsets[ACTIVITY_WRITE]);
    }
    return grid_add(&track->offsets[activity], (uint32_t)(sector >> track->sector_shift), step, 1);
}

/* Observers */

static struct track *selected_track(struct history *history, const struct device *disk,
                                    uint64_t sector, uint32_t bytes)
{
    if (!selection_has_extent(history->scope.selection, disk, sector, bytes))
        return NULL;

    struct track *track = by_index_get(&history->devices, disk->index, sizeof(*track));

    if (scope_check(&history->scope, track))
        track->device = disk;
    return track;
}

static void count_device_event(struct history *history, const struct device *device,
                               const struct event *event)
{
    bool commits = event->kind == EVENT_JOURNAL_COMMIT;
    struct track *track =
        commits ? selected_track(history, device->disk, device->start, SECTOR_BYTES)
                : selected_track(history, device, event->block.sector, event->block.bytes);
    uint64_t sectors;

    if (track && commits)
        track->steps[step_at(history, event->time_ns)][MEASURE_COMMITS]++;
    else if (track && head_position_move(&track->position, device, event, &sectors) && sectors)
        track->steps[step_at(history, event->time_ns)][MEASURE_SEEKS]++;
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct history *history = context;

    if (event->time_ns < history->from_ns || event->time_ns >= history->to_ns)
        return;
    if (event->kind == EVENT_LOST)
        history->lost[step_at(history, event->time_ns)] += MAX(event->lost.count, 1);
    else if (subject->device &&
             (event->kind == EVENT_BLOCK_QUEUE || event->kind == EVENT_BLOCK_ISSUE ||
              event->kind == EVENT_JOURNAL_COMMIT))
        count_device_event(history, subject->device, event);
}

static enum activity activity_of_op(enum block_op op)
{
    switch (op) {
    case OP_READ:
        return ACTIVITY_READ;
    case OP_WRITE:
        return ACTIVITY_WRITE;
    case OP_FLUSH:
        return ACTIVITY_FLUSH;
    default:
        return ACTIVITY_OTHER;
    }
}

static void count_ended(uint64_t *sums, enum activity activity, uint64_t bytes, bool failed)
{
    sums[MEASURE_READS + activity]++;
    sums[MEASURE_ERRORS] += failed;
    if (activity <= ACTIVITY_WRITE)
        sums[MEASURE_READ_BYTES + activity] += bytes;
}

static bool count_io(struct track *track, uint32_t step, const struct io *io)
{
    enum activity activity = activity_of_op(io->op);
    uint64_t latency_ns = io->spans_gap ? NO_TIME : io_latency_ns(io, io->complete_ns);
    uint64_t *sums = track->steps[step];

    /* Programs probe devices with commands that are expected to fail. */
    count_ended(sums, activity, io->bytes, io->error && io->op != OP_PASSTHROUGH);
    if (activity == ACTIVITY_WRITE) {
        sums[MEASURE_JOURNAL_WRITES] += io->content == CONTENT_JOURNAL;
        sums[MEASURE_PREFLUSHES] +=
            (io->flags & BLOCK_PREFLUSH) && (io->device->flags & DEVICE_BIO_BASED);
    }
    if (latency_ns != NO_TIME && !add_latency(track, step, activity, latency_ns))
        return false;
    return activity > ACTIVITY_WRITE || !io->bytes || io->sector == NO_SECTOR ||
           add_offset(track, step, activity, io->sector);
}

static void on_io(void *context, const struct io *io)
{
    struct history *history = context;
    uint64_t start_ns = io_first_seen_ns(io);
    uint64_t end_ns = io->completion == COMPLETION_PENDING
                          ? model_audit(history->scope.model)->duration_ns
                          : io->complete_ns;
    struct track *track =
        end_ns != NO_TIME ? selected_track(history, io->device, io->sector, io->bytes) : NULL;

    if (!track)
        return;

    uint32_t step = step_at(history, end_ns);
    uint64_t issue_ns = MIN(io->issue_ns, end_ns);

    if (!io->spans_gap) {
        spread(history, track, MEASURE_QUEUED_NS, start_ns, issue_ns);
        spread(history, track, MEASURE_ISSUED_NS, issue_ns, end_ns);
    }
    if (io->complete_ns != NO_TIME && start_ns >= history->from_ns && start_ns < history->to_ns)
        scope_check(&history->scope, count_io(track, step, io));
}

static void on_call(void *context, struct call *call)
{
    static const enum activity activities[] = {
        [CALL_MOVES_NOTHING] = ACTIVITY_OTHER,
        [CALL_READS] = ACTIVITY_READ,
        [CALL_WRITES] = ACTIVITY_WRITE,
        [CALL_SYNCS] = ACTIVITY_FLUSH,
    };
    struct history *history = context;

    if (call->completion == COMPLETION_LOST || !selection_has_call(history->scope.selection, call))
        return;

    enum activity activity = activities[call_direction(call->type)];
    uint32_t step = step_at(history, call->end_ns);

    spread(history, &history->calls, MEASURE_QUEUED_NS, call->start_ns, call->end_ns);
    if (call->completion != COMPLETION_DONE)
        return;
    count_ended(history->calls.steps[step], activity, call_bytes_moved(call),
                call_has_failed(call));
    scope_check(&history->scope,
                add_latency(&history->calls, step, activity, call->end_ns - call->start_ns));
}

static bool add_bytes(struct grid *grid, uint32_t index, uint32_t step, uint64_t bytes)
{
    if (UNLIKELY(grid->cells.count >= MAX_OWNER_CELLS))
        grid_prune(grid, OWNERS_KEPT);
    return grid_add(grid, index, step, bytes);
}

static void on_charge(void *context, const struct owner *owner, bool writes, uint64_t bytes)
{
    struct history *history = context;
    uint32_t step = step_at(history, model_audit(history->scope.model)->duration_ns);

    if (owner->process)
        scope_check(&history->scope,
                    add_bytes(&history->process_bytes[writes], owner->process->index, step, bytes));
    if (owner->file)
        scope_check(&history->scope,
                    add_bytes(&history->file_bytes[writes], owner->file->index, step, bytes));
}

/* Life */

struct history *history_new(struct usage *usage)
{
    const struct selection_options *window = selection_options(usage->scope.selection);
    struct history *history = calloc(1, sizeof(*history));

    if (!history ||
        !model_observe(usage->scope.model,
                       &(struct observer){history, on_event, .io = on_io, .call = on_call})) {
        free(history);
        return NULL;
    }
    history->scope = usage->scope;
    history->step_ns = FIRST_STEP_NS;
    history->from_ns = window->from_ns;
    history->to_ns = window->to_ns;
    usage->on_charge = on_charge;
    usage->charge_context = history;
    return history;
}

static void for_track_grids(struct track *track, void (*apply)(struct grid *grid))
{
    for (size_t i = 0; i < ARRAY_SIZE(track->latencies); i++)
        apply(&track->latencies[i]);
    for (size_t i = 0; i < ARRAY_SIZE(track->offsets); i++)
        apply(&track->offsets[i]);
}

static void for_grids(struct history *history, void (*apply)(struct grid *grid))
{
    vec_for_each (track, &history->devices.records)
        for_track_grids(*track, apply);
    for_track_grids(&history->calls, apply);
    for (size_t writes = 0; writes < 2; writes++) {
        apply(&history->process_bytes[writes]);
        apply(&history->file_bytes[writes]);
    }
}

void history_finish(struct history *history)
{
    step_at(history, selection_end_ns(history->scope.selection));
    for_grids(history, grid_tidy);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    for_grids(history, grid_free);
    by_index_free(&history->devices);
    free(history);
}

size_t history_length(const struct history *history)
{
    uint64_t elapsed_ns = elapsed_at(history, selection_end_ns(history->scope.selection));

    return (MAX(elapsed_ns, 1) - 1) / history->step_ns + 1;
}

struct track *history_track(const struct history *history, const struct device *disk)
{
    return disk->index < history->devices.slots.count ? history->devices.slots.items[disk->index]
                                                      : NULL;
}
