/*
 * A log for `fio --read_iolog`: the bios, as they were queued; or, for a device with no queue
 * events, its requests as they were issued. It is made of blktrace's records, since fio 3.33
 * drops the discards of a text log.
 *
 * Replaying a device and one beneath it would do each I/O twice. Which lie beneath which may show
 * only late in a trace, so the steps wait in a temporary file until its end.
 */
#include <errno.h>
#include <string.h>

#include "base/io/temporary.h"
#include "base/map.h"
#include "base/text.h"
#include "event/blktrace.h"
#include "export/exporter.h"
#include "wording/phrases.h"

/* fio replays onto the device that a record names, unless it is redirected. */
#define NO_SUCH_DISK DEVICE_NUMBER(0, 1)

struct step {
    uint64_t time_ns;
    uint64_t sector;
    uint32_t bytes;
    uint32_t device; /* by index */
    uint8_t op;
    bool is_request;
};

struct fio_device {
    uint64_t steps;
    uint64_t unreplayable;
    bool has_bios;
    bool is_beneath; /* another that is selected */
};

struct fio_exporter {
    struct exporter exporter;
    struct export_job *job;
    FILE *log;
    FILE *steps;
    VEC(struct fio_device) devices;
    struct map requeued; /* requests whose next issue is a repeat */
    bool wrote_discard;
};

static bool can_replay(enum block_op op)
{
    return op == OP_READ || op == OP_WRITE || op == OP_WRITE_ZEROES || op == OP_WRITE_SAME ||
           op == OP_DISCARD || op == OP_SECURE_ERASE || op == OP_FLUSH;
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

    /* fio would take a write that asks for a flush first as only the flush. */
    if (block->op == OP_FLUSH || (block->flags & BLOCK_PREFLUSH))
        add_step(fio, (struct step){event->time_ns, 0, 0, device, OP_FLUSH, is_request});
    if (!can_replay(block->op))
        fio->devices.items[device].unreplayable++;
    else if (block->bytes)
        add_step(fio, (struct step){event->time_ns, block->sector, block->bytes, device, block->op,
                                    is_request});
}

static struct fio_device *find_device(struct fio_exporter *fio, const struct device *device)
{
    while (fio->devices.count <= device->index)
        vec_push(&fio->devices, (struct fio_device){0});
    return &fio->devices.items[device->index];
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

    if (device->has_bios)
        return;
    if (event->kind == EVENT_BLOCK_REQUEUE)
        map_put(&fio->requeued, event->block.request, fio);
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

static void write_step(FILE *log, const struct step *step, uint32_t sequence)
{
    /* fio takes a time of zero for none. */
    struct event event = {step->time_ns + 1, .kind = EVENT_BLOCK_QUEUE};
    struct blktrace_record record;

    event.block = (struct block_event){
        .device = NO_SUCH_DISK,
        .sector = step->sector,
        .bytes = step->bytes,
        .op = step->op,
        .flags = step->op == OP_FLUSH ? BLOCK_EMPTY | BLOCK_PREFLUSH : 0,
    };
    blktrace_record_of(&event, &record);
    record.sequence = sequence;
    fwrite_unlocked(&record, sizeof(record), 1, log);
}

static uint64_t write_steps(struct fio_exporter *fio)
{
    uint64_t count = 0;
    struct step step;

    while (fread_unlocked(&step, sizeof(step), 1, fio->steps) == 1) {
        const struct fio_device *device = &fio->devices.items[step.device];

        if (device->is_beneath || (step.is_request && device->has_bios))
            continue;
        write_step(fio->log, &step, (uint32_t)++count);
        fio->wrote_discard |= step.op == OP_DISCARD || step.op == OP_SECURE_ERASE;
    }
    return count;
}

static void add_note(struct export_outcome *outcome, uint64_t count, const char *singular,
                     const char *plural)
{
    if (count)
        text_add_item(outcome->note, sizeof(outcome->note), "; ",
                      format_counted(count, singular, plural).text);
}

static void tell_what_is_left_out(const struct fio_exporter *fio, struct export_outcome *outcome)
{
    uint64_t devices = 0, beneath = 0, unreplayable = 0;

    vec_for_each (device, &fio->devices) {
        unreplayable += device->unreplayable;
        if (device->is_beneath)
            beneath += device->steps;
        else
            devices += device->steps > 0;
    }
    add_note(outcome, devices > 1 ? devices : 0, "",
             "devices are in the log, and are replayed as one (choose with -d)");
    add_note(outcome, beneath, "operation that began on a lower device was left out",
             "operations that began on lower devices were left out");
    add_note(outcome, unreplayable, "I/O of a kind that fio cannot replay was left out",
             "I/Os of kinds that fio cannot replay were left out");
}

static int fio_finish(struct exporter *exporter, const char *quoted_path,
                      struct export_outcome *outcome, struct error *error)
{
    struct fio_exporter *fio = exporter->observer.context;

    if (ferror(fio->steps) || fseek(fio->steps, 0, SEEK_SET) != 0)
        return error_set(error, -EIO,
                         "cannot write a temporary file; set TMPDIR to a folder with more room");
    outcome->count = write_steps(fio);
    if (fio->wrote_discard)
        snprintf(outcome->note, sizeof(outcome->note),
                 "the log has discards, so fio before 3.34 ignores --direct, and the page cache "
                 "regroups the reads and writes");
    tell_what_is_left_out(fio, outcome);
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
    struct fio_exporter *fio = xcalloc(1, sizeof(*fio));

    fio->exporter = (struct exporter){{fio, observe_event}, fio_finish, fio_free};
    fio->job = job;
    *exporter = &fio->exporter;

    int status = temporary_stream(&fio->steps, error);

    return status < 0 ? status : job->create(job, job->path, &fio->log, error);
}

const struct export_format fio_format = {"fio", "operation", "queue events (Q) or issues (D)",
                                         .open = fio_open};
