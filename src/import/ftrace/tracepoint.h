/* A line of ftrace, `trace-cmd report` or `perf script`, which differ only before the event's text.
 */
#pragma once

#include "import/input/scan.h"

enum tracepoint_style {
    STYLE_FTRACE,
    STYLE_TRACE_CMD,
    STYLE_PERF,
    STYLE_PERF_TRACE,
};

enum run_context {
    CONTEXT_UNKNOWN,
    CONTEXT_TASK,
    CONTEXT_INTERRUPT,
};

struct tracepoint {
    uint64_t time_ns;
    uint64_t duration_ns; /* of a call that `perf trace` shows whole */
    uint32_t thread;
    uint32_t process; /* zero when the line does not say */
    uint32_t cpu;
    enum tracepoint_style style;
    enum run_context context;
    bool time_has_no_unit; /* taken as nanoseconds */
    bool has_no_thread;
    struct scan comm;
    struct scan name; /* without its system; empty where the text has no "name:" */
    struct scan text;
};

bool tracepoint_scan(struct scan line, struct tracepoint *tracepoint);

/* As the kernel's log has it with tp_printk: "[   17.899936] block_plug: ...". */
bool tracepoint_scan_logged(struct scan line, struct tracepoint *tracepoint);

/* For other layouts: "d.h1.", and all from the event's name on. */
bool tracepoint_scan_flags(struct scan flags, struct tracepoint *tracepoint);
void tracepoint_scan_event(struct scan text, struct tracepoint *tracepoint);
