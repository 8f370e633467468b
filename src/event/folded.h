/*
 * A *folded* event is a plain one to which the probes added later events of the same call, request
 * or command on the same CPU, as these *steps* differed from it in little but their time. It keeps
 * the plain one's layout, with the steps in fields that were zero. The header must compile for BPF.
 *
 * A step's `_ns` counts from the step before that is there, or from the event. Zero is no step.
 */
#pragma once

#include <stdint.h>

enum {
    FOLD_SPAN_NS = 4000000, /* no step is later than this after its event */
};

/* Over the block_event of a get_request, or that of an issue with only its completion as a step. */
struct folded_request {
    uint64_t bio;
    uint64_t sector;
    uint32_t bytes;
    uint32_t device;
    uint16_t flags;
    uint8_t op;
    uint8_t priority; /* of the insert */
    uint32_t insert_ns;
    uint64_t request;
    uint32_t issue_ns;
    uint32_t complete_ns; /* whole, and without an error */
};

/* Over the call_event of a system call's entry. */
struct folded_call {
    uint64_t file;
    uint32_t asleep_ns;
    uint32_t runnable_ns;
    uint64_t offset;
    uint32_t bytes;
    uint32_t waker;
    uint32_t leave_ns; /* the start of a wait, whose event comes when the thread runs again */
    uint32_t exit_ns;  /* with `bytes` as its result, and every switch seen */
    uint8_t call;
    uint8_t api;
    uint16_t flags;
    uint16_t waker_cpu;
    uint8_t wait_flags;
};

/* Over the syscall_event of an entry. */
struct folded_syscall {
    int64_t result;
    uint32_t number;
    uint16_t syscall;
    uint32_t exit_ns;
};

/* Over the scsi_event of an entry that has no address. */
struct folded_scsi_entry {
    uint64_t request;
    uint64_t first_word; /* of the CDB */
    uint32_t device;
    uint32_t cdb_ns;
    uint64_t second_word;
    uint64_t bio;
    uint32_t unused;
    uint8_t state;
    uint8_t length;
    uint8_t flags;
};

/* Over the scsi_event of a dispatch. Both steps have a good status, and all of the bytes. */
struct folded_scsi_dispatch {
    uint64_t request;
    uint32_t lun;
    uint32_t done_ns;
    uint32_t device;
    uint32_t host;
    uint32_t complete_ns;
    uint32_t target;
    uint64_t buffer;
    uint32_t bytes;
    uint8_t state;
    uint8_t direction;
    uint8_t flags;
    uint8_t channel;
};

/* Over the nvme_event of a setup. */
struct folded_nvme {
    uint8_t setup[44];
    uint32_t complete_ns; /* with a good status, at the first try */
};
