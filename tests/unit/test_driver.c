#include "event/protocols/nvme.h"
#include "stats/devices/flush_overlap.h"
#include "stats/devices/flushes.h"
#include "story.h"
#include "unit.h"
#include "wording/command_words.h"

#define CDB(...) ((struct cdb){{__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define WRITE_10(lba, blocks) CDB(0x2a, 0, 0, 0, 0, lba, 0, 0, blocks, 0)

enum {
    ARRAY = DEVICE_NUMBER(9, 0),
};

TEST(cdbs_are_decoded_at_every_length)
{
    const struct {
        struct cdb cdb;
        const char *name;
        struct block_range range;
    } cases[] = {
        {CDB(0x08, 0xe1, 2, 3, 0, 0), "READ_6", {0x10203, 256, true}},
        {CDB(0x2a, 8, 0xf1, 2, 3, 4, 0, 5, 6, 0), "WRITE_10", {0xf1020304, 0x506, true}},
        {CDB(0xa8, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0), "READ_12", {0x1020304, 0x5060708, true}},
        {CDB(0x88, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 0, 0, 0, 0),
         "READ_16",
         {0x102030405060708, 0x10000, true}},
        {{{0x7f, [9] = 0x0b, [19] = 7, [31] = 9}, 32}, "WRITE_32", {7, 9, true}},
        {{{0x9e, 0x10}, 16}, "READ_CAPACITY_16"},
        {{{0x9e, 0x1f}, 16}, "SERVICE_ACTION_IN_16"},
        {{{0x28}, 1}, "READ_10"},
        {CDB(0x88, 0, 1, 2, 3, 4), "READ_16"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct cdb_event event = cdb_to_event(&cases[i].cdb, 1);
        struct cdb cdb = cdb_of_event(&event);
        struct block_range range = cdb_range(&cdb);

        assert_memory_equal(&cdb, &cases[i].cdb, sizeof(cdb));
        assert_string_equal(scsi_operation_name(cdb_operation(&cdb)), cases[i].name);
        assert_int_equal(range.is_known, cases[i].range.is_known);
        assert_int_equal(range.lba, cases[i].range.lba);
        assert_int_equal(range.blocks, cases[i].range.blocks);
    }
}

/* The tables are searched by bisection, so one entry out of order would hide others. */
TEST(every_code_is_found_by_number_and_by_name)
{
    const struct codes *tables[] = {&scsi_statuses,   &scsi_host_statuses, &scsi_sense_keys,
                                    &nvme_io_opcodes, &nvme_admin_opcodes, &nvme_statuses};

    for (size_t table = 0; table < ARRAY_SIZE(tables); table++) {
        for (size_t i = 0; i < tables[table]->count; i++) {
            const struct code *code = &tables[table]->items[i];
            uint16_t number;

            assert_ptr_equal(code_name(tables[table], code->number), code->name);
            assert_true(code_named(tables[table], code->name, strlen(code->name), &number));
            assert_int_equal(number, code->number);
        }
    }
    assert_string_equal(phrase_sense(&(struct scsi_result){2, 0, 3, 0x11, 0}).text,
                        "medium error: unrecovered read error");
    assert_string_equal(phrase_sense(&(struct scsi_result){2, 0, 4, 0x81, 7}).text,
                        "hardware error: ASC 0x81, ASCQ 0x07");
}

/* Commands */

typedef VEC(struct driver_command *) command_list;

static void keep_command(void *list, struct driver_command *command)
{
    vec_push((command_list *)list, driver_command_hold(command));
}

static struct story *begin_keeping(command_list *commands)
{
    struct story *story = story_begin();

    model_observe(story->model, &(struct observer){commands, .command = keep_command});
    return story;
}

static void free_both(struct story *story, command_list *commands)
{
    vec_for_each (command, commands)
        driver_command_release(*command);
    vec_free(commands);
    story_free(story);
}

static struct scsi_event step_of(struct block_event bio)
{
    return (struct scsi_event){bio.bio + REQUEST_TOKENS, .device = bio.device,
                               .state = SCSI_STATE_RUNNING};
}

static void tell_dispatched(struct story *story, struct block_event bio, struct cdb cdb)
{
    struct scsi_event step = step_of(bio);

    TELL(story, 0, SCSI_ENTRY, .scsi = step);
    tell_issued(story, bio);
    TELL(story, 0, SCSI_CDB, .cdb = cdb_to_event(&cdb, step.request));
    step.bytes = bio.bytes;
    step.flags = COMMAND_HAS_BYTES;
    TELL(story, 0, SCSI_DISPATCH, .scsi = step);
}

static void tell_answered(struct story *story, struct block_event bio, uint8_t sense_key,
                          uint32_t good_bytes)
{
    struct scsi_event step = step_of(bio);

    if (sense_key) {
        step.result = (struct scsi_result){SCSI_CHECK_CONDITION, 0, sense_key, 0x11};
        step.flags = COMMAND_HAS_SENSE;
    }
    TELL(story, 0, SCSI_DONE, .scsi = step);
    step.good_bytes = good_bytes;
    TELL(story, 0, SCSI_COMPLETE, .scsi = step);
}

static void tell_requeued(struct story *story, struct block_event bio)
{
    bio.request = bio.bio + REQUEST_TOKENS;
    TELL(story, 0, BLOCK_REQUEUE, .block = bio);
}

static const char *verdict_after(struct story *story, uint64_t since_ns)
{
    tell_woken(story, APP, since_ns, "submit_bio_wait", IO_WAIT);
    tell_returned(story, APP);
    return story->calls.items[story->calls.count - 1].verdict.text;
}

TEST(a_timeout_and_its_retry_are_one_command_and_a_reused_token_another)
{
    command_list commands = {0};
    struct story *story = begin_keeping(&commands);
    struct block_event bio = write_of(1, 8, 8);

    for (int times_out = 1; times_out >= 0; times_out--) {
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, bio);

        uint64_t since_ns = story->now_ns;

        tell_dispatched(story, bio, WRITE_10(8, 8));
        story->now_ns += MS(100);
        if (times_out) {
            TELL(story, 0, SCSI_TIMEOUT, .scsi = step_of(bio));
            TELL(story, 0, SCSI_RECOVERY, .scsi = {.host = 0});
            TELL(story, 0, SCSI_RECOVERY, .scsi = {.host = 1});
            tell_requeued(story, bio);
            tell_dispatched(story, bio, WRITE_10(8, 8));
        }
        tell_answered(story, bio, 0, bio.bytes);
        tell_completed(story, bio);
        assert_int_equal(strstr(verdict_after(story, since_ns), "timeout after 100.0 ms") != NULL,
                         times_out);
    }
    assert_int_equal(commands.count, 2);
    assert_string_equal(phrase_retries_and_timeouts(commands.items[0]).text,
                        "1 timeout, 1 error-handler run, 1 retry");
    assert_string_equal(phrase_retries_and_timeouts(commands.items[1]).text, "");
    assert_false(command_failed(commands.items[0]));
    assert_int_equal(commands.items[1]->io_id, story->ios.items[1].io.id);
    free_both(story, &commands);
}

TEST(retries_are_blamed_only_when_they_took_the_time_and_are_counted_beyond_the_cap)
{
    for (int slow_retries = 0; slow_retries <= 1; slow_retries++) {
        command_list commands = {0};
        struct story *story = begin_keeping(&commands);
        struct block_event bio = write_of(1, 8, 8);

        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, bio);

        uint64_t since_ns = story->now_ns;

        for (int i = 0; i < 100; i++) {
            tell_dispatched(story, bio, WRITE_10(8, 8));
            TELL(story, 0, SCSI_REFUSED, .scsi = step_of(bio));
            tell_requeued(story, bio);
            story->now_ns += slow_retries ? MS(1) : 0;
        }
        tell_dispatched(story, bio, WRITE_10(8, 8));
        story->now_ns += slow_retries ? 0 : MS(100);
        tell_answered(story, bio, 0, bio.bytes);
        tell_completed(story, bio);
        assert_int_equal(strstr(verdict_after(story, since_ns), "100 retries (host busy)") != NULL,
                         slow_retries);
        assert_int_equal(commands.count, 1);
        assert_int_equal(commands.items[0]->attempt_count, MAX_ATTEMPTS);
        assert_string_equal(command_status(commands.items[0]).text, "good");
        free_both(story, &commands);
    }
}

TEST(a_medium_error_in_the_first_of_two_commands_reaches_the_verdict)
{
    command_list commands = {0};
    struct story *story = begin_keeping(&commands);
    struct block_event bio = write_of(1, 8, 8);
    struct block_event front = write_of(1, 8, 2);
    struct block_event rest = write_of(1, 10, 6);

    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, bio);

    uint64_t since_ns = story->now_ns;

    tell_dispatched(story, bio, WRITE_10(8, 8));
    story->now_ns += MS(100);
    tell_answered(story, bio, SCSI_MEDIUM_ERROR, front.bytes);
    front.flags = BLOCK_MORE;
    tell_completed(story, front);
    tell_requeued(story, rest);
    tell_dispatched(story, rest, WRITE_10(10, 6));
    tell_answered(story, rest, 0, rest.bytes);
    tell_completed(story, rest);
    assert_non_null(strstr(verdict_after(story, since_ns), "medium error"));
    assert_int_equal(commands.count, 2);
    assert_int_equal(commands.items[0]->good_bytes, front.bytes);
    assert_true(command_failed(commands.items[0]));
    assert_ptr_equal(commands.items[1]->earlier, commands.items[0]);
    free_both(story, &commands);
}

TEST(commands_at_the_edges_of_a_trace_say_so)
{
    command_list commands = {0};
    struct story *story = begin_keeping(&commands);
    struct block_event early = write_of(1, 8, 8);
    struct block_event hung = write_of(2, 16, 8);
    struct scsi_event deleted = {77, .device = DISKLESS_SCSI, .lun = 1ULL << 40,
                                 .state = SCSI_STATE_DELETED};

    tell_answered(story, early, 0, early.bytes);
    tell_completed(story, early);
    TELL(story, APP, SCSI_ENTRY, .scsi = deleted);
    tell_queued(story, APP, hung);
    tell_dispatched(story, hung, WRITE_10(16, 8));
    story->now_ns += MS(100);
    story_finish(story);

    assert_int_equal(commands.count, 3);
    assert_int_equal(commands.items[0]->completion, COMPLETION_BEGAN_BEFORE);
    assert_int_equal(command_latency_ns(commands.items[0], story->now_ns), NO_TIME);
    assert_string_equal(command_status(commands.items[1]).text, "rejected");
    assert_string_equal(commands.items[1]->device->name, "0:0:0:1099511627776");
    assert_int_equal(commands.items[2]->completion, COMPLETION_PENDING);
    assert_true(command_latency_ns(commands.items[2], story->now_ns) >= MS(100));
    assert_false(command_failed(commands.items[2]));
    free_both(story, &commands);
}

TEST(an_nvme_retry_is_an_attempt_of_the_same_command)
{
    command_list commands = {0};
    struct story *story = begin_keeping(&commands);
    struct block_event bio = write_of(1, 8, 8);
    struct nvme_event step = {
        1 + REQUEST_TOKENS,         DISK, .cdw10 = 8, .cdw12 = 7, .queue = 1, .opcode = 1,
        .flags = COMMAND_HAS_DWORDS};

    tell_queued(story, APP, bio);
    for (uint8_t retries = 0; retries <= 1; retries++) {
        TELL(story, APP, NVME_SETUP, .nvme = step);
        tell_issued(story, bio);
        TELL(story, 0, NVME_COMPLETE,
             .nvme = {step.request, DISK, .status = retries ? 0 : 0x371, .retries = retries});
        (retries ? tell_completed : tell_requeued)(story, bio);
    }
    assert_int_equal(commands.count, 1);

    const struct driver_command *command = commands.items[0];

    assert_int_equal(command->retries, 1);
    assert_string_equal(attempt_status(command, command->attempts).text, "aborted_by_host");
    assert_string_equal(command_status(command).text, "good");
    assert_int_equal(command_range(command).blocks, 8);
    free_both(story, &commands);
}

/* Flushes */

struct seen_flush {
    struct flush flush; /* without its lists */
    size_t member_count;
    const struct device *slowest;
    size_t call_count;
    uint64_t first_call;
};

typedef VEC(struct seen_flush) flush_list;

static void keep_flush(void *list, const struct flush *flush)
{
    const struct flush_member *slowest = flush_slowest_member(flush);
    struct seen_flush seen = {*flush, flush->members.count, slowest ? slowest->device : NULL,
                              flush->calls.count, flush->calls.count ? flush->calls.items[0] : 0};

    vec_push((flush_list *)list, seen);
}

static struct scope scope_of(struct story *story)
{
    struct selection *selection = selection_new(story->model, &(struct selection_options){0});

    assert_non_null(selection);
    return (struct scope){story->model, selection};
}

TEST(a_flush_that_md_serves_with_anothers_shares_its_members)
{
    struct story *story = story_begin();
    struct scope scope = scope_of(story);
    flush_list seen = {0};
    struct flushes *flushes = flushes_new(scope, keep_flush, &seen);
    struct block_event asks[] = {flush_of(1, ARRAY), flush_of(2, ARRAY), flush_of(3, ARRAY)};
    struct block_event members[] = {flush_of(4, DISK), flush_of(5, OTHER_DISK)};

    TELL(story, 0, DEVICE,
         .device = {ARRAY, .flags = DEVICE_MD | DEVICE_BIO_BASED, .name = blob_of("md0")});
    tell_entered(story, APP, CALL_FSYNC, 0);
    TELL(story, APP, BLOCK_QUEUE, .block = asks[0]);

    uint64_t since_ns = story->now_ns;

    TELL(story, RIVAL, BLOCK_QUEUE, .block = asks[1]);
    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        TELL(story, 0, BLOCK_ANCESTORS, .links = {members[i].bio, {asks[0].bio}});
        tell_queued(story, FLUSHER, members[i]);
        tell_flush_issued(story, members[i]);
    }
    /* This one comes too late to be served by them. */
    TELL(story, JBD2, BLOCK_QUEUE, .block = asks[2]);
    tell_flush_completed(story, members[0]);
    story->now_ns += MS(100);
    tell_flush_completed(story, members[1]);
    TELL(story, 0, BLOCK_BIO_COMPLETE, .block = asks[0]);
    TELL(story, 0, BLOCK_BIO_COMPLETE, .block = asks[1]);
    assert_non_null(strstr(verdict_after(story, since_ns), "sdb was the slowest member of md0"));
    story_finish(story);
    flushes_release(flushes, true);

    assert_int_equal(seen.count, 5);
    assert_string_equal(seen.items[1].flush.asker->comm, "app");
    for (size_t i = 2; i <= 3; i++) {
        assert_int_equal(seen.items[i].member_count, 2);
        assert_string_equal(seen.items[i].slowest->name, "sdb");
        assert_int_equal(seen.items[i].flush.inferred, i == 3);
    }
    assert_int_equal(seen.items[4].flush.completion, COMPLETION_PENDING);
    assert_int_equal(seen.items[4].member_count, 0);
    assert_true(seen.items[4].flush.total_ns >= MS(100));
    flushes_free(flushes);
    vec_free(&seen);
    selection_free((struct selection *)scope.selection);
    story_free(story);
}

TEST(a_commits_flush_lists_the_calls_that_waited_for_the_commit)
{
    struct story *story = story_begin();
    struct scope scope = scope_of(story);
    flush_list seen = {0};
    struct flushes *flushes = flushes_new(scope, keep_flush, &seen);
    struct block_event bio = flush_of(1, DISK);

    tell_entered(story, RIVAL, CALL_FSYNC, DUMP);
    tell_entered(story, APP, CALL_FSYNC, DATABASE);

    uint64_t since_ns = story->now_ns;

    tell_queued(story, JBD2, bio);
    tell_flush_issued(story, bio);
    story->now_ns += MS(100);
    tell_flush_completed(story, bio);
    tell_woken(story, APP, since_ns, "jbd2_log_wait_commit", (struct wait_event){.waker = JBD2});
    tell_returned(story, APP);
    assert_int_equal(seen.count, 0);
    tell_woken(story, RIVAL, since_ns, "folio_wait_writeback", IO_WAIT);
    tell_returned(story, RIVAL);

    assert_int_equal(seen.count, 1);
    assert_int_equal(seen.items[0].call_count, 1);
    assert_int_equal(seen.items[0].first_call, story->calls.items[0].call->id);
    flushes_free(flushes);
    vec_free(&seen);
    selection_free((struct selection *)scope.selection);
    story_free(story);
}

static void tell_flush_lasting(struct story *story, uint64_t duration_ns)
{
    struct block_event bio = flush_of(2, DISK);

    tell_queued(story, RIVAL, bio);
    tell_flush_issued(story, bio);
    story->now_ns += duration_ns;
    tell_flush_completed(story, bio);
}

TEST(the_verdict_names_anothers_flush_if_it_lasted_for_most_of_the_wait)
{
    for (int lasts = 0; lasts <= 1; lasts++) {
        struct story *story = story_begin();
        struct block_event own = write_of(1, 0, 8);

        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, own);

        uint64_t since_ns = story->now_ns;

        tell_flush_lasting(story, lasts ? MS(90) : MS(10));
        story->now_ns += lasts ? MS(10) : MS(90);
        tell_issued(story, own);
        tell_completed(story, own);
        assert_int_equal(
            strstr(verdict_after(story, since_ns), "behind 1 cache flush by rival") != NULL, lasts);
        story_free(story);
    }
}

enum outliers {
    DURING_FLUSHES,
    BETWEEN_FLUSHES,
    ACROSS_BRIEF_FLUSHES,
    NONE_AT_ALL,
};

static struct overlap_counts count_overlap(enum outliers outliers)
{
    struct story *story = story_begin();
    struct scope scope = scope_of(story);
    struct block_event bio = write_of(1, 0, 8);
    struct flush_overlap overlap;

    flush_overlap_observe(&overlap, scope);
    for (int i = 0; i < 1000; i++) {
        bool is_slow = i % 100 == 0 && outliers != NONE_AT_ALL;

        if (i % 100 == 50)
            tell_flush_lasting(story, MS(50));
        tell_queued(story, APP, bio);
        tell_issued(story, bio);
        if (is_slow && outliers != BETWEEN_FLUSHES)
            tell_flush_lasting(story, outliers == DURING_FLUSHES ? MS(50) : MS(1));
        story->now_ns += is_slow && outliers != DURING_FLUSHES ? MS(50) : MS(1);
        tell_completed(story, bio);
    }

    struct overlap_counts counts = device_overlap_count(overlap.devices.records.items[0]);

    flush_overlap_free(&overlap);
    selection_free((struct selection *)scope.selection);
    story_free(story);
    return counts;
}

TEST(outliers_coincide_with_flushes_only_when_they_are_spent_beside_them)
{
    static const struct overlap_counts wanted[] = {
        [DURING_FLUSHES] = {.slow = 10, .slow_overlapping = 10, .coincide = true},
        [BETWEEN_FLUSHES] = {.slow = 10},
        [ACROSS_BRIEF_FLUSHES] = {.slow = 10, .slow_overlapping = 10},
        [NONE_AT_ALL] = {0},
    };

    for (enum outliers outliers = 0; outliers < ARRAY_SIZE(wanted); outliers++) {
        struct overlap_counts counts = count_overlap(outliers);

        assert_int_equal(counts.slow, wanted[outliers].slow);
        assert_int_equal(counts.slow_overlapping, wanted[outliers].slow_overlapping);
        assert_int_equal(counts.coincide, wanted[outliers].coincide);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cdbs_are_decoded_at_every_length),
        cmocka_unit_test(every_code_is_found_by_number_and_by_name),
        cmocka_unit_test(a_timeout_and_its_retry_are_one_command_and_a_reused_token_another),
        cmocka_unit_test(
            retries_are_blamed_only_when_they_took_the_time_and_are_counted_beyond_the_cap),
        cmocka_unit_test(a_medium_error_in_the_first_of_two_commands_reaches_the_verdict),
        cmocka_unit_test(commands_at_the_edges_of_a_trace_say_so),
        cmocka_unit_test(an_nvme_retry_is_an_attempt_of_the_same_command),
        cmocka_unit_test(a_flush_that_md_serves_with_anothers_shares_its_members),
        cmocka_unit_test(a_commits_flush_lists_the_calls_that_waited_for_the_commit),
        cmocka_unit_test(the_verdict_names_anothers_flush_if_it_lasted_for_most_of_the_wait),
        cmocka_unit_test(outliers_coincide_with_flushes_only_when_they_are_spent_beside_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
