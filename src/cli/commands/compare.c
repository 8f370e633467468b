#include <errno.h>
#include <unistd.h>

#include "cli/run/log.h"
#include "cli/run/page_file.h"
#include "cli/run/view.h"
#include "output/compare/printers.h"
#include "select/soundness.h"
#include "stats/compare/compare.h"
#include "wording/comparison.h"

struct compare_settings {
    double limit; /* a share; negative for none */
    const char *html_path;
};

struct compare_job {
    struct context *context;
    struct digest digests[SIDE_COUNT];
    struct comparison comparison;
};

/* Here the context's settings are the digest to fill in. */
static int show_digest(struct view *view)
{
    struct digest *digest = *(struct digest *const *)view->context->settings;
    const char *name = view->context->invocation->files.items[0];
    struct digester *digester = digester_new(digest, view_scope(view));
    int status = view_read(view, NULL);

    digester_finish(digester);
    if (status && !strstr(view->context->error->text, name))
        return error_wrap(view->context->error, status, "%s", name);
    if (!status && (!trace_is_complete(view->model) || model_audit(view->model)->unmatched ||
                    model_audit(view->model)->notices.count))
        log_line(view->context->log, LOG_PLAIN, "In %s:", name);
    return status;
}

static int read_side(struct compare_job *job, enum side side)
{
    struct digest *digest = &job->digests[side];
    struct invocation invocation = *job->context->invocation;
    struct context context = *job->context;

    invocation.files = (word_list){&invocation.files.items[side], 1};
    context.invocation = &invocation;
    context.settings = &digest;

    int status = view_run(&context, show_digest);

    job->context->exit_status = MAX(job->context->exit_status, context.exit_status);
    if (!status && !digest->call_count && !digest->io_count)
        return error_set(context.error, -ENODATA, "'%s' has no selected call or I/O to compare",
                         invocation.files.items[0]);
    return status;
}

static int make_comparison(struct compare_job *job)
{
    const struct compare_settings *settings = job->context->settings;
    double least = settings->limit < 0 ? LEAST_CHANGE : MIN(settings->limit, LEAST_CHANGE);
    int status = read_side(job, BEFORE);

    if (!status)
        status = read_side(job, AFTER);
    if (!status && !comparison_make(&job->comparison, job->digests, least))
        return error_set(job->context->error, -ENODATA,
                         "the traces have no kind of call, and no kind of I/O on a device, in "
                         "common; if the devices' names differ, choose one of each with -d");
    return status;
}

static int make_page(void *context, struct writer *out)
{
    struct compare_job *job = context;
    int status = make_comparison(job);

    if (!status)
        comparison_write_html(out, &job->comparison, job->context->invocation->files.items);
    return status;
}

static void apply_limit(struct context *context, const struct comparison *comparison, double limit)
{
    writer_flush(context->out);
    vec_for_each (pairing, comparison_judged(comparison)) {
        if (pairing_trend(pairing) != TREND_SLOWER || pairing_growth(pairing) <= limit)
            continue;
        log_line(context->log, LOG_PLAIN, "%s of %s is past the limit of %g%%: %s.",
                 pairing->tail ? "p99" : "The mean",
                 phrase_pairing(pairing, comparison->by_ios).text, limit * 100,
                 format_growth(pairing_growth(pairing)).text);
        context->exit_status = EXIT_PAST_LIMIT;
    }
}

static bool page_is_output(const struct compare_settings *settings)
{
    return settings->html_path && strcmp(settings->html_path, "-") == 0;
}

static int run_compare(struct context *context)
{
    const struct compare_settings *settings = context->settings;
    comparison_printer *printer =
        context->invocation->json ? comparison_write_json : comparison_write_text;
    struct compare_job job = {context};
    int status = settings->html_path ? page_file_save(context, settings->html_path, make_page, &job)
                                     : make_comparison(&job);

    if (!status && !page_is_output(settings))
        printer(context->out, &job.comparison, context->invocation->files.items);
    if (!status && settings->limit >= 0)
        apply_limit(context, &job.comparison, settings->limit);
    comparison_free(&job.comparison);
    digest_free(&job.digests[BEFORE]);
    digest_free(&job.digests[AFTER]);
    return status;
}

static int check_compare(const struct context *context)
{
    const struct compare_settings *settings = context->settings;
    const word_list *files = &context->invocation->files;

    if (files->count != SIDE_COUNT)
        return error_set(context->error, -EINVAL,
                         "compare takes two traces, BEFORE and AFTER, and was given %zu%s",
                         files->count,
                         files->count > SIDE_COUNT ? "; name one file of each blktrace set" : "");
    if (strcmp(files->items[BEFORE], "-") == 0 && strcmp(files->items[AFTER], "-") == 0)
        return error_set(context->error, -EINVAL, "only one of the traces can be standard input");
    if (page_is_output(settings) && (context->invocation->json || isatty(context->out->fd)))
        return error_set(context->error, -EINVAL, "standard output is %s; give --html a file",
                         context->invocation->json ? "for --json" : "a terminal");
    return settings->html_path ? input_check_output(context, settings->html_path, false) : 0;
}

static const struct option_spec options[] = {
    {"fail-above", 0, "PCT", option_percent, offsetof(struct compare_settings, limit),
     "exit with 4 if a kind of call is slower by more than this, such as 20%"},
    {"html", 0, "FILE", option_text, offsetof(struct compare_settings, html_path),
     "also write the two side by side, as a web page"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "what got slower or faster between two traces, and what else differs",
    .description = "Compares the time per call, by reason and culprit, and per I/O on each device, "
                   "so the runs may be of any length. A difference counts only if it is beyond the "
                   "spread within each trace. It also lists the settings that differ, and changes "
                   "in the load. A selection applies to both traces.",
    .examples = "iotrail compare monday.data tuesday.data # what changed?\n"
                "iotrail compare --fail-above 20% old.data new.data # in a CI job\n"
                "iotrail compare --html change.html a.data b.data # a page, for a ticket\n",
    .takes = TAKES_FILE | TAKES_JSON,
    .operands = " BEFORE AFTER",
    .options = options,
    .defaults = &(const struct compare_settings){.limit = -1},
    .settings_size = sizeof(struct compare_settings),
    .check = check_compare,
    .run = run_compare,
};
