#include "model/evidence/device_load.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/evidence/evidence.h"
#include "model/names/devices.h"
#include "model/state.h"

enum {
    FLUSHES_ALWAYS_KEPT = 4, /* a call may come to wait for one that is under way */
    MAX_FLUSHES = 4096,
    DEPTH_MEMORY = 8, /* periods of totals */
};

#define DEPTH_MEMORY_NS (32 * NS_PER_MS)

const struct process *bio_principal(const struct bio *bio)
{
    const struct owner *largest = bio->owner_count ? bio->owners : NULL;

    for (uint32_t i = 1; i < bio->owner_count; i++)
        if (bio->owners[i].bytes > largest->bytes)
            largest = &bio->owners[i];
    if (largest && largest->process)
        return largest->process;
    if (bio->contributor)
        return bio->contributor;

    const struct thread *submitter = bio->root->submitter;

    if (!submitter || bio->content == CONTENT_JOURNAL ||
        (bio->op == OP_FLUSH && (submitter->process->flags & TASK_KERNEL)))
        return NULL;
    return submitter->process;
}

static struct device_load *load_for(struct device *device)
{
    if (UNLIKELY(!device->load))
        device->load = xcalloc(1, sizeof(*device->load));
    return device->load;
}

static void rank_writer(void *context, const struct owner_load *done)
{
    struct owner_load *writers = context;
    size_t place = FLUSH_WRITERS;

    for (; place && writers[place - 1].load.write_bytes < done->load.write_bytes; place--)
        if (place < FLUSH_WRITERS)
            writers[place] = writers[place - 1];
    if (place < FLUSH_WRITERS)
        writers[place] = *done;
}

static void note_flush(const struct model *model, struct device_load *load)
{
    struct flushed_data flush = {model->now_ns, .usual = load->usual_flush,
                                 .light_ns = load->light_flush_ns};
    uint64_t horizon_ns = evidence_horizon(model);

    while (deque_size(&load->flushes) >= MAX_FLUSHES ||
           (deque_size(&load->flushes) >= FLUSHES_ALWAYS_KEPT &&
            deque_at(&load->flushes, FLUSHES_ALWAYS_KEPT - 1).issue_ns < horizon_ns))
        deque_drop_first(&load->flushes);
    load_log_visit_new(&load->log, horizon_ns, rank_writer, flush.writers);
    deque_push(&load->flushes, flush);
}

const struct flushed_data *device_flushed_data(const struct device *device, uint64_t issue_ns)
{
    const struct device_load *load = device->load;

    for (size_t i = load && issue_ns != NO_TIME ? deque_size(&load->flushes) : 0;
         i-- > 0 && deque_at(&load->flushes, i).issue_ns >= issue_ns;)
        if (deque_at(&load->flushes, i).issue_ns == issue_ns)
            return &deque_at(&load->flushes, i);
    return NULL;
}

static void end_idleness(const struct model *model, struct device_load *load)
{
    if (load->issued || load->is_refusing)
        return;
    load->charged_until_ns = model->now_ns;
    load->issued_since_idle = 0;
}

/* A device that takes no more, as at a cap on its bandwidth, is busy although it holds nothing. */
void device_load_refusal(struct model *model, const struct io *io)
{
    struct device_load *load = load_for(io->device);

    end_idleness(model, load);
    load->is_refusing = true;
    load->issued_since_idle++;
}

void device_load_issue(struct model *model, const struct io *io)
{
    struct device_load *load = load_for(io->device);

    end_idleness(model, load);
    load->is_refusing = false;
    load->issued++;
    load->issued_since_idle++;
    if (io->op == OP_FLUSH)
        note_flush(model, load);
}

static void move_average(uint64_t *average, uint64_t value)
{
    *average = *average ? (3 * *average + value) / 4 : value;
}

static void note_usual_time(struct device_load *load, const struct io *io, uint64_t now_ns)
{
    const struct flushed_data *flush =
        io->op == OP_FLUSH ? device_flushed_data(io->device, io->issue_ns) : NULL;

    if (flush) {
        move_average(&load->usual_flush.busy_ns, now_ns - io->issue_ns);
        move_average(&load->usual_flush.write_bytes, flush->writers->load.write_bytes);
        /* The first may have had anything to write, from before the trace. */
        if (flush->usual.busy_ns && flush->writers->load.write_bytes < HEAVY_BYTES)
            move_average(&load->light_flush_ns, io->busy_ns);
    } else if (load->issued_since_idle == 1 && io->bytes <= SMALL_IO_BYTES &&
               (io->op == OP_READ || io->op == OP_WRITE) && !(io->flags & BLOCK_FUA)) {
        move_average(&load->alone_ns[io->op == OP_WRITE], io->busy_ns);
    }
}

static bool met_timeout(const struct io *io)
{
    for (size_t i = 0; io->bio_count && i <= BIO_COMMAND_DATA; i++) {
        const struct driver_command *command = io->bios[0]->commands[i];

        if (command && command->timeouts && command->io_id == io->id)
            return true;
    }
    return false;
}

/*
 * A request is charged the device's busy time since the completion before. That is its service
 * time on a device that serves one at a time, and a fair share on one that serves many.
 */
void device_load_end(struct model *model, struct io *io, enum completion completion)
{
    struct device_load *load = load_for(io->device);
    bool was_issued = io->issue_ns != NO_TIME;
    uint64_t from_ns = MAX(load->charged_until_ns, was_issued ? 0 : io->queue_ns);

    load->issued -= was_issued;
    load->is_refusing &= was_issued;
    if (completion != COMPLETION_DONE || from_ns > model->now_ns)
        return;
    io->busy_ns = model->now_ns - from_ns;
    for (uint32_t i = 0; i < io->bio_count; i++) {
        io->bios[i]->device_done_before_ns = load->done_ns;
        io->bios[i]->alone_us = (uint32_t)(load->alone_ns[io->op == OP_WRITE] / NS_PER_US);
    }
    load->charged_until_ns = load->done_ns = model->now_ns;
    if (was_issued && met_timeout(io))
        load->timed_out = (struct span){io->issue_ns, model->now_ns};
    if (was_issued)
        note_usual_time(load, io, model->now_ns);

    const struct bio *bio = io->bio_count ? io->bios[0] : NULL;
    struct owner_load done = {.load = io_load(io), .priority = io->priority};

    if (bio) {
        done.process = io->principal = bio_principal(bio);
        done.path = bio->owner_count && bio->owners->file && !bio->owners->file->device
                        ? bio->owners->path
                        : NULL;
        done.buffered = bio->root->counts_as_dirty && bio->root->content != CONTENT_METADATA;
        done.by_journal =
            bio->root->contributor || (done.buffered && thread_is_jbd2(bio->root->submitter));
    }
    load_add(&load->totals, &done.load);
    load_log_add(&load->log, &done, model->now_ns, evidence_horizon(model));
}

/* Totals overlap, so each gets its time on the device divided by the recent depth. */
static uint64_t counted_busy_ns(struct device_load *load, const struct load_event *event,
                                uint64_t now_ns)
{
    uint64_t from_ns = now_ns - MIN(now_ns, event->span_ns);

    if (load->done_ns + event->span_ns < from_ns || !load->counted_service_ns) {
        load->counted_from_ns = from_ns;
        load->counted_service_ns = 0;
    } else if (now_ns - load->counted_from_ns > DEPTH_MEMORY * event->span_ns + DEPTH_MEMORY_NS) {
        load->counted_from_ns += (now_ns - load->counted_from_ns) / 2;
        load->counted_service_ns /= 2;
    }
    load->counted_service_ns += event->service_ns;

    double depth = (double)load->counted_service_ns /
                   (double)MAX(now_ns - MIN(from_ns, load->counted_from_ns), 1);

    return (uint64_t)((double)event->service_ns / MAX(depth, 1));
}

void on_load(struct model *model, const struct load_event *event)
{
    struct device *device = model->subject.device = device_for(model, event->device);
    const struct thread *owner = model->subject.thread;

    if (!device)
        return;

    struct device_load *load = load_for(device);
    struct owner_load done = {owner ? owner->process : NULL, .buffered = event->buffered,
                              .load = load_of(event->op, event->ios, event->bytes)};

    done.load.busy_ns = counted_busy_ns(load, event, model->now_ns);
    if (event->ios == 1 && !load->issued && done.load.busy_ns == event->service_ns &&
        event->bytes <= SMALL_IO_BYTES && (event->op == OP_READ || event->op == OP_WRITE))
        move_average(&load->alone_ns[event->op == OP_WRITE], event->service_ns);
    load->issued_since_idle += event->ios;
    load->charged_until_ns = load->done_ns = model->now_ns;
    load_add(&load->totals, &done.load);
    load_log_add(&load->log, &done, model->now_ns, evidence_horizon(model));
    if (event->op == OP_FLUSH)
        note_flush(model, load);
    if (event->buffered && !device->lowers.count)
        load_log_add(&model->writeback, &done, model->now_ns, evidence_horizon(model));
}

/* NULL for a figure of a later release. */
static uint64_t *figure_in(struct device_load *load, unsigned figure)
{
    uint64_t *const figures[] = {
        &load->totals.ios,           &load->totals.flushes,
        &load->totals.read_bytes,    &load->totals.write_bytes,
        &load->totals.discard_bytes, &load->totals.busy_ns,
        &load->alone_ns[0],          &load->alone_ns[1],
        &load->usual_flush.busy_ns,  &load->usual_flush.write_bytes,
        &load->light_flush_ns,
    };

    return figure < ARRAY_SIZE(figures) ? figures[figure] : NULL;
}

uint64_t device_baseline(const struct device *device, unsigned figure)
{
    const uint64_t *value = device->load ? figure_in(device->load, figure) : NULL;

    return value ? *value : 0;
}

void device_set_baseline(struct device *device, unsigned figure, uint64_t value)
{
    uint64_t *place = device ? figure_in(load_for(device), figure) : NULL;

    if (place)
        *place = value;
}

void device_loads_free(struct model *model)
{
    vec_for_each (device, &model->catalog.devices) {
        struct device_load *load = (*device)->load;

        if (!load)
            continue;
        load_log_free(&load->log);
        deque_free(&load->flushes);
        free(load);
    }
}
