#include "output/why/call_text.h"

#include <inttypes.h>

#include "explain/phrases.h"
#include "output/format/fields/io_rows.h"
#include "output/format/terminal.h"
#include "select/call_outcome.h"

enum {
    INDENT = 4,
    LABELLED_COLUMN = 11,
    BAR_WIDTH = 20,
    NOTE_COLUMN = 53,
    NEGLIGIBLE_DIVISOR = 1000, /* a stage with less than this part of the call is left out */
};

static const struct {
    const char *title;
    enum style style;
} groups[GROUP_COUNT] = {
    [GROUP_ABOVE_BLOCK] = {"above the block layer", STYLE_ABOVE_BLOCK},
    [GROUP_BLOCK_QUEUE] = {"in the block queue", STYLE_QUEUE},
    [GROUP_DEVICE] = {"on the device", STYLE_DEVICE},
    [GROUP_UNKNOWN] = {"not explained", STYLE_DIM},
};

enum style stage_group_style(enum stage_group group)
{
    return groups[group].style;
}

static void print_title(struct writer *out, const struct slow_call *slow, size_t number)
{
    const struct call *call = slow->call;
    const char *path = call_path(call);

    pad_to(out, print_styled(out, STYLE_BOLD, "#%zu", number), INDENT);
    print_styled(out, STYLE_BOLD, "%s  %s%s%s", format_duration(slow->explanation.total_ns).text,
                 name_of(&call_type_names, call->type), path ? " " : "", path ? path : "");
    if (call->file_deleted)
        print(out, " (deleted)");
    if (call->completion == COMPLETION_PENDING)
        print_styled(out, STYLE_BAD, "  still waiting when the trace ended");
    else if (call_has_failed(call))
        print_styled(out, STYLE_BAD, "  failed with %s", error_name(call->result).text);
    if (call->flags & CALL_BEGAN_BEFORE)
        print_styled(out, STYLE_WARNING, "  began before the trace");
    write_char(out, '\n');
}

static void print_circumstances(struct writer *out, const struct trace_info *info,
                                const struct call *call)
{
    write_spaces(out, INDENT);
    print(out, "%s", phrase_process(call->thread->process).text);
    if (strcmp(call->thread->comm, call->thread->process->comm) != 0)
        print(out, ", thread %s,", call->thread->comm);
    print(out, " at %s", format_moment(info, call->start_ns).text);
    if (call->flags & CALL_HAS_BYTES)
        print(out, ", %s", format_size(call->bytes).text);
    if (call->flags & CALL_HAS_OFFSET)
        print(out, "%s offset %" PRIu64, call->flags & CALL_HAS_BYTES ? " at" : ",", call->offset);
    if (call->flags & CALL_DIRECT)
        print(out, ", direct");
    if (call->flags & CALL_DURABLE)
        print(out, ", synchronous");
    if (call->api == API_IO_URING || call->api == API_AIO)
        print(out, ", by %s", name_of(&call_api_names, call->api));
    print_styled(out, STYLE_DIM, "  (call %" PRIu64 ")", call->id);
    write_char(out, '\n');
}

static void print_stage(struct writer *out, const struct explanation *explanation, enum stage stage)
{
    double share = (double)explanation->stages[stage] / (double)explanation->total_ns;
    size_t column =
        print_styled(out, stage == explanation->cause ? STYLE_BOLD : STYLE_PLAIN,
                     "      %-8s %9s %4s", name_of(&stage_names, stage),
                     format_duration(explanation->stages[stage]).text, format_share(share).text);

    if (share * BAR_WIDTH >= 0.125) {
        column = pad_to(out, column, column + 2);
        column += print_bar(out, groups[stage_group(stage)].style, share, BAR_WIDTH);
    }
    print_paragraph(out, column, NOTE_COLUMN, "%s", explanation->notes[stage]);
}

/* The group's largest stage among those in `left`, or STAGE_COUNT. */
static enum stage largest_stage(const struct explanation *explanation, enum stage_group group,
                                unsigned left)
{
    uint64_t largest_ns = explanation->total_ns / NEGLIGIBLE_DIVISOR;
    enum stage largest = STAGE_COUNT;

    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        if ((left >> stage & 1) && stage_group(stage) == group &&
            explanation->stages[stage] > largest_ns) {
            largest = stage;
            largest_ns = explanation->stages[stage];
        }
    }
    return largest;
}

static void print_group(struct writer *out, const struct explanation *explanation,
                        enum stage_group group)
{
    unsigned left = ~0U;
    enum stage stage = largest_stage(explanation, group, left);

    if (stage == STAGE_COUNT)
        return;
    write_spaces(out, INDENT);
    print_styled(out, groups[group].style, "%s", groups[group].title);
    write_char(out, '\n');
    for (; stage != STAGE_COUNT; stage = largest_stage(explanation, group, left)) {
        print_stage(out, explanation, stage);
        left &= ~(1U << stage);
    }
}

static size_t print_label(struct writer *out, const char *label)
{
    write_spaces(out, INDENT);
    return INDENT + print_styled(out, STYLE_BOLD, "%s", label);
}

static void print_cause(struct writer *out, const struct slow_call *slow)
{
    const struct explanation *explanation = &slow->explanation;

    print_paragraph(out, print_label(out, "Cause:"), LABELLED_COLUMN, "%s%s", explanation->verdict,
                    explanation->inferred || slow->call->inferred ? " (Some links are inferred.)"
                                                                  : "");
    for (size_t i = 0; i < explanation->chain_length; i++) {
        size_t column = pad_to(out, 0, LABELLED_COLUMN + 2 * i) + 1;

        write_literal(out, out->unicode ? "└" : "`");
        print_paragraph(out, column, column + 1, "%s", explanation->chain[i].text);
    }
}

static void print_afterlife(struct writer *out, const struct slow_call *slow)
{
    if (!slow->later.count || slow->written_ns == NO_TIME)
        return;
    pad_to(out, print_label(out, "Data:"), LABELLED_COLUMN);
    print(out, "On the device %s after the call began; ", format_duration(slow->written_ns).text);
    if (slow->durable_ns == NO_TIME)
        print_line(out, "no cache flush followed in the trace.");
    else
        print_line(out, "durable after %s.", format_duration(slow->durable_ns).text);
}

static bool advice_is_new(struct slow_call *const *calls, size_t index)
{
    const char *advice = calls[index]->explanation.advice;

    for (size_t i = 0; advice && i < index; i++)
        if (calls[i]->explanation.advice == advice)
            return false;
    return advice;
}

void calls_print(struct writer *out, const struct trace_info *info, struct slow_call *const *calls,
                 size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct slow_call *slow = calls[i];

        if (i)
            write_char(out, '\n');
        print_title(out, slow, i + 1);
        print_circumstances(out, info, slow->call);
        for (enum stage_group group = 0; group < GROUP_COUNT; group++)
            print_group(out, &slow->explanation, group);
        print_cause(out, slow);
        print_afterlife(out, slow);
        if (advice_is_new(calls, i))
            print_paragraph(out, print_label(out, "Try:"), LABELLED_COLUMN, "%s",
                            slow->explanation.advice);
    }
}

void slow_ios_print(struct writer *out, const struct slow_ios *ios)
{
    struct table table;

    io_table_init(&table, out, FORMAT_TEXT);
    vec_for_each (rank, &ios->ranking.ranks) {
        struct slow_io *slow = rank->item;
        struct io_links links = {.owners = {&slow->owner, slow->owner.bytes != 0}};

        io_table_write(&table, &slow->io, &links, model_audit(ios->scope.model)->duration_ns);
    }
}
