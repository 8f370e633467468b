#include "unit.h"

#include <errno.h>
#include <stdio.h>

#include "base/units.h"
#include "event/schema.h"
#include "stats/trigger.h"

#define SLOW_NS (100 * NS_PER_MS)
#define DISK DEVICE_NUMBER(253, 0)

struct watch {
    struct trigger *trigger;
    unsigned fired;
    char reason[160];
};

static void on_fire(void *context, uint64_t time_ns UNUSED, const char *reason)
{
    struct watch *watch = context;

    watch->fired++;
    snprintf(watch->reason, sizeof(watch->reason), "%s", reason);
}

static void feed(struct watch *watch, struct event event)
{
    trigger_feed(watch->trigger, &(struct event_batch){&event, 1});
}

static void start(struct watch *watch, uint64_t slow_ns)
{
    const struct trace_info info = {.layers = LAYERS_STORAGE, .actions = ACTIONS_DEFAULT};
    struct event device = {.kind = EVENT_DEVICE, .device.device = DISK};

    *watch = (struct watch){trigger_new(&info, &(struct trigger_options){slow_ns, watch, on_fire})};
    device.device.flags = DEVICE_BIO_BASED;
    device.device.name = blob_of("dm-0");
    feed(watch, device);
}

static void call(struct watch *watch, enum event_kind kind, uint64_t time_ns, uint32_t thread)
{
    feed(watch,
         (struct event){time_ns, thread, kind, .call.call = CALL_FSYNC, .call.file = thread});
}

static void bio(struct watch *watch, enum event_kind kind, uint64_t time_ns, int error)
{
    feed(watch,
         (struct event){
             time_ns, .kind = kind,
             .block = {.bio = 1, .device = DISK, .bytes = 512, .op = OP_WRITE, .error = error}});
}

TEST(a_call_fires_from_the_threshold_on)
{
    struct watch watch;

    start(&watch, SLOW_NS);
    call(&watch, EVENT_CALL_ENTER, 0, 1);
    call(&watch, EVENT_CALL_ENTER, 0, 2);
    call(&watch, EVENT_CALL_EXIT, SLOW_NS - 1, 1);
    assert_int_equal(watch.fired, 0);
    call(&watch, EVENT_CALL_EXIT, SLOW_NS, 2);
    assert_int_equal(watch.fired, 1);
    assert_non_null(strstr(watch.reason, "fsync"));
    trigger_free(watch.trigger);
}

TEST(a_hanging_io_fires_once_and_again_at_its_end)
{
    struct watch watch;

    start(&watch, SLOW_NS);
    bio(&watch, EVENT_BLOCK_QUEUE, 10, 0);
    trigger_check_open(watch.trigger, SLOW_NS);
    assert_int_equal(watch.fired, 0);
    trigger_check_open(watch.trigger, 2 * SLOW_NS);
    trigger_check_open(watch.trigger, 3 * SLOW_NS);
    assert_int_equal(watch.fired, 1);
    assert_non_null(strstr(watch.reason, "a write on dm-0 had not ended"));
    bio(&watch, EVENT_BLOCK_BIO_COMPLETE, 4 * SLOW_NS, 0);
    assert_int_equal(watch.fired, 2);
    trigger_free(watch.trigger);
}

TEST(a_call_whose_exit_may_be_lost_fires_only_once_its_thread_is_seen_blocked)
{
    struct event skip = {20, .kind = EVENT_LOST,
                         .lost = {1, SLOW_NS / 2, LOSS_PROBE_SKIPPED, blob_of("sys_exit")}};
    struct event blocked = {3 * SLOW_NS, 1, EVENT_WAIT, .wait.asleep_ns = 3 * SLOW_NS - 30};
    struct watch watch;

    start(&watch, SLOW_NS);
    call(&watch, EVENT_CALL_ENTER, 10, 1);
    call(&watch, EVENT_CALL_ENTER, 10, 2);
    feed(&watch, skip);
    trigger_check_open(watch.trigger, 2 * SLOW_NS);
    assert_int_equal(watch.fired, 0);
    blocked.wait.flags = WAIT_UNINTERRUPTIBLE | WAIT_UNFINISHED;
    feed(&watch, blocked);
    trigger_check_open(watch.trigger, 4 * SLOW_NS);
    trigger_check_open(watch.trigger, 5 * SLOW_NS);
    assert_int_equal(watch.fired, 1);
    trigger_free(watch.trigger);
}

TEST(real_errors_fire_without_a_threshold)
{
    struct watch watch;

    start(&watch, 0);
    bio(&watch, EVENT_BLOCK_BIO_COMPLETE, 1, -EOPNOTSUPP);
    bio(&watch, EVENT_BLOCK_BIO_COMPLETE, 2, -EAGAIN);
    assert_int_equal(watch.fired, 0);
    bio(&watch, EVENT_BLOCK_BIO_COMPLETE, 3, -EIO);
    assert_int_equal(watch.fired, 1);
    assert_non_null(strstr(watch.reason, "253:0 failed"));
    trigger_free(watch.trigger);
}

/* Enough new threads and files to recycle names many times, each time with a call open. */
TEST(no_slow_call_is_missed_in_a_storm_of_threads_and_files)
{
    enum {
        STEPS = 100000,
        STEP_NS = SLOW_NS / 100,
        SLOW_STEPS = 200,
    };
    struct watch watch;
    unsigned noticed = 0;

    start(&watch, SLOW_NS);
    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t time_ns = step * STEP_NS;

        if (step % SLOW_STEPS == 0) {
            watch.fired = 0;
            call(&watch, EVENT_CALL_ENTER, time_ns, 1);
        }
        call(&watch, EVENT_CALL_ENTER, time_ns, (uint32_t)step + 2);
        call(&watch, EVENT_CALL_EXIT, time_ns, (uint32_t)step + 2);
        trigger_check_open(watch.trigger, time_ns);
        if (step % SLOW_STEPS == SLOW_STEPS - 1) {
            noticed += watch.fired > 0;
            call(&watch, EVENT_CALL_EXIT, time_ns, 1);
        }
    }
    assert_int_equal(noticed, STEPS / SLOW_STEPS);
    bio(&watch, EVENT_BLOCK_QUEUE, (uint64_t)STEPS * STEP_NS, 0);
    bio(&watch, EVENT_BLOCK_BIO_COMPLETE, (uint64_t)STEPS * STEP_NS + SLOW_NS, 0);
    assert_non_null(strstr(watch.reason, "dm-0"));
    trigger_free(watch.trigger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_fires_from_the_threshold_on),
        cmocka_unit_test(a_hanging_io_fires_once_and_again_at_its_end),
        cmocka_unit_test(a_call_whose_exit_may_be_lost_fires_only_once_its_thread_is_seen_blocked),
        cmocka_unit_test(real_errors_fire_without_a_threshold),
        cmocka_unit_test(no_slow_call_is_missed_in_a_storm_of_threads_and_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
