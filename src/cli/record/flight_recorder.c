#include "cli/record/flight_recorder.h"

#include "base/units.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "stats/trigger.h"
#include "store/bounded/flight.h"

/* Longer than capture holds an event back. */
#define DELIVERY_NS (250 * NS_PER_MS)

struct flight_recorder {
    struct input *input;
    struct numbered_files *files;
    struct flight *flight;
    struct trigger *trigger;
    uint64_t latest_ns;  /* of an event */
    uint64_t arrival_ns; /* when that came, on the monotonic clock */
};

static int create_file(void *context, struct error *error)
{
    const struct flight_recorder *recorder = context;

    return numbered_files_create(recorder->files, error);
}

static int finish_file(void *context, uint64_t bytes, uint64_t duration_ns, struct error *error)
{
    struct flight_recorder *recorder = context;
    int status = numbered_files_finish(recorder->files, error);

    progress_erase(&recorder->input->progress);
    if (status == 0)
        log_line(recorder->input->context->log, LOG_PLAIN, "Snapshot %s (%s, %s), because %s.",
                 recorder->files->path, format_duration(duration_ns).text, format_size(bytes).text,
                 flight_reason(recorder->flight));
    return status;
}

static void on_trigger(void *context, uint64_t time_ns, const char *reason)
{
    const struct flight_recorder *recorder = context;

    flight_trigger(recorder->flight, time_ns, reason, false);
}

/* A hung machine may send no events, and the trace's time must still go on. */
static uint64_t present_ns(const struct flight_recorder *recorder)
{
    return recorder->latest_ns + clock_ns(CLOCK_MONOTONIC) - recorder->arrival_ns;
}

static void note_signal(const struct flight_recorder *recorder)
{
    if (signals_take_snapshot_request())
        flight_trigger(recorder->flight, present_ns(recorder), "SIGUSR1 asked for it", true);
}

static int take_idle(struct flight_recorder *recorder, struct error *error)
{
    uint64_t settled_ns =
        MAX(present_ns(recorder), recorder->latest_ns + DELIVERY_NS) - DELIVERY_NS;

    trigger_check_open(recorder->trigger, settled_ns);
    return flight_advance(recorder->flight, settled_ns, error);
}

static int take(void *context, const struct event_batch *batch, struct error *error)
{
    struct flight_recorder *recorder = context;

    note_signal(recorder);
    if (!batch || !batch->count)
        return take_idle(recorder, error);
    recorder->latest_ns = batch->events[batch->count - 1].time_ns;
    recorder->arrival_ns = clock_ns(CLOCK_MONOTONIC);

    int status = flight_append(recorder->flight, batch, error);

    if (status == 0)
        status = trigger_feed(recorder->trigger, batch, error);
    return status ? status : flight_advance(recorder->flight, recorder->latest_ns, error);
}

static int finish(void *context, struct error *error)
{
    const struct flight_recorder *recorder = context;

    note_signal(recorder);
    trigger_check_open(recorder->trigger, recorder->latest_ns);
    return flight_finish(recorder->flight, error);
}

int flight_recorder_run(struct input *input, struct numbered_files *files,
                        const struct flight_settings *settings, struct recording *recording)
{
    struct flight_recorder recorder = {input, files, .arrival_ns = clock_ns(CLOCK_MONOTONIC)};
    const struct flight_options flight = {
        .series = {&recorder, create_file, finish_file},
        .ring_bytes = settings->ring_bytes,
        .after_ns = settings->after_ns,
        .cooldown_ns = settings->cooldown_ns,
    };
    const struct trigger_options trigger = {settings->trigger_ns, &recorder, on_trigger};

    recorder.flight = flight_new(&input->source->info, &flight);
    recorder.trigger = trigger_new(&input->source->info, &trigger);

    int status = recorder_copy(input, &(struct recorder_sink){&recorder, take, finish}, recording);

    trigger_free(recorder.trigger);
    flight_free(recorder.flight);
    return status;
}
