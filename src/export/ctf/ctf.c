/* A folder in the Common Trace Format 1.8, as LTTng leaves it: metadata, and a stream per CPU. */
#include <limits.h>

#include "base/map.h"
#include "base/units.h"
#include "export/ctf/event.h"
#include "export/ctf/metadata.h"
#include "export/exporter.h"
#include "stats/by_index.h"

enum {
    PACKET_BYTES = 64 * KIB
};

struct cpu_stream {
    FILE *file;
    struct ctf_packet_header header; /* of the packet being filled */
    struct ctf_buffer packet;
};

struct ctf_exporter {
    struct exporter exporter;
    struct export_job *job;
    FILE *metadata;
    struct map classes;
    struct by_index streams;
    uint64_t count;
    int failure;
    struct error error;
};

static int create_member(struct export_job *job, const char *name, FILE **file, struct error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", job->path, name);
    return job->create(job, path, file, error);
}

static void end_packet(struct cpu_stream *stream)
{
    struct ctf_packet_header *header = &stream->header;
    size_t size = stream->packet.bytes.count;

    header->packet_bits = header->content_bits = CHAR_BIT * (sizeof(*header) + size);
    fwrite_unlocked(header, sizeof(*header), 1, stream->file);
    if (size)
        fwrite_unlocked(stream->packet.bytes.items, size, 1, stream->file);
    header->sequence++;
    header->begin_ns = header->end_ns;
    stream->packet.bytes.count = 0;
}

/* NULL when the export has failed. */
static struct cpu_stream *find_stream(struct ctf_exporter *ctf, const struct event *event)
{
    struct cpu_stream *stream = by_index_get(&ctf->streams, event->cpu, sizeof(*stream));
    char name[32];

    if (!stream->file) {
        stream->header = (struct ctf_packet_header){
            .magic = CTF_MAGIC,
            .stream_instance_id = event->cpu,
            .begin_ns = event->time_ns,
            .cpu = event->cpu,
        };
        snprintf(name, sizeof(name), "channel0_%u", event->cpu);
        ctf->failure = create_member(ctf->job, name, &stream->file, &ctf->error);
    }
    return ctf->failure ? NULL : stream;
}

static const struct ctf_class *find_class(struct ctf_exporter *ctf, const struct event *event)
{
    uint32_t key = ctf_class_key(event);
    struct ctf_class *class = map_get(&ctf->classes, key);

    if (class)
        return class;
    class = xmalloc(sizeof(*class));
    map_put(&ctf->classes, key, class);
    class->id = (uint16_t)(ctf->classes.count - 1);
    ctf_class_describe(class, event);
    ctf_metadata_write_class(ctf->metadata, class);
    return class;
}

static void observe_event(void *context, const struct event *event,
                          const struct event_subject *subject)
{
    struct ctf_exporter *ctf = context;

    if (ctf->failure || event_kinds[event->kind].role != ROLE_LISTED ||
        !selection_has_event(ctf->job->selection, event, subject))
        return;

    struct cpu_stream *stream = find_stream(ctf, event);
    const struct ctf_class *class = find_class(ctf, event);
    bool discards = event->kind == EVENT_LOST && event->lost.reason == LOSS_RING_FULL;

    if (!stream)
        return;
    stream->header.end_ns = event->time_ns;
    /* Readers learn of a loss from the difference between two packets. */
    if (discards) {
        end_packet(stream);
        stream->header.discarded += event->lost.count;
    }
    ctf_event_append(&stream->packet, ctf->job->model, class, event);
    if (discards || stream->packet.bytes.count >= PACKET_BYTES)
        end_packet(stream);
    ctf->count++;
}

static int ctf_finish(struct exporter *exporter, const char *quoted_path,
                      struct export_outcome *outcome, struct error *error)
{
    struct ctf_exporter *ctf = exporter->observer.context;

    if (ctf->failure) {
        *error = ctf->error;
        return ctf->failure;
    }
    vec_for_each (record, &ctf->streams.records) {
        struct cpu_stream *stream = *record;

        if (stream->packet.bytes.count)
            end_packet(stream);
    }
    outcome->count = ctf->count;
    snprintf(outcome->next, sizeof(outcome->next),
             "babeltrace2 %s, or open the folder in Trace Compass", quoted_path);
    return 0;
}

static void ctf_free(struct exporter *exporter)
{
    struct ctf_exporter *ctf = exporter->observer.context;

    vec_for_each (record, &ctf->streams.records)
        vec_free(&((struct cpu_stream *)*record)->packet.bytes);
    by_index_free(&ctf->streams);
    map_free_with_values(&ctf->classes);
    free(ctf);
}

static int ctf_open(struct export_job *job, struct exporter **exporter, struct error *error)
{
    struct ctf_exporter *ctf = xcalloc(1, sizeof(*ctf));

    ctf->exporter = (struct exporter){{ctf, observe_event}, ctf_finish, ctf_free};
    ctf->job = job;
    *exporter = &ctf->exporter;

    int status = create_member(job, "metadata", &ctf->metadata, error);

    if (status == 0)
        ctf_metadata_write_start(ctf->metadata, model_info(job->model));
    return status;
}

const struct export_format ctf_format = {"ctf", "event", "events", .is_folder = true,
                                         .open = ctf_open};
