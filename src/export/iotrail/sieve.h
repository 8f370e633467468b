/* Decides which of a trace's events an excerpt keeps, in two passes over them. */
#pragma once

#include "export/iotrail/needs.h"

/* Set `needs`; the rest starts zeroed. */
struct sieve {
    const struct needs *needs;
    struct bitset kept; /* by position */
    struct reach names; /* the threads and files that kept events refer to */

    struct map threads;
    struct map watched;
    struct map dropped_requests; /* io_uring and aio calls, by token */
    struct map links;            /* the positions of those that await their event, by token */
    struct map dirty_pages;      /* before the stretch: the position of each one's dirtying */
    struct map journals;
};

/* Give every event to the first, then every event to the second; then ask the third. */
void sieve_choose(struct sieve *sieve, uint64_t position, const struct event *event);
void sieve_collect_names(struct sieve *sieve, uint64_t position, const struct event *event);
bool sieve_keeps(const struct sieve *sieve, uint64_t position, const struct event *event);

void sieve_free(struct sieve *sieve);
