/*
 * The events of SCSI and NVMe commands. As in vocabulary.h, trace files store the numbers, and the
 * header must compile for BPF too.
 */
#pragma once

#include <stdint.h>

/*
 * What takes commands but has no disk gets a number that no block device can have: a SCSI device
 * by a hash of its address, and an NVMe controller by its instance.
 */
#define DISKLESS_SCSI 0x80000000U
#define DISKLESS_NVME 0xc0000000U
#define DISKLESS_MASK 0xc0000000U

static inline uint32_t scsi_device_number(uint32_t host, uint32_t channel, uint32_t target,
                                          uint64_t lun)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15ULL;
    uint64_t hash = (((host * mixer + channel) * mixer + target) * mixer + lun) * mixer;

    return DISKLESS_SCSI | (uint32_t)(hash >> 34);
}

static inline uint32_t nvme_controller_number(uint32_t instance)
{
    return DISKLESS_NVME | (instance & ~DISKLESS_MASK);
}

/* The kernel's enum scsi_device_state. */
enum scsi_state {
    SCSI_STATE_UNKNOWN,
    SCSI_STATE_CREATED,
    SCSI_STATE_RUNNING,
    SCSI_STATE_CANCEL,
    SCSI_STATE_DELETED,
    SCSI_STATE_QUIESCE,
    SCSI_STATE_OFFLINE,
    SCSI_STATE_TRANSPORT_OFFLINE,
    SCSI_STATE_BLOCKED,
    SCSI_STATE_CREATED_BLOCKED,
};

/* One more than the kernel's enum dma_data_direction. */
enum data_direction {
    DIRECTION_UNKNOWN,
    DIRECTION_BOTH,
    DIRECTION_WRITE,
    DIRECTION_READ,
    DIRECTION_NONE,
};

enum command_flag {
    COMMAND_PASSTHROUGH = 1 << 0,
    COMMAND_HAS_SENSE = 1 << 1,
    COMMAND_HAS_BYTES = 1 << 2,  /* other tools' traces lack these two */
    COMMAND_HAS_DWORDS = 1 << 3, /* NVMe: cdw10 to cdw12 */
    COMMAND_NO_ADDRESS = 1 << 4,
};

enum scsi_refusal {
    REFUSAL_HOST_BUSY,
    REFUSAL_DEVICE_BUSY,
    REFUSAL_TARGET_BUSY,
};

/* From what a low-level driver returned. The mid-layer takes any other value as a busy host. */
static inline uint8_t scsi_refusal_of(uint32_t returned)
{
    if (returned == 0x1056)
        return REFUSAL_DEVICE_BUSY;
    return returned == 0x1058 ? REFUSAL_TARGET_BUSY : REFUSAL_HOST_BUSY;
}

enum {
    SCSI_GOOD = 0,
    SCSI_CHECK_CONDITION = 2,
    NVME_STATUS_CODE = 0x7ff, /* with its type */
    NVME_DO_NOT_RETRY = 0x4000,
    NVME_FABRICS_OPCODE = 0x7f,
    CDB_WORDS = 4,
};

struct scsi_result {
    uint8_t status;
    uint8_t host_status;
    uint8_t sense_key; /* these three with COMMAND_HAS_SENSE */
    uint8_t asc;
    uint8_t ascq;
};

struct scsi_event {
    uint64_t request; /* the block layer's token; in an imported trace, one of its own */
    uint64_t lun;
    uint32_t device; /* its disk, if it has one */
    uint32_t host;
    uint32_t channel;
    uint32_t target;
    union {
        uint64_t bio;    /* entry: the request's first */
        uint64_t buffer; /* dispatch: its scatter list */
        struct scsi_result result;
    };
    union {
        uint32_t bytes;      /* dispatch */
        uint32_t residue;    /* done: what was not transferred */
        uint32_t good_bytes; /* complete */
    };
    uint8_t state;     /* enum scsi_state */
    uint8_t direction; /* enum data_direction */
    uint8_t flags;     /* enum command_flag */
    uint8_t refusal;   /* enum scsi_refusal */
};

/* Numbers take no tail in the ring and compress better. The first byte is the first's highest. */
struct cdb_event {
    uint64_t request;
    uint64_t words[CDB_WORDS];
    uint8_t length;
};

struct nvme_event {
    uint64_t request;
    uint32_t device; /* the namespace's disk, or the controller */
    uint32_t nsid;
    uint32_t bytes;
    uint32_t cdw10; /* later words may hold addresses */
    uint32_t cdw11;
    uint32_t cdw12;
    uint16_t queue; /* zero is the admin queue */
    uint16_t command_id;
    uint16_t status;
    uint8_t opcode;
    uint8_t retries;
    uint8_t flags; /* enum command_flag */
};

#ifndef __bpf__

extern const struct names scsi_state_names, data_direction_names, command_flag_names,
    scsi_refusal_names;

#endif
