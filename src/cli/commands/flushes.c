#include "cli/run/view.h"
#include "output/lists/flush_rows.h"

struct flush_listing {
    const struct view *view;
    struct table table;
};

static void list_flush(void *context, const struct flush *flush)
{
    struct flush_listing *listing = context;

    flush_table_write(&listing->table, flush, model_info(listing->view->model));
}

static void release_due(void *flushes)
{
    flushes_release(flushes, false);
}

static int show_flushes(struct view *view)
{
    struct context *context = view->context;
    struct flush_listing listing = {view};
    struct flushes *flushes = flushes_new(view_scope(view), list_flush, &listing);

    view->recycles_names = true;
    flush_table_init(&listing.table, context->out, invocation_format(context->invocation));
    view->on_idle = release_due;
    view->idle_context = flushes;

    int status = view_list(view, &listing.table, NULL);

    if (!status)
        flushes_release(flushes, true);
    flushes_free(flushes);
    return status;
}

const struct command flushes_command = {
    .name = "flushes",
    .summary = "a line per cache flush on md, dm and disks, with each member's time",
    .description = "Prints a line per cache flush as it ends: the time of day, who asked for it, "
                   "how long it took to be issued and in all, each member's time, and the calls "
                   "that waited for it. One flush of a disk may serve many callers.",
    .examples = "sudo iotrail flushes # watch every device\n"
                "sudo iotrail flushes /dev/md0 # an array and its members\n"
                "sudo iotrail flushes -e md # only who asks md, at the least cost\n"
                "iotrail flushes --json iotrail.data # from a recording\n",
    .takes = TAKES_LIST,
    .live_layers = LAYERS_STORAGE & ~(LAYER_BIT(LAYER_SCSI) | LAYER_BIT(LAYER_NVME)),
    .show = show_flushes,
};
