/* What else differs between two traces: the load, and the machine's settings. */
#pragma once

#include "stats/compare/comparison.h"

/* Once the calls and I/Os are paired up. */
void find_load_changes(struct comparison *comparison);
void find_setting_changes(struct comparison *comparison);
