#include <errno.h>

#include "cli/run/log.h"
#include "cli/run/view.h"
#include "output/lists/task_rows.h"

#define TASK_LAYERS (LAYER_BIT(LAYER_SCHED) | LAYER_BIT(LAYER_SYSCALLS))

struct tasks_settings {
    uint64_t top;
    bool by_syscall;
};

static void print_tasks(const struct view *view, const struct task_times *times)
{
    const struct context *context = view->context;
    const struct tasks_settings *settings = context->settings;
    bool with_idle = !selection_has_all_threads(view->selection);
    uint64_t left = settings->top ? settings->top : UINT64_MAX;
    struct table table;

    (settings->by_syscall ? syscall_table_init : task_table_init)(
        &table, context->out, invocation_format(context->invocation));
    table_start(&table);
    vec_for_each (record, &times->tasks.records) {
        const struct task *task = *record;

        if (!left || !selection_has_thread(view->selection, task->thread) ||
            !(with_idle || task_was_active(task)))
            continue;
        left--;
        if (settings->by_syscall)
            syscall_table_write(&table, task);
        else
            task_table_write(&table, times, task);
    }
}

static int show_tasks(struct view *view)
{
    const struct tasks_settings *settings = view->context->settings;
    struct error *error = view->context->error;
    bool is_imported = model_info(view->model)->links_inferred;
    struct task_times times;

    if (view->context->invocation->call_types || view->context->invocation->paths.count)
        return error_set(error, -EINVAL,
                         "tasks covers all of a thread's time; for some of its calls, give --op "
                         "and --path to why or report");
    if (!is_imported &&
        !(view_layers(view) & (settings->by_syscall ? LAYER_BIT(LAYER_SYSCALLS) : TASK_LAYERS)))
        return error_set(error, -ENODATA,
                         "this needs the %s layer, which is not there; record with -e all",
                         settings->by_syscall ? "syscalls" : "sched or the syscalls");
    task_times_observe(&times, view_scope(view));

    int status = view_read(view, NULL);

    if (!status) {
        task_times_finish(&times);
        print_tasks(view, &times);
        if (is_imported && !times.tasks.records.count)
            log_line(view->context->log, LOG_NOTE,
                     "the trace has no scheduler or system call events; "
                     "they take the sched and raw_syscalls tracepoints");
    }
    task_times_free(&times);
    return status;
}

static const struct option_spec options[] = {
    {"top", 'n', "N", option_positive, offsetof(struct tasks_settings, top),
     "only the threads that had the most CPU time"},
    {"syscalls", 0, NULL, option_flag, offsetof(struct tasks_settings, by_syscall),
     "a line for each thread and system call, with its count and time"},
    {0},
};

const struct command tasks_command = {
    .name = "tasks",
    .summary = "a line per thread: on a CPU, runnable, waiting for I/O or asleep, and for whom",
    .description = "Splits each thread's time into running, waiting for a CPU, waiting for I/O and "
                   "sleeping, with its system calls and the thread that it waited for most. It "
                   "needs the sched or the syscalls layer, and traces both unless -e is given.",
    .examples = "sudo iotrail tasks -w 5 # five seconds of the whole machine\n"
                "sudo iotrail tasks --syscalls -- ./app # a program's time per system call\n"
                "iotrail tasks --comm postgres all.data # from a recording made with -e all\n",
    .takes = TAKES_LIST,
    .live_layers = TASK_LAYERS,
    .options = options,
    .defaults = &(const struct tasks_settings){0},
    .settings_size = sizeof(struct tasks_settings),
    .show = show_tasks,
};
