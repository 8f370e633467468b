#include "cli/record/recorder.h"

#include "cli/run/log.h"
#include "explain/phrases.h"
#include "store/file/writer.h"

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

static int copy_events(struct input *input, const struct recorder_sink *sink,
                       struct recording *recording)
{
    struct error *error = input->context->error;

    for (;;) {
        struct event_batch batch;
        int status = input_read(input, &batch);

        if (status == SOURCE_END)
            return sink->finish(sink->context, error);
        if (status == SOURCE_EVENTS)
            count_batch(input, &batch, recording);
        if (status > 0)
            status = sink->take(sink->context, status == SOURCE_EVENTS ? &batch : NULL, error);
        if (status < 0)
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

int recorder_copy(struct input *input, const struct recorder_sink *sink,
                  struct recording *recording)
{
    int status = copy_events(input, sink, recording);

    progress_erase(&input->progress);
    warn_of_losses(input->context->log, &recording->tally);
    return status;
}

static int take(void *writer, const struct event_batch *batch, struct error *error)
{
    return batch ? trace_writer_append(writer, batch, error) : trace_writer_tick(writer, error);
}

static int finish(void *writer, struct error *error)
{
    return trace_writer_finish(writer, error);
}

int recorder_run(struct input *input, int fd, struct recording *recording)
{
    struct trace_writer *writer;
    int status = trace_writer_open(fd, &input->source->info, &writer, input->context->error);

    if (status)
        return status;
    status = recorder_copy(input, &(struct recorder_sink){writer, take, finish}, recording);
    recording->bytes = trace_writer_bytes(writer);
    trace_writer_free(writer);
    return status;
}
