/* Tells a new event from a repeated line, and from the start of another recording. */
#pragma once

#include "import/text/event_line.h"

enum {
    RECENT_LINES = 1024,
    CLOCK_SLOTS = 1024,
};

struct line_mark {
    uint64_t key;
    uint64_t time_ns;
};

/* A zeroed one is ready. */
struct line_order {
    bool is_shuffled; /* time going back then means nothing */
    uint64_t part;    /* how often time has started over */
    uint64_t lines;   /* taken in this part */
    uint64_t latest_ns;
    uint64_t repeats;
    bool in_repeat; /* the line before was one of a repeated run */
    struct line_mark first;
    struct line_mark recent[RECENT_LINES]; /* by what they say */
    struct line_mark clocks[CLOCK_SLOTS];  /* the latest of a CPU, a device or a kind of event */
};

enum line_place {
    LINE_FOLLOWS,
    LINE_REPEATS,
    LINE_STARTS_OVER,
};

/* Counts a repeat. Any other line is remembered only by line_order_take(). */
enum line_place line_order_place(struct line_order *order, const struct event_line *line);

void line_order_take(struct line_order *order, const struct event_line *line);
