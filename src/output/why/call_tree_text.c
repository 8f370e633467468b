/* Draws a call's tree on a terminal. */
#include "output/format/terminal.h"
#include "output/why/call_tree.h"

enum {
    TIMELINE_WIDTH = 16,
    MAX_TREE_LINES = 48,
};

struct drawing {
    struct writer *out;
    uint64_t start_ns;
    uint64_t length_ns; /* of the timeline */
};

static unsigned timeline_cell(const struct drawing *drawing, uint64_t time_ns)
{
    double share = time_ns > drawing->start_ns
                       ? (double)(time_ns - drawing->start_ns) / (double)drawing->length_ns
                       : 0;

    return (unsigned)MIN(share * TIMELINE_WIDTH, TIMELINE_WIDTH - 1);
}

static void print_timeline(const struct drawing *drawing, struct tree_span span)
{
    struct writer *out = drawing->out;
    unsigned first = timeline_cell(drawing, span.from_ns);
    unsigned issued =
        span.issue_ns == NO_TIME ? TIMELINE_WIDTH : timeline_cell(drawing, span.issue_ns);
    unsigned last = timeline_cell(drawing, span.to_ns);

    for (unsigned cell = 0; cell < TIMELINE_WIDTH; cell++) {
        if (cell < first || cell > last)
            write_literal(out, out->unicode ? "·" : ".");
        else if (cell < issued)
            write_literal(out, out->unicode ? "░" : "-");
        else
            write_literal(out, out->unicode ? "█" : "#");
    }
}

static void print_branch(struct writer *out, struct branch branch)
{
    static const char *const pieces[2][4] = {{"  ", "| ", "`-", "|-"}, {"  ", "│ ", "└ ", "├ "}};

    for (unsigned depth = 1; depth <= branch.depth; depth++)
        write_literal(
            out,
            pieces[out->unicode][2 * (depth == branch.depth) + (branch.continuing >> depth & 1)]);
}

static void print_times(const struct drawing *drawing, struct tree_span span)
{
    uint64_t start_ns = drawing->start_ns;
    bool early = span.from_ns < start_ns;
    struct short_text offset =
        format_duration(early ? start_ns - span.from_ns : span.from_ns - start_ns);

    print(drawing->out, "%*s%s %9s  ", (int)MAX(10 - (int)strlen(offset.text), 1),
          early ? "-" : "+", offset.text, format_duration(span.to_ns - span.from_ns).text);
}

static void print_tree_line(void *context, const struct tree_line *line)
{
    const struct drawing *drawing = context;
    struct writer *out = drawing->out;

    if (line->span.from_ns == NO_TIME) {
        write_spaces(out, 20 + TIMELINE_WIDTH + 2);
    } else {
        print_times(drawing, line->span);
        print_timeline(drawing, line->span);
    }
    write_spaces(out, 2);
    print_branch(out, line->branch);
    if (line->branch.depth)
        print(out, "%s", line->label);
    else
        print_styled(out, STYLE_BOLD, "%s", line->label);
    if (line->trouble[0])
        print_styled(out, STYLE_BAD, " %s", line->trouble);
    write_char(out, '\n');
}

static uint64_t last_moment(const struct slow_call *slow, uint64_t now_ns)
{
    uint64_t last_ns = slow->call->end_ns;

    vec_for_each (bio, &slow->later)
        last_ns = MAX(last_ns, MIN((*bio)->complete_ns, now_ns));
    return last_ns;
}

void call_tree_print(struct writer *out, const struct slow_call *slow, uint64_t now_ns)
{
    const struct call *call = slow->call;
    struct drawing drawing = {out, call->start_ns,
                              MAX(last_moment(slow, now_ns) - call->start_ns, 1)};

    write_char(out, '\n');
    if (!call->bios.count && !slow->explanation.awaited_count && !slow->later.count) {
        print_line(out, "    The trace ties no block I/O to this call.");
        return;
    }
    write_style(out, STYLE_DIM);
    print(out, "%10s %9s  ", "START", "TOOK");
    write_literal(out, out->unicode ? "░ waiting, █ on the device" : "- waiting, # on the device");
    write_style(out, STYLE_PLAIN);
    write_char(out, '\n');
    call_tree_walk(slow, now_ns, MAX_TREE_LINES, print_tree_line, &drawing);
}
