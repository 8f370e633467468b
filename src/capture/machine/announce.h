/* Puts the devices, the mounts, the cgroups and the kernel's counters into the trace. */
#pragma once

#include "capture/drain/disk_audit.h"
#include "capture/drain/notes.h"
#include "capture/machine/topology.h"

/* Those that are in use and differ from `before`. */
void announce_changes(struct notes *notes, uint64_t time_ns, const struct topology *before,
                      const struct topology *now);

void announce_counters(struct notes *notes, uint64_t time_ns, const struct topology *topology,
                       struct disk_audit *audit);

/* With its container's names, if it has any. */
void announce_cgroup(struct notes *notes, uint64_t time_ns, uint32_t id, const char *path);
