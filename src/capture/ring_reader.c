#include "capture/ring_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* The kernel's fast clock may trail ours by a little while it is being adjusted. */
enum {
    CLOCK_MARGIN_NS = 20000
};

/* A task, a soft interrupt, a hard one and an NMI can each be inside a probe. */
enum {
    NESTING = 4
};

struct cursor {
    struct ring *ring;
    uint16_t cpu;
    uint32_t next;      /* the first record not given out */
    uint32_t collected; /* the first not taken in */
    uint64_t latest_ns; /* of those taken in */
    uint64_t next_ns;
    uint32_t recent[NESTING]; /* the positions of the latest records */
    unsigned recent_count;
};

struct ring_reader {
    uint32_t mask;
    unsigned cpus;
    uint64_t watermark_ns;
    uint64_t late;
    struct cursor **heap; /* of those with records taken in, by time and CPU */
    size_t heap_size;
    struct cursor cursors[];
};

struct ring_reader *ring_reader_new(void *rings, size_t stride, unsigned cpus, uint32_t slots)
{
    struct ring_reader *reader = calloc(1, sizeof(*reader) + cpus * sizeof(struct cursor));

    if (!reader)
        return NULL;
    reader->mask = slots - 1;
    reader->cpus = cpus;
    reader->heap = calloc(cpus, sizeof(struct cursor *));
    if (!reader->heap) {
        free(reader);
        return NULL;
    }
    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        struct cursor *cursor = &reader->cursors[cpu];

        cursor->ring = (struct ring *)((char *)rings + cpu * stride);
        cursor->cpu = (uint16_t)cpu;
        cursor->next = cursor->collected = cursor->ring->tail;
    }
    return reader;
}

void ring_reader_free(struct ring_reader *reader)
{
    if (reader)
        free(reader->heap);
    free(reader);
}

struct ring *ring_reader_ring(const struct ring_reader *reader, unsigned cpu)
{
    return reader->cursors[cpu].ring;
}

/*
 * A probe takes its slot and then reads the clock. If it was interrupted between the two, its
 * stamp is later than the interrupt's, although it came first: it gets the interrupt's.
 */
static void restore_order(struct ring_reader *reader, struct cursor *cursor, struct event *event)
{
    if (event->time_ns < reader->watermark_ns) {
        event->time_ns = reader->watermark_ns;
        reader->late++;
    }
    for (unsigned back = 1; back <= MIN(NESTING, cursor->recent_count); back++) {
        uint32_t position = cursor->recent[(cursor->recent_count - back) % NESTING];
        struct event *earlier = &cursor->ring->slots[position & reader->mask];

        if ((int32_t)(position - cursor->next) < 0 || earlier->time_ns <= event->time_ns)
            break;
        earlier->time_ns = event->time_ns;
    }
}

/* Returns a time that nothing still to come from this ring is earlier than. */
static uint64_t collect_ring(struct ring_reader *reader, struct cursor *cursor, uint64_t now_ns)
{
    struct event *slots = cursor->ring->slots;
    uint32_t head = __atomic_load_n(&cursor->ring->head, __ATOMIC_ACQUIRE);
    uint32_t position = cursor->collected;
    uint32_t mask = reader->mask;
    uint64_t latest_ns = MAX(cursor->latest_ns, reader->watermark_ns);

    while (position != head) {
        struct event *event = &slots[position & mask];

        /* Pairs with the exchange that commits the record. */
        if (!(__atomic_load_n(&event->cpu, __ATOMIC_ACQUIRE) & RING_COMMITTED))
            break;
        event->cpu = cursor->cpu;
        if (UNLIKELY(event->time_ns < latest_ns))
            restore_order(reader, cursor, event);
        latest_ns = event->time_ns;
        cursor->recent[cursor->recent_count++ % NESTING] = position;
        position += 1 + event->tail_slots;
    }
    cursor->collected = position;
    cursor->latest_ns = latest_ns;
    return position == head ? now_ns : MIN(latest_ns, now_ns);
}

static bool precedes(const struct cursor *a, const struct cursor *b)
{
    return a->next_ns < b->next_ns || (a->next_ns == b->next_ns && a->cpu < b->cpu);
}

static void sift_down(struct ring_reader *reader, size_t index)
{
    struct cursor **heap = reader->heap;
    struct cursor *moving = heap[index];

    for (size_t child; (child = 2 * index + 1) < reader->heap_size; index = child) {
        child += child + 1 < reader->heap_size && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moving))
            break;
        heap[index] = heap[child];
    }
    heap[index] = moving;
}

uint64_t ring_reader_collect(struct ring_reader *reader, uint64_t now_ns)
{
    uint64_t watermark_ns = now_ns - MIN(now_ns, CLOCK_MARGIN_NS);

    reader->heap_size = 0;
    for (unsigned cpu = 0; cpu < reader->cpus; cpu++) {
        struct cursor *cursor = &reader->cursors[cpu];

        watermark_ns = collect_ring(reader, cursor, watermark_ns);
        if (cursor->next != cursor->collected) {
            cursor->next_ns = cursor->ring->slots[cursor->next & reader->mask].time_ns;
            reader->heap[reader->heap_size++] = cursor;
        }
    }
    for (size_t index = reader->heap_size / 2; index-- > 0;)
        sift_down(reader, index);
    reader->watermark_ns = MAX(reader->watermark_ns, watermark_ns);
    return reader->watermark_ns;
}

/* The top cursor's events come first while they are earlier than this. */
static uint64_t end_of_run(const struct ring_reader *reader, uint64_t limit_ns)
{
    for (size_t child = 1; child <= 2 && child < reader->heap_size; child++) {
        const struct cursor *other = reader->heap[child];

        limit_ns = MIN(limit_ns, other->next_ns + (reader->heap[0]->cpu < other->cpu));
    }
    return limit_ns;
}

static void take_tail(struct event *record, char *tail)
{
    memcpy(tail, record + 1, record->tail_slots * sizeof(*record));
    /* These bytes would otherwise pass for a mark on the next lap. */
    for (unsigned slot = 1; slot <= record->tail_slots; slot++)
        record[slot].cpu = 0;
}

size_t ring_reader_take(struct ring_reader *reader, uint64_t limit_ns, struct event *events,
                        size_t capacity, char tail[RING_MAX_TAIL_BYTES])
{
    const uint32_t mask = reader->mask;
    struct event *out = events;
    struct event *end = events + capacity;

    while (out < end && reader->heap_size && reader->heap[0]->next_ns < limit_ns) {
        struct cursor *cursor = reader->heap[0];
        struct event *slots = cursor->ring->slots;
        uint64_t run_end_ns = end_of_run(reader, limit_ns);
        uint32_t collected = cursor->collected;
        uint32_t position = cursor->next;
        struct event *record = &slots[position & mask];

        do {
            *out++ = *record;
            if (UNLIKELY(record->tail_slots)) {
                take_tail(record, tail);
                position += record->tail_slots;
                end = out;
            }
            record = &slots[++position & mask];
        } while (out < end && position != collected && record->time_ns < run_end_ns);

        cursor->next = position;
        if (position == collected)
            reader->heap[0] = reader->heap[--reader->heap_size];
        else
            cursor->next_ns = record->time_ns;
        sift_down(reader, 0);
        /* The probes' cache line is disturbed now and then, not for every run. */
        if (position == collected || position - cursor->ring->tail > mask / 64)
            __atomic_store_n(&cursor->ring->tail, position, __ATOMIC_RELEASE);
    }
    return (size_t)(out - events);
}

bool ring_reader_is_behind(const struct ring_reader *reader)
{
    for (unsigned cpu = 0; cpu < reader->cpus; cpu++) {
        const struct ring *ring = reader->cursors[cpu].ring;

        if (__atomic_load_n(&ring->head, __ATOMIC_RELAXED) - ring->tail > (reader->mask + 1) / 4)
            return true;
    }
    return false;
}

uint64_t ring_reader_late(const struct ring_reader *reader)
{
    return reader->late;
}
