#include <errno.h>

#include "stats/calls/slowest.h"
#include "story.h"
#include "unit.h"

enum {
    CLIENT = APP,
    SERVER = RIVAL,
    PROXY = 300
};

/* Returns when it fell asleep. */
static uint64_t tell_blocked(struct story *story, uint32_t thread, struct ipc_event entry)
{
    TELL(story, thread, IPC_ENTER, .ipc = entry);
    return story->now_ns;
}

static void tell_answered(struct story *story, uint32_t thread, uint64_t since_ns, uint32_t waker,
                          int64_t result)
{
    TELL(
        story, thread, WAIT,
        .wait = {story->now_ns - since_ns, .waker = waker, .flags = waker ? 0 : WAIT_BY_INTERRUPT});
    TELL(story, thread, IPC_EXIT, .ipc = {.result = result});
}

static struct ipc_event read_of(enum ipc_channel channel, uint64_t object, uint64_t id)
{
    return (struct ipc_event){object, id, .call = CALL_READ, .channel = (uint8_t)channel};
}

static void tell_sent(struct story *story, uint32_t thread, struct ipc_event entry)
{
    entry.call = CALL_WRITE;
    entry.flags |= IPC_SENDS;
    TELL(story, thread, IPC_ENTER, .ipc = entry);
    TELL(story, thread, IPC_EXIT, .ipc = {.result = 1});
}

/* Unless it `ends`, a snapshot shows it asleep. */
static void tell_slow_sync(struct story *story, uint32_t thread, bool ends)
{
    struct block_event bio = write_of(1, 0, 8);

    tell_entered(story, thread, CALL_FSYNC, DATABASE);
    tell_queued(story, thread, bio);
    tell_issued(story, bio);

    uint64_t since_ns = story->now_ns;

    story->now_ns += MS(100);
    if (ends)
        tell_completed(story, bio);
    tell_woken(
        story, thread, since_ns, NULL,
        (struct wait_event){.flags = WAIT_IO | (ends ? WAIT_BY_INTERRUPT : WAIT_UNFINISHED)});
    if (ends)
        tell_returned(story, thread);
}

static const struct seen_call *seen_of(const struct story *story, uint32_t thread)
{
    vec_for_each (seen, &story->calls)
        if (seen->call->on_channel && seen->call->thread->tid == thread)
            return seen;
    fail();
    return NULL;
}

static const struct explanation *explanation_of(const struct story *story, uint32_t thread)
{
    return &seen_of(story, thread)->explanation;
}

static bool ends_in_storage(const struct story *story, uint32_t thread)
{
    return explanation_ends_in_storage(explanation_of(story, thread), seen_of(story, thread)->call);
}

TEST(a_chain_goes_through_a_proxy_to_the_disk)
{
    struct story *story = story_begin();

    tell_named(story, PROXY, "proxy");

    uint64_t client_ns = tell_blocked(story, CLIENT, read_of(CHANNEL_PIPE, 1, 1));
    uint64_t proxy_ns = tell_blocked(story, PROXY, (struct ipc_event){.call = CALL_EPOLL_WAIT});

    tell_slow_sync(story, SERVER, true);
    tell_answered(story, PROXY, proxy_ns, SERVER, 1);
    tell_answered(story, CLIENT, client_ns, PROXY, 1);

    const struct explanation *explanation = explanation_of(story, CLIENT);

    assert_int_equal(explanation->stage, STAGE_PEER);
    assert_true(ends_in_storage(story, CLIENT) && !explanation_has_cycle(explanation) &&
                !explanation->inferred);
    assert_string_equal(culprit_name(&explanation->main->culprit), "rival");
    assert_int_equal(chain_length(explanation), 2);
    assert_int_equal(link_at(explanation, 0)->call_type, CALL_EPOLL_WAIT);
    assert_int_equal(link_at(explanation, 1)->call_type, CALL_FSYNC);
    assert_int_equal(link_at(explanation, 1)->reason->stage, STAGE_DEVICE);
    assert_string_equal(seen_of(story, CLIENT)->verdict.text,
                        "It waited 100.0 ms on a pipe for proxy (300), and through it for rival "
                        "(200), which, in fsync of /data/db, waited 100.0 ms for sda to serve a "
                        "write of 4 KiB, while the device finished nothing else.");
    story_free(story);
}

TEST(a_chain_goes_on_through_the_servers_commit)
{
    struct story *story = story_begin();
    struct block_event commit = write_of(1, 0, 8);
    uint64_t since_ns = tell_blocked(story, CLIENT, read_of(CHANNEL_UNIX_SOCKET, 1, 1));

    tell_entered(story, SERVER, CALL_FSYNC, DATABASE);
    commit.content = CONTENT_JOURNAL;
    tell_queued(story, JBD2, commit);
    tell_issued(story, commit);

    uint64_t commit_ns = story->now_ns;

    story->now_ns += MS(100);
    tell_completed(story, commit);
    tell_woken(story, JBD2, commit_ns, NULL, (struct wait_event){.flags = WAIT_IO});
    tell_woken(story, SERVER, commit_ns, "jbd2_log_wait_commit",
               (struct wait_event){.waker = JBD2});
    tell_returned(story, SERVER);
    tell_answered(story, CLIENT, since_ns, SERVER, 1);

    const struct explanation *explanation = explanation_of(story, CLIENT);

    assert_true(ends_in_storage(story, CLIENT));
    assert_int_equal(chain_length(explanation), 2);
    assert_int_equal(link_at(explanation, 0)->reason->stage, STAGE_JOURNAL);
    assert_int_equal(link_at(explanation, 1)->thread->tid, JBD2);
    assert_int_equal(link_at(explanation, 1)->reason->stage, STAGE_DEVICE);
    story_free(story);
}

TEST(only_a_wait_that_ends_in_storage_is_listed)
{
    for (int syncs = 0; syncs <= 1; syncs++) {
        struct story *story = story_begin();
        const int client = CLIENT;
        struct selection *selection = selection_new(
            story->model, &(struct selection_options){.tasks = {.pids = &client, .pid_count = 1}});
        struct slowest *slowest =
            slowest_new(story->model, &(struct slowest_options){selection, 10, .with_peers = true});
        uint64_t since_ns = tell_blocked(story, CLIENT, read_of(CHANNEL_PIPE, 1, 1));
        size_t count;

        tell_slow_sync(story, SERVER, true);
        story->now_ns += syncs ? 0 : MS(500);
        tell_answered(story, CLIENT, since_ns, SERVER, 1);
        slowest_calls(slowest, &count);
        assert_int_equal(count, syncs);
        slowest_free(slowest);
        selection_free(selection);
        story_free(story);
    }
}

TEST(a_pending_reader_counts_only_while_its_peer_is_stuck)
{
    for (int stuck = 0; stuck <= 1; stuck++) {
        struct story *story = story_begin();

        tell_sent(story, SERVER, read_of(CHANNEL_UNIX_SOCKET, 1, 2));
        tell_blocked(story, CLIENT, read_of(CHANNEL_UNIX_SOCKET, 1, 1));
        tell_slow_sync(story, SERVER, !stuck);
        story_finish(story);
        assert_int_equal(explanation_of(story, CLIENT)->stage, STAGE_PEER);
        assert_true(explanation_of(story, CLIENT)->inferred);
        assert_int_equal(ends_in_storage(story, CLIENT), stuck);
        story_free(story);
    }
}

TEST(the_sender_of_a_signal_is_not_the_peer)
{
    struct story *story = story_begin();
    uint64_t since_ns = tell_blocked(story, CLIENT, read_of(CHANNEL_PIPE, 1, 1));

    tell_slow_sync(story, SERVER, true);
    tell_answered(story, CLIENT, since_ns, SERVER, -EINTR);
    assert_int_equal(explanation_of(story, CLIENT)->stage, STAGE_SLEEP);
    assert_int_equal(chain_length(explanation_of(story, CLIENT)), 0);
    story_free(story);
}

TEST(a_wake_up_from_the_network_has_a_peer_only_within_a_local_send)
{
    for (int local = 0; local <= 1; local++) {
        struct story *story = story_begin();
        uint64_t since_ns = tell_blocked(story, CLIENT, read_of(CHANNEL_SOCKET, 1, 1));

        tell_slow_sync(story, SERVER, true);
        TELL(story, SERVER, IPC_ENTER,
             .ipc = {1, 2, .call = CALL_SEND, .channel = CHANNEL_SOCKET,
                     .flags = IPC_SENDS | (local ? IPC_LOCAL : 0)});
        tell_answered(story, CLIENT, since_ns, 0, 1);
        assert_int_equal(explanation_of(story, CLIENT)->stage, local ? STAGE_PEER : STAGE_SLEEP);
        assert_int_equal(explanation_of(story, CLIENT)->inferred, local);
        story_free(story);
    }
}

TEST(a_cycle_of_locks_is_one_for_its_members_and_for_who_waits_on_them)
{
    struct story *story = story_begin();
    const uint32_t waits[][2] = {{CLIENT, PROXY}, {PROXY, SERVER}, {SERVER, PROXY}};

    tell_named(story, PROXY, "proxy");
    for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
        tell_blocked(story, waits[i][0],
                     (struct ipc_event){waits[i][1], .holder = waits[i][1], .call = CALL_FUTEX,
                                        .channel = CHANNEL_FUTEX});
    story->now_ns += MS(100);
    story_finish(story);
    for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
        assert_true(explanation_has_cycle(explanation_of(story, waits[i][0])));
    assert_int_equal(chain_length(explanation_of(story, PROXY)), 1);
    assert_non_null(strstr(seen_of(story, CLIENT)->verdict.text,
                           "cycle: proxy (300) -> rival (200) -> proxy (300)."));
    story_free(story);
}

TEST(two_readers_are_a_cycle_only_if_each_is_the_one_that_writes)
{
    for (int wrote = 0; wrote <= 1; wrote++) {
        struct story *story = story_begin();

        for (uint32_t thread = CLIENT; thread <= SERVER; thread += SERVER - CLIENT)
            if (wrote)
                tell_sent(story, thread, read_of(CHANNEL_UNIX_SOCKET, 1, thread));
        tell_blocked(story, CLIENT, read_of(CHANNEL_UNIX_SOCKET, 1, CLIENT));
        tell_blocked(story, SERVER, read_of(CHANNEL_UNIX_SOCKET, 1, SERVER));
        story->now_ns += MS(100);
        story_finish(story);
        assert_int_equal(explanation_has_cycle(explanation_of(story, CLIENT)), wrote);
        story_free(story);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_goes_through_a_proxy_to_the_disk),
        cmocka_unit_test(a_chain_goes_on_through_the_servers_commit),
        cmocka_unit_test(only_a_wait_that_ends_in_storage_is_listed),
        cmocka_unit_test(a_pending_reader_counts_only_while_its_peer_is_stuck),
        cmocka_unit_test(the_sender_of_a_signal_is_not_the_peer),
        cmocka_unit_test(a_wake_up_from_the_network_has_a_peer_only_within_a_local_send),
        cmocka_unit_test(a_cycle_of_locks_is_one_for_its_members_and_for_who_waits_on_them),
        cmocka_unit_test(two_readers_are_a_cycle_only_if_each_is_the_one_that_writes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
