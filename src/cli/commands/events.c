#include <errno.h>

#include "cli/run/view.h"
#include "event/schema.h"
#include "output/lists/blkparse_lines.h"
#include "output/lists/event_rows.h"

struct events_settings {
    bool as_blkparse;
};

struct event_listing {
    const struct view *view;
    struct event_table events;
    struct blkparse_lines lines;
};

static bool is_shown(const struct view *view, const struct event *event,
                     const struct event_subject *subject)
{
    return event_kinds[event->kind].role == ROLE_LISTED &&
           selection_has_event(view->selection, event, subject);
}

static void list_event(void *context, const struct event *event,
                       const struct event_subject *subject)
{
    struct event_listing *listing = context;

    if (is_shown(listing->view, event, subject))
        event_table_write(&listing->events, listing->view->model, event, subject);
}

static void list_as_blkparse(void *context, const struct event *event,
                             const struct event_subject *subject)
{
    struct event_listing *listing = context;
    const struct view *view = listing->view;

    blkparse_lines_add(&listing->lines, view->context->out, event, subject,
                       is_shown(view, event, subject));
}

static int show_as_blkparse(struct view *view)
{
    struct event_listing listing = {view};

    view->streams = true;

    int status = view_read(view, &(struct observer){&listing, .event = list_as_blkparse});

    blkparse_lines_free(&listing.lines);
    return status;
}

static int show_events(struct view *view)
{
    const struct events_settings *settings = view->context->settings;
    struct event_listing listing = {view};

    view->recycles_names = true;
    if (settings->as_blkparse)
        return show_as_blkparse(view);
    event_table_init(&listing.events, view->context->out,
                     invocation_format(view->context->invocation));
    return view_list(view, &listing.events.table,
                     &(struct observer){&listing, .event = list_event});
}

static int check_events(const struct context *context)
{
    const struct events_settings *settings = context->settings;

    if (settings->as_blkparse && invocation_format(context->invocation) != FORMAT_TEXT)
        return error_set(context->error, -EINVAL,
                         "--format blkparse is text; leave out --json and --csv");
    return 0;
}

static int option_blkparse(const char *text, void *target, struct error *error)
{
    *(bool *)target = strcmp(text, "blkparse") == 0;
    if (*(bool *)target)
        return 0;
    return error_set(error, -EINVAL,
                     "'%s' is not a format of lines; give blkparse, or use --json or --csv", text);
}

static const struct option_spec options[] = {
    {"format", 0, "blkparse", option_blkparse, offsetof(struct events_settings, as_blkparse),
     "print the block events as blkparse does", "blkparse"},
    {0},
};

const struct command events_command = {
    .name = "events",
    .summary = "a line per event, in time order",
    .description = "Prints a line per event, in time order across CPUs. Block events carry "
                   "blktrace's action letters, and a completion names the process that submitted "
                   "the I/O.",
    .examples = "sudo iotrail events /dev/sda # watch a disk\n"
                "sudo iotrail events -e block --actions DC # only issues and completions\n"
                "iotrail events --from 2s --to 2.1s iotrail.data # a moment of a recording\n",
    .takes = TAKES_LIST,
    .options = options,
    .defaults = &(const struct events_settings){0},
    .settings_size = sizeof(struct events_settings),
    .check = check_events,
    .show = show_events,
};
