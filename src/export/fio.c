/*
 * A log of version 3 for `fio --read_iolog`: the bios, as they were queued; or, for a device with
 * no queue events, its requests as they were issued.
 *
 * Replaying a device and one beneath it would do each I/O twice. Which lie beneath which may show
 * only late in a trace, so the steps wait in a temporary file until its end.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/phrases.h"
#include "base/map.h"
#include "base/temporary.h"
#include "export/exporter.h"

struct step {
    uint64_t time_ns;
    uint64_t sector;
    uint32_t bytes;
    uint32_t device; /* by index */
    uint16_t op;
    bool is_request;
};

struct fio_device {
    uint64_t steps;
    uint64_t unreplayable;
    bool has_bios;
    bool is_beneath; /* another that is selected */
    char file[64];
};

struct fio_exporter {
    struct exporter exporter;
    struct export_job *job;
    FILE *log;
    FILE *steps;
    VEC(struct fio_device) devices;
    struct map requeued; /* requests whose next issue is a repeat */
    bool out_of_memory;
};

static const char *action_of(unsigned op)
{
    switch (op) {
    case OP_READ:
        return "read";
    case OP_WRITE:
    case OP_WRITE_ZEROES:
    case OP_WRITE_SAME:
        return "write";
    case OP_DISCARD:
    case OP_SECURE_ERASE:
        return "trim";
    case OP_FLUSH:
        return "sync";
    default:
        return NULL;
    }
}

static void add_step(struct fio_exporter *fio, struct step step)
{
    fio->devices.items[step.device].steps++;
    fwrite_unlocked(&step, sizeof(step), 1, fio->steps);
}

static void add_io(struct fio_exporter *fio, const struct event *event, uint32_t device)
{
    const struct block_event *block = &event->block;
    bool is_request = event->kind == EVENT_BLOCK_ISSUE;

    /* fio has no flag for it: a write that asks for a flush first is two steps. */
    if (block->op == OP_FLUSH || (block->flags & BLOCK_PREFLUSH))
        add_step(fio, (struct step){event->time_ns, 0, 0, device, OP_FLUSH, is_request});
    if (!action_of(block->op))
        fio->devices.items[device].unreplayable++;
    else if (block->bytes)
        add_step(fio, (struct step){event->time_ns, block->sector, block->bytes, device, block->op,
                                    is_request});
}

/* NULL without memory. */
static struct fio_device *find_device(struct fio_exporter *fio, const struct device *device)
{
    while (fio->devices.count <= device->index && !fio->out_of_memory)
        fio->out_of_memory = !vec_push(&fio->devices, (struct fio_device){0});
    return fio->out_of_memory ? NULL : &fio->devices.items[device->index];
}

static void observe_bio(struct fio_exporter *fio, const struct event *event, const struct bio *bio)
{
    const struct selection *selection = fio->job->selection;
    const struct bio *parent = bio->parent;
    struct fio_device *device = find_device(fio, bio->device);

    if (!device)
        return;
    if (!device->has_bios)
        *device = (struct fio_device){.has_bios = true};
    if (parent && selection_has_extent(selection, parent->device, parent->sector, parent->bytes))
        device->is_beneath = true;
    else
        add_io(fio, event, bio->device->index);
}

static void observe_request(struct fio_exporter *fio, const struct event *event,
                            const struct device *disk)
{
    struct fio_device *device = find_device(fio, disk);

    if (!device || device->has_bios)
        return;
    if (event->kind == EVENT_BLOCK_REQUEUE)
        fio->out_of_memory = !map_put(&fio->requeued, event->block.request, fio);
    else if (!map_remove(&fio->requeued, event->block.request) && event->kind == EVENT_BLOCK_ISSUE)
        add_io(fio, event, disk->index);
}

static void observe_event(void *context, const struct event *event,
                          const struct event_subject *subject)
{
    struct fio_exporter *fio = context;
    bool is_bio = event->kind == EVENT_BLOCK_QUEUE && subject->bio;
    bool is_request = event->kind == EVENT_BLOCK_ISSUE || event->kind == EVENT_BLOCK_REQUEUE ||
                      event->kind == EVENT_BLOCK_COMPLETE;

    if (!(is_bio || is_request) || !subject->device ||
        !selection_has_event(fio->job->selection, event, subject))
        return;
    if (is_bio)
        observe_bio(fio, event, subject->bio);
    else
        observe_request(fio, event, subject->device);
}

/* Not the device's own path, so that a replay that forgets to redirect it destroys nothing. */
static void name_file(struct fio_device *device, const char *name)
{
    snprintf(device->file, sizeof(device->file), "scratch-%s", name);
    for (char *c = device->file; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == '/' || *c == ',' || *c == ':')
            *c = '-';
}

static void write_for_each_file(const struct fio_exporter *fio, uint64_t time_us,
                                const char *action)
{
    vec_for_each (device, &fio->devices)
        if (device->file[0])
            fprintf(fio->log, "%" PRIu64 " %s %s\n", time_us, device->file, action);
}

static uint64_t write_steps(const struct fio_exporter *fio)
{
    uint64_t count = 0, first_ns = 0, time_us = 0;
    struct step step;

    fputs("fio version 3 iolog\n", fio->log);
    write_for_each_file(fio, 0, "add");
    write_for_each_file(fio, 0, "open");
    while (fread_unlocked(&step, sizeof(step), 1, fio->steps) == 1) {
        const struct fio_device *device = &fio->devices.items[step.device];

        if (device->is_beneath || (step.is_request && device->has_bios))
            continue;
        if (!count++)
            first_ns = step.time_ns;
        time_us = (step.time_ns - first_ns) / NS_PER_US;
        fprintf(fio->log, "%" PRIu64 " %s %s %" PRIu64 " %" PRIu32 "\n", time_us, device->file,
                action_of(step.op), step.sector * SECTOR_BYTES, step.bytes);
    }
    write_for_each_file(fio, time_us, "close");
    return count;
}

static void add_note(struct export_outcome *outcome, uint64_t count, const char *singular,
                     const char *plural)
{
    size_t used = strlen(outcome->note);

    if (count)
        snprintf(outcome->note + used, sizeof(outcome->note) - used, "%s%s", used ? "; " : "",
                 phrase_count(count, singular, plural).text);
}

static void choose_devices(struct fio_exporter *fio, struct export_outcome *outcome)
{
    const struct catalog *catalog = model_catalog(fio->job->model);
    uint64_t files = 0, beneath = 0, unreplayable = 0;

    for (size_t i = 0; i < fio->devices.count; i++) {
        struct fio_device *device = &fio->devices.items[i];

        unreplayable += device->unreplayable;
        if (device->is_beneath) {
            beneath += device->steps;
        } else if (device->steps) {
            name_file(device, catalog->devices.items[i]->name);
            files++;
        }
    }
    add_note(outcome, files > 1 ? files : 0, "",
             "devices are in the log, each as scratch-NAME, and --replay_redirect sends them all "
             "to one (choose with -d)");
    add_note(outcome, beneath, "operation that began on a lower device was left out",
             "operations that began on lower devices were left out");
    add_note(outcome, unreplayable, "I/O of a kind that fio cannot replay was left out",
             "I/Os of kinds that fio cannot replay were left out");
}

static int fio_finish(struct exporter *exporter, const char *quoted_path,
                      struct export_outcome *outcome, struct error *error)
{
    struct fio_exporter *fio = exporter->observer.context;

    if (fio->out_of_memory)
        return error_no_memory(error);
    if (ferror(fio->steps) || fseek(fio->steps, 0, SEEK_SET) != 0)
        return error_set(error, -EIO,
                         "cannot write a temporary file; set TMPDIR to a folder with more room");
    choose_devices(fio, outcome);
    outcome->count = write_steps(fio);
    snprintf(outcome->next, sizeof(outcome->next),
             "fio --name=replay --direct=1 --read_iolog=%s --replay_redirect=SCRATCH_DEVICE",
             quoted_path);
    return 0;
}

static void fio_free(struct exporter *exporter)
{
    struct fio_exporter *fio = exporter->observer.context;

    if (fio->steps)
        fclose(fio->steps);
    vec_free(&fio->devices);
    map_free(&fio->requeued);
    free(fio);
}

static int fio_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    struct fio_exporter *fio = calloc(1, sizeof(*fio));

    if (!fio)
        return error_no_memory(error);
    fio->exporter = (struct exporter){{fio, observe_event}, fio_finish, fio_free};
    fio->job = job;
    *exporter = &fio->exporter;

    int status = temporary_stream(&fio->steps, error);

    return status < 0 ? status : job->create(job, job->path, &fio->log, error);
}

const struct export_format fio_format = {"fio", "operation", "queue events (Q) or issues (D)",
                                         .is_text = true, .open = fio_open};
