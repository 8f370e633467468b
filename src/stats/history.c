#include "stats/history.h"

#include "select/call_outcome.h"
#include "select/io_outcome.h"
#include "select/io_timing.h"

enum {
    FIRST_STEP_NS = 15625, /* six doublings make it a millisecond */
    OFFSET_ROWS = 128,
    MIN_SECTOR_SHIFT = 3,
    OFFSET_CELLS = 1 << 17, /* for reads, and for writes; the devices share them */
    FEWEST_OFFSET_CELLS = 16 * OFFSET_ROWS,
    MAX_OWNER_CELLS = 1 << 18, /* half of it still holds more rows than a page lists */
};

static const char *const measures[MEASURE_COUNT] = {
    [MEASURE_READS] = "read",
    [MEASURE_WRITES] = "write",
    [MEASURE_FLUSHES] = "flush",
    [MEASURE_OTHERS] = "other",
    [MEASURE_READ_BYTES] = "read_bytes",
    [MEASURE_WRITE_BYTES] = "write_bytes",
    [MEASURE_FAILED] = "failed",
    [MEASURE_PENDING] = "pending",
    [MEASURE_SEEKS] = "seeks",
    [MEASURE_CACHE_FLUSHES] = "cache_flushes",
    [MEASURE_COMMITS] = "commits",
    [MEASURE_JOURNAL_WRITES] = "journal_writes",
    [MEASURE_LATENCY_NS] = "latency_ns",
    [MEASURE_MIN_LATENCY_NS] = "min_latency_ns",
    [MEASURE_MAX_LATENCY_NS] = "max_latency_ns",
    [MEASURE_QUEUED_NS] = "queued_ns",
    [MEASURE_ISSUED_NS] = "issued_ns",
};

const struct names measure_names = {measures, MEASURE_COUNT};
const struct names activity_names = {measures, ACTIVITY_COUNT};

/*
 * What stays in flight for long would touch every step, so a step notes only those that came and
 * went: how many more came, and in `sums`, the times of coming less the times of going.
 */
struct history_step {
    uint32_t index;
    int32_t arrivals[MEASURE_COUNT - MEASURE_QUEUED_NS];
    uint64_t sums[MEASURE_COUNT];
};

/* Steps */

static void join_steps(struct history_step *step, const struct history_step *next)
{
    for (size_t i = 0; i < ARRAY_SIZE(step->arrivals); i++)
        step->arrivals[i] += next->arrivals[i];
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
        uint64_t first = step->sums[measure];
        uint64_t second = next->sums[measure];

        step->sums[measure] = measure == MEASURE_MIN_LATENCY_NS   ? MIN(first, second)
                              : measure == MEASURE_MAX_LATENCY_NS ? MAX(first, second)
                                                                  : first + second;
    }
}

static void coarsen_track(struct track *track)
{
    struct history_step *steps = track->steps.items;
    size_t kept = 0;

    for (size_t i = 0; i < track->steps.count; i++) {
        steps[i].index /= 2;
        if (kept && steps[kept - 1].index == steps[i].index)
            join_steps(&steps[kept - 1], &steps[i]);
        else
            steps[kept++] = steps[i];
    }
    track->steps.count = kept;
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
    history->doublings++;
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

/* A time outside the window gives the step nearest to it. */
static inline uint64_t index_at(const struct history *history, uint64_t time_ns)
{
    return elapsed_at(history, MIN(time_ns, history->to_ns - 1)) / FIRST_STEP_NS >>
           history->doublings;
}

/* Changes what earlier indexes mean. */
static inline unsigned make_room(struct history *history, uint64_t time_ns)
{
    while (UNLIKELY(index_at(history, time_ns) >= HISTORY_STEPS))
        history_coarsen(history);
    return (unsigned)index_at(history, time_ns);
}

static NEVER_INLINE struct history_step *insert_step(struct track *track, unsigned index)
{
    size_t place = track->steps.count;

    while (place && track->steps.items[place - 1].index > index)
        place--;
    if (place && track->steps.items[place - 1].index == index)
        return &track->steps.items[place - 1];
    vec_reserve(&track->steps, track->steps.count + 1);

    struct history_step *step = &track->steps.items[place];

    memmove(step + 1, step, (track->steps.count++ - place) * sizeof(*step));
    *step = (struct history_step){index, .sums[MEASURE_MIN_LATENCY_NS] = NO_TIME};
    return step;
}

/* It lasts until the next is asked for. */
static inline struct history_step *step_at(struct history *history, struct track *track,
                                           uint64_t time_ns)
{
    unsigned index = make_room(history, time_ns);
    size_t count = track->steps.count;

    return count && track->steps.items[count - 1].index == index ? &track->steps.items[count - 1]
                                                                 : insert_step(track, index);
}

static inline void add_stay(struct history *history, struct track *track,
                            enum history_measure measure, uint64_t from_ns, uint64_t to_ns)
{
    if (elapsed_at(history, from_ns) >= elapsed_at(history, to_ns))
        return;

    struct history_step *step = step_at(history, track, from_ns);

    step->arrivals[measure - MEASURE_QUEUED_NS]++;
    step->sums[measure] += elapsed_at(history, from_ns);
    step = step_at(history, track, to_ns);
    step->arrivals[measure - MEASURE_QUEUED_NS]--;
    step->sums[measure] -= elapsed_at(history, to_ns);
}

void history_measure(const struct history *history, const struct track *track,
                     enum history_measure measure, uint64_t values[HISTORY_STEPS])
{
    uint64_t step_ns = history_step_ns(history);
    uint64_t in_flight = 0;
    size_t next = 0;

    for (size_t index = 0; index < HISTORY_STEPS; index++) {
        struct history_step step = {0};

        if (next < track->steps.count && track->steps.items[next].index == index)
            step = track->steps.items[next++];
        if (measure < MEASURE_QUEUED_NS) {
            values[index] = step.sums[measure] == NO_TIME ? 0 : step.sums[measure];
            continue;
        }

        /* Each that came is there until the step's end, and each that went takes that back. */
        uint64_t arrivals = (uint64_t)step.arrivals[measure - MEASURE_QUEUED_NS];

        values[index] = in_flight * step_ns + arrivals * (index + 1) * step_ns - step.sums[measure];
        in_flight += arrivals;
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

static inline void add_latency(struct track *track, struct history_step *step,
                               enum activity activity, uint64_t ns)
{
    step->sums[MEASURE_LATENCY_NS] += ns;
    step->sums[MEASURE_MIN_LATENCY_NS] = MIN(step->sums[MEASURE_MIN_LATENCY_NS], ns);
    step->sums[MEASURE_MAX_LATENCY_NS] = MAX(step->sums[MEASURE_MAX_LATENCY_NS], ns);
    grid_add(&track->latencies[activity], latency_row(ns), step->index, 1);
}

/* The rows span the sectors that were used, which may be a sliver of the disk. */
static void add_offset(const struct history *history, struct track *track, unsigned step,
                       enum activity activity, uint64_t sector)
{
    if (!track->sector_shift) {
        track->sector_shift = MIN_SECTOR_SHIFT;
        track->lowest_sector = sector;
    }
    track->lowest_sector = MIN(track->lowest_sector, sector);
    track->highest_sector = MAX(track->highest_sector, sector);
    while (track->highest_sector >> track->sector_shift >=
           (track->lowest_sector >> track->sector_shift) + OFFSET_ROWS) {
        track->sector_shift++;
        grid_halve_rows(&track->offsets[ACTIVITY_READ]);
        grid_halve_rows(&track->offsets[ACTIVITY_WRITE]);
    }

    size_t cells = track->offsets[activity].cell_count;

    if (cells > FEWEST_OFFSET_CELLS && cells * history->devices.records.count > OFFSET_CELLS)
        track_coarsen_offsets(track);
    grid_add(&track->offsets[activity], sector >> track->sector_shift,
             step >> track->offset_step_shift, 1);
}

/* Observers */

static inline bool in_window(const struct history *history, uint64_t time_ns)
{
    return time_ns >= history->from_ns && time_ns < history->to_ns;
}

static struct track *selected_track(struct history *history, const struct device *disk,
                                    uint64_t sector, uint32_t bytes)
{
    return selection_has_extent(history->scope.selection, disk, sector, bytes)
               ? by_index_get(&history->devices, disk->index, sizeof(struct track))
               : NULL;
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
        step_at(history, track, event->time_ns)->sums[MEASURE_COMMITS]++;
    else if (track && head_position_move(&track->position, device, event, &sectors) && sectors)
        step_at(history, track, event->time_ns)->sums[MEASURE_SEEKS]++;
}

static bool is_plotted(enum event_kind kind)
{
    return kind == EVENT_LOST || kind == EVENT_BLOCK_QUEUE || kind == EVENT_BLOCK_ISSUE ||
           kind == EVENT_JOURNAL_COMMIT;
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct history *history = context;

    if (!in_window(history, event->time_ns))
        return;
    if (event->kind == EVENT_LOST)
        history->lost[make_room(history, event->time_ns)] += MAX(event->lost.count, 1);
    else if (subject->device)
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

static void count(struct history_step *step, enum activity activity, uint64_t bytes, bool failed)
{
    step->sums[MEASURE_READS + activity]++;
    step->sums[MEASURE_FAILED] += failed;
    if (activity <= ACTIVITY_WRITE)
        step->sums[MEASURE_READ_BYTES + activity] += bytes;
}

static void count_io(struct history *history, struct track *track, const struct io *io)
{
    struct history_step *step = step_at(history, track, io_first_seen_ns(io));
    enum activity activity = activity_of_op(io->op);
    uint64_t latency_ns = io_completed_latency_ns(io);

    count(step, activity, io->bytes, io_has_failed(io));
    step->sums[MEASURE_CACHE_FLUSHES] += io_flushes_cache(io);
    step->sums[MEASURE_JOURNAL_WRITES] += io->op == OP_WRITE && io->content == CONTENT_JOURNAL;
    if (latency_ns != NO_TIME)
        add_latency(track, step, activity, latency_ns);
    if (activity <= ACTIVITY_WRITE && io->bytes && io->sector != NO_SECTOR)
        add_offset(history, track, step->index, activity, io->sector);
}

static void on_io(void *context, const struct io *io)
{
    struct history *history = context;
    struct track *track = selected_track(history, io->device, io->sector, io->bytes);
    uint64_t start_ns = io_first_seen_ns(io);

    if (!track)
        return;

    uint64_t end_ns = io_in_flight_until_ns(io, model_audit(history->scope.model)->duration_ns);
    uint64_t issue_ns = MIN(io->issue_ns, end_ns);

    add_stay(history, track, MEASURE_QUEUED_NS, start_ns, issue_ns);
    add_stay(history, track, MEASURE_ISSUED_NS, issue_ns, end_ns);
    if (!in_window(history, start_ns))
        return;
    if (io->complete_ns != NO_TIME)
        count_io(history, track, io);
    else if (io->completion == COMPLETION_PENDING)
        step_at(history, track, start_ns)->sums[MEASURE_PENDING]++;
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
    struct track *track = &history->calls;

    if (!selection_has_call_at_any_time(history->scope.selection, call))
        return;
    if (call->completion != COMPLETION_LOST)
        add_stay(history, track, MEASURE_QUEUED_NS, call->start_ns, call->end_ns);
    if (!in_window(history, call->start_ns))
        return;

    enum activity activity = activities[call_direction(call->type)];
    struct history_step *step = step_at(history, track, call->start_ns);

    count(step, activity, call_bytes_moved(call), call_has_failed(call));
    step->sums[MEASURE_PENDING] += call->completion == COMPLETION_PENDING;
    if (call->completion == COMPLETION_DONE)
        add_latency(track, step, activity, call->end_ns - call->start_ns);
}

static inline void add_bytes(struct grid *grid, uint32_t index, unsigned step, uint64_t bytes)
{
    if (UNLIKELY(grid->cell_count >= MAX_OWNER_CELLS))
        grid_prune(grid, MAX_OWNER_CELLS / 2);
    grid_add(grid, index, step, bytes);
}

static void on_charge(void *context, const struct bio *bio, const struct owner *owner,
                      uint64_t bytes)
{
    struct history *history = context;
    unsigned step = make_room(history, bio_first_seen_ns(bio));
    bool writes = bio->op == OP_WRITE;

    if (owner->process)
        add_bytes(&history->process_bytes[writes], owner->process->index, step, bytes);
    if (owner->file)
        add_bytes(&history->file_bytes[writes], owner->file->index, step, bytes);
}

/* Life */

struct history *history_new(struct usage *usage)
{
    const struct selection_options *window = selection_options(usage->scope.selection);
    struct history *history = xcalloc(1, sizeof(*history));

    model_observe(usage->scope.model, &(struct observer){history, on_event, .io = on_io,
                                                         .call = on_call, .wants = is_plotted});
    history->scope = usage->scope;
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
    make_room(history, selection_end_ns(history->scope.selection));
    for_grids(history, grid_settle);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    for_grids(history, grid_free);
    vec_for_each (track, &history->devices.records)
        vec_free(&((struct track *)*track)->steps);
    vec_free(&history->calls.steps);
    by_index_free(&history->devices);
    free(history);
}

uint64_t history_step_ns(const struct history *history)
{
    return (uint64_t)FIRST_STEP_NS << history->doublings;
}

size_t history_length(const struct history *history)
{
    return index_at(history, selection_end_ns(history->scope.selection)) + 1;
}

struct track *history_track(const struct history *history, const struct device *disk)
{
    return disk->index < history->devices.slots.count ? history->devices.slots.items[disk->index]
                                                      : NULL;
}
