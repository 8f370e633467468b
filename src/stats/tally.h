/* Totals counted straight from events, cheaply enough to keep while recording. Zeroed is empty. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "event/event.h"

struct amount {
    uint64_t count;
    uint64_t bytes;
};

/* For a bio that was turned away, which is counted when it is queued again. */
static inline void amount_take_back(struct amount *amount, uint64_t bytes)
{
    if (amount->count && amount->bytes >= bytes) {
        amount->count--;
        amount->bytes -= bytes;
    }
}

struct op_tally {
    struct amount queued;
    struct amount completed;
    uint64_t merges;
};

struct tally {
    uint64_t kinds[EVENT_KIND_COUNT];
    struct op_tally ops[OP_COUNT];
    uint64_t lost[LOSS_REASON_COUNT];
};

static inline struct op_tally *tally_op(struct tally *tally, const struct event *event)
{
    return &tally->ops[event->block.op < OP_COUNT ? event->block.op : OP_OTHER];
}

/* An empty write's request also completes, but only the flush that served it was an I/O. */
static inline bool completion_counts(const struct event *event)
{
    return event->kind == EVENT_BLOCK_BIO_COMPLETE ||
           !(event->block.flags & (BLOCK_MORE | BLOCK_EMPTY));
}

static inline void tally_add_folded_completion(struct tally *tally, const struct event *event)
{
    if (event->folded_request.complete_ns) {
        tally->kinds[EVENT_BLOCK_COMPLETE]++;
        tally_op(tally, event)->completed.count++;
        tally_op(tally, event)->completed.bytes += event->folded_request.bytes;
    }
}

static inline void tally_add(struct tally *tally, const struct event *event)
{
    tally->kinds[event->kind]++;
    switch (event->kind) {
    case EVENT_BLOCK_QUEUE:
        tally_op(tally, event)->queued.count++;
        tally_op(tally, event)->queued.bytes += event->block.bytes;
        break;
    case EVENT_BLOCK_BIO_COMPLETE:
        if (event->block.error == -EAGAIN) {
            amount_take_back(&tally_op(tally, event)->queued, event->block.bytes);
            break;
        }
        __attribute__((fallthrough));
    case EVENT_BLOCK_COMPLETE:
        tally_op(tally, event)->completed.count += completion_counts(event);
        tally_op(tally, event)->completed.bytes += event->block.bytes;
        break;
    case EVENT_BLOCK_BACK_MERGE:
    case EVENT_BLOCK_FRONT_MERGE:
    case EVENT_BLOCK_REQUEST_MERGE:
        tally_op(tally, event)->merges++;
        break;
    case EVENT_LOST:
        if (event->lost.reason < LOSS_REASON_COUNT)
            tally->lost[event->lost.reason] += event->lost.count;
        break;
    case EVENT_FOLDED_REQUEST:
        tally->kinds[EVENT_BLOCK_GET_REQUEST]++;
        tally->kinds[EVENT_BLOCK_INSERT] += event->folded_request.insert_ns != 0;
        tally->kinds[EVENT_BLOCK_ISSUE] += event->folded_request.issue_ns != 0;
        tally_add_folded_completion(tally, event);
        break;
    case EVENT_FOLDED_ISSUE:
        tally->kinds[EVENT_BLOCK_ISSUE]++;
        tally_add_folded_completion(tally, event);
        break;
    case EVENT_FOLDED_CALL:
        tally->kinds[EVENT_CALL_ENTER]++;
        tally->kinds[EVENT_WAIT] += event->folded_call.leave_ns != 0;
        tally->kinds[EVENT_CALL_EXIT] += event->folded_call.exit_ns != 0;
        break;
    case EVENT_FOLDED_SYSCALL:
        tally->kinds[EVENT_SYSCALL_ENTER]++;
        tally->kinds[EVENT_SYSCALL_EXIT] += event->folded_syscall.exit_ns != 0;
        break;
    case EVENT_FOLDED_SCSI_ENTRY:
        tally->kinds[EVENT_SCSI_ENTRY]++;
        tally->kinds[EVENT_SCSI_CDB] += event->folded_scsi_entry.cdb_ns != 0;
        break;
    case EVENT_FOLDED_SCSI_DISPATCH:
        tally->kinds[EVENT_SCSI_DISPATCH]++;
        tally->kinds[EVENT_SCSI_DONE] += event->folded_scsi_dispatch.done_ns != 0;
        tally->kinds[EVENT_SCSI_COMPLETE] += event->folded_scsi_dispatch.complete_ns != 0;
        break;
    case EVENT_FOLDED_NVME:
        tally->kinds[EVENT_NVME_SETUP]++;
        tally->kinds[EVENT_NVME_COMPLETE] += event->folded_nvme.complete_ns != 0;
        break;
    default:
        break;
    }
}

/* Those that `events` lists. */
uint64_t tally_events(const struct tally *tally);
uint64_t tally_missed(const struct tally *tally);
