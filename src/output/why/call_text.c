#include "output/why/call_text.h"
#include "base/text.h"

#include <inttypes.h>

#include "output/format/fields/call_code.h"
#include "output/format/fields/io_rows.h"
#include "output/format/terminal.h"
#include "select/call_outcome.h"
#include "wording/verdict.h"

enum {
    INDENT = 4,
    LABELLED_COLUMN = 11,
    REASON_WIDTH = 25,
    BAR_WIDTH = 16,
    NOTE_COLUMN = 66,
    FRAMES_IN_A_LIST = 12,
    NEGLIGIBLE_DIVISOR = 200, /* a reason with less than this part of the call is left out */
    SECOND_CAUSE_DIVISOR = 5, /* and one with this part gets a sentence too */
};

enum style stage_group_style(enum stage_group group)
{
    static const enum style styles[GROUP_COUNT] = {STYLE_ABOVE_BLOCK, STYLE_QUEUE, STYLE_DEVICE,
                                                   STYLE_DIM};

    return styles[group];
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

static bool is_main(const struct explanation *explanation, const struct cause *cause)
{
    return cause->reason == explanation->main->reason &&
           culprits_alike(&cause->culprit, &explanation->main->culprit);
}

static void print_reason(struct writer *out, const struct explanation *explanation,
                         const struct cause_total *total)
{
    const struct cause *cause = total->largest;
    double share = (double)total->total_ns / (double)explanation->total_ns;
    size_t column = print_styled(out, is_main(explanation, cause) ? STYLE_BOLD : STYLE_PLAIN,
                                 "      %-*s %9s %4s", REASON_WIDTH, cause->reason->id,
                                 format_duration(total->total_ns).text, format_share(share).text);

    if (share * BAR_WIDTH >= 0.125) {
        column = pad_to(out, column, column + 2);
        column +=
            print_bar(out, stage_group_style(stage_group(cause->reason->stage)), share, BAR_WIDTH);
    }
    print_paragraph(out, column, NOTE_COLUMN, "%s", cause_note(cause).text);
}

static void print_group(struct writer *out, const struct explanation *explanation,
                        const cause_totals *totals, enum stage_group group)
{
    bool has_title = false;

    vec_for_each (total, totals) {
        if (stage_group(total->largest->reason->stage) != group ||
            (total->total_ns <= explanation->total_ns / NEGLIGIBLE_DIVISOR &&
             total != totals->items))
            continue;
        if (!has_title) {
            write_spaces(out, INDENT);
            print_styled(out, stage_group_style(group), "%s", name_of(&stage_group_names, group));
            write_char(out, '\n');
        }
        has_title = true;
        print_reason(out, explanation, total);
    }
}

static size_t print_label(struct writer *out, const char *label)
{
    write_spaces(out, INDENT);
    return INDENT + print_styled(out, STYLE_BOLD, "%s", label);
}

static void print_cause(struct writer *out, const char *label, const char *verdict,
                        const struct cause *cause)
{
    print_paragraph(out, print_label(out, label), LABELLED_COLUMN, "%s", verdict);
    for (size_t depth = 0; cause && cause->next; cause = cause->next, depth++) {
        size_t column = pad_to(out, 0, LABELLED_COLUMN + 2 * depth) + 1;

        write_literal(out, out->unicode ? "└" : "`");
        print_paragraph(out, column, column + 1, "%s", link_sentence(cause).text);
    }
}

static void print_explanation(struct writer *out, const struct slow_call *slow)
{
    const struct explanation *explanation = &slow->explanation;
    cause_totals totals = explanation_totals(explanation, true);
    struct sentence verdict = call_verdict(slow->call, explanation);

    for (enum stage_group group = 0; group < GROUP_COUNT; group++)
        print_group(out, explanation, &totals, group);
    if (explanation->inferred && explanation->main && explanation->main->basis != BASIS_TIMING)
        append(verdict.text, " (Some links are inferred.)");
    print_cause(out, "Cause:", verdict.text, explanation->main);
    vec_for_each (total, &totals)
        if (!is_main(explanation, total->largest) && total->largest->reason->stage != STAGE_CPU &&
            total->total_ns >= explanation->total_ns / SECOND_CAUSE_DIVISOR)
            print_cause(
                out, "Also:",
                cause_verdict(explanation->breakdown.model, total->largest, total->total_ns, false)
                    .text,
                total->largest);
    vec_free(&totals);
}

static void print_writeback(struct writer *out, const struct slow_call *slow)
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

/* `first_with` finds the first call that had the same pair of stacks. */
static void print_code(struct writer *out, struct slow_call *const *calls, size_t index,
                       size_t frames, struct map *first_with)
{
    const struct explanation *explanation = &calls[index]->explanation;
    struct call_code code = call_code_of(calls[index]->call, explanation);
    uint64_t key = (code.own ? code.own->index + 1ULL : 0) << 32 |
                   (code.culprits ? code.culprits->index + 1 : 0);
    struct slow_call *const *first = map_get(first_with, key);

    if (!key)
        return;

    size_t column = print_label(out, "Code:");

    if (first) {
        print_paragraph(out, column, LABELLED_COLUMN, "As in #%td.", first - calls + 1);
        return;
    }
    map_put(first_with, key, (void *)&calls[index]);
    if (code.own) {
        char *text = frames_text(code.own, frames, out->unicode);

        print_paragraph(out, column, LABELLED_COLUMN, "%s", text);
        free(text);
    }
    if (code.culprits) {
        char *text = frames_text(code.culprits, frames, out->unicode);

        print_paragraph(out, code.own ? 0 : column, LABELLED_COLUMN, "%s %s in %s",
                        phrase_process(explanation->main->culprit.process).text,
                        code.culprit_held_lock ? "released the lock" : "was doing I/O", text);
        free(text);
    }
}

void calls_print(struct writer *out, const struct trace_info *info, struct slow_call *const *calls,
                 size_t count)
{
    struct map given = {0};
    struct map stacks = {0};

    for (size_t i = 0; i < count; i++) {
        const struct slow_call *slow = calls[i];
        struct sentence advice = advice_once(&given, cause_advice(slow->explanation.main), i + 1);

        if (i)
            write_char(out, '\n');
        print_title(out, slow, i + 1);
        print_circumstances(out, info, slow->call);
        print_explanation(out, slow);
        print_code(out, calls, i, count > 1 ? FRAMES_IN_A_LIST : SIZE_MAX, &stacks);
        print_writeback(out, slow);
        if (*advice.text)
            print_paragraph(out, print_label(out, "Try:"), LABELLED_COLUMN, "%s", advice.text);
    }
    map_free_with_values(&given);
    map_free(&stacks);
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
