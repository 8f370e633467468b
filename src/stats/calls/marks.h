/* Applications' marks, the spans between them, and the calls made within each span. */
#pragma once

#include "select/scope.h"

struct mark {
    uint64_t start_ns; /* NO_TIME for a span that began before the trace */
    uint64_t end_ns;
    bool is_span;
    uint8_t completion; /* enum completion */
    const struct process *process;
    const struct thread *thread; /* NULL when a helper made it for `process` */

    uint64_t calls;
    uint64_t calls_ns;
    uint64_t slowest_call; /* its id, or zero */
    uint64_t slowest_ns;

    size_t first_child; /* the index of the first process that was not known when it began */
    struct list_node open;
    uint32_t name_size;
    char name[];
};

/* NO_TIME for a mark, and for a span that lacks an end or a beginning. A pending one is timed. */
static inline uint64_t mark_total_ns(const struct mark *mark)
{
    return mark->is_span && mark->start_ns != NO_TIME && mark->end_ns != NO_TIME
               ? mark->end_ns - mark->start_ns
               : NO_TIME;
}

struct marks {
    struct scope scope;
    const char *pattern; /* a shell pattern for the names, or NULL for all; borrowed */

    /* Optional. Told of a mark at once, and of a span at its end. */
    void (*on_mark)(void *context, const struct mark *mark);
    void *context;

    uint64_t matched; /* how many there have been */
    struct list open;
};

/* Set the first four fields, and zero the rest. */
void marks_observe(struct marks *marks);

/* Whether a call that has just ended was made within a span that is still open. */
bool marks_cover_call(const struct marks *marks, const struct call *call);

/* Reports the spans that are still open as pending, and frees them. */
void marks_finish(struct marks *marks);
