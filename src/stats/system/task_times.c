#include "stats/system/task_times.h"

#include "base/span.h"
#include "event/schema.h"
#include "select/call_outcome.h"

static uint64_t selected_ns(const struct task_times *times, uint64_t from_ns, uint64_t to_ns)
{
    const struct selection_options *options = selection_options(times->scope.selection);

    return span_ns(span_clip((struct span){from_ns, to_ns}, options->from_ns, options->to_ns));
}

static struct task *task_of(struct task_times *times, const struct thread *thread)
{
    struct task *task = thread ? by_index_get(&times->tasks, thread->index, sizeof(*task)) : NULL;

    if (!thread)
        return NULL;
    if (!task->thread) {
        task->thread = thread;
        task->state = STATE_NONE;
    }
    return task;
}

static struct task *task_numbered(struct task_times *times, uint32_t number)
{
    return number ? task_of(times, model_find_thread(times->scope.model, number)) : NULL;
}

static struct cpu_time *cpu_of(struct task_times *times, unsigned number)
{
    while (times->cpus.count <= number)
        vec_push(&times->cpus, (struct cpu_time){0});
    return &times->cpus.items[number];
}

/* Ends what the task was doing. What follows the start of a gap is unknown. */
static void change(struct task_times *times, struct task *task, enum task_state next,
                   uint64_t now_ns)
{
    uint64_t sure_until_ns = now_ns;

    now_ns = MAX(now_ns, task->since_ns);
    if (task->gaps_seen < times->gap_starts.count)
        sure_until_ns = MAX(MIN(now_ns, times->gap_starts.items[task->gaps_seen]), task->since_ns);
    if (task->state != STATE_NONE) {
        task->ns[task->state] += selected_ns(times, task->since_ns, sure_until_ns);
        task->ns[STATE_UNKNOWN] += selected_ns(times, MAX(sure_until_ns, task->since_ns), now_ns);
    }
    task->state = now_ns < times->gap_end_ns && next != STATE_NONE ? STATE_UNKNOWN : next;
    task->since_ns = now_ns;
    task->gaps_seen = times->gap_starts.count;
}

static bool is_sure(const struct task_times *times, const struct task *task, enum task_state state)
{
    return task->state == state && task->gaps_seen == times->gap_starts.count;
}

static bool is_asleep(const struct task_times *times, const struct task *task)
{
    return is_sure(times, task, STATE_SLEEP) || is_sure(times, task, STATE_IO_WAIT);
}

static enum task_state state_in(const struct sched_event *event)
{
    if (event->state == RUN_ON_CPU)
        return STATE_CPU;
    if (event->state == RUN_RUNNABLE)
        return STATE_RUNQUEUE;
    if (event->state == RUN_DEAD)
        return STATE_NONE;
    return event->state == RUN_UNINTERRUPTIBLE || (event->flags & SCHED_IN_IO_WAIT) ? STATE_IO_WAIT
                                                                                    : STATE_SLEEP;
}

/* A state change of the task is missing, so its time since the last one is unknown. */
static void doubt(struct task *task)
{
    if (task && task->state != STATE_NONE)
        task->state = STATE_UNKNOWN;
}

static void leave_cpu(struct task_times *times, struct cpu_time *cpu, struct task *task,
                      const struct event *event)
{
    /* The first switch that is seen on a CPU tells who had been running there. */
    if (!cpu->running_is_known) {
        cpu->running = task;
        cpu->since_ns = MIN(MAX(cpu->since_ns, times->first_ns), event->time_ns);
        if (task && !is_sure(times, task, STATE_CPU))
            change(times, task, STATE_CPU, cpu->since_ns);
    }
    if (cpu->running != task) {
        if (cpu->running && cpu->running->state == STATE_CPU)
            doubt(cpu->running);
        doubt(task);
    } else if (task) {
        cpu->busy_ns += selected_ns(times, cpu->since_ns, event->time_ns);
    }
    if (!task)
        return;
    change(times, task, state_in(&event->sched), event->time_ns);
    if (selection_has_time(times->scope.selection, event->time_ns)) {
        task->switches++;
        task->preemptions += event->sched.state == RUN_RUNNABLE;
    }
}

static void take_cpu(struct task_times *times, struct task *task, uint64_t now_ns)
{
    if (task->woken_early && is_asleep(times, task))
        task->state = STATE_RUNQUEUE;
    if (is_sure(times, task, STATE_RUNQUEUE) &&
        selection_has_time(times->scope.selection, now_ns)) {
        time_total_add(&task->runqueue, now_ns - task->since_ns);
        histogram_add(&times->runqueue, now_ns - task->since_ns);
    }
    if (is_sure(times, task, STATE_CPU))
        doubt(task);
    task->woken_early = false;
    change(times, task, STATE_CPU, now_ns);
}

static void on_switch(struct task_times *times, struct cpu_time *cpu, struct task *leaving,
                      const struct event *event)
{
    struct task *next = task_numbered(times, event->sched.next);

    leave_cpu(times, cpu, leaving, event);
    if (next)
        take_cpu(times, next, event->time_ns);
    cpu->switches += selection_has_time(times->scope.selection, event->time_ns);
    cpu->running = next;
    cpu->running_is_known = event->time_ns >= times->gap_end_ns;
    cpu->since_ns = MAX(event->time_ns, times->gap_end_ns);
}

static void credit_waker(struct task_times *times, struct task *task, const struct thread *waker,
                         uint64_t slept_ns)
{
    uint64_t key = (uint64_t)task->thread->index << 32 | waker->index;
    uint64_t *total_ns = map_get(&times->sleep_by_waker, key);

    if (!total_ns) {
        total_ns = xcalloc(1, sizeof(*total_ns));
        map_put(&times->sleep_by_waker, key, total_ns);
    }
    *total_ns += slept_ns;
    if (*total_ns > task->waited_for_ns) {
        task->waited_for = waker;
        task->waited_for_ns = *total_ns;
    }
}

static void on_wake(struct task_times *times, const struct thread *waker, const struct event *event)
{
    struct task *task = task_numbered(times, event->sched.target);

    if (!task || is_sure(times, task, STATE_RUNQUEUE))
        return;
    if (is_sure(times, task, STATE_CPU)) {
        task->woken_early = true;
        return;
    }
    if (waker && is_asleep(times, task))
        credit_waker(times, task, waker, selected_ns(times, task->since_ns, event->time_ns));
    change(times, task, STATE_RUNQUEUE, event->time_ns);
}

/* A switch that was seen first knows better. */
static void on_thread_state(struct task_times *times, struct task *task, const struct event *event)
{
    if (task->state != STATE_NONE || task->since_ns)
        return;
    if (event->sched.state == RUN_ON_CPU) {
        struct cpu_time *cpu = cpu_of(times, event->sched.to_cpu);

        if (cpu->running_is_known)
            return;
        cpu->running = task;
        cpu->running_is_known = cpu->seen = true;
        cpu->since_ns = event->time_ns;
    }
    change(times, task, state_in(&event->sched), event->time_ns);
}

static void on_gap(struct task_times *times, const struct event *event)
{
    if (event->time_ns >= times->gap_end_ns)
        vec_push(&times->gap_starts, event->time_ns);
    times->gap_end_ns = MAX(times->gap_end_ns, gap_end_ns(event));
    vec_for_each (cpu, &times->cpus) {
        if (cpu->running_is_known && cpu->running)
            cpu->busy_ns += selected_ns(times, cpu->since_ns, event->time_ns);
        cpu->running_is_known = false;
        cpu->since_ns = times->gap_end_ns;
    }
}

static struct syscall_total *total_of(syscall_totals *totals, uint16_t syscall)
{
    vec_for_each (total, totals)
        if (total->syscall == syscall)
            return total;
    vec_push(totals, (struct syscall_total){syscall});
    return &totals->items[totals->count - 1];
}

static void on_syscall_enter(struct task_times *times, struct task *task, const struct event *event)
{
    times->has_syscalls = true;
    task->open_syscall = 0;
    if (!selection_has_time(times->scope.selection, event->time_ns))
        return;

    struct syscall_total *total = total_of(&task->syscalls, event->syscall.syscall);

    total->count++;
    task->syscall_count++;
    task->open_syscall = (size_t)(total - task->syscalls.items) + 1;
    task->syscall_since_ns = event->time_ns;
}

static void on_syscall_exit(const struct task_times *times, struct task *task,
                            const struct event *event)
{
    if (task->open_syscall && task->syscall_since_ns >= times->gap_end_ns) {
        struct syscall_total *total = &task->syscalls.items[task->open_syscall - 1];

        time_total_add(&total->returned, event->time_ns - task->syscall_since_ns);
        total->failed += event->syscall.result < 0 && event->syscall.result >= -MAX_ERRNO;
    }
    task->open_syscall = 0;
}

static void on_task_event(struct task_times *times, struct task *task, const struct event *event)
{
    bool counts = selection_has_time(times->scope.selection, event->time_ns);

    if (event->kind == EVENT_SYSCALL_ENTER) {
        on_syscall_enter(times, task, event);
    } else if (event->kind == EVENT_SYSCALL_EXIT) {
        on_syscall_exit(times, task, event);
    } else if (event->kind == EVENT_THREAD_STATE) {
        on_thread_state(times, task, event);
    } else if (event->kind == EVENT_MIGRATE) {
        task->migrations += counts;
    } else if (event->kind == EVENT_PAGE_FAULT) {
        times->has_faults = true;
        task->faults += counts;
    }
}

static void on_event(void *context, const struct event *event, const struct event_subject *subject)
{
    struct task_times *times = context;
    enum layer layer = event_kinds[event->kind].layer;

    if (event_is_gap(event))
        on_gap(times, event);
    if (layer < LAYER_SCHED)
        return;

    struct cpu_time *cpu = cpu_of(times, event->cpu);
    struct task *task = task_of(times, subject->thread);

    if (!cpu->seen)
        cpu->since_ns = MAX(event->time_ns, times->gap_end_ns);
    cpu->seen = true;
    if (event->kind == EVENT_SWITCH || event->kind == EVENT_THREAD_STATE)
        times->first_ns = MIN(times->first_ns, event->time_ns);
    if (event->kind == EVENT_SWITCH)
        on_switch(times, cpu, task, event);
    else if (event->kind == EVENT_WAKE)
        on_wake(times, subject->thread, event);
    else if (task)
        on_task_event(times, task, event);
}

void task_times_observe(struct task_times *times, struct scope scope)
{
    *times = (struct task_times){scope, .first_ns = NO_TIME};
    if (model_info(scope.model)->layers & ~LAYERS_STORAGE)
        model_observe(scope.model, &(struct observer){times, .event = on_event});
}

static int descending(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

static int compare_syscalls(const void *a, const void *b)
{
    const struct syscall_total *left = a, *right = b;
    int order = descending(left->returned.total_ns, right->returned.total_ns);

    return order ? order : left->syscall - right->syscall;
}

static int compare_tasks(const void *a, const void *b)
{
    const struct task *left = *(void *const *)a, *right = *(void *const *)b;
    int order = descending(left->ns[STATE_CPU], right->ns[STATE_CPU]);

    if (!order)
        order = descending(left->syscall_count, right->syscall_count);
    return order ? order : descending(right->thread->index, left->thread->index);
}

void task_times_finish(struct task_times *times)
{
    uint64_t end_ns = model_audit(times->scope.model)->duration_ns;

    vec_for_each (record, &times->tasks.records) {
        struct task *task = *record;

        change(times, task, STATE_NONE, end_ns);
        vec_sort(&task->syscalls, compare_syscalls);
    }
    vec_for_each (cpu, &times->cpus)
        if (cpu->running_is_known && cpu->running)
            cpu->busy_ns += selected_ns(times, cpu->since_ns, end_ns);
    vec_sort(&times->tasks.records, compare_tasks);
}

void task_times_free(struct task_times *times)
{
    vec_for_each (record, &times->tasks.records)
        vec_free(&((struct task *)*record)->syscalls);
    by_index_free(&times->tasks);
    vec_free(&times->cpus);
    vec_free(&times->gap_starts);
    histogram_free(&times->runqueue);
    map_free_with_values(&times->sleep_by_waker);
}

bool task_was_active(const struct task *task)
{
    return task->ns[STATE_CPU] || task->ns[STATE_RUNQUEUE] || task->ns[STATE_IO_WAIT] ||
           task->switches || task->syscall_count || task->faults;
}

bool task_times_has_own_events(const struct task_times *times, const struct task *task)
{
    uint8_t flags = task->thread->process->flags;

    return !(flags & TASK_RECORDER) &&
           ((flags & TASK_SELECTED) || !model_info(times->scope.model)->tasks_chosen);
}
