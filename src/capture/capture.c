#include "capture/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "base/units.h"
#include "capture/drain/losses.h"
#include "capture/drain/probe_clock.h"
#include "capture/drain/translate.h"
#include "capture/machine/announce.h"
#include "capture/machine/free_memory.h"
#include "capture/machine/scope.h"
#include "capture/machine/settings.h"
#include "capture/probes/config.h"
#include "capture/probes/layouts.h"
#include "capture/probes/loader.h"
#include "capture/probes/ring_plan.h"
#include "capture/stacks/stack_worker.h"
#include "event/fold/unfold.h"

enum {
    BATCH_EVENTS = 1024,
    DRAIN_INTERVAL_MS = 50,
    WATCH_INTERVAL_MS = 100,
    RESCAN_REST = 4, /* a scan of many devices may take a fifth of our time at most */
};

#define AUDIT_INTERVAL_NS NS_PER_S
#define NEVER_NS (UINT64_MAX / 2)

struct capture {
    struct source source;
    struct features *features;
    struct probe_config config;
    struct probes probes;
    struct ring_buffer *doorbell;
    struct ring_reader *reader;
    struct probe_clock clock;
    struct translator translator;
    struct losses losses;
    struct notes notes;
    struct stack_worker *stacks; /* or NULL */

    struct topology topology;
    struct setting_watch settings;
    device_numbers chosen;
    int mount_table_fd;
    uint64_t uevents_seen;
    bool rescan_due;
    uint64_t rescan_after_ns;

    /* Times since the start */
    uint64_t released_ns;
    uint64_t end_ns; /* NEVER_NS until it is stopped */
    uint64_t audit_due_ns;
    bool caught_up;
    bool stopped;

    struct event batch[BATCH_EVENTS];
    char tail[RING_MAX_TAIL_BYTES];
};

static uint64_t elapsed_ns(const struct capture *capture)
{
    return probe_clock_ns(capture->clock) - capture->translator.start_ns;
}

static void note_missing_probes(struct capture *capture)
{
    const char *previous_cost = "";

    vec_for_each (probe, &capture->probes.list) {
        if (probe->reported || (probe->state != PROBE_MISSING && !probe->is_slower))
            continue;
        probe->reported = true;
        if (probe->state == PROBE_MISSING && strcmp(probe->spec->cost, previous_cost) == 0)
            continue;

        char *loss = probe_describe_loss(probe);

        notes_add_notice(&capture->notes, capture->released_ns, "%s", loss);
        free(loss);
        previous_cost = probe->state == PROBE_MISSING ? probe->spec->cost : "";
    }
}

static void note_device_kinds(struct probes *probes, const struct topology *topology)
{
    vec_for_each (device, &topology->devices)
        probes->device_flags |= device->uses ? device->flags : 0;
}

/* Brings the probes and the trace up to date with `topology`, and takes it over. */
static int adopt_topology(struct capture *capture, struct topology *topology, struct error *error)
{
    int status = 0;

    announce_changes(&capture->notes, capture->released_ns, &capture->topology, topology);
    topology_free(&capture->topology);
    capture->topology = *topology;
    *topology = (struct topology){0};
    settings_watch_topology(&capture->settings, capture->released_ns);
    note_device_kinds(&capture->probes, &capture->topology);
    if (capture->config.devices_chosen)
        status = scope_publish(&capture->topology, capture->probes.shared, error);
    layouts_update(capture->probes.shared, capture->features);
    probes_load_due(&capture->probes);
    if (status == 0)
        status = probes_attach(&capture->probes, error);
    note_missing_probes(capture);
    features_refresh(capture->features);
    return status;
}

static void note_late_objects(struct capture *capture, uint32_t objects)
{
    for (size_t index = 0; capture->probes.table[index].name; index++)
        if (objects >> index & 1)
            notes_add_notice(&capture->notes, capture->released_ns,
                             "the %s layer is traced from %s on, just after its module or its "
                             "first device came",
                             capture->probes.table[index].name,
                             format_duration(elapsed_ns(capture)).text);
}

static int rescan_if_due(struct capture *capture, struct error *error)
{
    uint64_t uevents = topology_generation();
    uint64_t began_ns = elapsed_ns(capture);
    struct topology topology;

    if ((!capture->rescan_due && uevents == capture->uevents_seen) ||
        began_ns < capture->rescan_after_ns)
        return 0;
    capture->rescan_due = false;
    capture->uevents_seen = uevents;
    topology_scan(&topology);

    uint64_t scanned_ns = elapsed_ns(capture);

    capture->rescan_after_ns = scanned_ns + RESCAN_REST * (scanned_ns - began_ns);
    scope_mark(&topology, &capture->chosen);

    uint32_t loaded = probes_loaded_objects(&capture->probes);

    int status = adopt_topology(capture, &topology, error);

    note_late_objects(capture, probes_loaded_objects(&capture->probes) & ~loaded);
    return status;
}

static void collect(struct capture *capture)
{
    ring_reader_fence(capture->reader, probe_clock_ns(capture->clock));
    losses_note_drops(&capture->losses, &capture->notes, capture->reader, capture->probes.cpus);
    losses_note_unseen(&capture->losses, &capture->notes, elapsed_ns(capture), &capture->probes);
}

static int rest_ms(const struct capture *capture)
{
    const struct ring_reader *reader = capture->reader;

    if (!ring_reader_is_behind(reader))
        return capture->probes.table == watch_objects ? WATCH_INTERVAL_MS : DRAIN_INTERVAL_MS;
    /* The probe that is still writing may be one that this very thread has preempted. */
    return ring_reader_is_held_back(reader) ? 1 : 0;
}

static void list_memory_holders(struct capture *capture)
{
    enum {
        LISTED_DIVISOR = 64
    };

    capture->probes.shared->least_held_bytes = memory_if_short() / LISTED_DIVISOR;
    if (capture->probes.shared->least_held_bytes)
        probes_iterate(&capture->probes, "snapshot_memory");
}

static int wait_and_collect(struct capture *capture, struct error *error)
{
    struct pollfd watched[] = {
        {.fd = capture->probes.doorbell_fd, .events = POLLIN},
        {.fd = capture->mount_table_fd, .events = POLLPRI},
    };

    ring_buffer__consume(capture->doorbell);
    poll(watched, ARRAY_SIZE(watched), rest_ms(capture));
    capture->rescan_due |= watched[1].revents != 0;

    uint64_t now_ns = elapsed_ns(capture);

    if (now_ns >= capture->audit_due_ns) {
        capture->audit_due_ns = now_ns + AUDIT_INTERVAL_NS;
        probes_iterate(&capture->probes, "snapshot_sleepers");
        probes_iterate(&capture->probes, "stack_sleepers");
        list_memory_holders(capture);
        losses_note_others(&capture->losses, &capture->notes, now_ns, &capture->probes,
                           capture->reader);
    }
    settings_poll(&capture->settings, now_ns);
    /* A device is described before its events are given out, as those are older than the scan. */
    collect(capture);
    return rescan_if_due(capture, error);
}

/* An event with a path is the last of its batch, so the notes made for it directly follow it. */
static void follow_up_name(struct capture *capture, const struct event *last)
{
    if (last->kind != EVENT_CGROUP ||
        settings_watch_cgroup(&capture->settings, last->time_ns, last->text.id, last->text.text))
        return;

    char *path = xstrndup(last->text.text.data, last->text.text.size);

    announce_cgroup(&capture->notes, last->time_ns, last->text.id, path);
    free(path);
}

/* The next events below the watermark, the kernel's or our own. */
static int release(struct capture *capture, struct event_batch *batch)
{
    struct event *note = notes_peek(&capture->notes);
    uint64_t limit_ns = MIN(note ? note->time_ns : NEVER_NS, capture->end_ns);
    size_t count = ring_reader_take(capture->reader, capture->translator.start_ns + limit_ns,
                                    capture->batch, BATCH_EVENTS, capture->tail);
    bool note_is_due =
        note && (limit_ns <= capture_watermark_ns(&capture->source) || capture->stopped);

    translate(&capture->translator, capture->batch, count, capture->tail);
    for (size_t i = 0; capture->stopped && i < count; i++)
        event_cut_steps(&capture->batch[i], capture->end_ns);
    if (count) {
        capture->released_ns = capture->batch[count - 1].time_ns;
        if (capture->batch[count - 1].kind == EVENT_USER_STACK)
            stack_worker_fill(capture->stacks, &capture->batch[count - 1], capture->reader,
                              &capture->notes);
        follow_up_name(capture, &capture->batch[count - 1]);
        *batch = (struct event_batch){capture->batch, count};
    } else if (note_is_due) {
        capture->released_ns = note->time_ns = MAX(limit_ns, capture->released_ns);
        notes_take(&capture->notes);
        *batch = (struct event_batch){note, 1};
    } else {
        *batch = (struct event_batch){0};
        return capture->stopped ? SOURCE_END : SOURCE_IDLE;
    }
    return SOURCE_EVENTS;
}

static int capture_read(struct source *source, struct event_batch *batch, struct error *error)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);
    int status = capture->caught_up && !capture->stopped ? wait_and_collect(capture, error) : 0;

    if (status >= 0)
        status = release(capture, batch);
    capture->caught_up = status == SOURCE_IDLE;
    return status;
}

uint64_t capture_watermark_ns(const struct source *source)
{
    const struct capture *capture = CONTAINER_OF(source, const struct capture, source);
    uint64_t start_ns = capture->translator.start_ns;

    return MIN(MAX(ring_reader_watermark(capture->reader), start_ns) - start_ns, capture->end_ns);
}

void capture_resend_file_names(struct source *source)
{
    struct probe_shared *shared = CONTAINER_OF(source, struct capture, source)->probes.shared;

    for (size_t slot = 0; slot < NAME_STAMP_SLOTS; slot++)
        __atomic_store_n(&shared->name_stamps[slot], 0, __ATOMIC_RELAXED);
}

static void note_quiet_calls(struct capture *capture, uint64_t time_ns)
{
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++) {
        struct event event = {
            .time_ns = time_ns, .kind = EVENT_QUIET_CALLS, .counters.op = (uint8_t)type};

        for (unsigned cpu = 0; cpu < capture->probes.cpus; cpu++)
            event.counters.ios += __atomic_load_n(
                &ring_reader_ring(capture->reader, cpu)->quiet_calls[type], __ATOMIC_RELAXED);
        if (event.counters.ios)
            notes_add(&capture->notes, &event);
    }
}

void capture_resend_names(struct source *source)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);

    capture_resend_file_names(source);
    settings_watch_free(&capture->settings);
    capture->settings = (struct setting_watch){&capture->notes, &capture->topology};
    announce_changes(&capture->notes, capture->released_ns, &(struct topology){0},
                     &capture->topology);
    settings_watch_topology(&capture->settings, capture->released_ns);
}

void capture_add_notice(struct source *source, const char *text)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);

    notes_add_notice(&capture->notes, capture->released_ns, "%s", text);
}

void capture_set_limits(struct source *source, const struct fact_limits *limits)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);
    struct probe_shared *shared = capture->probes.shared;

    shared->limits = *limits;
    /* A wait of one tick may have been no time at all. */
    shared->limit_ticks = MAX(limits->call_ns / capture->config.tick_ns, 2);
}

void capture_stop(struct source *source)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);
    struct error ignored;

    if (capture->stopped)
        return;
    capture->rescan_after_ns = 0;
    rescan_if_due(capture, &ignored);
    probes_iterate(&capture->probes, "snapshot_sleepers");
    probes_iterate(&capture->probes, "stack_sleepers");
    /* Before the end, so that the trace has all that they count. */
    announce_counters(&capture->notes, elapsed_ns(capture), &capture->topology,
                      &capture->losses.audit);

    /* What happens while the probes come off one by one would be half seen, and is left out. */
    struct event end = {.time_ns = elapsed_ns(capture), .kind = EVENT_END};

    note_quiet_calls(capture, end.time_ns);
    settings_read_all(&capture->settings, end.time_ns);
    losses_note_others(&capture->losses, &capture->notes, end.time_ns, &capture->probes,
                       capture->reader);
    losses_note_drops(&capture->losses, &capture->notes, capture->reader, capture->probes.cpus);
    losses_note_unseen(&capture->losses, &capture->notes, end.time_ns, &capture->probes);
    losses_note_unrun(&capture->losses, &capture->notes, end.time_ns, &capture->probes,
                      capture->reader);
    probes_detach(&capture->probes);
    losses_note_stranded(&capture->notes, end.time_ns, ring_reader_settle(capture->reader));
    ring_reader_fence(capture->reader, UINT64_MAX);
    capture->end_ns = end.time_ns;
    end.time_ns = UINT64_MAX; /* sorts after every other note; release() sets its real time */
    notes_add(&capture->notes, &end);
    capture->stopped = true;
}

static void capture_close(struct source *source)
{
    struct capture *capture = CONTAINER_OF(source, struct capture, source);

    stack_worker_stop(capture->stacks);
    ring_buffer__free(capture->doorbell);
    ring_reader_free(capture->reader);
    probes_close(&capture->probes);
    features_close(capture->features);
    translator_free(&capture->translator);
    notes_free(&capture->notes);
    disk_audit_free(&capture->losses.audit);
    settings_watch_free(&capture->settings);
    topology_free(&capture->topology);
    vec_free(&capture->chosen);
    if (capture->mount_table_fd >= 0)
        close(capture->mount_table_fd);
    free(capture);
}

static int ignore_ring(void *context UNUSED, void *data UNUSED, size_t size UNUSED)
{
    return 0;
}

static void describe_trace(struct capture *capture)
{
    struct trace_info *info = &capture->source.info;
    struct utsname system = {0};

    uname(&system);
    snprintf(info->format, sizeof(info->format), "iotrail");
    snprintf(info->host, sizeof(info->host), "%s", system.nodename);
    snprintf(info->kernel, sizeof(info->kernel), "%s", system.release);
    info->layers = capture->config.layers;
    info->actions = capture->config.actions;
    info->is_folded = capture->config.folds;
    info->cpus = capture->probes.cpus;
    info->devices_chosen = capture->config.devices_chosen;
    info->tasks_chosen = capture->config.tasks_chosen;
    info->started_ns = clock_ns(CLOCK_REALTIME);
    capture->translator.start_ns = capture->losses.start_ns = probe_clock_ns(capture->clock);
}

static int load(struct capture *capture, const struct capture_options *options,
                struct topology *topology, struct error *error)
{
    struct ring_plan rings;
    int status = 0;

    for (size_t i = 0; status == 0 && i < options->device_count; i++)
        status = scope_resolve(topology, options->devices[i], &capture->chosen, error);
    if (status < 0 || (status = features_check_privileges(error)) < 0 ||
        (status = features_open(&capture->features, error)) < 0 ||
        (status = features_check_age(capture->features, error)) < 0 ||
        (status = ring_plan_make(&rings, options->ring_bytes, error)) < 0)
        return status;
    scope_mark(topology, &capture->chosen);
    status =
        config_build(&capture->config, options, capture->features, topology, rings.slots, error);
    if (status == 0)
        status = probes_load(&capture->probes, options->limits ? watch_objects : probe_objects,
                             &capture->config, capture->features, rings.count, error);
    if (status < 0)
        return status;
    if (options->limits)
        capture_set_limits(&capture->source, options->limits);
    /* The drivers' probes too are loaded before the trace's clock starts. */
    note_device_kinds(&capture->probes, topology);
    probes_load_due(&capture->probes);
    return 0;
}

static int start(struct capture *capture, struct topology *topology, struct error *error)
{
    struct probes *probes = &capture->probes;

    capture->doorbell = ring_buffer__new(probes->doorbell_fd, ignore_ring, NULL, NULL);
    capture->reader = ring_reader_new(probes->rings, probes->ring_stride, probes->cpus,
                                      capture->config.ring_slots);
    if (!capture->doorbell)
        return error_set(error, -errno, "cannot watch the rings: %m");
    capture->translator.name_symbol = probes_name_symbol;
    capture->translator.context = probes;
    describe_trace(capture);

    int samples = probes_map_fd(probes, "stack_samples");
    int status = samples < 0 ? 0 : stack_worker_start(samples, &capture->stacks, error);

    if (status == 0)
        status = adopt_topology(capture, topology, error);
    if (status < 0)
        return status;
    announce_counters(&capture->notes, elapsed_ns(capture), &capture->topology,
                      &capture->losses.audit);
    probes_iterate(probes, "adopt_sleepers");
    probes_iterate(probes, "dump_threads");
    capture->audit_due_ns = AUDIT_INTERVAL_NS / 4;
    return 0;
}

int capture_open(const struct capture_options *options, struct source **source, struct error *error)
{
    struct capture *capture = xcalloc(1, sizeof(*capture));
    struct topology topology;

    capture->end_ns = NEVER_NS;
    capture->clock = probe_clock_find();
    capture->settings = (struct setting_watch){&capture->notes, &capture->topology};
    capture->source.read = capture_read;
    capture->source.close = capture_close;
    capture->mount_table_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    capture->uevents_seen = topology_generation();
    topology_scan(&topology);

    int status = load(capture, options, &topology, error);

    if (status == 0)
        status = start(capture, &topology, error);
    topology_free(&topology);
    if (status < 0) {
        capture_close(&capture->source);
        return status;
    }
    *source = &capture->source;
    return 0;
}
