#include "cli/log.h"
#include "cli/view.h"
#include "output/report/page.h"

struct report_settings {
    uint64_t top;
    uint64_t step_ns;
};

static void print_report(const struct view *view, const struct report *report)
{
    const struct context *context = view->context;
    const struct report_settings *settings = context->settings;
    const char *path = view_trace_path(view);
    struct shell_word word = shell_word(path ? path : "");
    struct page page = {report, context->out, .top = settings->top,
                        .trace_word = path ? word.text : NULL};

    if (report->block.series_cut)
        log_line(context->log, LOG_WARNING,
                 "the series stops after %s steps; give a longer --interval, or --from and --to",
                 format_count(MAX_SERIES_LENGTH).text);
    (context->invocation->json ? page_write_json : page_write_text)(page);
}

static int show_report(struct view *view)
{
    const struct report_settings *settings = view->context->settings;
    struct report *report = report_new(view_scope(view), settings->step_ns);
    int status = report ? view_read(view, NULL) : error_no_memory(view->context->error);

    if (!status && !report_finish(report, view_actions(view)))
        status = error_no_memory(view->context->error);
    if (!status)
        print_report(view, report);
    report_free(report);
    return status;
}

static const struct option_spec options[] = {
    {"interval", 0, "TIME", option_seconds, offsetof(struct report_settings, step_ns),
     "add a series for each device, as iostat would, in steps of this length"},
    {"top", 'n', "N", option_positive, offsetof(struct report_settings, top),
     "how many processes, files and cgroups the text lists (default 10)"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "findings, then totals and latencies by call, process, file and device",
    .description = "Sums up a trace: first the few things that matter most, then calls, processes, "
                   "files, write amplification and each device's totals and latencies. Choosing "
                   "processes narrows the calls; the rest covers all I/O on the selected devices.",
    .examples = "iotrail report iotrail.data # a recording\n"
                "iotrail report --interval 1s sda.blktrace.0 # blktrace's files, with a series\n"
                "sudo iotrail report -d /data -w 10 --json # ten seconds, for a script\n",
    .takes = TAKES_SOURCE | TAKES_JSON,
    .options = options,
    .defaults = &(const struct report_settings){.top = 10},
    .settings_size = sizeof(struct report_settings),
    .show = show_report,
};
