#include "story.h"
#include "unit.h"

/* Of the application's call, which each story makes last for 100 ms or a little more. */
static const struct explanation *assert_cause(struct story *story, enum stage cause,
                                              const char *culprit)
{
    const struct explanation *explanation = &story->calls.items[story->calls.count - 1].explanation;

    assert_string_equal(name_of(&stage_names, explanation->stage), name_of(&stage_names, cause));
    assert_true(explanation->stages[cause] >= MS(99));
    if (culprit)
        assert_string_equal(culprit_name(&explanation->main->culprit), culprit);
    else
        assert_null(culprit_kind(&explanation->main->culprit));
    return explanation;
}

/* The same sleep, on the same stack, told apart by the bio's own timeline. */
TEST(queue_and_device_are_told_by_the_bio)
{
    for (int in_queue = 0; in_queue <= 1; in_queue++) {
        struct story *story = story_begin();
        struct block_event own = write_of(1, 0, 8);
        struct block_event rivals = write_of(2, 4096, 2048);

        tell_queued(story, RIVAL, rivals);
        tell_issued(story, rivals);
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, own);

        uint64_t since_ns = story->now_ns;

        story->now_ns += in_queue ? MS(100) : 0;
        tell_completed(story, rivals);
        tell_issued(story, own);
        story->now_ns += in_queue ? 0 : MS(100);
        tell_completed(story, own);
        tell_woken(story, APP, since_ns, "submit_bio_wait", IO_WAIT);
        tell_returned(story, APP);
        assert_cause(story, in_queue ? STAGE_QUEUE : STAGE_DEVICE, in_queue ? "rival" : "sda");
        story_free(story);
    }
}

TEST(the_slower_mirror_is_blamed_and_a_delay_above_both_is_stacking)
{
    for (int above = 0; above <= 1; above++) {
        struct story *story = story_begin();
        struct block_event top = write_of(1, 0, 8);
        struct block_event copies[] = {write_of(2, 0, 8), write_of(3, 0, 8)};

        top.device = MAPPER;
        copies[1].device = OTHER_DISK;
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, top);

        uint64_t since_ns = story->now_ns;

        story->now_ns += above ? MS(100) : 0;
        for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
            TELL(story, 0, BLOCK_ANCESTORS, .links = {copies[i].bio, {top.bio}});
            tell_queued(story, FLUSHER, copies[i]);
            tell_issued(story, copies[i]);
        }
        tell_completed(story, copies[0]);
        story->now_ns += above ? 0 : MS(100);
        tell_completed(story, copies[1]);
        TELL(story, 0, BLOCK_BIO_COMPLETE, .block = top);
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_cause(story, above ? STAGE_STACKING : STAGE_DEVICE, above ? "dm-0" : "sdb");
        story_free(story);
    }
}

TEST(a_commit_is_charged_to_whose_data_it_wrote)
{
    for (int own_data = 0; own_data <= 1; own_data++) {
        struct story *story = story_begin();
        struct block_event data = write_of(1, 0, 2048);

        TELL(story, own_data ? APP : RIVAL, DIRTY, .dirty = {DUMP, 0, MIB});
        tell_entered(story, APP, CALL_FSYNC, DATABASE);

        uint64_t since_ns = story->now_ns;

        data.file = DUMP;
        data.content = CONTENT_DATA;
        tell_queued(story, JBD2, data);
        tell_issued(story, data);

        uint64_t commit_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_completed(story, data);
        tell_woken(
            story, JBD2, commit_ns, "folio_wait_writeback",
            (struct wait_event){.file = DUMP, .flags = WAIT_IO, .hint = WAIT_HINT_WRITEBACK});
        tell_woken(story, APP, since_ns, "jbd2_log_wait_commit;ext4_sync_file",
                   (struct wait_event){.waker = JBD2});
        tell_returned(story, APP);

        const struct explanation *explanation =
            assert_cause(story, STAGE_JOURNAL, own_data ? "sda" : "rival");

        assert_int_equal(chain_length(explanation), 1);
        assert_string_equal(link_at(explanation, 0)->thread->comm, "jbd2/sda-8");
        assert_int_equal(link_at(explanation, 0)->reason->stage, STAGE_DEVICE);
        story_free(story);
    }
}

TEST(a_throttled_bio_names_its_cgroup)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);

    TELL(story, 0, CGROUP, .text = {7, blob_of("/limited")});
    tell_entered(story, APP, CALL_PWRITE, DATABASE);

    uint64_t since_ns = story->now_ns;

    story->now_ns += MS(100);
    bio.cgroup = 7;
    TELL(story, 0, BLOCK_ORIGIN, .origin = {1, APP, true});
    tell_queued(story, FLUSHER, bio);
    bio.cgroup = 0;
    tell_issued(story, bio);
    tell_completed(story, bio);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    assert_cause(story, STAGE_THROTTLE, "/limited");
    story_free(story);
}

TEST(sleeps_above_the_block_layer_have_their_reasons)
{
    static const struct {
        const char *stack;
        struct wait_event wait;
        enum stage cause;
        const char *culprit;
    } cases[] = {
        {"balance_dirty_pages_ratelimited_flags", {.flags = WAIT_IO}, STAGE_MEMORY, "rival"},
        {"ext4_buffered_write_iter", {.waker = RIVAL, .hint = WAIT_HINT_LOCK}, STAGE_LOCK, "rival"},
        {"vfs_write", {.waker = RIVAL, .hint = WAIT_HINT_FREEZE}, STAGE_LOCK, "rival"},
        {"request_wait_answer;fuse_write", {.waker = RIVAL}, STAGE_SLEEP, NULL},
        {NULL, {.runnable_ns = MS(100), .occupant = RIVAL}, STAGE_RUNQUEUE, "rival"},
        {"some_driver_wait", {.waker = RIVAL}, STAGE_UNKNOWN, NULL},
        {"folio_wait_bit", {.flags = WAIT_IO}, STAGE_UNKNOWN, NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 0, MIB});
        TELL(story, APP, DIRTY, .dirty = {DATABASE, 0, 4096});
        tell_entered(story, APP, CALL_WRITE, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, APP, since_ns, cases[i].stack, cases[i].wait);
        tell_returned(story, APP);
        assert_cause(story, cases[i].cause, cases[i].culprit);
        story_free(story);
    }
}

TEST(dirty_pages_that_were_cleaned_during_the_wait_still_count)
{
    for (int owner_known = 0; owner_known <= 1; owner_known++) {
        struct story *story = story_begin();
        struct block_event data = write_of(1, 0, MIB / SECTOR_BYTES);

        if (owner_known)
            TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 0, MIB});
        TELL(story, APP, DIRTY, .dirty = {DATABASE, 0, 4096});
        tell_entered(story, APP, CALL_WRITE, DATABASE);

        uint64_t since_ns = story->now_ns;

        data.file = DUMP;
        data.content = CONTENT_DATA;
        tell_queued(story, FLUSHER, data);
        tell_issued(story, data);
        story->now_ns += MS(100);
        tell_completed(story, data);
        tell_woken(story, APP, since_ns, "balance_dirty_pages", (struct wait_event){0});
        tell_returned(story, APP);
        assert_cause(story, STAGE_MEMORY, owner_known ? "rival" : NULL);
        story_free(story);
    }
}

TEST(time_in_a_gap_is_unknown_rather_than_cpu)
{
    for (int lossy = 0; lossy <= 1; lossy++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_READ, DATABASE);
        if (lossy)
            TELL(story, 0, LOST, .lost = {1, MS(50), LOSS_RING_FULL, blob_of("wait")});
        story->now_ns += MS(100);
        tell_returned(story, APP);
        assert_int_equal(assert_cause(story, lossy ? STAGE_UNKNOWN : STAGE_CPU, NULL)->inferred,
                         lossy);
        story_free(story);
    }
}

TEST(a_hung_call_is_explained_from_a_snapshot)
{
    struct story *story = story_begin();

    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, write_of(1, 0, 8));
    tell_issued(story, write_of(1, 0, 8));

    uint64_t since_ns = story->now_ns;

    story->now_ns += MS(10);
    tell_woken(story, APP, since_ns, NULL, (struct wait_event){.flags = WAIT_IO | WAIT_UNFINISHED});
    story->now_ns += MS(90);
    story_finish(story);
    assert_cause(story, STAGE_DEVICE, "sda");
    assert_non_null(strstr(story->calls.items[0].verdict.text, "has been waiting"));
    assert_int_equal(story->calls.items[0].call->completion, COMPLETION_PENDING);
    story_free(story);
}

TEST(an_aio_call_ends_with_its_bio_however_late_it_is_reaped)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);

    TELL(story, APP, CALL_ENTER,
         .call = {DATABASE, 9, 0, .bytes = 4096, .call = CALL_PWRITE, .api = API_AIO,
                  .flags = CALL_HAS_OFFSET | CALL_HAS_BYTES | CALL_DIRECT});
    bio.file = DATABASE;
    bio.flags = BLOCK_DIRECT;
    tell_queued(story, APP, bio);
    tell_issued(story, bio);
    TELL(story, APP, CALL_WORKER, .call = {0});
    story->now_ns += MS(100);
    tell_completed(story, bio);
    story->now_ns += MS(900);
    TELL(story, APP, CALL_EXIT,
         .call = {.request = 9, .result = 4096, .flags = CALL_ENDED_EARLIER});
    assert_true(assert_cause(story, STAGE_DEVICE, "sda")->total_ns < MS(101));
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_and_device_are_told_by_the_bio),
        cmocka_unit_test(the_slower_mirror_is_blamed_and_a_delay_above_both_is_stacking),
        cmocka_unit_test(a_commit_is_charged_to_whose_data_it_wrote),
        cmocka_unit_test(a_throttled_bio_names_its_cgroup),
        cmocka_unit_test(sleeps_above_the_block_layer_have_their_reasons),
        cmocka_unit_test(dirty_pages_that_were_cleaned_during_the_wait_still_count),
        cmocka_unit_test(time_in_a_gap_is_unknown_rather_than_cpu),
        cmocka_unit_test(a_hung_call_is_explained_from_a_snapshot),
        cmocka_unit_test(an_aio_call_ends_with_its_bio_however_late_it_is_reaped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
