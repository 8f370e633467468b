/* Findings about what failed or hung. One fault shows on many layers, and is told once. */
#pragma once

#include "stats/report.h"

void find_faults(struct report *report);

/* The earlier finding that tells of a fault on this device or beneath it, or NULL. */
struct finding *fault_beneath(const struct report *report, const struct device *device);
