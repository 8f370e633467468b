/* Events that capture makes itself, waiting for their turn among the kernel's. */
#pragma once

#include "base/deque.h"
#include "event/schema.h"

struct notes {
    DEQUE(struct event) queue; /* in time order */
    bool lent;                 /* the first has been given out */
};

/* Copies the event and its blobs. Of equal times, the earlier added comes first. */
void notes_add(struct notes *notes, const struct event *event);
void notes_add_notice(struct notes *notes, uint64_t time_ns, const char *format, ...)
    PRINTF_LIKE(3);

/* The earliest, or NULL. It ends the loan of one that was taken. */
struct event *notes_peek(struct notes *notes);

/* Lends the one that was peeked at. */
void notes_take(struct notes *notes);

void notes_free(struct notes *notes);
