/* Whose fault a wait is, and what to try. */
#include "story.h"
#include "unit.h"

enum {
    RESYNC = 12,
    SIBLING = 101,
};

struct others_load {
    uint32_t thread;
    unsigned ios;
    uint64_t each_ns;
    enum block_op op;
};

/* The application's write waits in the queue, or on the device, while the others' are served. */
static void tell_write_behind(struct story *story, bool in_queue, struct others_load load)
{
    struct block_event own = write_of(1, 0, 8);
    struct block_event other = write_of(2, 4096, 256);

    other.op = (uint8_t)load.op;
    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, own);
    if (!in_queue)
        tell_issued(story, own);

    uint64_t since_ns = story->now_ns;

    for (unsigned i = 0; i < load.ios; i++)
        tell_served(story, load.thread, other, load.each_ns);
    if (in_queue)
        tell_issued(story, own);
    tell_completed(story, own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
}

TEST(no_amount_of_unrelated_io_changes_the_culprit)
{
    static const unsigned amounts[] = {100, 70000};

    for (size_t i = 0; i < ARRAY_SIZE(amounts); i++) {
        struct story *story = story_begin();
        struct block_event data = write_of(1, 0, 2048);
        struct block_event unrelated = write_of(2, 0, 8);

        unrelated.device = OTHER_DISK;
        data.file = DUMP;
        data.content = CONTENT_DATA;
        tell_named(story, BYSTANDER, "bystander");
        TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 0, MIB});
        tell_entered(story, APP, CALL_FSYNC, DATABASE);

        uint64_t since_ns = story->now_ns;

        tell_served(story, JBD2, data, MS(1000));
        tell_woken(
            story, JBD2, since_ns, NULL,
            (struct wait_event){.file = DUMP, .flags = WAIT_IO, .hint = WAIT_HINT_WRITEBACK});
        for (unsigned n = 0; n < amounts[i]; n++)
            tell_served(story, BYSTANDER, unrelated, 0);
        tell_woken(story, APP, since_ns, "jbd2_log_wait_commit",
                   (struct wait_event){.waker = JBD2});
        tell_returned(story, APP);
        assert_blamed(story, "journal.ext4_commit", "process rival");
        assert_false(last_call(story)->explanation.inferred);

        tell_write_behind(story, true, (struct others_load){RIVAL, amounts[i], MS(1), OP_WRITE});
        assert_blamed(story, "queue.scheduler", "process rival");
        story_free(story);
    }
}

TEST(a_kernel_job_is_a_rival_and_discards_are_not_reads)
{
    struct story *story = story_begin();

    tell_named(story, RESYNC, "md0_resync");
    tell_write_behind(story, true, (struct others_load){RESYNC, 20, MS(5), OP_READ});
    assert_blamed(story, "queue.scheduler", "kernel md0_resync");
    assert_true(says(story, "of reads") && advises(story, "sync_speed_max"));
    tell_write_behind(story, true, (struct others_load){RIVAL, 20, MS(5), OP_DISCARD});
    assert_true(says(story, "of discards by rival"));
    story_free(story);
}

TEST(a_device_is_at_fault_only_when_slow_for_its_load)
{
    static const struct {
        uint64_t alone_ns; /* how long the application's writes took before; zero if it had none */
        struct others_load before;
        struct others_load beside;
        const char *culprit;
    } cases[] = {
        {0, {0}, {RIVAL, 20, MS(5), OP_WRITE}, "process rival"},
        {MS(5), {RIVAL, 50, MS(5), OP_WRITE}, {RIVAL, 20, MS(5), OP_WRITE}, "process rival"},
        /* It serves many at once, and each takes as long as ever. */
        {MS(100), {0}, {RIVAL, 20, MS(5), OP_WRITE}, "device sda"},
        /* The same load as before now takes a hundred times as long. */
        {0, {RIVAL, 50, MS(1), OP_WRITE}, {RIVAL, 4, MS(100), OP_WRITE}, "device sda"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        if (cases[i].alone_ns)
            tell_served(story, APP, write_of(1, 0, 8), cases[i].alone_ns);
        for (unsigned n = 0; n < cases[i].before.ios; n++)
            tell_served(story, RIVAL, write_of(2, 4096, 256), cases[i].before.each_ns);
        tell_write_behind(story, false, cases[i].beside);
        assert_blamed(story, "device.io", cases[i].culprit);
        assert_int_equal(says(story, "sda was never seen idle"), i == 0);
        story_free(story);
    }
}

static void tell_refused_then_served(struct story *story, unsigned ios)
{
    struct block_event bio = write_of(2, 4096, 256);

    for (unsigned i = 0; i < ios; i++) {
        bio.request = 0;
        tell_queued(story, RIVAL, bio);
        bio.request = bio.bio + REQUEST_TOKENS;
        TELL(story, 0, BLOCK_REQUEUE, .block = bio);
        story->now_ns += MS(5);
        tell_issued(story, bio);
        tell_completed(story, bio);
    }
}

TEST(a_device_that_turns_requests_away_is_busy)
{
    struct story *story = story_begin();
    struct block_event own = write_of(1, 0, 8);

    tell_refused_then_served(story, 20);
    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, own);

    uint64_t since_ns = story->now_ns;

    tell_refused_then_served(story, 100);
    tell_issued(story, own);
    tell_completed(story, own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    assert_blamed(story, "queue.scheduler", "process rival");
    story_free(story);
}

TEST(no_limit_is_advised_for_commands_that_are_passed_through)
{
    struct story *story = story_begin();
    struct block_event own = write_of(1, 0, 8);
    struct block_event command = {.device = DISK, .op = OP_PASSTHROUGH, .request = REQUEST_TOKENS};

    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, own);

    uint64_t since_ns = story->now_ns;

    tell_entered(story, RIVAL, CALL_IOCTL, DUMP);
    TELL(story, RIVAL, BLOCK_ISSUE, .block = command);
    story->now_ns += MS(500);
    TELL(story, 0, BLOCK_COMPLETE, .block = command);
    tell_issued(story, own);
    tell_completed(story, own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    assert_blamed(story, "queue.scheduler", "process rival");
    assert_true(advises(story, "rival (200) sends the device commands of its own"));
    story_free(story);
}

TEST(its_own_load_is_no_cause_where_the_device_is_as_slow_alone)
{
    for (int is_slow_alone = 0; is_slow_alone <= 1; is_slow_alone++) {
        struct story *story = story_begin();

        tell_served(story, APP, write_of(1, 0, 8), is_slow_alone ? MS(100) : MS(5));
        tell_write_behind(story, false, (struct others_load){APP, 20, MS(5), OP_WRITE});
        assert_blamed(story, "device.io", "device sda");
        assert_int_equal(says(story, "own I/O"), !is_slow_alone);
        assert_int_equal(advises(story, "health"), is_slow_alone);
        story_free(story);
    }
}

TEST(a_flush_belongs_to_whoever_filled_the_cache)
{
    for (int by_rival = 0; by_rival <= 1; by_rival++) {
        struct story *story = story_begin();
        struct block_event flush = flush_of(1, DISK);

        tell_served(story, by_rival ? RIVAL : APP, write_of(2, 4096, 8192), MS(1));
        tell_served(story, by_rival ? APP : RIVAL, write_of(2, 0, 8), MS(1));
        story->now_ns += MS(50);
        tell_entered(story, APP, CALL_FDATASYNC, DATABASE);
        tell_queued(story, APP, flush);
        tell_flush_issued(story, flush);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_flush_completed(story, flush);
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_blamed(story, "flush.cache", by_rival ? "process rival" : "device sda");
        assert_int_equal(says(story, "which held 4 MiB of writes"), by_rival);
        story_free(story);
    }
}

TEST(advice_follows_the_settings_and_the_culprit)
{
    static const char *const schedulers[] = {"none", "kyber", "bfq"};
    struct story *story = story_begin();

    for (size_t i = 0; i < ARRAY_SIZE(schedulers); i++) {
        tell_set(story, SETTING_DEVICE, DISK, "scheduler", schedulers[i]);
        tell_write_behind(story, true, (struct others_load){RIVAL, 20, MS(5), OP_WRITE});
        assert_int_equal(advises(story, "ionice"), i == 2);
        assert_true(advises(story, "io.max") && !advises(story, "sync as it goes"));
    }
    tell_named(story, SIBLING, "app");
    tell_write_behind(story, true, (struct others_load){SIBLING, 20, MS(5), OP_WRITE});
    assert_true(advises(story, "same application") && !advises(story, "another filesystem"));

    uint64_t since_ns;

    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, write_of(1, 0, 8));
    since_ns = story->now_ns;
    story->now_ns += MS(100);
    tell_woken(story, APP, since_ns, "rq_qos_wait;blkcg_iolatency_throttle", IO_WAIT);
    tell_returned(story, APP);
    assert_string_equal(last_call(story)->explanation.main->reason->id, "throttle.io_latency");
    assert_true(advises(story, "io.latency") && !advises(story, "io.max"));
    story_free(story);
}

TEST(a_flush_that_is_as_slow_with_little_to_write_is_the_devices)
{
    struct story *story = story_begin();

    for (int round = 0; round < 4; round++) {
        struct block_event flush = flush_of(1, DISK);

        tell_served(story, RIVAL, write_of(2, 4096, round < 2 ? 8 : 8192), MS(1));
        tell_entered(story, APP, CALL_FDATASYNC, DATABASE);
        tell_queued(story, APP, flush);
        tell_flush_issued(story, flush);

        uint64_t since_ns = story->now_ns;

        story->now_ns += round < 3 ? MS(50) : MS(200);
        tell_flush_completed(story, flush);
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_blamed(story, "flush.cache", round < 3 ? "device sda" : "process rival");
    }
    story_free(story);
}

TEST(a_few_small_writes_beside_a_flush_do_not_explain_it)
{
    for (int count = 4; count <= 40; count += 36) {
        struct story *story = story_begin();
        struct block_event flush = flush_of(1, DISK);

        tell_entered(story, APP, CALL_FDATASYNC, DATABASE);
        tell_queued(story, APP, flush);
        tell_flush_issued(story, flush);

        uint64_t since_ns = story->now_ns;

        for (int i = 0; i < count; i++)
            tell_served(story, RIVAL, write_of(2, 4096, 24), MS(40) / (unsigned)count);
        tell_flush_completed(story, flush);
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_blamed(story, "flush.cache", count == 4 ? "device sda" : "process rival");
        story_free(story);
    }
}

/* The application's read waits in the queue while `submitter` writes what `dirtier` dirtied. */
static void tell_read_behind_writeback(struct story *story, uint32_t dirtier, uint32_t submitter)
{
    struct block_event own = write_of(1, 0, 8);
    struct block_event data = write_of(2, 4096, 256);

    own.op = OP_READ;
    data.file = DUMP;
    data.content = CONTENT_DATA;
    TELL(story, dirtier, DIRTY, .dirty = {DUMP, 0, 20 * data.bytes});
    tell_entered(story, APP, CALL_PREAD, DATABASE);
    tell_queued(story, APP, own);

    uint64_t since_ns = story->now_ns;

    for (int i = 0; i < 20; i++, data.offset += data.bytes)
        tell_served(story, submitter, data, MS(5));
    /* One stray write of another kind changes nothing. */
    tell_served(story, dirtier == APP ? FLUSHER : dirtier, write_of(2, 0, 8), 0);
    tell_issued(story, own);
    tell_completed(story, own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
}

TEST(no_limit_is_advised_for_what_a_commit_writes)
{
    for (int by_commit = 0; by_commit <= 1; by_commit++) {
        struct story *story = story_begin();

        tell_set(story, SETTING_DEVICE, DISK, "scheduler", "bfq");
        tell_read_behind_writeback(story, RIVAL, by_commit ? JBD2 : FLUSHER);
        assert_blamed(story, "queue.scheduler", "process rival");
        assert_int_equal(advises(story, "io.max"), !by_commit);
        assert_int_equal(advises(story, "O_DIRECT"), by_commit);
        assert_false(advises(story, "ionice"));
        story_free(story);
    }
}

TEST(writeback_that_a_sync_forces_is_told)
{
    enum {
        OTHER_FILE = 3
    };
    static const struct {
        enum call_type call;
        uint64_t file;
        uint32_t dirtier;
        bool has_ended;
        bool is_told;
        const char *culprit;
    } cases[] = {
        {CALL_SYNC, 0, APP, false, true, "process bystander"},
        {CALL_SYNCFS, DUMP, APP, false, true, "process bystander"},
        {CALL_SYNC, 0, RIVAL, false, true, "process rival"},
        {CALL_SYNC, 0, APP, true, false, "device sda"},
        {CALL_SYNCFS, OTHER_FILE, APP, false, false, "device sda"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        TELL(story, 0, MOUNT,
             .mount = {OTHER_DISK, OTHER_DISK, "ext4", blob_of("/other"), blob_of("/")});
        TELL(story, 0, FILE, .file = {OTHER_FILE, 11, OTHER_DISK, 0, blob_of("/other/a")});
        tell_named(story, BYSTANDER, "bystander");
        tell_entered(story, BYSTANDER, cases[i].call, cases[i].file);
        if (cases[i].has_ended)
            tell_returned(story, BYSTANDER);
        tell_read_behind_writeback(story, cases[i].dirtier, FLUSHER);
        assert_blamed(story, "queue.scheduler", cases[i].culprit);
        assert_int_equal(says(story, "a sync by bystander"), cases[i].is_told);
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_amount_of_unrelated_io_changes_the_culprit),
        cmocka_unit_test(a_kernel_job_is_a_rival_and_discards_are_not_reads),
        cmocka_unit_test(a_device_is_at_fault_only_when_slow_for_its_load),
        cmocka_unit_test(a_device_that_turns_requests_away_is_busy),
        cmocka_unit_test(no_limit_is_advised_for_commands_that_are_passed_through),
        cmocka_unit_test(its_own_load_is_no_cause_where_the_device_is_as_slow_alone),
        cmocka_unit_test(a_flush_belongs_to_whoever_filled_the_cache),
        cmocka_unit_test(advice_follows_the_settings_and_the_culprit),
        cmocka_unit_test(a_flush_that_is_as_slow_with_little_to_write_is_the_devices),
        cmocka_unit_test(a_few_small_writes_beside_a_flush_do_not_explain_it),
        cmocka_unit_test(no_limit_is_advised_for_what_a_commit_writes),
        cmocka_unit_test(writeback_that_a_sync_forces_is_told),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
