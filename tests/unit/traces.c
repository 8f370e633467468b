#include "traces.h"

#include <sys/mman.h>
#include <unistd.h>

#include "event/fold/unfold.h"
#include "store/file/container.h"
#include "store/file/reader.h"
#include "store/format/encoder.h"

const struct trace_info sample_info = {
    .format = "iotrail",
    .host = "db7",
    .kernel = "6.12.0",
    .started_ns = 1700000000123456789,
    .layers = LAYERS_STORAGE,
    .actions = ACTIONS_DEFAULT,
    .cpus = 4,
    .devices_chosen = true,
    .links_inferred = true,
};

static uint64_t random_number(uint64_t *seed)
{
    uint64_t bits = random_next(seed) << 32;

    bits ^= random_next(seed);
    switch (random_below(seed, 6)) {
    case 0:
        return 0;
    case 1:
        return bits % 4;
    case 2:
        return bits % 64 * 4096;
    case 3:
        return -(bits % 3);
    case 4:
        return 1ULL << bits % 64;
    default:
        return bits >> random_below(seed, 64);
    }
}

void set_random_field(struct event *event, const struct field *field, uint64_t *seed)
{
    static const char text[] = "/var/lib/\xff\xfe/a name longer than any char array;schedule\0end";
    char *member = (char *)event + field->offset;

    if (field_is_blob(field))
        *(struct blob *)member = (struct blob){text, (uint32_t)random_below(seed, sizeof(text))};
    else if (field->type == FIELD_STRING)
        memcpy(member, text, random_below(seed, field->size + 1U));
    else
        field_set(event, field, random_number(seed));
}

static uint64_t latest_ns(const event_list *events)
{
    return events->count ? events->items[events->count - 1].time_ns : 0;
}

void add_random_events(event_list *events, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        struct event event = {.kind = (uint8_t)(1 + i % (FIRST_FOLDED_KIND - 1))};

        event.time_ns = latest_ns(events) + random_number(&seed) % (1ULL << 40);
        event.thread = (uint32_t)random_number(&seed);
        event.cpu = (uint16_t)random_number(&seed);
        for (const struct field *field = event_kinds[event.kind].fields; field->name; field++)
            set_random_field(&event, field, &seed);
        if (event.kind == EVENT_LOST)
            event.lost.reason = LOSS_RING_FULL;
        vec_push(events, event);
    }
}

struct reader_thread {
    unsigned step;
    uint64_t offset;
    uint64_t issue_ns;
};

static struct event next_step(struct reader_thread *thread, unsigned index, uint64_t time_ns,
                              uint64_t *seed)
{
    static const uint8_t steps[] = {
        EVENT_CALL_ENTER,     EVENT_BLOCK_QUEUE, EVENT_BLOCK_GET_REQUEST, EVENT_BLOCK_ISSUE,
        EVENT_BLOCK_COMPLETE, EVENT_WAIT,        EVENT_CALL_EXIT,
    };
    const uint64_t file = 0x9d2c5680a3f1e4b7;
    struct event event = {time_ns, 70000 + index, steps[thread->step++ % ARRAY_SIZE(steps)]};

    event.cpu = (uint16_t)index;
    if (event.kind == EVENT_CALL_ENTER) {
        thread->offset = random_below(seed, 1 << 18) * 4096;
        event.call.file = file;
        event.call.offset = thread->offset;
        event.call.bytes = 4096;
        event.call.call = CALL_PREAD;
    } else if (event.kind == EVENT_CALL_EXIT) {
        event.call.result = 4096;
    } else if (event.kind == EVENT_WAIT) {
        event.wait.runnable_ns = random_below(seed, 500);
        event.wait.asleep_ns = time_ns - thread->issue_ns - event.wait.runnable_ns;
        event.wait.asleep_ns -= random_below(seed, 500);
    } else {
        event.block.sector = thread->offset / 512 + (thread->offset >> 27) * 81920;
        event.block.bytes = 4096;
        event.block.device = DEVICE_NUMBER(8, 0);
        event.block.op = OP_READ;
        event.block.bio = event.kind == EVENT_BLOCK_COMPLETE ? 0 : 1 + index;
    }
    if (event.kind == EVENT_BLOCK_QUEUE) {
        event.block.file = file;
        event.block.offset = thread->offset;
    } else if (event.kind == EVENT_BLOCK_ISSUE) {
        event.block.request = 10 + index;
        thread->issue_ns = time_ns;
    } else if (event.kind == EVENT_BLOCK_COMPLETE) {
        event.block.request = 10 + index;
        event.thread = 0;
    }
    return event;
}

void add_reads(event_list *events, size_t count, uint64_t seed)
{
    struct reader_thread threads[2] = {0};

    for (size_t i = 0; i < count * 7; i++) {
        unsigned index = (unsigned)random_below(&seed, ARRAY_SIZE(threads));
        uint64_t time_ns = latest_ns(events) + 500 + random_below(&seed, 1000);
        struct event event = next_step(&threads[index], index, time_ns, &seed);

        vec_push(events, event);
    }
}

bool events_equal(const struct event *a, const struct event *b)
{
    struct event left = *a, right = *b;

    if (a->kind != b->kind)
        return false;
    for (const struct field *field = event_kinds[a->kind].fields; field->name; field++) {
        if (!field_is_blob(field))
            continue;

        const struct blob *first = field_blob(a, field), *second = field_blob(b, field);

        if (first->size != second->size ||
            (first->size && memcmp(first->data, second->data, first->size) != 0))
            return false;
        memset((char *)&left + field->offset, 0, field->size);
        memset((char *)&right + field->offset, 0, field->size);
    }
    return a->time_ns == b->time_ns && a->thread == b->thread && a->cpu == b->cpu &&
           memcmp(left.words, right.words, sizeof(left.words)) == 0;
}

void add_bytes(byte_list *bytes, const void *more, size_t size)
{
    vec_reserve(bytes, bytes->count + size + 1);
    memcpy(bytes->items + bytes->count, more, size);
    bytes->count += size;
}

int file_holding(const void *bytes, size_t size)
{
    int fd = memfd_create("trace", MFD_CLOEXEC);

    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    return fd;
}

byte_list contents_of(int fd)
{
    byte_list bytes = {0};
    char block[4096];
    ssize_t size;

    while ((size = pread(fd, block, sizeof(block), (off_t)bytes.count)) > 0)
        add_bytes(&bytes, block, (size_t)size);
    return bytes;
}

byte_list trace_of(const event_list *events, size_t chunk_events)
{
    struct encoder *encoder = encoder_new(CHUNK_DEFAULT_BYTES);
    int fd = file_holding("", 0);
    struct container container;
    struct trace_info info = sample_info;
    struct error error;

    vec_for_each (event, events)
        info.is_folded |= event_is_folded(event);
    assert_int_equal(container_open(&container, fd, &info, &error), 0);
    for (size_t done = 0; done < events->count;) {
        struct event_batch rest = {events->items + done, MIN(chunk_events, events->count - done)};

        encoder_add(encoder, &rest);
        done = (size_t)(rest.events - events->items);
        assert_int_equal(container_put(&container, encoder_take_chunk(encoder), &error), 0);
    }
    assert_int_equal(container_end(&container, &error), 0);
    assert_int_equal(spool_wait(container.spool, &error), 0);
    container_close(&container);
    encoder_free(encoder);

    byte_list bytes = contents_of(fd);

    close(fd);
    return bytes;
}

static void keep_event(struct reading *reading, struct event event)
{
    assert_in_range(event.kind, 1, EVENT_KIND_COUNT - 1);
    if (event.kind == EVENT_LOST && event.lost.reason == LOSS_DAMAGE) {
        reading->damage_reports++;
        reading->damage_count += event.lost.count;
        return;
    }
    for (const struct field *field = event_kinds[event.kind].fields; field->name; field++) {
        struct blob *blob = (struct blob *)((char *)&event + field->offset);

        if (field_is_blob(field) && blob->size) {
            char *copy = malloc(blob->size);

            vec_push(&reading->texts, copy);
            blob->data = memcpy(copy, blob->data, blob->size);
        }
    }
    vec_push(&reading->events, event);
}

struct reading read_file(int fd)
{
    struct reading reading = {0};
    struct source *source = NULL;
    struct event_batch batch;
    uint64_t time_ns = 0;
    char start[5];
    int status;

    ssize_t sniffed = read(fd, start, sizeof(start));

    reading.result = trace_reader_open(fd, start, (size_t)sniffed, &source, &reading.error);
    if (reading.result < 0)
        return reading;
    reading.info = source->info;
    while ((status = source->read(source, &batch, &reading.error)) > 0) {
        for (size_t i = 0; i < batch.count; i++) {
            assert_true(batch.events[i].time_ns >= time_ns);
            time_ns = batch.events[i].time_ns;
            keep_event(&reading, batch.events[i]);
        }
    }
    assert_int_equal(status, SOURCE_END);
    source_close(source);
    return reading;
}

struct reading read_bytes(const void *bytes, size_t size)
{
    int fd = file_holding(bytes, size);
    struct reading reading = read_file(fd);

    close(fd);
    return reading;
}

void reading_free(struct reading *reading)
{
    vec_for_each (text, &reading->texts)
        free(*text);
    vec_free(&reading->texts);
    vec_free(&reading->events);
}

void assert_holds(const struct reading *reading, const event_list *events)
{
    assert_int_equal(reading->result, 0);
    assert_int_equal(reading->damage_reports, 0);
    assert_int_equal(reading->events.count, events->count);
    for (size_t i = 0; i < events->count; i++) {
        if (!events_equal(&reading->events.items[i], &events->items[i]))
            fail_msg("event %zu, a %s, differs", i, event_kinds[events->items[i].kind].name);
    }
}
