/* Stalls that look alike. The guest tests plant the real ones; these are their near misses. */
#include "story.h"
#include "unit.h"

enum {
    NFS = DEVICE_NUMBER(0, 50),
    REMOTE_FILE = 3,
    NFSD = 12,
};

static void assert_answer(struct story *story, const char *reason, const char *culprit)
{
    const struct cause *main = story->calls.items[story->calls.count - 1].explanation.main;

    assert_string_equal(main->reason->id, reason);
    assert_string_equal(culprit_name(&main->culprit), culprit);
    story_free(story);
}

static struct block_event mapped_write(uint64_t bio)
{
    struct block_event top = write_of(bio, 8 * bio, 8);

    top.device = MAPPER;
    return top;
}

static struct block_event pass_on(struct story *story, uint32_t thread, struct block_event top)
{
    struct block_event lower = write_of(top.bio + 100, top.sector, 8);

    TELL(story, 0, BLOCK_ANCESTORS, .links = {lower.bio, {top.bio}});
    tell_queued(story, thread, lower);
    tell_issued(story, lower);
    return lower;
}

enum beneath {
    NOTHING,
    KERNEL_WRITE, /* which no bio of the device led to */
    OTHER_WRITE,  /* of the same device */
};

/* A write is inside a dm target for 200 ms, after which a worker passes it on. */
static struct story *tell_held_write(const char *target, enum beneath beneath)
{
    struct story *story = story_begin();
    struct block_event own = mapped_write(1);
    struct block_event other = write_of(2, 4096, 128);

    tell_set(story, SETTING_DEVICE, MAPPER, "targets", target);
    tell_entered(story, APP, CALL_PWRITE, DATABASE);
    tell_queued(story, APP, own);

    uint64_t since_ns = story->now_ns;

    if (beneath == KERNEL_WRITE) {
        tell_queued(story, FLUSHER, other);
        tell_issued(story, other);
    } else if (beneath == OTHER_WRITE) {
        tell_queued(story, RIVAL, mapped_write(2));
        other = pass_on(story, RIVAL, mapped_write(2));
    }
    story->now_ns += MS(200);
    if (beneath != NOTHING)
        tell_completed(story, other);
    tell_completed(story, pass_on(story, FLUSHER, own));
    TELL(story, 0, BLOCK_BIO_COMPLETE, .block = own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    return story;
}

TEST(a_held_write_is_told_by_the_target_and_by_what_ran_beneath)
{
    static const struct {
        const char *target;
        enum beneath beneath;
        const char *reason;
        const char *culprit;
    } cases[] = {
        {"thin", NOTHING, "stacking.pool_full", "dm-0"},
        {"thin", KERNEL_WRITE, "device.thin_provision", "sda"},
        {"thin", OTHER_WRITE, "stacking.dm", "dm-0"},
        {"snapshot", KERNEL_WRITE, "device.snapshot_copy", "sda"},
        {"multipath", NOTHING, "stacking.no_path", "dm-0"},
        {"multipath", OTHER_WRITE, "stacking.dm", "dm-0"},
        {"crypt", KERNEL_WRITE, "stacking.crypt", "dm-0"},
        {"linear,striped", KERNEL_WRITE, "stacking.suspended", "dm-0"},
        {"linear,delay", KERNEL_WRITE, "stacking.dm", "dm-0"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_answer(tell_held_write(cases[i].target, cases[i].beneath), cases[i].reason,
                      cases[i].culprit);
}

TEST(a_long_hold_in_md_is_the_syncs_only_while_one_runs)
{
    for (int reshapes = 0; reshapes <= 1; reshapes++) {
        struct story *story = story_begin();

        TELL(story, 0, DEVICE,
             .device = {MAPPER, .sectors = 1 << 30, .flags = DEVICE_MD | DEVICE_BIO_BASED,
                        .name = blob_of("md0")});
        tell_set(story, SETTING_DEVICE, MAPPER, "sync_action", reshapes ? "reshape" : "idle");
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, mapped_write(1));

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(200);
        tell_completed(story, pass_on(story, APP, mapped_write(1)));
        TELL(story, 0, BLOCK_BIO_COMPLETE, .block = mapped_write(1));
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_answer(story, reshapes ? "stacking.md_sync" : "stacking.md", "md0");
    }
}

TEST(only_a_suspension_that_covers_the_wait_names_anyone)
{
    enum moment {
        NEVER,
        LONG_BEFORE,
        BEFORE,
        DURING
    };
    static const struct {
        const char *target;
        const char *name;
        enum moment suspend;
        enum moment resume;
        const char *reason;
        const char *culprit;
    } cases[] = {
        {"crypt", "data", BEFORE, DURING, "stacking.suspended", "rival"},
        {"crypt", "", LONG_BEFORE, DURING, "stacking.suspended", "rival"},
        {"crypt", "data2", BEFORE, DURING, "stacking.crypt", "dm-0"},
        {"crypt", "data", LONG_BEFORE, BEFORE, "stacking.crypt", "dm-0"},
        {"crypt", "data", BEFORE, NEVER, "stacking.crypt", "dm-0"}, /* it was refused */
        {"linear", "data", NEVER, BEFORE, "stacking.suspended", "rival"},
        {"linear", "data", NEVER, LONG_BEFORE, "stacking.suspended", "dm-0"},
        {"linear", "data", NEVER, DURING, "stacking.suspended", "dm-0"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();
        struct device_event request = {*cases[i].name ? 0 : MAPPER, .name = blob_of(cases[i].name)};
        uint64_t since_ns = 0;

        TELL(story, 0, DEVICE_ALIAS, .device = {MAPPER, .name = blob_of("data")});
        tell_set(story, SETTING_DEVICE, MAPPER, "targets", cases[i].target);
        for (enum moment now = LONG_BEFORE; now <= DURING; now++) {
            if (now == DURING) {
                tell_entered(story, APP, CALL_PWRITE, DATABASE);
                tell_queued(story, APP, mapped_write(1));
                since_ns = story->now_ns;
            }
            story->now_ns += MS(2000);
            if (cases[i].suspend == now)
                TELL(story, RIVAL, DM_SUSPEND, .device = request);
            if (cases[i].resume == now)
                TELL(story, RIVAL, DM_RESUME, .device = request);
        }
        tell_completed(story, pass_on(story, FLUSHER, mapped_write(1)));
        TELL(story, 0, BLOCK_BIO_COMPLETE, .block = mapped_write(1));
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_answer(story, cases[i].reason, cases[i].culprit);
    }
}

static struct story *tell_read_beside(uint32_t rivals_sectors, const char *transport)
{
    struct story *story = story_begin();
    struct block_event own = write_of(1, 0, 16);
    struct block_event other = write_of(2, 4096, rivals_sectors);

    own.op = other.op = OP_READ;
    tell_set(story, SETTING_DEVICE, DISK, "transport", transport);
    tell_queued(story, RIVAL, other);
    tell_issued(story, other);
    tell_entered(story, APP, CALL_PREAD, DATABASE);
    tell_queued(story, APP, own);
    tell_issued(story, own);

    uint64_t since_ns = story->now_ns;

    story->now_ns += MS(200);
    tell_completed(story, other);
    story->now_ns += MS(200);
    tell_completed(story, own);
    tell_woken(story, APP, since_ns, NULL, IO_WAIT);
    tell_returned(story, APP);
    return story;
}

TEST(a_light_neighbour_does_not_explain_a_device_of_unknown_speed)
{
    assert_answer(tell_read_beside(128, "pcie"), "device.io", "sda");
    assert_answer(tell_read_beside(2048, "pcie"), "device.io", "rival");
}

TEST(the_network_is_suspected_only_where_there_is_one)
{
    for (int remote = 0; remote <= 1; remote++) {
        struct story *story = tell_read_beside(8, remote ? "tcp" : "pcie");
        struct sentence advice = cause_advice(story->calls.items[0].explanation.main);

        assert_non_null(strstr(advice.text, remote ? "over a network" : "SMART"));
        story_free(story);
    }
}

TEST(only_the_larger_device_of_a_cache_is_a_miss)
{
    for (int is_origin = 0; is_origin <= 1; is_origin++) {
        struct story *story = story_begin();

        TELL(story, 0, DEVICE, .device = {OTHER_DISK, .sectors = is_origin ? 1 << 20 : 1ULL << 40});
        tell_set(story, SETTING_DEVICE, MAPPER, "targets", "writecache");
        tell_entered(story, APP, CALL_PWRITE, DATABASE);
        tell_queued(story, APP, mapped_write(1));

        struct block_event lower = pass_on(story, APP, mapped_write(1));
        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(200);
        tell_completed(story, lower);
        TELL(story, 0, BLOCK_BIO_COMPLETE, .block = mapped_write(1));
        tell_woken(story, APP, since_ns, NULL, IO_WAIT);
        tell_returned(story, APP);
        assert_int_equal(strstr(story->calls.items[0].verdict.text, "missed the cache of dm-0") !=
                             NULL,
                         is_origin);
        assert_answer(story, "device.io", "sda");
    }
}

static void tell_nfs_mount(struct story *story)
{
    TELL(story, 0, MOUNT, .mount = {NFS, 0, "nfs4", blob_of("/home"), blob_of("/")});
    TELL(story, 0, FILE, .file = {REMOTE_FILE, 13, NFS, 0, blob_of("/home/notes")});
}

/* While the application waits for an NFS mount, this machine's nfsd waits for a disk. */
static struct story *tell_nfs_read(const char *options, const char *stack)
{
    struct story *story = story_begin();
    struct block_event bio = write_of(1, 0, 8);

    tell_named(story, NFSD, "nfsd");
    tell_nfs_mount(story);
    tell_set(story, SETTING_FILESYSTEM, NFS, "options", options);
    tell_entered(story, APP, CALL_PREAD, REMOTE_FILE);

    uint64_t since_ns = story->now_ns;

    tell_queued(story, NFSD, bio);
    tell_issued(story, bio);

    uint64_t served_ns = story->now_ns;

    story->now_ns += MS(100);
    tell_completed(story, bio);
    tell_woken(story, NFSD, served_ns, "submit_bio_wait;nfsd_commit;nfsd4_commit;nfsd", IO_WAIT);
    tell_woken(story, APP, since_ns, stack, (struct wait_event){.waker = FLUSHER});
    tell_returned(story, APP);
    return story;
}

TEST(nfsd_is_followed_only_if_the_mount_is_from_this_machine)
{
    const char *stack = "rpc_wait_bit_killable;__rpc_execute";

    assert_answer(tell_nfs_read("rw,addr=127.0.0.1", stack), "sleep.nfs", "sda");
    assert_answer(tell_nfs_read("rw,clientaddr=192.0.2.1,addr=192.0.2.1", stack), "sleep.nfs",
                  "sda");
    assert_answer(tell_nfs_read("rw,clientaddr=192.0.2.10,addr=192.0.2.1", stack), "sleep.nfs",
                  "/home");
    assert_answer(tell_nfs_read("rw,addr=192.0.2.1", NULL), "sleep.nfs", "/home");
}

TEST(a_wait_for_nfs_is_split_where_its_own_request_was_last_sent)
{
    static const struct {
        struct rpc_event rpc;
        uint32_t rivals_connection;
        const char *reason;
        const char *culprit;
    } cases[] = {
        {{MS(100), MS(10), 1, 1, APP}, 1, "sleep.nfs", "/home"},
        {{MS(100), MS(90), 1, 1, APP}, 1, "sleep.nfs_queue", "rival"},
        {{MS(101), MS(90), 1, 1, APP, APP}, 1, "sleep.nfs_queue", "rival"},
        {{MS(100), MS(90), 1, 1, APP}, 2, "sleep.nfs_queue", "/home"},
        {{MS(100), MS(90), 2, 1, APP}, 1, "sleep.nfs_resend", "/home"},
        {{MS(100), MS(90), 2, 1, RIVAL}, 1, "sleep.nfs", "/home"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_nfs_mount(story);
        story->now_ns += MS(10);
        tell_entered(story, APP, CALL_PREAD, REMOTE_FILE);

        uint64_t since_ns = story->now_ns;

        story->now_ns += MS(80);
        TELL(story, 0, RPC, .rpc = {MS(80), 0, 1, cases[i].rivals_connection, RIVAL});
        story->now_ns += MS(20);
        if (!cases[i].rpc.caller)
            TELL(story, 0, RPC, .rpc = cases[i].rpc);
        tell_woken(story, APP, since_ns, "rpc_wait_bit_killable", (struct wait_event){0});
        if (cases[i].rpc.caller)
            TELL(story, 0, RPC, .rpc = cases[i].rpc);
        tell_returned(story, APP);
        assert_answer(story, cases[i].reason, cases[i].culprit);
    }
}

/* The request is sent at once and answered after `total_ns`, as is any that stands before it. */
static struct story *tell_nfs_over(struct rpc_wire_event wire, uint32_t earlier_receiving_us)
{
    struct story *story = story_begin();

    tell_nfs_mount(story);
    story->now_ns += MS(10);
    tell_entered(story, APP, CALL_PREAD, REMOTE_FILE);

    uint64_t since_ns = story->now_ns;
    uint64_t earlier_ns = wire.total_ns - wire.receiving_us * NS_PER_US - MS(1);

    story->now_ns += earlier_ns;
    TELL(story, 0, RPC, .rpc = {earlier_ns, 0, 1, wire.connection, RIVAL});
    TELL(story, 0, RPC_WIRE,
         .rpc_wire = {earlier_ns, .receiving_us = earlier_receiving_us, .connection = 1});
    story->now_ns = since_ns + wire.total_ns;
    TELL(story, 0, RPC, .rpc = {wire.total_ns, 0, 1, wire.connection, APP});
    TELL(story, 0, RPC_WIRE, .rpc_wire = wire);
    tell_woken(story, APP, since_ns, "rpc_wait_bit_killable", (struct wait_event){0});
    tell_returned(story, APP);
    return story;
}

TEST(only_what_tcp_shows_is_put_down_to_the_network)
{
    static const struct {
        struct rpc_wire_event wire;
        uint32_t earlier_receiving_us;
        const char *reason;
    } cases[] = {
        {{MS(100), MS(90), MS(100), .connection = 1}, 0, "sleep.nfs_network"},
        {{MS(100), MS(20), MS(60), .connection = 1}, 0, "sleep.nfs"},
        /* The answer carried the ACK, so the latest round trip has the server's time in it. */
        {{MS(30), MS(1), MS(30), .connection = 1}, 0, "sleep.nfs"},
        {{MS(300), MS(1), MS(300), .connection = 1}, 0, "sleep.nfs_network"},
        {{MS(220), MS(1), MS(1), MS(210), .connection = 1}, 0, "sleep.nfs_network"},
        {{MS(900), MS(1), MS(1), MS(210), .connection = 1}, 0, "sleep.nfs"},
        {{MS(100), MS(1), MS(1), 0, 90000, .connection = 1}, 0, "sleep.nfs_network"},
        {{MS(100), MS(1), MS(1), 0, 10000, .connection = 1}, 80000, "sleep.nfs_network"},
        {{MS(100), MS(1), MS(1), 0, 10000, .connection = 1}, 100, "sleep.nfs"},
        {{MS(100), MS(1), MS(1), 0, 10000, .connection = 2}, 80000, "sleep.nfs"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_answer(tell_nfs_over(cases[i].wire, cases[i].earlier_receiving_us), cases[i].reason,
                      "/home");
}

TEST(memory_work_is_the_part_of_it_that_was_spent_on_a_cpu)
{
    static const struct {
        enum memory_work work;
        uint64_t asleep_ns;
        const char *reason;
    } cases[] = {
        {MEMORY_WORK_COMPACTION, 0, "memory.compaction"},
        {MEMORY_WORK_RECLAIM, MS(10), "memory.reclaim"},
        {MEMORY_WORK_CGROUP_RECLAIM, 0, "memory.shrink"},
        {MEMORY_WORK_COMPACTION, MS(60), "unknown.sleep"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct story *story = story_begin();

        tell_entered(story, APP, CALL_PREAD, DATABASE);
        story->now_ns += MS(10) + cases[i].asleep_ns;
        if (cases[i].asleep_ns)
            tell_woken(story, APP, story->now_ns - cases[i].asleep_ns, NULL,
                       (struct wait_event){.waker = RIVAL});
        story->now_ns += MS(80) - cases[i].asleep_ns;
        TELL(story, APP, MEMORY_WORK, .memory_work = {MS(80), cases[i].work});
        story->now_ns += MS(10);
        tell_returned(story, APP);
        story_finish(story);

        const struct explanation *explanation = &story->calls.items[0].explanation;

        assert_string_equal(explanation->main->reason->id, cases[i].reason);
        assert_in_range(explanation->stages[STAGE_MEMORY] + cases[i].asleep_ns, MS(80) - 5000,
                        MS(80) + 5000);
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_held_write_is_told_by_the_target_and_by_what_ran_beneath),
        cmocka_unit_test(a_long_hold_in_md_is_the_syncs_only_while_one_runs),
        cmocka_unit_test(only_a_suspension_that_covers_the_wait_names_anyone),
        cmocka_unit_test(a_wait_for_nfs_is_split_where_its_own_request_was_last_sent),
        cmocka_unit_test(only_what_tcp_shows_is_put_down_to_the_network),
        cmocka_unit_test(memory_work_is_the_part_of_it_that_was_spent_on_a_cpu),
        cmocka_unit_test(a_light_neighbour_does_not_explain_a_device_of_unknown_speed),
        cmocka_unit_test(the_network_is_suspected_only_where_there_is_one),
        cmocka_unit_test(only_the_larger_device_of_a_cache_is_a_miss),
        cmocka_unit_test(nfsd_is_followed_only_if_the_mount_is_from_this_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
