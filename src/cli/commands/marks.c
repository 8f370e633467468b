#include "cli/run/log.h"
#include "cli/run/view.h"
#include "output/lists/mark_rows.h"

struct marks_settings {
    const char *name;
    uint64_t min_ns;
};

struct mark_listing {
    struct table table;
    uint64_t min_ns;
};

static void list_mark(void *context, const struct mark *mark)
{
    struct mark_listing *listing = context;
    uint64_t total_ns = mark_total_ns(mark);

    if (!listing->min_ns || (total_ns != NO_TIME && total_ns >= listing->min_ns))
        mark_table_write(&listing->table, mark);
}

static int show_marks(struct view *view)
{
    const struct context *context = view->context;
    const struct marks_settings *settings = context->settings;
    struct mark_listing listing = {.min_ns = settings->min_ns};
    struct marks marks = {view_scope(view), settings->name, list_mark, &listing};

    mark_table_init(&listing.table, context->out, invocation_format(context->invocation));
    marks_observe(&marks);

    int status = view_list(view, &listing.table, NULL);

    marks_finish(&marks);
    if (!status && !marks.matched)
        log_line(context->log, LOG_NOTE, "%s; 'iotrail mark --help' says how to make them",
                 settings->name ? "no mark or span has that name" : "there are no marks or spans");
    return status;
}

static const struct option_spec options[] = {
    {"name", 0, "NAME", option_text, offsetof(struct marks_settings, name),
     "only those of this name, which may have * and ?"},
    {"min", 0, "TIME", option_duration, offsetof(struct marks_settings, min_ns),
     "only spans that took this long, such as 10ms"},
    {0},
};

const struct command marks_command = {
    .name = "marks",
    .summary = "a line per mark or span that an application made",
    .description = "Lists the marks and spans that applications and 'iotrail mark' put on the "
                   "timeline, as each one ends. A span has its length, its time in storage calls "
                   "and the id of the slowest of them. 'iotrail why --span NAME' explains those.",
    .examples = "iotrail marks iotrail.data # all of them\n"
                "iotrail marks --name 'txn *' --min 50ms a.data # the slow transactions\n",
    .takes = TAKES_LIST,
    .options = options,
    .defaults = &(const struct marks_settings){0},
    .settings_size = sizeof(struct marks_settings),
    .show = show_marks,
};
