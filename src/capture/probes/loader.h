/* Gets as many of the probes past the kernel's verifier as it will take. */
#pragma once

#include "capture/probes/probes.h"

/* Loads, and attaches nothing. `config` and `features` are borrowed. Close it after a failure. */
int probes_load(struct probes *probes, const struct probe_object *table,
                const struct probe_config *config, struct features *features, unsigned cpus,
                struct error *error);

/* Loads the objects whose module or device has come. One that fails costs only its own probes. */
void probes_load_due(struct probes *probes);
