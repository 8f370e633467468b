/* Reading NVMe's commands and statuses. */
#pragma once

#include "event/driver.h"
#include "event/protocols/codes.h"

enum {
    NVME_WRITE_FAULT = 0x280,
    NVME_READ_ERROR = 0x281,
};

/* Opcodes bear the kernel's names, without their prefix. A status is within NVME_STATUS_CODE. */
extern const struct codes nvme_io_opcodes, nvme_admin_opcodes, nvme_statuses;

struct block_range nvme_range(const struct nvme_event *setup);

/* An opcode's two lowest bits say which way its data goes. */
static inline enum data_direction nvme_direction(uint8_t opcode)
{
    if (opcode == NVME_FABRICS_OPCODE)
        return DIRECTION_UNKNOWN;
    if (opcode & 1)
        return opcode & 2 ? DIRECTION_BOTH : DIRECTION_WRITE;
    return opcode & 2 ? DIRECTION_READ : DIRECTION_NONE;
}
