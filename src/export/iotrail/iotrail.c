/*
 * A trace in iotrail's own format, cut down to a selection and its evidence. What is evidence shows
 * only later in the trace, so the events wait in a temporary one, which is read three times.
 */
#include <errno.h>
#include <unistd.h>

#include "base/io/temporary.h"
#include "export/exporter.h"
#include "export/iotrail/redact.h"
#include "export/iotrail/sieve.h"
#include "model/evidence/device_load.h"

/* Writes events with the ordinals that they had, and so the ids. */
struct numbered_writer {
    struct trace_writer *writer;
    uint64_t ordinal; /* of the last one written */
};

struct iotrail_exporter {
    struct exporter exporter;
    struct export_job *job;
    FILE *file;
    int spool_fd;
    struct numbered_writer spool;
    struct numbered_writer out;
    uint64_t position;
    uint64_t ordinal; /* of the event being read back */
    uint64_t count;
    bool has_baselines;
    struct needs needs;
    struct sieve sieve;
    struct redactor redactor;
    int failure;
    struct error error;
};

static uint64_t ordinals_of(const struct event *event)
{
    return event->kind == EVENT_OMITTED ? event->lost.count : event->kind != EVENT_BASELINE;
}

static void append(struct iotrail_exporter *export, struct numbered_writer *to,
                   const struct event *event)
{
    if (!export->failure)
        export->failure =
            export->job->store->append(to->writer, &(struct event_batch){event, 1}, &export->error);
    to->ordinal += ordinals_of(event);
}

static bool may_make_an_id(const struct event *event)
{
    const struct kind *kind = &event_kinds[event->kind];

    return event->kind == EVENT_CALL_ENTER || event->kind == EVENT_IPC_ENTER ||
           (kind->role == ROLE_LISTED &&
            (kind->layer == LAYER_BLOCK || kind->layer == LAYER_SCSI || kind->layer == LAYER_NVME));
}

static void write_numbered(struct iotrail_exporter *export, struct numbered_writer *to,
                           const struct event *event, uint64_t ordinal)
{
    if (ordinal > to->ordinal + 1 && may_make_an_id(event))
        append(export, to,
               &(struct event){event->time_ns, .kind = EVENT_OMITTED,
                               .lost.count = ordinal - to->ordinal - 1});
    append(export, to, event);
}

static void write_baselines(struct iotrail_exporter *export, uint64_t time_ns)
{
    vec_for_each (device, &model_catalog(export->job->model)->devices)
        for (unsigned figure = 0; (*device)->load && figure < baseline_figure_names.count;
             figure++) {
            struct event event = {time_ns, .kind = EVENT_BASELINE};

            event.counters = (struct counters_event){.device = (*device)->number,
                                                     .op = (uint8_t)figure,
                                                     .ios = device_baseline(*device, figure)};
            append(export, &export->spool, &event);
            export->position++;
        }
    export->has_baselines = true;
}

static void observe_event(void *context, const struct event *event,
                          const struct event_subject *subject)
{
    struct iotrail_exporter *export = context;

    if (event->kind == EVENT_OMITTED || event->kind == EVENT_END)
        return;
    needs_note_event(&export->needs, export->position++, event, subject);
    write_numbered(export, &export->spool, event, model_ordinal(export->job->model));

    uint64_t from_ns = selection_options(export->job->selection)->from_ns;

    if (from_ns && !export->has_baselines && event->time_ns >= from_ns)
        write_baselines(export, event->time_ns);
}

static void observe_io(void *context, const struct io *io)
{
    needs_note_io(&((struct iotrail_exporter *)context)->needs, io);
}

static void observe_call(void *context, struct call *call)
{
    needs_note_call(&((struct iotrail_exporter *)context)->needs, call);
}

static void read_back(struct iotrail_exporter *export,
                      void (*visit)(struct iotrail_exporter *export, const struct event *event))
{
    struct source *source = NULL;
    struct event_batch batch;

    if (export->failure)
        return;
    lseek(export->spool_fd, 0, SEEK_SET);
    export->position = export->ordinal = 0;

    int status =
        export->job->store->open_reader(export->spool_fd, NULL, 0, &source, &export->error);

    while (status >= 0 && !export->failure &&
           (status = source->read(source, &batch, &export->error)) == SOURCE_EVENTS)
        for (const struct event *event = batch.events; event < batch.events + batch.count;
             event++) {
            export->ordinal += ordinals_of(event);
            if (event->kind != EVENT_OMITTED) {
                visit(export, event);
                export->position++;
            }
        }
    source_close(source);
    if (status < 0)
        export->failure = status;
}

static void choose(struct iotrail_exporter *export, const struct event *event)
{
    sieve_choose(&export->sieve, export->position, event);
}

static void collect_names(struct iotrail_exporter *export, const struct event *event)
{
    sieve_collect_names(&export->sieve, export->position, event);
}

#define SET_FLAG(flags, flag, on) ((flags) = (on) ? (flags) | (flag) : (flags) & ~(flag))

/* A trace shows the selection that it was made with. */
static void mark_selection(const struct iotrail_exporter *export, struct event *event)
{
    const struct needs *needs = &export->needs;
    bool selected = bitset_has(&needs->selected, export->position);

    if (event->kind == EVENT_CALL_ENTER && needs->narrows_calls && !selected)
        event->call.flags |= CALL_ONLY_EVIDENCE;
    if (event->kind == EVENT_TASK && selection_names_threads(needs->selection))
        SET_FLAG(event->task.flags, TASK_SELECTED, selected || needs_caller(needs, event->thread));
    if (event->kind == EVENT_DEVICE && selection_options(needs->selection)->device_count) {
        const struct device *device = model_find_device(needs->model, event->device.device);

        SET_FLAG(event->device.flags, DEVICE_CHOSEN,
                 device && selection_names_device(needs->selection, device));
    }
}

/* What is left out is redacted too, so that every excerpt of a trace has the same stand-ins. */
static void write_kept(struct iotrail_exporter *export, const struct event *event)
{
    struct event copy = *event;

    if (export->job->redacts)
        redact_event(&export->redactor, &copy);
    if (!sieve_keeps(&export->sieve, export->position, event))
        return;
    mark_selection(export, &copy);
    export->count += event_kinds[event->kind].role == ROLE_LISTED;
    write_numbered(export, &export->out, &copy, export->ordinal);
}

static struct trace_info describe_excerpt(const struct export_job *job)
{
    const struct selection_options *options = selection_options(job->selection);
    struct trace_info info = *model_info(job->model);

    info.layers = job->layers;
    info.actions = job->actions;
    info.devices_chosen |= options->device_count > 0;
    info.tasks_chosen |= selection_names_threads(job->selection);
    info.from_ns = options->from_ns;
    info.to_ns = options->to_ns == NO_TIME ? 0 : options->to_ns;
    return job->redacts ? redact_info(&info) : info;
}

static void write_ending(struct iotrail_exporter *export, const struct trace_info *info)
{
    const struct audit *audit = model_audit(export->job->model);
    struct event event = {MIN(export->needs.to_ns, audit->duration_ns), .kind = EVENT_NOTICE};

    event.text.text =
        blob_of("this is an excerpt: besides what was selected, it has only the evidence for that");
    if (export->needs.narrows_calls || info->from_ns || info->to_ns)
        append(export, &export->out, &event);
    event.text.text = blob_of("this trace is redacted: its names and notes are stand-ins");
    if (export->job->redacts)
        append(export, &export->out, &event);
    /* One that was cut short must still look so. */
    if (audit->ended || event.time_ns < audit->duration_ns)
        append(export, &export->out, &(struct event){event.time_ns, .kind = EVENT_END});
}

static int iotrail_finish(struct exporter *exporter, const char *quoted_path,
                          struct export_outcome *outcome, struct error *error)
{
    struct iotrail_exporter *export = exporter->observer.context;
    const struct trace_store *store = export->job->store;
    const struct trace_info info = describe_excerpt(export->job);

    needs_finish(&export->needs);
    if (!export->failure)
        export->failure = store->finish(export->spool.writer, &export->error);
    read_back(export, choose);
    read_back(export, collect_names);
    if (export->failure)
        return error_set(error, export->failure,
                         "a temporary file: %s; set TMPDIR to a folder with more room",
                         export->error.text);
    export->failure =
        store->open_writer(fileno(export->file), &info, &export->out.writer, &export->error);
    read_back(export, write_kept);
    write_ending(export, &info);
    if (!export->failure)
        export->failure = store->finish(export->out.writer, &export->error);
    if (export->failure)
        return error_set(error, export->failure, "%s: %s", export->job->path, export->error.text);
    outcome->count = export->needs.found_any ? export->count : 0;
    snprintf(outcome->next, sizeof(outcome->next), "iotrail why %s", quoted_path);
    return 0;
}

static void iotrail_free(struct exporter *exporter)
{
    struct iotrail_exporter *export = exporter->observer.context;

    export->job->store->free(export->spool.writer);
    export->job->store->free(export->out.writer);
    if (export->spool_fd >= 0)
        close(export->spool_fd);
    redactor_free(&export->redactor);
    sieve_free(&export->sieve);
    needs_free(&export->needs);
    free(export);
}

static int iotrail_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    struct iotrail_exporter *export = xcalloc(1, sizeof(*export));

    export->exporter = (struct exporter){
        {export, observe_event, .io = observe_io, .call = observe_call, .peer_call = observe_call},
        iotrail_finish,
        iotrail_free,
    };
    export->job = job;
    export->sieve.needs = &export->needs;
    needs_init(&export->needs, job->model, job->selection);
    *exporter = &export->exporter;
    export->spool_fd = temporary_file(error);
    if (export->spool_fd < 0)
        return export->spool_fd;

    int status = job->store->open_writer(export->spool_fd, model_info(job->model),
                                         &export->spool.writer, error);

    return status < 0 ? status : job->create(job, job->path, &export->file, error);
}

const struct export_format iotrail_format = {
    .name = "iotrail",
    .unit = "event",
    .needs = "calls, I/O or other events",
    .can_redact = true,
    .open = iotrail_open,
};
