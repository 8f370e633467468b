/*
 * Makes calls out of system calls. The trace does not say what a descriptor is, so a call that
 * pipes and sockets take too is held back until its behaviour shows whether it is about storage.
 */
#include "import/timeline.h"

enum certainty {
    ALWAYS,      /* only files take it */
    UNLESS_IDLE, /* unless it sleeps interruptibly */
    WITH_IO,     /* only if it does block I/O */
};

enum {
    NONE = -1,
    MAX_ARGUMENTS = 6,
};

struct syscall {
    const char *name;
    int16_t x86_number;
    int16_t generic_number; /* arm64 and RISC-V */
    enum call_type type;
    enum certainty certainty;
    int8_t bytes_argument; /* zero for none: the first is never one */
    int8_t offset_argument;
};

static const struct syscall syscalls[] = {
    {"read", 0, 63, CALL_READ, UNLESS_IDLE, 2},
    {"write", 1, 64, CALL_WRITE, UNLESS_IDLE, 2},
    {"pread64", 17, 67, CALL_PREAD, ALWAYS, 2, 3},
    {"pwrite64", 18, 68, CALL_PWRITE, ALWAYS, 2, 3},
    {"fsync", 74, 82, CALL_FSYNC, ALWAYS},
    {"fdatasync", 75, 83, CALL_FDATASYNC, ALWAYS},
    {"readv", 19, 65, CALL_READV, UNLESS_IDLE},
    {"writev", 20, 66, CALL_WRITEV, UNLESS_IDLE},
    {"preadv", 295, 69, CALL_PREADV, ALWAYS, 0, 3},
    {"pwritev", 296, 70, CALL_PWRITEV, ALWAYS, 0, 3},
    {"preadv2", 327, 286, CALL_PREADV, UNLESS_IDLE, 0, 3},
    {"pwritev2", 328, 287, CALL_PWRITEV, UNLESS_IDLE, 0, 3},
    {"sync_file_range", 277, 84, CALL_SYNC_FILE_RANGE, ALWAYS, 2, 1},
    {"syncfs", 306, 267, CALL_SYNCFS, ALWAYS},
    {"sync", 162, 81, CALL_SYNC, ALWAYS},
    {"msync", 26, 227, CALL_MSYNC, ALWAYS, 1},
    {"fallocate", 285, 47, CALL_FALLOCATE, ALWAYS, 3, 2},
    {"truncate", 76, 45, CALL_TRUNCATE, ALWAYS},
    {"ftruncate", 77, 46, CALL_FTRUNCATE, ALWAYS},
    {"open", 2, NONE, CALL_OPEN, UNLESS_IDLE},
    {"creat", 85, NONE, CALL_OPEN, UNLESS_IDLE},
    {"openat", 257, 56, CALL_OPEN, UNLESS_IDLE},
    {"openat2", 437, 437, CALL_OPEN, UNLESS_IDLE},
    {"close", 3, 57, CALL_CLOSE, UNLESS_IDLE},
    {"rename", 82, NONE, CALL_RENAME, ALWAYS},
    {"renameat", 264, 38, CALL_RENAME, ALWAYS},
    {"renameat2", 316, 276, CALL_RENAME, ALWAYS},
    {"unlink", 87, NONE, CALL_UNLINK, ALWAYS},
    {"unlinkat", 263, 35, CALL_UNLINK, ALWAYS},
    {"mkdir", 83, NONE, CALL_MKDIR, ALWAYS},
    {"mkdirat", 258, 34, CALL_MKDIR, ALWAYS},
    {"rmdir", 84, NONE, CALL_RMDIR, ALWAYS},
    {"getdents", 78, NONE, CALL_GETDENTS, ALWAYS},
    {"getdents64", 217, 61, CALL_GETDENTS, ALWAYS},
    {"sendfile64", 40, 71, CALL_SENDFILE, UNLESS_IDLE, 3},
    {"splice", 275, 76, CALL_SPLICE, WITH_IO, 4},
    {"copy_file_range", 326, 285, CALL_COPY_FILE_RANGE, ALWAYS, 4},
    {"ioctl", 16, 29, CALL_IOCTL, WITH_IO},
};

struct syscall_line {
    bool enters;
    const struct syscall *syscall; /* NULL for one that is not about storage */
    int64_t values[MAX_ARGUMENTS]; /* the arguments, or the result */
    size_t value_count;
};

static const struct syscall *find_by_name(struct scan name)
{
    for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
        if (scan_is(name, syscalls[i].name))
            return &syscalls[i];
    return NULL;
}

static bool is_among(int64_t number, const int16_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* The trace does not name its architecture, but what is common on one is rare on the other. */
static const struct syscall *find_by_number(struct timeline *timeline, int64_t number)
{
    static const int16_t common_on_x86[] = {0, 1, 3, 7, 9, 18, 74, 75, 202, 232, 257};
    static const int16_t common_on_generic[] = {22, 29, 57, 63, 64, 67, 68, 82, 83, 98, 222};
    const int max_votes = 1000;

    timeline->has_numbered_calls = true;
    if (abs(timeline->x86_votes) < max_votes)
        timeline->x86_votes += is_among(number, common_on_x86, ARRAY_SIZE(common_on_x86)) -
                               is_among(number, common_on_generic, ARRAY_SIZE(common_on_generic));
    for (size_t i = 0; i < ARRAY_SIZE(syscalls) && timeline->x86_votes && number >= 0; i++)
        if (number ==
            (timeline->x86_votes > 0 ? syscalls[i].x86_number : syscalls[i].generic_number))
            return &syscalls[i];
    return NULL;
}

/* "fd: 3, count: 40000" in hex, or raw as "fd=3 count=262144". */
static void scan_named_values(struct scan text, struct syscall_line *line)
{
    bool raw = memchr(text.next, '=', scan_size(text)) && !memchr(text.next, ':', scan_size(text));
    struct scan name;
    uint64_t hex;

    while (line->value_count < MAX_ARGUMENTS && scan_until(&text, raw ? "=" : ":", &name)) {
        int64_t *value = &line->values[line->value_count];

        scan_blanks(&name);
        if (!(raw ? scan_integer(&text, value) : scan_hex(&text, &hex)))
            return;
        if (!raw)
            *value = (int64_t)hex;
        line->value_count += !scan_is(name, "__syscall_nr") && !scan_is(name, "nr");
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
    line->syscall = find_by_number(timeline, number);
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
    line->syscall = find_by_name(name);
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
        line->syscall = find_by_name(name);
        if (line->enters)
            scan_named_values(text, line);
        else
            valid = scan_result(text, line);
    }
    return valid ? VERDICT_USED : VERDICT_MALFORMED;
}

/* Puts the entry at its own time if the window still reaches that far back. */
static void add_entry(struct timeline *timeline, struct thread_state *thread)
{
    uint64_t time_ns = window_reachable_ns(timeline->window, thread->call_ns);

    if (!thread->syscall || thread->call_added)
        return;
    thread->call.late_ns = time_ns - thread->call_ns;
    thread->call_added = timeline->has_calls = true;
    window_add(timeline->window, EVENT_CALL_ENTER, time_ns, thread->thread, thread->call_cpu)
        ->call = thread->call;
}

static void enter(struct timeline *timeline, struct thread_state *thread,
                  const struct tracepoint *tracepoint, const struct syscall_line *line)
{
    const struct syscall *syscall = line->syscall;
    size_t bytes = (size_t)syscall->bytes_argument, offset = (size_t)syscall->offset_argument;

    thread->syscall = syscall;
    thread->call = (struct call_event){.call = syscall->type, .api = API_SYSCALL};
    thread->call_ns = tracepoint->time_ns;
    thread->call_cpu = (uint16_t)tracepoint->cpu;
    thread->call_added = thread->call_idled = false;
    if (bytes && bytes < line->value_count) {
        thread->call.bytes = (uint64_t)line->values[bytes];
        thread->call.flags |= CALL_HAS_BYTES;
    }
    if (offset && offset < line->value_count && line->values[offset] >= 0) {
        thread->call.offset = (uint64_t)line->values[offset];
        thread->call.flags |= CALL_HAS_OFFSET;
    }
    window_introduce(timeline->window, tracepoint->time_ns, thread->thread, tracepoint->cpu);
    if (syscall->certainty == ALWAYS)
        add_entry(timeline, thread);
}

static void leave(struct timeline *timeline, struct thread_state *thread,
                  const struct tracepoint *tracepoint, int64_t result)
{
    /* With no scheduler events, an idle read cannot be told from a slow one. */
    bool may_have_idled = thread->call_idled || (!timeline->has_switches &&
                                                 call_direction(thread->call.call) == CALL_READS);

    if (thread->syscall->certainty == UNLESS_IDLE && !may_have_idled)
        add_entry(timeline, thread);
    if (thread->call_added)
        window_add(timeline->window, EVENT_CALL_EXIT, tracepoint->time_ns, thread->thread,
                   tracepoint->cpu)
            ->call.result = result;
    thread->syscall = NULL;
}

enum verdict syscalls_add(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    struct syscall_line line = {0};
    enum verdict verdict = scan_syscall(timeline, tracepoint, &line);

    if (verdict != VERDICT_USED)
        return verdict;

    struct thread_state *thread = timeline_thread(timeline, tracepoint->thread);
    bool numbered = scan_is(tracepoint->name, "sys_enter") || scan_is(tracepoint->name, "sys_exit");

    timeline->cpus.items[tracepoint->cpu].completed_ns = 0;
    if (!thread)
        return verdict;
    /* With both kinds of tracepoint on, each entry is there twice. */
    if (line.enters && thread->syscall && line.syscall == thread->syscall &&
        numbered != thread->call_numbered)
        return verdict;
    thread->call_numbered = numbered;
    if (line.enters && line.syscall)
        enter(timeline, thread, tracepoint, &line);
    else if (!line.enters && thread->syscall && line.syscall == thread->syscall)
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
    else if (thread->syscall && thread->syscall->certainty == UNLESS_IDLE && !thread->call_idled)
        add_entry(timeline, thread);
}
