/* Folded events must be read, counted and cut off as the plain ones that they stand for. */
#include "traces.h"

#include <stdlib.h>

#include "base/text.h"
#include "event/fold/unfold.h"
#include "stats/tally.h"
#include "store/format/frame.h"

enum {
    THREAD = 70,
    DISK = DEVICE_NUMBER(8, 0),
};

#define AT(time, who, id) .time_ns = (time), .thread = (who), .kind = EVENT_##id, .cpu = 3

/* Through a file, so that a field that is not stored shows too. */
static void assert_read_as(const struct event *folded, const struct event *plain, size_t count)
{
    const struct event end = {AT(FOLD_SPAN_NS, 0, END)};
    event_list written = {0}, expected = {0};

    vec_push(&written, *folded);
    vec_push(&written, end);
    for (size_t i = 0; i < count; i++)
        vec_push(&expected, plain[i]);
    vec_push(&expected, end);

    byte_list file = trace_of(&written, written.count);
    struct reading reading = read_bytes(file.items, file.count);

    assert_holds(&reading, &expected);
    assert_false(reading.info.is_folded);
    reading_free(&reading);
    vec_free(&file);
    vec_free(&written);
    vec_free(&expected);
}

#define ASSERT_READ_AS(folded, ...)                          \
    do {                                                     \
        static const struct event plain[] = {__VA_ARGS__};   \
        assert_read_as(&(folded), plain, ARRAY_SIZE(plain)); \
    } while (0)

#define WRITE .sector = 800, .bytes = 8192, .device = DISK, .flags = BLOCK_SYNC, .op = OP_WRITE

TEST(a_request_has_the_steps_that_it_took)
{
    static struct event folded = {AT(100, THREAD, FOLDED_REQUEST),
                                  .folded_request = {.bio = 5,
                                                     .request = 6,
                                                     WRITE,
                                                     .priority = PRIORITY_IDLE,
                                                     .insert_ns = 10,
                                                     .issue_ns = 20,
                                                     .complete_ns = 40}};

    ASSERT_READ_AS(folded, {AT(100, THREAD, BLOCK_GET_REQUEST), .block = {.bio = 5, WRITE}},
                   {AT(110, THREAD, BLOCK_INSERT),
                    .block = {.bio = 5, .request = 6, WRITE, .priority = PRIORITY_IDLE}},
                   {AT(130, THREAD, BLOCK_ISSUE), .block = {.bio = 5, .request = 6, WRITE}},
                   {AT(170, 0, BLOCK_COMPLETE), .block = {.request = 6, WRITE}});
    folded.folded_request.insert_ns = folded.folded_request.complete_ns = 0;
    ASSERT_READ_AS(folded, {AT(100, THREAD, BLOCK_GET_REQUEST), .block = {.bio = 5, WRITE}},
                   {AT(120, THREAD, BLOCK_ISSUE), .block = {.bio = 5, .request = 6, WRITE}});
}

TEST(an_issue_has_its_completion)
{
    static const struct event folded = {
        AT(100, THREAD, FOLDED_ISSUE),
        .folded_request = {.bio = 5, .request = 6, WRITE, .complete_ns = 40}};

    ASSERT_READ_AS(folded, {AT(100, THREAD, BLOCK_ISSUE), .block = {.bio = 5, .request = 6, WRITE}},
                   {AT(140, 0, BLOCK_COMPLETE), .block = {.request = 6, WRITE}});
}

#define PREAD .file = 9, .offset = 4096, .bytes = 512, .call = CALL_PREAD, .flags = CALL_DIRECT

TEST(a_call_has_its_wait_when_it_runs_again)
{
    static const struct event folded = {
        AT(100, THREAD, FOLDED_CALL),
        .folded_call = {PREAD, .leave_ns = 10, .asleep_ns = 200, .runnable_ns = 30, .waker = 71,
                        .waker_cpu = 2, .wait_flags = WAIT_IO, .exit_ns = 5}};

    ASSERT_READ_AS(
        folded, {AT(100, THREAD, CALL_ENTER), .call = {PREAD}},
        {AT(340, THREAD, WAIT),
         .wait =
             {.asleep_ns = 200, .runnable_ns = 30, .waker = 71, .waker_cpu = 2, .flags = WAIT_IO}},
        {AT(345, THREAD, CALL_EXIT), .call = {.result = 512, .flags = CALL_SWITCHES_COUNTED}});
}

TEST(a_system_call_has_its_result_at_its_exit)
{
    static const struct event folded = {
        AT(100, THREAD, FOLDED_SYSCALL),
        .folded_syscall = {.result = -2, .number = 600, .syscall = 4, .exit_ns = 7}};

    ASSERT_READ_AS(folded,
                   {AT(100, THREAD, SYSCALL_ENTER), .syscall = {.number = 600, .syscall = 4}},
                   {AT(107, THREAD, SYSCALL_EXIT), .syscall = {.result = -2, .syscall = 4}});
}

#define COMMAND .request = 6, .device = DISK
#define ENTRY COMMAND, .bio = 5, .state = SCSI_STATE_RUNNING, .flags = COMMAND_NO_ADDRESS
#define ADDRESS COMMAND, .host = 1, .channel = 2, .target = 3, .lun = 4, .state = SCSI_STATE_RUNNING
#define DATA .buffer = 8, .bytes = 4096, .direction = DIRECTION_READ, .flags = COMMAND_HAS_BYTES

TEST(a_scsi_command_has_all_five_events)
{
    static const struct event entry = {AT(100, THREAD, FOLDED_SCSI_ENTRY),
                                       .folded_scsi_entry = {ENTRY, .first_word = 40,
                                                             .second_word = 41, .length = 10,
                                                             .cdb_ns = 3}};
    static const struct event dispatch = {
        AT(100, THREAD, FOLDED_SCSI_DISPATCH),
        .folded_scsi_dispatch = {ADDRESS, DATA, .done_ns = 50, .complete_ns = 9}};

    ASSERT_READ_AS(entry, {AT(100, THREAD, SCSI_ENTRY), .scsi = {ENTRY}},
                   {AT(103, 0, SCSI_CDB), .cdb = {.request = 6, .words = {40, 41}, .length = 10}});
    ASSERT_READ_AS(dispatch, {AT(100, THREAD, SCSI_DISPATCH), .scsi = {ADDRESS, DATA}},
                   {AT(150, 0, SCSI_DONE), .scsi = {ADDRESS, .flags = COMMAND_HAS_BYTES}},
                   {AT(159, 0, SCSI_COMPLETE), .scsi = {COMMAND, .good_bytes = 4096}});
}

#define SETUP COMMAND, .nsid = 1, .bytes = 512, .cdw10 = 7, .queue = 2, .command_id = 9, .opcode = 2

TEST(an_nvme_command_has_its_completion)
{
    static struct event folded = {AT(100, THREAD, FOLDED_NVME), .nvme = {SETUP}};

    folded.folded_nvme.complete_ns = 60;
    ASSERT_READ_AS(folded, {AT(100, THREAD, NVME_SETUP), .nvme = {SETUP}},
                   {AT(160, 0, NVME_COMPLETE), .nvme = {COMMAND}});
}

/* A new field of these kinds fails this until a folded kind carries it, or a probe looks at it. */
TEST(a_field_is_carried_or_keeps_its_event_from_being_folded)
{
    char left_out[1024] = "";

    for (unsigned kind = FIRST_FOLDED_KIND; kind < EVENT_KIND_COUNT; kind++) {
        struct event folded = {.kind = (uint8_t)kind}, plain[MAX_UNFOLDED_EVENTS];

        for (const struct field *field = event_kinds[kind].fields; field->name; field++)
            field_set(&folded, field, 1);
        for (size_t i = 0, count = event_unfold(&folded, plain); i < count; i++) {
            const char *separator = ":";

            text_add_item(left_out, sizeof(left_out), " ", event_kinds[plain[i].kind].name);
            for (const struct field *field = event_kinds[plain[i].kind].fields; field->name;
                 field++)
                if (!field_get(&plain[i], field)) {
                    text_add_item(left_out, sizeof(left_out), separator, field->name);
                    separator = ",";
                }
        }
    }
    assert_string_equal(left_out,
                        "get_request insert issue complete:bio,error issue complete:bio,error "
                        "call_enter:request,late_ns wait:hint,occupant,holder,file,offset "
                        "call_exit:file,request,unseen_switches,ran_ns syscall_enter syscall_exit "
                        "scsi_entry:host,channel,target,lun scsi_cdb:word2,word3 scsi_dispatch "
                        "scsi_done:status,host_status,sense_key,asc,ascq,residue "
                        "scsi_complete:flags,status,host_status,sense_key,asc,ascq "
                        "nvme_setup nvme_complete:status,retries");
}

/* Short and few lengths of step, so that steps overtake each other and often share a time. */
static event_list random_stream(size_t count, uint64_t seed)
{
    event_list events = {0};
    uint64_t time_ns = 0;

    for (size_t i = 0; i < count; i++) {
        struct event event = {.time_ns = time_ns += random_below(&seed, 8),
                              .thread = (uint32_t)random_below(&seed, 4),
                              .cpu = (uint16_t)random_below(&seed, 4)};
        uint64_t kind =
            FIRST_FOLDED_KIND - 2 + random_below(&seed, EVENT_KIND_COUNT - FIRST_FOLDED_KIND + 2);

        event.kind = kind < FIRST_FOLDED_KIND ? EVENT_BLOCK_QUEUE : (uint8_t)kind;
        for (const struct field *field = event_kinds[event.kind].fields; field->name; field++) {
            if (strstr(field->name, "_ns"))
                field_set(&event, field, random_below(&seed, 4) * random_below(&seed, 50));
            else
                set_random_field(&event, field, &seed);
        }
        /* The probes fold no flush, and no partial completion. */
        if (event.kind == EVENT_FOLDED_REQUEST || event.kind == EVENT_FOLDED_ISSUE)
            event.block.flags &= ~(BLOCK_MORE | BLOCK_EMPTY);
        vec_push(&events, event);
    }
    return events;
}

/* Those before `end_ns`, by an insertion sort: at one time, what was recorded first comes first. */
static event_list plain_stream(const event_list *folded, uint64_t end_ns)
{
    event_list events = {0};

    vec_for_each (event, folded) {
        struct event plain[MAX_UNFOLDED_EVENTS];
        size_t count = event_unfold(event, plain);

        for (size_t i = 0; i < count && plain[i].time_ns < end_ns; i++) {
            size_t place = events.count;

            vec_push(&events, plain[i]);
            for (; place && events.items[place - 1].time_ns > plain[i].time_ns; place--)
                events.items[place] = events.items[place - 1];
            events.items[place] = plain[i];
        }
    }
    return events;
}

/* As capture does when it is stopped. */
static void end_stream(event_list *events, uint64_t end_ns)
{
    while (events->items[events->count - 1].time_ns >= end_ns)
        events->count--;
    vec_for_each (event, events)
        event_cut_steps(event, end_ns);
}

TEST(steps_come_in_their_place_in_time_across_chunks_and_up_to_the_end)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        event_list folded = random_stream(1500, seed);
        const struct event end = {AT(folded.items[1400].time_ns, 0, END)};
        event_list expected = plain_stream(&folded, end.time_ns);

        end_stream(&folded, end.time_ns);
        vec_push(&folded, end);
        vec_push(&expected, end);

        byte_list file = trace_of(&folded, 1 + seed * 7);
        struct reading reading = read_bytes(file.items, file.count);

        assert_true(expected.count > folded.count * 3 / 2);
        assert_holds(&reading, &expected);
        reading_free(&reading);
        vec_free(&file);
        vec_free(&folded);
        vec_free(&expected);
    }
}

TEST(the_recorders_totals_are_those_of_the_plain_events)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        event_list folded = random_stream(500, seed);
        uint64_t end_ns = folded.items[450].time_ns;
        event_list plain = plain_stream(&folded, end_ns);
        struct tally of_folded = {0}, of_plain = {0};

        end_stream(&folded, end_ns);
        vec_for_each (event, &folded)
            tally_add(&of_folded, event);
        vec_for_each (event, &plain)
            tally_add(&of_plain, event);
        assert_memory_equal(of_folded.kinds, of_plain.kinds, FIRST_FOLDED_KIND * sizeof(uint64_t));
        assert_memory_equal(of_folded.ops, of_plain.ops, sizeof(of_plain.ops));
        assert_int_equal(tally_events(&of_folded), tally_events(&of_plain));
        vec_free(&folded);
        vec_free(&plain);
    }
}

/* A step past the cut would stand alone, without the plain events of its time. */
TEST(a_cut_file_has_all_events_up_to_some_time_and_none_after_it)
{
    event_list folded = random_stream(600, 1);
    event_list whole = plain_stream(&folded, UINT64_MAX);
    byte_list file = trace_of(&folded, 100);
    struct reading reading = read_bytes(file.items, file.count * 3 / 4);

    assert_int_equal(reading.damage_reports, 1);
    assert_in_range(reading.events.count, 200, whole.count - 100);
    for (size_t i = 0; i < reading.events.count; i++)
        assert_true(events_equal(&reading.events.items[i], &whole.items[i]));
    reading_free(&reading);
    vec_free(&file);
    vec_free(&whole);
    vec_free(&folded);
}

TEST(a_step_beyond_the_last_time_does_not_go_back)
{
    const struct event folded = {AT(UINT64_MAX - 1, THREAD, FOLDED_SYSCALL),
                                 .folded_syscall.exit_ns = 7};
    struct event plain[MAX_UNFOLDED_EVENTS];

    assert_int_equal(event_unfold(&folded, plain), 2);
    assert_true(plain[1].time_ns >= plain[0].time_ns);
}

static uint8_t major_version_of(event_list events)
{
    byte_list file = trace_of(&events, events.count);
    uint8_t major = file.items[TRACE_SIGNATURE_BYTES + offsetof(struct frame_header, major)];

    vec_free(&file);
    vec_free(&events);
    return major;
}

/* A reader of format 1 would leave them out, and give wrong answers. */
TEST(only_a_file_with_folded_events_needs_a_newer_reader)
{
    event_list plain = {0};

    add_reads(&plain, 10, 1);
    assert_int_equal(major_version_of(plain), 1);
    assert_int_equal(major_version_of(random_stream(10, 1)), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_has_the_steps_that_it_took),
        cmocka_unit_test(an_issue_has_its_completion),
        cmocka_unit_test(a_call_has_its_wait_when_it_runs_again),
        cmocka_unit_test(a_system_call_has_its_result_at_its_exit),
        cmocka_unit_test(a_scsi_command_has_all_five_events),
        cmocka_unit_test(an_nvme_command_has_its_completion),
        cmocka_unit_test(a_field_is_carried_or_keeps_its_event_from_being_folded),
        cmocka_unit_test(steps_come_in_their_place_in_time_across_chunks_and_up_to_the_end),
        cmocka_unit_test(the_recorders_totals_are_those_of_the_plain_events),
        cmocka_unit_test(a_cut_file_has_all_events_up_to_some_time_and_none_after_it),
        cmocka_unit_test(a_step_beyond_the_last_time_does_not_go_back),
        cmocka_unit_test(only_a_file_with_folded_events_needs_a_newer_reader),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
