#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/run/log.h"
#include "cli/run/page_file.h"
#include "cli/run/view.h"
#include "output/html/html.h"
#include "output/report/page.h"
#include "stats/findings/findings.h"

enum {
    TOP_IN_TEXT = 10,
    TOP_IN_HTML = 100,
};

struct report_settings {
    uint64_t top;
    uint64_t step_ns;
    const char *html_path;
};

static void print_report(const struct view *view, const struct report *report)
{
    const struct context *context = view->context;
    const struct report_settings *settings = context->settings;
    const char *path = view_trace_path(view);
    struct shell_word word = shell_word(path ? path : "");
    struct page page = {report, context->out, .top = settings->top ? settings->top : TOP_IN_TEXT,
                        .trace_word = path ? word.text : NULL};

    if (report->block.series_cut || report->call_series.cut)
        log_line(context->log, LOG_WARNING,
                 "the series stops after %s steps; give a longer --interval, or --from and --to",
                 format_count(MAX_SERIES_LENGTH).text);
    (context->invocation->json ? page_write_json : page_write_text)(page);
}

static int read_report(struct view *view, struct report *report)
{
    int status = view_read(view, NULL);

    if (status)
        return status;
    report_finish(report, view_actions(view));
    findings_gather(report);
    return 0;
}

/* As they would be typed again. Free the result. */
static char *selection_words(const struct invocation *invocation)
{
    const word_list *given = &invocation->selection;
    char *words = xstrdup("");

    for (size_t i = 0; i < given->count; i += 2) {
        char *longer = xasprintf("%s%s--%s %s", words, i ? " " : "", given->items[i],
                                 shell_word(given->items[i + 1]).text);

        free(words);
        words = longer;
    }
    return words;
}

struct report_job {
    struct view *view;
    struct report *report;
};

static int write_page(void *context, struct writer *out)
{
    struct view *view = ((struct report_job *)context)->view;
    struct report *report = ((struct report_job *)context)->report;
    const struct report_settings *settings = view->context->settings;
    struct error *error = view->context->error;
    const char *path = view_trace_path(view);
    struct shell_word word = shell_word(path ? path : "");
    char *selection = selection_words(view->context->invocation);
    struct html_report html = {.top = settings->top ? settings->top : TOP_IN_HTML,
                               .trace_word = path ? word.text : NULL,
                               .selection_words = selection};

    html_report_observe(&html, report);

    int status = read_report(view, report);

    if (!status)
        status = html_report_write(&html, out, error);
    html_report_free(&html);
    free(selection);
    return status;
}

static int show_report(struct view *view)
{
    const struct report_settings *settings = view->context->settings;
    struct report *report = report_new(view_scope(view), settings->step_ns);
    int status = settings->html_path
                     ? page_file_save(view->context, settings->html_path, write_page,
                                      &(struct report_job){view, report})
                     : read_report(view, report);

    if (!status && !settings->html_path)
        print_report(view, report);
    report_free(report);
    return status;
}

static bool holds_other_data(const char *path)
{
    const char *suffix = strrchr(path, '.');
    struct stat found;

    return stat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_size &&
           !(suffix && strncasecmp(suffix, ".htm", strlen(".htm")) == 0);
}

static int check_report(const struct context *context)
{
    const struct report_settings *settings = context->settings;
    const struct invocation *invocation = context->invocation;

    if (!settings->html_path)
        return 0;
    if (invocation->json)
        return error_set(context->error, -EINVAL, "give --html or --json, not both");
    if (settings->step_ns)
        return error_set(context->error, -EINVAL,
                         "the page chooses its own steps; drop --interval, or --html");
    if (strcmp(settings->html_path, "-") == 0 && (invocation->command || isatty(context->out->fd)))
        return error_set(context->error, -EINVAL, "standard output is %s; give --html a file",
                         invocation->command ? "the command's too" : "a terminal");
    /* Without this, `report --html TRACE` would move the trace aside and trace the machine. */
    if (!invocation->files.count && holds_other_data(settings->html_path))
        return error_set(context->error, -EINVAL,
                         "--html names the page to write, but '%s' is not one; give "
                         "--html PAGE.html TRACE",
                         settings->html_path);
    return input_check_output(context, settings->html_path, false);
}

static const struct option_spec options[] = {
    {"html", 0, "FILE", option_text, offsetof(struct report_settings, html_path),
     "write the report as one web page with plots, which opens offline"},
    {"interval", 0, "TIME", option_seconds, offsetof(struct report_settings, step_ns),
     "add series in steps of this length: the calls' latency and its reasons, and each "
     "device as iostat would"},
    {"top", 'n', "N", option_positive, offsetof(struct report_settings, top),
     "how many processes, files and cgroups to list (default 10; 100 on a page)"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "findings, then totals and latencies by call, process, file and device",
    .description = "Sums up a trace: first the few things that matter most, then calls, processes, "
                   "files, write amplification and each device's totals and latencies. Choosing "
                   "processes narrows the calls; the rest covers all I/O on the selected devices.",
    .examples = "iotrail report iotrail.data # a recording\n"
                "iotrail report --html report.html iotrail.data # a page, for a ticket\n"
                "iotrail report --interval 1s sda.blktrace.0 # blktrace's files, with a series\n"
                "sudo iotrail report -d /data -w 10 --json # ten seconds, for a script\n",
    .takes = TAKES_SOURCE | TAKES_JSON,
    .options = options,
    .defaults = &(const struct report_settings){0},
    .settings_size = sizeof(struct report_settings),
    .check = check_report,
    .show = show_report,
};
