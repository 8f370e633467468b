#include "store/bounded/flight.h"

#include <stdio.h>

#include "base/memory.h"
#include "store/bounded/excerpt.h"

enum snapshot_state {
    SNAPSHOT_NONE,
    SNAPSHOT_TAKING,  /* new events belong in it */
    SNAPSHOT_COPYING, /* up to `last` */
    SNAPSHOT_WRITING, /* all of it is queued */
};

struct request {
    char reason[160]; /* empty for no request */
    uint64_t time_ns;
    bool urgent;
};

struct flight {
    struct flight_options options;
    struct backlog ring;
    struct request waiting;
    struct request served;
    uint64_t quiet_until_ns;

    /* The snapshot is copied from the ring as fast as the disk takes it, so memory never doubles.
     */
    enum snapshot_state state;
    struct excerpt snapshot;
    const struct backlog_chunk *copied; /* the latest in the ring that it has, or NULL */
    const struct backlog_chunk *last;
    uint64_t end_ns;
};

struct flight *flight_new(const struct trace_info *info, const struct flight_options *options)
{
    struct flight *flight = xcalloc(1, sizeof(*flight));

    flight->options = *options;
    backlog_init(&flight->ring, info, options->ring_bytes / 8, CARRIED_NAME_BYTES);
    return flight;
}

void flight_free(struct flight *flight)
{
    if (!flight)
        return;
    excerpt_close(&flight->snapshot);
    backlog_free(&flight->ring);
    free(flight);
}

static bool wants_chunks(const struct flight *flight)
{
    return flight->state == SNAPSHOT_TAKING || flight->state == SNAPSHOT_COPYING;
}

static int end_if_all_copied(struct flight *flight, struct error *error)
{
    if (flight->state != SNAPSHOT_COPYING || flight->copied != flight->last)
        return 0;
    flight->state = SNAPSHOT_WRITING;
    return excerpt_end(&flight->snapshot, flight->end_ns, error);
}

static int copy_next(struct flight *flight, struct error *error)
{
    flight->copied = backlog_next(&flight->ring, flight->copied);

    int result = excerpt_put(&flight->snapshot, flight->copied, error);

    return result < 0 ? result : end_if_all_copied(flight, error);
}

/* Copies while no more than `queue_bytes` are waiting for the disk. */
static int copy_chunks(struct flight *flight, size_t queue_bytes, struct error *error)
{
    int result = 0;

    while (result == 0 && wants_chunks(flight) && backlog_next(&flight->ring, flight->copied) &&
           spool_queued_bytes(flight->snapshot.container.spool) <= queue_bytes)
        result = copy_next(flight, error);
    return result;
}

/* Waits for the disk if the snapshot has yet to get the chunk. */
static int drop_oldest(struct flight *flight, struct error *error)
{
    int result = wants_chunks(flight) && !flight->copied ? copy_next(flight, error) : 0;

    if (flight->copied == backlog_next(&flight->ring, NULL))
        flight->copied = NULL;
    if (result == 0)
        backlog_drop_first(&flight->ring);
    return result;
}

static int start_snapshot(struct flight *flight, struct error *error)
{
    char notice[sizeof(flight->served.reason) + 64];

    flight->served = flight->waiting;
    flight->waiting = (struct request){0};
    flight->state = SNAPSHOT_TAKING;
    flight->copied = NULL;
    snprintf(notice, sizeof(notice), "this is a flight recorder's snapshot, taken because %s",
             flight->served.reason);
    return excerpt_open(&flight->snapshot, &flight->options.series, &flight->ring, notice, error);
}

static int stop_taking(struct flight *flight, uint64_t now_ns, struct error *error)
{
    backlog_cut(&flight->ring);
    flight->state = SNAPSHOT_COPYING;
    flight->last = list_item(flight->ring.chunks.last, struct backlog_chunk, node);
    flight->end_ns = now_ns;
    flight->quiet_until_ns = now_ns + flight->options.cooldown_ns;
    return end_if_all_copied(flight, error);
}

static int finish_snapshot(struct flight *flight, struct error *error)
{
    flight->state = SNAPSHOT_NONE;
    return excerpt_finish(&flight->snapshot, error);
}

int flight_append(struct flight *flight, const struct event_batch *batch, struct error *error)
{
    int result = 0;

    backlog_add(&flight->ring, *batch);
    while (result == 0 && flight->ring.bytes > flight->options.ring_bytes &&
           flight->ring.chunks.count > 1)
        result = drop_oldest(flight, error);
    return result;
}

void flight_trigger(struct flight *flight, uint64_t time_ns, const char *reason, bool urgent)
{
    struct request *request = &flight->waiting;

    if (!urgent && (flight->state == SNAPSHOT_TAKING || request->reason[0]))
        return;
    *request = (struct request){.time_ns = time_ns, .urgent = urgent};
    snprintf(request->reason, sizeof(request->reason), "%s", reason);
}

static bool snapshot_is_due(const struct flight *flight, uint64_t now_ns)
{
    return flight->state == SNAPSHOT_NONE && flight->waiting.reason[0] &&
           (flight->waiting.urgent || now_ns >= flight->quiet_until_ns);
}

int flight_advance(struct flight *flight, uint64_t now_ns, struct error *error)
{
    int result = snapshot_is_due(flight, now_ns) ? start_snapshot(flight, error) : 0;

    if (result == 0 && flight->state == SNAPSHOT_TAKING &&
        now_ns >= flight->served.time_ns + flight->options.after_ns)
        result = stop_taking(flight, now_ns, error);
    if (result == 0)
        result = copy_chunks(flight, SPOOL_LIMIT_BYTES / 2, error);
    if (result == 0 && flight->state == SNAPSHOT_WRITING &&
        !spool_queued_bytes(flight->snapshot.container.spool))
        result = finish_snapshot(flight, error);
    return result;
}

const char *flight_reason(const struct flight *flight)
{
    return flight->served.reason;
}

static int complete_snapshot(struct flight *flight, struct error *error)
{
    int result = 0;

    if (flight->state == SNAPSHOT_TAKING)
        result = stop_taking(flight, flight->ring.end_ns, error);
    if (result == 0)
        result = copy_chunks(flight, SIZE_MAX, error);
    return result < 0 ? result : finish_snapshot(flight, error);
}

int flight_finish(struct flight *flight, struct error *error)
{
    /* A snapshot that is still taking events also covers a waiting request. */
    bool needs_another = flight->waiting.reason[0] && flight->state != SNAPSHOT_TAKING;
    int result = flight->state == SNAPSHOT_NONE ? 0 : complete_snapshot(flight, error);

    if (result < 0 || !needs_another)
        return result;
    result = start_snapshot(flight, error);
    return result < 0 ? result : complete_snapshot(flight, error);
}
