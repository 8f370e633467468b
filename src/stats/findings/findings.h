/* The few things that matter most in a trace. A healthy one has none. */
#pragma once

#include "stats/report.h"

/* Fills in the findings of a finished report: what is broken, then who lost the most time. */
void findings_gather(struct report *report);
