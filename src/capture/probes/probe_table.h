/* Every BPF program: when it is wanted, and what its absence costs. */
#pragma once

#include <stddef.h>

#include "base/io/packed.h"
#include "capture/probes/probe_spec.h"

/* Programs are attached in the order given. */
struct probe_object {
    const char *name;
    const struct packed *bytes;
    const struct probe_spec *specs; /* up to one without a program */

    /* For one that needs a module's types: it is loaded once this tracepoint or function exists. */
    const char *module;
    const char *hook;
    uint16_t device_flag; /* it may also wait for a device of this kind */

    const struct packed *direct_bytes; /* a build of it for `direct_reads`, if any */
};

/* The first makes the maps, which the others share. The last has no name. */
extern const struct probe_object probe_objects[];

/* The same for `watch`. */
extern const struct probe_object watch_objects[];
extern const struct probe_spec watch_specs[];
