/* Turns tracepoints into events, remembering what each thread and CPU is in the middle of. */
#pragma once

#include "base/vec.h"
#include "import/ftrace/syscall_ids.h"
#include "import/ftrace/tracepoint.h"
#include "import/join/window.h"

enum {
    MAX_STACK_BYTES = 2048
};

struct syscall;

struct thread_state {
    uint32_t thread;
    uint64_t part;       /* of the input, by the window's restarts */
    bool has_exact_name; /* from an event's fields; the start of a line may be stale or cut */
    uint32_t last_device;
    uint32_t plugged_device;

    bool has_switched; /* so the trace shows its sleeps */
    bool off_cpu;
    bool woken;
    uint64_t out_ns;
    uint64_t woken_ns;
    struct wait_event wait;
    VEC(char) stack;

    struct {
        enum syscall_id id;
        bool enters;
        bool numbered;
    } last_syscall_line;

    const struct syscall *syscall; /* the open one, or NULL */
    struct call_event call;
    uint64_t call_ns;
    uint16_t call_cpu;
    bool call_added;
    bool call_idled; /* it slept as a reader of a pipe or a socket does */
};

struct cpu_state {
    uint64_t latest_ns;
    uint64_t completed_ns; /* when it last completed an I/O, while `completer` was running */
    uint32_t completer;
    struct thread_state *switched_out; /* by its latest event: a stack that follows is this one's */
};

/* A zeroed one is ready, given its window. */
struct timeline {
    struct window *window;
    struct map threads;
    VEC(struct cpu_state) cpus;
    struct thread_state *stack_owner;
    size_t finished_threads;
    struct map commands;
    uint64_t command_count;

    uint64_t events; /* those of use */
    bool has_switches;
    bool has_calls;
    bool time_has_no_unit;
    bool lacks_threads;
    bool has_wakings;
    struct syscall_numbering numbering;
};

enum verdict {
    VERDICT_UNRELATED,
    VERDICT_USED,
    VERDICT_MALFORMED,
};

enum verdict timeline_add(struct timeline *timeline, const struct tracepoint *tracepoint);

/* A function of the stack that follows the latest tracepoint, innermost first. */
void timeline_add_frame(struct timeline *timeline, struct scan function);

/* The tracer says that `cpu` dropped events. `count` is zero when it does not say how many. */
void timeline_add_loss(struct timeline *timeline, uint32_t cpu, uint64_t count);

/* Adds what is left open. Returns false when the window has no room, to be called again. */
bool timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* For its parts: */

/* NULL for the idle thread, and when the import has failed. */
struct thread_state *timeline_thread(struct timeline *timeline, uint32_t thread);
void timeline_name(struct timeline *timeline, uint32_t thread, struct scan comm);

/* commands.c */
enum verdict commands_add(struct timeline *timeline, const struct tracepoint *tracepoint);
void commands_free(struct timeline *timeline);

/* waits.c */
enum verdict waits_add(struct timeline *timeline, const struct tracepoint *tracepoint);
void waits_note_running(struct timeline *timeline, struct thread_state *thread,
                        const struct tracepoint *tracepoint);
void waits_finish(struct timeline *timeline, struct thread_state *thread, uint64_t time_ns);

/* syscalls.c */
enum verdict syscalls_add(struct timeline *timeline, const struct tracepoint *tracepoint);
void syscalls_note_io(struct timeline *timeline, struct thread_state *thread);
void syscalls_note_sleep(struct timeline *timeline, struct thread_state *thread,
                         bool uninterruptible);
