#include "cli/record/recorder.h"

#include "base/units.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "stats/trigger.h"
#include "store/bounded/flight.h"
#include "store/bounded/rotation.h"
#include "wording/phrases.h"

/* Longer than capture holds an event back. */
#define DELIVERY_NS (250 * NS_PER_MS)

/* It has either a rotation, or a flight and its trigger. */
struct recorder {
    struct input *input;
    const struct recorder_options *options;
    struct recording *recording;
    struct rotation *rotation;
    struct flight *flight;
    struct trigger *trigger;
    uint64_t arrival_ns; /* of the latest event, on the monotonic clock */
    uint64_t written_ns; /* the length of the finished files */
};

static int create_file(void *context, struct error *error)
{
    const struct recorder_options *options = ((const struct recorder *)context)->options;

    return options->files ? numbered_files_create(options->files, error) : options->fd;
}

static int finish_file(void *context, uint64_t bytes, uint64_t duration_ns, struct error *error)
{
    struct recorder *recorder = context;
    struct numbered_files *files = recorder->options->files;
    int status = files ? numbered_files_finish(files, error) : 0;

    recorder->recording->bytes += bytes;
    recorder->written_ns += duration_ns;
    if (status == 0 && files && recorder->flight) {
        progress_erase(&recorder->input->progress);
        log_line(recorder->input->context->log, LOG_PLAIN, "Snapshot %s (%s, %s), because %s.",
                 files->path, format_duration(duration_ns).text, format_size(bytes).text,
                 flight_reason(recorder->flight));
    }
    return status;
}

static void on_trigger(void *flight, uint64_t time_ns, const char *reason)
{
    flight_trigger(flight, time_ns, reason, false);
}

static int open_store(struct recorder *recorder, struct error *error)
{
    const struct trace_info *info = &recorder->input->source->info;
    const struct recorder_options *options = recorder->options;
    const struct flight_settings *flight = &options->flight;
    const struct trace_series series = {recorder, create_file, finish_file};
    uint64_t file_bytes = options->max_bytes ? options->max_bytes : UINT64_MAX;

    if (!flight->ring_bytes)
        return rotation_open(info, &(struct rotation_options){series, file_bytes, !options->files},
                             &recorder->rotation, error);
    recorder->flight =
        flight_new(info, &(struct flight_options){series, flight->ring_bytes, flight->after_ns,
                                                  flight->cooldown_ns});
    recorder->trigger = trigger_new(
        info, &(struct trigger_options){flight->trigger_ns, recorder->flight, on_trigger});
    return 0;
}

static void count_batch(struct input *input, const struct event_batch *batch,
                        struct recording *recording)
{
    const struct event *end = batch->events + batch->count;
    uint64_t notices = recording->tally.kinds[EVENT_NOTICE];

    for (const struct event *event = batch->events; event < end; event++)
        tally_add(&recording->tally, event);
    if (batch->count)
        recording->duration_ns = end[-1].time_ns;
    if (recording->tally.kinds[EVENT_NOTICE] == notices)
        return;
    progress_erase(&input->progress);
    for (const struct event *event = batch->events; event < end; event++)
        if (event->kind == EVENT_NOTICE)
            log_line(input->context->log, LOG_NOTE, "%.*s", (int)event->text.text.size,
                     event->text.text.data);
}

/* A hung machine may send no events, and the trace's time must still go on. */
static uint64_t present_ns(const struct recorder *recorder)
{
    return recorder->recording->duration_ns + clock_ns(CLOCK_MONOTONIC) - recorder->arrival_ns;
}

static int feed_flight(struct recorder *recorder, enum source_status read,
                       const struct event_batch *batch, struct error *error)
{
    uint64_t settled_ns = recorder->recording->duration_ns;
    int status = 0;

    if (read == SOURCE_EVENTS) {
        recorder->arrival_ns = clock_ns(CLOCK_MONOTONIC);
        status = flight_append(recorder->flight, batch, error);
        trigger_feed(recorder->trigger, batch);
    } else {
        if (read == SOURCE_IDLE)
            settled_ns = MAX(present_ns(recorder), settled_ns + DELIVERY_NS) - DELIVERY_NS;
        trigger_check_open(recorder->trigger, settled_ns);
    }
    if (signals_take_snapshot_request())
        flight_trigger(recorder->flight, present_ns(recorder), "SIGUSR1 asked for it", true);
    if (read == SOURCE_END)
        return flight_finish(recorder->flight, error);
    return status ? status : flight_advance(recorder->flight, settled_ns, error);
}

static int feed_rotation(struct recorder *recorder, enum source_status read,
                         const struct event_batch *batch, struct error *error)
{
    if (read == SOURCE_END)
        return rotation_finish(recorder->rotation, error);

    int status = read == SOURCE_EVENTS ? rotation_append(recorder->rotation, batch, error)
                                       : rotation_tick(recorder->rotation, error);

    if (status == 0 && rotation_is_full(recorder->rotation))
        input_stop(recorder->input);
    return status;
}

static int copy_events(struct recorder *recorder, struct error *error)
{
    for (;;) {
        struct event_batch batch;
        int read = input_read(recorder->input, &batch);

        if (read < 0)
            return read;
        if (read == SOURCE_EVENTS)
            count_batch(recorder->input, &batch, recorder->recording);

        int status =
            (recorder->flight ? feed_flight : feed_rotation)(recorder, read, &batch, error);

        if (status < 0 || read == SOURCE_END)
            return status;
    }
}

static void warn_of_losses(struct writer *log, const struct tally *tally)
{
    for (unsigned reason = 0; reason < LOSS_REASON_COUNT; reason++)
        if (tally->lost[reason])
            log_line(log, LOG_WARNING, "%s; %s", phrase_loss(reason, tally->lost[reason], "").text,
                     loss_remedy(reason));
}

int recorder_run(struct input *input, const struct recorder_options *options,
                 struct recording *recording)
{
    struct recorder recorder = {input, options, recording, .arrival_ns = clock_ns(CLOCK_MONOTONIC)};
    int status = open_store(&recorder, input->context->error);

    if (status == 0)
        status = copy_events(&recorder, input->context->error);
    progress_erase(&input->progress);
    warn_of_losses(input->context->log, &recording->tally);
    if (status == 0 && recorder.rotation && recorder.written_ns < recording->duration_ns) {
        log_line(input->context->log, LOG_WARNING,
                 "stopped at --max-size %s, so the file lacks the last events that the totals "
                 "count; add --keep N to go on in further files",
                 format_size(options->max_bytes).text);
        recording->duration_ns = recorder.written_ns;
    }
    rotation_free(recorder.rotation);
    trigger_free(recorder.trigger);
    flight_free(recorder.flight);
    return status;
}
