#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/capture.h"
#include "cli/record/recorder.h"
#include "cli/run/log.h"
#include "cli/run/output_file.h"
#include "cli/run/signals.h"
#include "output/format/terminal.h"
#include "output/lists/totals_text.h"
#include "store/bounded/series.h"

#define AT(member) offsetof(struct record_settings, member)
#define DEFAULT_AFTER_NS (2 * NS_PER_S)
#define DEFAULT_COOLDOWN_NS (30 * NS_PER_S)
#define DEFAULT_SNAPSHOTS 10

struct record_settings {
    const char *path;
    uint64_t max_bytes;
    uint64_t keep;
    word_list notes;
    struct flight_settings flight;
};

static bool writes_to_stdout(const struct record_settings *settings)
{
    return strcmp(settings->path, "-") == 0;
}

static bool makes_many_files(const struct record_settings *settings)
{
    return settings->flight.ring_bytes || settings->keep;
}

/*
 * A folded event's steps are given out only when later events have been read. So the last would be
 * lost where a file is cut off, and held up where a pipe is read as it is written.
 */
static bool writes_one_whole_file(const struct record_settings *settings)
{
    struct stat found;

    return !makes_many_files(settings) && !settings->max_bytes && !writes_to_stdout(settings) &&
           (stat(settings->path, &found) < 0 || S_ISREG(found.st_mode));
}

/* What is wrong with the options that bound a recording, or NULL. */
static const char *conflict_in(const struct record_settings *settings)
{
    const struct flight_settings *flight = &settings->flight;

    if (!flight->ring_bytes && (flight->trigger_ns || flight->after_ns != DEFAULT_AFTER_NS ||
                                flight->cooldown_ns != DEFAULT_COOLDOWN_NS))
        return "--trigger, --after and --cooldown are for a flight recorder; add --ring SIZE";
    if (flight->ring_bytes && settings->max_bytes)
        return "--ring and --keep already bound the snapshots; leave out --max-size";
    if (settings->keep && !flight->ring_bytes && !settings->max_bytes)
        return "--keep counts rotated files or snapshots; add --max-size SIZE or --ring SIZE";
    if (makes_many_files(settings) && writes_to_stdout(settings))
        return "--ring and --keep make several files; give -o a file name";
    return NULL;
}

static int check_record(const struct context *context)
{
    const char *conflict = conflict_in(context->settings);

    if (conflict)
        return error_set(context->error, -EINVAL, "%s", conflict);
    if (writes_to_stdout(context->settings) && isatty(context->out->fd))
        return error_set(context->error, -EINVAL,
                         "a trace is not text; redirect standard output, or give -o a file");
    return 0;
}

static void print_totals(struct writer *log, const struct recording *recording, uint32_t actions)
{
    write_char(log, '\n');
    totals_print(log, &recording->tally, actions);
    write_char(log, '\n');
}

static void suggest_view(struct writer *log, const struct recording *recording, const char *path)
{
    log_line(log, LOG_PLAIN, "Next: iotrail %s %s",
             recording->tally.kinds[EVENT_CALL_ENTER] ? "why" : "report", shell_word(path).text);
}

static void print_summary(struct writer *log, const struct output_file *file,
                          const struct recording *recording, uint32_t actions)
{
    print_totals(log, recording, actions);
    log_line(log, LOG_PLAIN, "Recorded %s to %s (%s).",
             format_duration(recording->duration_ns).text,
             strcmp(file->path, "-") ? file->path : "standard output",
             format_size(recording->bytes).text);
    if (file->earlier[0])
        log_line(log, LOG_PLAIN, "The earlier file is now %s.", file->earlier);
    if (file->created)
        suggest_view(log, recording, file->path);
}

static int record_to_file(struct input *input, const struct record_settings *settings,
                          struct recording *recording)
{
    const char *path = settings->path;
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
    status = recorder_run(
        input, &(struct recorder_options){file.fd, .max_bytes = settings->max_bytes}, recording);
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

static void print_many_summary(struct writer *log, const struct numbered_files *files,
                               const struct recording *recording)
{
    if (!files->finished) {
        log_line(log, LOG_PLAIN, "Nothing triggered a snapshot in %s.",
                 format_duration(recording->duration_ns).text);
        return;
    }
    log_line(log, LOG_PLAIN, "Traced for %s. Files written: %s, kept: %s, newest: %s.",
             format_duration(recording->duration_ns).text, format_count(files->finished).text,
             format_count(deque_size(&files->kept)).text, files->path);
    suggest_view(log, recording, files->path);
}

static int record_to_many(struct input *input, const struct record_settings *settings,
                          struct recording *recording)
{
    struct context *context = input->context;
    bool is_flight = settings->flight.ring_bytes;
    struct numbered_files files;
    int status =
        numbered_files_init(&files, settings->path,
                            settings->keep ? settings->keep : DEFAULT_SNAPSHOTS, context->error);

    files.bounds_size = !is_flight;
    if (is_flight)
        signals_catch_snapshot_requests();
    if (!status)
        status = input_start(input, true);
    if (status)
        return status;
    if (is_flight)
        log_line(context->log, LOG_PLAIN, "For a snapshot at any time: kill -USR1 %d", getpid());
    status = recorder_run(
        input, &(struct recorder_options){-1, &files, settings->max_bytes, settings->flight},
        recording);
    if (!status) {
        print_totals(context->log, recording, input->source->info.actions);
        print_many_summary(context->log, &files, recording);
    } else if (files.file.fd >= 0) {
        error_wrap(context->error, status, "%s", files.path);
    }
    numbered_files_free(&files);
    return status;
}

static int run_record(struct context *context)
{
    const struct record_settings *settings = context->settings;
    struct recording recording = {0};
    struct input input;
    int status = writes_one_whole_file(settings)
                     ? input_open_folded(&input, context)
                     : input_open(&input, context, writes_to_stdout(settings));

    for (size_t i = 0; !status && i < settings->notes.count; i++)
        capture_add_notice(input.source, settings->notes.items[i]);
    free((void *)settings->notes.items);
    if (!status)
        status = makes_many_files(settings) ? record_to_many(&input, settings, &recording)
                                            : record_to_file(&input, settings, &recording);
    input_close(&input, tally_missed(&recording.tally) > 0);
    return status;
}

static int option_bound(const char *text, void *target, struct error *error)
{
    int status = parse_size(text, target, error);

    if (!status && *(uint64_t *)target < SERIES_MIN_BYTES)
        return error_set(error, -EINVAL, "'%s' is too small; give %s or more, such as 64M", text,
                         format_size(SERIES_MIN_BYTES).text);
    return status;
}

static const struct option_spec options[] = {
    {"output", 'o', "FILE", option_text, AT(path),
     "where to write (default iotrail.data); - is standard output"},
    {"note", 0, "TEXT", option_words, AT(notes),
     "put a note in the trace, which every view of it shows; may be repeated"},
    {"max-size", 0, "SIZE", option_bound, AT(max_bytes),
     "stop when the file is this large, or with --keep start the next"},
    {"keep", 0, "N", option_positive, AT(keep),
     "write FILE.1, FILE.2 ... and keep the newest N (snapshots: default 10)"},
    {"ring", 0, "SIZE", option_bound, AT(flight.ring_bytes),
     "keep this much of the past in memory, and write it only on an I/O error, --trigger or "
     "SIGUSR1"},
    {"trigger", 0, "TIME", option_duration, AT(flight.trigger_ns),
     "take a snapshot when a call or I/O takes this long, ended or not"},
    {"after", 0, "TIME", option_duration, AT(flight.after_ns),
     "how long a snapshot goes on after its trigger (default 2s)"},
    {"cooldown", 0, "TIME", option_duration, AT(flight.cooldown_ns),
     "the least time between snapshots (default 30s)"},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "record a trace file, to read later on any machine",
    .description = "Records calls, waits and block I/O until Ctrl-C, -w or the end of COMMAND. The "
                   "file holds names but no data, and only its owner can read it. An earlier file "
                   "is kept as FILE.old.",
    .examples =
        "sudo iotrail record -- ./app # a program, from start to end\n"
        "sudo iotrail record -d /data -w 30 -o db.data # a filesystem, for 30 seconds\n"
        "sudo iotrail record --comm postgres # a service, until Ctrl-C\n"
        "sudo iotrail record --ring 64M --trigger 500ms # wait for a stall, and keep only that\n"
        "sudo iotrail record --max-size 100M --keep 10 # the latest gigabyte, in ten files\n"
        "sudo iotrail record --user \"$USER\" -- make # a program that needs no root\n",
    .takes = TAKES_LIVE,
    .options = options,
    .defaults =
        &(const struct record_settings){
            .path = "iotrail.data",
            .flight = {.after_ns = DEFAULT_AFTER_NS, .cooldown_ns = DEFAULT_COOLDOWN_NS},
        },
    .settings_size = sizeof(struct record_settings),
    .check = check_record,
    .run = run_record,
};
