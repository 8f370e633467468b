#include <errno.h>

#include "stats/calls/marks.h"
#include "stats/system/interrupts.h"
#include "story.h"
#include "unit.h"

struct machine {
    struct story *story;
    struct selection *selection;
    struct task_times times;
    struct interrupts interrupts;
    struct marks marks;
    VEC(struct mark *) seen_marks;
};

/* Moves the clock to a whole millisecond, so that sums come out round. */
#define AT(machine, ms, thread, kind, ...) \
    ((machine)->story->now_ns = MS(ms), TELL((machine)->story, thread, kind, __VA_ARGS__))

static void keep_mark(void *context, const struct mark *mark)
{
    struct machine *machine = context;
    size_t size = sizeof(*mark) + mark->name_size + 1;

    vec_push(&machine->seen_marks, memcpy(test_malloc(size), mark, size));
}

static void machine_begin(struct machine *machine, struct selection_options options)
{
    *machine = (struct machine){story_begin()};
    machine->selection = selection_new(machine->story->model, &options);

    struct scope scope = {machine->story->model, machine->selection};

    machine->marks = (struct marks){scope, NULL, keep_mark, machine};
    task_times_observe(&machine->times, scope);
    interrupts_observe(&machine->interrupts, scope);
    marks_observe(&machine->marks);
}

static void machine_finish(struct machine *machine, uint64_t ms)
{
    machine->story->now_ns = MS(ms);
    story_finish(machine->story);
    task_times_finish(&machine->times);
    interrupts_finish(&machine->interrupts);
    marks_finish(&machine->marks);
}

static void machine_free(struct machine *machine)
{
    vec_for_each (mark, &machine->seen_marks)
        test_free(*mark);
    vec_free(&machine->seen_marks);
    task_times_free(&machine->times);
    interrupts_free(&machine->interrupts);
    selection_free(machine->selection);
    story_free(machine->story);
}

static const struct task *task_of(const struct machine *machine, uint32_t thread)
{
    return machine->times.tasks.slots
        .items[model_find_thread(machine->story->model, thread)->index];
}

static void assert_times(const struct task *task, uint64_t cpu, uint64_t runqueue, uint64_t io_wait,
                         uint64_t sleep, uint64_t unknown)
{
    assert_int_equal(task->ns[STATE_CPU], MS(cpu));
    assert_int_equal(task->ns[STATE_RUNQUEUE], MS(runqueue));
    assert_int_equal(task->ns[STATE_IO_WAIT], MS(io_wait));
    assert_int_equal(task->ns[STATE_SLEEP], MS(sleep));
    assert_int_equal(task->ns[STATE_UNKNOWN], MS(unknown));
}

TEST(a_threads_time_is_split_and_clipped_to_the_window)
{
    for (int clipped = 0; clipped <= 1; clipped++) {
        struct machine m;

        machine_begin(&m, (struct selection_options){.from_ns = clipped ? MS(15) : 0,
                                                     .to_ns = clipped ? MS(45) : 0});
        AT(&m, 10, 0, SWITCH, .sched = {.next = APP});
        AT(&m, 20, APP, SWITCH, .sched = {.next = RIVAL, .state = RUN_RUNNABLE});
        AT(&m, 23, RIVAL, SWITCH, .sched = {.next = APP, .state = RUN_RUNNABLE});
        AT(&m, 30, APP, SWITCH, .sched = {.next = RIVAL, .state = RUN_ASLEEP});
        AT(&m, 50, RIVAL, WAKE, .sched = {.target = APP});
        AT(&m, 51, RIVAL, SWITCH, .sched = {.next = APP, .state = RUN_DEAD});
        AT(&m, 60, APP, SWITCH, .sched = {.state = RUN_UNINTERRUPTIBLE});
        machine_finish(&m, 100);

        const struct task *app = task_of(&m, APP);

        if (clipped) {
            assert_times(app, 12, 3, 0, 15, 0);
            assert_int_equal(app->switches, 2);
        } else {
            assert_times(app, 26, 4, 40, 20, 0);
            assert_times(task_of(&m, RIVAL), 24, 7, 0, 0, 0);
            assert_int_equal(app->runqueue.max_ns, MS(3));
            assert_int_equal(app->preemptions, 1);
        }
        assert_int_equal(app->waited_for->tid, RIVAL);
        assert_int_equal(m.times.cpus.items[0].busy_ns, MS(clipped ? 30 : 50));
        machine_free(&m);
    }
}

TEST(a_wake_up_may_overtake_the_switch_out)
{
    struct machine m;

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 10, 0, SWITCH, .sched = {.next = APP});
    AT(&m, 19, RIVAL, WAKE, .cpu = 1, .sched = {.target = APP});
    AT(&m, 20, APP, SWITCH, .sched = {.state = RUN_ASLEEP});
    AT(&m, 25, 0, SWITCH, .sched = {.next = APP});
    machine_finish(&m, 30);
    assert_times(task_of(&m, APP), 15, 5, 0, 0, 0);
    machine_free(&m);
}

TEST(a_thread_that_never_switches_is_counted_from_the_dump)
{
    struct machine m;

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 10, APP, THREAD_STATE, .sched = {.state = RUN_ON_CPU, .to_cpu = 1});
    AT(&m, 10, RIVAL, THREAD_STATE, .sched = {.state = RUN_ASLEEP});
    machine_finish(&m, 30);
    assert_times(task_of(&m, APP), 20, 0, 0, 0, 0);
    assert_int_equal(m.times.cpus.items[1].busy_ns, MS(20));
    assert_false(task_was_active(task_of(&m, RIVAL)));
    machine_free(&m);
}

TEST(time_from_a_gap_to_the_next_switch_is_unknown)
{
    struct machine m;

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 10, 0, SWITCH, .sched = {.next = APP});
    AT(&m, 11, APP, SYSCALL_ENTER, .syscall = {.syscall = SYSCALL_read});
    AT(&m, 20, 0, LOST, .lost = {9, MS(5), LOSS_RING_FULL});
    AT(&m, 40, 0, SWITCH, .sched = {.next = APP});
    AT(&m, 41, APP, SYSCALL_EXIT, .syscall = {.syscall = SYSCALL_read});
    machine_finish(&m, 50);
    assert_times(task_of(&m, APP), 20, 0, 0, 0, 20);
    assert_int_equal(task_of(&m, APP)->syscalls.items[0].returned.count, 0);
    machine_free(&m);
}

TEST(syscalls_are_summed_by_name_the_longest_first)
{
    struct machine m;

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 1, APP, SYSCALL_EXIT, .syscall = {.syscall = SYSCALL_poll});
    for (uint64_t ms = 10; ms <= 20; ms += 10) {
        AT(&m, ms, APP, SYSCALL_ENTER, .syscall = {.syscall = SYSCALL_read});
        AT(&m, ms + 1, APP, SYSCALL_EXIT, .syscall = {ms == 10 ? -EAGAIN : 1});
    }
    AT(&m, 30, APP, SYSCALL_ENTER, .syscall = {.syscall = SYSCALL_fsync});
    AT(&m, 35, APP, SYSCALL_EXIT, .syscall = {0});
    machine_finish(&m, 50);

    const syscall_totals *totals = &task_of(&m, APP)->syscalls;

    assert_int_equal(totals->count, 2);
    assert_int_equal(totals->items[0].syscall, SYSCALL_fsync);
    assert_int_equal(totals->items[1].count, 2);
    assert_int_equal(totals->items[1].failed, 1);
    assert_int_equal(totals->items[1].returned.total_ns, MS(2));
    machine_free(&m);
}

TEST(a_hard_interrupt_is_not_counted_again_in_the_soft_one_around_it)
{
    struct machine m;

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 5, 0, IRQ_EXIT, .irq = {7});
    AT(&m, 10, 0, SOFTIRQ_ENTER, .irq = {.softirq = 4});
    AT(&m, 12, 0, IRQ_ENTER, .irq = {7, .name = "nvme0q1"});
    AT(&m, 15, 0, IRQ_EXIT, .irq = {7});
    AT(&m, 20, 0, SOFTIRQ_EXIT, .irq = {.softirq = 4});
    machine_finish(&m, 50);
    assert_int_equal(m.interrupts.cpus.items[0].ns[LEVEL_HARD], MS(3));
    assert_int_equal(m.interrupts.cpus.items[0].ns[LEVEL_SOFT], MS(7));
    assert_string_equal(m.interrupts.sources.items[0]->name, "block");
    assert_string_equal(m.interrupts.sources.items[1]->name, "nvme0q1");
    machine_free(&m);
}

TEST(spans_of_one_name_end_by_thread_and_hold_only_their_own_calls)
{
    struct machine m;
    const struct mark_event txn = {blob_of("txn")};

    machine_begin(&m, (struct selection_options){0});
    AT(&m, 5, APP, SPAN_END, .mark = txn);
    AT(&m, 10, APP, SPAN_BEGIN, .mark = txn);
    AT(&m, 11, RIVAL, SPAN_BEGIN, .mark = txn);
    AT(&m, 12, APP, CALL_ENTER, .call = {DATABASE, .call = CALL_FSYNC});
    AT(&m, 19, APP, CALL_EXIT, .call = {0});
    AT(&m, 20, APP, SPAN_END, .mark = txn);
    machine_finish(&m, 50);
    assert_int_equal(m.seen_marks.count, 3);

    const struct mark *stray = m.seen_marks.items[0], *own = m.seen_marks.items[1];
    const struct mark *open = m.seen_marks.items[2];

    assert_int_equal(stray->completion, COMPLETION_BEGAN_BEFORE);
    assert_int_equal(mark_total_ns(stray), NO_TIME);
    assert_int_equal(mark_total_ns(own), MS(10));
    assert_int_equal(own->calls_ns, MS(7));
    assert_int_equal(own->slowest_call, m.story->calls.items[0].call->id);
    assert_int_equal(open->completion, COMPLETION_PENDING);
    assert_int_equal(open->calls, 0);
    machine_free(&m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threads_time_is_split_and_clipped_to_the_window),
        cmocka_unit_test(a_wake_up_may_overtake_the_switch_out),
        cmocka_unit_test(a_thread_that_never_switches_is_counted_from_the_dump),
        cmocka_unit_test(time_from_a_gap_to_the_next_switch_is_unknown),
        cmocka_unit_test(syscalls_are_summed_by_name_the_longest_first),
        cmocka_unit_test(a_hard_interrupt_is_not_counted_again_in_the_soft_one_around_it),
        cmocka_unit_test(spans_of_one_name_end_by_thread_and_hold_only_their_own_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
