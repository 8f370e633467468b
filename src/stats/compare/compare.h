/* Pairs up two traces' calls and I/Os, and judges each pair. */
#pragma once

#include "stats/compare/comparison.h"

/* False if they have nothing in common. Free it either way. `least` is as LEAST_CHANGE. */
bool comparison_make(struct comparison *comparison, const struct digest digests[SIDE_COUNT],
                     double least);
void comparison_free(struct comparison *comparison);
