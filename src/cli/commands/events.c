#include "cli/view.h"
#include "event/schema.h"
#include "output/event_rows.h"

struct listing {
    const struct view *view;
    struct table table;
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
    struct listing *listing = context;

    if (is_shown(listing->view, event, subject))
        event_table_write(&listing->table, listing->view->model, event, subject);
}

static int show_events(struct view *view)
{
    struct listing listing = {view};

    event_table_init(&listing.table, view->context->out,
                     invocation_format(view->context->invocation));
    return view_list(view, &listing.table, &(struct observer){&listing, .event = list_event});
}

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
    .show = show_events,
};
