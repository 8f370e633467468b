#include "import/text/event_line.h"

#include "import/ftrace/perf_trace.h"

/* A thread's name may start with '#' too. Names are aligned to the right, comments to the left. */
static bool scan_hash_line(struct scan text, bool indented, struct tracepoint *tracepoint)
{
    return (indented || (scan_size(text) > 1 && !is_blank(text.next[1]))) &&
           tracepoint_scan(text, tracepoint) && tracepoint->comm.next == text.next;
}

bool event_line_scan(struct scan text, bool indented, const struct function_graph *graph,
                     struct event_line *line)
{
    line->is_blkparse = false;
    if (!scan_size(text))
        return false;
    if (*text.next == '#')
        return scan_hash_line(text, indented, &line->tracepoint);
    if (!blkparse_scan_start(text, &line->blkparse)) {
        if (tracepoint_scan(text, &line->tracepoint) || perf_trace_scan(text, &line->tracepoint) ||
            function_graph_scan(graph, text, &line->tracepoint) ||
            tracepoint_scan_logged(text, &line->tracepoint))
            return true;
        if (!blkparse_find_start(text, &line->blkparse))
            return false;
    }
    line->is_blkparse = true;
    return true;
}
