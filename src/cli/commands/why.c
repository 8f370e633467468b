#include "cli/commands/why.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/run/log.h"
#include "output/format/fields/call_rows.h"
#include "output/format/terminal.h"
#include "output/why/call_text.h"
#include "output/why/call_tree.h"
#include "wording/phrases.h"

enum {
    MAX_IOS_INSTEAD = 1000
};

struct answer {
    struct slow_call *const *calls;
    size_t count;
    uint64_t seen;
};

static void print_rows(const struct context *context, const struct answer *answer)
{
    struct table table;

    call_table_init(&table, context->out, invocation_format(context->invocation));
    table_start(&table);
    for (size_t i = 0; i < answer->count; i++)
        call_table_write(&table, answer->calls[i]);
}

static bool has_peer_waits(const struct answer *answer)
{
    for (size_t i = 0; i < answer->count; i++)
        if (answer->calls[i]->call->on_channel)
            return true;
    return false;
}

static void print_list(const struct view *view, const struct answer *answer)
{
    struct writer *out = view->context->out;
    const char *path = view_trace_path(view);

    if (has_peer_waits(answer))
        print_line(out, "The slowest of %s on storage, and of the waits for other processes:",
                   format_counted(answer->seen, "call", "calls").text);
    else if (answer->count == answer->seen)
        print_line(out, "%s, slowest first:", format_counted(answer->seen, "call", "calls").text);
    else if (answer->count == 1)
        print_line(out, "The slowest of %s calls:", format_count(answer->seen).text);
    else
        print_line(out, "The %s slowest of %s calls:", format_count(answer->count).text,
                   format_count(answer->seen).text);
    write_char(out, '\n');
    calls_print(out, model_info(view->model), answer->calls, answer->count);
    if (!path)
        return;
    write_char(out, '\n');
    print_line(out, "To follow #1 down to its requests: iotrail why --call %" PRIu64 " %s",
               answer->calls[0]->call->id, shell_word(path).text);
}

static void print_ios_instead(const struct view *view, struct slow_ios *ios)
{
    const struct context *context = view->context;
    size_t count = ios->ranking.ranks.count;

    log_line(context->log, LOG_NOTE, "there are no calls to explain: %s",
             view_reason_for_no_calls(view));
    if (!count)
        return;
    print_line(context->out, "The slowest of %s, split into time in the queue and on the device:",
               format_counted(ios->seen, "I/O", "I/Os").text);
    write_char(context->out, '\n');
    ranking_sort(&ios->ranking);
    slow_ios_print(context->out, ios);
}

static int print_answer(const struct view *view, struct slowest *slowest, struct slow_ios *ios)
{
    const struct context *context = view->context;
    const struct why_settings *settings = context->settings;
    bool as_text = invocation_format(context->invocation) == FORMAT_TEXT;
    struct answer answer = {.seen = slowest_calls_seen(slowest)};

    answer.calls = slowest_calls(slowest, &answer.count);
    if (settings->call_id && !answer.count)
        return error_set(context->error, -ENOENT,
                         "the selection has no call %" PRIu64 "; 'iotrail why' shows the ids",
                         settings->call_id);
    if (settings->span && !answer.seen && !answer.count)
        log_line(context->log, LOG_NOTE,
                 "no call was made within a span named '%s'; 'iotrail marks' lists the spans",
                 settings->span);
    else if (!answer.seen && !answer.count)
        print_ios_instead(view, ios);
    else if (!answer.count)
        log_line(context->log, LOG_NOTE, "of %s, none took %s or longer",
                 format_counted(answer.seen, "call", "calls").text,
                 format_duration(settings->min_ns).text);
    if (!as_text) {
        print_rows(context, &answer);
    } else if (settings->call_id) {
        calls_print(context->out, model_info(view->model), answer.calls, 1);
        call_tree_print(context->out, answer.calls[0], model_audit(view->model)->duration_ns);
    } else if (answer.count) {
        print_list(view, &answer);
    }
    return 0;
}

int show_why(struct view *view)
{
    const struct why_settings *settings = view->context->settings;
    struct marks spans = {view_scope(view), settings->span};
    struct slowest_options options = {view->selection,    settings->top,
                                      settings->min_ns,   settings->call_id,
                                      .with_peers = true, .spans = settings->span ? &spans : NULL};
    struct slowest *slowest = slowest_new(view->model, &options);
    struct slow_ios ios = {0};

    if (settings->span)
        marks_observe(&spans);
    if (invocation_format(view->context->invocation) == FORMAT_TEXT)
        slow_ios_observe(&ios, view_scope(view), MIN(settings->top, MAX_IOS_INSTEAD),
                         settings->min_ns);

    int status = view_read(view, NULL);

    if (!status)
        status = print_answer(view, slowest, &ios);
    marks_finish(&spans);
    ranking_free(&ios.ranking);
    slowest_free(slowest);
    return status;
}

static int check_why(const struct context *context)
{
    const struct why_settings *settings = context->settings;

    if (settings->call_id && !context->invocation->files.count)
        return error_set(context->error, -EINVAL, "--call needs the trace that the id came from");
    return 0;
}

static const struct option_spec options[] = {
    {"top", 'n', "N", option_positive, offsetof(struct why_settings, top),
     "how many calls to show (default 10)"},
    {"min", 0, "TIME", option_duration, offsetof(struct why_settings, min_ns),
     "only calls that took this long, such as 10ms"},
    {"span", 0, "NAME", option_text, offsetof(struct why_settings, span),
     "only calls within an application's spans of this name, which may have * and ?"},
    {"call", 0, "ID", option_positive, offsetof(struct why_settings, call_id),
     "one call, drawn as a tree down to its requests"},
    {0},
};

const struct command why_command = {
    .name = "why",
    .summary = "the slowest calls: where their time went, and whose fault that was",
    .description = "Lists the slowest reads, writes, syncs and other calls. Each is split into "
                   "stages above the block layer, in the block queue and on the device, with the "
                   "cause and the process, device or cgroup behind it.",
    .examples = "sudo iotrail why -- ./app # run a program and explain it\n"
                "sudo iotrail why --comm postgres -w 10 # ten seconds of a service\n"
                "iotrail why --min 50ms --top 100 iotrail.data # every outlier in a recording\n"
                "iotrail why --call 8812 iotrail.data # one call, down to its requests\n",
    .takes = TAKES_LIST,
    .options = options,
    .defaults = &(const struct why_settings){.top = 10},
    .settings_size = sizeof(struct why_settings),
    .check = check_why,
    .show = show_why,
};
