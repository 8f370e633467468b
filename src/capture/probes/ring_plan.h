/* How many rings to make, and how large. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ring_plan {
    unsigned count; /* for the CPUs numbered below this */
    uint32_t slots;
};

/* `wanted_bytes` is for each CPU, or zero for the default. Needs the privilege to make maps. */
int ring_plan_make(struct ring_plan *plan, size_t wanted_bytes, struct error *error);

/* The size of one with its header. */
size_t ring_bytes_for(uint32_t slots);

/* One more than the highest number of a CPU that is online. */
unsigned online_cpus_end(void);
