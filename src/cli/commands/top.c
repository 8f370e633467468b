#include <errno.h>
#include <unistd.h>

#include "cli/run/signals.h"
#include "cli/run/view.h"
#include "cli/watch/light_top.h"
#include "output/top/console.h"

#define AT(member) offsetof(struct top_settings, member)
#define MIN_INTERVAL_NS NS_PER_MS

enum {
    SCREEN_CALLS = 30,
    LISTEN_MS = 250,
};

struct top_settings {
    bool batch;
    bool full;
    uint64_t interval_ns;
    uint64_t stuck_ns;
    uint64_t rows;
    enum row_order order;
};

struct top {
    struct view *view;
    const struct top_settings *settings;
    struct sampler *sampler;
    bool interactive;
    struct console console;
    uint64_t next_shown_ns; /* of a replay, on the clock */
};

/* Not before the line that says that tracing has begun. */
static int open_console(struct top *top)
{
    struct context *context = top->view->context;

    if (top->console.screen)
        return 0;
    signals_catch();
    signals_rescue_with(screen_rescue);

    int status = screen_open(context->out, &top->console.screen, context->error);

    if (!status)
        console_draw(&top->console);
    return status;
}

static bool wants_to_quit(const struct top *top)
{
    return top->console.quit || signals_stop_requested();
}

/* Live tracing is read to its end, for the totals. */
static int obey_quit(struct top *top)
{
    if (!wants_to_quit(top))
        return 0;
    input_stop(&top->view->input);
    return top->console.replaying ? FEED_ENOUGH : 0;
}

/* A recording is shown at the pace at which it was made, unless the reader holds or steps it. */
static void wait_for_turn(struct top *top, uint64_t due_ns)
{
    struct console *console = &top->console;

    while (!wants_to_quit(top) && !console->step_wanted) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        if (now_ns >= due_ns && !console_is_held(console))
            break;
        console_listen(console, now_ns >= due_ns
                                    ? LISTEN_MS
                                    : (int)MIN((due_ns - now_ns) / NS_PER_MS + 1, LISTEN_MS));
    }
    console->step_wanted = false;
}

static int present(struct top *top, struct sample *sample)
{
    struct console *console = &top->console;
    int status = open_console(top);

    if (status < 0)
        return status;
    if (console->replaying)
        wait_for_turn(top, top->next_shown_ns);
    else if (console_is_held(console))
        return 0;
    if (top->view->context->invocation->command)
        screen_distrust(console->screen);
    console_show(console, sample);
    top->next_shown_ns = clock_ns(CLOCK_MONOTONIC) + top->settings->interval_ns;
    return obey_quit(top);
}

static int end_sample(void *context)
{
    struct top *top = context;
    struct view *view = top->view;
    struct sample sample;
    int status = 0;

    sampler_take(top->sampler, &sample);
    if (top->interactive) {
        status = present(top, &sample);
    } else {
        sample_sort(&sample, top->settings->order);
        sample_print(view->context->out, model_info(view->model), &sample, top->settings->rows);
    }
    sample_free(&sample);
    if (!console_is_held(&top->console))
        view_recycle_names(view);
    return status;
}

static int listen_between_samples(void *context)
{
    struct top *top = context;
    int status = top->interactive ? open_console(top) : 0;

    if (status < 0 || !top->interactive)
        return status;
    console_listen(&top->console, 0);
    return obey_quit(top);
}

static void stay_at_end(struct top *top)
{
    top->console.ended = true;
    console_draw(&top->console);
    while (!wants_to_quit(top))
        wait_for_turn(top, UINT64_MAX);
}

static int show_top(struct view *view)
{
    const struct top_settings *settings = view->context->settings;
    struct top top = {
        view,
        settings,
        .interactive = !settings->batch && isatty(view->context->out->fd),
        .console = {.info = model_info(view->model),
                    .order = settings->order,
                    .replaying = !view->input.live},
    };
    struct sampler_options options = {top.interactive ? SCREEN_CALLS : settings->rows,
                                      settings->stuck_ns};
    struct interval_feed feed = {settings->interval_ns, &top, end_sample, listen_between_samples};

    top.sampler = sampler_new(view_scope(view), &options);

    int status = view_read_in_intervals(view, &feed);

    if (!status && top.console.screen && top.console.replaying)
        stay_at_end(&top);
    signals_rescue_with(NULL);
    console_close(&top.console);
    sampler_free(top.sampler);
    return status;
}

/* What `watch` cannot give. A program that reads the output gets every table. */
static bool asks_for_more(const struct context *context)
{
    const struct top_settings *settings = context->settings;
    const struct invocation *invocation = context->invocation;

    return settings->full || settings->batch || !isatty(context->out->fd) ||
           settings->interval_ns < NS_PER_S || invocation->files.count || invocation->command ||
           invocation->selection.count > 2 * invocation->devices.count || invocation->stacks ||
           invocation->stacks_over_ns || invocation->ring_bytes || invocation->strict;
}

static int run_top(struct context *context)
{
    const struct top_settings *settings = context->settings;

    if (asks_for_more(context))
        return view_run(context, show_top);
    return light_top_run(context, &(struct light_top_settings){settings->interval_ns,
                                                               settings->order,
                                                               {SCREEN_CALLS, settings->stuck_ns}});
}

static int option_order(const char *text, void *target, struct error *error)
{
    for (enum row_order order = 0; order < ORDER_COUNT; order++) {
        if (strcmp(text, name_of(&row_order_names, order)) == 0) {
            *(enum row_order *)target = order;
            return 0;
        }
    }
    return error_set(error, -EINVAL, "'%s' is not one of bytes, read, write, latency and name",
                     text);
}

static int check_top(const struct context *context)
{
    const struct top_settings *settings = context->settings;

    if (settings->interval_ns < MIN_INTERVAL_NS)
        return error_set(context->error, -EINVAL, "--interval must be at least 1ms");
    return 0;
}

static const struct option_spec options[] = {
    {"interval", 'i', "TIME", option_seconds, AT(interval_ns), "of each interval (default 1s)"},
    {"sort", 0, "KEY", option_order, AT(order), "bytes (the default), read, write, latency or name",
     "bytes read write latency name"},
    {"stuck", 0, "TIME", option_seconds, AT(stuck_ns),
     "the age from which an open call or I/O is listed as stuck (default 1s)"},
    {"full", 0, NULL, option_flag, AT(full),
     "trace every call, as a recording does; implied by --batch, a shorter interval and any "
     "selection but -d"},
    {"batch", 'b', NULL, option_flag, AT(batch),
     "print each interval as text; implied if the output is not a terminal"},
    {"top", 'n', "N", option_positive, AT(rows),
     "with --batch, the rows of each table (default 10)"},
    {0},
};

const struct command top_command = {
    .name = "top",
    .summary = "a live view of devices, owners, the slowest calls and what is stuck",
    .description = "Shows each second's devices, processes and files, the slowest recent calls "
                   "with their causes, and what is stuck now. Enter explains a call, and ? lists "
                   "the other keys. A recording is replayed.",
    .examples = "sudo iotrail top # the whole machine\n"
                "sudo iotrail top -d /data --sort latency # one filesystem's devices\n"
                "sudo iotrail top --batch -i 10 >>top.log # for a log\n"
                "iotrail top --from 42s iotrail.data # replay a recording\n",
    .takes = TAKES_SOURCE,
    .options = options,
    .defaults =
        &(const struct top_settings){.interval_ns = NS_PER_S, .stuck_ns = NS_PER_S, .rows = 10},
    .settings_size = sizeof(struct top_settings),
    .check = check_top,
    .run = run_top,
};
