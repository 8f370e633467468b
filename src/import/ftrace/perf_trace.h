/* The lines of `perf trace`: tracepoints, and system calls in the manner of strace. */
#pragma once

#include "import/ftrace/timeline.h"

/* The tracepoint's time is when the line was printed, and its text all that follows the thread. */
bool perf_trace_scan(struct scan line, struct tracepoint *tracepoint);

enum verdict perf_trace_add(struct timeline *timeline, const struct tracepoint *line);
