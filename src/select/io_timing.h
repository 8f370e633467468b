/* How an I/O's life divides between the queue and the device. */
#pragma once

#include "model/activity.h"

/* NO_TIME unless both ends were seen, in order. */
static inline uint64_t time_between(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns != NO_TIME && from_ns <= to_ns ? to_ns - from_ns : NO_TIME;
}

static inline uint64_t io_first_seen_ns(const struct io *io)
{
    return MIN(MIN(io->queue_ns, io->insert_ns), MIN(io->issue_ns, io->complete_ns));
}

static inline uint64_t bio_first_seen_ns(const struct bio *bio)
{
    return MIN(MIN(bio->queue_ns, bio->insert_ns), MIN(bio->issue_ns, bio->complete_ns));
}

/* Each may be NO_TIME. */
struct io_timing {
    uint64_t queue_ns;
    uint64_t device_ns;
    uint64_t total_ns;
};

/* A pending I/O is timed up to `now_ns`, which gives its age and its last stage. */
static inline struct io_timing io_timing(const struct io *io, uint64_t now_ns)
{
    bool pending = io->completion == COMPLETION_PENDING;
    bool bio_based = io->device->flags & DEVICE_BIO_BASED;
    uint64_t end_ns = pending ? now_ns : io->complete_ns;
    uint64_t left_queue_ns = pending && !bio_based ? MIN(io->issue_ns, now_ns) : io->issue_ns;
    /* A trace of inserts and completions alone has no other latency to show. */
    bool only_inserted = io->queue_ns == NO_TIME && io->issue_ns == NO_TIME;

    return (struct io_timing){
        .queue_ns = time_between(io->queue_ns, left_queue_ns),
        .device_ns = time_between(io->issue_ns, end_ns),
        .total_ns = time_between(only_inserted ? io->insert_ns : io->queue_ns, end_ns),
    };
}

/* From the first that the trace saw of the I/O to its end, or NO_TIME. */
static inline uint64_t io_latency_ns(const struct io *io, uint64_t now_ns)
{
    return time_between(MIN(MIN(io->queue_ns, io->insert_ns), io->issue_ns),
                        io->completion == COMPLETION_PENDING ? now_ns : io->complete_ns);
}

/* An I/O's latency in every total and percentile. NO_TIME unless the trace has all of its life. */
static inline uint64_t io_completed_latency_ns(const struct io *io)
{
    return io->spans_gap ? NO_TIME : io_latency_ns(io, io->complete_ns);
}

/* It was in flight from io_first_seen_ns() until this. Zero where that is not known. */
static inline uint64_t io_in_flight_until_ns(const struct io *io, uint64_t now_ns)
{
    uint64_t end_ns = io->completion == COMPLETION_PENDING ? now_ns : io->complete_ns;

    return io->spans_gap || end_ns == NO_TIME ? 0 : end_ns;
}
