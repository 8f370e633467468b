/* One call as a tree on a timeline: file ranges, bios on each layer, and requests. */
#pragma once

#include "analysis/slowest.h"
#include "output/writer.h"

/* What has not ended is drawn up to `now_ns`. */
void call_tree_print(struct writer *out, const struct slow_call *slow, uint64_t now_ns);
