#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/capture.h"
#include "cli/commands/why.h"
#include "cli/demo/bundled.h"
#include "cli/demo/scratch.h"
#include "cli/demo/workload.h"
#include "cli/record/recorder.h"
#include "cli/run/log.h"
#include "cli/run/output_file.h"
#include "cli/run/signals.h"
#include "output/format/terminal.h"

enum {
    CALLS_SHOWN = 3,
    NEXT_COLUMN = 36,
};

struct demo_settings {
    const char *path;
    bool bundled;
};

static int check_tracing(struct error *error)
{
    capture_checks checks = {0};
    int status = capture_diagnose(&checks, error);

    vec_for_each (check, &checks)
        if (!status && check->result == CHECK_FAILED)
            status = error_set(error, -EPERM, "%s: %s", check->name, check->detail);
    vec_free(&checks);
    return status;
}

static int record_workload(struct context context, const struct scratch *scratch, int fd)
{
    const char *device = scratch->device;
    struct invocation invocation = {.devices = {&device, 1}};
    struct child_options workload = {.function = demo_workload_run, .argument = &scratch->mount_fd};
    struct recording recording = {0};
    struct input input;

    context.invocation = &invocation;

    int status = input_open(&input, &context, false);

    if (!status)
        status = child_fork_held(&input.child, &workload, context.error);
    if (!status)
        status = input_start(&input, false);
    if (!status)
        status = recorder_run(&input, &(struct recorder_options){fd}, &recording);
    input_close(&input, false);
    if (!status && context.exit_status && !signals_stop_requested())
        return error_set(context.error, -EIO, "the workload failed; it needs 200 MiB of memory");
    return status;
}

static int record_live(const struct context *context, int fd)
{
    struct scratch scratch;
    int status = check_tracing(context->error);

    if (status)
        return status;
    status = scratch_open(&scratch, context->error);
    if (!status) {
        log_line(context->log, LOG_PLAIN, "Made ext4 on %s, a scratch device in memory.",
                 scratch.device);
        status = record_workload(*context, &scratch, fd);
    }
    scratch_close(&scratch);
    return status;
}

static int copy_bytes(int fd, const void *data, size_t size)
{
    struct writer writer;

    writer_init(&writer, fd);
    write_bytes(&writer, data, size);
    return writer_flush(&writer);
}

static int obtain_trace(const struct context *context, int fd)
{
    const struct demo_settings *settings = context->settings;

    if (!settings->bundled) {
        if (record_live(context, fd) == 0)
            return 0;
        log_line(context->log, LOG_WARNING, "cannot run the demo live: %s", context->error->text);
    }
    log_line(context->log, LOG_PLAIN, "Explaining a recording of the demo that came with iotrail.");
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0 ||
        copy_bytes(fd, demo_recording, demo_recording_size))
        return error_set(context->error, -errno, "cannot unpack the recording: %m");
    return 0;
}

static int save_trace(const struct context *context, int fd, const char *path)
{
    struct output_file file;
    char block[WRITER_BUFFER_BYTES];
    int status = output_file_create(&file, path, context->error);
    ssize_t size;

    if (status)
        return status;
    for (off_t offset = 0; !status && (size = pread(fd, block, sizeof(block), offset)) > 0;
         offset += size)
        status = copy_bytes(file.fd, block, (size_t)size);
    if (status) {
        output_file_abandon(&file);
        return error_set(context->error, status, "cannot write '%s': %s", path, strerror(-status));
    }
    if (file.earlier[0])
        log_line(context->log, LOG_PLAIN, "The earlier file is now %s.", file.earlier);
    return output_file_close(&file, context->error);
}

static int explain(struct context context, int fd)
{
    const char *file = "-";
    const char *comm = DATABASE_NAME;
    struct invocation invocation = {.files = {&file, 1}, .comms = {&comm, 1}};

    if (lseek(fd, 0, SEEK_SET) != 0 || dup2(fd, STDIN_FILENO) < 0)
        return error_set(context.error, -errno, "cannot read the recording back: %m");
    context.invocation = &invocation;
    context.settings = &(struct why_settings){.top = CALLS_SHOWN};
    write_char(context.out, '\n');
    print_paragraph(context.out, 0, 0,
                    "Two processes shared one filesystem: '" DATABASE_NAME "' appended 4 KiB and "
                    "synced it every 50 ms, while '" BACKUP_NAME
                    "' wrote in bulk and never synced. "
                    "Why were some orders slow?");
    print_heading(context.out, "$ iotrail why --comm %s --top %d", comm, CALLS_SHOWN);
    return view_run(&context, show_why);
}

static void suggest_next(struct writer *out, const char *path)
{
    size_t column;

    print_heading(out, "Next");
    column = path ? print(out, "  iotrail report %s", shell_word(path).text)
                  : print(out, "  sudo iotrail demo -o demo.data");
    pad_to(out, column, NEXT_COLUMN);
    print_line(out, path ? "# findings and totals" : "# keep the trace, for the other commands");
    pad_to(out, print(out, "  sudo iotrail why -- ./your-app"), NEXT_COLUMN);
    print_line(out, "# explain a program of your own");
}

static int run_demo(struct context *context)
{
    const struct demo_settings *settings = context->settings;
    int fd = memfd_create("iotrail-demo-trace", MFD_CLOEXEC);

    if (fd < 0)
        return error_set(context->error, -errno, "cannot set memory aside for the trace: %m");

    int status = obtain_trace(context, fd);

    if (!status && settings->path)
        status = save_trace(context, fd, settings->path);
    if (!status)
        status = explain(*context, fd);
    if (!status)
        suggest_next(context->out, settings->path);
    close(fd);
    return status;
}

static int check_demo(const struct context *context)
{
    const struct demo_settings *settings = context->settings;

    if (settings->path && strcmp(settings->path, "-") == 0)
        return error_set(context->error, -EINVAL,
                         "standard output carries the explanation; give -o a file");
    return 0;
}

static const struct option_spec options[] = {
    {"output", 'o', "FILE", option_text, offsetof(struct demo_settings, path), "keep the trace"},
    {"bundled", 0, NULL, option_flag, offsetof(struct demo_settings, bundled),
     "trace nothing, and explain the recording that came with iotrail"},
    {0},
};

const struct command demo_command = {
    .name = "demo",
    .summary = "explain a real slow fsync, on a scratch device that it makes and removes",
    .description = "Makes ext4 on a loop device in memory, traces a small database beside a backup "
                   "there, and explains the database's slowest calls. It touches no other device "
                   "and leaves nothing behind. Where it cannot trace, it says why and explains a "
                   "bundled recording.",
    .examples = "sudo iotrail demo # live\n"
                "iotrail demo --bundled -o demo.data # a trace to try the other commands on\n",
    .options = options,
    .settings_size = sizeof(struct demo_settings),
    .check = check_demo,
    .run = run_demo,
};
