/* A BPF program: when it is wanted, and what its absence costs. */
#pragma once

#include <stdbool.h>

#include "event/event.h"

struct probe_spec {
    const char *program;
    enum event_kind kind;    /* it is wanted if events of this kind are */
    const char *cost;        /* NULL only for those that follow an I/O from queue to end */
    const char *module;      /* where its hook may be; it is no fault if that is not loaded */
    const char *alternative; /* the hook that does its job on other kernels */
    uint32_t unless_layers;  /* with any of these, another program does its job */
    const char *needs;       /* an earlier program without which this one's events would mislead */
    const char *plainer; /* the next program, which stands in if the verifier refuses this one */
    bool is_stand_in;
    bool on_demand;  /* it is run by capture, and attached to nothing */
    bool goes_first; /* it must run before the other programs on its hook */
};
