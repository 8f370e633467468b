/* A line of ftrace, `trace-cmd report` or `perf script`, which differ only before the event's text.
 */
#pragma once

#include "import/input/scan.h"

enum tracepoint_style {
    STYLE_FTRACE,
    STYLE_TRACE_CMD,
    STYLE_PERF,
};

enum run_context {
    CONTEXT_UNKNOWN,
    CONTEXT_TASK,
    CONTEXT_INTERRUPT,
};

struct tracepoint {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t process; /* zero when the line does not say */
    uint32_t cpu;
    enum tracepoint_style style;
    enum run_context context;
    bool time_has_no_unit; /* taken as nanoseconds */
    struct scan comm;
    struct scan name; /* without its system; empty where the text has no "name:" */
    struct scan text;
};

bool tracepoint_scan(struct scan line, struct tracepoint *tracepoint);
