#include <errno.h>

#include "story.h"
#include "unit.h"

static const struct seen_io *only_io(const struct story *story)
{
    assert_int_equal(story->ios.count, 1);
    return story->ios.items;
}

TEST(merged_bios_are_one_request_from_the_earliest)
{
    struct story *story = story_begin();
    uint64_t first_ns = story->now_ns;
    struct block_event whole = write_of(2, 0, 24);

    tell_queued(story, APP, write_of(1, 8, 8));
    TELL(story, RIVAL, BLOCK_QUEUE, .block = write_of(2, 0, 8));
    TELL(story, RIVAL, BLOCK_FRONT_MERGE, .block = write_of(2, 0, 8));
    TELL(story, RIVAL, BLOCK_QUEUE, .block = write_of(3, 16, 8));
    TELL(story, RIVAL, BLOCK_BACK_MERGE, .block = write_of(3, 16, 8));
    TELL(story, 0, BLOCK_MEMBERS, .links = {2 + REQUEST_TOKENS, {1, 3}});
    tell_issued(story, whole);
    tell_completed(story, whole);
    story_finish(story);

    const struct seen_io *seen = only_io(story);

    assert_int_equal(seen->io.queue_ns, first_ns);
    assert_int_equal(seen->io.bytes, 24 * SECTOR_BYTES);
    assert_string_equal(seen->io.submitter->comm, "app");
    assert_int_equal(seen->links.owners.count, 3);
    assert_string_equal(seen->links.owners.items[0].process->comm, "rival");
    story_free(story);
}

TEST(only_the_bios_past_the_good_bytes_fail)
{
    struct story *story = story_begin();
    struct block_event good = write_of(1, 0, 8), bad = write_of(1, 8, 8);

    tell_entered(story, APP, CALL_WRITE, DATABASE);
    tell_queued(story, APP, write_of(1, 0, 8));
    TELL(story, APP, BLOCK_QUEUE, .block = write_of(2, 8, 8));
    TELL(story, 0, BLOCK_MEMBERS, .links = {1 + REQUEST_TOKENS, {2}});
    tell_issued(story, write_of(1, 0, 16));
    good.flags = BLOCK_MORE;
    bad.error = -EIO;
    tell_completed(story, good);
    tell_completed(story, bad);
    tell_returned(story, APP);
    story_finish(story);
    assert_int_equal(only_io(story)->io.error, -EIO);
    assert_int_equal(story->calls.items[0].call->bios.items[0]->error, 0);
    assert_int_equal(story->calls.items[0].call->bios.items[1]->error, -EIO);
    story_free(story);
}

TEST(members_stranded_by_a_loss_join_no_later_request)
{
    struct story *story = story_begin();

    TELL(story, 0, BLOCK_MEMBERS, .links = {1 + REQUEST_TOKENS, {2}});
    TELL(story, 0, LOST, .lost = {1, MS(5)});
    story->now_ns += MS(10);
    tell_queued(story, APP, write_of(1, 0, 8));
    tell_queued(story, RIVAL, write_of(2, 800, 8));
    tell_issued(story, write_of(1, 0, 8));
    tell_completed(story, write_of(1, 0, 8));
    assert_int_equal(only_io(story)->io.bio_count, 1);
    story_finish(story);
    story_free(story);
}

enum {
    HEAD = DEVICE_NUMBER(259, 9),
    FIRST_PATH,
    SECOND_PATH
};

static struct block_event tell_sent_down(struct story *story, struct block_event bio, uint32_t path)
{
    struct block_event remap = bio;

    remap.device = bio.device = path;
    remap.from_device = HEAD;
    remap.from_sector = bio.sector;
    TELL(story, 0, BLOCK_REMAP, .block = remap);
    return bio;
}

/* The first path gives the bio back twice: after its issue, and before any event of a request. */
static void check_failover(enum block_op op, bool in_gap)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);
    struct block_event emptied = {.device = FIRST_PATH, .op = op, .request = 1 + REQUEST_TOKENS};

    TELL(story, 0, DEVICE, .device = {HEAD, .sectors = 8, .flags = DEVICE_BIO_BASED});
    TELL(story, 0, DEVICE, .device = {FIRST_PATH, .sectors = 8, .flags = DEVICE_HIDDEN});
    TELL(story, 0, DEVICE, .device = {SECOND_PATH, .sectors = 8, .flags = DEVICE_HIDDEN});
    bio.op = op;
    bio.device = HEAD;
    if (op == OP_WRITE) {
        emptied.op = OP_FLUSH;
        emptied.flags = BLOCK_EMPTY;
    }
    if (in_gap)
        TELL(story, 0, LOST, .lost = {1, MS(50), LOSS_PROBE_SKIPPED, blob_of("nvme_setup_cmd")});
    TELL(story, APP, BLOCK_QUEUE, .block = bio);
    tell_issued(story, tell_sent_down(story, bio, FIRST_PATH));
    TELL(story, 0, BLOCK_COMPLETE, .block = emptied);
    assert_true(only_io(story)->io.failed_over);
    assert_int_equal(only_io(story)->io.bytes, 0);
    tell_sent_down(story, bio, FIRST_PATH);
    TELL(story, 0, BLOCK_COMPLETE, .block = emptied);
    bio = tell_sent_down(story, bio, SECOND_PATH);
    tell_issued(story, bio);
    tell_completed(story, bio);
    story_finish(story);

    const struct seen_io *retry = &story->ios.items[1], *whole = &story->ios.items[2];

    assert_int_equal(story->ios.count, 3);
    assert_string_equal(retry->links.owners.items[0].process->comm, "app");
    assert_int_equal(whole->io.device->number, HEAD);
    assert_int_equal(whole->io.completion, COMPLETION_DONE);
    assert_int_equal(whole->io.error, 0);
    assert_int_equal(whole->io.requeues, 2);
    assert_int_equal(model_audit(story->model)->unmatched, 0);
    story_free(story);
}

TEST(a_failover_is_a_retry_on_another_path)
{
    for (int in_gap = 0; in_gap <= 1; in_gap++) {
        check_failover(OP_READ, in_gap);
        check_failover(OP_WRITE, in_gap);
    }
}

TEST(threads_that_have_gone_quiet_give_up_their_waits)
{
    struct story *story = story_begin();

    for (uint32_t thread = 1000; thread < 101000; thread++) {
        story->now_ns += MS(1);
        TELL(story, thread, WAIT, .wait = {.asleep_ns = 1000});
    }
    assert_int_equal(deque_size(&model_find_thread(story->model, 1000)->waits), 0);
    assert_int_equal(deque_size(&model_find_thread(story->model, 100999)->waits), 1);
    story_finish(story);
    story_free(story);
}

TEST(a_write_in_a_flush_sequence_counts_once_and_ends_last)
{
    struct story *story = story_begin();
    struct block_event data = write_of(1, 64, 8);
    struct block_event flush = {.sector = NO_SECTOR, .device = DISK, .op = OP_FLUSH};

    data.flags = BLOCK_FUA;
    tell_queued(story, APP, data);
    tell_issued(story, data);
    data.flags = BLOCK_MORE;
    tell_completed(story, data);
    TELL(story, 0, BLOCK_MEMBERS, .links = {REQUEST_TOKENS, {1}});
    tell_issued(story, flush);
    tell_completed(story, flush);

    uint64_t end_ns = story->now_ns;

    tell_completed(story, write_of(1, 72, 0));
    story_finish(story);
    assert_int_equal(story->ios.count, 2);
    assert_int_equal(story->ios.items[0].io.op, OP_FLUSH);
    assert_int_equal(story->ios.items[1].io.bytes, 4096);
    assert_int_equal(story->ios.items[1].io.complete_ns, end_ns);
    story_free(story);
}

TEST(a_lost_completion_is_not_paired_with_a_later_one)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 64, 8);

    tell_queued(story, APP, bio);
    tell_issued(story, bio);
    story->now_ns += MS(500);
    tell_queued(story, APP, bio);
    tell_issued(story, bio);
    tell_completed(story, bio);
    story_finish(story);
    assert_int_equal(story->ios.count, 2);
    assert_int_equal(story->ios.items[0].io.completion, COMPLETION_LOST);
    assert_int_equal(story->ios.items[0].io.complete_ns, NO_TIME);
    assert_true(story->ios.items[1].io.complete_ns - story->ios.items[1].io.queue_ns < MS(1));
    assert_int_equal(model_audit(story->model)->lost_total, 1);
    story_free(story);
}

TEST(a_lost_completion_that_the_recorder_also_found_counts_once)
{
    struct story *story = story_begin();

    for (int use = 0; use < 3; use++) {
        tell_queued(story, APP, write_of(1, 64, 8));
        tell_issued(story, write_of(1, 64, 8));
    }
    assert_int_equal(model_audit(story->model)->lost_total, 2);
    TELL(story, 0, LOST, .lost = {3, 0, LOSS_PROBE_SKIPPED, blob_of("block_rq_complete")});
    story_finish(story);
    assert_int_equal(model_audit(story->model)->lost_total, 3);
    story_free(story);
}

TEST(what_spans_a_gap_says_so_and_is_not_called_pending)
{
    struct story *story = story_begin();

    tell_entered(story, APP, CALL_FSYNC, DATABASE);
    for (uint64_t bio = 1; bio <= 2; bio++) {
        tell_queued(story, APP, write_of(bio, 64 * bio, 8));
        tell_issued(story, write_of(bio, 64 * bio, 8));
    }
    TELL(story, 0, LOST, .lost = {7, 0, LOSS_RING_FULL, blob_of("complete")});
    tell_completed(story, write_of(1, 64, 8));
    story_finish(story);
    assert_true(story->ios.items[0].io.inferred);
    assert_int_equal(story->ios.items[1].io.completion, COMPLETION_LOST);
    assert_int_equal(story->calls.items[0].call->completion, COMPLETION_LOST);
    assert_int_equal(model_audit(story->model)->lost_total, 7);
    story_free(story);
}

TEST(a_skipped_probe_casts_doubt_on_an_io_only_if_it_could_have_told_of_one)
{
    static const struct {
        const char *hook;
        bool is_io_doubted;
    } cases[] = {{"sys_exit", false}, {"sched_waking", false}, {"block_rq_issue", true}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_FSYNC, DATABASE);
        tell_queued(story, APP, write_of(1, 64, 8));
        TELL(story, 0, LOST, .lost = {1, MS(50), LOSS_PROBE_SKIPPED, blob_of("sys_enter")});
        TELL(story, 0, LOST, .lost = {1, MS(50), LOSS_PROBE_SKIPPED, blob_of(cases[i].hook)});
        tell_queued(story, APP, write_of(2, 128, 8));
        for (uint64_t bio = 1; bio <= 2; bio++) {
            tell_issued(story, write_of(bio, 64 * bio, 8));
            tell_completed(story, write_of(bio, 64 * bio, 8));
        }
        tell_returned(story, APP);
        story_finish(story);
        assert_int_equal(story->ios.count, 2);
        vec_for_each (seen, &story->ios)
            assert_int_equal(seen->io.spans_gap, cases[i].is_io_doubted);
        assert_true(story->calls.items[0].call->inferred);
        story_free(story);
    }
}

TEST(writeback_belongs_to_each_dirtier_down_to_the_lowest_disk)
{
    struct story *story = story_begin();
    struct block_event upper = write_of(1, 1000, 24);
    struct block_event lower = write_of(2, 5000, 16);

    TELL(story, APP, CALL_ENTER,
         .call = {DUMP, .offset = 0, .bytes = 8192, .call = CALL_WRITE, .flags = CALL_HAS_OFFSET});
    TELL(story, APP, DIRTY, .dirty = {DUMP, 0, 8192});
    TELL(story, APP, CALL_EXIT, .call = {.result = 8192});
    TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 8192, 4096});
    upper.device = MAPPER;
    upper.file = DUMP;
    upper.content = CONTENT_DATA;
    tell_queued(story, FLUSHER, upper);

    /* The clone has the last two of its three pages. */
    struct block_event remap = lower;

    remap.from_device = MAPPER;
    remap.from_sector = 1008;
    TELL(story, FLUSHER, BLOCK_REMAP, .block = remap);
    TELL(story, 0, BLOCK_ANCESTORS, .links = {2, {77, 1}});
    tell_queued(story, FLUSHER, lower);
    tell_issued(story, lower);
    tell_completed(story, lower);

    const struct seen_io *seen = only_io(story);
    const struct owner *owners = seen->links.owners.items;

    assert_false(seen->io.inferred);
    assert_int_equal(seen->links.owners.count, 2);
    assert_string_equal(owners[0].process->comm, "app");
    assert_string_equal(owners[0].file->path, "/data/dump");
    assert_int_equal(owners[0].offset, 4096);
    assert_string_equal(owners[1].process->comm, "rival");
    assert_int_equal(owners[1].bytes, 4096);
    assert_int_equal(seen->links.calls.items[0], story->calls.items[0].call->id);
    assert_int_equal(seen->links.parents.count, 1);
    story_free(story);
}

#define CONTAINER "4f66ad9a0b2e7c1d4f66ad9a0b2e7c1d4f66ad9a0b2e7c1d4f66ad9a0b2e7c1d"

TEST(a_containers_id_is_taken_from_its_cgroup)
{
    const char *const cases[][2] = {
        {"/system.slice/docker-" CONTAINER ".scope", CONTAINER},
        {"/kubepods/burstable/pod0b2e7c1d-4f66/" CONTAINER "/worker", CONTAINER},
        {"/user.slice/" CONTAINER "00", ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        TELL(story, 0, CGROUP, .text = {7, blob_of(cases[i][0])});
        assert_string_equal(model_catalog(story->model)->cgroups.items[0]->container, cases[i][1]);
        story_finish(story);
        story_free(story);
    }
}

TEST(a_reused_thread_id_is_another_process)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);

    TELL(story, RIVAL, DIRTY, .dirty = {DUMP, 0, 4096});
    TELL(story, RIVAL, TASK, .task = {RIVAL, .pid = RIVAL, .birth = 5, .comm = "newcomer"});
    bio.file = DUMP;
    tell_queued(story, FLUSHER, bio);
    story_finish(story);
    assert_string_equal(only_io(story)->links.owners.items[0].process->comm, "rival");
    assert_int_equal(only_io(story)->io.completion, COMPLETION_PENDING);
    story_free(story);
}

TEST(more_dirty_pages_than_the_table_holds_are_counted)
{
    enum {
        RUNS = 140000
    };
    struct story *story = story_begin();

    for (uint64_t run = 0; run < RUNS; run++)
        TELL(story, APP, DIRTY, .dirty = {DUMP, run * MIB, 4096});

    uint64_t kept = model_find_thread(story->model, APP)->process->dirty_bytes / 4096;

    assert_true(kept < RUNS);
    assert_int_equal(kept + model_audit(story->model)->lost_total, RUNS);
    story_free(story);
}

/* One of a few requests in flight, all on a few sectors, whose tokens are reused at once. */
struct slot {
    enum {
        FREE,
        QUEUED,
        ISSUED
    } phase;
    struct block_event bio;
    uint64_t queue_ns;
    uint32_t bytes;
    uint32_t requeues;
};

static void step_slot(struct story *story, struct slot *slot, uint64_t token, uint64_t *seed)
{
    struct block_event step = slot->bio;
    size_t before = story->ios.count;

    if (slot->phase == FREE) {
        *slot = (struct slot){QUEUED, write_of(token, random_below(seed, 2) * 8, 16), story->now_ns,
                              8192};
        slot->bio.op = random_below(seed, 2) ? OP_READ : OP_WRITE;
        tell_queued(story, APP, slot->bio);
    } else if (slot->phase == QUEUED) {
        tell_issued(story, step);
        slot->phase = ISSUED;
    } else if (random_below(seed, 4) == 0) {
        step.request = token + REQUEST_TOKENS;
        TELL(story, 0, BLOCK_REQUEUE, .block = step);
        slot->phase = QUEUED;
        slot->requeues++;
    } else if (step.bytes > 2048 && random_below(seed, 3) == 0) {
        step.bytes = 2048;
        step.flags = BLOCK_MORE;
        tell_completed(story, step);
        slot->bio.sector += 4;
        slot->bio.bytes -= 2048;
    } else {
        tell_completed(story, step);
        slot->phase = FREE;

        const struct io *io = &story->ios.items[before++].io;

        assert_int_equal(io->queue_ns, slot->queue_ns);
        assert_int_equal(io->op, slot->bio.op);
        assert_int_equal(io->bytes, slot->bytes);
        assert_int_equal(io->requeues, slot->requeues);
        assert_int_equal(io->completion, COMPLETION_DONE);
    }
    assert_int_equal(story->ios.count, before);
}

TEST(each_completion_finds_its_own_request)
{
    for (uint64_t round = 0; round < 20; round++) {
        struct story *story = story_begin();
        struct slot slots[8] = {0};
        uint64_t seed = round;

        for (int step = 0; step < 3000; step++) {
            uint64_t index = random_below(&seed, ARRAY_SIZE(slots));

            step_slot(story, &slots[index], index + 1, &seed);
        }
        assert_true(story->ios.count > 100);
        story_free(story);
    }
}

static uint64_t likely_value(const struct field *field, uint64_t *seed)
{
    static const uint64_t devices[] = {DISK, OTHER_DISK, MAPPER};
    static const uint64_t threads[] = {0, APP, RIVAL, FLUSHER, JBD2};

    if (field->type == FIELD_DEVICE)
        return devices[random_below(seed, ARRAY_SIZE(devices))];
    if (field->type == FIELD_THREAD)
        return threads[random_below(seed, ARRAY_SIZE(threads))];
    if (field->type == FIELD_FLAGS)
        return random_next(seed) & random_below(seed, UINT32_MAX);
    if (field->type == FIELD_ENUM)
        return random_below(seed, MIN(field->names->count + 1, 12));
    if (field->type != FIELD_UNSIGNED)
        return random_below(seed, 4);
    return random_below(seed, 3) << (random_below(seed, 2) ? 12 : 3);
}

/* The story's observers check that each call's stages add up; the sanitizers check the rest. */
TEST(any_stream_is_survived_and_stages_still_add_up)
{
    static const char *const texts[] = {"", "jbd2_log_wait_commit;x", "wbt_wait", "/",
                                        "flush_work"};
    const struct field thread_field = {.type = FIELD_THREAD};
    size_t explained = 0;

    for (uint64_t round = 0; round < 300; round++) {
        struct story *story = story_begin();
        uint64_t seed = round;

        for (int step = 0; step < 1500; step++) {
            enum event_kind kind = (enum event_kind)random_below(&seed, EVENT_KIND_COUNT);
            struct event event = {0};

            if (event_kinds[kind].layer == LAYER_TRACE && random_below(&seed, 20))
                continue;
            for (const struct field *field = event_kinds[kind].fields; field->name; field++)
                if (field_is_blob(field))
                    *(struct blob *)field_blob(&event, field) =
                        blob_of(texts[random_below(&seed, ARRAY_SIZE(texts))]);
                else if (field->type != FIELD_STRING)
                    field_set(&event, field, likely_value(field, &seed));
            story->now_ns += random_below(&seed, 8) ? 0 : MS(1);
            tell(story, (uint32_t)likely_value(&thread_field, &seed), kind, event);
        }
        story_finish(story);
        explained += story->calls.count;
        story_free(story);
    }
    assert_true(explained > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_bios_are_one_request_from_the_earliest),
        cmocka_unit_test(only_the_bios_past_the_good_bytes_fail),
        cmocka_unit_test(members_stranded_by_a_loss_join_no_later_request),
        cmocka_unit_test(a_failover_is_a_retry_on_another_path),
        cmocka_unit_test(threads_that_have_gone_quiet_give_up_their_waits),
        cmocka_unit_test(a_write_in_a_flush_sequence_counts_once_and_ends_last),
        cmocka_unit_test(a_lost_completion_is_not_paired_with_a_later_one),
        cmocka_unit_test(a_lost_completion_that_the_recorder_also_found_counts_once),
        cmocka_unit_test(what_spans_a_gap_says_so_and_is_not_called_pending),
        cmocka_unit_test(a_skipped_probe_casts_doubt_on_an_io_only_if_it_could_have_told_of_one),
        cmocka_unit_test(writeback_belongs_to_each_dirtier_down_to_the_lowest_disk),
        cmocka_unit_test(a_containers_id_is_taken_from_its_cgroup),
        cmocka_unit_test(a_reused_thread_id_is_another_process),
        cmocka_unit_test(more_dirty_pages_than_the_table_holds_are_counted),
        cmocka_unit_test(each_completion_finds_its_own_request),
        cmocka_unit_test(any_stream_is_survived_and_stages_still_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
