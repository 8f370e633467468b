#include "import/join/linker.h"

#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "event/schema.h"
#include "import/join/link.h"

enum {
    BATCH_EVENTS = 256, /* few enough to be still in the cache when the model reads them */
    /* One input event can produce an output event for each entry in flight. */
    OUTPUT_EVENTS = BATCH_EVENTS + 3 * MAX_IN_FLIGHT,
    ENTRIES_PER_EVENT = 2,
};

struct linked_source {
    struct source source;
    struct linker linker;
    struct import_reader *reader;
    char *name;
    bool reader_ended;
    bool ended;
    uint64_t origin_ns;
    uint64_t without_device;
    struct event *output; /* the first is a blank, so that the one before `out` always exists */
    bool output_has_blobs;
    uint64_t kinds_seen[(EVENT_KIND_COUNT + 63) / 64];
};

static bool has_seen(const struct linked_source *linked, enum event_kind kind)
{
    return linked->kinds_seen[kind / 64] >> kind % 64 & 1;
}

/* Many kernels do not trace the end of a bio on dm or md. */
static void tell_of_silent_devices(const struct linker *linker)
{
    const struct disk *example = NULL;
    size_t count = 0;

    map_for_each (entry, &linker->in_flight.disks) {
        const struct disk *disk = entry->value;

        if (disk->shows_completions || !(disk->shows_bios || disk->shows_requests))
            continue;
        if (!count++ || disk->number < example->number)
            example = disk;
    }
    if (count)
        window_notice(
            linker->window,
            "the trace has no completions (C) on %u,%u%s, so all I/O there is shown as pending",
            DEVICE_MAJOR(example->number), DEVICE_MINOR(example->number),
            count > 1 ? " and other devices" : "");
}

/* No file says how many CPUs there were, so a missing last file looks just like a stuck device. */
static void tell_of_last_cpu(const struct linker *linker)
{
    struct window *window = linker->window;

    for (uint32_t i = 0; i < linker->in_flight.used && window->cpu_files; i++) {
        const struct entry *entry = &linker->in_flight.entries[i];

        if (entry->stage == ENTRY_ISSUED && entry->born_ns + NS_PER_S < window->latest_ns) {
            window_notice(window,
                          "some I/O never ends; if the machine had more than %s, it may have ended "
                          "in a blktrace file that is missing",
                          format_counted(window->cpu_files, "CPU", "CPUs").text);
            return;
        }
    }
}

static void tell_what_is_missing(struct linked_source *linked)
{
    struct window *window = linked->linker.window;
    bool completions =
        has_seen(linked, EVENT_BLOCK_COMPLETE) || has_seen(linked, EVENT_BLOCK_BIO_COMPLETE);
    bool queues = has_seen(linked, EVENT_BLOCK_QUEUE);
    bool issues = has_seen(linked, EVENT_BLOCK_ISSUE);
    bool inserts = has_seen(linked, EVENT_BLOCK_INSERT);

    if (!completions && (queues || issues || inserts))
        window_notice(window, "the trace has no completions (C), so it gives no I/O latencies");
    else if (completions && !queues && !issues && !inserts)
        window_notice(window, "the trace has only completions (C), so it gives no I/O latencies");
    else if (completions && !queues)
        window_notice(window,
                      "the trace has no queue events (Q), so latencies start at a "
                      "request's %s, and its submitter may be a kernel thread",
                      inserts ? "insert (I) or issue (D)" : "issue (D)");
    if (completions)
        tell_of_silent_devices(&linked->linker);
    tell_of_last_cpu(&linked->linker);
    if (inserts && completions && !issues)
        window_notice(window, "the trace has no issues (D), so time in the queue cannot be told "
                              "from time on the device");
    if (window->restarts)
        window_notice(window,
                      "time starts over in the trace, so its %s parts were put one after the other",
                      format_count(window->restarts + 1).text);
    if (linked->linker.crowded_out && completions)
        window_notice(window, "%s counted as lost because too many were in flight",
                      format_counted(linked->linker.crowded_out, "I/O was", "I/Os were").text);
    if (linked->without_device)
        window_notice(
            window,
            "%s left out of the I/Os and totals: device 0,0 is no disk, but stands for commands "
            "sent straight to a device or its controller",
            format_counted(linked->without_device, "block event was", "block events were").text);
}

static inline void link_block(struct linker *linker, const struct event *event, struct disk *disk)
{
    switch (event->kind) {
    case EVENT_BLOCK_QUEUE:
        link_queue(linker, event, disk);
        break;
    case EVENT_BLOCK_GET_REQUEST:
        link_get_request(linker, event, disk);
        break;
    case EVENT_BLOCK_INSERT:
        link_insert(linker, event, disk);
        break;
    case EVENT_BLOCK_ISSUE:
        link_issue(linker, event, disk);
        if (linker->has_commands)
            link_note_issue(linker, linker->out - 1);
        break;
    case EVENT_BLOCK_COMPLETE:
        disk->shows_completions = true;
        /* blktrace has one letter for the end of a bio and that of a request. */
        if (disk->shows_requests || !disk->shows_bios || !link_bio_complete(linker, event, disk))
            link_complete(linker, event, disk);
        break;
    case EVENT_BLOCK_BIO_COMPLETE:
        disk->shows_completions = true;
        link_bio_complete(linker, event, disk);
        break;
    case EVENT_BLOCK_BACK_MERGE:
    case EVENT_BLOCK_FRONT_MERGE:
        link_merge(linker, event, disk);
        break;
    case EVENT_BLOCK_REQUEST_MERGE:
        link_request_merge(linker, event);
        break;
    case EVENT_BLOCK_REQUEUE:
        link_requeue(linker, event);
        break;
    case EVENT_BLOCK_SPLIT:
        link_split(linker, event);
        break;
    case EVENT_BLOCK_REMAP:
        link_remap(linker, event);
        break;
    default:
        link_emit(linker, event);
    }
}

static void pass_on(struct linked_source *linked, const struct event *event)
{
    struct linker *linker = &linked->linker;
    enum layer layer = event_kinds[event->kind].layer;

    if (layer == LAYER_SCSI || layer == LAYER_NVME) {
        link_command(linker, event);
        return;
    }
    if (event->kind == EVENT_LOST) {
        linker->after_gap = true;
        linker->gap_end_ns = MAX(linker->gap_end_ns, event->time_ns + event->lost.duration_ns);
    }
    linked->output_has_blobs = true;
    link_emit(linker, event);
}

static inline void link_event(struct linked_source *linked, const struct event *event)
{
    struct linker *linker = &linked->linker;

    linked->kinds_seen[event->kind / 64] |= 1ULL << event->kind % 64;
    if (UNLIKELY(event->kind > EVENT_BLOCK_BIO_COMPLETE || event->kind < EVENT_BLOCK_QUEUE)) {
        pass_on(linked, event);
        return;
    }

    struct disk *disk = in_flight_disk(&linker->in_flight, event->block.device);

    if (UNLIKELY(!disk)) {
        window_fail(linker->window, -E2BIG, "it has over %d devices; split it by device",
                    MAX_IMPORTED_DEVICES);
        return;
    }
    linked->without_device += UNLIKELY(!disk->number) && !is_about_plug(event->kind);
    while (UNLIKELY(linker->in_flight.live + ENTRIES_PER_EVENT > MAX_IN_FLIGHT)) {
        link_give_up(linker, event, in_flight_find_stale(&linker->in_flight));
        linker->crowded_out++;
    }
    link_block(linker, event, disk);
}

static void link_batch(struct linked_source *linked)
{
    struct linker *linker = &linked->linker;
    struct window *window = linker->window;
    const struct event *full = linker->out + BATCH_EVENTS;
    uint64_t end = MIN(window->end, window->first + BATCH_EVENTS);
    uint64_t origin_ns = linked->origin_ns;

    while (window->first < end && linker->out < full) {
        struct event *event = window_at(window, window->first++);
        struct event *emitted = linker->out;

        window->taken_ns = MAX(event->time_ns, origin_ns);
        link_event(linked, event);
        for (; emitted < linker->out; emitted++)
            emitted->time_ns = window->taken_ns - origin_ns;
    }
}

static void empty_output(struct linked_source *linked)
{
    struct event *first = linked->output + 1;

    for (struct event *event = first; linked->output_has_blobs && event < linked->linker.out;
         event++)
        event_free_blobs(event);
    linked->output_has_blobs = false;
    linked->linker.out = first;
}

static int refill(struct linked_source *linked, struct error *error)
{
    struct window *window = linked->linker.window;

    if (!linked->reader_ended && window_has_room(window))
        linked->reader_ended = !linked->reader->fill(linked->reader, window);
    if (window->failure)
        return error_set(error, window->failure, "%s: %s", linked->name, window->error.text);
    if (linked->reader_ended && !window_count(window) && !linked->ended) {
        linked->ended = true;
        tell_what_is_missing(linked);
        window_add(window, EVENT_END, window_input_ns(window), 0, 0);
    }
    return 0;
}

static int linked_read(struct source *source, struct event_batch *batch, struct error *error)
{
    struct linked_source *linked = CONTAINER_OF(source, struct linked_source, source);

    empty_output(linked);
    *batch = (struct event_batch){linked->linker.out, 0};
    while (!batch->count) {
        int status = refill(linked, error);

        if (status < 0)
            return status;
        if (!window_count(linked->linker.window))
            return SOURCE_END;
        link_batch(linked);
        batch->count = (size_t)(linked->linker.out - batch->events);
    }
    return SOURCE_EVENTS;
}

static double linked_progress(const struct source *source)
{
    const struct import_reader *reader = CONTAINER_OF(source, struct linked_source, source)->reader;

    return reader->progress(reader);
}

static void linked_close(struct source *source)
{
    struct linked_source *linked = CONTAINER_OF(source, struct linked_source, source);

    if (linked->output)
        empty_output(linked);
    linked->reader->close(linked->reader);
    window_free(linked->linker.window);
    in_flight_free(&linked->linker.in_flight);
    map_free(&linked->linker.command_disks);
    free(linked->output);
    free(linked->name);
    free(linked);
}

/* The trace starts at its first event that is more than a remark on it. */
static uint64_t find_origin(struct window *window)
{
    for (uint64_t position = window->first; position < window->end; position++)
        if (event_kinds[window_at(window, position)->kind].layer != LAYER_TRACE)
            return window_at(window, position)->time_ns;
    return window->latest_ns;
}

static void describe(struct linked_source *linked)
{
    struct trace_info *info = &linked->source.info;
    const struct window *window = linked->linker.window;

    *info = (struct trace_info){.actions = ACTIONS_ALL, .links_inferred = true};
    linked->reader->describe(linked->reader, info);
    linked->linker.has_commands = info->layers & (LAYER_BIT(LAYER_SCSI) | LAYER_BIT(LAYER_NVME));
    /* blkparse's dumps count events from zero, but leave the clock's note as it was. */
    if (window->wall_ns)
        info->started_ns =
            window->wall_ns + linked->origin_ns - MIN(window->wall_at_ns, linked->origin_ns);
    if (linked->reader->progress(linked->reader) >= 0)
        linked->source.progress = linked_progress;
}

int linker_open(struct import_reader *reader, const char *name, struct source **source,
                struct error *error)
{
    struct linked_source *linked = xcalloc(1, sizeof(*linked));

    linked->source = (struct source){.read = linked_read, .close = linked_close};
    linked->reader = reader;
    linked->name = xstrdup(name);
    linked->linker.window = window_new();
    linked->output =
        must_allocate(aligned_alloc(sizeof(struct event), OUTPUT_EVENTS * sizeof(struct event)));
    in_flight_init(&linked->linker.in_flight);

    int status = refill(linked, error);

    if (status < 0) {
        linked_close(&linked->source);
        return status;
    }
    linked->output[0] = (struct event){0};
    linked->origin_ns = find_origin(linked->linker.window);
    describe(linked);
    *source = &linked->source;
    return 0;
}
