#include <errno.h>
#include <unistd.h>

#include "base/io/open_files.h"
#include "base/units.h"
#include "cli/run/log.h"
#include "cli/run/output_file.h"
#include "cli/run/view.h"
#include "export/exporter.h"
#include "store/file/reader.h"
#include "store/file/writer.h"

struct export_settings {
    const char *format;
    const char *path;
    bool redacts;
};

struct made_file {
    struct output_file file;
    FILE *stream;
    char path[];
};

struct export_run {
    struct export_job job;
    struct view *view;
    VEC(struct made_file *) files;
};

static int create_file(struct export_job *job, const char *path, FILE **stream, struct error *error)
{
    struct export_run *run = CONTAINER_OF(job, struct export_run, job);
    struct made_file *made = xcalloc(1, sizeof(*made) + strlen(path) + 1);

    vec_push(&run->files, made);
    memcpy(made->path, path, strlen(path));
    allow_open_files(run->files.count);

    int status = output_file_create(&made->file, made->path, error);

    if (status) {
        free(run->files.items[--run->files.count]);
        return status;
    }
    if (!made->file.created)
        run->view->pipe_fd = made->file.fd;
    *stream = made->stream = must_allocate(fdopen(made->file.fd, "w"));
    return 0;
}

static int close_file(struct made_file *made, int status, struct error *error)
{
    if (!made->stream)
        return status;

    bool failed = ferror(made->stream);
    bool reader_left = output_reader_has_left(made->file.fd);

    made->file.fd = -1;
    if ((fclose(made->stream) != 0 || failed) && !status)
        return export_write_failed(made->path, reader_left ? EPIPE : errno, error);
    return status;
}

/* A failed export leaves no files, and the earlier ones where they were. */
static int close_files(struct export_run *run, int status, struct context *context)
{
    bool told = false;

    vec_for_each (made, &run->files)
        status = close_file(*made, status, context->error);
    vec_for_each (made, &run->files) {
        struct output_file *file = &(*made)->file;

        if (status)
            output_file_abandon(file);
        else if (file->earlier[0] && !told)
            log_line(context->log, LOG_PLAIN, "The earlier file is now %s.", file->earlier);
        told |= file->earlier[0] != '\0';
        free(*made);
    }
    vec_free(&run->files);
    return status;
}

static void print_outcome(struct writer *log, const struct export_format *format, const char *path,
                          const struct export_outcome *outcome)
{
    bool to_stdout = strcmp(path, "-") == 0;

    log_line(log, LOG_PLAIN, "Wrote %s %s%s to %s.", format_count(outcome->count).text,
             format->unit, outcome->count == 1 ? "" : "s", to_stdout ? "standard output" : path);
    if (outcome->note[0])
        log_line(log, LOG_NOTE, "%s", outcome->note);
    if (outcome->next[0] && !to_stdout)
        log_line(log, LOG_PLAIN, "Next: %s", outcome->next);
}

static int show_export(struct view *view)
{
    static const struct trace_store store = {trace_writer_open, trace_writer_append,
                                             trace_writer_finish, trace_writer_free,
                                             trace_reader_open};
    struct context *context = view->context;
    const struct export_settings *settings = context->settings;
    const struct export_format *format = export_format_find(settings->format, context->error);
    struct export_run run = {{view->model, view->selection, settings->path, create_file, &store,
                              view_layers(view), view_actions(view), settings->redacts},
                             view};
    struct export_outcome outcome = {0};
    struct exporter *exporter = NULL;
    bool made_folder = false;
    int status = 0;

    if (format->is_folder)
        status = output_folder_create(settings->path, &made_folder, context->error);
    if (!status)
        status = format->open(&run.job, &exporter, context->error);
    if (!status)
        status = view_read(view, &exporter->observer);
    if (!status)
        status =
            exporter->finish(exporter, shell_word(settings->path).text, &outcome, context->error);
    if (!status && !outcome.count)
        status = error_set(
            context->error, -ENODATA,
            "nothing to export: this format needs %s, and the selected part of the trace has none",
            format->needs);
    if (exporter)
        exporter->free(exporter);
    status = close_files(&run, status, context);
    if (status && made_folder)
        rmdir(settings->path);
    if (!status)
        print_outcome(context->log, format, settings->path, &outcome);
    return status;
}

static int check_export(const struct context *context)
{
    const struct export_settings *settings = context->settings;
    const struct export_format *format = export_format_find(settings->format, context->error);

    if (!format)
        return -EINVAL;
    if (!settings->path)
        return error_set(context->error, -EINVAL,
                         "export needs -o; give a file, or - for standard output");
    if (settings->redacts && !format->can_redact)
        return error_set(
            context->error, -EINVAL,
            "--redact needs --format iotrail; export to that first, and convert the result");
    if (format->is_folder && strcmp(settings->path, "-") == 0)
        return error_set(context->error, -EINVAL, "this format is a folder; give -o its name");
    if (!format->is_text && strcmp(settings->path, "-") == 0 && isatty(context->out->fd))
        return error_set(context->error, -EINVAL,
                         "this format is not text; redirect standard output, or give -o a file");
    return input_check_output(context, settings->path, format->makes_set);
}

static const struct option_spec options[] = {
    {"format", 0, "FORMAT", option_text, offsetof(struct export_settings, format),
     "blktrace, fio, ctf, perfetto, sql or iotrail", "blktrace fio ctf perfetto sql iotrail"},
    {"redact", 0, NULL, option_flag, offsetof(struct export_settings, redacts),
     "with --format iotrail, replace paths, names and other text by stand-ins"},
    {"output", 'o', "OUT", option_text, offsetof(struct export_settings, path),
     "where to write; - is standard output"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "write a trace in another tool's format, or a part of it to share",
    .description =
        "Converts a trace for other tools. blktrace gives OUT for btt and iowatcher, and "
        "OUT.blktrace.N for blkparse; if OUT is a folder, it gets a set of files for "
        "each device. fio gives a log that replays the bios of the topmost devices. "
        "ctf gives a folder with LTTng's event names, for babeltrace2 and Trace Compass. "
        "perfetto gives a timeline of CPUs, threads and devices, as JSON. sql gives a folder of "
        "tables for DuckDB, which queries many hosts' at once. iotrail gives a smaller "
        "trace, with the selection and the evidence that explains it.",
    .examples =
        "iotrail export --format blktrace -o db iotrail.data # then: btt -i db\n"
        "iotrail export --format fio -o db.log -d sda iotrail.data # to replay elsewhere\n"
        "iotrail export --format perfetto -o db.json iotrail.data # for ui.perfetto.dev\n"
        "iotrail export --format sql -o fleet/db1 iotrail.data # for DuckDB\n"
        "iotrail export --format iotrail --redact --to 9s -o bug.data iotrail.data # to share\n",
    .takes = TAKES_SOURCE,
    .options = options,
    .defaults = &(const struct export_settings){0},
    .settings_size = sizeof(struct export_settings),
    .check = check_export,
    .show = show_export,
};
