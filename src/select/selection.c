#include "select/selection.h"

#include "event/schema.h"
#include "select/call_choice.h"
#include "select/device_choice.h"
#include "select/io_timing.h"
#include "select/task_choice.h"

enum device_state {
    STATE_KNOWN = 1 << 0,
    STATE_WHOLE = 1 << 1,  /* it is chosen, or beneath one that is */
    STATE_PARTLY = 1 << 2, /* one of its partitions is */
    STATE_ABOVE = 1 << 3,  /* it is built on a chosen one, so its files live there too */
};

/* Worked out on first use, and again once the trace has described more devices. */
struct device_cache {
    VEC(uint8_t) states;
    VEC(const struct device *) chosen;
    const struct device *last_whole; /* spares most traces the look-up */
    size_t device_count;
    bool stale;
};

struct selection {
    struct model *model;
    const struct catalog *catalog;
    struct selection_options options;
    bool all_devices;
    bool all_tasks;
    bool tasks_as_recorded;
    /* Without queue events no I/O has a process, and hiding it all would help nobody. */
    bool all_io;
    struct device_cache *cache;
    bool all_calls;
    bool only_times; /* nothing else is chosen */
    bool found_calls;
    uint64_t call_types_seen;
};

static bool describes_devices(enum event_kind kind)
{
    return kind == EVENT_DEVICE || kind == EVENT_DEVICE_LOWER || kind == EVENT_DEVICE_ALIAS ||
           kind == EVENT_DEVICE_BACKING || kind == EVENT_MOUNT;
}

static void on_event(void *context, const struct event *event UNUSED,
                     const struct event_subject *subject UNUSED)
{
    struct device_cache *cache = context;

    cache->stale = true;
    cache->last_whole = NULL;
}

static bool has_path(const struct selection_options *options, const char *path)
{
    for (size_t i = 0; i < options->path_count && path; i++)
        if (path_matches(options->paths[i], path))
            return true;
    return !options->path_count;
}

static bool has_call_type(const struct selection_options *options, unsigned type)
{
    return !options->call_types ||
           (type < CALL_TYPE_COUNT && (options->call_types & CALL_BIT(type)));
}

static bool has_call_kind(const struct selection *selection, const struct call *call)
{
    return has_call_type(&selection->options, call->type) &&
           has_path(&selection->options, call_path(call));
}

/* A bio is of the kind of the call that submitted it, and of that call's file and its owners'. */
static bool has_bio_kind(const struct selection *selection, const struct bio *bio)
{
    if (!has_call_type(&selection->options, bio->root->call_type))
        return false;
    for (uint32_t i = 0; i < bio->owner_count; i++)
        if (has_path(&selection->options, bio->owners[i].path))
            return true;
    return has_path(&selection->options, bio->root->call_path);
}

static void on_call(void *context, struct call *call)
{
    struct selection *selection = context;

    selection->call_types_seen |= call->type < CALL_TYPE_COUNT ? CALL_BIT(call->type) : 0;
    selection->found_calls = selection->found_calls || has_call_kind(selection, call);
}

static void on_bio(void *context, struct bio *bio)
{
    struct selection *selection = context;

    selection->found_calls = selection->found_calls || has_bio_kind(selection, bio);
}

struct selection *selection_new(struct model *model, const struct selection_options *options)
{
    const struct trace_info *info = model_info(model);
    bool tasks_given = task_options_given(&options->tasks);
    struct selection *selection = xmalloc(sizeof(*selection));

    *selection = (struct selection){
        .model = model,
        .catalog = model_catalog(model),
        .options = *options,
        .all_devices = !options->device_count && !info->devices_chosen,
        .all_tasks = !tasks_given && !info->tasks_chosen,
        .tasks_as_recorded = !tasks_given && info->tasks_chosen,
        .all_io = !tasks_given && !model_sees(model, EVENT_BLOCK_QUEUE),
        .all_calls = !options->call_types && !options->path_count,
        .cache = xcalloc(1, sizeof(struct device_cache)),
    };
    selection->only_times = selection->all_devices && selection->all_tasks && selection->all_calls;
    selection->options.from_ns = MAX(options->from_ns, info->from_ns);
    selection->options.to_ns =
        MIN(options->to_ns ? options->to_ns : NO_TIME, info->to_ns ? info->to_ns : NO_TIME);
    if (!selection->all_devices)
        model_observe(model,
                      &(struct observer){selection->cache, on_event, .wants = describes_devices});
    if (!selection->all_calls)
        model_observe(model, &(struct observer){selection, .bio = on_bio, .call = on_call,
                                                .peer_call = on_call});
    return selection;
}

void selection_free(struct selection *selection)
{
    if (selection) {
        vec_free(&selection->cache->states);
        vec_free(&selection->cache->chosen);
        free(selection->cache);
    }
    free(selection);
}

int selection_check(const struct selection *selection, struct error *error)
{
    int status = 0;

    for (size_t i = 0; i < selection->options.device_count && !status; i++)
        status = device_name_check(selection->catalog, selection->options.devices[i], error);
    return status;
}

bool selection_found_calls(const struct selection *selection)
{
    return selection->all_calls || selection->found_calls;
}

uint64_t selection_call_types_seen(const struct selection *selection)
{
    return selection->call_types_seen;
}

const struct selection_options *selection_options(const struct selection *selection)
{
    return &selection->options;
}

/* Devices */

bool selection_has_all_devices(const struct selection *selection)
{
    return selection->all_devices;
}

bool selection_names_device(const struct selection *selection, const struct device *device)
{
    for (size_t i = 0; i < selection->options.device_count; i++)
        if (device_answers_to(selection->catalog, device, selection->options.devices[i]))
            return true;
    return !selection->options.device_count && (device->flags & DEVICE_CHOSEN);
}

static void refresh_cache(const struct selection *selection)
{
    struct device_cache *cache = selection->cache;
    size_t count = selection->catalog->devices.count;

    vec_reserve(&cache->states, count);
    vec_reserve(&cache->chosen, count);
    memset(cache->states.items, 0, count);
    cache->chosen.count = 0;
    vec_for_each (device, &selection->catalog->devices)
        if (selection_names_device(selection, *device))
            cache->chosen.items[cache->chosen.count++] = *device;
    cache->device_count = count;
    cache->stale = false;
}

static uint8_t work_out_state(const struct device_cache *cache, const struct device *device)
{
    uint8_t state = STATE_KNOWN;

    vec_for_each (chosen, &cache->chosen) {
        if (device_covers(*chosen, device))
            state |= STATE_WHOLE;
        if (device_covers(device, *chosen))
            state |= STATE_ABOVE;
        vec_for_each (partition, &device->partitions)
            if (device_covers(*chosen, *partition))
                state |= STATE_PARTLY;
    }
    return state;
}

static inline uint8_t device_state(const struct selection *selection, const struct device *device)
{
    struct device_cache *cache = selection->cache;

    if (UNLIKELY(cache->stale || device->index >= cache->device_count))
        refresh_cache(selection);

    uint8_t *state = &cache->states.items[device->index];

    if (UNLIKELY(!*state))
        *state = work_out_state(cache, device);
    return *state;
}

bool selection_has_whole_device(const struct selection *selection, const struct device *device)
{
    return selection->all_devices || (device_state(selection, device) & STATE_WHOLE);
}

static NEVER_INLINE bool has_chosen_extent(const struct selection *selection,
                                           const struct device *disk, uint64_t sector,
                                           uint32_t bytes)
{
    uint8_t state = device_state(selection, disk);

    if (state & STATE_WHOLE) {
        selection->cache->last_whole = disk;
        return true;
    }
    return (state & STATE_PARTLY) &&
           (!bytes || sector == NO_SECTOR ||
            selection_has_whole_device(selection, device_at_sector(disk, sector)));
}

bool selection_has_extent(const struct selection *selection, const struct device *disk,
                          uint64_t sector, uint32_t bytes)
{
    return selection->all_devices || disk == selection->cache->last_whole ||
           has_chosen_extent(selection, disk, sector, bytes);
}

static bool device_holds_files(const struct selection *selection, const struct device *device)
{
    return device_state(selection, device) & (STATE_WHOLE | STATE_ABOVE);
}

static bool file_has_place(const struct file *file)
{
    return file && (file->device || file->filesystem);
}

static bool has_file(const struct selection *selection, const struct file *file)
{
    if (file->device)
        return device_holds_files(selection, file->device);
    vec_for_each (device, &file->filesystem->devices)
        if (device_holds_files(selection, *device))
            return true;
    return false;
}

bool selection_has_bio_place(const struct selection *selection, const struct bio *top)
{
    for (const struct bio *bio = top; bio; bio = bio_next_in_tree(top, bio))
        if (selection_has_extent(selection, bio->device, bio->sector, bio->bytes))
            return true;
    return false;
}

static NEVER_INLINE bool has_chosen_call_place(const struct selection *selection,
                                               const struct call *call)
{
    if (file_has_place(call->file) && has_file(selection, call->file))
        return true;
    vec_for_each (bio, &call->bios)
        if (selection_has_bio_place(selection, *bio))
            return true;
    /* A call without a file: sync covers every device. Any other stays if -d was the recorder's,
     * whose probes have judged it. */
    return !file_has_place(call->file) &&
           (call->type == CALL_SYNC || !selection->options.device_count);
}

bool selection_has_call_place(const struct selection *selection, const struct call *call)
{
    return selection->all_devices || has_chosen_call_place(selection, call);
}

/* Processes */

static bool has_task(const struct selection *selection, const struct thread *thread,
                     const struct process *process, const struct cgroup *cgroup)
{
    if (selection->tasks_as_recorded)
        return process && (process->flags & TASK_SELECTED);
    return task_is_chosen(&selection->options.tasks, thread, process, cgroup);
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
    return selection->all_tasks || (thread && has_task(selection, thread, thread->process, NULL));
}

bool selection_names_threads(const struct selection *selection)
{
    return !selection->all_tasks && !selection->tasks_as_recorded;
}

bool selection_narrows_calls(const struct selection *selection)
{
    const struct selection_options *options = selection_options(selection);

    return selection_names_threads(selection) || options->device_count || options->call_types ||
           options->path_count;
}

bool selection_has_all_threads(const struct selection *selection)
{
    return selection->all_tasks;
}

bool selection_found_tasks(const struct selection *selection)
{
    if (selection->all_tasks || model_audit(selection->model)->names_recycled)
        return true;
    vec_for_each (thread, &selection->catalog->threads)
        if (selection_has_thread(selection, *thread))
            return true;
    /* A process that has moved leaves its I/O behind in the cgroup. */
    vec_for_each (cgroup, &selection->catalog->cgroups)
        if (has_task(selection, NULL, NULL, *cgroup))
            return true;
    return false;
}

static bool has_bio_task(const struct selection *selection, const struct bio *bio)
{
    if (selection_has_thread(selection, bio->submitter))
        return true;
    for (uint32_t i = 0; i < bio->owner_count; i++)
        if (has_task(selection, NULL, bio->owners[i].process, bio->owners[i].cgroup))
            return true;
    return bio->parent && selection_has_thread(selection, bio->root->submitter);
}

/* Times */

bool selection_has_time(const struct selection *selection, uint64_t time_ns)
{
    return time_ns >= selection->options.from_ns &&
           (time_ns < selection->options.to_ns || selection->options.to_ns == NO_TIME);
}

uint64_t selection_start_ns(const struct selection *selection)
{
    return MIN(selection->options.from_ns, selection_end_ns(selection));
}

uint64_t selection_end_ns(const struct selection *selection)
{
    return MIN(selection->options.to_ns, model_audit(selection->model)->duration_ns);
}

/* All together */

static NEVER_INLINE bool has_chosen_call(const struct selection *selection, const struct call *call)
{
    return selection_has_thread(selection, call->thread) &&
           selection_has_call_place(selection, call) &&
           (selection->all_calls || has_call_kind(selection, call));
}

bool selection_has_call_at_any_time(const struct selection *selection, const struct call *call)
{
    return !(call->flags & CALL_ONLY_EVIDENCE) &&
           (selection->only_times || has_chosen_call(selection, call));
}

bool selection_has_call_in_any_place(const struct selection *selection, const struct call *call)
{
    return selection_has_time(selection, call->start_ns) && !(call->flags & CALL_ONLY_EVIDENCE) &&
           selection_has_thread(selection, call->thread) &&
           (selection->all_calls || has_call_kind(selection, call));
}

bool selection_has_call(const struct selection *selection, const struct call *call)
{
    return selection_has_time(selection, call->start_ns) &&
           selection_has_call_at_any_time(selection, call);
}

static bool has_io_task(const struct selection *selection, const struct io *io)
{
    if (selection->all_io || selection_has_thread(selection, io->submitter))
        return true;
    for (uint32_t i = 0; i < io->bio_count; i++)
        if (has_bio_task(selection, io->bios[i]))
            return true;
    return false;
}

static bool has_io_kind(const struct selection *selection, const struct io *io)
{
    for (uint32_t i = 0; io && i < io->bio_count; i++)
        if (has_bio_kind(selection, io->bios[i]))
            return true;
    return false;
}

static NEVER_INLINE bool has_chosen_io(const struct selection *selection, const struct io *io)
{
    return selection_has_extent(selection, io->device, io->sector, io->bytes) &&
           has_io_task(selection, io) && (selection->all_calls || has_io_kind(selection, io));
}

bool selection_has_io(const struct selection *selection, const struct io *io)
{
    return selection_has_time(selection, io_first_seen_ns(io)) &&
           (selection->only_times || has_chosen_io(selection, io));
}

static bool has_command_extent(const struct selection *selection,
                               const struct driver_command *command)
{
    const struct io *io = command->io;

    return selection_has_extent(selection, command->device, io ? io->sector : NO_SECTOR,
                                io ? io->bytes : 0);
}

bool selection_has_command_place(const struct selection *selection,
                                 const struct driver_command *command)
{
    return selection_has_time(selection, command->first_ns) &&
           has_command_extent(selection, command);
}

bool selection_has_command(const struct selection *selection, const struct driver_command *command)
{
    if (!selection_has_command_place(selection, command) ||
        !(selection->all_calls || has_io_kind(selection, command->io)))
        return false;
    return selection_has_thread(selection, command->sender) ||
           (command->io && has_io_task(selection, command->io));
}

/* An event that names no file or device could concern any. */
static bool has_event_place(const struct selection *selection, const struct event *event,
                            const struct event_subject *subject)
{
    const struct kind *kind = &event_kinds[event->kind];

    if (kind->layer == LAYER_BLOCK && subject->device)
        return selection_has_extent(selection, subject->device, event->block.sector,
                                    event->block.bytes);
    if (subject->command)
        return has_command_extent(selection, subject->command);
    if (kind->layer == LAYER_MD && subject->device)
        return selection_has_extent(selection, subject->device, NO_SECTOR, 0);
    if (subject->call)
        return selection_has_call_place(selection, subject->call);
    for (const struct field *field = kind->fields; field->name; field++) {
        if (field->type == FIELD_FILE) {
            const struct file *file = model_find_file(selection->model, field_get(event, field));

            return !file_has_place(file) || has_file(selection, file);
        }
        if (field->type == FIELD_DEVICE) {
            const struct device *device =
                model_find_device(selection->model, (uint32_t)field_get(event, field));

            return !device || device_holds_files(selection, device);
        }
    }
    return true;
}

/*
 * Besides its own thread, an event may concern one that it acts on. Marks and interrupts are
 * recorded whichever processes were chosen, and are hidden only by choosing again.
 */
static bool concerns_selection(const struct selection *selection, const struct event *event)
{
    uint32_t other;

    switch (event->kind) {
    case EVENT_SWITCH:
        other = event->sched.next;
        break;
    case EVENT_WAKE:
        other = event->sched.target;
        break;
    case EVENT_SIGNAL_SEND:
        other = event->signal.target;
        break;
    default:
        return selection->tasks_as_recorded &&
               (event_is_mark(event) || event_kinds[event->kind].layer == LAYER_IRQ);
    }
    return other && selection_has_thread(selection, model_find_thread(selection->model, other));
}

/* Marks stay, as they are what the chosen calls are read against. */
static bool has_event_kind(const struct selection *selection, const struct event *event,
                           const struct event_subject *subject)
{
    if (subject->bio)
        return has_bio_kind(selection, subject->bio);
    if (event_is_mark(event) || (subject->call && has_call_kind(selection, subject->call)))
        return true;
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        const struct file *file = field->type == FIELD_FILE
                                      ? model_find_file(selection->model, field_get(event, field))
                                      : NULL;

        if (file)
            return !selection->options.call_types && has_path(&selection->options, file->path);
    }
    return false;
}

bool selection_has_event(const struct selection *selection, const struct event *event,
                         const struct event_subject *subject)
{
    if (!selection_has_time(selection, event->time_ns))
        return false;
    if (event->kind == EVENT_LOST)
        return true;
    if (!selection->all_calls && !has_event_kind(selection, event, subject))
        return false;
    if (!selection->all_devices && !has_event_place(selection, event, subject))
        return false;
    return selection_has_thread(selection, subject->thread) ||
           (selection->all_io && event_kinds[event->kind].layer == LAYER_BLOCK) ||
           (subject->bio && has_bio_task(selection, subject->bio)) ||
           concerns_selection(selection, event);
}
