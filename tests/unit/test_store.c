#include "traces.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <zstd.h>

#include "base/units.h"
#include "store/file/reader.h"
#include "store/file/writer.h"
#include "store/format/coding.h"
#include "store/format/encoder.h"

enum {
    SMALL_CHUNK_EVENTS = 50
};

/* A trace of a few small chunks, and where its frames lie. */
struct sample {
    event_list events;
    byte_list bytes;
    VEC(size_t) starts;
};

static struct frame_header header_at(const byte_list *bytes, size_t start)
{
    struct frame_header header;

    memcpy(&header, bytes->items + start, sizeof(header));
    return header;
}

static size_t frame_end(const byte_list *bytes, size_t start)
{
    return start + sizeof(struct frame_header) + header_at(bytes, start).stored_bytes;
}

static struct sample sample_of(event_list events, size_t chunk_events)
{
    struct sample sample = {events, trace_of(&events, chunk_events)};

    for (size_t start = TRACE_SIGNATURE_BYTES; start < sample.bytes.count;
         start = frame_end(&sample.bytes, start))
        vec_push(&sample.starts, start);
    return sample;
}

static struct sample small_sample(void)
{
    event_list events = {0};

    add_random_events(&events, 40, 1);
    add_reads(&events, 20, 2);
    add_random_events(&events, 40, 3);

    struct sample sample = sample_of(events, SMALL_CHUNK_EVENTS);

    assert_true(sample.starts.count >= 6);
    return sample;
}

static void sample_free(struct sample *sample)
{
    vec_free(&sample->events);
    vec_free(&sample->bytes);
    vec_free(&sample->starts);
}

/* The header of the frame that holds the byte; zeroed for the signature. */
static struct frame_header header_around(const struct sample *sample, size_t position)
{
    struct frame_header header = {0};

    vec_for_each (start, &sample->starts) {
        if (*start <= position)
            header = header_at(&sample->bytes, *start);
    }
    return header;
}

static void assert_holds_all_but(const struct reading *reading, const event_list *events,
                                 size_t first, size_t count)
{
    assert_int_equal(reading->result, 0);
    assert_int_equal(reading->events.count, events->count - count);
    for (size_t i = 0; i < reading->events.count; i++)
        assert_true(
            events_equal(&reading->events.items[i], &events->items[i < first ? i : i + count]));
}

static void assert_refused(const void *bytes, size_t size, const char *words)
{
    struct reading reading = read_bytes(bytes, size);

    assert_true(reading.result < 0);
    assert_non_null(strstr(reading.error.text, words));
}

/* Changes a frame's header or its unpacked payload. */
typedef void frame_edit(struct frame_header *header, byte_list *payload, void *context);

/* The trace with each frame edited, and then given right checksums. */
static byte_list forge(const struct sample *sample, frame_edit *edit, void *context)
{
    byte_list forged = {0};

    add_bytes(&forged, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES);
    vec_for_each (start, &sample->starts) {
        struct frame_header header = header_at(&sample->bytes, *start);
        size_t room = ZSTD_compressBound(header.unpacked_bytes);
        byte_list payload = {malloc(room), header.unpacked_bytes, room};
        void *packed = malloc(room);

        ZSTD_decompress(payload.items, room, sample->bytes.items + *start + sizeof(header),
                        header.stored_bytes);
        edit(&header, &payload, context);
        header.stored_bytes =
            (uint32_t)ZSTD_compress(packed, room, payload.items, payload.count, 1);

        struct frame *frame = frame_new(&header, packed);

        frame->header.header_checksum = frame_header_checksum(&frame->header);
        add_bytes(&forged, &frame->header, sizeof(header));
        add_bytes(&forged, packed, header.stored_bytes);
        free(frame);
        free(packed);
        vec_free(&payload);
    }
    return forged;
}

static struct reading read_forged(const struct sample *sample, frame_edit *edit, void *context)
{
    byte_list forged = forge(sample, edit, context);
    struct reading reading = read_bytes(forged.items, forged.count);

    vec_free(&forged);
    return reading;
}

static struct trace_writer *writer_on(int fd)
{
    struct trace_writer *writer;
    struct error error;

    assert_int_equal(trace_writer_open(fd, &sample_info, &writer, &error), 0);
    return writer;
}

static int append_all(struct trace_writer *writer, const event_list *events, struct error *error)
{
    return trace_writer_append(writer, &(struct event_batch){events->items, events->count}, error);
}

TEST(every_kind_comes_back_as_written)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        int fd = file_holding("", 0);
        struct trace_writer *writer = writer_on(fd);
        event_list events = {0};
        struct error error;

        add_random_events(&events, (size_t)1 << (2 * seed + 1), seed);
        add_reads(&events, 1000, seed);
        assert_int_equal(append_all(writer, &events, &error), 0);
        assert_int_equal(trace_writer_finish(writer, &error), 0);
        assert_int_equal(trace_writer_bytes(writer), lseek(fd, 0, SEEK_CUR));
        trace_writer_free(writer);
        lseek(fd, 0, SEEK_SET);

        struct reading reading = read_file(fd);

        assert_holds(&reading, &events);
        assert_memory_equal(&reading.info, &sample_info, sizeof(sample_info));
        reading_free(&reading);
        vec_free(&events);
        close(fd);
    }
}

TEST(a_trace_may_have_no_events)
{
    event_list none = {0};
    byte_list bytes = trace_of(&none, SMALL_CHUNK_EVENTS);
    struct reading reading = read_bytes(bytes.items, bytes.count);

    assert_holds(&reading, &none);
    vec_free(&bytes);
}

TEST(only_declared_fields_and_bounded_texts_are_stored_and_time_never_steps_back)
{
    static char long_text[TEXT_MAX_BYTES + 1];
    struct event given[] = {
        {.time_ns = 9, .kind = EVENT_END, .words = {0xffff888012345678}},
        {.time_ns = 5, .kind = EVENT_NOTICE, .text.text = {long_text, sizeof(long_text)}},
    };
    struct event expected[] = {
        {.time_ns = 9, .kind = EVENT_END},
        {.time_ns = 9, .kind = EVENT_NOTICE, .text.text = {long_text, TEXT_MAX_BYTES}},
    };
    byte_list bytes = trace_of(&(event_list){given, 2}, SIZE_MAX);
    struct reading reading = read_bytes(bytes.items, bytes.count);

    assert_holds(&reading, &(event_list){expected, 2});
    reading_free(&reading);
    vec_free(&bytes);
}

TEST(random_reads_take_at_most_24_bytes_each)
{
    enum {
        READS = 50000
    };
    event_list events = {0};

    add_reads(&events, READS, 1);

    byte_list bytes = trace_of(&events, SIZE_MAX);

    assert_in_range(bytes.count / READS, 1, 23);
    vec_free(&bytes);
    vec_free(&events);
}

TEST(a_cut_at_any_byte_keeps_the_whole_chunks)
{
    struct sample sample = small_sample();

    for (size_t size = 0; size < sample.bytes.count; size++) {
        struct reading reading = read_bytes(sample.bytes.items, size);
        size_t whole = header_around(&sample, size).events_before;

        if (size < sample.starts.items[1]) {
            assert_true(reading.result < 0);
            continue;
        }
        assert_holds_all_but(&reading, &sample.events, whole, sample.events.count - whole);
        assert_int_equal(reading.damage_reports, 1);
        reading_free(&reading);
    }
    sample_free(&sample);
}

TEST(a_flip_of_any_byte_costs_only_its_chunk)
{
    struct sample sample = small_sample();
    uint64_t seed = 1;

    for (size_t position = 0; position < sample.bytes.count; position++) {
        struct frame_header hit = header_around(&sample, position);
        uint8_t flip = (uint8_t)(1 + random_below(&seed, 255));

        sample.bytes.items[position] ^= flip;

        struct reading reading = read_bytes(sample.bytes.items, sample.bytes.count);

        sample.bytes.items[position] ^= flip;
        assert_holds_all_but(&reading, &sample.events, hit.events_before, hit.event_count);
        assert_int_equal(reading.damage_reports, 1);
        assert_int_equal(reading.damage_count, MAX(hit.event_count, 1));
        reading_free(&reading);
    }
    sample_free(&sample);
}

TEST(missing_repeated_and_appended_frames_are_reported)
{
    struct sample sample = small_sample();
    size_t start = sample.starts.items[3], end = sample.starts.items[4];
    struct frame_header chunk = header_at(&sample.bytes, start);
    const struct {
        size_t until, resume, lost;
    } splices[] = {{start, end, chunk.event_count}, {end, start, 0}, {sample.bytes.count, 0, 0}};

    for (size_t i = 0; i < ARRAY_SIZE(splices); i++) {
        byte_list bytes = {0};

        add_bytes(&bytes, sample.bytes.items, splices[i].until);
        add_bytes(&bytes, sample.bytes.items + splices[i].resume,
                  sample.bytes.count - splices[i].resume);

        struct reading reading = read_bytes(bytes.items, bytes.count);

        assert_holds_all_but(&reading, &sample.events, chunk.events_before, splices[i].lost);
        assert_int_equal(reading.damage_count, MAX(splices[i].lost, 1));
        reading_free(&reading);
        vec_free(&bytes);
    }
    sample_free(&sample);
}

TEST(a_long_trace_outlives_both_first_descriptions)
{
    event_list events = {0};

    add_random_events(&events, 400000, 1);

    struct sample sample = sample_of(events, SIZE_MAX);

    memset(sample.bytes.items + TRACE_SIGNATURE_BYTES, 0, sample.starts.items[2]);

    struct reading reading = read_bytes(sample.bytes.items, sample.bytes.count);

    assert_in_range(reading.damage_count, 1, events.count - 1);
    assert_holds_all_but(&reading, &events, 0, reading.damage_count);
    reading_free(&reading);
    sample_free(&sample);
}

struct mutation {
    uint64_t seed;
    enum frame_type type;
};

static void mutate(struct frame_header *header, byte_list *payload, void *context)
{
    struct mutation *mutation = context;
    uint64_t same_in_each_copy = mutation->seed;
    uint64_t *seed = header->type == FRAME_DESCRIPTION ? &same_in_each_copy : &mutation->seed;
    size_t first = offsetof(struct frame_header, minor);

    if (header->type != mutation->type)
        return;
    if (random_below(seed, 8) == 0)
        ((uint8_t *)header)[first + random_below(seed, sizeof(*header) - first)] ^= 0x81;
    for (uint64_t left = random_below(seed, 4); left; left--) {
        uint8_t byte = (uint8_t)random_next(seed);

        byte >>= random_below(seed, 8);
        payload->items[random_below(seed, payload->count)] = byte;
    }
}

TEST(hostile_content_with_right_checksums_is_safe)
{
    struct sample sample = small_sample();
    unsigned refused = 0, damaged = 0;

    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct mutation mutation = {seed, seed % 2 ? FRAME_CHUNK : FRAME_DESCRIPTION};
        struct reading reading = read_forged(&sample, mutate, &mutation);

        refused += reading.result < 0;
        damaged += reading.damage_reports > 0;
        reading_free(&reading);
    }
    assert_true(refused > 100 && damaged > 100);
    sample_free(&sample);
}

static void claim_too_much(struct frame_header *header, byte_list *payload UNUSED, void *member)
{
    if (header->type == FRAME_CHUNK)
        memset((char *)header + *(size_t *)member, 0xff, sizeof(uint32_t));
}

TEST(sizes_beyond_the_limits_are_damage)
{
    struct sample sample = small_sample();
    size_t members[] = {offsetof(struct frame_header, unpacked_bytes),
                        offsetof(struct frame_header, event_count)};

    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        struct reading reading = read_forged(&sample, claim_too_much, &members[i]);

        assert_int_equal(reading.events.count, 0);
        assert_int_equal(reading.damage_count, sample.events.count);
    }
    sample_free(&sample);
}

/* Names are stored after their length, so each pair must be equally long. */
struct renaming {
    const char *kind;
    const char *from;
    const char *to;
};

static void rename_in_description(struct frame_header *header, byte_list *payload, void *context)
{
    uint8_t *end = payload->items + payload->count;

    for (struct renaming *change = context; header->type == FRAME_DESCRIPTION && change->kind;
         change++) {
        uint8_t *kind = memmem(payload->items, payload->count, change->kind, strlen(change->kind));
        uint8_t *name = memmem(kind, (size_t)(end - kind), change->from, strlen(change->from));

        memcpy(name, change->to, strlen(change->to));
    }
}

TEST(kinds_and_fields_are_matched_by_name)
{
    struct renaming changes[] = {
        {"\5queue", "queue", "later"},         /* unknown, and others are predicted from it */
        {"\12call_enter", "offset", "future"}, /* an unknown field, and a missing one */
        {"\10complete", "sector", "SECTOR"},   /* these three swap 64 bits with 32 */
        {"\10complete", "device", "sector"},
        {"\10complete", "SECTOR", "device"},
        {"\4wait", "hint", "HINT"},  /* so that it needs the general decoder too */
        {"\5mount", "type", "TYPE"}, /* and these a char array with a blob */
        {"\5mount", "path", "type"},
        {"\5mount", "TYPE", "path"},
        {0},
    };
    struct event mount = {UINT32_MAX, .kind = EVENT_MOUNT, .mount.type = "xfs"};
    event_list events = {0}, expected = {0};

    add_reads(&events, 100, 1);
    mount.mount.path = blob_of("/a/path/of/over/sixteen/bytes");
    vec_push(&events, mount);
    vec_for_each (written, &events) {
        struct event event = *written;

        if (event.kind == EVENT_CALL_ENTER) {
            event.call.offset = 0;
        } else if (event.kind == EVENT_BLOCK_COMPLETE) {
            event.block.sector = written->block.device;
            event.block.device = (uint32_t)written->block.sector;
        } else if (event.kind == EVENT_MOUNT) {
            memcpy(event.mount.type, mount.mount.path.data, sizeof(event.mount.type));
            event.mount.path = blob_of("xfs");
        }
        if (event.kind != EVENT_BLOCK_QUEUE)
            vec_push(&expected, event);
    }

    struct sample sample = sample_of(events, SIZE_MAX);
    struct reading reading = read_forged(&sample, rename_in_description, changes);

    assert_holds(&reading, &expected);
    reading_free(&reading);
    vec_free(&expected);
    sample_free(&sample);
}

/* What the stored sample was made from. It uses every predictor, coding and escape. */
static event_list first_format_events(void)
{
    const uint64_t later_ns = NS_PER_S;
    const struct event rest[] = {
        {later_ns, 7, EVENT_CALL_ENTER, .cpu = 300, .call.file = 5, .call.offset = 4097},
        {later_ns, 7, EVENT_BLOCK_QUEUE, .cpu = 300, .block.sector = 8},
        {later_ns, 7, EVENT_CALL_EXIT, .call.result = -EIO},
        {later_ns, .kind = EVENT_MOUNT, .mount.type = "xfs", .mount.path = {"/data", 5}},
    };
    event_list events = {0};

    add_reads(&events, 100, 1);
    for (size_t i = 0; i < ARRAY_SIZE(rest); i++)
        vec_push(&events, rest[i]);
    return events;
}

/* Never make this file anew: it stands for those that users have. */
TEST(a_file_of_the_first_format_is_still_read)
{
    int fd = open(FIRST_FORMAT_SAMPLE, O_RDONLY);
    event_list events = first_format_events();

    assert_true(fd >= 0);

    struct reading reading = read_file(fd);

    assert_holds(&reading, &events);
    assert_memory_equal(&reading.info, &sample_info, sizeof(sample_info));
    reading_free(&reading);
    vec_free(&events);
    close(fd);
}

static void raise_version(struct frame_header *header, byte_list *payload UNUSED, void *major)
{
    header->major = *(uint8_t *)major;
    header->minor = 7;
}

TEST(a_newer_minor_version_is_read_and_a_newer_major_refused)
{
    struct sample sample = small_sample();
    struct reading reading = read_forged(&sample, raise_version, &(uint8_t){FORMAT_MAJOR});
    byte_list newer = forge(&sample, raise_version, &(uint8_t){FORMAT_MAJOR + 1});

    assert_holds(&reading, &sample.events);
    assert_refused(newer.items, newer.count, "newer iotrail");
    reading_free(&reading);
    vec_free(&newer);
    sample_free(&sample);
}

TEST(what_is_no_trace_is_refused_with_the_reason)
{
    static const char zeros[4096];

    assert_refused("", 0, "empty");
    assert_refused("#!/bin/sh\n", 10, "not an iotrail trace");
    assert_refused(zeros, sizeof(zeros), "not an iotrail trace");
    assert_refused(TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES, "cut short");
    assert_false(trace_is_recognised(zeros, sizeof(zeros)));
}

TEST(a_full_disk_and_a_closed_pipe_are_explained)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    close(ends[0]);

    const struct {
        int fd, code;
        const char *remedy;
    } outputs[] = {{open("/dev/full", O_WRONLY), -ENOSPC, "free some space"},
                   {ends[1], -EPIPE, "has ended"}};

    for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
        struct trace_writer *writer = NULL;
        struct error error;
        int result = trace_writer_open(outputs[i].fd, &sample_info, &writer, &error);

        if (result == 0)
            result = trace_writer_finish(writer, &error);
        assert_int_equal(result, outputs[i].code);
        assert_non_null(strstr(error.text, outputs[i].remedy));
        trace_writer_free(writer);
        close(outputs[i].fd);
    }
}

TEST(ticks_send_events_on_before_the_trace_ends)
{
    struct event event = {.time_ns = 5, .kind = EVENT_CALL_EXIT, .call.result = -EIO};
    struct source *source;
    struct event_batch batch;
    struct error error;
    int ends[2];
    int status = SOURCE_IDLE;

    assert_int_equal(pipe(ends), 0);

    struct trace_writer *writer = writer_on(ends[1]);

    assert_int_equal(append_all(writer, &(event_list){&event, 1}, &error), 0);
    assert_int_equal(trace_reader_open(ends[0], NULL, 0, &source, &error), 0);
    for (int tries = 0; tries < 300 && status == SOURCE_IDLE; tries++) {
        assert_int_equal(trace_writer_tick(writer, &error), 0);
        status = source->read(source, &batch, &error);
    }
    assert_int_equal(status, SOURCE_EVENTS);
    assert_true(events_equal(&batch.events[0], &event));
    source_close(source);
    trace_writer_free(writer);
    close(ends[0]);
    close(ends[1]);
}

static void *finish_writer(void *writer)
{
    struct error error;

    return trace_writer_finish(writer, &error) == 0 ? writer : NULL;
}

TEST(a_stalled_output_does_not_block_appending)
{
    event_list events = {0};
    struct error error;
    pthread_t finisher;
    void *finished;
    int ends[2];

    assert_int_equal(pipe(ends), 0);

    struct trace_writer *writer = writer_on(ends[1]);

    /* Far more than the pipe holds, while nobody reads it. */
    add_reads(&events, 100000, 1);
    assert_int_equal(append_all(writer, &events, &error), 0);
    assert_int_equal(pthread_create(&finisher, NULL, finish_writer, writer), 0);

    struct reading reading = read_file(ends[0]);

    pthread_join(finisher, &finished);
    assert_non_null(finished);
    assert_holds(&reading, &events);
    trace_writer_free(writer);
    reading_free(&reading);
    vec_free(&events);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_comes_back_as_written),
        cmocka_unit_test(a_trace_may_have_no_events),
        cmocka_unit_test(
            only_declared_fields_and_bounded_texts_are_stored_and_time_never_steps_back),
        cmocka_unit_test(random_reads_take_at_most_24_bytes_each),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_chunks),
        cmocka_unit_test(a_flip_of_any_byte_costs_only_its_chunk),
        cmocka_unit_test(missing_repeated_and_appended_frames_are_reported),
        cmocka_unit_test(a_long_trace_outlives_both_first_descriptions),
        cmocka_unit_test(hostile_content_with_right_checksums_is_safe),
        cmocka_unit_test(sizes_beyond_the_limits_are_damage),
        cmocka_unit_test(kinds_and_fields_are_matched_by_name),
        cmocka_unit_test(a_file_of_the_first_format_is_still_read),
        cmocka_unit_test(a_newer_minor_version_is_read_and_a_newer_major_refused),
        cmocka_unit_test(what_is_no_trace_is_refused_with_the_reason),
        cmocka_unit_test(a_full_disk_and_a_closed_pipe_are_explained),
        cmocka_unit_test(ticks_send_events_on_before_the_trace_ends),
        cmocka_unit_test(a_stalled_output_does_not_block_appending),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
