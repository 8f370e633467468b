/* A timeline for Perfetto and Chrome's viewer, in the JSON format that both read. */
#include <sys/stat.h>

#include "base/units.h"
#include "export/exporter.h"
#include "export/perfetto/track_activity.h"
#include "export/perfetto/track_events.h"

struct perfetto_exporter {
    struct exporter exporter;
    struct export_job *job;
    struct tracks tracks;
    struct track_activity activity;
    struct track_events events;
    struct writer out;
};

static void observe_event(void *context, const struct event *event,
                          const struct event_subject *subject)
{
    struct perfetto_exporter *perfetto = context;

    if (event->kind == EVENT_CALL_ENTER && subject->call)
        track_call_begins(&perfetto->activity, subject->call);
    track_event(&perfetto->events, event, subject);
}

static void observe_io(void *context, const struct io *io)
{
    struct perfetto_exporter *perfetto = context;

    if (selection_has_io(perfetto->job->selection, io))
        track_io(&perfetto->activity, io);
}

static void observe_call(void *context, struct call *call)
{
    struct perfetto_exporter *perfetto = context;

    track_call_ends(&perfetto->activity, call, selection_has_call(perfetto->job->selection, call));
}

static void advise(const struct perfetto_exporter *perfetto, const char *path,
                   struct export_outcome *outcome)
{
    const off_t most_that_opens = 256 * MIB;
    struct stat file;

    if (fstat(perfetto->out.fd, &file) == 0 && file.st_size > most_that_opens)
        snprintf(outcome->note, sizeof(outcome->note),
                 "a browser may not open %s; narrow the export with --from, --to or -d",
                 format_size((uint64_t)file.st_size).text);
    snprintf(outcome->next, sizeof(outcome->next), "open %s in ui.perfetto.dev or chrome://tracing",
             path);
}

static int perfetto_finish(struct exporter *exporter, const char *quoted_path,
                           struct export_outcome *outcome, struct error *error)
{
    struct perfetto_exporter *perfetto = exporter->observer.context;

    track_events_finish(&perfetto->events);
    tracks_finish(&perfetto->tracks);
    outcome->count = perfetto->tracks.count;
    if (outcome->count && writer_flush(&perfetto->out))
        return export_write_failed(perfetto->job->path, -perfetto->out.error, error);
    advise(perfetto, quoted_path, outcome);
    return 0;
}

static void perfetto_free(struct exporter *exporter)
{
    struct perfetto_exporter *perfetto = exporter->observer.context;

    track_events_free(&perfetto->events);
    track_activity_free(&perfetto->activity);
    tracks_free(&perfetto->tracks);
    free(perfetto);
}

static int perfetto_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    FILE *file;
    int status = job->create(job, job->path, &file, error);

    if (status < 0)
        return status;

    struct perfetto_exporter *perfetto = xmalloc(sizeof(*perfetto));

    perfetto->exporter = (struct exporter){
        {perfetto, observe_event, .io = observe_io, .call = observe_call},
        perfetto_finish,
        perfetto_free,
    };
    perfetto->job = job;
    writer_init(&perfetto->out, fileno(file));
    tracks_open(&perfetto->tracks, &perfetto->out, job->model);
    track_activity_init(&perfetto->activity, &perfetto->tracks);
    track_events_init(&perfetto->events, &perfetto->tracks, job->selection);
    *exporter = &perfetto->exporter;
    return 0;
}

const struct export_format perfetto_format = {"perfetto", "slice", "calls, I/Os or system events",
                                              .is_text = true, .open = perfetto_open};
