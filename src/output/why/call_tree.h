/* One call as a tree on a timeline: file ranges, bios on each layer, and requests. */
#pragma once

#include <limits.h>

#include "output/format/writer.h"
#include "stats/calls/slowest.h"

/* Where a line hangs. Bit n of `continuing` says that more lines follow at depth n. */
struct branch {
    unsigned depth;
    uint32_t continuing;
};

/* Waiting from `from_ns`, and on the device from `issue_ns`. Each may be NO_TIME. */
struct tree_span {
    uint64_t from_ns; /* NO_TIME for a line without a bar */
    uint64_t issue_ns;
    uint64_t to_ns;
};

/* The texts hold names from the trace, raw: escape them on output. */
struct tree_line {
    struct branch branch;
    struct tree_span span;
    bool is_flush;
    char label[PATH_MAX + 256];
    char trouble[96]; /* "EIO pending", or empty */
};

typedef void tree_visitor(void *context, const struct tree_line *line);

/*
 * Parents first, starting with the call. What has not ended is drawn up to `now_ns`. To come within
 * `max_lines`, the quicker bios are folded, until one is left in each part.
 */
void call_tree_walk(const struct slow_call *slow, uint64_t now_ns, size_t max_lines,
                    tree_visitor *visit, void *context);

void call_tree_print(struct writer *out, const struct slow_call *slow, uint64_t now_ns);
