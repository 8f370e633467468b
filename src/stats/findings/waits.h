/* Findings from the profile: which application lost time, and behind whom. */
#pragma once

#include "stats/report.h"

void find_stuck_calls(struct report *report);

/* Those that waited for others, or else those that were held by their own load or limit. */
void find_waits(struct report *report, bool self_inflicted);
