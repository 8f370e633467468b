/* What to try about a wait in a device's queue, or on the device. */
#pragma once

#include "explain/reason.h"

#define COMMANDS_ADVICE "'iotrail commands --errors' lists the commands that went wrong."

#define TIMEOUT_ADVICE                                                                         \
    "The device or its path stopped answering. Look for resets in the kernel log, and at the " \
    "cables, the fabric and the firmware."

extern const struct advice shared_device_advice[];

/* Whether its scheduler obeys I/O priorities. */
bool device_has_priorities(const struct model *model, const struct device *device);
