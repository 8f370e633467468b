/*
 * Options turn each column on or off, and only the time is needed:
 *
 *     11.900671 |   1)   app-195   |  d.h1. |  + 20.000 us |  (the event, in a C comment)
 */
#include "import/ftrace/function_graph.h"

#include "import/join/window.h"

static bool scan_cpu(struct scan *text, uint32_t *cpu)
{
    struct scan rest = *text;

    if (!scan_u32(&rest, cpu) || *cpu >= MAX_IMPORTED_CPUS || !scan_text(&rest, ")"))
        return false;
    *text = rest;
    return true;
}

/* "app-195" */
static bool scan_task(struct scan column, struct scan *comm, uint32_t *thread)
{
    scan_trim(&column);

    const char *dash = memrchr(column.next, '-', scan_size(column));
    struct scan number = {dash ? dash + 1 : column.end, column.end};

    *comm = (struct scan){column.next, dash ? dash : column.next};
    return scan_u32(&number, thread) && scan_done(number);
}

bool function_graph_scan(const struct function_graph *graph, struct scan line,
                         struct tracepoint *tracepoint)
{
    struct scan columns, column, comm;
    uint32_t thread;

    *tracepoint = (struct tracepoint){.comm = {line.next, line.next}};
    if (!scan_until(&line, "/*", &columns) || !scan_until(&columns, "|", &column))
        return false;
    column = scan_last_word(&column);
    if (!scan_seconds(&column, &tracepoint->time_ns))
        return false;
    if (!scan_cpu(&columns, &tracepoint->cpu))
        tracepoint->cpu = 0;
    else if (tracepoint->cpu < graph->running.count)
        tracepoint->thread = graph->running.items[tracepoint->cpu];
    while (scan_until(&columns, "|", &column)) {
        if (scan_task(column, &comm, &thread)) {
            tracepoint->comm = comm;
            tracepoint->thread = thread;
        } else {
            scan_trim(&column);
            tracepoint_scan_flags(column, tracepoint);
        }
    }
    /* After a call, the comment is its name or its result. */
    if (!scan_done(columns))
        return false;
    if (scan_size(line) >= 2 && memcmp(line.end - 2, "*/", 2) == 0)
        line.end -= 2;
    scan_trim(&line);
    tracepoint_scan_event(line, tracepoint);
    return true;
}

bool function_graph_is_call(struct scan line)
{
    const char *bar = memrchr(line.next, '|', scan_size(line));
    struct scan call = {bar ? bar + 1 : line.next, line.end};

    if (!bar)
        return false;
    if (scan_done(call))
        return scan_has(line, "=====");
    return scan_text(&call, "}") ||
           (!scan_text(&call, "/*") && (scan_has(call, ") {") || scan_has(call, ");")));
}

/* "1)  bash-159  =>  app-195" */
static bool scan_switch(struct scan line, uint32_t *cpu, uint32_t *thread)
{
    struct scan comm;

    struct scan before;

    if (!scan_until(&line, ") ", &before))
        return false;
    before = scan_last_word(&before);
    return scan_u32(&before, cpu) && *cpu < MAX_IMPORTED_CPUS && scan_until(&line, "=>", NULL) &&
           scan_task(line, &comm, thread);
}

bool function_graph_is_switch(struct scan line)
{
    uint32_t cpu, thread;

    return scan_switch(line, &cpu, &thread);
}

void function_graph_follow(struct function_graph *graph, struct scan line)
{
    uint32_t cpu, thread;

    if (!scan_switch(line, &cpu, &thread))
        return;
    while (graph->running.count <= cpu)
        vec_push(&graph->running, 0);
    graph->running.items[cpu] = thread;
}

void function_graph_free(struct function_graph *graph)
{
    vec_free(&graph->running);
}
