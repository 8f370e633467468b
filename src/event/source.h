/* Where events come from: the kernel, a trace file, or another tool's trace. */
#pragma once

#include <string.h>

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "event/event.h"

struct trace_info {
    char format[24]; /* "iotrail", "blktrace", ... */
    char host[65];   /* empty when not known */
    char kernel[65];
    uint64_t started_ns; /* the wall clock at time zero, since the epoch; zero when not known */
    uint32_t layers;     /* LAYER_BITs of what was recorded */
    uint32_t actions;    /* ACTION_BITs */
    uint32_t cpus;
    bool devices_chosen; /* recorded with -d: see DEVICE_CHOSEN */
    bool tasks_chosen;   /* recorded for some processes: see TASK_SELECTED */
    bool links_inferred; /* tokens were made by matching sectors, not read from the kernel */
    bool is_folded;      /* it may have the kinds of folded.h, and is fit only to be stored */
    uint64_t from_ns;    /* an excerpt's window, outside which it has only evidence; or zeros */
    uint64_t to_ns;
};

static inline bool trace_has_host(const struct trace_info *info)
{
    return info->host[0] && strcmp(info->host, "(none)") != 0; /* the kernel's word for no name */
}

/* Borrowed until the next read. Times never decrease, within a batch or between them. */
struct event_batch {
    const struct event *events;
    size_t count;
};

enum source_status {
    SOURCE_END,
    SOURCE_EVENTS,
    SOURCE_IDLE, /* a live source has caught up: the moment to flush output and check for a stop */
};

struct source {
    struct trace_info info;

    /* Returns an enum source_status or a negative errno. Damage is an EVENT_LOST, not an error. */
    int (*read)(struct source *source, struct event_batch *batch, struct error *error);

    /* The share read so far, from 0 to 1. NULL where the length is not known. */
    double (*progress)(const struct source *source);

    void (*close)(struct source *source);
};

static inline void source_close(struct source *source)
{
    if (source)
        source->close(source);
}
