#include "import/text/parser.h"

#include <errno.h>
#include <inttypes.h>

#include "import/ftrace/perf_trace.h"
#include "import/text/asides.h"
#include "import/text/causes.h"

struct text_parser *text_parser_new(struct window *window, const struct text_shape *shape)
{
    struct text_parser *parser = xcalloc(1, sizeof(*parser));

    parser->window = parser->timeline.window = window;
    parser->shape = *shape;
    parser->blkparse.filtered = shape->is_filtered;
    parser->order.is_shuffled = shape->is_shuffled;
    return parser;
}

void text_parser_free(struct text_parser *parser)
{
    if (!parser)
        return;
    blkparse_free(&parser->blkparse);
    timeline_free(&parser->timeline);
    function_graph_free(&parser->graph);
    vec_free(&parser->held.text);
    vec_free(&parser->spare.text);
    free(parser);
}

/* Functions and ftrace's system calls have none. Others have lost it to an option or an edge. */
static bool lacks_its_name(const struct text_parser *parser, const struct tracepoint *tracepoint)
{
    struct scan text = tracepoint->text;
    uint32_t device;

    if (tracepoint->style == STYLE_PERF && scan_device(&text, &device))
        return true;
    return !scan_size(scan_word(&text)) ||
           (scan_done(text) && parser->held.last_width == parser->shape.widest);
}

static bool add_tracepoint(struct text_parser *parser, const struct tracepoint *tracepoint)
{
    static const char *const formats[] = {[STYLE_FTRACE] = "ftrace",
                                          [STYLE_TRACE_CMD] = "trace-cmd",
                                          [STYLE_PERF] = "perf",
                                          [STYLE_PERF_TRACE] = "perf"};
    struct scan rest = tracepoint->text;
    uint64_t count;

    if (!scan_size(tracepoint->name) && lacks_its_name(parser, tracepoint))
        return false;
    if (scan_text(&rest, "PERF_RECORD_LOST lost") && scan_decimal(&rest, &count))
        timeline_add_loss(&parser->timeline, tracepoint->cpu, count);
    if ((tracepoint->style == STYLE_PERF_TRACE ? perf_trace_add : timeline_add)(
            &parser->timeline, tracepoint) == VERDICT_MALFORMED)
        return false;
    parser->tracepoints++;
    if (!parser->format)
        parser->format = formats[tracepoint->style];
    return true;
}

static bool add_blkparse(struct text_parser *parser, const struct blkparse_line *line)
{
    if (!blkparse_add(&parser->blkparse, line, parser->window))
        return false;
    if (!parser->format)
        parser->format = "blkparse";
    return true;
}

/* An ellipsis is a gap only between events, so it is added once the later one has come. */
static void close_ellipsis(struct text_parser *parser, uint64_t since_ns)
{
    struct window *window = parser->window;

    parser->ellipsis = false;
    window_gap(window, LOSS_DAMAGE, since_ns, window_input_ns(window), 0, LINES_ARE_MISSING);
}

static bool add_event(struct text_parser *parser, const struct event_line *line)
{
    enum line_place place = line_order_place(&parser->order, line);

    if (place == LINE_REPEATS) {
        parser->timeline.stack_owner = NULL;
        return true;
    }
    if (place == LINE_STARTS_OVER) {
        window_start_over(parser->window, event_line_ns(line));
        blkparse_free(&parser->blkparse);
    }

    uint64_t since_ns = window_input_ns(parser->window);
    uint64_t events = text_parser_events(parser);

    if (!(line->is_blkparse ? add_blkparse(parser, &line->blkparse)
                            : add_tracepoint(parser, &line->tracepoint)))
        return false;
    if (text_parser_events(parser) > events)
        line_order_take(&parser->order, line);
    if (parser->ellipsis && window_input_ns(parser->window) != since_ns)
        close_ellipsis(parser, since_ns);
    return true;
}

/* Returns whether nothing is held any more. */
static bool try_held(struct text_parser *parser)
{
    struct wrapped *held = &parser->held;

    if (!held->lines)
        return true;
    if (!parser->held_is_scanned &&
        !event_line_scan(wrapped_text(held), held->indented, &parser->graph, &parser->held_line))
        return false;
    if (!add_event(parser, &parser->held_line))
        return false;
    parser->wrapped_events += held->lines > 1;
    held->lines = 0;
    return true;
}

static void count_not_understood(struct text_parser *parser, uint64_t number, unsigned lines)
{
    if (!parser->not_understood)
        parser->first_not_understood = number;
    parser->not_understood += lines;
    parser->blkparse.interruptions++;
}

void text_parser_flush(struct text_parser *parser)
{
    struct wrapped *held = &parser->held;

    if (try_held(parser))
        return;
    count_not_understood(parser, held->first_number, held->lines);
    if (!parser->cause_is_event &&
        event_line_scan(wrapped_text(held), held->indented, &parser->graph, &parser->held_line)) {
        parser->cause = cause_of_bad_event(wrapped_text(held), &parser->held_line, held->last_width,
                                           parser->shape.widest);
        parser->cause_line = held->first_number;
        parser->cause_is_event = true;
    }
    held->lines = 0;
}

static void count_stray(struct text_parser *parser, const struct line *line, bool follows_event)
{
    count_not_understood(parser, line->number, 1);
    if (parser->cause)
        return;
    parser->cause = cause_of_stray_line(line);
    if (!parser->cause && follows_event && parser->wrapped_events)
        parser->cause = wrapped_cause;
    parser->cause_line = line->number;
}

/* Whether the line tells of events that are not there. */
static bool read_gap(struct text_parser *parser, struct scan text)
{
    bool is_ellipsis = aside_is_ellipsis(text);
    uint64_t count;
    uint32_t cpu;

    if (!is_ellipsis && !aside_scan_loss(text, &cpu, &count))
        return false;
    text_parser_flush(parser);
    parser->blkparse.interruptions++;
    if (is_ellipsis)
        parser->ellipsis = text_parser_events(parser) > 0;
    else
        timeline_add_loss(&parser->timeline, cpu, count);
    return true;
}

static bool read_aside(struct text_parser *parser, struct scan text)
{
    struct scan function;
    bool is_frame = aside_scan_arrow_frame(text, &function);

    if (!is_frame && *text.next != '#' && !aside_is_furniture(text) &&
        !function_graph_is_switch(text))
        return false;
    text_parser_flush(parser);
    parser->blkparse.interruptions++;
    if (is_frame)
        timeline_add_frame(&parser->timeline, function);
    else if (!aside_scan_overwritten(text, &parser->overwritten))
        function_graph_follow(&parser->graph, text);
    return true;
}

static bool join(struct text_parser *parser, const struct line *line)
{
    struct wrapped *held = &parser->held;
    bool is_full = parser->shape.may_be_cut && held->last_width == parser->shape.widest;

    parser->held_is_scanned = false;
    return is_full && parser->shape.is_cut ? wrapped_add_rest(held, line)
                                           : wrapped_add_words(held, line, is_full);
}

static bool held_goes_on(const struct text_parser *parser, const struct line *line)
{
    const struct wrapped *held = &parser->held;
    struct scan function;

    if (!held->lines)
        return false;
    if (parser->shape.is_cut && held->last_width == parser->shape.widest &&
        (wrapped_text(held).end[-1] == '=' || !aside_scan_arrow_frame(line->text, &function)))
        return true;
    return wrapped_goes_on(held, line);
}

static void read_other(struct text_parser *parser, const struct line *line)
{
    bool follows_event =
        parser->held.lines && line->number == parser->held.first_number + parser->held.lines;
    struct scan function;

    if (read_gap(parser, line->text) || (held_goes_on(parser, line) && join(parser, line)))
        return;
    /* An event that is not valid yet takes whatever may complete it. */
    if (!aside_scan_arrow_frame(line->text, &function) && !try_held(parser) && join(parser, line))
        return;
    if (read_aside(parser, line->text))
        return;
    text_parser_flush(parser);
    if (parser->tracepoints && aside_scan_address_frame(line->text, &function))
        timeline_add_frame(&parser->timeline, function);
    else
        count_stray(parser, line, follows_event);
}

/* The line is scanned where it will be held, so that what was scanned stays valid. */
static bool hold_event(struct text_parser *parser, const struct line *line)
{
    struct event_line scanned;

    wrapped_start(&parser->spare, line);
    if (!event_line_scan(wrapped_text(&parser->spare), line->indented, &parser->graph, &scanned) ||
        has_escaped_lines(line->text))
        return false;
    text_parser_flush(parser);

    struct wrapped emptied = parser->held;

    parser->held = parser->spare;
    parser->spare = emptied;
    parser->held_line = scanned;
    parser->held_is_scanned = true;
    return true;
}

void text_parser_read(struct text_parser *parser, const struct line *line)
{
    /* Some programs make a paragraph of each line, so a blank one ends nothing. */
    if (!scan_size(line->text))
        return;
    if (!hold_event(parser, line))
        read_other(parser, line);
    if (parser->held.lines && is_quoted_printable(line) &&
        (parser->held.lines == 1 || scan_has(line->text, "=3D")))
        window_fail(parser->window, -EINVAL, "line %" PRIu64 " %s", line->number,
                    quoted_printable_cause);
}
