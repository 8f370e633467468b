#include "import/join/window.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "event/schema.h"

struct known_thread {
    uint32_t process;
    char comm[COMM_SIZE];
    bool announced;
    uint64_t announced_at; /* where in the window, unless a late event has moved it */
};

struct window *window_new(void)
{
    struct window *window =
        must_allocate(aligned_alloc(sizeof(struct event), (sizeof(*window) + 63) / 64 * 64));

    memset(&window->first, 0, sizeof(*window) - offsetof(struct window, first));
    return window;
}

void window_free(struct window *window)
{
    if (!window)
        return;
    for (uint64_t position = window->first; position < window->end; position++)
        event_free_blobs(window_at(window, position));
    map_free_with_values(&window->threads);
    free(window);
}

static struct event *open_slot(struct window *window, uint64_t time_ns)
{
    uint64_t position = window->end++;

    for (; position > window->first && window_at(window, position - 1)->time_ns > time_ns;
         position--)
        *window_at(window, position) = *window_at(window, position - 1);
    if (position < window->empty_until)
        window->empty_until++;
    window->latest_ns = MAX(window->latest_ns, time_ns);
    window_at(window, position)->time_ns = time_ns;
    return window_at(window, position);
}

static void add_loss(struct window *window, uint64_t time_ns, struct lost_event lost,
                     const char *what)
{
    lost.what = blob_duplicate(what, strlen(what));
    *open_slot(window, time_ns) =
        (struct event){.time_ns = time_ns, .kind = EVENT_LOST, .lost = lost};
}

void window_start_over(struct window *window, uint64_t time_ns)
{
    window_damage(window, "one recording breaks off and another follows");
    window->restarts++;
    /* The gap takes a nanosecond. */
    window->shift_ns = ++window->latest_ns - time_ns;
}

struct event *window_insert(struct window *window, uint64_t time_ns)
{
    if (time_ns >= window->taken_ns)
        return open_slot(window, time_ns);
    if (window->taken_ns - time_ns <= MAX_LATENESS_NS) {
        add_loss(window, window->taken_ns, (struct lost_event){.count = 1, .reason = LOSS_LATE},
                 "events out of order");
        return open_slot(window, window->taken_ns);
    }
    window_start_over(window, time_ns - window->shift_ns);
    return open_slot(window, window->latest_ns);
}

uint64_t window_reachable_ns(const struct window *window, uint64_t time_ns)
{
    return MAX(time_ns + window->shift_ns, window->taken_ns) - window->shift_ns;
}

void window_gap(struct window *window, enum loss_reason reason, uint64_t from_ns, uint64_t to_ns,
                uint64_t count, const char *what)
{
    from_ns = window_reachable_ns(window, MIN(from_ns, to_ns));
    add_loss(window, from_ns + window->shift_ns,
             (struct lost_event){count, to_ns > from_ns ? to_ns - from_ns : 0, reason}, what);
}

void window_damage(struct window *window, const char *what)
{
    struct event *last = window_count(window) ? window_at(window, window->end - 1) : NULL;

    window->damages++;
    /* However often the same is damaged with no event between, it takes one place in the window. */
    if (last && last->kind == EVENT_LOST && last->lost.reason == LOSS_DAMAGE &&
        last->lost.what.size == strlen(what) && !memcmp(last->lost.what.data, what, strlen(what))) {
        last->lost.count++;
        return;
    }
    add_loss(window, window->latest_ns, (struct lost_event){.count = 1, .reason = LOSS_DAMAGE},
             what);
}

struct blob blob_duplicate(const char *data, size_t size)
{
    char *copy = xmalloc(size + 1);

    if (size)
        memcpy(copy, data, size);
    return (struct blob){copy, (uint32_t)size};
}

void event_free_blobs(const struct event *event)
{
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++)
        if (field_is_blob(field))
            free((char *)field_blob(event, field)->data);
}

static struct known_thread *find_thread(struct window *window, uint32_t thread)
{
    struct known_thread *known = map_get(&window->threads, thread);

    if (known)
        return known;
    if (window->threads.count == MAX_IMPORTED_THREADS) {
        window_fail(window, -E2BIG, "it names over %d threads; split it into shorter traces",
                    MAX_IMPORTED_THREADS);
        return NULL;
    }
    known = xcalloc(1, sizeof(*known));
    map_put(&window->threads, thread, known);
    known->process = thread;
    return known;
}

/* No format says which threads are the kernel's, but those that do I/O have fixed names. */
static bool is_kernel_thread(const char *comm)
{
    static const char *const patterns[] = {
        "kworker/*",   "jbd2/*",    "kjournald*",     "xfsaild/*", "flush-[0-9]*",
        "pdflush",     "kswapd*",   "ksoftirqd/*",    "md*_raid*", "md*_resync",
        "migration/*", "scsi_eh_*", "dmcrypt_write*", "f2fs_*",    "btrfs-transacti",
        "rcu_*",       "irq/*",     "kcompactd*",     "txg_sync",  "z_wr_*",
    };

    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        if (fnmatch(patterns[i], comm, 0) == 0)
            return true;
    return false;
}

static void describe_thread(struct event *event, uint32_t thread, const struct known_thread *known)
{
    event->thread = thread;
    event->task = (struct task_event){
        .process = known->process,
        .pid = known->process,
        .tid = thread,
        .flags = is_kernel_thread(known->comm) ? TASK_KERNEL : 0,
    };
    memcpy(event->task.comm, known->comm, COMM_SIZE);
}

/* A remap's line has no name, and is often a thread's first. */
static bool name_in_hindsight(struct window *window, uint32_t thread,
                              const struct known_thread *known)
{
    struct event *event = window_at(window, known->announced_at);

    if (!known->announced || known->announced_at < window->first || event->kind != EVENT_TASK ||
        event->thread != thread || event->task.comm[0])
        return false;
    describe_thread(event, thread, known);
    return true;
}

void window_name_thread(struct window *window, uint32_t thread, uint32_t process, struct blob comm)
{
    struct known_thread *known = thread ? find_thread(window, thread) : NULL;
    char padded[COMM_SIZE] = {0};

    if (!known)
        return;
    if (comm.size)
        memcpy(padded, comm.data, strnlen(comm.data, MIN(comm.size, COMM_SIZE - 1)));
    if (padded[0] && memcmp(known->comm, padded, COMM_SIZE) != 0) {
        memcpy(known->comm, padded, COMM_SIZE);
        known->announced = name_in_hindsight(window, thread, known);
    }
    if (process && process != known->process) {
        known->process = process;
        known->announced = false;
    }
    if (!known->announced)
        window->announced[thread % RECENT_THREADS] = 0;
}

bool window_is_journal_thread(const struct window *window, uint32_t thread)
{
    const struct known_thread *known = map_get(&window->threads, thread);

    return known &&
           (strncmp(known->comm, "jbd2/", 5) == 0 || strncmp(known->comm, "kjournald", 9) == 0);
}

void window_announce(struct window *window, uint64_t time_ns, uint32_t thread, unsigned cpu)
{
    struct known_thread *known = find_thread(window, thread);

    window->announced[thread % RECENT_THREADS] = thread;
    if (!known || known->announced)
        return;
    known->announced = true;
    describe_thread(window_add(window, EVENT_TASK, time_ns, 0, cpu), thread, known);
    known->announced_at = window->end - 1;
}

void window_notice(struct window *window, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    *open_slot(window, window->latest_ns) = (struct event){
        .time_ns = window->latest_ns,
        .kind = EVENT_NOTICE,
        .text.text = blob_duplicate(text, strlen(text)),
    };
}

void window_fail(struct window *window, int code, const char *format, ...)
{
    va_list arguments;

    if (window->failure)
        return;
    va_start(arguments, format);
    vsnprintf(window->error.text, sizeof(window->error.text), format, arguments);
    va_end(arguments);
    window->failure = code;
}

int32_t imported_error(int64_t value)
{
    const int max_errno = 4095;

    if (value > UINT16_MAX - max_errno && value <= UINT16_MAX)
        return (int16_t)value;
    return value <= 0 && value >= -max_errno ? (int32_t)value : -EIO;
}
