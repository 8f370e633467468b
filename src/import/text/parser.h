/* Turns lines of text into events, and keeps count of the lines that are none. */
#pragma once

#include "import/ftrace/timeline.h"
#include "import/text/order.h"
#include "import/text/wrapped.h"

/* What the first lines show about all of them. */
struct text_shape {
    size_t widest;    /* of the events' lines and their parts */
    bool may_be_cut;  /* most wrapped lines are broken just there */
    bool is_cut;      /* and in the middle of words, as a terminal does */
    bool is_shuffled; /* the lines are in no order of time */
    bool is_filtered; /* blkparse's lines were left out on purpose */
};

struct text_parser {
    struct window *window;
    struct text_shape shape;
    struct blkparse blkparse;
    struct timeline timeline;
    struct function_graph graph;
    struct line_order order;
    const char *format; /* NULL before the first event */

    /* An event is held until the next line shows whether it goes on. */
    struct wrapped held;
    struct event_line held_line;
    bool held_is_scanned;
    struct wrapped spare;

    uint64_t tracepoints;
    uint64_t wrapped_events;
    uint64_t overwritten;
    uint64_t not_understood;
    uint64_t first_not_understood;
    const char *cause; /* of the first line that shows one */
    uint64_t cause_line;
    bool cause_is_event; /* that line starts as an event, which makes it the better witness */
    bool ellipsis;       /* one has come since the latest event */
};

struct text_parser *text_parser_new(struct window *window, const struct text_shape *shape);
void text_parser_free(struct text_parser *parser);

void text_parser_read(struct text_parser *parser, const struct line *line);

/* After the last line. */
void text_parser_flush(struct text_parser *parser);

static inline uint64_t text_parser_events(const struct text_parser *parser)
{
    return parser->blkparse.events + parser->timeline.events;
}
