/* Events as ftrace's function_graph tracer shows them: as comments among the calls. */
#pragma once

#include "base/vec.h"
#include "import/ftrace/tracepoint.h"

/* Without the option funcgraph-proc, only a line at each switch names a CPU's thread. */
struct function_graph {
    VEC(uint32_t) running;
};

bool function_graph_scan(const struct function_graph *graph, struct scan line,
                         struct tracepoint *tracepoint);

/* A function's entry or return, or an interrupt's. */
bool function_graph_is_call(struct scan line);

bool function_graph_is_switch(struct scan line);

/* Takes note of a switch, and passes over any other line. */
void function_graph_follow(struct function_graph *graph, struct scan line);

void function_graph_free(struct function_graph *graph);
