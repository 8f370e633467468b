#include "cli/run/view.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "capture/capture.h"
#include "cli/run/log.h"
#include "cli/run/output_file.h"
#include "cli/run/window.h"
#include "output/lists/totals_text.h"
#include "select/call_choice.h"
#include "select/device_choice.h"
#include "select/soundness.h"
#include "wording/phrases.h"

/* Longer than any view shows a call after its end. */
#define RECYCLE_INTERVAL_NS (30 * NS_PER_S)

/* A load log remembers an idle owner, and its file, for two of its idle periods past the horizon.
 */
#define EVIDENCE_MEMORY_NS (15 * NS_PER_S)

/* A trace knows no links such as /dev/disk/by-id/..., and no relative paths. */
static char *resolve_device_name(const char *name)
{
    bool is_link = !strncmp(name, "/dev/", 5) && strncmp(name, "/dev/mapper/", 12) != 0;
    char *resolved = is_link || name[0] == '.' ? realpath(name, NULL) : NULL;

    return resolved ? resolved : xstrdup(name);
}

/* The probes mark what a live view selects, just as they do for a recording. */
static int select_from_model(struct view *view)
{
    const struct invocation *invocation = view->context->invocation;
    struct selection_options options = {0};

    if (!view->input.live) {
        vec_for_each (name, &invocation->devices)
            vec_push(&view->device_names, resolve_device_name(*name));
        options = (struct selection_options){
            .devices = view->device_names.items,
            .device_count = view->device_names.count,
            .tasks = invocation_tasks(invocation),
        };
    }
    options.call_types = invocation->call_types;
    options.paths = invocation->paths.items;
    options.path_count = invocation->paths.count;

    int status = window_resolve(&view->input, &options);

    if (!status)
        view->selection = selection_new(view->model, &options);
    return status;
}

static void count_event(void *context, const struct event *event,
                        const struct event_subject *subject)
{
    struct view *view = context;

    if (selection_has_event(view->selection, event, subject))
        tally_add(&view->tally, event);
}

static struct model_options chosen_events(const struct invocation *invocation)
{
    return (struct model_options){
        .layers = invocation->layers ? invocation->layers : LAYERS_ALL,
        .actions = invocation->actions ? invocation->actions : ACTIONS_ALL,
    };
}

static int make_model(struct view *view)
{
    struct model_options options = chosen_events(view->context->invocation);

    view->model = model_new(&view->input.source->info, &options);

    int status = select_from_model(view);

    if (!status && view->input.live)
        model_observe(view->model, &(struct observer){view, count_event});
    return status;
}

static bool has_exited(const struct thread *thread)
{
    return thread->tid && kill((pid_t)thread->tid, 0) != 0 && errno == ESRCH;
}

/* The probes name a file once, so one may be forgotten only if unused since they last forgot it. */
void view_recycle_names(struct view *view)
{
    uint64_t now_ns = model_audit(view->model)->duration_ns;

    if (!view->input.live || now_ns - view->recycled_ns < RECYCLE_INTERVAL_NS)
        return;
    model_recycle_names(view->model, view->recycle_before_ns, has_exited);
    capture_resend_file_names(view->input.source);
    view->recycled_ns = now_ns;

    uint64_t horizon_ns = model_horizon_ns(view->model);

    view->recycle_before_ns = horizon_ns - MIN(horizon_ns, EVIDENCE_MEMORY_NS);
}

/* On a quiet device, no write would ever find out that the reader has gone. */
static int catch_up(struct view *view)
{
    struct writer *out = view->context->out;
    uint64_t watermark_ns = view->input.live ? capture_watermark_ns(view->input.source) : 0;
    int status = view->intervals ? interval_feed_catch_up(view->intervals, watermark_ns) : 0;

    if (view->on_idle)
        view->on_idle(view->idle_context);
    if (!writer_flush(out) && output_reader_has_left(out->fd))
        out->error = -EPIPE;
    return status;
}

static int feed_batch(struct view *view, const struct event_batch *batch)
{
    if (view->intervals)
        return interval_feed_add(view->intervals, batch);
    model_feed(view->model, batch);
    if (view->recycles_names)
        view_recycle_names(view);
    return 0;
}

static int finish_model(struct view *view)
{
    int status = view->intervals ? interval_feed_finish(view->intervals) : 0;

    if (!status)
        model_finish(view->model);
    return status;
}

static int feed_model(struct view *view)
{
    while (!view->context->out->error) {
        struct event_batch batch;
        int status = input_read(&view->input, &batch);

        if (status == SOURCE_END)
            return finish_model(view);
        if (status == SOURCE_IDLE)
            status = catch_up(view);
        else if (status == SOURCE_EVENTS)
            status = feed_batch(view, &batch);
        if (!status && view->pipe_fd && output_reader_has_left(view->pipe_fd))
            status = -EPIPE;
        if (status)
            return status;
    }
    return view->context->out->error;
}

int view_read(struct view *view, const struct observer *observer)
{
    struct context *context = view->context;

    if (observer)
        model_observe(view->model, observer);

    int status = input_start(&view->input, !view->streams || !isatty(context->out->fd));

    if (!status)
        status = feed_model(view);
    if (!status)
        status = selection_check(view->selection, context->error);
    view->finished = !status;
    return status;
}

int view_read_in_intervals(struct view *view, struct interval_feed *feed)
{
    const struct selection_options *window = selection_options(view->selection);

    interval_feed_start(feed, view->model, window->from_ns, window->to_ns);
    view->intervals = feed;
    view->streams = true;

    int status = view_read(view, NULL);

    view->intervals = NULL;
    return status == FEED_ENOUGH ? 0 : status;
}

int view_list(struct view *view, struct table *table, const struct observer *observer)
{
    view->streams = true;

    int status = view_read(view, observer);

    if (!status)
        table_start(table);
    return status;
}

uint32_t view_layers(const struct view *view)
{
    return view->input.source->info.layers & chosen_events(view->context->invocation).layers;
}

uint32_t view_actions(const struct view *view)
{
    if (!(view_layers(view) & LAYER_BIT(LAYER_BLOCK)))
        return 0;
    return view->input.source->info.actions & chosen_events(view->context->invocation).actions;
}

const char *view_trace_path(const struct view *view)
{
    const word_list *files = &view->context->invocation->files;

    return files->count == 1 && strcmp(files->items[0], "-") != 0 ? files->items[0] : NULL;
}

const char *view_reason_for_no_calls(const struct view *view)
{
    if (!(view_layers(view) & LAYER_BIT(LAYER_CALLS)))
        return "the trace has only the layers below calls; 'iotrail record' captures calls too";
    return "no selected process read, wrote or synced a file on the selected devices";
}

static void print_warnings(const struct view *view)
{
    const struct audit *audit = model_audit(view->model);
    struct writer *log = view->context->log;

    vec_for_each (notice, &audit->notices)
        log_line(log, LOG_NOTE, "%s", *notice);
    vec_for_each (loss, &audit->losses)
        log_line(log, LOG_WARNING, "%s; %s",
                 phrase_loss(loss->reason, loss->count, loss->what ? loss->what : "").text,
                 loss_remedy_in(view->model, loss->reason));
    if (trace_ends_abruptly(view->model))
        log_line(log, LOG_WARNING, "the trace is cut short, or still being recorded; %s",
                 loss_remedy(LOSS_DAMAGE));
    if (audit->unmatched)
        log_line(log, LOG_NOTE, "the trace lacks the end of %s, marked as lost",
                 format_counted(audit->unmatched, "call or I/O", "calls or I/Os").text);
}

static void warn_of_no_calls(const struct view *view)
{
    const struct invocation *invocation = view->context->invocation;
    uint64_t seen = selection_call_types_seen(view->selection);
    char kinds[768];

    list_call_types(seen, kinds, sizeof(kinds));
    if (invocation->call_types && !(invocation->call_types & seen))
        log_line(view->context->log, LOG_WARNING,
                 "the trace has no call that --op names; it has %s", seen ? kinds : "no calls");
    else
        log_line(view->context->log, LOG_WARNING,
                 "no %s has a path that --path matches; 'iotrail report' lists the files",
                 invocation->call_types ? "such call" : "call or I/O");
}

/* An empty result should not pass for a quiet system. */
static void warn_of_empty_choices(const struct view *view)
{
    const struct invocation *invocation = view->context->invocation;
    const struct trace_info *info = &view->input.source->info;
    uint64_t duration_ns = model_audit(view->model)->duration_ns;
    struct writer *log = view->context->log;

    if (selection_options(view->selection)->from_ns > duration_ns)
        log_line(log, LOG_WARNING, "--from is past the end of the trace, which lasts %s",
                 format_duration(duration_ns).text);
    if (!selection_found_tasks(view->selection))
        log_line(log, LOG_WARNING,
                 "none of the selected processes did anything in the trace; "
                 "'iotrail report' lists those that did");
    if (!selection_found_calls(view->selection))
        warn_of_no_calls(view);
    vec_for_each (name, &view->device_names)
        note_whole_filesystem(log, *name, mount_point_above(model_catalog(view->model), *name));
    if (invocation->layers && !(invocation->layers & info->layers & ~LAYER_BIT(LAYER_TRACE)))
        log_line(log, LOG_WARNING, "the trace has none of the layers that -e names");
    if (invocation->actions && !(invocation->actions & info->actions))
        log_line(log, LOG_WARNING,
                 "the trace has none of these actions; record with --actions all");
}

static void conclude(const struct view *view)
{
    struct context *context = view->context;

    /* On a shared terminal, the results come first. */
    if (writer_flush(context->out))
        return;
    print_warnings(view);
    warn_of_empty_choices(view);
    if (!view->input.live)
        return;
    write_char(context->log, '\n');
    totals_print(context->log, &view->tally, view_actions(view));
    writer_flush(context->log);
}

int view_run(struct context *context, int (*show)(struct view *view))
{
    struct view view = {.context = context};
    int status =
        input_open(&view.input, context, invocation_format(context->invocation) != FORMAT_TEXT);

    if (!status)
        status = make_model(&view);
    if (!status)
        status = show(&view);
    if (view.finished)
        conclude(&view);
    input_close(&view.input, view.finished && !trace_is_complete(view.model));
    selection_free(view.selection);
    model_free(view.model);
    vec_for_each (name, &view.device_names)
        free((char *)*name);
    vec_free(&view.device_names);
    return status;
}
