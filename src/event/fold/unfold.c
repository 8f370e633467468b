#include "event/fold/unfold.h"

#define SAME_PLACE(folded, plain, field)                                                        \
    _Static_assert(offsetof(struct event, folded.field) == offsetof(struct event, plain.field), \
                   #field)

SAME_PLACE(folded_request, block, op);
SAME_PLACE(folded_request, block, request);
SAME_PLACE(folded_call, call, offset);
SAME_PLACE(folded_call, call, bytes);
SAME_PLACE(folded_call, call, flags);
SAME_PLACE(folded_syscall, syscall, syscall);
SAME_PLACE(folded_scsi_entry, scsi, device);
SAME_PLACE(folded_scsi_entry, scsi, bio);
SAME_PLACE(folded_scsi_entry, scsi, flags);
SAME_PLACE(folded_scsi_dispatch, scsi, target);
SAME_PLACE(folded_scsi_dispatch, scsi, flags);
_Static_assert(offsetof(struct event, nvme.flags) < offsetof(struct event, folded_nvme.complete_ns),
               "a step lies past the setup's fields");

struct unfolding {
    const struct event *folded;
    struct event *next;
    uint64_t time_ns;
};

/* The next event, with zeroed fields. */
static struct event *add(struct unfolding *steps, enum event_kind kind, uint64_t after_ns,
                         uint32_t thread)
{
    if (__builtin_add_overflow(steps->time_ns, after_ns, &steps->time_ns))
        steps->time_ns = UINT64_MAX; /* in a forged file */
    *steps->next = (struct event){.time_ns = steps->time_ns,
                                  .thread = thread,
                                  .kind = (uint8_t)kind,
                                  .cpu = steps->folded->cpu,
                                  .words = {0}};
    return steps->next++;
}

static void describe_block(struct block_event *block, const struct folded_request *folded,
                           uint64_t bio, uint64_t request)
{
    block->bio = bio;
    block->request = request;
    block->sector = folded->sector;
    block->bytes = folded->bytes;
    block->device = folded->device;
    block->flags = folded->flags;
    block->op = folded->op;
}

static void unfold_completion(struct unfolding *steps, const struct folded_request *folded)
{
    if (folded->complete_ns)
        describe_block(&add(steps, EVENT_BLOCK_COMPLETE, folded->complete_ns, 0)->block, folded, 0,
                       folded->request);
}

static void unfold_request(struct unfolding *steps, const struct folded_request *folded,
                           uint32_t thread)
{
    describe_block(&add(steps, EVENT_BLOCK_GET_REQUEST, 0, thread)->block, folded, folded->bio, 0);
    if (folded->insert_ns) {
        struct block_event *insert =
            &add(steps, EVENT_BLOCK_INSERT, folded->insert_ns, thread)->block;

        describe_block(insert, folded, folded->bio, folded->request);
        insert->priority = folded->priority;
    }
    if (folded->issue_ns)
        describe_block(&add(steps, EVENT_BLOCK_ISSUE, folded->issue_ns, thread)->block, folded,
                       folded->bio, folded->request);
    unfold_completion(steps, folded);
}

static void unfold_issue(struct unfolding *steps, const struct folded_request *folded,
                         uint32_t thread)
{
    describe_block(&add(steps, EVENT_BLOCK_ISSUE, 0, thread)->block, folded, folded->bio,
                   folded->request);
    unfold_completion(steps, folded);
}

static uint64_t wait_step_ns(const struct folded_call *folded)
{
    return folded->leave_ns ? (uint64_t)folded->leave_ns + folded->asleep_ns + folded->runnable_ns
                            : 0;
}

static void unfold_call(struct unfolding *steps, const struct folded_call *folded, uint32_t thread)
{
    struct call_event *call = &add(steps, EVENT_CALL_ENTER, 0, thread)->call;

    call->file = folded->file;
    call->offset = folded->offset;
    call->bytes = folded->bytes;
    call->call = folded->call;
    call->api = folded->api;
    call->flags = folded->flags;
    if (folded->leave_ns) {
        struct wait_event *wait = &add(steps, EVENT_WAIT, wait_step_ns(folded), thread)->wait;

        wait->asleep_ns = folded->asleep_ns;
        wait->runnable_ns = folded->runnable_ns;
        wait->waker = folded->waker;
        wait->waker_cpu = folded->waker_cpu;
        wait->flags = folded->wait_flags;
    }
    if (folded->exit_ns) {
        call = &add(steps, EVENT_CALL_EXIT, folded->exit_ns, thread)->call;
        call->result = folded->bytes;
        call->flags = CALL_SWITCHES_COUNTED;
    }
}

static void unfold_syscall(struct unfolding *steps, const struct folded_syscall *folded,
                           uint32_t thread)
{
    struct syscall_event *syscall = &add(steps, EVENT_SYSCALL_ENTER, 0, thread)->syscall;

    syscall->syscall = folded->syscall;
    syscall->number = folded->number;
    if (folded->exit_ns) {
        syscall = &add(steps, EVENT_SYSCALL_EXIT, folded->exit_ns, thread)->syscall;
        syscall->syscall = folded->syscall;
        syscall->result = folded->result;
    }
}

static void unfold_scsi_entry(struct unfolding *steps, const struct folded_scsi_entry *folded,
                              uint32_t thread)
{
    struct scsi_event *entry = &add(steps, EVENT_SCSI_ENTRY, 0, thread)->scsi;

    entry->request = folded->request;
    entry->device = folded->device;
    entry->bio = folded->bio;
    entry->state = folded->state;
    entry->flags = folded->flags;
    if (folded->cdb_ns) {
        struct cdb_event *cdb = &add(steps, EVENT_SCSI_CDB, folded->cdb_ns, 0)->cdb;

        cdb->request = folded->request;
        cdb->words[0] = folded->first_word;
        cdb->words[1] = folded->second_word;
        cdb->length = folded->length;
    }
}

static void describe_scsi_address(struct scsi_event *step,
                                  const struct folded_scsi_dispatch *folded)
{
    step->request = folded->request;
    step->device = folded->device;
    step->host = folded->host;
    step->channel = folded->channel;
    step->target = folded->target;
    step->lun = folded->lun;
    step->state = folded->state;
}

static void unfold_scsi_dispatch(struct unfolding *steps, const struct folded_scsi_dispatch *folded,
                                 uint32_t thread)
{
    struct scsi_event *step = &add(steps, EVENT_SCSI_DISPATCH, 0, thread)->scsi;

    describe_scsi_address(step, folded);
    step->buffer = folded->buffer;
    step->bytes = folded->bytes;
    step->direction = folded->direction;
    step->flags = folded->flags;
    if (folded->done_ns) {
        step = &add(steps, EVENT_SCSI_DONE, folded->done_ns, 0)->scsi;
        describe_scsi_address(step, folded);
        step->flags = COMMAND_HAS_BYTES;
    }
    if (folded->complete_ns) {
        step = &add(steps, EVENT_SCSI_COMPLETE, folded->complete_ns, 0)->scsi;
        step->request = folded->request;
        step->device = folded->device;
        step->good_bytes = folded->bytes;
    }
}

static void unfold_nvme(struct unfolding *steps, const struct event *folded)
{
    struct event *setup = add(steps, EVENT_NVME_SETUP, 0, folded->thread);

    setup->folded_nvme = folded->folded_nvme;
    setup->folded_nvme.complete_ns = 0;
    if (folded->folded_nvme.complete_ns) {
        struct nvme_event *complete =
            &add(steps, EVENT_NVME_COMPLETE, folded->folded_nvme.complete_ns, 0)->nvme;

        complete->request = folded->nvme.request;
        complete->device = folded->nvme.device;
    }
}

size_t event_unfold(const struct event *folded, struct event plain[MAX_UNFOLDED_EVENTS])
{
    struct unfolding steps = {folded, plain, folded->time_ns};

    switch (folded->kind) {
    case EVENT_FOLDED_REQUEST:
        unfold_request(&steps, &folded->folded_request, folded->thread);
        break;
    case EVENT_FOLDED_ISSUE:
        unfold_issue(&steps, &folded->folded_request, folded->thread);
        break;
    case EVENT_FOLDED_CALL:
        unfold_call(&steps, &folded->folded_call, folded->thread);
        break;
    case EVENT_FOLDED_SYSCALL:
        unfold_syscall(&steps, &folded->folded_syscall, folded->thread);
        break;
    case EVENT_FOLDED_SCSI_ENTRY:
        unfold_scsi_entry(&steps, &folded->folded_scsi_entry, folded->thread);
        break;
    case EVENT_FOLDED_SCSI_DISPATCH:
        unfold_scsi_dispatch(&steps, &folded->folded_scsi_dispatch, folded->thread);
        break;
    case EVENT_FOLDED_NVME:
        unfold_nvme(&steps, folded);
        break;
    default:
        *steps.next++ = *folded;
    }
    return (size_t)(steps.next - plain);
}

/* Takes the step's length from what is left, and the step out if that was not enough. */
static void cut(uint32_t *step, uint64_t length_ns, int64_t *left_ns)
{
    *left_ns -= (int64_t)length_ns;
    if (*left_ns <= 0)
        *step = 0;
}

#define CUT(step) cut(&event->step, event->step, &left_ns)

void event_cut_steps(struct event *event, uint64_t end_ns)
{
    int64_t left_ns = (int64_t)(end_ns - event->time_ns);

    switch (event->kind) {
    case EVENT_FOLDED_REQUEST:
    case EVENT_FOLDED_ISSUE:
        CUT(folded_request.insert_ns);
        CUT(folded_request.issue_ns);
        CUT(folded_request.complete_ns);
        break;
    case EVENT_FOLDED_CALL:
        cut(&event->folded_call.leave_ns, wait_step_ns(&event->folded_call), &left_ns);
        CUT(folded_call.exit_ns);
        break;
    case EVENT_FOLDED_SYSCALL:
        CUT(folded_syscall.exit_ns);
        break;
    case EVENT_FOLDED_SCSI_ENTRY:
        CUT(folded_scsi_entry.cdb_ns);
        break;
    case EVENT_FOLDED_SCSI_DISPATCH:
        CUT(folded_scsi_dispatch.done_ns);
        CUT(folded_scsi_dispatch.complete_ns);
        break;
    case EVENT_FOLDED_NVME:
        CUT(folded_nvme.complete_ns);
        break;
    default:
        break;
    }
}
