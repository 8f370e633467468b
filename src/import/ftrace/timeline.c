#include "import/ftrace/timeline.h"

#include "import/blktrace/block_line.h"

struct thread_state *timeline_thread(struct timeline *timeline, uint32_t thread)
{
    struct thread_state *state = thread ? map_get(&timeline->threads, thread) : NULL;

    /* What it was doing in an earlier recording does not go on in this one. */
    if (state && UNLIKELY(state->part != timeline->window->restarts))
        *state = (struct thread_state){
            .thread = thread, .part = timeline->window->restarts, .stack = state->stack};
    if (state || !thread)
        return state;
    /* This holds the number of threads to the window's limit. */
    window_name_thread(timeline->window, thread, 0, (struct blob){0});
    if (timeline->window->failure)
        return NULL;
    state = xcalloc(1, sizeof(*state));
    map_put(&timeline->threads, thread, state);
    state->thread = thread;
    state->part = timeline->window->restarts;
    return state;
}

void timeline_name(struct timeline *timeline, uint32_t thread, struct scan comm)
{
    struct thread_state *state = scan_size(comm) ? timeline_thread(timeline, thread) : NULL;

    if (!state)
        return;
    state->has_exact_name = true;
    window_name_thread(timeline->window, thread, 0, scan_blob(comm));
}

static void name_running_thread(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct thread_state *state = timeline_thread(timeline, tracepoint->thread);

    if (!state)
        return;

    /* perf follows a change of name at once, but adds to a worker's what it works on. */
    struct scan comm = tracepoint->comm;
    bool is_fresh = tracepoint->style == STYLE_PERF && !memchr(comm.next, '/', scan_size(comm));
    bool is_placeholder = scan_is(comm, "<...>") || scan_text(&comm, ":");
    bool names = !is_placeholder && (is_fresh || !state->has_exact_name);

    if (names || tracepoint->process)
        window_name_thread(timeline->window, tracepoint->thread, tracepoint->process,
                           names ? scan_blob(tracepoint->comm) : (struct blob){0});
}

static struct cpu_state *find_cpu(struct timeline *timeline, uint32_t cpu)
{
    while (timeline->cpus.count <= cpu)
        vec_push(&timeline->cpus, (struct cpu_state){0});
    return &timeline->cpus.items[cpu];
}

/* These tracepoints name no device: it is the one that the thread has just asked for a request. */
static void place_plug(struct thread_state *thread, struct block_line *line)
{
    if (line->kind == EVENT_BLOCK_PLUG)
        thread->plugged_device = thread->last_device;
    line->block.device = thread->plugged_device ? thread->plugged_device : thread->last_device;
}

static void add_block(struct timeline *timeline, const struct tracepoint *tracepoint,
                      struct block_line *line)
{
    struct thread_state *thread = timeline_thread(timeline, tracepoint->thread);
    struct cpu_state *cpu = &timeline->cpus.items[tracepoint->cpu];

    waits_note_running(timeline, thread, tracepoint);
    if (!scan_is(line->comm, "<...>"))
        timeline_name(timeline, tracepoint->thread, line->comm);
    if (line->kind == EVENT_BLOCK_COMPLETE || line->kind == EVENT_BLOCK_BIO_COMPLETE) {
        cpu->completed_ns = tracepoint->time_ns;
        cpu->completer = tracepoint->thread;
    } else if (thread && is_about_plug(line->kind) && !line->block.device) {
        place_plug(thread, line);
    } else if (thread && tracepoint->context != CONTEXT_INTERRUPT) {
        thread->last_device = line->block.device;
        syscalls_note_io(timeline, thread);
    }
    block_line_add(line, timeline->window, tracepoint->time_ns, tracepoint->thread,
                   tracepoint->cpu);
}

static enum verdict read_block(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct block_line line = {0};
    struct scan text = tracepoint->text;
    bool valid;

    if (block_tracepoint_kind(tracepoint->name, &line.kind))
        valid = block_tracepoint_scan(text, &line);
    else if (!scan_size(tracepoint->name) && scan_device(&text, &line.block.device))
        valid = blkparse_scan_action(text, &line); /* ftrace's "blk" tracer */
    else
        return VERDICT_UNRELATED;
    if (valid && line.kind != EVENT_NONE)
        add_block(timeline, tracepoint, &line);
    return valid ? VERDICT_USED : VERDICT_MALFORMED;
}

static bool starts_stack(const struct tracepoint *tracepoint)
{
    struct scan text = tracepoint->text;

    return scan_text(&text, "<stack trace");
}

enum verdict timeline_add(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    static enum verdict (*const readers[])(struct timeline *, const struct tracepoint *) = {
        read_block, waits_add, syscalls_add, commands_add};
    struct cpu_state *cpu = find_cpu(timeline, tracepoint->cpu);
    enum verdict verdict = VERDICT_UNRELATED;

    timeline->stack_owner = starts_stack(tracepoint) ? cpu->switched_out : NULL;
    cpu->switched_out = NULL;
    cpu->latest_ns = tracepoint->time_ns;
    name_running_thread(timeline, tracepoint);
    for (size_t i = 0; i < ARRAY_SIZE(readers) && verdict == VERDICT_UNRELATED; i++)
        verdict = readers[i](timeline, tracepoint);
    if (verdict == VERDICT_USED) {
        timeline->events++;
        timeline->time_has_no_unit |= tracepoint->time_has_no_unit;
        timeline->lacks_threads |= tracepoint->has_no_thread;
    }
    /* perf prints a stack straight after its event. */
    if (tracepoint->style >= STYLE_PERF)
        timeline->stack_owner = cpu->switched_out;
    return verdict;
}

void timeline_add_frame(struct timeline *timeline, struct scan function)
{
    struct thread_state *thread = timeline->stack_owner;
    size_t size = 0;

    /* Without an offset, or the suffix of a compiler's copy. */
    while (size < scan_size(function) && !memchr("+.; ", function.next[size], 4))
        size++;
    if (!thread || !size || thread->stack.count + size >= MAX_STACK_BYTES)
        return;
    vec_reserve(&thread->stack, thread->stack.count + size + 1);
    if (thread->stack.count)
        thread->stack.items[thread->stack.count++] = ';';
    memcpy(thread->stack.items + thread->stack.count, function.next, size);
    thread->stack.count += size;
}

void timeline_add_loss(struct timeline *timeline, uint32_t cpu, uint64_t count)
{
    struct window *window = timeline->window;
    uint64_t since_ns = cpu < timeline->cpus.count ? timeline->cpus.items[cpu].latest_ns : 0;

    window_gap(window, LOSS_RING_FULL, since_ns, window_input_ns(window), count, "tracepoints");
}

static void tell_what_is_missing(const struct timeline *timeline)
{
    struct window *window = timeline->window;

    if (timeline->time_has_no_unit)
        window_notice(window, "the trace's times have no unit, and were taken as nanoseconds; they "
                              "are wrong if trace_clock was counter, uptime or x86-tsc");
    if (timeline->lacks_threads)
        window_notice(window, "the lines do not say which thread ran, so I/O and calls are not "
                              "told apart by process");
    if (timeline->numbering.x86_votes)
        window_notice(window, "system calls are given by number, and were taken as those of %s",
                      timeline->numbering.x86_votes > 0 ? "x86-64" : "arm64");
    if (!timeline->has_calls)
        return;
    window_notice(window, "the trace names no files, so calls that slept like a wait on a pipe or "
                          "a socket, and did no I/O, are left out");
    if (!timeline->has_switches)
        window_notice(window, "the trace has no sched_switch events, so only a call's own I/O can "
                              "explain it; add sched:sched_switch and sched:sched_waking");
}

bool timeline_finish(struct timeline *timeline)
{
    struct window *window = timeline->window;
    const struct map *threads = &timeline->threads;

    for (; timeline->finished_threads < threads->capacity; timeline->finished_threads++) {
        struct thread_state *thread = threads->entries[timeline->finished_threads].value;

        if (!window_has_room(window))
            return false;
        if (thread && thread->part == window->restarts)
            waits_finish(timeline, thread, window_input_ns(window));
    }
    tell_what_is_missing(timeline);
    return true;
}

void timeline_free(struct timeline *timeline)
{
    map_for_each (entry, &timeline->threads)
        vec_free(&((struct thread_state *)entry->value)->stack);
    map_free_with_values(&timeline->threads);
    vec_free(&timeline->cpus);
    commands_free(timeline);
}
