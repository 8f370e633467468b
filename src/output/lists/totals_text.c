#include "output/lists/totals_text.h"

#include "output/format/terminal.h"

static void print_amount(struct writer *out, bool recorded, const struct amount *amount)
{
    if (recorded)
        print(out, " %11s %10s", format_count(amount->count).text, format_size(amount->bytes).text);
    else
        print(out, " %11s %10s", "-", "-");
}

static void print_row(struct writer *out, const char *label, const struct op_tally *op,
                      uint32_t actions)
{
    bool merges_recorded = actions & (ACTION_BIT('M') | ACTION_BIT('F'));

    print(out, "%-8s", label);
    print_amount(out, actions & ACTION_BIT('Q'), &op->queued);
    print_amount(out, actions & ACTION_BIT('C'), &op->completed);
    print_line(out, " %11s", merges_recorded ? format_count(op->merges).text : "-");
}

void totals_print(struct writer *out, const struct tally *tally, uint32_t actions)
{
    print_styled(out, STYLE_DIM, "%-8s %11s %10s %11s %10s %11s", "Totals", "queued", "bytes",
                 "completed", "bytes", "merged");
    write_char(out, '\n');
    print_row(out, "Reads", &tally->ops[OP_READ], actions);
    print_row(out, "Writes", &tally->ops[OP_WRITE], actions);
    if (tally->ops[OP_FLUSH].queued.count || tally->ops[OP_FLUSH].completed.count)
        print_row(out, "Flushes", &tally->ops[OP_FLUSH], actions);
    if (tally->ops[OP_DISCARD].queued.count || tally->ops[OP_DISCARD].completed.count)
        print_row(out, "Discards", &tally->ops[OP_DISCARD], actions);
    print_line(out, "%s, %s missed", format_counted(tally_events(tally), "event", "events").text,
               format_count(tally_missed(tally)).text);
}
