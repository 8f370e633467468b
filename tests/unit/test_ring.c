/* The reader's side of the rings, with the probes' side played by the test. */
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/drain/disk_audit.h"
#include "capture/drain/ring_reader.h"
#include "capture/drain/translate.h"

enum {
    CPUS = 3,
    SLOTS = 256,
    STRIDE = sizeof(struct ring) + (SLOTS + RING_SLACK_SLOTS) * sizeof(struct event),
    STEP_NS = 30000, /* more than the reader's margin */
};

/* A probe's steps, between any two of which it may be interrupted. */
enum step {
    LOAD_HEAD,
    READ_CLOCK,
    RESERVE,
    COMMIT
};

struct writer {
    enum step step;
    uint8_t tail_slots;
    uint64_t head;
    uint64_t time_ns;
};

struct machine {
    struct ring_reader *reader;
    struct writer nested[CPUS][3];
    unsigned depth[CPUS];
    uint64_t now_ns;
    uint64_t written[CPUS];
    uint64_t read[CPUS];
    uint64_t past_ns;
};

static void advance(struct machine *machine, unsigned cpu)
{
    struct writer *writer = &machine->nested[cpu][machine->depth[cpu] - 1];
    struct ring *ring = ring_reader_ring(machine->reader, cpu);
    struct event *event = &ring->slots[writer->head % SLOTS];

    switch (writer->step++) {
    case LOAD_HEAD:
        writer->head = ring->head;
        break;
    case READ_CLOCK:
        writer->time_ns = machine->now_ns;
        break;
    case RESERVE:
        if (ring->head != writer->head) {
            writer->step = LOAD_HEAD;
        } else if ((uint32_t)ring->head + 1 + writer->tail_slots - ring->tail > SLOTS) {
            machine->depth[cpu]--;
        } else {
            ring->head += 1 + writer->tail_slots;
            event->words[0] = machine->written[cpu]++;
            /* Every slot of the tail looks committed. */
            memset(event + 1, 0xff, writer->tail_slots * sizeof(*event));
        }
        break;
    case COMMIT:
        event->time_ns = event->words[1] = writer->time_ns;
        event->kind = EVENT_BLOCK_PLUG;
        event->tail_slots = writer->tail_slots;
        event->cpu = RING_COMMITTED;
        machine->depth[cpu]--;
    }
}

static void drain(struct machine *machine)
{
    char tail[RING_MAX_TAIL_BYTES];
    struct event events[7];

    ring_reader_fence(machine->reader, machine->now_ns);
    for (size_t count;
         (count = ring_reader_take(machine->reader, UINT64_MAX, events, ARRAY_SIZE(events), tail));)
        for (size_t i = 0; i < count; i++) {
            assert_true(events[i].time_ns >= machine->past_ns);
            assert_int_equal(events[i].words[0], machine->read[events[i].cpu]++);
            assert_int_equal(events[i].words[1], events[i].time_ns);
            assert_true(!events[i].tail_slots || i == count - 1);
            machine->past_ns = events[i].time_ns;
        }
    assert_true(ring_reader_watermark(machine->reader) >= machine->past_ns);
    machine->past_ns = ring_reader_watermark(machine->reader);
}

static void *zeroed_rings(void)
{
    return memset(aligned_alloc(64, (size_t)CPUS * STRIDE), 0, (size_t)CPUS * STRIDE);
}

TEST(nested_writers_come_out_once_and_in_order)
{
    for (uint64_t round = 0; round < 30; round++) {
        void *rings = zeroed_rings();
        struct machine machine = {.now_ns = STEP_NS};
        uint64_t seed = round;

        /* The positions wrap during the run. */
        ((struct ring *)rings)->head = ((struct ring *)rings)->tail = UINT32_MAX - 100;
        machine.reader = ring_reader_new(rings, STRIDE, CPUS, SLOTS);
        for (int step = 0; step < 20000; step++) {
            unsigned cpu = (unsigned)random_below(&seed, CPUS);

            machine.now_ns += random_below(&seed, 2) * STEP_NS;
            if (!machine.depth[cpu] || (machine.depth[cpu] < 3 && random_below(&seed, 9) == 0))
                machine.nested[cpu][machine.depth[cpu]++] = (struct writer){
                    .tail_slots = (uint8_t)(random_below(&seed, 10) ? 0 : random_below(&seed, 9))};
            else
                advance(&machine, cpu);
            if (random_below(&seed, 50) == 0)
                drain(&machine);
        }
        for (unsigned cpu = 0; cpu < CPUS; cpu++)
            while (machine.depth[cpu])
                advance(&machine, cpu);
        machine.now_ns += STEP_NS;
        drain(&machine);
        assert_memory_equal(machine.read, machine.written, sizeof(machine.read));
        assert_true(machine.read[0] > SLOTS);
        assert_int_equal(ring_reader_late(machine.reader), 0);
        ring_reader_free(machine.reader);
        free(rings);
    }
}

enum {
    WRITERS = 2 * CPUS, /* two to a ring, as when one thread preempts another */
    RECORDS_EACH = 20000,
};

struct parallel_writer {
    pthread_t thread;
    struct ring *ring;
    uint32_t id;
    unsigned *finished;
};

/* The steps of ring.h. Yielding between them stands for being preempted there. */
static bool write_record(struct parallel_writer *writer, uint64_t number, uint64_t *seed)
{
    struct ring *ring = writer->ring;
    uint32_t tail_slots = number % 7 ? 0 : (uint32_t)(number % 4);
    uint64_t head;
    uint64_t now_ns;

    do {
        head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
        now_ns = clock_ns(CLOCK_MONOTONIC);
        if (random_below(seed, 4096) == 0)
            sched_yield();
        if ((uint32_t)head + 1 + tail_slots - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE) >
            SLOTS)
            return false;
    } while (!__sync_bool_compare_and_swap(&ring->head, head, head + 1 + tail_slots));

    struct event *event = &ring->slots[head % SLOTS];

    if (random_below(seed, 4096) == 0)
        sched_yield();
    event->time_ns = now_ns;
    event->thread = writer->id;
    for (size_t word = 0; word < ARRAY_SIZE(event->words); word++)
        event->words[word] = number;
    memset(event + 1, (int)(number | 0x80) & 0xff, tail_slots * sizeof(*event));
    __atomic_store_n((uint32_t *)((char *)event + RING_MARK_OFFSET),
                     ring_mark(EVENT_BLOCK_PLUG, tail_slots), __ATOMIC_RELEASE);
    return true;
}

static void *write_records(void *context)
{
    struct parallel_writer *writer = context;
    uint64_t seed = writer->id;

    for (uint64_t number = 0; number < RECORDS_EACH; number++)
        while (!write_record(writer, number, &seed))
            usleep(20);
    __atomic_fetch_add(writer->finished, 1, __ATOMIC_RELEASE);
    return NULL;
}

static void check_record(const struct event *event, uint64_t number, const char *tail)
{
    assert_int_equal(event->cpu, event->thread % CPUS);
    for (size_t word = 0; word < ARRAY_SIZE(event->words); word++)
        assert_int_equal(event->words[word], number);
    for (size_t byte = 0; byte < event->tail_slots * sizeof(*event); byte++)
        assert_int_equal((uint8_t)tail[byte], (uint8_t)(number | 0x80));
}

TEST(parallel_writers_come_out_whole_once_and_in_order)
{
    void *rings = zeroed_rings();
    struct ring_reader *reader = ring_reader_new(rings, STRIDE, CPUS, SLOTS);
    struct parallel_writer writers[WRITERS];
    uint64_t read[WRITERS] = {0};
    unsigned finished = 0;
    uint64_t past_ns = 0;

    for (uint32_t id = 0; id < WRITERS; id++) {
        writers[id] = (struct parallel_writer){
            .ring = ring_reader_ring(reader, id % CPUS), .id = id, .finished = &finished};
        assert_int_equal(pthread_create(&writers[id].thread, NULL, write_records, &writers[id]), 0);
    }
    for (bool last = false; !last; usleep(20)) {
        char tail[RING_MAX_TAIL_BYTES];
        struct event events[64];

        last = __atomic_load_n(&finished, __ATOMIC_ACQUIRE) == WRITERS;
        ring_reader_fence(reader, last ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC));
        for (size_t count;
             (count = ring_reader_take(reader, UINT64_MAX, events, ARRAY_SIZE(events), tail));)
            for (const struct event *event = events; event < events + count; event++) {
                assert_true(event->time_ns >= past_ns);
                assert_in_range(event->thread, 0, WRITERS - 1);
                check_record(event, read[event->thread]++, tail);
                past_ns = event->time_ns;
            }
        past_ns = ring_reader_watermark(reader);
    }
    for (uint32_t id = 0; id < WRITERS; id++) {
        pthread_join(writers[id].thread, NULL);
        assert_int_equal(read[id], RECORDS_EACH);
    }
    assert_int_equal(ring_reader_late(reader), 0);
    assert_int_equal(ring_reader_settle(reader), 0);
    ring_reader_free(reader);
    free(rings);
}

TEST(a_writer_that_never_commits_is_counted)
{
    void *rings = zeroed_rings();
    struct ring_reader *reader = ring_reader_new(rings, STRIDE, CPUS, SLOTS);
    struct parallel_writer other = {.ring = ring_reader_ring(reader, 1)};
    char tail[RING_MAX_TAIL_BYTES];
    struct event event;
    uint64_t seed = 1;

    ring_reader_ring(reader, 0)->head++;
    assert_true(write_record(&other, 1, &seed));
    ring_reader_fence(reader, UINT64_MAX);
    assert_int_equal(ring_reader_take(reader, UINT64_MAX, &event, 1, tail), 0);
    assert_true(ring_reader_is_held_back(reader));
    assert_int_equal(ring_reader_settle(reader), 2);
    ring_reader_free(reader);
    free(rings);
}

TEST(a_record_that_is_taking_a_step_is_not_read)
{
    void *rings = zeroed_rings();
    struct ring_reader *reader = ring_reader_new(rings, STRIDE, CPUS, SLOTS);
    struct parallel_writer writer = {.ring = ring_reader_ring(reader, 1)};
    char tail[RING_MAX_TAIL_BYTES];
    struct event event;
    uint64_t seed = 1;

    assert_true(write_record(&writer, 1, &seed));
    writer.ring->is_folding = 1;
    ring_reader_fence(reader, UINT64_MAX);
    assert_int_equal(ring_reader_take(reader, UINT64_MAX, &event, 1, tail), 0);
    assert_true(ring_reader_is_held_back(reader));
    assert_int_equal(ring_reader_watermark(reader), 0);

    writer.ring->slots[0].words[5] = 77;
    writer.ring->is_folding = 0;
    ring_reader_fence(reader, UINT64_MAX);
    assert_int_equal(ring_reader_take(reader, UINT64_MAX, &event, 1, tail), 1);
    assert_int_equal(event.words[5], 77);
    ring_reader_free(reader);
    free(rings);
}

static const char *name_low_address(void *context UNUSED, uint64_t address)
{
    return address == 0x1000 ? "known" : NULL;
}

TEST(addresses_become_tokens_and_names)
{
    const uint64_t address = 0xffff888012345678;
    const uint64_t frames[8] = {0x1000, address};
    struct translator translator = {.start_ns = 50, .name_symbol = name_low_address};
    struct event events[] = {
        {60, .kind = EVENT_BLOCK_ISSUE, .block = {.bio = address, .request = address + 8}},
        {70, .kind = EVENT_BLOCK_COMPLETE, .block = {.request = address + 8}},
        {80, .kind = EVENT_WAIT_STACK, .tail_slots = 1, .text = {.text = {NULL, 16}}},
    };

    translate(&translator, events, ARRAY_SIZE(events), (const char *)frames);
    assert_int_equal(events[0].time_ns, 10);
    assert_in_range(events[0].block.bio, 1, 2);
    assert_int_equal(events[1].block.request, 3 - events[0].block.bio);
    assert_int_equal(events[1].block.bio, 0);
    assert_int_equal(events[2].text.text.size, strlen("known;?"));
    assert_memory_equal(events[2].text.text.data, "known;?", strlen("known;?"));
    translator_free(&translator);
}

TEST(only_completions_that_a_disk_surely_had_count_as_unseen)
{
    enum {
        STEADY = 1,
        REPLACED,
        REMOVED,
        ADDED
    };
    struct disk_audit audit = {0};

    disk_audit_count(&audit, STEADY, 1000);
    disk_audit_count(&audit, REPLACED, 500);
    disk_audit_count(&audit, REMOVED, 70);
    disk_audit_count(&audit, STEADY, 1100);
    disk_audit_count(&audit, REPLACED, 20);
    disk_audit_count(&audit, ADDED, 9000);
    assert_int_equal(disk_audit_unseen(&audit, 97), 3);
    assert_int_equal(disk_audit_unseen(&audit, 100), 0);
    assert_int_equal(disk_audit_unseen(&audit, 130), 0);
    disk_audit_free(&audit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_writers_come_out_once_and_in_order),
        cmocka_unit_test(parallel_writers_come_out_whole_once_and_in_order),
        cmocka_unit_test(a_writer_that_never_commits_is_counted),
        cmocka_unit_test(a_record_that_is_taking_a_step_is_not_read),
        cmocka_unit_test(addresses_become_tokens_and_names),
        cmocka_unit_test(only_completions_that_a_disk_surely_had_count_as_unseen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
