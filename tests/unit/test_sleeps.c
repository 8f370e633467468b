/* Which reason a sleep is given, and whom it is followed to. */
#include "model/bio_facts.h"
#include "story.h"
#include "unit.h"

TEST(a_sleep_whose_bio_had_to_be_dropped_says_so)
{
    struct story *story = story_begin();
    struct block_event unrelated = write_of(2, 0, 8);

    unrelated.device = OTHER_DISK;
    tell_entered(story, APP, CALL_PREAD, DATABASE);

    uint64_t since_ns = story->now_ns;

    for (unsigned n = 0; n < 40000; n++)
        tell_served(story, RIVAL, unrelated, 0);
    story->now_ns += MS(10);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    assert_blamed(story, "unknown.evidence_dropped", NULL);
    story_free(story);
}

TEST(a_stack_matches_by_whole_names_and_yields_to_a_bio)
{
    static const struct {
        const char *stack;
        struct wait_event wait;
        bool has_bio;
        const char *reason;
    } cases[] = {
        {"folio_wait_bit;filemap_read;nfsd_iter_read;nfsd_read",
         {.flags = WAIT_IO},
         1,
         "device.io"},
        {"folio_wait_bit;filemap_read;nfsd_read", {.flags = WAIT_IO}, 0, "unknown.io_wait"},
        {"submit_bio_wait;fuse_passthrough_read_iter;fuse_file_read_iter",
         {.flags = WAIT_IO},
         1,
         "device.io"},
        {"handle_userfault;do_anonymous_page;iomap_dio_rw", {0}, 0, "sleep.userfault"},
        {"rpc_wait_bit_killable;nfs4_proc_getattr", {0}, 0, "sleep.nfs"},
        {"vfs_write", {.hint = WAIT_HINT_FREEZE}, 0, "lock.frozen"},
        {"percpu_rwsem_wait;mnt_want_write;do_unlinkat", {0}, 0, "lock.frozen"},
        {"ext4_writepages;do_writepages;vfs_write", {.hint = WAIT_HINT_FREEZE}, 0, "lock.kernel"},
        {"percpu_rwsem_wait;__percpu_down_read;cgroup_can_fork", {0}, 0, "lock.kernel"},
        {NULL, {.hint = WAIT_HINT_FREEZE}, 0, "lock.kernel"},
        {"__fdget_pos;ksys_write", {.hint = WAIT_HINT_LOCK}, 0, "lock.file_position"},
        {"do_renameat2", {.hint = WAIT_HINT_LOCK}, 0, "lock.directory"},
        {"do_renameat2", {.hint = WAIT_HINT_RENAME}, 0, "lock.rename"},
        {NULL, {.hint = WAIT_HINT_FILE_LOCK}, 0, "lock.lease"},
        {"balance_dirty_pages_elsewhere", {0}, 0, "unknown.sleep"},
        {NULL, {.runnable_ns = MS(100), .flags = WAIT_CPU_THROTTLED}, 0, "throttle.cpu_max"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_PWRITE, DATABASE);

        uint64_t since_ns = story->now_ns;

        if (cases[i].has_bio)
            tell_served(story, APP, write_of(1, 0, 8), MS(100));
        else
            story->now_ns += MS(100);
        tell_woken(story, APP, since_ns, cases[i].stack, cases[i].wait);
        tell_returned(story, APP);
        assert_string_equal(last_call(story)->explanation.main->reason->id, cases[i].reason);
        story_free(story);
    }
}

TEST(a_page_that_is_read_again_under_a_limit_is_a_refault)
{
    static const uint64_t offsets[] = {0, MIB, 0};

    for (int limited = 0; limited <= 1; limited++) {
        struct story *story = story_begin();

        TELL(story, 0, CGROUP, .text = {7, blob_of("/small")});
        TELL(story, APP, TASK, .task = {APP, 0, APP, APP, 7, .comm = "app"});
        tell_set(story, SETTING_CGROUP, 7, "memory.max", limited ? "1048576" : "max");
        for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
            struct block_event page = {
                1, 0, 4096, DISK, 0, OP_READ, CONTENT_DATA, .file = DATABASE, .offset = offsets[i]};
            bool is_refault = limited && i == 2;

            tell_entered(story, APP, CALL_PREAD, DATABASE);
            tell_queued(story, APP, page);
            tell_issued(story, page);

            uint64_t since_ns = story->now_ns;

            story->now_ns += MS(1);
            tell_completed(story, page);
            tell_woken(story, APP, since_ns, NULL, IO_WAIT);
            tell_returned(story, APP);
            assert_blamed(story, is_refault ? "memory.refault" : "device.io",
                          is_refault ? "cgroup /small" : "device sda");
            assert_int_equal(says(story, "under memory.max in /small"), is_refault);
        }
        story_free(story);
    }
}

TEST(only_a_known_user_thread_is_said_to_have_locked_a_page)
{
    static const struct {
        struct wait_event wait;
        bool is_lock;
    } cases[] = {
        {{.waker = RIVAL, .flags = WAIT_IO}, true},
        {{.waker = BYSTANDER, .flags = WAIT_IO}, false},
        {{.waker = RIVAL, .flags = WAIT_IO, .hint = WAIT_HINT_WRITEBACK}, false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_MSYNC, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, APP, since_ns, NULL, cases[i].wait);
        tell_returned(story, APP);
        assert_int_equal(last_call(story)->explanation.stage == STAGE_LOCK, cases[i].is_lock);
        story_free(story);
    }
}

TEST(a_page_let_go_just_after_its_holders_io_is_still_a_lock)
{
    for (int slept = 0; slept <= 1; slept++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_PREAD, DATABASE);

        uint64_t since_ns = story->now_ns;

        tell_served(story, RIVAL, write_of(1, 0, 8), MS(100));
        if (slept)
            tell_woken(story, RIVAL, since_ns, NULL, IO_WAIT);
        tell_woken(story, APP, since_ns, "folio_wait_bit;filemap_read",
                   (struct wait_event){.flags = WAIT_IO, .waker = RIVAL});
        tell_returned(story, APP);
        assert_blamed(story, slept ? "lock.page" : "device.io",
                      slept ? "process rival" : "device sda");
        story_free(story);
    }
}

TEST(a_starved_completion_thread_is_not_a_slow_device)
{
    for (int starved = 0; starved <= 1; starved++) {
        struct story *story = story_begin();
        struct block_event own = write_of(1, 0, 8);

        tell_served(story, APP, own, MS(10));
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, own);
        tell_issued(story, own);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        TELL(story, FLUSHER, WAIT,
             .wait = {MS(1), starved ? MS(99) : NS_PER_US, .occupant = RIVAL});
        tell_completed(story, own);
        tell_woken(story, APP, since_ns, NULL,
                   (struct wait_event){.waker = FLUSHER, .flags = WAIT_IO});
        tell_returned(story, APP);
        assert_blamed(story, starved ? "runqueue.completion" : "device.io",
                      starved ? "process rival" : "device sda");
        assert_int_equal(last_call(story)->explanation.stages[STAGE_DEVICE] / MS(1),
                         starved ? 10 : 100);
        story_free(story);
    }
}

TEST(time_after_the_io_is_its_workers_and_is_followed_where_that_was_recorded)
{
    for (int recorded = 0; recorded <= 1; recorded++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, write_of(1, 0, 8));
        tell_issued(story, write_of(1, 0, 8));

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(1);
        tell_completed(story, write_of(1, 0, 8));
        story->now_ns += MS(100);
        if (recorded)
            tell_woken(story, FLUSHER, since_ns, "wait_transaction_locked", (struct wait_event){0});
        tell_woken(story, APP, since_ns, NULL,
                   (struct wait_event){.waker = FLUSHER, .flags = WAIT_IO});
        tell_returned(story, APP);
        assert_blamed(story, recorded ? "journal.ext4_transaction" : "sleep.io_worker", NULL);
        story_free(story);
    }
}

TEST(only_who_had_a_lock_is_said_to_have_held_it)
{
    static const struct {
        uint32_t holder;
        const char *stack; /* of the holder's own wait; without one, that is for a CPU */
        const char *words;
    } cases[] = {
        {FLUSHER, NULL, "held by kworker/u4:0 (10), which was held up by bystander (300)."},
        {RIVAL, NULL, "held by rival (200)."},
        {RIVAL, "lookup_open", "held by bystander (300), with rival (200) waiting ahead."},
        {RIVAL, "xfs_buf_lock", "held by rival (200), which was held up by bystander (300)."},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();
        struct wait_event lock = {.waker = BYSTANDER, .hint = WAIT_HINT_LOCK};
        struct wait_event cpu = {.runnable_ns = MS(99), .occupant = BYSTANDER};

        tell_named(story, BYSTANDER, "bystander");
        tell_entered(story, APP, CALL_OPEN, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, cases[i].holder, since_ns, cases[i].stack, cases[i].stack ? lock : cpu);
        lock.waker = cases[i].holder;
        tell_woken(story, APP, since_ns, "lookup_open", lock);
        tell_returned(story, APP);
        assert_string_equal(last_call(story)->explanation.main->reason->id, "lock.directory");
        assert_true(says(story, cases[i].words));
        story_free(story);
    }
}

TEST(a_holder_that_wants_another_files_lock_is_no_waiter_for_this_one)
{
    for (int same_file = 0; same_file <= 1; same_file++) {
        struct story *story = story_begin();
        struct wait_event lock = {.waker = BYSTANDER, .hint = WAIT_HINT_FILE_LOCK};

        tell_named(story, BYSTANDER, "bystander");
        tell_entered(story, RIVAL, CALL_FLOCK, same_file ? DATABASE : DUMP);
        tell_entered(story, APP, CALL_FLOCK, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, RIVAL, since_ns, NULL, lock);
        lock.waker = RIVAL;
        tell_woken(story, APP, since_ns, NULL, lock);
        tell_returned(story, APP);
        assert_blamed(story, "lock.flock", "process bystander");
        assert_true(says(story, same_file ? "held by bystander (300), with rival (200) waiting"
                                          : "held by rival (200), which was held up by bystander"));
        story_free(story);
    }
}

TEST(a_holder_that_never_slept_is_told_with_its_call)
{
    for (int has_returned = 0; has_returned <= 1; has_returned++) {
        struct story *story = story_begin();

        tell_entered(story, RIVAL, CALL_IOCTL, DUMP);
        tell_entered(story, APP, CALL_PWRITE, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        if (has_returned) {
            tell_returned(story, RIVAL);
            tell_entered(story, RIVAL, CALL_CLOSE, DUMP);
            tell_returned(story, RIVAL);
        }
        tell_woken(story, APP, since_ns, "xfs_ilock",
                   (struct wait_event){.waker = RIVAL, .hint = WAIT_HINT_LOCK});
        tell_returned(story, APP);
        assert_blamed(story, "lock.inode", "process rival");
        assert_non_null(strstr(link_sentence(last_call(story)->explanation.main).text, "in ioctl"));
        assert_true(advises(story, "Have rival (200) do it at a quiet time"));
        story_free(story);
    }
}

TEST(reclaim_is_put_down_to_the_largest_process_of_a_recent_list)
{
    for (int is_stale = 0; is_stale <= 1; is_stale++) {
        struct story *story = story_begin();

        tell_named(story, BYSTANDER, "bystander");
        TELL(story, BYSTANDER, MEMORY_HELD, .counters.ios = 900 * MIB);
        story->now_ns += MS(1000);
        TELL(story, APP, MEMORY_HELD, .counters.ios = 100 * MIB);
        TELL(story, RIVAL, MEMORY_HELD, .counters.ios = 800 * MIB);
        TELL(story, BYSTANDER, MEMORY_HELD, .counters.ios = 200 * MIB);
        story->now_ns += is_stale ? MS(8000) : MS(500);
        tell_entered(story, APP, CALL_PREAD, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, APP, since_ns, "reclaim_throttle;try_to_free_pages",
                   (struct wait_event){0});
        tell_returned(story, APP);
        assert_blamed(story, "memory.reclaim", is_stale ? NULL : "process rival");
        assert_int_equal(says(story, "held the most memory, 800 MiB"), !is_stale);
        story_free(story);
    }
}

TEST(rarer_sleeps_are_named_or_give_their_waker)
{
    static const char *const cases[][3] = {
        {"autofs_wait;autofs_mount_wait", "unknown.sleep", "until rival (200) woke it"},
        {"synchronize_rcu_normal;expand_files;alloc_fd", "sleep.rcu", "table of descriptors"},
        {"reserve_bytes;btrfs_block_rsv_add", "journal.btrfs_space", "reserved space"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_OPEN, DATABASE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(100);
        tell_woken(story, APP, since_ns, cases[i][0], (struct wait_event){.waker = RIVAL});
        tell_returned(story, APP);
        assert_blamed(story, cases[i][1], NULL);
        assert_true(says(story, cases[i][2]));
        story_free(story);
    }
}

TEST(a_workers_sleep_for_one_request_is_not_the_next_ones_own)
{
    struct story *story = story_begin();

    for (uint64_t request = 1; request <= 2; request++)
        TELL(story, APP, CALL_ENTER,
             .call = {request == 1 ? DUMP : DATABASE, request, .call = CALL_FSYNC,
                      .api = API_IO_URING});
    for (uint64_t request = 1; request <= 2; request++) {
        TELL(story, BYSTANDER, CALL_WORKER, .call.request = request);

        uint64_t since_ns = story->now_ns;

        tell_served(story, BYSTANDER, write_of(1, 0, 8), request == 1 ? MS(100) : MS(10));
        tell_woken(story, BYSTANDER, since_ns, NULL, IO_WAIT);
        TELL(story, APP, CALL_EXIT, .call.request = request);
        assert_blamed(story, request == 1 ? "device.io" : "sleep.uring_turn", "device sda");
    }
    assert_int_equal(last_call(story)->explanation.stages[STAGE_DEVICE] / MS(1), 10);
    story_free(story);
}

TEST(time_before_a_worker_is_seen_is_not_time_on_a_cpu)
{
    struct story *story = story_begin();

    tell_named(story, BYSTANDER, "iou-wrk-100");
    tell_woken(story, BYSTANDER, story->now_ns, NULL, (struct wait_event){0});
    TELL(story, APP, CALL_ENTER, .call = {DATABASE, 1, .call = CALL_PWRITE, .api = API_IO_URING});
    story->now_ns += MS(100);
    TELL(story, BYSTANDER, CALL_WORKER, .call.request = 1);
    TELL(story, APP, CALL_EXIT, .call.request = 1);
    assert_blamed(story, "unknown.between_ios", NULL);
    story_free(story);
}

TEST(every_sizeable_wait_is_followed)
{
    struct story *story = story_begin();
    uint64_t since_ns;

    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    since_ns = story->now_ns;
    tell_served(story, RIVAL, write_of(2, 0, 8), MS(30));
    tell_woken(story, RIVAL, since_ns, NULL, IO_WAIT);
    tell_woken(story, APP, since_ns, "ext4_file_write_iter",
               (struct wait_event){.waker = RIVAL, .hint = WAIT_HINT_LOCK});
    since_ns = story->now_ns;
    tell_served(story, APP, write_of(1, 0, 8), MS(70));
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    assert_blamed(story, "device.io", "device sda");

    cause_totals totals = explanation_totals(&last_call(story)->explanation, true);
    const struct cause *second = totals.items[1].largest;

    assert_string_equal(second->reason->id, "lock.inode");
    assert_string_equal(culprit_name(&second->culprit), "rival");
    assert_string_equal(second->next->reason->id, "device.io");
    vec_free(&totals);
    story_free(story);
}

TEST(only_the_page_cache_shares_a_read)
{
    for (int direct = 0; direct <= 1; direct++) {
        struct story *story = story_begin();
        struct block_event others = {
            1, 0, 4096, DISK, direct ? BLOCK_DIRECT : 0, OP_READ, CONTENT_DATA, .file = DATABASE};

        TELL(story, APP, CALL_ENTER,
             .call = {DATABASE, .bytes = 4096, .call = CALL_PREAD,
                      .flags = direct ? CALL_DIRECT : 0});

        uint64_t since_ns = story->now_ns;

        tell_served(story, RIVAL, others, MS(100));
        tell_woken(story, APP, since_ns, NULL,
                   (struct wait_event){.flags = WAIT_IO, .waker_cpu = 1});
        tell_returned(story, APP);
        assert_blamed(story, direct ? "unknown.io_wait" : "device.io",
                      direct ? NULL : "device sda");
        story_free(story);
    }
}

/* The peer's own calls are not recorded, so no storage call is open. */
TEST(bios_are_kept_for_a_wait_on_a_peer_alone)
{
    struct story *story = story_begin();

    TELL(story, APP, IPC_ENTER,
         .ipc = {.object = 1, .id = 1, .call = CALL_READ, .channel = CHANNEL_PIPE});

    uint64_t since_ns = story->now_ns;

    tell_served(story, RIVAL, write_of(1, 0, 8), MS(100));
    tell_woken(story, RIVAL, since_ns, NULL, IO_WAIT);
    TELL(story, APP, WAIT, .wait = {story->now_ns - since_ns, .waker = RIVAL});
    TELL(story, APP, IPC_EXIT, .ipc = {.result = 1});
    assert_string_equal(link_at(&last_call(story)->explanation, 0)->reason->id, "device.io");
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_whose_bio_had_to_be_dropped_says_so),
        cmocka_unit_test(a_stack_matches_by_whole_names_and_yields_to_a_bio),
        cmocka_unit_test(a_page_that_is_read_again_under_a_limit_is_a_refault),
        cmocka_unit_test(only_a_known_user_thread_is_said_to_have_locked_a_page),
        cmocka_unit_test(a_page_let_go_just_after_its_holders_io_is_still_a_lock),
        cmocka_unit_test(a_starved_completion_thread_is_not_a_slow_device),
        cmocka_unit_test(time_after_the_io_is_its_workers_and_is_followed_where_that_was_recorded),
        cmocka_unit_test(only_who_had_a_lock_is_said_to_have_held_it),
        cmocka_unit_test(a_holder_that_wants_another_files_lock_is_no_waiter_for_this_one),
        cmocka_unit_test(a_holder_that_never_slept_is_told_with_its_call),
        cmocka_unit_test(reclaim_is_put_down_to_the_largest_process_of_a_recent_list),
        cmocka_unit_test(rarer_sleeps_are_named_or_give_their_waker),
        cmocka_unit_test(a_workers_sleep_for_one_request_is_not_the_next_ones_own),
        cmocka_unit_test(time_before_a_worker_is_seen_is_not_time_on_a_cpu),
        cmocka_unit_test(every_sizeable_wait_is_followed),
        cmocka_unit_test(only_the_page_cache_shares_a_read),
        cmocka_unit_test(bios_are_kept_for_a_wait_on_a_peer_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
