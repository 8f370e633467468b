/* What a SCSI or NVMe command was, and what became of it. */
#pragma once

#include "model/activity.h"

/* A command_type is one of these, with the opcode or operation in its lower half. */
enum {
    COMMAND_SET_UNKNOWN,
    COMMAND_SET_SCSI = 1 << 16,
    COMMAND_SET_NVME_IO = 2 << 16,
    COMMAND_SET_NVME_ADMIN = 3 << 16,
};

/* Commands that have the same one have the same name. */
typedef uint32_t command_type;

command_type command_type_of(const struct driver_command *command);

struct block_range command_range(const struct driver_command *command);
enum data_direction command_direction(const struct driver_command *command);

/* Whether it is over, and did not do what was asked. */
bool command_failed(const struct driver_command *command);

/* Whether only some of its bytes were good. For a passthrough command that is usual. */
bool command_fell_short(const struct driver_command *command);

bool attempt_met_bad_medium(const struct attempt *attempt);

/* From its first event to its last, which for a pending one is `now_ns`. May be NO_TIME. */
uint64_t command_latency_ns(const struct driver_command *command, uint64_t now_ns);

/* Whether it was failed without an attempt. */
bool command_was_rejected(const struct driver_command *command);
