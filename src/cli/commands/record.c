#include <errno.h>
#include <unistd.h>

#include "cli/log.h"
#include "cli/output_file.h"
#include "cli/recorder.h"
#include "output/terminal.h"
#include "output/totals_text.h"

struct record_settings {
    const char *path;
};

static bool writes_to_stdout(const struct record_settings *settings)
{
    return strcmp(settings->path, "-") == 0;
}

static int check_record(const struct context *context)
{
    if (writes_to_stdout(context->settings) && isatty(context->out->fd))
        return error_set(context->error, -EINVAL,
                         "a trace is not text; redirect standard output, or give -o a file");
    return 0;
}

static void print_summary(struct writer *log, const struct output_file *file,
                          const struct recording *recording, uint32_t actions)
{
    write_char(log, '\n');
    totals_print(log, &recording->tally, actions);
    write_char(log, '\n');
    log_line(log, LOG_PLAIN, "Recorded %s to %s (%s).",
             format_duration(recording->duration_ns).text,
             strcmp(file->path, "-") ? file->path : "standard output",
             format_size(recording->bytes).text);
    if (file->earlier[0])
        log_line(log, LOG_PLAIN, "The earlier file is now %s.", file->earlier);
    if (file->created)
        log_line(log, LOG_PLAIN, "Next: iotrail %s %s",
                 recording->tally.kinds[EVENT_CALL_ENTER] ? "why" : "report",
                 shell_word(file->path).text);
}

static int record_to_file(struct input *input, const char *path, struct recording *recording)
{
    struct context *context = input->context;
    struct output_file file;
    int status = output_file_create(&file, path, context->error);

    if (status)
        return status;
    status = input_start(input, true);
    if (status) {
        output_file_abandon(&file);
        return status;
    }
    status = recorder_run(input, file.fd, recording);
    if (status) {
        /* What was written before the failure can still be read, so it stays. */
        close(file.fd);
        if (file.earlier[0])
            log_line(context->log, LOG_NOTE, "the earlier file is now %s", file.earlier);
        return error_wrap(context->error, status, "%s", path);
    }
    status = output_file_close(&file, context->error);
    if (!status)
        print_summary(context->log, &file, recording, input->source->info.actions);
    return status;
}

static int run_record(struct context *context)
{
    const struct record_settings *settings = context->settings;
    struct recording recording = {0};
    struct input input;
    int status = input_open(&input, context, writes_to_stdout(settings));

    if (!status)
        status = record_to_file(&input, settings->path, &recording);
    input_close(&input, tally_missed(&recording.tally) > 0);
    return status;
}

static const struct option_spec options[] = {
    {"output", 'o', "FILE", option_text, offsetof(struct record_settings, path),
     "where to write (default iotrail.data); - is standard output"},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "record a trace file, to read later on any machine",
    .description = "Records calls, waits and block I/O until Ctrl-C, -w or the end of COMMAND. The "
                   "file holds names but no data, and only its owner can read it. An earlier file "
                   "is kept as FILE.old.",
    .examples = "sudo iotrail record -- ./app # a program, from start to end\n"
                "sudo iotrail record -d /data -w 30 -o db.data # a filesystem, for 30 seconds\n"
                "sudo iotrail record --comm postgres # a service, until Ctrl-C\n"
                "sudo iotrail record --user \"$USER\" -- make # a program that needs no root\n",
    .takes = TAKES_LIVE,
    .options = options,
    .defaults = &(const struct record_settings){.path = "iotrail.data"},
    .settings_size = sizeof(struct record_settings),
    .check = check_record,
    .run = run_record,
};
