/*
 * The stretch of a foreign trace between its reader and the linker. Readers add events, which are
 * kept in time order; the linker takes the oldest, and looks ahead at the rest.
 *
 * Adding never fails in the caller's hands: a failure is kept, and ends the import.
 */
#pragma once

#include "base/map.h"
#include "base/units.h"
#include "event/source.h"

/* Tracers deliver an event a little late at times. Further back, another recording has begun. */
#define MAX_LATENESS_NS (50 * NS_PER_MS)

#define LINES_ARE_MISSING "lines are missing between its events"

enum {
    WINDOW_EVENTS = 8192,
    WINDOW_RESERVE = 64, /* the most that one line or record adds */
    MAX_IMPORTED_THREADS = 1 << 18,
    MAX_IMPORTED_CPUS = 1 << 14,
    RECENT_THREADS = 256,
};

struct window {
    struct event events[WINDOW_EVENTS];
    uint64_t first; /* both count from the start of the trace */
    uint64_t end;
    uint64_t taken_ns; /* nothing can be placed before this */
    uint64_t latest_ns;
    uint64_t shift_ns; /* added to the input's times, once they have started over */
    uint64_t restarts;
    uint64_t damages;

    uint64_t wall_ns; /* the wall clock at the input's time `wall_at_ns`, or zero */
    uint64_t wall_at_ns;
    bool marks_gaps;      /* the input would show it if events were missing */
    uint32_t cpu_files;   /* where each CPU has a file and none is known to be missing, how many */
    uint64_t empty_until; /* no zero-length completion has been added since this `end` */

    struct map threads;
    uint32_t announced[RECENT_THREADS];

    int failure;
    struct error error;
};

/* One importer. `fill` adds events while there is room; it returns false once there are no more. */
struct import_reader {
    bool (*fill)(struct import_reader *reader, struct window *window);
    void (*describe)(const struct import_reader *reader, struct trace_info *info);
    double (*progress)(
        const struct import_reader *reader); /* negative where the length is not known */
    void (*close)(struct import_reader *reader);
};

struct window *window_new(void);
void window_free(struct window *window);

static inline size_t window_count(const struct window *window)
{
    return (size_t)(window->end - window->first);
}

static inline bool window_has_room(const struct window *window)
{
    return window_count(window) < WINDOW_EVENTS - WINDOW_RESERVE && !window->failure;
}

static inline struct event *window_at(struct window *window, uint64_t position)
{
    return &window->events[position % WINDOW_EVENTS];
}

/* The latest time, as the input would give it. */
static inline uint64_t window_input_ns(const struct window *window)
{
    return window->latest_ns - window->shift_ns;
}

/* Another recording begins at the input's time `time_ns`. It is put after what has come. */
void window_start_over(struct window *window, uint64_t time_ns);

void window_announce(struct window *window, uint64_t time_ns, uint32_t thread, unsigned cpu);
struct event *window_insert(struct window *window, uint64_t time_ns);

/* Names the thread to the model, unless that has been done. */
static inline void window_introduce(struct window *window, uint64_t time_ns, uint32_t thread,
                                    unsigned cpu)
{
    if (thread && UNLIKELY(window->announced[thread % RECENT_THREADS] != thread))
        window_announce(window, time_ns, thread, cpu);
}

/* The new event's payload is zero. Fill it in before adding another, which may move it. */
static inline struct event *window_add(struct window *window, enum event_kind kind,
                                       uint64_t time_ns, uint32_t thread, unsigned cpu)
{
    struct event *event;

    window_introduce(window, time_ns, thread, cpu);
    time_ns += window->shift_ns;
    if (LIKELY(time_ns >= window->latest_ns)) {
        event = window_at(window, window->end++);
        window->latest_ns = time_ns;
    } else {
        event = window_insert(window, time_ns);
        time_ns = event->time_ns;
    }
    *event = (struct event){.time_ns = time_ns, .thread = thread, .kind = kind, .cpu = cpu};
    return event;
}

static inline bool is_about_plug(enum event_kind kind)
{
    return kind == EVENT_BLOCK_PLUG || kind == EVENT_BLOCK_UNPLUG ||
           kind == EVENT_BLOCK_UNPLUG_ON_SLEEP;
}

/* A completion's `thread` is only a bystander. The caller fills in the rest, `bytes` too. */
static inline struct block_event *window_add_block(struct window *window, enum event_kind kind,
                                                   uint64_t time_ns, uint32_t thread, unsigned cpu,
                                                   uint32_t bytes)
{
    bool completes = kind == EVENT_BLOCK_COMPLETE || kind == EVENT_BLOCK_BIO_COMPLETE;
    struct event *event = window_add(window, kind, time_ns, completes ? 0 : thread, cpu);

    event->block.bystander = completes ? thread : 0;
    if (UNLIKELY(!bytes && completes))
        window->empty_until = window->end;
    return &event->block;
}

/* The input's earliest time at which an event can still be placed, from `time_ns` on. */
uint64_t window_reachable_ns(const struct window *window, uint64_t time_ns);

/* A copy for an event's blob, which the window then owns. */
struct blob blob_duplicate(const char *data, size_t size);
void event_free_blobs(const struct event *event);

/* `process` is zero, or `comm` empty, when the input does not say. */
void window_name_thread(struct window *window, uint32_t thread, uint32_t process, struct blob comm);

bool window_is_journal_thread(const struct window *window, uint32_t thread);

/* Events are missing between the two times. `count` is zero when the input does not tell. */
void window_gap(struct window *window, enum loss_reason reason, uint64_t from_ns, uint64_t to_ns,
                uint64_t count, const char *what);

/*
 * Part of the input is unreadable or missing, just after the latest event. `what` is a clause that
 * says so.
 */
void window_damage(struct window *window, const char *what);

void window_notice(struct window *window, const char *format, ...) PRINTF_LIKE(2);
void window_fail(struct window *window, int code, const char *format, ...) PRINTF_LIKE(3);

/* Old kernels and blkparse give a SCSI result, or an errno cut to 16 bits. */
int32_t imported_error(int64_t value);
