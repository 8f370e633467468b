/* The totals that end a live view or a recording. */
#pragma once

#include "output/format/writer.h"
#include "stats/tally.h"

/* `actions` are the ACTION_BITs that were recorded. */
void totals_print(struct writer *out, const struct tally *tally, uint32_t actions);
