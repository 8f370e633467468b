#include "cli/run/progress.h"

#include <unistd.h>

#include "output/format/terminal.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define REFRESH_NS (200 * NS_PER_MS)

enum {
    LINE_WIDTH = 48,
    BAR_WIDTH = 20,
};

void progress_start(struct progress *progress, struct writer *log)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    /* This also fails when the descriptor is no terminal. A job in the background keeps quiet. */
    if (tcgetpgrp(log->fd) == getpgrp())
        *progress = (struct progress){log, now_ns, now_ns + FIRST_DELAY_NS};
}

static size_t print_state(const struct progress *progress, const struct source *source,
                          uint64_t now_ns)
{
    struct writer *log = progress->log;

    if (!source->progress)
        return print(log, "%.0f s, %s", (double)(now_ns - progress->started_ns) / NS_PER_S,
                     format_counted(progress->events, "event", "events").text);

    double share = source->progress(source);
    size_t column = print(log, "Reading %3.0f%% ", share * 100);

    return column + print_bar(log, STYLE_DIM, share, BAR_WIDTH);
}

void progress_advance(struct progress *progress, const struct source *source, size_t events)
{
    if (!progress->log)
        return;

    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    progress->events += events;
    if (now_ns < progress->due_ns)
        return;
    progress->due_ns = now_ns + REFRESH_NS;
    progress->visible = true;
    pad_to(progress->log, print_state(progress, source, now_ns), LINE_WIDTH);
    write_char(progress->log, '\r');
    writer_flush(progress->log);
}

void progress_erase(struct progress *progress)
{
    if (!progress->visible)
        return;
    progress->visible = false;
    write_char(progress->log, '\r');
    write_spaces(progress->log, LINE_WIDTH);
    write_char(progress->log, '\r');
    writer_flush(progress->log);
}
