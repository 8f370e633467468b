#include "export/perfetto/tracks.h"

#include <stdio.h>

#include "base/units.h"
#include "event/schema.h"
#include "export/ids.h"
#include "output/format/digits.h"

enum {
    CPUS_PID = 2 * FIRST_INVENTED_ID,
    FIRST_DEVICE_PID = CPUS_PID + 1,
    FIRST_CPU_TID = 3 * FIRST_INVENTED_ID,
    FIRST_LANE_TID = 4 * FIRST_INVENTED_ID,
};

struct lane {
    uint32_t tid;
    uint64_t free_ns;
};

struct track_row {
    struct row_key key;
    uint32_t pid;
    VEC(struct lane) lanes;
};

void tracks_open(struct tracks *tracks, struct writer *out, const struct model *model)
{
    *tracks = (struct tracks){{out}, model};
    json_begin_object(&tracks->json, NULL);
    json_string(&tracks->json, "displayTimeUnit", "ns");
    json_begin_array(&tracks->json, "traceEvents");
}

static uint32_t pid_of(struct row_key key)
{
    if (key.thread)
        return exported_pid(key.thread);
    return key.device ? FIRST_DEVICE_PID + key.device->index : CPUS_PID;
}

static uint64_t number_of(struct row_key key)
{
    uint64_t owner = key.thread   ? 2ULL << 32 | key.thread->index
                     : key.device ? 1ULL << 32 | key.device->index
                                  : key.cpu;

    return owner << 8 | key.topic;
}

/* Perfetto sorts lanes by this number. */
static uint32_t choose_tid(struct tracks *tracks, const struct track_row *row)
{
    if (row->key.topic != ROW_MAIN || row->lanes.count || row->key.device)
        return FIRST_LANE_TID + tracks->lanes++;
    return row->key.thread ? exported_tid(row->key.thread) : FIRST_CPU_TID + (uint32_t)row->key.cpu;
}

static void add_lane(struct tracks *tracks, struct track_row *row)
{
    uint32_t tid = choose_tid(tracks, row);

    vec_push(&row->lanes, (struct lane){tid});
}

/* It has a lane. */
static struct track_row *find_row(struct tracks *tracks, struct row_key key)
{
    struct track_row *row = map_get(&tracks->rows, number_of(key));

    if (row)
        return row;
    row = xmalloc(sizeof(*row));
    *row = (struct track_row){key, pid_of(key)};
    add_lane(tracks, row);
    map_put(&tracks->rows, number_of(key), row);
    return row;
}

struct track_span tracks_place(struct tracks *tracks, struct row_key key, struct span span)
{
    struct track_row *row = find_row(tracks, key);
    size_t index = 0;

    while (index < row->lanes.count && row->lanes.items[index].free_ns > span.from_ns)
        index++;
    if (index == row->lanes.count)
        add_lane(tracks, row);
    /* An arrow needs a moment inside the slice. */
    span.to_ns = MAX(span.to_ns, span.from_ns + 1);
    row->lanes.items[index].free_ns = span.to_ns;
    return (struct track_span){row->pid, row->lanes.items[index].tid, span};
}

static void write_microseconds(struct json *json, const char *key, uint64_t ns)
{
    json_unsigned(json, key, ns / NS_PER_US);
    write_char(json->out, '.');
    json->out->next = put_digits(writer_reserve(json->out, 3), ns % NS_PER_US, 3);
}

static void begin_event(struct tracks *tracks, const char *phase, struct track_span place,
                        const char *category, const char *name)
{
    struct json *json = &tracks->json;

    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_string(json, "cat", category);
    json_string(json, "name", name);
    json_unsigned(json, "pid", place.pid);
    json_unsigned(json, "tid", place.tid);
    write_microseconds(json, "ts", place.span.from_ns);
}

void tracks_end_event(struct tracks *tracks)
{
    json_end_object(&tracks->json);
    write_char(tracks->json.out, '\n');
}

void tracks_begin_slice(struct tracks *tracks, struct track_span place, const char *category,
                        const char *name)
{
    tracks->count++;
    begin_event(tracks, "X", place, category, name);
    write_microseconds(&tracks->json, "dur", span_ns(place.span));
}

void tracks_begin_instant(struct tracks *tracks, struct row_key key, uint64_t time_ns,
                          const char *category, const char *name)
{
    key.topic = ROW_INSTANTS;

    const struct track_row *row = find_row(tracks, key);
    struct track_span place = {row ? row->pid : 0, row ? row->lanes.items[0].tid : 0, {time_ns}};

    tracks->count++;
    begin_event(tracks, "i", place, category, name);
    json_string(&tracks->json, "s", "t");
}

void tracks_begin_alert(struct tracks *tracks, uint64_t time_ns, const char *name)
{
    tracks->count++;
    begin_event(tracks, "i", (struct track_span){.span = {time_ns}}, "trace", name);
    json_string(&tracks->json, "s", "g");
}

static uint64_t moment_within(struct span span, uint64_t time_ns)
{
    return MIN(MAX(time_ns, span.from_ns), span.to_ns - 1);
}

void tracks_arrow(struct tracks *tracks, struct track_span from, struct track_span to)
{
    from.span.from_ns = moment_within(from.span, to.span.from_ns);
    to.span.from_ns = moment_within(to.span, from.span.from_ns);
    if (from.span.from_ns > to.span.from_ns)
        return;
    begin_event(tracks, "s", from, "link", "I/O");
    json_unsigned(&tracks->json, "id", ++tracks->arrows);
    tracks_end_event(tracks);
    begin_event(tracks, "f", to, "link", "I/O");
    json_unsigned(&tracks->json, "id", tracks->arrows);
    json_string(&tracks->json, "bp", "e");
    tracks_end_event(tracks);
}

static void write_label(struct tracks *tracks, struct track_span place, const char *what,
                        const char *name, uint64_t order)
{
    struct json *json = &tracks->json;
    char key[32];

    snprintf(key, sizeof(key), "%s_name", what);
    begin_event(tracks, "M", place, "__metadata", key);
    json_begin_object(json, "args");
    json_string(json, "name", name);
    json_end_object(json);
    tracks_end_event(tracks);
    snprintf(key, sizeof(key), "%s_sort_index", what);
    begin_event(tracks, "M", place, "__metadata", key);
    json_begin_object(json, "args");
    json_unsigned(json, "sort_index", order);
    json_end_object(json);
    tracks_end_event(tracks);
}

/* The CPUs come first, then the processes, then the devices that they wait for. */
static void label_process(struct tracks *tracks, const struct track_row *row)
{
    struct track_span place = {row->pid};

    if (row->key.thread)
        write_label(tracks, place, "process", row->key.thread->process->comm, 1);
    else if (row->key.device)
        write_label(tracks, place, "process", row->key.device->name, 2);
    else
        write_label(tracks, place, "process", "CPUs", 0);
}

static const char *topic_name(unsigned topic)
{
    switch (topic) {
    case ROW_MAIN:
        return "";
    case ROW_INSTANTS:
        return "events";
    case EVENT_SWITCH:
        return "running";
    default:
        return event_kinds[topic].name;
    }
}

static void label_lanes(struct tracks *tracks, const struct track_row *row, uint64_t *order)
{
    const struct row_key *key = &row->key;
    const char *topic = topic_name(key->topic);
    char owner[64], name[128];

    if (key->thread)
        snprintf(owner, sizeof(owner), "%s", key->thread->comm);
    else if (key->device)
        snprintf(owner, sizeof(owner), "%s", key->device->name);
    else
        snprintf(owner, sizeof(owner), "CPU %u", key->cpu);
    for (size_t i = 0; i < row->lanes.count; i++) {
        int size = snprintf(name, sizeof(name), "%s%s%.*s", owner, topic[0] ? ": " : "",
                            (int)strcspn(topic, "_"), topic);

        if (i)
            snprintf(name + size, sizeof(name) - (size_t)size, " #%zu", i + 1);
        write_label(tracks, (struct track_span){row->pid, row->lanes.items[i].tid}, "thread", name,
                    ++*order);
    }
}

static int compare_rows(const void *a, const void *b)
{
    const struct track_row *left = *(struct track_row *const *)a,
                           *right = *(struct track_row *const *)b;

    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    return number_of(left->key) < number_of(right->key) ? -1 : 1;
}

void tracks_finish(struct tracks *tracks)
{
    VEC(struct track_row *) rows = {0};
    uint64_t order = 0;

    map_for_each (entry, &tracks->rows)
        vec_push(&rows, entry->value);
    vec_sort(&rows, compare_rows);
    vec_for_each (row, &rows) {
        if (row == rows.items || row[-1]->pid != (*row)->pid)
            label_process(tracks, *row);
        label_lanes(tracks, *row, &order);
    }
    vec_free(&rows);
    json_end_array(&tracks->json);
    json_end_object(&tracks->json);
    json_end_line(&tracks->json);
}

void tracks_free(struct tracks *tracks)
{
    map_for_each (entry, &tracks->rows)
        vec_free(&((struct track_row *)entry->value)->lanes);
    map_free_with_values(&tracks->rows);
}
