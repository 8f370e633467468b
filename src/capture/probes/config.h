/* The probes' load-time constants, from the options and from what the kernel has. */
#pragma once

#include "bpf/include/abi.h"
#include "capture/machine/topology.h"
#include "capture/options.h"
#include "capture/probes/kernel_features.h"

/* Fills in what does not depend on the options. */
void config_describe_kernel(struct probe_config *config, struct features *features);

/* `topology` has its marks. */
int config_build(struct probe_config *config, const struct capture_options *options,
                 struct features *features, const struct topology *topology, uint32_t ring_slots,
                 struct error *error);
