/* Turns --cgroup and --container into the ids of the cgroups that the probes select. */
#pragma once

#include "bpf/include/abi.h"
#include "capture/machine/topology.h"
#include "event/task_options.h"

int cgroup_choice_resolve(struct probe_config *config, const struct task_options *options,
                          const struct topology *topology, struct error *error);
