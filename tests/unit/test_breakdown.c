/* What must hold of every breakdown of a call, and of the table of reasons. */
#include "explain/reason_table.h"
#include "model/bio_facts.h"
#include "story.h"
#include "unit.h"

TEST(cpu_is_no_more_than_the_kernel_measured)
{
    for (uint32_t unseen = 0; unseen <= 1; unseen++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_OPEN, DATABASE);
        story->now_ns += MS(100);
        TELL(story, APP, CALL_EXIT,
             .call = {.flags = CALL_SWITCHES_COUNTED, .unseen_switches = unseen, .ran_ns = MS(3)});
        assert_blamed(story, unseen ? "unknown.not_recorded" : "cpu.kernel", NULL);
        if (unseen)
            assert_int_equal(last_call(story)->explanation.stages[STAGE_CPU], MS(3));
        assert_false(says(story, "not the cause") || advises(story, "not the cause"));
        story_free(story);
    }
}

/* The story checks that each call's segments tile it. */
TEST(segments_tile_any_mixture_of_sleeps_and_ios)
{
    static const char *const stacks[] = {NULL,       "jbd2_log_wait_commit", "xlog_wait_on_iclog",
                                         "wbt_wait", "__flush_work",         "balance_dirty_pages"};
    static const uint32_t threads[] = {APP, RIVAL, JBD2, FLUSHER};

    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct story *story = story_begin();
        uint64_t random = seed;

        for (int step = 0; step < 200; step++) {
            uint32_t thread = threads[random_below(&random, ARRAY_SIZE(threads))];
            struct block_event bio = write_of(1 + random_below(&random, 4), 0, 256);
            uint64_t asleep_ns = random_below(&random, MIN(story->now_ns, MS(20)));

            story->now_ns += random_below(&random, MS(3));
            bio.content = thread == JBD2 ? CONTENT_JOURNAL : CONTENT_DATA;
            switch (random_below(&random, 7)) {
            case 0:
                tell_returned(story, thread);
                tell_entered(story, thread, CALL_FSYNC, DATABASE);
                break;
            case 1:
                tell_queued(story, thread, bio);
                break;
            case 2:
                tell_issued(story, bio);
                break;
            case 3:
                tell_completed(story, bio);
                break;
            default:
                tell_woken(story, thread, story->now_ns - asleep_ns,
                           stacks[random_below(&random, ARRAY_SIZE(stacks))],
                           (struct wait_event){.runnable_ns = asleep_ns / 8,
                                               .waker = threads[random_below(&random, 4)],
                                               .flags = (uint8_t)random_below(&random, 128),
                                               .hint = (uint8_t)random_below(&random, 3)});
            }
        }
        story_finish(story);
        assert_true(story->calls.count > 0);
        story_free(story);
    }
}

/* The story checks each against the full walk. */
TEST(the_short_path_agrees_with_the_full_walk)
{
    struct story *story = story_begin();
    uint64_t random = 1;

    for (int i = 0; i < 2000; i++) {
        bool is_async = random_below(&random, 2);
        struct block_event bio = write_of(1, 0, 8);
        struct wait_event wait = IO_WAIT;

        TELL(story, APP, CALL_ENTER,
             .call = {DATABASE, is_async, .bytes = 4096, .call = CALL_PWRITE,
                      .api = is_async ? API_IO_URING : API_SYSCALL,
                      .flags = CALL_HAS_OFFSET | CALL_HAS_BYTES | CALL_DIRECT});
        bio.file = DATABASE;
        bio.flags = BLOCK_DIRECT;
        tell_queued(story, APP, bio);

        uint64_t since_ns = story->now_ns;

        for (uint64_t others = random_below(&random, 3); others; others--)
            tell_served(story, RIVAL, write_of(2, 4096, 256), random_below(&random, MS(1)));
        tell_issued(story, bio);
        story->now_ns += random_below(&random, MS(1));
        tell_completed(story, bio);
        wait.runnable_ns = random_below(&random, 2) * NS_PER_US;
        story->now_ns += wait.runnable_ns + random_below(&random, 2 * COMPLETION_NS);
        if (!is_async)
            tell_woken(story, APP, since_ns, NULL, wait);
        TELL(story, APP, CALL_EXIT, .call = {.request = is_async});
    }
    assert_int_equal(story->calls.count, 2000);
    story_free(story);
}

TEST(the_table_of_reasons_is_well_formed)
{
    const struct reason *reason;
    size_t count = 0;

    for (; (reason = reason_at(count)); count++) {
        const char *stage = name_of(&stage_names, reason->stage);

        assert_memory_equal(reason->id, stage, strlen(stage));
        assert_int_equal(reason->id[strlen(stage)], '.');
        assert_true(*reason->text && template_is_valid(reason->sentence ? reason->sentence : ""));
        for (const struct advice *advice = reason->advice; advice && advice->text; advice++)
            assert_true(template_is_valid(advice->text));
        for (size_t earlier = 0; earlier < count; earlier++)
            assert_string_not_equal(reason_at(earlier)->id, reason->id);
    }
    assert_true(count > STAGE_COUNT);
    assert_false(template_is_valid("{nothing}") || template_is_valid("[open"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_is_no_more_than_the_kernel_measured),
        cmocka_unit_test(segments_tile_any_mixture_of_sleeps_and_ios),
        cmocka_unit_test(the_short_path_agrees_with_the_full_walk),
        cmocka_unit_test(the_table_of_reasons_is_well_formed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
