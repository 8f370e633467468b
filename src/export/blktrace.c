/*
 * blkparse reads a file for each CPU, while btt, iowatcher and fio read one merged file. So OUT is
 * the merged file and OUT.blktrace.N are the CPUs'. A folder gets what `blktrace -D` leaves: a set
 * for each device.
 */
#include "event/blktrace.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/units.h"
#include "export/exporter.h"

struct file_set {
    char *prefix;
    VEC(FILE *) files; /* by CPU */
};

struct exported_device {
    VEC(uint32_t) sequences; /* by CPU */
    struct file_set own_set;
};

struct blktrace_exporter {
    struct exporter exporter;
    struct export_job *job;
    bool to_folder;
    FILE *merged;               /* NULL for a folder */
    struct file_set shared_set; /* it has no prefix for a folder or a pipe */
    struct map devices;
    struct map noted; /* the name last written for each thread */
    uint64_t count;
    int failure;
    struct error error;
};

static void write_record(FILE *file, const struct blktrace_record *record, const void *payload)
{
    if (!file)
        return;
    fwrite_unlocked(record, sizeof(*record), 1, file);
    if (record->payload_size)
        fwrite_unlocked(payload, record->payload_size, 1, file);
}

static struct blktrace_record note_before(const struct blktrace_record *record,
                                          enum blktrace_note note, size_t payload_size)
{
    return (struct blktrace_record){
        .magic = BLKTRACE_MAGIC,
        .time_ns = record->time_ns,
        .action = note | CATEGORY_NOTE << BLKTRACE_CATEGORY_SHIFT,
        .thread = record->thread,
        .device = record->device,
        .cpu = record->cpu,
        .payload_size = (uint16_t)payload_size,
    };
}

static void write_clock(const struct blktrace_exporter *blktrace, FILE *file,
                        const struct blktrace_record *first)
{
    uint64_t started_ns = model_info(blktrace->job->model)->started_ns;
    uint64_t wall_ns = started_ns + first->time_ns;
    uint32_t clock[] = {(uint32_t)(wall_ns / NS_PER_S), (uint32_t)(wall_ns % NS_PER_S)};
    struct blktrace_record note = note_before(first, BLKTRACE_NOTE_CLOCK, sizeof(clock));

    if (started_ns)
        write_record(file, &note, clock);
}

/* With `cpus` zero, also replaces the further files of an earlier, larger set. */
static void extend_set(struct blktrace_exporter *blktrace, struct file_set *set, size_t cpus)
{
    while (set->prefix && !blktrace->failure) {
        char path[PATH_MAX];
        FILE *file;

        snprintf(path, sizeof(path), "%s.blktrace.%zu", set->prefix, set->files.count);
        if (cpus ? set->files.count >= cpus : access(path, F_OK) != 0)
            return;
        blktrace->failure = blktrace->job->create(blktrace->job, path, &file, &blktrace->error);
        if (!blktrace->failure)
            vec_push(&set->files, file);
    }
}

/* blkparse stops at the first number that is missing, so the lower CPUs get files too. */
static FILE *file_for(struct blktrace_exporter *blktrace, struct file_set *set,
                      const struct blktrace_record *record)
{
    bool is_first = !set->files.count;

    if (set->files.count <= record->cpu)
        extend_set(blktrace, set, record->cpu + 1);
    if (set->files.count <= record->cpu)
        return NULL;
    if (is_first)
        write_clock(blktrace, set->files.items[record->cpu], record);
    return set->files.items[record->cpu];
}

static char *prefix_in_folder(const struct export_job *job, uint32_t number)
{
    const struct device *device = model_find_device(job->model, number);

    /* The name comes from the trace, and must not lead out of the folder. */
    if (device && device->described && !strchr(device->name, '/'))
        return xasprintf("%s/%s", job->path, device->name);
    return xasprintf("%s/%u,%u", job->path, DEVICE_MAJOR(number), DEVICE_MINOR(number));
}

static struct exported_device *find_device(struct blktrace_exporter *blktrace,
                                           const struct blktrace_record *record)
{
    struct exported_device *device = map_get(&blktrace->devices, record->device);

    if (!device) {
        device = xcalloc(1, sizeof(*device));
        map_put(&blktrace->devices, record->device, device);
        if (blktrace->to_folder)
            device->own_set.prefix = prefix_in_folder(blktrace->job, record->device);
    }
    while (device->sequences.count <= record->cpu)
        vec_push(&device->sequences, 0);
    return device;
}

static void note_thread(struct blktrace_exporter *blktrace, const struct thread *thread, FILE *file,
                        const struct blktrace_record *record)
{
    uint64_t key = (uint64_t)(blktrace->to_folder ? record->device : 0) << 32 | record->thread;
    struct blktrace_record note = note_before(record, BLKTRACE_NOTE_THREAD, COMM_SIZE);
    char *comm = map_get(&blktrace->noted, key);

    if (comm && strncmp(comm, thread->comm, COMM_SIZE - 1) == 0)
        return;
    if (!comm) {
        comm = xcalloc(1, COMM_SIZE);
        map_put(&blktrace->noted, key, comm);
    }
    memcpy(comm, thread->comm, COMM_SIZE - 1);
    write_record(file, &note, comm);
    write_record(blktrace->merged, &note, comm);
}

union payload {
    uint64_t number;
    struct blktrace_remap remap;
};

static uint16_t make_payload(const struct event *event, unsigned code, union payload *payload)
{
    const struct block_event *block = &event->block;

    if (code == BLKTRACE_REMAP) {
        payload->remap = (struct blktrace_remap){
            htobe32(block->from_device), htobe32(block->device), htobe64(block->from_sector)};
        return sizeof(payload->remap);
    }
    if (code != BLKTRACE_SPLIT && code != BLKTRACE_UNPLUG && code != BLKTRACE_UNPLUG_ON_SLEEP)
        return 0;
    payload->number = htobe64(code == BLKTRACE_SPLIT ? block->rest_sector : block->depth);
    return sizeof(payload->number);
}

static void write_event(struct blktrace_exporter *blktrace, const struct event *event,
                        const struct thread *thread, struct blktrace_record *record)
{
    struct exported_device *device = find_device(blktrace, record);
    union payload payload;

    FILE *file =
        file_for(blktrace, blktrace->to_folder ? &device->own_set : &blktrace->shared_set, record);

    if (!blktrace->count++)
        write_clock(blktrace, blktrace->merged, record);
    if (thread)
        note_thread(blktrace, thread, file, record);
    record->sequence = ++device->sequences.items[record->cpu];
    record->payload_size = make_payload(event, record->action & BLKTRACE_CODE_MASK, &payload);
    write_record(file, record, &payload);
    write_record(blktrace->merged, record, &payload);
}

static void observe_event(void *context, const struct event *event,
                          const struct event_subject *subject)
{
    struct blktrace_exporter *blktrace = context;
    const struct thread *thread = event->thread ? subject->thread : NULL;
    struct blktrace_record record;

    if (blktrace->failure || !blktrace_record_of(event, &record) ||
        !selection_has_event(blktrace->job->selection, event, subject))
        return;
    if (thread)
        record.thread = thread->tid;
    write_event(blktrace, event, thread, &record);
}

static void advise(const struct blktrace_exporter *blktrace, const char *path,
                   struct export_outcome *outcome)
{
    uint64_t lost = model_audit(blktrace->job->model)->lost_total;

    if (lost)
        snprintf(outcome->note, sizeof(outcome->note),
                 "the export does not show where the trace lost events");
    if (blktrace->to_folder)
        snprintf(outcome->next, sizeof(outcome->next), "blkparse -D %s DEVICE...", path);
    else if (blktrace->shared_set.prefix)
        snprintf(outcome->next, sizeof(outcome->next), "blkparse -i %s, or btt -i %s", path, path);
}

static int blktrace_finish(struct exporter *exporter, const char *quoted_path,
                           struct export_outcome *outcome, struct error *error)
{
    struct blktrace_exporter *blktrace = exporter->observer.context;

    extend_set(blktrace, &blktrace->shared_set, 0);
    map_for_each (entry, &blktrace->devices)
        extend_set(blktrace, &((struct exported_device *)entry->value)->own_set, 0);
    outcome->count = blktrace->count;
    advise(blktrace, quoted_path, outcome);
    if (blktrace->failure)
        *error = blktrace->error;
    return blktrace->failure;
}

static void free_set(struct file_set *set)
{
    free(set->prefix);
    vec_free(&set->files);
}

static void blktrace_free(struct exporter *exporter)
{
    struct blktrace_exporter *blktrace = exporter->observer.context;

    map_for_each (entry, &blktrace->devices) {
        struct exported_device *device = entry->value;

        vec_free(&device->sequences);
        free_set(&device->own_set);
    }
    map_free_with_values(&blktrace->devices);
    map_free_with_values(&blktrace->noted);
    free_set(&blktrace->shared_set);
    free(blktrace);
}

static int blktrace_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    struct blktrace_exporter *blktrace = xcalloc(1, sizeof(*blktrace));
    struct stat found;

    blktrace->exporter =
        (struct exporter){{blktrace, observe_event}, blktrace_finish, blktrace_free};
    blktrace->job = job;
    blktrace->to_folder = stat(job->path, &found) == 0 && S_ISDIR(found.st_mode);
    *exporter = &blktrace->exporter;
    if (blktrace->to_folder)
        return 0;

    int status = job->create(job, job->path, &blktrace->merged, error);
    bool is_file =
        strcmp(job->path, "-") != 0 && lstat(job->path, &found) == 0 && S_ISREG(found.st_mode);

    if (status == 0 && is_file)
        blktrace->shared_set.prefix = xstrdup(job->path);
    return status;
}

const struct export_format blktrace_format = {"blktrace", "block event", "block events",
                                              .makes_set = true, .open = blktrace_open};
