/* The programs of the layers beside storage. */
#pragma once

#include "capture/probes/probe_spec.h"

extern const struct probe_spec system_specs[];
