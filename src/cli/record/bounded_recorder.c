#include "cli/record/bounded_recorder.h"

#include "base/units.h"
#include "cli/run/log.h"
#include "store/bounded/rotation.h"

struct bounded_recorder {
    struct input *input;
    struct numbered_files *files; /* or NULL, for only `fd` */
    int fd;
    struct rotation *rotation;
    uint64_t bytes;
    uint64_t duration_ns;
};

static int create_file(void *context, struct error *error)
{
    struct bounded_recorder *recorder = context;

    return recorder->files ? numbered_files_create(recorder->files, error) : recorder->fd;
}

static int finish_file(void *context, uint64_t bytes, uint64_t duration_ns, struct error *error)
{
    struct bounded_recorder *recorder = context;

    recorder->bytes += bytes;
    recorder->duration_ns += duration_ns;
    return recorder->files ? numbered_files_finish(recorder->files, error) : 0;
}

static int take(void *context, const struct event_batch *batch, struct error *error)
{
    struct bounded_recorder *recorder = context;
    int status = batch ? rotation_append(recorder->rotation, batch, error)
                       : rotation_tick(recorder->rotation, error);

    if (status == 0 && rotation_is_full(recorder->rotation))
        input_stop(recorder->input);
    return status;
}

static int finish(void *context, struct error *error)
{
    const struct bounded_recorder *recorder = context;

    return rotation_finish(recorder->rotation, error);
}

static int run(struct bounded_recorder *recorder, uint64_t max_bytes, struct recording *recording)
{
    struct input *input = recorder->input;
    const struct rotation_options options = {
        .series = {recorder, create_file, finish_file},
        .file_bytes = max_bytes,
        .one_file = !recorder->files,
    };
    int status =
        rotation_open(&input->source->info, &options, &recorder->rotation, input->context->error);

    if (status)
        return status;
    status = recorder_copy(input, &(struct recorder_sink){recorder, take, finish}, recording);
    rotation_free(recorder->rotation);
    if (status == 0 && recorder->duration_ns < recording->duration_ns)
        log_line(input->context->log, LOG_WARNING,
                 "stopped at --max-size %s, so the file lacks the last events that the totals "
                 "count; add --keep N to go on in further files",
                 format_size(max_bytes).text);
    recording->bytes = recorder->bytes;
    recording->duration_ns = recorder->duration_ns;
    return status;
}

int bounded_recorder_run(struct input *input, int fd, uint64_t max_bytes,
                         struct recording *recording)
{
    return run(&(struct bounded_recorder){.input = input, .fd = fd}, max_bytes, recording);
}

int rotating_recorder_run(struct input *input, struct numbered_files *files, uint64_t max_bytes,
                          struct recording *recording)
{
    return run(&(struct bounded_recorder){.input = input, .files = files}, max_bytes, recording);
}
