#include "output/lists/task_rows.h"

#include "model/labels.h"
#include "output/format/terminal.h"

static void write_syscalls(struct json *json, const char *key, const void *data)
{
    const struct task *task = data;

    json_begin_array(json, key);
    vec_for_each (total, &task->syscalls) {
        const struct time_total *returned = &total->returned;

        json_begin_object(json, NULL);
        json_string(json, "syscall", name_of(&syscall_names, total->syscall));
        json_unsigned(json, "count", total->count);
        json_unsigned(json, "failed", total->failed);
        json_observed(json, "total_ns", returned->count, returned->total_ns);
        json_observed(json, "max_ns", returned->count, returned->max_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_waited_for(struct writer *out, const void *data)
{
    const struct task *task = data;

    print(out, "%s (%u), %s", task->waited_for->comm, task->waited_for->tid,
          format_duration(task->waited_for_ns).text);
}

static const struct column task_columns[] = {
    {"pid", "PID", 7},
    {"tid", "TID", 7},
    {"comm", "COMM", -15},
    {"cpu_ns", "CPU", 9},
    {"runqueue_ns", "RUNNABLE", 9},
    {"io_wait_ns", "IO-WAIT", 9},
    {"sleep_ns", "ASLEEP", 9},
    {"unknown_ns"},
    {"runqueue.count"},
    {"runqueue.mean_ns"},
    {"runqueue.max_ns", "MAX-DELAY", 9},
    {"switches", "SWITCHES", 9},
    {"preemptions"},
    {"migrations"},
    {"faults"},
    {"syscalls", "SYSCALLS", 9},
    {NULL, "MOSTLY IN", -13},
    {"waited_for.pid"},
    {"waited_for.tid"},
    {"waited_for.comm"},
    {"waited_for.total_ns"},
    {NULL, "WAITED MOST FOR", .write_text = write_waited_for},
    {"by_syscall", .write_json = write_syscalls},
    {"role"},
};

void task_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, task_columns, ARRAY_SIZE(task_columns));
}

static const char *longest_syscall(const struct task *task)
{
    return task->syscalls.count && task->syscalls.items[0].returned.count
               ? name_of(&syscall_names, task->syscalls.items[0].syscall)
               : NULL;
}

void task_table_write(struct table *table, const struct task_times *times, const struct task *task)
{
    const struct thread *thread = task->thread;
    const struct thread *other = task->waited_for;
    const struct time_total *delays = &task->runqueue;
    bool timed = task_times_has_sched(times);
    bool chosen = task_times_has_own_events(times, task);
    bool has_syscalls = chosen && times->has_syscalls;
    struct cell cells[ARRAY_SIZE(task_columns)] = {
        cell_id(thread->process->pid),
        cell_id(thread->tid),
        cell_string(thread->comm),
        cell_observed(CELL_DURATION, timed, task->ns[STATE_CPU]),
        cell_observed(CELL_DURATION, timed, task->ns[STATE_RUNQUEUE]),
        cell_observed(CELL_DURATION, timed, task->ns[STATE_IO_WAIT]),
        cell_observed(CELL_DURATION, timed, task->ns[STATE_SLEEP]),
        cell_observed(CELL_DURATION, timed, task->ns[STATE_UNKNOWN]),
        cell_observed(CELL_COUNT, timed, delays->count),
        cell_observed(CELL_DURATION, delays->count, time_total_mean(delays)),
        cell_observed(CELL_DURATION, delays->count, delays->max_ns),
        cell_observed(CELL_COUNT, timed, task->switches),
        cell_observed(CELL_COUNT, timed, task->preemptions),
        cell_observed(CELL_COUNT, timed, task->migrations),
        cell_observed(CELL_COUNT, chosen && times->has_faults, task->faults),
        cell_observed(CELL_COUNT, has_syscalls, task->syscall_count),
        cell_string(longest_syscall(task)),
        cell_id(other ? other->process->pid : 0),
        cell_id(other ? other->tid : 0),
        cell_string(other ? other->comm : NULL),
        cell_observed(CELL_DURATION, other, task->waited_for_ns),
        other ? cell_nested(task) : cell_null(),
        has_syscalls ? cell_nested(task) : cell_null(),
        cell_string(task_role(thread->process, thread)),
    };

    table_write_row(table, cells);
}

static const struct column syscall_columns[] = {
    {"pid", "PID", 7},           {"tid", "TID", 7},      {"comm", "COMM", -15},
    {"syscall", "SYSCALL", -22}, {"count", "COUNT", 11}, {"failed", "FAILED", 8},
    {"total_ns", "TOTAL", 9},    {"mean_ns", "MEAN", 9}, {"max_ns", "MAX", 9},
};

void syscall_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, syscall_columns, ARRAY_SIZE(syscall_columns));
}

void syscall_table_write(struct table *table, const struct task *task)
{
    vec_for_each (total, &task->syscalls) {
        const struct time_total *returned = &total->returned;
        struct cell cells[ARRAY_SIZE(syscall_columns)] = {
            cell_id(task->thread->process->pid),
            cell_id(task->thread->tid),
            cell_string(task->thread->comm),
            cell_string(name_of(&syscall_names, total->syscall)),
            cell_number(CELL_COUNT, total->count),
            cell_number(CELL_COUNT, total->failed),
            cell_observed(CELL_DURATION, returned->count, returned->total_ns),
            cell_observed(CELL_DURATION, returned->count, time_total_mean(returned)),
            cell_observed(CELL_DURATION, returned->count, returned->max_ns),
        };

        table_write_row(table, cells);
    }
}
