/* A BPF program: when it is wanted, and what its absence costs. */
#pragma once

#include "event/event.h"

struct probe_spec {
    const char *program;
    enum event_kind kind;    /* it is wanted if events of this kind are */
    const char *cost;        /* NULL if tracing is pointless without it */
    const char *module;      /* where its hook may be; it is no fault if that is not loaded */
    const char *alternative; /* the hook that does its job on other kernels */
    uint32_t unless_layers;  /* with any of these, another program does its job */
};
