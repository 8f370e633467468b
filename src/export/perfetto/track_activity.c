#include "export/perfetto/track_activity.h"

#include "output/format/fields/io_rows.h"
#include "select/call_outcome.h"
#include "select/io_timing.h"
#include "stats/calls/slowest.h"
#include "wording/verdict.h"

/* A sentence on each of a million quick calls would be most of the file. */
#define SLOW_CALL_NS NS_PER_MS

enum {
    REMEMBERED_CALLS = 1 << 17
};

/* A slice's lane is chosen at its end, so an arrow waits for whichever of the two ends later. */
struct caller {
    bool drawn;
    struct track_span place;
    VEC(struct track_span) ios;
};

void track_activity_init(struct track_activity *activity, struct tracks *tracks)
{
    *activity = (struct track_activity){tracks};
    io_table_init(&activity->io_table, tracks->json.out, FORMAT_JSON);
    table_nest(&activity->io_table, &tracks->json, "args");
}

void track_activity_free(struct track_activity *activity)
{
    map_for_each (entry, &activity->calls)
        vec_free(&((struct caller *)entry->value)->ios);
    map_free_with_values(&activity->calls);
    deque_free(&activity->ended);
    io_links_free(&activity->links);
}

void track_call_begins(struct track_activity *activity, const struct call *call)
{
    if (map_get(&activity->calls, call->id))
        return;

    struct caller *caller = xcalloc(1, sizeof(*caller));

    map_put(&activity->calls, call->id, caller);
}

static void write_explanation(struct tracks *tracks, struct call *call)
{
    struct json *json = &tracks->json;
    struct slow_call *slow = slow_call_new(tracks->model, call);
    const struct explanation *explanation = &slow->explanation;

    json_string(json, "cause", name_of(&stage_names, explanation->stage));
    json_string(json, "reason", explanation->main->reason->id);
    json_string(json, "verdict", call_verdict(call, explanation).text);
    json_begin_object(json, "stages");
    for (unsigned stage = 0; stage < STAGE_COUNT; stage++)
        if (explanation->stages[stage])
            json_unsigned(json, name_of(&stage_names, stage), explanation->stages[stage]);
    json_end_object(json);
    slow_call_release(slow);
}

static struct track_span draw_call(struct tracks *tracks, struct call *call)
{
    struct json *json = &tracks->json;
    bool is_async = call->api == API_IO_URING || call->api == API_AIO;
    struct row_key row = {call->thread, .topic = is_async ? EVENT_CALL_ENTER : ROW_MAIN};
    struct span span = {call->start_ns, call->end_ns == NO_TIME ? call->start_ns : call->end_ns};
    struct track_span place = tracks_place(tracks, row, span);

    tracks_begin_slice(tracks, place, "call", name_of(&call_type_names, call->type));
    json_begin_object(json, "args");
    json_unsigned(json, "id", call->id);
    json_string(json, "api", name_of(&call_api_names, call->api));
    json_string(json, "path", call_path(call));
    json_observed(json, "offset", call->flags & CALL_HAS_OFFSET, call->offset);
    json_observed(json, "bytes", call->flags & CALL_HAS_BYTES, call->bytes);
    if (call_has_result(call))
        json_signed(json, "result", call->result);
    json_string(json, "completion", name_of(&completion_names, call->completion));
    if (span_ns(span) >= SLOW_CALL_NS && call->completion != COMPLETION_LOST)
        write_explanation(tracks, call);
    json_end_object(json);
    tracks_end_event(tracks);
    return place;
}

static void remember(struct track_activity *activity, uint64_t id)
{
    deque_push(&activity->ended, id);
    if (deque_size(&activity->ended) > REMEMBERED_CALLS) {
        free(map_remove(&activity->calls, deque_at(&activity->ended, 0)));
        deque_drop_first(&activity->ended);
    }
}

void track_call_ends(struct track_activity *activity, struct call *call, bool shown)
{
    struct caller *caller = map_get(&activity->calls, call->id);
    struct track_span place = shown ? draw_call(activity->tracks, call) : (struct track_span){0};

    if (!caller)
        return;
    for (size_t i = 0; shown && i < caller->ios.count; i++)
        tracks_arrow(activity->tracks, place, caller->ios.items[i]);
    vec_free(&caller->ios);
    *caller = (struct caller){true, place};
    if (shown)
        remember(activity, call->id);
    else
        free(map_remove(&activity->calls, call->id));
}

static void link_to_calls(struct track_activity *activity, struct track_span io)
{
    vec_for_each (id, &activity->links.calls) {
        struct caller *caller = map_get(&activity->calls, *id);

        if (caller && caller->drawn)
            tracks_arrow(activity->tracks, caller->place, io);
        else if (caller)
            vec_push(&caller->ios, io);
    }
}

void track_io(struct track_activity *activity, const struct io *io)
{
    struct tracks *tracks = activity->tracks;
    uint64_t now_ns = model_audit(tracks->model)->duration_ns;
    uint64_t start_ns = MIN(io_first_seen_ns(io), now_ns);
    uint64_t latency_ns = io_latency_ns(io, now_ns);
    struct span span = {start_ns, start_ns + (latency_ns == NO_TIME ? 0 : latency_ns)};
    struct track_span place = tracks_place(tracks, (struct row_key){.device = io->device}, span);
    struct track_span on_device = {place.pid, place.tid, {io->issue_ns, span.to_ns}};

    io_links_gather(&activity->links, io);
    tracks_begin_slice(tracks, place, "io", name_of(&block_op_names, io->op));
    io_table_write(&activity->io_table, io, &activity->links, now_ns);
    tracks_end_event(tracks);
    if (io->issue_ns > start_ns && span_ns(on_device.span)) {
        tracks_begin_slice(tracks, on_device, "stage", "on the device");
        tracks_end_event(tracks);
    }
    link_to_calls(activity, place);
}
