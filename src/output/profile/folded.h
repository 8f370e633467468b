/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#pragma once

#include "output/format/writer.h"
#include "stats/calls/flames.h"

/* "postgres;main;XLogFlush;fdatasync;journal.ext4_commit;backup 1200", in nanoseconds. */
void folded_write(struct writer *out, const struct flames *flames);
