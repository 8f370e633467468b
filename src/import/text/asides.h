/* The lines that tracers, and people who paste a trace, put around its events. */
#pragma once

#include "import/input/scan.h"

/* "...", "[snip]" and the like. */
bool aside_is_ellipsis(struct scan line);

/* Headers, summaries, rules and fences. */
bool aside_is_furniture(struct scan line);

/* `count` is zero when the tracer does not say how many events `cpu` dropped. */
bool aside_scan_loss(struct scan line, uint32_t *cpu, uint64_t *count);

/* ftrace's header tells how many events it overwrote. */
bool aside_scan_overwritten(struct scan line, uint64_t *count);

/* A line of ftrace's stacks. */
bool aside_scan_arrow_frame(struct scan line, struct scan *function);

/* A line of perf's stacks. `function` is empty where it has only an address. */
bool aside_scan_address_frame(struct scan line, struct scan *function);
