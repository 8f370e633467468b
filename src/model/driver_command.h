/* A SCSI or NVMe command, with every attempt at it. */
#pragma once

#include "base/list.h"
#include "event/protocols/scsi.h"
#include "model/entities.h"

enum protocol {
    PROTOCOL_SCSI,
    PROTOCOL_NVME,
};

enum attempt_end {
    ATTEMPT_OPEN,
    ATTEMPT_DONE,
    ATTEMPT_REFUSED,
    ATTEMPT_TIMED_OUT,
    ATTEMPT_WITHDRAWN, /* requeued before the device answered */
};

struct attempt {
    uint64_t dispatch_ns; /* or NO_TIME */
    uint64_t end_ns;      /* NO_TIME while open */
    uint8_t end;          /* enum attempt_end */
    uint8_t refusal;      /* enum scsi_refusal */
    bool has_sense;
    struct scsi_result scsi;
    uint16_t nvme_status;
};

#define NO_BYTES UINT32_MAX

enum {
    MAX_ATTEMPTS = 64
};

struct driver_command {
    uint64_t id;    /* zero while only the block layer has seen it */
    uint64_t io_id; /* or zero */
    struct device *device;
    struct thread *sender; /* at the top of the stack; or NULL */
    uint8_t protocol;
    uint8_t completion; /* enum completion */
    bool inferred;
    bool is_passthrough;
    uint8_t direction; /* enum data_direction; SCSI only */
    uint32_t bytes;    /* these three may be NO_BYTES */
    uint32_t residue;
    uint32_t good_bytes;

    uint64_t first_ns; /* of its first listed event */
    uint64_t entry_ns;
    uint64_t complete_ns;

    /* Beyond MAX_ATTEMPTS, each takes the place of the last, and the counts go on. */
    struct attempt *attempts;
    uint32_t attempt_count;
    uint32_t retries;
    uint32_t timeouts;
    uint32_t refusals;
    uint32_t recoveries; /* runs of the error handler that it was part of */

    bool has_address; /* for NVMe, all of `setup` */
    union {
        struct {
            uint64_t lun;
            uint64_t buffer;
            uint32_t host;
            uint32_t channel;
            uint32_t target;
            uint8_t entry_state; /* enum scsi_state */
            uint8_t state;
        } scsi;
        struct nvme_event setup;
    };
    struct cdb cdb;

    struct driver_command *earlier; /* the one that carried the bytes before, of the same request */
    struct io *io;                  /* or NULL; only until its observers have been told */

    /* The model's own */
    uint64_t token;
    uint64_t sent_ns;
    uint32_t references;
    bool spans_gap;
    struct list_node open;
    struct attempt only_attempt;
};

struct driver_command *driver_command_hold(struct driver_command *command);

/* Accepts NULL. */
void driver_command_release(struct driver_command *command);

static inline struct attempt *last_attempt(const struct driver_command *command)
{
    return command->attempt_count ? &command->attempts[command->attempt_count - 1] : NULL;
}

static inline bool attempt_is_good(const struct attempt *attempt)
{
    return attempt->end == ATTEMPT_DONE && attempt->scsi.status == SCSI_GOOD &&
           !attempt->scsi.host_status && !attempt->nvme_status;
}

/* Whether the mid-layer fails a command at once for a device in this state. */
static inline bool scsi_state_rejects(enum scsi_state state)
{
    return state == SCSI_STATE_CANCEL || state == SCSI_STATE_DELETED ||
           state == SCSI_STATE_OFFLINE || state == SCSI_STATE_TRANSPORT_OFFLINE;
}
