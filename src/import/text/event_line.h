/* The start of a line that one of the tracers printed for an event. */
#pragma once

#include "import/blktrace/blkparse.h"
#include "import/ftrace/function_graph.h"
#include "import/ftrace/tracepoint.h"

/* It points into the text that it was scanned from. */
struct event_line {
    bool is_blkparse;
    union {
        struct blkparse_line blkparse;
        struct tracepoint tracepoint;
    };
};

/* Whether the text starts as an event does. The rest may be cut, or on the next line. */
bool event_line_scan(struct scan text, bool indented, const struct function_graph *graph,
                     struct event_line *line);

static inline uint64_t event_line_ns(const struct event_line *line)
{
    return line->is_blkparse ? line->blkparse.time_ns : line->tracepoint.time_ns;
}

static inline uint32_t event_line_cpu(const struct event_line *line)
{
    return line->is_blkparse ? line->blkparse.cpu : line->tracepoint.cpu;
}
