#include "cli/watch/session.h"

#include <unistd.h>

#include "capture/capture.h"
#include "cli/run/log.h"

#define RESEND_INTERVAL_NS (5 * NS_PER_S)
#define ALL_RINGS_BYTES (2 * MIB)
#define LEAST_RING_BYTES (128 * KIB)

int watch_session_open(struct watch_session *session, const struct context *context,
                       const struct watcher_options *options, double cpu_share)
{
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    struct capture_options capture = {
        .layers = LAYER_BIT(LAYER_TRACE) | LAYER_BIT(LAYER_BLOCK) | LAYER_BIT(LAYER_CALLS) |
                  LAYER_BIT(LAYER_FS),
        .actions = ACTIONS_DEFAULT,
        .ring_bytes = MAX(ALL_RINGS_BYTES / MAX(cpus, 4), LEAST_RING_BYTES),
        .limits = &session->pace.limits,
        .devices = context->invocation->devices.items,
        .device_count = context->invocation->devices.count,
    };

    *session = (struct watch_session){.pace = {options->min_ns, cpu_share}};
    pace_start(&session->pace, 0, 0);

    int status = capture_open(&capture, &session->source, context->error);

    if (status)
        return status;
    /* Loading the probes is not counted. */
    pace_start(&session->pace, clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    session->watcher = watcher_new(&session->source->info, options);
    return 0;
}

static void keep_pace(struct watch_session *session, struct writer *log, uint64_t now_ns)
{
    struct pace *pace = &session->pace;
    uint64_t before_ns = pace->min_ns;

    pace_update(pace, now_ns, session->events, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    session->events = 0;
    capture_set_limits(session->source, &pace->limits);
    watcher_set_min(session->watcher, pace->min_ns);
    if (pace->min_ns != before_ns && log)
        log_line(log, pace->min_ns > before_ns ? LOG_WARNING : LOG_NOTE,
                 "%s --cpu-budget, so stalls are now reported from %s",
                 pace->min_ns > before_ns ? "over" : "well within",
                 format_duration(pace->min_ns).text);
}

static void keep_names(struct watch_session *session, uint64_t now_ns)
{
    session->lacks_names |= watcher_take_forgetting(session->watcher);
    if (!session->lacks_names || now_ns < session->names_sent_ns + RESEND_INTERVAL_NS)
        return;
    capture_resend_names(session->source);
    session->names_sent_ns = now_ns;
    session->lacks_names = false;
}

static void pass_on_notices(struct writer *log, const struct event_batch *batch)
{
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++)
        if (event->kind == EVENT_NOTICE)
            log_line(log, LOG_NOTE, "%.*s", (int)event->text.text.size, event->text.text.data);
}

int watch_session_read(struct watch_session *session, struct writer *log, struct error *error)
{
    struct event_batch batch;
    int status;

    while ((status = session->source->read(session->source, &batch, error)) == SOURCE_EVENTS) {
        session->events += batch.count;
        if (log)
            pass_on_notices(log, &batch);
        watcher_feed(session->watcher, &batch);
    }
    if (status == SOURCE_IDLE) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        keep_pace(session, log, now_ns);
        keep_names(session, now_ns);
    }
    return status;
}

void watch_session_stop(struct watch_session *session)
{
    watcher_expect_end(session->watcher);
    capture_stop(session->source);
}

void watch_session_close(struct watch_session *session)
{
    watcher_free(session->watcher);
    source_close(session->source);
}
