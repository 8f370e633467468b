#include "capture/drain/ring_reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"

/* The kernel's fast clock may trail ours by a little while it is being adjusted. */
enum {
    CLOCK_MARGIN_NS = 20000
};

enum {
    FOLD_LOOKS = 2000, /* a probe that is not interrupted is done long before */
    SETTLE_NAPS = 200,
    SETTLE_NAP_US = 5000,
};

struct ring_cursor {
    struct ring *ring;
    uint16_t cpu;
    uint32_t next;   /* the first record not given out */
    uint32_t fenced; /* records from here on are later than the last fence */
};

struct ring_reader {
    uint32_t mask;
    unsigned cpus;
    uint64_t fence_ns;
    uint64_t released_ns; /* nothing earlier may be given out */
    uint64_t late;
    struct heap heap; /* of the cursors with records before the fence, by time and CPU */
    struct ring_cursor cursors[];
};

static void give_back(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
    __atomic_store_n(&cursor->ring->tail, cursor->next, __ATOMIC_RELEASE);
    __atomic_store_n(&cursor->ring->bell, cursor->next + (reader->mask + 1) / 4, __ATOMIC_RELEASE);
}

struct ring_reader *ring_reader_new(void *rings, size_t stride, unsigned cpus, uint32_t slots)
{
    struct ring_reader *reader = xcalloc(1, sizeof(*reader) + cpus * sizeof(struct ring_cursor));

    reader->mask = slots - 1;
    reader->cpus = cpus;
    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        struct ring_cursor *cursor = &reader->cursors[cpu];

        cursor->ring = (struct ring *)((char *)rings + cpu * stride);
        cursor->cpu = (uint16_t)cpu;
        cursor->next = cursor->fenced = cursor->ring->tail;
        give_back(reader, cursor);
    }
    return reader;
}

void ring_reader_free(struct ring_reader *reader)
{
    if (reader)
        vec_free(&reader->heap);
    free(reader);
}

struct ring *ring_reader_ring(const struct ring_reader *reader, unsigned cpu)
{
    return reader->cursors[cpu].ring;
}

/* Pairs with the exchange that commits the record. */
static uint32_t load_mark(const struct event *record)
{
    return __atomic_load_n((const uint32_t *)((const char *)record + RING_MARK_OFFSET),
                           __ATOMIC_ACQUIRE);
}

static bool is_committed(const struct event *record)
{
    return load_mark(record) & ring_mark(0, 0);
}

/* Zero while the record is still being written, which holds every other ring back. */
static uint64_t next_time(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
    const struct event *record = &cursor->ring->slots[cursor->next & reader->mask];

    return is_committed(record) ? record->time_ns : 0;
}

/* After a fence, whether a probe that passed it in time may still be adding a step to a record. */
static bool stays_folding(const struct ring *ring)
{
    for (int look = 0; look < FOLD_LOOKS; look++)
        if (!__atomic_load_n(&ring->is_folding, __ATOMIC_SEQ_CST))
            return false;
    return true;
}

void ring_reader_fence(struct ring_reader *reader, uint64_t now_ns)
{
    reader->released_ns = ring_reader_watermark(reader);
    reader->fence_ns = MAX(reader->fence_ns, now_ns - MIN(now_ns, CLOCK_MARGIN_NS));
    reader->heap.count = 0;
    for (unsigned cpu = 0; cpu < reader->cpus; cpu++) {
        struct ring_cursor *cursor = &reader->cursors[cpu];

        cursor->fenced =
            (uint32_t)__atomic_fetch_add(&cursor->ring->head, RING_FENCE, __ATOMIC_SEQ_CST);
        if (cursor->next == cursor->fenced)
            continue;

        uint64_t next_ns = stays_folding(cursor->ring) ? 0 : next_time(reader, cursor);

        heap_push(&reader->heap, (struct heap_entry){next_ns, cpu, cursor});
    }
}

uint64_t ring_reader_watermark(const struct ring_reader *reader)
{
    uint64_t next_ns = reader->heap.count ? reader->heap.items[0].key : UINT64_MAX;

    return MAX(reader->released_ns, MIN(next_ns, reader->fence_ns));
}

/* The top cursor's events come first while they are earlier than this. */
static uint64_t end_of_run(const struct ring_reader *reader, uint64_t limit_ns)
{
    for (size_t child = 1; child <= 2 && child < reader->heap.count; child++) {
        const struct heap_entry *other = &reader->heap.items[child];

        limit_ns = MIN(limit_ns, other->key + (reader->heap.items[0].tiebreak < other->tiebreak));
    }
    return limit_ns;
}

static void take_tail(struct event *record, char *tail)
{
    memcpy(tail, record + 1, record->tail_slots * sizeof(*record));
    /* Left as they are, these bytes could look like a commit mark when the ring wraps. */
    for (unsigned slot = 1; slot <= record->tail_slots; slot++)
        record[slot].cpu = 0;
}

static void take_record(struct event *record, uint16_t cpu, struct event *out)
{
    *out = *record;
    out->cpu = cpu;
    record->cpu = 0;
}

/* Takes the records that need nothing but copying, up to `count`. Returns how many. */
static size_t take_plain(struct ring_reader *reader, const struct ring_cursor *cursor,
                         uint64_t run_end_ns, struct event *out, size_t count)
{
    uint32_t index = cursor->next & reader->mask;
    struct event *first = &cursor->ring->slots[index];
    struct event *end =
        first + MIN(count, MIN(cursor->fenced - cursor->next, reader->mask + 1 - index));
    struct event *record = first;
    uint64_t latest_ns = reader->released_ns;
    uint16_t cpu = cursor->cpu;

    for (; record != end && (load_mark(record) & ~UINT8_MAX) == ring_mark(0, 0); record++) {
        if (record->time_ns >= run_end_ns || record->time_ns < latest_ns)
            break;
        latest_ns = record->time_ns;
        take_record(record, cpu, out++);
    }
    reader->released_ns = latest_ns;
    return (size_t)(record - first);
}

static void advance(struct ring_reader *reader, struct ring_cursor *cursor, uint32_t slots)
{
    cursor->next += slots;
    if (cursor->next == cursor->fenced)
        heap_drop_first(&reader->heap);
    else
        heap_rekey_first(&reader->heap, next_time(reader, cursor));
    /* Publishing the tail invalidates the probes' cache line, so it is done in batches. */
    if (cursor->next == cursor->fenced || cursor->next - cursor->ring->tail > reader->mask / 64)
        give_back(reader, cursor);
}

size_t ring_reader_take(struct ring_reader *reader, uint64_t limit_ns, struct event *events,
                        size_t capacity, char tail[RING_MAX_TAIL_BYTES])
{
    size_t count = 0;

    limit_ns = MIN(limit_ns, reader->fence_ns);
    while (count < capacity && reader->heap.count) {
        struct ring_cursor *cursor = reader->heap.items[0].item;
        uint64_t next_ns = reader->heap.items[0].key;
        struct event *record = &cursor->ring->slots[cursor->next & reader->mask];

        if (!next_ns || next_ns >= limit_ns)
            break;
        if (UNLIKELY(record->time_ns < reader->released_ns)) {
            record->time_ns = reader->released_ns;
            reader->late++;
        }
        reader->released_ns = record->time_ns;
        take_record(record, cursor->cpu, &events[count++]);
        if (UNLIKELY(record->tail_slots)) {
            take_tail(record, tail);
            advance(reader, cursor, 1U + record->tail_slots);
            break;
        }
        cursor->next++;

        size_t more = take_plain(reader, cursor, end_of_run(reader, limit_ns), events + count,
                                 capacity - count);

        count += more;
        advance(reader, cursor, (uint32_t)more);
    }
    return count;
}

/* Whether every record that has been reserved is committed. Adds the slots not given out. */
static bool is_settled(const struct ring_reader *reader, const struct ring_cursor *cursor,
                       uint64_t *slots)
{
    uint32_t head = (uint32_t)__atomic_load_n(&cursor->ring->head, __ATOMIC_ACQUIRE);

    *slots += head - cursor->next;
    for (uint32_t position = cursor->next; position != head;) {
        const struct event *record = &cursor->ring->slots[position & reader->mask];

        if (!is_committed(record))
            return false;
        position += 1U + record->tail_slots;
    }
    return !stays_folding(cursor->ring);
}

uint64_t ring_reader_settle(const struct ring_reader *reader)
{
    for (int naps = 0;; naps++) {
        uint64_t slots = 0;
        bool settled = true;

        for (unsigned cpu = 0; cpu < reader->cpus; cpu++)
            settled &= is_settled(reader, &reader->cursors[cpu], &slots);
        if (settled || naps == SETTLE_NAPS)
            return settled ? 0 : slots;
        usleep(SETTLE_NAP_US);
    }
}

bool ring_reader_is_held_back(const struct ring_reader *reader)
{
    return reader->heap.count && !reader->heap.items[0].key;
}

bool ring_reader_is_behind(const struct ring_reader *reader)
{
    for (unsigned cpu = 0; cpu < reader->cpus; cpu++) {
        const struct ring *ring = reader->cursors[cpu].ring;
        uint32_t head = (uint32_t)__atomic_load_n(&ring->head, __ATOMIC_RELAXED);

        if (head - ring->tail > (reader->mask + 1) / 4)
            return true;
    }
    return false;
}

uint64_t ring_reader_late(const struct ring_reader *reader)
{
    return reader->late;
}
