#include "cli/run/view.h"
#include "output/format/fields/io_rows.h"

struct io_listing {
    const struct view *view;
    struct table table;
    struct io_links links;
};

static void list_io(void *context, const struct io *io)
{
    struct io_listing *listing = context;
    struct model *model = listing->view->model;

    if (!selection_has_io(listing->view->selection, io))
        return;
    io_links_gather(&listing->links, io);
    io_table_write(&listing->table, io, &listing->links, model_audit(model)->duration_ns);
}

static int show_ios(struct view *view)
{
    struct io_listing listing = {view};

    view->recycles_names = true;
    io_table_init(&listing.table, view->context->out, invocation_format(view->context->invocation));

    int status = view_list(view, &listing.table, &(struct observer){&listing, .io = list_io});

    io_links_free(&listing.links);
    return status;
}

const struct command ios_command = {
    .name = "ios",
    .summary = "a line per I/O: its time in the queue and on the device, and its owner",
    .description = "Prints a line per request, or per bio on a device that has no requests, as "
                   "each one ends. The owner is the process whose data it carries, even when a "
                   "kernel thread submitted it. What is still pending comes last, with its age.",
    .examples = "sudo iotrail ios /dev/nvme0n1 # watch a disk\n"
                "iotrail ios --comm postgres iotrail.data # what one service caused\n"
                "iotrail ios --csv iotrail.data >ios.csv # for a spreadsheet or SQL\n",
    .takes = TAKES_LIST,
    .show = show_ios,
};
