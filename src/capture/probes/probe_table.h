/* Every BPF program: when it is wanted, and what its absence costs. */
#pragma once

#include <stddef.h>

#include "event/event.h"

struct probe_spec {
    const char *program;
    enum event_kind kind;    /* it is wanted if events of this kind are */
    const char *cost;        /* NULL if tracing is pointless without it */
    const char *module;      /* where its hook may be; it is no fault if that is not loaded */
    const char *alternative; /* the hook that does its job on other kernels */
    uint32_t unless_layers;  /* with any of these, another program does its job */
};

/* Programs are attached in the order given. Those not listed are loaded, and run on demand. */
struct probe_object {
    const char *name;
    const void *(*bytes)(size_t *size);
    const struct probe_spec *specs; /* up to one without a program */

    /* For one that needs a module's types: it is loaded once this tracepoint or function exists. */
    const char *module;
    const char *hook;
    uint16_t device_flag; /* it may also wait for a device of this kind */

    const void *(*direct_bytes)(size_t *size); /* a build of it for `direct_reads`, if any */
};

/* The first makes the maps, which the others share. The last has no name. */
extern const struct probe_object probe_objects[];
