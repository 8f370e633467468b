/* Paths over time, and the recycling of threads, processes and files. */
#include "story.h"

#include <stdio.h>

#include "unit.h"

static void tell_path(struct story *story, uint64_t file, const char *path, uint8_t flags)
{
    TELL(story, 0, FILE, .file = {file, 11, DISK, flags, blob_of(path)});
}

static void tell_synced(struct story *story, uint64_t token)
{
    struct block_event bio = write_of(token, 0, 8);

    bio.file = DATABASE;
    tell_entered(story, APP, CALL_FSYNC, DATABASE);
    tell_queued(story, APP, bio);
    tell_issued(story, bio);
    tell_completed(story, bio);
    tell_returned(story, APP);
}

TEST(a_path_is_the_one_at_the_time)
{
    const char *const paths[] = {"/data/wal/01", "/data/wal/02", "/data/wal/01"};
    struct story *story = story_begin();

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        tell_path(story, DATABASE, paths[i], 0);
        tell_synced(story, i + 1);
    }
    tell_path(story, DATABASE, "/data/wal/99", FILE_DELETED);
    story_finish(story);
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        assert_string_equal(call_path(story->calls.items[i].call), paths[i]);
        assert_false(story->calls.items[i].call->file_deleted);
        assert_string_equal(story->ios.items[i].links.owners.items[0].path, paths[i]);
    }
    assert_ptr_equal(call_path(story->calls.items[0].call), call_path(story->calls.items[2].call));
    story_free(story);
}

TEST(a_name_that_comes_late_still_reaches_its_call)
{
    struct story *story = story_begin();

    tell_entered(story, APP, CALL_FSYNC, 77);
    tell_path(story, 77, "/data/late", 0);
    tell_returned(story, APP);
    story_finish(story);
    assert_string_equal(call_path(story->calls.items[0].call), "/data/late");
    story_free(story);
}

static bool is_not_app(const struct thread *thread)
{
    return thread->tid != APP;
}

static void recycle_all(struct story *story)
{
    model_advance(story->model, story->now_ns += NS_PER_S);
    model_recycle_names(story->model, story->now_ns, is_not_app);
}

/* Each round fills whatever was recycled with other names. */
static void churn(struct story *story, uint32_t rounds)
{
    for (uint32_t number = 1000; number < 1000 + rounds * 100; number++) {
        char path[32];

        if (number % 100 == 0)
            recycle_all(story);
        snprintf(path, sizeof(path), "/data/%u", number);
        tell_named(story, number, "passing");
        tell_path(story, number, path, 0);
    }
}

TEST(threads_and_files_that_come_and_go_take_no_more_room)
{
    struct story *story = story_begin();
    const struct catalog *catalog = model_catalog(story->model);

    churn(story, 200);
    assert_in_range(catalog->threads.count, 100, 110);
    assert_in_range(catalog->processes.count, 100, 110);
    assert_in_range(catalog->files.count, 100, 110);
    assert_string_equal(model_find_thread(story->model, APP)->comm, "app");
    assert_null(model_find_thread(story->model, RIVAL));
    story_finish(story);
    story_free(story);
}

TEST(what_is_open_dirty_pinned_or_an_ancestor_is_not_recycled)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);

    tell_named(story, 300, "shell");
    TELL(story, 301, TASK, .task = {301, 300, .pid = 301, .tid = 301, .comm = "hung"});
    tell_entered(story, 301, CALL_FSYNC, DATABASE);
    tell_path(story, DATABASE, "/data/renamed", 0);
    TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 0, 4096});
    tell_path(story, 77, "/data/pinned", 0);

    const struct thread *thread = model_find_thread(story->model, JBD2);
    const struct file *file = model_find_file(story->model, 77);
    const char *former_path = file->path;

    entity_pin(thread);
    entity_pin(file);
    tell_path(story, 77, "/data/moved", 0);
    churn(story, 5);
    tell_returned(story, 301);
    tell_path(story, DUMP, "/data/dump", 0);
    bio.file = DUMP;
    tell_queued(story, FLUSHER, bio);
    story_finish(story);

    const struct call *call = story->calls.items[0].call;

    assert_string_equal(call_path(call), "/data/db");
    assert_string_equal(call->thread->process->parent->comm, "shell");
    assert_string_equal(story->ios.items[0].links.owners.items[0].process->comm, "rival");
    assert_string_equal(thread->process->comm, "jbd2/sda-8");
    assert_string_equal(file->path, "/data/moved");
    assert_string_equal(former_path, "/data/pinned");
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_the_one_at_the_time),
        cmocka_unit_test(a_name_that_comes_late_still_reaches_its_call),
        cmocka_unit_test(threads_and_files_that_come_and_go_take_no_more_room),
        cmocka_unit_test(what_is_open_dirty_pinned_or_an_ancestor_is_not_recycled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
