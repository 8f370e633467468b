/* NVMe commands, admin ones included, on every transport. */
#include "bpf/include/cdb.h"
#include "bpf/include/fold.h"
#include "bpf/include/thread.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct nvme_ctrl {
    int instance;
};
struct nvme_common_command {
    uint8_t opcode;
    uint16_t command_id;
    u32 nsid;
    u32 cdw10;
    u32 cdw11;
    u32 cdw12;
};
struct nvme_command {
    struct nvme_common_command common;
};
struct nvme_request {
    uint8_t retries;
    uint16_t status;
    struct nvme_ctrl *ctrl;
};

#pragma clang attribute pop

static __always_inline const struct nvme_request *state_of(const struct request *request)
{
    return (const struct nvme_request *)driver_state_of((u64)request);
}

static __always_inline u32 controller_of(const struct request *request)
{
    return PROBE(state_of(request), ctrl, instance);
}

static __always_inline u32 number_of(const struct request *request)
{
    u32 disk = disk_number(request->q->disk);

    return disk ? disk : nvme_controller_number(controller_of(request));
}

SEC("tp_btf/nvme_setup_cmd")
int nvme_setup(u64 *context)
{
    const struct request *request = (const struct request *)context[0];
    const struct nvme_command *command = (const struct nvme_command *)context[1];

    /* Some verifiers take any argument of a module's tracepoint to be possibly NULL. */
    if (!request || !command)
        return 0;

    u32 number = number_of(request);
    struct ring *ring = ring_for(number);

    if (!ring)
        return 0;

    u32 thread = acting_thread(ring, context);

    hint_at_next(ring, command_hint(ring, address_of(request)));

    struct event *event = event_begin(ring, EVENT_NVME_SETUP, thread);

    if (!event)
        return 0;

    struct nvme_event *setup = &event->nvme;

    setup->request = (u64)request;
    setup->device = number;
    setup->flags = COMMAND_HAS_BYTES | COMMAND_HAS_DWORDS;
    if (is_passthrough(request->cmd_flags))
        setup->flags |= COMMAND_PASSTHROUGH;
    /* Only a namespace's queue has data, and its hardware queues count from the second. */
    setup->queue = request->q->queuedata ? request->mq_hctx->queue_num + 1 : 0;
    setup->command_id = command->common.command_id;
    setup->opcode = command->common.opcode;
    setup->nsid = command->common.nsid;
    setup->cdw10 = command->common.cdw10;
    setup->cdw11 = command->common.cdw11;
    setup->cdw12 = command->common.cdw12;
    setup->bytes = request->__data_len;
    event_commit(event, EVENT_NVME_SETUP);
    return 0;
}

static __always_inline bool fold_completion(struct ring *ring, u64 request, u32 number)
{
    u64 hint = ONCE(*command_hint(ring, request));
    struct event *record = hinted_record(ring, hint);

    if (!record_is(record, EVENT_NVME_SETUP) || record->nvme.request != request ||
        record->nvme.device != number)
        return false;

    u32 step_ns = step_begin(ring, hint, record, 0);

    if (!step_ns)
        return false;
    record->folded_nvme.complete_ns = step_ns;
    step_commit(ring, record, EVENT_FOLDED_NVME);
    return true;
}

/* This comes before a retry or a failover too. */
SEC("tp_btf/nvme_complete_rq")
int nvme_complete(u64 *context)
{
    const struct request *request = (const struct request *)context[0];

    if (!request)
        return 0;

    u32 number = number_of(request);
    struct ring *ring = ring_for(number);

    if (!ring)
        return 0;

    uint16_t status = PROBE(state_of(request), status);
    uint8_t retries = PROBE(state_of(request), retries);

    if (config.folds && !status && !retries && fold_completion(ring, address_of(request), number))
        return 0;

    struct event *event = event_begin(ring, EVENT_NVME_COMPLETE, 0);

    if (!event)
        return 0;
    event->nvme.request = (u64)request;
    event->nvme.device = number;
    event->nvme.status = status;
    event->nvme.retries = retries;
    event_commit(event, EVENT_NVME_COMPLETE);
    return 0;
}
