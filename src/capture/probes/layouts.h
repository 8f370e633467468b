/* Offsets into the types of drivers and filesystems, whose modules may load at any time. */
#pragma once

#include "bpf/include/abi.h"
#include "capture/probes/kernel_features.h"

/* Safe while the probes run. */
void layouts_update(struct probe_shared *shared, struct features *features);
