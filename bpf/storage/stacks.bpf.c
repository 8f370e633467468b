/*
 * User stacks. Few programs keep frame pointers, so a probe copies the registers and the top of
 * the stack, and capture unwinds them. An event holds the sample's place in the trace.
 *
 * A thread's user stack stands still throughout a call, so a slow call's is taken at its exit.
 */
#include "bpf/include/call.h"
#include "bpf/include/disks.h"
#include "bpf/include/stack_abi.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SAMPLE_RING_BYTES);
} stack_samples SEC(".maps");

enum {
    CULPRIT_INTERVAL_NS = 20000000, /* between a thread's samples of where it does I/O */
    UNBOUNDED_STACK_BYTES = 16384,  /* of a stack whose top is not known, such as a coroutine's */
    ANNOUNCE_SHIFT = 32,            /* about 4 s: capture forgets a process that stays silent */
};

/* False for a kernel thread, one that has let go of its memory, and a 32-bit program. */
static __always_inline bool read_layout(const struct task_struct *task, struct code_layout *layout)
{
    const struct mm_struct *memory = PROBE(task, mm);

    layout->code_start = PROBE(memory, start_code);
    layout->stack_top = PROBE(memory, start_stack);
    layout->code_pages = PROBE(memory, exec_vm);
    return is_user_thread(task) && layout->stack_top >> 32;
}

/* Capture must read a process's mappings before it exits, so news of them wakes it at once. */
static __always_inline bool layout_is_news(struct stack_notes *notes,
                                           const struct code_layout *layout, u64 now)
{
    u64 stamp = layout->stack_top + (layout->code_pages << 24) + (now >> ANNOUNCE_SHIFT);
    bool is_news = notes->announced != stamp;

    notes->announced = stamp;
    return is_news;
}

static __always_inline bool ring_is_past(u32 part)
{
    return bpf_ringbuf_query(&stack_samples, BPF_RB_AVAIL_DATA) > SAMPLE_RING_BYTES / part;
}

/* A C library keeps a thread's own data just above its stack. */
static __always_inline u32 stack_size(const struct task_struct *task, u64 address, u64 main_top)
{
    u64 thread_top = thread_pointer(task);

    if (main_top - address < MAX_STACK_BYTES)
        return main_top - address;
    if (thread_top - address < MAX_STACK_BYTES)
        return thread_top - address;
    if (main_top - address < SAMPLE_RING_BYTES || thread_top - address < SAMPLE_RING_BYTES)
        return MAX_STACK_BYTES;
    return UNBOUNDED_STACK_BYTES;
}

/* The verifier wants a constant on each path. */
static __always_inline u32 room_for(u32 size)
{
    return size <= MAX_STACK_BYTES / 4 ? MAX_STACK_BYTES / 4 : MAX_STACK_BYTES;
}

static __always_inline void send_sample(struct task_struct *task, struct thread_state *state,
                                        enum stack_cause cause, u32 waiter, bool is_running)
{
    const u64 *registers = (const u64 *)address_of(user_registers(task));
    u64 address = read_word((u64)&registers[USER_SP]) & ~(u64)(STACK_CHUNK_BYTES - 1);
    struct ring *ring = this_ring();
    struct code_layout layout;

    if (!ring || !read_layout(task, &layout))
        return;

    u32 size = stack_size(task, address, layout.stack_top);
    u32 room = is_running ? room_for(size) : 0;
    struct stack_sample *sample = bpf_ringbuf_reserve(&stack_samples, sizeof(*sample) + room, 0);

    /* Test it only once: 6.1 would take a second test's NULL branch, and call that a leak. */
    if (!sample) {
        __sync_fetch_and_add(&shared.user_stacks_dropped, 1);
        return;
    }
    /* A page that the program has never touched cannot be read, and is left as zeros. */
    for (u32 done = 0; done < room && done < size; done += STACK_CHUNK_BYTES)
        bpf_probe_read_user(sample->stack + done, STACK_CHUNK_BYTES, (char *)address + done);
    sample->layout = layout;
    sample->pid = visible_id(leader_of(address_of(task)));
    sample->tid = visible_id(address_of(task));
    sample->address = address;
    sample->size = size;
    sample->uncopied = !is_running;
    bpf_probe_read_kernel(sample->registers, sizeof(sample->registers), registers);

    /* Its tail is empty, and makes it the last of its batch, as one with text must be. */
    struct event *event = event_begin_with_tail(ring, EVENT_USER_STACK, (u32)task->pid, 1);

    if (!event) {
        bpf_ringbuf_discard(sample, BPF_RB_NO_WAKEUP);
        return;
    }

    u64 now = event->time_ns;
    bool wake = layout_is_news(&state->stacks, &layout, now) || !is_running || ring_is_past(8);

    event->user_stack.sample = sample->id = now << 16 | bpf_get_smp_processor_id();
    event->user_stack.cause = cause;
    event->user_stack.waiter = waiter;
    bpf_ringbuf_submit(sample, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    event_commit_with_tail(event, EVENT_USER_STACK, 1);
}

__noinline int sample_current(u32 cause, u32 waiter)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = find_state(task);

    if (state)
        send_sample(task, state, cause, waiter, true);
    return 0;
}

/* It runs after the probe that opens the call. */
SEC("tp_btf/sys_enter")
int stack_enter(u64 *context)
{
    struct ring *ring = this_ring();

    if (!ring || ring->notes.call.phase == PHASE_NONE)
        return 0;

    struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (state) {
        state->stacks.entered_ns = bpf_ktime_get_ns();
        state->stacks.sampled_asleep = false;
    }
    return 0;
}

/* It runs before the probe that closes the call, which may yet confirm a deferred one. */
SEC("tp_btf/sys_exit")
int stack_exit(u64 *context)
{
    struct ring *ring = this_ring();
    u32 phase = ring ? ring->notes.call.phase : PHASE_NONE;

    if (phase != PHASE_SYSCALL && phase != PHASE_DEFERRED)
        return 0;

    const struct thread_state *state = find_state(bpf_get_current_task_btf());

    if (state && state->named &&
        bpf_ktime_get_ns() - state->stacks.entered_ns >= config.stacks_over_ns)
        sample_current(STACK_OF_CALL, 0);
    return 0;
}

static __always_inline void announce_layout(struct task_struct *task, struct thread_state *state)
{
    struct code_layout layout;

    if (!read_layout(task, &layout) || !layout_is_news(&state->stacks, &layout, state->off_ns))
        return;

    struct stack_sample *sample = bpf_ringbuf_reserve(&stack_samples, sizeof(*sample), 0);

    if (!sample)
        return;
    sample->id = 0;
    sample->layout = layout;
    sample->pid = visible_id(leader_of(address_of(task)));
    bpf_ringbuf_submit(sample, BPF_RB_FORCE_WAKEUP);
}

/* It runs after wait_switch. No probe sees a fault end, so its stack is taken as it first sleeps.
 */
SEC("tp_btf/sched_switch")
int stack_switch(u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = find_state(task);

    if (!state || !state->off_ns || !state->named)
        return 0;
    if (state->call.phase == PHASE_SYSCALL) {
        announce_layout(task, state);
    } else if (state->call.phase == PHASE_FAULT && state->stacks.fault != state->call.since &&
               !ring_is_past(2)) {
        state->stacks.fault = state->call.since;
        sample_current(STACK_OF_CALL, 0);
    }
    return 0;
}

/* Whoever wakes a lock's waiter is still in the call that took the lock. */
SEC("tp_btf/sched_waking")
int stack_unlock(u64 *context)
{
    struct task_struct *waiter = (struct task_struct *)context[0];
    const struct thread_state *state = find_state(waiter);

    if (state && state->lock && state->off_ns && state->call.phase != PHASE_NONE &&
        state->wait.waker && bpf_ktime_get_ns() - state->off_ns >= config.stacks_over_ns)
        sample_current(STACK_OF_UNLOCK, (u32)waiter->pid);
    return 0;
}

/* Anyone who uses the storage may turn out to be a culprit. Slow calls come first for room. */
static __always_inline struct thread_state *culprit_to_sample(const void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_state *state = is_user_thread(task) ? find_state(task) : NULL;

    if (state && state->named && bpf_ktime_get_ns() >= state->stacks.io_due_ns &&
        on_own_stack(context, task) && !ring_is_past(2))
        return state;
    return NULL;
}

static __always_inline void sample_culprit(struct thread_state *state)
{
    state->stacks.io_due_ns = bpf_ktime_get_ns() + CULPRIT_INTERVAL_NS;
    sample_current(STACK_OF_IO, 0);
}

SEC("tp_btf/block_bio_queue")
int stack_queue(u64 *context)
{
    struct thread_state *state = culprit_to_sample(context);

    if (state && disk_of_bio(this_ring(), (const struct bio *)context[0]))
        sample_culprit(state);
    return 0;
}

static __always_inline int sample_dirtier(const u64 *context)
{
    struct thread_state *state = culprit_to_sample(context);
    struct file_identity identity;

    if (!state || !context[1])
        return 0;

    const struct inode *inode = READ((struct address_space *)context[1], host);

    identify_file(inode, &identity);
    if (file_is_used(inode, &identity, USE_EVIDENCE))
        sample_culprit(state);
    return 0;
}

SEC("raw_tp/writeback_dirty_folio")
int stack_dirty_folio(u64 *context)
{
    return sample_dirtier(context);
}

SEC("raw_tp/writeback_dirty_page")
int stack_dirty_page(u64 *context)
{
    return sample_dirtier(context);
}

/* A call that hangs has no exit. */
SEC("iter/task")
int stack_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread_state *state = task ? find_state(task) : NULL;

    if (!state || state->call.phase != PHASE_SYSCALL || !state->off_ns ||
        state->stacks.sampled_asleep ||
        bpf_ktime_get_ns() - state->stacks.entered_ns < config.stacks_over_ns)
        return 0;
    state->stacks.sampled_asleep = true;
    send_sample(task, state, STACK_OF_CALL, 0, false);
    return 0;
}
