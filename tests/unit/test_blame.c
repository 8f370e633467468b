/* Whose fault a wait is, and what to try. */
#include "base/text.h"
#include "explain/reason_table.h"
#include "model/bio_facts.h"
#include "story.h"
#include "unit.h"

#define IO_WAIT ((struct wait_event){.flags = WAIT_IO | WAIT_BY_INTERRUPT})

enum {
    RESYNC = 12,
    SIBLING = 101,
    BYSTANDER = 300,
};

static const struct seen_call *last_call(const struct story *story)
{
    return &story->calls.items[story->calls.count - 1];
}

/* `culprit` is a kind and a name, or NULL. */
static void assert_blamed(const struct story *story, const char *reason, const char *culprit)
{
    const struct cause *main = last_call(story)->explanation.main;
    char found[64] = "";

    assert_string_equal(main->reason->id, reason);
    if (culprit_is_known(&main->culprit))
        append(found, "%s %s", culprit_kind(&main->culprit), culprit_name(&main->culprit));
    assert_string_equal(found, culprit ? culprit : "");
}

static bool says(const struct story *story, const char *words)
{
    return strstr(last_call(story)->verdict.text, words);
}

static bool advises(const struct story *story, const char *words)
{
    return strstr(cause_advice(last_call(story)->explanation.main).text, words);
}

static void tell_served(struct story *story, uint32_t thread, struct block_event bio, uint64_t ns)
{
    tell_queued(story, thread, bio);
    tell_issued(story, bio);
    story->now_ns += ns;
    tell_completed(story, bio);
}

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
        story->now_ns += is_stale ? MS(5000) : MS(500);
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

static void add_write_bytes(void *context, const struct owner_load *done)
{
    ((uint64_t *)context)[done->process->index] = done->load.write_bytes;
}

TEST(running_totals_equal_a_sum_over_the_ios)
{
    enum {
        OWNERS = 3,
        MOST_IOS = 20000
    };
    static uint8_t owner_of[MOST_IOS + 1];
    struct process owners[OWNERS] = {{0}, {1}, {2}};

    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        uint64_t count = seed % 2 ? 500 : MOST_IOS;
        struct load_log log = {0};

        for (uint64_t at = 1; at <= count; at++) {
            owner_of[at] = (uint8_t)random_below(&random, OWNERS);
            load_log_add(&log, &(struct owner_load){&owners[owner_of[at]], .load.write_bytes = 100},
                         at, 0);
        }
        for (int query = 0; query < 20; query++) {
            struct span span = {query ? random_below(&random, count) : 0, count};
            uint64_t wanted[OWNERS] = {0};
            uint64_t found[OWNERS] = {0};
            /* Merged readings blur the moments, but not the whole. */
            uint64_t slack = query && count == MOST_IOS ? count : 0;

            span.to_ns -= query ? random_below(&random, count - span.from_ns) : 0;
            for (uint64_t at = span.from_ns + 1; at <= span.to_ns; at++)
                wanted[owner_of[at]] += 100;
            load_log_visit(&log, span, span.from_ns, add_write_bytes, found);
            for (size_t i = 0; i < OWNERS; i++)
                assert_true(found[i] + slack >= wanted[i] && found[i] <= wanted[i] + slack);
        }
        load_log_free(&log);
    }
}

static void keep_path(void *context, const struct owner_load *done)
{
    *(const char **)context = done->path;
}

TEST(a_file_names_no_more_than_twice_its_own_bytes)
{
    struct load_log log = {0};
    const char *path = NULL;

    load_log_add(&log, &(struct owner_load){.path = "/a", .load = {1, .write_bytes = 4096}}, 1, 0);
    load_log_add(&log, &(struct owner_load){.load = {1, .write_bytes = 512}}, 2, 0);
    load_log_visit_totals(&log, keep_path, (void *)&path);
    assert_string_equal(path, "/a");
    load_log_add(&log, &(struct owner_load){.load = {1, .write_bytes = 4096}}, 3, 0);
    load_log_visit_totals(&log, keep_path, (void *)&path);
    assert_null(path);
    load_log_free(&log);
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
        cmocka_unit_test(no_amount_of_unrelated_io_changes_the_culprit),
        cmocka_unit_test(a_sleep_whose_bio_had_to_be_dropped_says_so),
        cmocka_unit_test(a_stack_matches_by_whole_names_and_yields_to_a_bio),
        cmocka_unit_test(a_kernel_job_is_a_rival_and_discards_are_not_reads),
        cmocka_unit_test(a_device_is_at_fault_only_when_slow_for_its_load),
        cmocka_unit_test(a_flush_belongs_to_whoever_filled_the_cache),
        cmocka_unit_test(advice_follows_the_settings_and_the_culprit),
        cmocka_unit_test(a_flush_that_is_as_slow_with_little_to_write_is_the_devices),
        cmocka_unit_test(a_few_small_writes_beside_a_flush_do_not_explain_it),
        cmocka_unit_test(no_limit_is_advised_for_what_a_commit_writes),
        cmocka_unit_test(writeback_that_a_sync_forces_is_told),
        cmocka_unit_test(a_page_that_is_read_again_under_a_limit_is_a_refault),
        cmocka_unit_test(only_a_known_user_thread_is_said_to_have_locked_a_page),
        cmocka_unit_test(a_starved_completion_thread_is_not_a_slow_device),
        cmocka_unit_test(time_after_the_io_is_its_workers_and_is_followed_where_that_was_recorded),
        cmocka_unit_test(only_who_had_a_lock_is_said_to_have_held_it),
        cmocka_unit_test(a_holder_that_never_slept_is_told_with_its_call),
        cmocka_unit_test(reclaim_is_put_down_to_the_largest_process_of_a_recent_list),
        cmocka_unit_test(rarer_sleeps_are_named_or_give_their_waker),
        cmocka_unit_test(every_sizeable_wait_is_followed),
        cmocka_unit_test(cpu_is_no_more_than_the_kernel_measured),
        cmocka_unit_test(only_the_page_cache_shares_a_read),
        cmocka_unit_test(bios_are_kept_for_a_wait_on_a_peer_alone),
        cmocka_unit_test(running_totals_equal_a_sum_over_the_ios),
        cmocka_unit_test(a_file_names_no_more_than_twice_its_own_bytes),
        cmocka_unit_test(segments_tile_any_mixture_of_sleeps_and_ios),
        cmocka_unit_test(the_short_path_agrees_with_the_full_walk),
        cmocka_unit_test(the_table_of_reasons_is_well_formed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
