/* Totals that the kernel keeps for us, read on demand. Nothing is sent for each I/O. */
#pragma once

#include "base/error.h"
#include "event/summary.h"

struct summary_options {
    const char *const *devices; /* borrowed: a path, name, major:minor or mount point */
    size_t device_count;
    uint64_t max_series; /* by device and operation, and as many again by cgroup */
    bool by_cgroup;
    bool device_time; /* also time each request from its issue */
    bool stacked;     /* also count the devices that have no requests */
};

struct summary;

/* On success the probes are attached. */
int summary_open(const struct summary_options *options, struct summary **summary,
                 struct error *error);
void summary_close(struct summary *summary);

/* Call it every second or so: it names new devices and cgroups before they are gone again. */
int summary_tend(struct summary *summary, struct error *error);

/* The snapshot is borrowed until the next call of either. */
int summary_read(struct summary *summary, struct summary_snapshot *snapshot, struct error *error);
