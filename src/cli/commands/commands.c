#include "cli/run/log.h"
#include "cli/run/view.h"
#include "output/format/fields/command_rows.h"
#include "wording/command_words.h"

struct commands_settings {
    bool only_trouble;
};

struct command_listing {
    const struct view *view;
    struct table table;
    struct io_links links;
    bool saw_any;
};

static bool had_trouble(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    return command->retries || command->timeouts || !last || !attempt_is_good(last) ||
           command_fell_short(command);
}

static void list_command(void *context, struct driver_command *command)
{
    struct command_listing *listing = context;
    const struct view *view = listing->view;
    const struct commands_settings *settings = view->context->settings;

    listing->saw_any = true;
    if ((settings->only_trouble && !had_trouble(command)) ||
        !selection_has_command(view->selection, command))
        return;
    if (command->io)
        io_links_gather(&listing->links, command->io);
    command_table_write(&listing->table, command, command->io ? &listing->links : NULL,
                        model_audit(view->model)->duration_ns);
}

static int show_commands(struct view *view)
{
    struct context *context = view->context;
    struct command_listing listing = {view};

    view->recycles_names = true;
    command_table_init(&listing.table, context->out, invocation_format(context->invocation));

    int status =
        view_list(view, &listing.table, &(struct observer){&listing, .command = list_command});

    io_links_free(&listing.links);
    if (!status && !listing.saw_any && !writer_flush(context->out))
        log_line(context->log, LOG_NOTE,
                 "the trace has no SCSI or NVMe commands; they take the scsi or nvme layer and a "
                 "device of that kind, while 'iotrail ios' lists the I/O of any");
    return status;
}

static const struct option_spec options[] = {
    {"errors", 0, NULL, option_flag, offsetof(struct commands_settings, only_trouble),
     "only commands that failed, fell short, were retried or have not ended"},
    {0},
};

const struct command commands_command = {
    .name = "commands",
    .summary = "a line per SCSI or NVMe command: what it asked, and what became of it",
    .description = "Prints a line per SCSI or NVMe command as it ends, with its sender, status and "
                   "sense data, and any timeouts and retries. Passthrough and admin commands are "
                   "included; their data is never recorded.",
    .examples = "sudo iotrail commands /dev/sda # watch a disk\n"
                "sudo iotrail commands --errors # what goes wrong, on any device\n"
                "sudo iotrail commands -d /dev/sg2 -- sg_inq /dev/sg2 # what a program sends\n"
                "iotrail commands --json iotrail.data # every point and attempt\n",
    .takes = TAKES_LIST,
    .options = options,
    .defaults = &(const struct commands_settings){0},
    .settings_size = sizeof(struct commands_settings),
    .live_layers = LAYERS_STORAGE & ~LAYER_BIT(LAYER_MD),
    .show = show_commands,
};
