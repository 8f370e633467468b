#include "cli/run/input.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/machine/topology.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "import/import.h"
#include "output/format/terminal.h"
#include "store/file/reader.h"

static int open_live(struct input *input, bool stdout_is_data, bool may_fold)
{
    const struct invocation *invocation = input->context->invocation;
    struct child_options child = {invocation->command, .user = invocation->user,
                                  .output_to_stderr = stdout_is_data};
    int status = child.words ? child_fork_held(&input->child, &child, input->context->error) : 0;
    struct capture_options options = {
        .layers = invocation->layers ? invocation->layers : LAYERS_STORAGE,
        .actions = invocation->actions ? invocation->actions : ACTIONS_DEFAULT,
        .ring_bytes = invocation->ring_bytes,
        .stacks_over_ns = invocation->stacks && !invocation->stacks_over_ns
                              ? DEFAULT_STACKS_OVER_NS
                              : invocation->stacks_over_ns,
        .may_fold = may_fold,
        .devices = invocation->devices.items,
        .device_count = invocation->devices.count,
        .tasks = invocation_tasks(invocation),
        .command = input->child.pid,
    };

    if (!status)
        status = capture_open(&options, &input->source, input->context->error);
    /* Before the probes are attached there is nothing to save, so Ctrl-C keeps its default action
     * until here. */
    if (!status)
        signals_catch();
    return status;
}

/* What was given as a trace may have been meant as a device or as a program. */
static int suggest_other_meaning(const char *word, int status, struct error *error)
{
    struct error cause = *error;
    char device[PATH_MAX];
    struct stat found;

    snprintf(device, sizeof(device), "/sys/class/block/%s", word);
    if (!strchr(word, '/') && word[0] != '.' && word[0] && access(device, F_OK) == 0)
        return error_set(error, status, "%s. To trace the device, give -d %s", cause.text, word);
    if (stat(word, &found) == 0 && S_ISREG(found.st_mode) && (found.st_mode & S_IXUSR))
        return error_set(error, status, "%s. To run it as a command, put -- before it", cause.text);
    return status;
}

static int open_files(struct input *input, const word_list *files)
{
    static const struct native_format native = {trace_is_recognised, trace_reader_open};
    struct error *error = input->context->error;
    int status = import_open(files->items, files->count, &native, &input->source, error);

    return status ? suggest_other_meaning(files->items[0], status, error) : 0;
}

int input_check_output(const struct context *context, const char *path, bool as_set)
{
    const word_list *files = &context->invocation->files;
    bool is_stdout = strcmp(path, "-") == 0;

    if (!import_reads(files->items, files->count, is_stdout ? "/dev/stdout" : path, as_set))
        return 0;
    if (is_stdout)
        return error_set(
            context->error, -EINVAL,
            "standard output is the trace that is being read; redirect it to another file");
    return error_set(context->error, -EINVAL,
                     "'%s' would be written over the trace that is being read; choose another name",
                     path);
}

int input_open(struct input *input, struct context *context, bool stdout_is_data)
{
    const word_list *files = &context->invocation->files;

    *input = (struct input){.context = context, .live = !files->count};
    return input->live ? open_live(input, stdout_is_data, false) : open_files(input, files);
}

int input_open_folded(struct input *input, struct context *context)
{
    *input = (struct input){.context = context, .live = true};
    return open_live(input, false, true);
}

void note_whole_filesystem(struct writer *log, const char *name, const char *mount_point)
{
    if (mount_point)
        log_line(log, LOG_NOTE,
                 "%s is not a mount point, so -d took the whole filesystem at %s; a view's --path "
                 "narrows it to those files",
                 name, mount_point);
}

static void note_mere_folders(struct writer *log, const word_list *devices)
{
    struct topology topology = {0};

    vec_for_each (name, devices) {
        char path[PATH_MAX];
        struct stat found;

        if (!realpath(*name, path) || stat(path, &found) != 0 ||
            !(S_ISDIR(found.st_mode) || S_ISREG(found.st_mode)))
            continue;
        if (!topology.mounts.count)
            topology_scan(&topology);

        const struct mount *mount = topology_mount_at(&topology, path);

        if (mount && strcmp(mount->path, path) != 0 && !topology_device_named(&topology, *name))
            note_whole_filesystem(log, *name, mount->path);
    }
    topology_free(&topology);
}

static void announce(struct writer *log, const struct invocation *invocation)
{
    print(log, "Tracing ");
    if (invocation->command)
        print(log, "%s on ", invocation->command[0]);
    for (size_t i = 0; i < invocation->devices.count; i++)
        print(log, "%s%s", i ? ", " : "", invocation->devices.items[i]);
    if (!invocation->devices.count)
        print(log, "all devices");
    if (invocation->duration_ns)
        print(log, " for %g s", (double)invocation->duration_ns / NS_PER_S);
    print_line(log, invocation->command ? "." : ". Press Ctrl-C to stop.");
    writer_flush(log);
}

int input_start(struct input *input, bool show_progress)
{
    const struct invocation *invocation = input->context->invocation;

    /* COMMAND may be using the terminal. */
    if (show_progress && !invocation->command)
        progress_start(&input->progress, input->context->log);
    if (!input->live)
        return 0;
    note_mere_folders(input->context->log, &invocation->devices);
    announce(input->context->log, invocation);
    if (invocation->duration_ns)
        input->deadline_ns = clock_ns(CLOCK_MONOTONIC) + invocation->duration_ns;
    return input->child.pid ? child_release(&input->child, input->context->error) : 0;
}

static bool stop_is_due(struct input *input)
{
    return signals_stop_requested() ||
           (signals_take_child_change() && child_has_ended(&input->child)) ||
           (input->deadline_ns && clock_ns(CLOCK_MONOTONIC) >= input->deadline_ns);
}

void input_stop(struct input *input)
{
    if (input->live && !input->stopping)
        capture_stop(input->source);
    input->stopping = true;
}

int input_read(struct input *input, struct event_batch *batch)
{
    if (input->live && !input->stopping && stop_is_due(input))
        input_stop(input);

    int status = input->source->read(input->source, batch, input->context->error);

    if (status > SOURCE_END)
        progress_advance(&input->progress, input->source,
                         status == SOURCE_EVENTS ? batch->count : 0);
    else
        progress_erase(&input->progress);
    return status;
}

void input_close(struct input *input, bool trace_is_flawed)
{
    struct context *context = input->context;

    progress_erase(&input->progress);
    source_close(input->source);
    if (!child_finish(&input->child))
        log_line(context->log, LOG_WARNING, "%s (%d) was asked to terminate, but is still running",
                 input->child.name, input->child.pid);
    context->exit_status = input->child.exit_status;
    if (!context->exit_status && trace_is_flawed && context->invocation->strict)
        context->exit_status = EXIT_FLAWED_TRACE;
}
