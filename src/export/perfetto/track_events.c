/*
 * kinds.def decides how an event is drawn: X_enter and X_exit, or X_begin and X_end, make a slice,
 * and any other is an instant. Only switches and waits need more than that.
 */
#include "export/perfetto/track_events.h"

#include <stdio.h>

#include "event/schema.h"
#include "export/ids.h"
#include "output/format/fields/event_args.h"

enum {
    MAX_OPEN_SLICES = 1 << 16,
    TITLE_BYTES = 256,
};

/* The first event of a pair. Its blobs are within `texts`. */
struct opening {
    struct event event;
    const struct thread *thread;
    char texts[];
};

struct occupancy {
    uint16_t cpu;
    const struct thread *thread; /* NULL when it is idle, or that is not known */
    uint64_t since_ns;
};

static enum event_kind kind_that_closes(const char *name)
{
    static const char *const suffixes[][2] = {{"_enter", "_exit"}, {"_begin", "_end"}};
    const char *suffix = strrchr(name, '_');

    for (size_t i = 0; suffix && i < ARRAY_SIZE(suffixes); i++) {
        size_t stem = (size_t)(suffix - name);

        for (unsigned kind = 1; kind < EVENT_KIND_COUNT && !strcmp(suffix, suffixes[i][0]); kind++)
            if (strncmp(event_kinds[kind].name, name, stem) == 0 &&
                strcmp(event_kinds[kind].name + stem, suffixes[i][1]) == 0)
                return kind;
    }
    return EVENT_NONE;
}

void track_events_init(struct track_events *events, struct tracks *tracks,
                       const struct selection *selection)
{
    *events = (struct track_events){tracks, selection};
    for (unsigned kind = 1; kind < EVENT_KIND_COUNT; kind++) {
        enum event_kind closer = kind_that_closes(event_kinds[kind].name);

        if (closer != EVENT_NONE) {
            events->opener[kind] = events->opener[closer] = (uint8_t)kind;
            events->closer[kind] = (uint8_t)closer;
        }
    }
}

void track_events_free(struct track_events *events)
{
    map_free_with_values(&events->open);
    by_index_free(&events->cpus);
}

static struct blob text_in(const struct event *event, const struct field *field)
{
    const char *start = (const char *)event + field->offset;

    if (field->type == FIELD_STRING)
        return (struct blob){start, (uint32_t)strnlen(start, field->size)};
    if (field->type == FIELD_TEXT || field->type == FIELD_SYMBOLS)
        return *field_blob(event, field);
    return (struct blob){0};
}

/* Its first text, else its first enumeration, else its kind. */
static void find_title(const struct event *event, char title[TITLE_BYTES])
{
    const struct kind *kind = &event_kinds[event->kind];
    struct blob best = {0};

    for (const struct field *field = kind->fields; field->name; field++) {
        if (text_in(event, field).size) {
            best = text_in(event, field);
            break;
        }
        if (field->type == FIELD_ENUM && !best.size)
            best = blob_of(name_of(field->names, field_get(event, field)));
    }
    if (!best.size)
        best = blob_of(kind->name);
    snprintf(title, TITLE_BYTES, "%.*s", (int)MIN(best.size, TITLE_BYTES), best.data);
}

static void write_args(struct tracks *tracks, const char *key, const struct event *event)
{
    event_args_write_json(&tracks->json, key, &(struct event_args){tracks->model, event});
}

static const char *layer_of(const struct event *event)
{
    return name_of(&layer_names, event_kinds[event->kind].layer);
}

static void draw_instant(struct tracks *tracks, const struct event *event,
                         const struct thread *thread, const struct device *device)
{
    char title[TITLE_BYTES];

    if (event->kind == EVENT_MARK)
        find_title(event, title);
    else
        snprintf(title, sizeof(title), "%s", event_kinds[event->kind].name);
    tracks_begin_instant(tracks, (struct row_key){device ? NULL : thread, device, event->cpu},
                         event->time_ns, layer_of(event), title);
    write_args(tracks, "args", event);
    tracks_end_event(tracks);
}

static void draw_pair(struct tracks *tracks, const struct opening *opening, const struct event *end)
{
    const struct event *start = &opening->event;
    struct row_key row = {opening->thread, .cpu = start->cpu, .topic = start->kind};
    char title[TITLE_BYTES];

    find_title(start, title);
    tracks_begin_slice(tracks,
                       tracks_place(tracks, row, (struct span){start->time_ns, end->time_ns}),
                       layer_of(start), title);
    json_begin_object(&tracks->json, "args");
    write_args(tracks, event_kinds[start->kind].name, start);
    write_args(tracks, event_kinds[end->kind].name, end);
    json_end_object(&tracks->json);
    tracks_end_event(tracks);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

static bool has_field(enum event_kind kind, const char *name)
{
    const struct field *field = event_kinds[kind].fields;

    while (field->name && strcmp(field->name, name) != 0)
        field++;
    return field->name;
}

/* A pair shares its thread or CPU, and the texts and enumerations that both of its kinds have. */
static uint64_t pair_key(const struct track_events *events, const struct event *event,
                         const struct thread *thread)
{
    uint8_t opener = events->opener[event->kind];
    uint64_t hash = mix(mix(0, opener), thread ? 1ULL << 32 | thread->index : event->cpu);

    for (const struct field *field = event_kinds[events->closer[opener]].fields; field->name;
         field++) {
        if (!has_field(opener, field->name))
            continue;

        struct blob text = text_in(event, field);

        if (field->type == FIELD_ENUM)
            hash = mix(hash, field_get(event, field));
        for (uint32_t i = 0; i < text.size; i++)
            hash = mix(hash, (uint8_t)text.data[i]);
    }
    return hash;
}

static struct opening *opening_new(const struct event *event, const struct thread *thread)
{
    const struct field *fields = event_kinds[event->kind].fields;
    size_t size = 0;

    for (const struct field *field = fields; field->name; field++)
        size += field_is_blob(field) ? field_blob(event, field)->size : 0;

    struct opening *opening = xmalloc(sizeof(*opening) + size);

    *opening = (struct opening){*event, thread};
    size = 0;
    for (const struct field *field = fields; field->name; field++) {
        struct blob *blob = (struct blob *)((char *)&opening->event + field->offset);

        if (field_is_blob(field) && blob->size) {
            blob->data = memcpy(opening->texts + size, blob->data, blob->size);
            size += blob->size;
        }
    }
    return opening;
}

/* An entry without its exit, or the reverse, is drawn as an instant: a slice would invent the other
 * end. */
static void abandon_all(struct track_events *events)
{
    map_for_each (entry, &events->open) {
        const struct opening *opening = entry->value;

        draw_instant(events->tracks, &opening->event, opening->thread, NULL);
    }
    map_free_with_values(&events->open);
}

static void track_half(struct track_events *events, const struct event *event,
                       const struct thread *thread)
{
    uint64_t key = pair_key(events, event, thread);
    struct opening *earlier = map_remove(&events->open, key);
    bool opens = events->opener[event->kind] == event->kind;

    if (earlier && opens)
        draw_instant(events->tracks, &earlier->event, earlier->thread, NULL);
    else if (earlier)
        draw_pair(events->tracks, earlier, event);
    else if (!opens)
        draw_instant(events->tracks, event, thread, NULL);
    free(earlier);
    if (!opens)
        return;
    if (events->open.count == MAX_OPEN_SLICES)
        abandon_all(events);

    struct opening *opening = opening_new(event, thread);

    map_put(&events->open, key, opening);
}

/* `leaving` is the switch that ends it, or NULL. */
static void draw_occupancy(struct track_events *events, const struct occupancy *occupancy,
                           uint64_t until_ns, const struct event *leaving)
{
    struct tracks *tracks = events->tracks;
    const struct thread *thread = occupancy->thread;
    const struct selection_options *window = selection_options(events->selection);
    struct span span =
        span_clip((struct span){occupancy->since_ns, until_ns}, window->from_ns, window->to_ns);

    if (!thread || !span_ns(span) || !selection_has_thread(events->selection, thread))
        return;
    tracks_begin_slice(tracks, tracks_place(tracks, (struct row_key){.cpu = occupancy->cpu}, span),
                       "sched", thread->comm);
    json_begin_object(&tracks->json, "args");
    json_unsigned(&tracks->json, "tid", exported_tid(thread));
    json_end_object(&tracks->json);
    tracks_end_event(tracks);

    char title[16];

    snprintf(title, sizeof(title), "CPU %u", occupancy->cpu);
    tracks_begin_slice(tracks,
                       tracks_place(tracks, (struct row_key){thread, .topic = EVENT_SWITCH}, span),
                       "sched", title);
    if (leaving)
        write_args(tracks, "args", leaving);
    tracks_end_event(tracks);
}

static void track_switch(struct track_events *events, const struct event *event,
                         const struct thread *leaving)
{
    struct occupancy *occupancy = by_index_get(&events->cpus, event->cpu, sizeof(*occupancy));

    /* Otherwise a switch was lost between the two. */
    if (occupancy->thread == leaving)
        draw_occupancy(events, occupancy, event->time_ns, event);
    *occupancy = (struct occupancy){
        event->cpu, model_find_thread(events->tracks->model, event->sched.next), event->time_ns};
}

static void draw_wait(struct tracks *tracks, const struct event *event, const struct thread *thread)
{
    uint64_t woken_ns = event->time_ns - MIN(event->wait.runnable_ns, event->time_ns);
    const struct {
        const char *title;
        struct span span;
    } parts[] = {
        {event->wait.flags & WAIT_IO ? "waiting for I/O" : "asleep",
         {woken_ns - MIN(event->wait.asleep_ns, woken_ns), woken_ns}},
        {"runnable", {woken_ns, event->time_ns}},
    };

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        if (!span_ns(parts[i].span))
            continue;
        tracks_begin_slice(
            tracks,
            tracks_place(tracks, (struct row_key){thread, .topic = EVENT_WAIT}, parts[i].span),
            "wait", parts[i].title);
        write_args(tracks, "args", event);
        tracks_end_event(tracks);
    }
}

static void track_loss(struct track_events *events, const struct event *event)
{
    if (event->lost.reason == LOSS_RING_FULL || event->lost.reason == LOSS_DAMAGE) {
        abandon_all(events);
        vec_for_each (record, &events->cpus.records)
            ((struct occupancy *)*record)->thread = NULL;
    }
    tracks_begin_alert(events->tracks, event->time_ns, "events lost");
    write_args(events->tracks, "args", event);
    tracks_end_event(events->tracks);
}

void track_event(struct track_events *events, const struct event *event,
                 const struct event_subject *subject)
{
    const struct kind *kind = &event_kinds[event->kind];

    if (event->kind == EVENT_SWITCH) {
        track_switch(events, event, subject->thread);
        return;
    }
    if (kind->role != ROLE_LISTED || kind->layer == LAYER_BLOCK ||
        events->opener[event->kind] == EVENT_CALL_ENTER ||
        !selection_has_event(events->selection, event, subject))
        return;
    if (event->kind == EVENT_LOST)
        track_loss(events, event);
    else if (event->kind == EVENT_WAIT && subject->thread)
        draw_wait(events->tracks, event, subject->thread);
    else if (events->opener[event->kind])
        track_half(events, event, subject->thread);
    else
        draw_instant(events->tracks, event, subject->thread, subject->device);
}

void track_events_finish(struct track_events *events)
{
    abandon_all(events);
    vec_for_each (record, &events->cpus.records)
        draw_occupancy(events, *record, model_audit(events->tracks->model)->duration_ns, NULL);
}
