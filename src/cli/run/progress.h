/* A line on a terminal that shows long work moving. It stays silent anywhere else. */
#pragma once

#include "event/source.h"
#include "output/format/writer.h"

/* A zeroed one is silent. */
struct progress {
    struct writer *log;
    uint64_t started_ns;
    uint64_t due_ns;
    uint64_t events;
    bool visible;
};

void progress_start(struct progress *progress, struct writer *log);
void progress_advance(struct progress *progress, const struct source *source, size_t events);

/* Before anything else is written to the terminal. */
void progress_erase(struct progress *progress);
