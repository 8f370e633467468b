/*
 * Passes system calls on, and makes calls of those about storage. The trace does not say what a
 * descriptor is, so a call that pipes and sockets take too is held back until its behaviour shows
 * whether it is about storage.
 */
#include "event/syscall_forms.h"
#include "import/ftrace/timeline.h"

/* How often a system call is about storage, and so what makes it a call. */
enum likelihood {
    NEVER,
    SELDOM, /* only if it does block I/O */
    OFTEN,  /* unless it sleeps interruptibly */
    ALWAYS,
};

enum {
    MAX_ARGUMENTS = 6
};

struct syscall {
    enum likelihood likelihood;
    enum call_type type;
    uint8_t bytes_argument;
    uint8_t offset_argument;
};

static const struct syscall syscalls[SYSCALL_COUNT] = {
#define STORAGE_SYSCALL(name, likelihood, arguments) [SYSCALL_##name] = {likelihood, arguments},
#define ARGUMENTS(form, call, fd, other_fd, offset, bytes, path) \
    CALL_##call, FORM_##form == FORM_VECTOR ? NO_ARG : (bytes), offset
#include "event/storage_syscalls.def"
};

struct syscall_line {
    bool enters;
    bool numbered;
    uint32_t number;
    enum syscall_id id;
    int64_t values[MAX_ARGUMENTS]; /* the arguments, or the result */
    size_t value_count;
};

/* "fd: 3, count: 40000" in hex, or raw as "fd=3 count=262144". */
static void scan_named_values(struct scan text, struct syscall_line *line)
{
    bool raw = memchr(text.next, '=', scan_size(text)) && !memchr(text.next, ':', scan_size(text));
    struct scan name;
    uint64_t hex;

    while (line->value_count < MAX_ARGUMENTS && scan_until(&text, raw ? "=" : ":", &name)) {
        int64_t *value = &line->values[line->value_count];

        scan_blanks(&name);
        /* With the option `fields`, the value before comes again in decimal. */
        scan_until(&name, ") ", NULL);
        if (!(raw ? scan_integer(&text, value) : scan_hex(&text, &hex)))
            return;
        if (!raw)
            *value = (int64_t)hex;
        line->value_count += !scan_is(name, "__syscall_nr") && !scan_is(name, "nr");
    }
}

/* `perf trace` leaves out an argument that is zero, so only their names tell them apart. */
static void scan_values_by_name(struct scan text, struct syscall_line *line)
{
    static const char *const sizes[] = {"count", "len", "nbytes"};
    static const char *const offsets[] = {"pos", "pos_l", "offset"};
    const struct syscall *syscall = &syscalls[line->id];

    line->value_count = MAX_ARGUMENTS;
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        if (syscall->bytes_argument < MAX_ARGUMENTS)
            field_integer(text, sizes[i], &line->values[syscall->bytes_argument]);
        if (syscall->offset_argument < MAX_ARGUMENTS)
            field_integer(text, offsets[i], &line->values[syscall->offset_argument]);
    }
}

static bool scan_result(struct scan text, struct syscall_line *line)
{
    line->value_count = 1;
    return field_integer(text, "ret", line->values) || scan_integer(&text, line->values);
}

/* "(3, 7f8564176000, 40000, 0, 0, 0)", or raw as the bytes of the array. */
static void scan_listed_values(struct scan text, struct syscall_line *line)
{
    struct scan array;
    uint64_t hex;

    if (field_text(text, "args", &array)) {
        size_t size = scan_bytes(&array, (uint8_t *)line->values, sizeof(line->values));

        line->value_count = size == sizeof(line->values) ? MAX_ARGUMENTS : 0;
        return;
    }
    while (line->value_count < MAX_ARGUMENTS && scan_text(&text, line->value_count ? "," : "(") &&
           scan_hex(&text, &hex))
        line->values[line->value_count++] = (int64_t)hex;
}

/* raw_syscalls: "NR 1 (...)" and "NR 1 = 4096". */
static bool scan_numbered(struct timeline *timeline, struct scan text, struct syscall_line *line)
{
    int64_t number;

    if (!(scan_text(&text, "NR") ? scan_integer(&text, &number)
                                 : field_integer(text, "id", &number)))
        return false;
    line->numbered = true;
    line->id = syscall_id_by_number(&timeline->numbering, number);
    line->number = line->id == SYSCALL_UNKNOWN ? (uint32_t)number : 0;
    if (line->enters)
        scan_listed_values(text, line);
    scan_text(&text, "=");
    return line->enters || scan_result(text, line);
}

/* ftrace: "sys_write(fd: 3, ...)" and "sys_write -> 0x2". */
static bool scan_unnamed(struct scan text, struct syscall_line *line)
{
    struct scan name;

    line->enters = scan_until(&text, "(", &name);
    if (!line->enters && !scan_until(&text, "->", &name))
        return false;
    scan_trim(&name);
    line->id = syscall_id_by_name(name);
    if (!line->enters)
        return scan_result(text, line);
    scan_named_values(text, line);
    return memchr(text.next, ')', scan_size(text));
}

static enum verdict scan_syscall(struct timeline *timeline, const struct tracepoint *tracepoint,
                                 struct syscall_line *line)
{
    struct scan name = tracepoint->name;
    struct scan text = tracepoint->text;
    bool valid = true;

    line->enters = scan_text(&name, "sys_enter");
    if (!scan_size(tracepoint->name)) {
        /* The function tracer's "sys_write <-do_syscall_64" is neither form. */
        if (!scan_text(&text, "sys_") || memchr(text.next, '<', scan_size(text)))
            return VERDICT_UNRELATED;
        valid = scan_unnamed(text, line);
    } else if (!line->enters && !scan_text(&name, "sys_exit")) {
        return VERDICT_UNRELATED;
    } else if (!scan_text(&name, "_")) {
        valid = scan_numbered(timeline, text, line);
    } else {
        line->id = syscall_id_by_name(name);
        if (line->enters && tracepoint->style == STYLE_PERF_TRACE)
            scan_values_by_name(text, line);
        else if (line->enters)
            scan_named_values(text, line);
        else
            valid = scan_result(text, line);
    }
    return valid ? VERDICT_USED : VERDICT_MALFORMED;
}

static uint8_t flag_of_waits(const struct thread_state *thread)
{
    return thread->has_switched ? 0 : CALL_WAITS_UNSEEN;
}

/* Puts the entry at its own time if the window still reaches that far back. */
static void add_entry(struct timeline *timeline, struct thread_state *thread)
{
    uint64_t time_ns = window_reachable_ns(timeline->window, thread->call_ns);

    if (!thread->syscall || thread->call_added)
        return;
    thread->call.late_ns = time_ns - thread->call_ns;
    thread->call.flags |= flag_of_waits(thread);
    thread->call_added = timeline->has_calls = true;
    window_add(timeline->window, EVENT_CALL_ENTER, time_ns, thread->thread, thread->call_cpu)
        ->call = thread->call;
}

static void enter(struct timeline *timeline, struct thread_state *thread,
                  const struct tracepoint *tracepoint, const struct syscall_line *line)
{
    const struct syscall *syscall = &syscalls[line->id];
    size_t bytes = syscall->bytes_argument, offset = syscall->offset_argument;

    thread->syscall = syscall;
    thread->call = (struct call_event){.call = syscall->type, .api = API_SYSCALL};
    thread->call_ns = tracepoint->time_ns;
    thread->call_cpu = (uint16_t)tracepoint->cpu;
    thread->call_added = thread->call_idled = false;
    if (bytes < line->value_count) {
        thread->call.bytes = (uint64_t)line->values[bytes];
        thread->call.flags |= CALL_HAS_BYTES;
    }
    if (offset < line->value_count && line->values[offset] >= 0) {
        thread->call.offset = (uint64_t)line->values[offset];
        thread->call.flags |= CALL_HAS_OFFSET;
    }
    window_introduce(timeline->window, tracepoint->time_ns, thread->thread, tracepoint->cpu);
    if (syscall->likelihood == ALWAYS)
        add_entry(timeline, thread);
}

static void leave(struct timeline *timeline, struct thread_state *thread,
                  const struct tracepoint *tracepoint, int64_t result)
{
    /* With no scheduler events, an idle read cannot be told from a slow one. */
    bool may_have_idled = thread->call_idled || (!timeline->has_switches &&
                                                 call_direction(thread->call.call) == CALL_READS);

    if (thread->syscall->likelihood == OFTEN && !may_have_idled)
        add_entry(timeline, thread);
    if (thread->call_added)
        window_add(timeline->window, EVENT_CALL_EXIT, tracepoint->time_ns, thread->thread,
                   tracepoint->cpu)
            ->call = (struct call_event){.result = result, .flags = flag_of_waits(thread)};
    thread->syscall = NULL;
}

/* With both kinds of tracepoint on, each entry and exit is there twice. */
static bool is_repeat(struct thread_state *thread, const struct syscall_line *line)
{
    if (line->id != SYSCALL_UNKNOWN && line->id == thread->last_syscall_line.id &&
        line->enters == thread->last_syscall_line.enters &&
        line->numbered != thread->last_syscall_line.numbered)
        return true;
    thread->last_syscall_line.id = line->id;
    thread->last_syscall_line.enters = line->enters;
    thread->last_syscall_line.numbered = line->numbered;
    return false;
}

static void add_syscall_event(struct timeline *timeline, const struct tracepoint *tracepoint,
                              const struct syscall_line *line)
{
    window_add(timeline->window, line->enters ? EVENT_SYSCALL_ENTER : EVENT_SYSCALL_EXIT,
               tracepoint->time_ns, tracepoint->thread, tracepoint->cpu)
        ->syscall =
        (struct syscall_event){line->enters ? 0 : line->values[0], line->number, line->id};
}

enum verdict syscalls_add(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct syscall_line line = {0};
    enum verdict verdict = scan_syscall(timeline, tracepoint, &line);

    if (verdict != VERDICT_USED)
        return verdict;

    struct thread_state *thread = timeline_thread(timeline, tracepoint->thread);
    const struct syscall *syscall = &syscalls[line.id];

    timeline->cpus.items[tracepoint->cpu].completed_ns = 0;
    if (!thread || is_repeat(thread, &line))
        return verdict;
    waits_note_running(timeline, thread, tracepoint);
    add_syscall_event(timeline, tracepoint, &line);
    if (line.enters && syscall->likelihood != NEVER)
        enter(timeline, thread, tracepoint, &line);
    else if (!line.enters && syscall == thread->syscall)
        leave(timeline, thread, tracepoint, line.values[0]);
    else /* The open call's exit is missing: a later one's must not end it. */
        thread->syscall = NULL;
    return verdict;
}

void syscalls_note_io(struct timeline *timeline, struct thread_state *thread)
{
    add_entry(timeline, thread);
}

void syscalls_note_sleep(struct timeline *timeline, struct thread_state *thread,
                         bool uninterruptible)
{
    if (!uninterruptible)
        thread->call_idled = true;
    else if (thread->syscall && thread->syscall->likelihood == OFTEN && !thread->call_idled)
        add_entry(timeline, thread);
}
