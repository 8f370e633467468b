/* SCSI commands, from the mid-layer to the low-level driver and back. */
#include "bpf/include/cdb.h"
#include "bpf/include/fold.h"
#include "bpf/include/thread.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct Scsi_Host {
    unsigned int host_no;
};
enum scsi_device_state {
    SDEV_CREATED = 1
};
struct scsi_device {
    struct Scsi_Host *host;
    struct request_queue *request_queue;
    unsigned int id;
    unsigned int channel;
    u64 lun;
    enum scsi_device_state sdev_state;
};
struct sg_table {
    struct scatterlist *sgl;
};
struct scsi_data_buffer {
    struct sg_table table;
    unsigned int length;
};
enum dma_data_direction {
    DMA_BIDIRECTIONAL
};
struct scsi_cmnd {
    struct scsi_device *device;
    unsigned short cmd_len;
    enum dma_data_direction sc_data_direction;
    unsigned char cmnd[32];
    struct scsi_data_buffer sdb;
    unsigned int resid_len;
    unsigned char *sense_buffer;
    int result;
};
/* Through 5.17 */
struct scsi_request {
    unsigned int resid_len;
};
struct scsi_cmnd___with_request {
    struct scsi_request req;
    unsigned char *cmnd;
};
struct blk_mq_queue_data {
    struct request *rq;
};

#pragma clang attribute pop

enum {
    SENSE_HEAD_BYTES = 14,
    SENSE_FIXED = 0x70, /* each has a second code, for deferred errors */
    SENSE_DESCRIPTOR = 0x72,
};

static __always_inline u64 request_of(const struct scsi_cmnd *command)
{
    return address_of(command) - bpf_core_type_size(struct request);
}

static __always_inline u32 number_of(const struct scsi_device *device)
{
    u32 disk = disk_number(device->request_queue->disk);

    if (disk)
        return disk;
    return scsi_device_number(device->host->host_no, device->channel, device->id, device->lun);
}

static __always_inline void describe_address(struct scsi_event *event,
                                             const struct scsi_device *device)
{
    event->host = device->host->host_no;
    event->channel = device->channel;
    event->target = device->id;
    event->lun = device->lun;
    event->state = device->sdev_state;
}

/* For a CDB of two words at most, after the entry of a command to a disk that is running. */
static __always_inline bool fold_cdb(struct ring *ring, u64 request, const u64 *words, u32 length)
{
    u64 hint = ONCE(*command_hint(ring, request));
    struct event *record = hinted_record(ring, hint);
    struct folded_scsi_entry *steps = &record->folded_scsi_entry;

    if (!record_is(record, EVENT_SCSI_ENTRY) || steps->request != request ||
        !(steps->flags & COMMAND_NO_ADDRESS) || length > 2 * sizeof(*words))
        return false;

    u32 step_ns = step_begin(ring, hint, record, 0);

    if (!step_ns)
        return false;
    steps->cdb_ns = step_ns;
    steps->first_word = cdb_word(words, 0, length);
    steps->second_word = cdb_word(words, 1, length);
    steps->length = length;
    step_commit(ring, record, EVENT_FOLDED_SCSI_ENTRY);
    return true;
}

/* For a command that went well, on a device that is as it was at the dispatch. */
static __always_inline bool fold_done(struct ring *ring, const struct scsi_cmnd *command,
                                      u32 number)
{
    u64 hint = ONCE(*command_hint(ring, request_of(command)));
    struct event *record = hinted_record(ring, hint);
    const struct scsi_event *dispatch = &record->scsi;

    if (!record_is(record, EVENT_SCSI_DISPATCH) || dispatch->request != request_of(command) ||
        dispatch->device != number || dispatch->state != command->device->sdev_state ||
        dispatch->lun > UINT32_MAX || dispatch->channel > UINT8_MAX)
        return false;

    u32 step_ns = step_begin(ring, hint, record, 0);

    if (!step_ns)
        return false;
    record->folded_scsi_dispatch.channel = dispatch->channel;
    barrier(); /* the next lies where the channel was */
    record->folded_scsi_dispatch.complete_ns = 0;
    record->folded_scsi_dispatch.done_ns = step_ns;
    step_commit(ring, record, EVENT_FOLDED_SCSI_DISPATCH);
    return true;
}

static __always_inline bool fold_completion(struct ring *ring, u64 request, u32 number,
                                            u32 good_bytes)
{
    u64 hint = ONCE(*command_hint(ring, request));
    struct event *record = hinted_record(ring, hint);
    struct folded_scsi_dispatch *steps = &record->folded_scsi_dispatch;

    if (!record_is(record, EVENT_FOLDED_SCSI_DISPATCH) || steps->request != request ||
        steps->device != number || steps->bytes != good_bytes || steps->complete_ns)
        return false;

    u32 step_ns = step_begin(ring, hint, record, steps->done_ns);

    if (!step_ns)
        return false;
    steps->complete_ns = step_ns;
    fold_unlock(ring);
    return true;
}

static __always_inline u32 residue_of(const struct scsi_cmnd *command)
{
    if (bpf_core_field_exists(command->resid_len))
        return command->resid_len;
    return ((const struct scsi_cmnd___with_request *)command)->req.resid_len;
}

static __always_inline void send_command_cdb(struct ring *ring, const struct scsi_cmnd *command)
{
    u64 copy[CDB_WORDS];

    if (bpf_core_field_exists(command->cmnd)) {
        const u64 *words = (const u64 *)command->cmnd;

        if (!config.folds || !fold_cdb(ring, request_of(command), words, command->cmd_len))
            send_cdb(ring, EVENT_SCSI_CDB, request_of(command), words, command->cmd_len);
        return;
    }
    bpf_probe_read_kernel(copy, sizeof(copy),
                          ((const struct scsi_cmnd___with_request *)command)->cmnd);
    send_cdb(ring, EVENT_SCSI_CDB, request_of(command), copy, command->cmd_len);
}

/*
 * Returns NULL if the device is not traced, the ring is full or the step could be folded. Some
 * verifiers take any argument of a module's tracepoint to be possibly NULL.
 */
static __always_inline struct scsi_event *begin_step(const u64 *context, enum event_kind kind,
                                                     const struct scsi_cmnd *command)
{
    if (!command)
        return NULL;

    const struct scsi_device *device = command->device;
    u32 number = number_of(device);
    struct ring *ring = ring_for(number);

    if (!ring)
        return NULL;
    if (config.folds && kind == EVENT_SCSI_DONE && !command->result && !residue_of(command) &&
        fold_done(ring, command, number))
        return NULL;
    if (config.folds && kind == EVENT_SCSI_COMPLETE && !command->result &&
        fold_completion(ring, request_of(command), number, (u32)context[1]))
        return NULL;

    u32 thread = kind == EVENT_SCSI_DISPATCH ? acting_thread(ring, context) : 0;

    if (kind == EVENT_SCSI_DISPATCH || kind == EVENT_SCSI_TIMEOUT ||
        (kind == EVENT_SCSI_DONE && command->result))
        send_command_cdb(ring, command);
    if (kind == EVENT_SCSI_DISPATCH)
        hint_at_next(ring, command_hint(ring, request_of(command)));

    struct event *event = event_begin(ring, kind, thread);

    if (!event)
        return NULL;
    event->scsi.request = request_of(command);
    event->scsi.device = number;
    if (kind != EVENT_SCSI_COMPLETE)
        describe_address(&event->scsi, device);
    return &event->scsi;
}

static __always_inline int end_step(struct scsi_event *step, enum event_kind kind)
{
    if (step)
        event_commit((struct event *)((char *)step - offsetof(struct event, scsi)), kind);
    return 0;
}

static __always_inline void describe_result(struct scsi_event *event,
                                            const struct scsi_cmnd *command)
{
    u32 result = command->result;
    uint8_t sense[SENSE_HEAD_BYTES];

    event->result.status = result;
    event->result.host_status = result >> 16;
    if ((uint8_t)result != SCSI_CHECK_CONDITION)
        return;
    bpf_probe_read_kernel(sense, sizeof(sense), command->sense_buffer);

    u32 format = sense[0] & 0x7e;

    if (format != SENSE_FIXED && format != SENSE_DESCRIPTOR)
        return;
    event->flags |= COMMAND_HAS_SENSE;
    event->result.sense_key = (format == SENSE_FIXED ? sense[2] : sense[1]) & 0xf;
    event->result.asc = format == SENSE_FIXED ? sense[12] : sense[2];
    event->result.ascq = format == SENSE_FIXED ? sense[13] : sense[3];
}

/* Only passthrough commands are made here, so other I/O pays nothing for it. */
SEC("fexit/scsi_alloc_request")
int scsi_sent(u64 *context)
{
    const struct scsi_device *device = ((const struct request_queue *)context[0])->queuedata;
    u32 number = disk_number(((const struct request_queue *)context[0])->disk);

    if (!number)
        number = scsi_device_number(PROBE(device, host, host_no), PROBE(device, channel),
                                    PROBE(device, id), PROBE(device, lun));

    struct ring *ring = ring_for(number);
    u64 request = address_of((const void *)context[3]);

    if (!ring || request >= (u64)-MAX_ERRNO)
        return 0;

    struct event *event =
        event_begin(ring, EVENT_SCSI_SENT, name_current(ring, bpf_get_current_task_btf()));

    if (event) {
        event->scsi.request = request;
        event_commit(event, EVENT_SCSI_SENT);
    }
    return 0;
}

static __always_inline void send_unsent_cdb(struct ring *ring, u64 request)
{
    const struct scsi_cmnd *command = (const struct scsi_cmnd *)driver_state_of(request);
    u64 copy[CDB_WORDS];

    if (!bpf_core_field_exists(command->cmnd))
        return;
    bpf_core_read(copy, sizeof(copy), &command->cmnd);
    send_cdb(ring, EVENT_SCSI_CDB, request, copy, PROBE(command, cmd_len));
}

/* This runs before the device's state is checked, so it sees the commands that get no further. */
SEC("fentry/scsi_queue_rq")
int scsi_entry(u64 *context)
{
    const struct request *request = ((const struct blk_mq_queue_data *)context[1])->rq;
    const struct scsi_device *device = request->q->queuedata;
    u32 number = disk_number(request->q->disk);

    if (number && !device_is_used(number, USE_EVIDENCE))
        return 0;

    struct scsi_event step = {
        .request = (u64)request,
        .bio = (u64)request->bio,
        .state = PROBE(device, sdev_state),
        .flags = is_passthrough(request->cmd_flags) ? COMMAND_PASSTHROUGH : 0,
    };

    /* Each of these reads is a helper call, and the dispatch that follows has them for free. */
    if (number && step.state == SCSI_STATE_RUNNING) {
        step.flags |= COMMAND_NO_ADDRESS;
    } else {
        step.host = PROBE(device, host, host_no);
        step.channel = PROBE(device, channel);
        step.target = PROBE(device, id);
        step.lun = PROBE(device, lun);
    }
    step.device =
        number ? number : scsi_device_number(step.host, step.channel, step.target, step.lun);

    struct ring *ring = number ? this_ring() : ring_for(step.device);

    if (!ring)
        return 0;
    /* Send a passthrough's CDB now, as it may be rejected before dispatch. Other commands have none
     * yet. */
    if ((step.flags & COMMAND_PASSTHROUGH) && step.state != SCSI_STATE_RUNNING)
        send_unsent_cdb(ring, address_of(request));

    u32 thread = acting_thread(ring, context);

    hint_at_next(ring, command_hint(ring, address_of(request)));

    struct event *event = event_begin(ring, EVENT_SCSI_ENTRY, thread);

    if (event) {
        event->scsi = step;
        event_commit(event, EVENT_SCSI_ENTRY);
    }
    return 0;
}

SEC("tp_btf/scsi_dispatch_cmd_start")
int scsi_dispatch(u64 *context)
{
    const struct scsi_cmnd *command = (const struct scsi_cmnd *)context[0];
    struct scsi_event *step = begin_step(context, EVENT_SCSI_DISPATCH, command);

    if (!step)
        return 0;
    step->direction = command->sc_data_direction + 1;
    step->bytes = command->sdb.length;
    step->buffer = step->bytes ? (u64)command->sdb.table.sgl : 0;
    step->flags = COMMAND_HAS_BYTES;
    /* A disk's passthrough commands are known by their requests. */
    if (((step->device & DISKLESS_MASK) || !layer_is_on(LAYER_BLOCK)) &&
        is_passthrough(PROBE((struct request *)request_of(command), cmd_flags)))
        step->flags |= COMMAND_PASSTHROUGH;
    return end_step(step, EVENT_SCSI_DISPATCH);
}

SEC("tp_btf/scsi_dispatch_cmd_error")
int scsi_refused(u64 *context)
{
    u32 returned = (u32)context[1];
    struct scsi_event *step =
        begin_step(context, EVENT_SCSI_REFUSED, (struct scsi_cmnd *)context[0]);

    if (step)
        step->refusal = scsi_refusal_of(returned);
    return end_step(step, EVENT_SCSI_REFUSED);
}

SEC("tp_btf/scsi_dispatch_cmd_timeout")
int scsi_timeout(u64 *context)
{
    const struct scsi_cmnd *command = (const struct scsi_cmnd *)context[0];

    return end_step(begin_step(context, EVENT_SCSI_TIMEOUT, command), EVENT_SCSI_TIMEOUT);
}

/* The kernel leaves this out for a command that a timeout has taken over. */
SEC("tp_btf/scsi_dispatch_cmd_done")
int scsi_done(u64 *context)
{
    const struct scsi_cmnd *command = (const struct scsi_cmnd *)context[0];
    struct scsi_event *step = begin_step(context, EVENT_SCSI_DONE, command);

    if (!step)
        return 0;
    describe_result(step, command);
    step->residue = residue_of(command);
    step->flags |= COMMAND_HAS_BYTES;
    return end_step(step, EVENT_SCSI_DONE);
}

SEC("fentry/scsi_io_completion")
int scsi_complete(u64 *context)
{
    const struct scsi_cmnd *command = (const struct scsi_cmnd *)context[0];
    u32 good_bytes = (u32)context[1];
    struct scsi_event *step = begin_step(context, EVENT_SCSI_COMPLETE, command);

    if (step) {
        describe_result(step, command);
        step->good_bytes = good_bytes;
    }
    return end_step(step, EVENT_SCSI_COMPLETE);
}

SEC("tp_btf/scsi_eh_wakeup")
int scsi_recovery(u64 *context)
{
    const struct Scsi_Host *host = (const struct Scsi_Host *)context[0];
    struct ring *ring = this_ring();

    if (!host || !ring)
        return 0;

    struct event *event = event_begin(ring, EVENT_SCSI_RECOVERY, 0);

    if (event) {
        event->scsi.host = host->host_no;
        event_commit(event, EVENT_SCSI_RECOVERY);
    }
    return 0;
}
