/* The reader's side of the rings, with the probes' side played by the test. */
#include "unit.h"

#include <stdlib.h>

#include "capture/ring_reader.h"
#include "capture/translate.h"

enum {
    CPUS = 3,
    SLOTS = 256,
    STRIDE = sizeof(struct ring) + (SLOTS + RING_SLACK_SLOTS) * sizeof(struct event),
    STEP_NS = 30000, /* more than the reader's margin */
};

/* A probe that has its slot: first without a time, then stamped, and then it commits. */
struct writer {
    struct event *event;
    uint8_t tail_slots;
    bool stamped;
};

struct machine {
    struct ring_reader *reader;
    struct writer nested[CPUS][3];
    unsigned depth[CPUS];
    uint64_t now_ns;
    uint64_t written[CPUS];
    uint64_t read[CPUS];
    uint64_t last_read_ns;
};

static void reserve(struct machine *machine, unsigned cpu, uint8_t tail_slots)
{
    struct ring *ring = ring_reader_ring(machine->reader, cpu);

    if (ring->head + 1 + tail_slots - ring->tail > SLOTS)
        return;

    struct event *event = &ring->slots[ring->head % SLOTS];

    ring->head += 1 + tail_slots;
    event->words[0] = machine->written[cpu]++;
    memset(event + 1, 0xff, tail_slots * sizeof(*event)); /* every slot looks committed */
    machine->nested[cpu][machine->depth[cpu]++] = (struct writer){event, tail_slots};
}

static void advance(struct machine *machine, unsigned cpu)
{
    struct writer *writer = &machine->nested[cpu][machine->depth[cpu] - 1];

    if (!writer->stamped) {
        writer->event->time_ns = machine->now_ns;
        writer->stamped = true;
        return;
    }
    writer->event->kind = EVENT_BLOCK_PLUG;
    writer->event->tail_slots = writer->tail_slots;
    writer->event->cpu = RING_COMMITTED;
    machine->depth[cpu]--;
}

static void drain(struct machine *machine)
{
    uint64_t watermark_ns = ring_reader_collect(machine->reader, machine->now_ns);
    char tail[RING_MAX_TAIL_BYTES];
    struct event events[7];

    for (size_t count; (count = ring_reader_take(machine->reader, watermark_ns, events,
                                                 ARRAY_SIZE(events), tail));)
        for (size_t i = 0; i < count; i++) {
            assert_true(events[i].time_ns >= machine->last_read_ns);
            assert_int_equal(events[i].words[0], machine->read[events[i].cpu]++);
            assert_true(!events[i].tail_slots || i == count - 1);
            machine->last_read_ns = events[i].time_ns;
        }
}

TEST(nested_writers_come_out_once_and_in_order)
{
    for (uint64_t round = 0; round < 30; round++) {
        void *rings = aligned_alloc(64, (size_t)CPUS * STRIDE);
        struct machine machine = {.now_ns = STEP_NS};
        uint64_t seed = round;

        memset(rings, 0, (size_t)CPUS * STRIDE);
        /* The positions wrap during the run. */
        ((struct ring *)rings)->head = ((struct ring *)rings)->tail = UINT32_MAX - 100;
        machine.reader = ring_reader_new(rings, STRIDE, CPUS, SLOTS);
        for (int step = 0; step < 20000; step++) {
            unsigned cpu = (unsigned)random_below(&seed, CPUS);

            machine.now_ns += random_below(&seed, 2) * STEP_NS;
            if (!machine.depth[cpu] || (machine.depth[cpu] < 3 && random_below(&seed, 4) == 0))
                reserve(&machine, cpu,
                        (uint8_t)(random_below(&seed, 10) ? 0 : random_below(&seed, 9)));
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

    translator_init(&translator);
    assert_true(translate(&translator, events, ARRAY_SIZE(events), (const char *)frames));
    assert_int_equal(events[0].time_ns, 10);
    assert_in_range(events[0].block.bio, 1, 2);
    assert_int_equal(events[1].block.request, 3 - events[0].block.bio);
    assert_int_equal(events[1].block.bio, 0);
    assert_int_equal(events[2].text.text.size, strlen("known;?"));
    assert_memory_equal(events[2].text.text.data, "known;?", strlen("known;?"));
    translator_free(&translator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_writers_come_out_once_and_in_order),
        cmocka_unit_test(addresses_become_tokens_and_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
