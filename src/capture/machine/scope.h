/* From the devices that the user named to all those that must be recorded. */
#pragma once

#include "bpf/include/abi.h"
#include "capture/machine/topology.h"

/* Adds the devices that a path, name, major:minor or mount point stands for. */
int scope_resolve(const struct topology *topology, const char *name, device_numbers *chosen,
                  struct error *error);

/*
 * Sets `uses` throughout, and DEVICE_CHOSEN. Calls are recorded on the chosen devices and those
 * above. Evidence is kept for the disks beneath them, and for all else on those disks.
 */
void scope_mark(struct topology *topology, const device_numbers *chosen);

/* Gives the probes the marks. Safe while they run. */
int scope_publish(const struct topology *topology, struct probe_shared *shared,
                  struct error *error);
