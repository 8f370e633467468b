/*
 * Reads a trace and writes it anew, and prints what each costs. To count instructions instead:
 *   valgrind --tool=callgrind --toggle-collect='trace_writer_*' build/bench/bench-store TRACE
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "store/file/reader.h"
#include "store/file/writer.h"

struct costs {
    uint64_t events;
    uint64_t ios;
    uint64_t read_ns;
    uint64_t write_ns;
};

static int check(int result, const struct error *error)
{
    if (result < 0)
        errx(1, "%s", error->text);
    return result;
}

/* The time since `*since_ns`, which becomes now. */
static uint64_t lap_ns(uint64_t *since_ns)
{
    uint64_t before_ns = *since_ns;

    *since_ns = clock_ns(CLOCK_MONOTONIC);
    return *since_ns - before_ns;
}

static struct costs copy_trace(struct source *source, struct trace_writer *writer)
{
    uint64_t since_ns = clock_ns(CLOCK_MONOTONIC);
    struct costs costs = {0};
    struct event_batch batch;
    struct error error;

    while (check(source->read(source, &batch, &error), &error) != SOURCE_END) {
        costs.read_ns += lap_ns(&since_ns);
        check(trace_writer_append(writer, &batch, &error), &error);
        costs.write_ns += lap_ns(&since_ns);
        costs.events += batch.count;
        for (size_t i = 0; i < batch.count; i++)
            costs.ios += batch.events[i].kind == EVENT_BLOCK_COMPLETE;
        lap_ns(&since_ns);
    }
    check(trace_writer_finish(writer, &error), &error);
    costs.write_ns += lap_ns(&since_ns);
    return costs;
}

int main(int argc, char **argv)
{
    struct trace_writer *writer;
    struct source *source;
    struct error error;

    if (argc != 2)
        errx(2, "usage: bench-store TRACE");

    int fd = open(argv[1], O_RDONLY);

    if (fd < 0)
        err(1, "%s", argv[1]);
    check(trace_reader_open(fd, NULL, 0, &source, &error), &error);
    check(trace_writer_open(open("/dev/null", O_WRONLY), &source->info, &writer, &error), &error);

    struct costs costs = copy_trace(source, writer);
    double events = (double)costs.events, ios = (double)costs.ios;

    if (!costs.ios)
        errx(1, "%s has no completed request; record some I/O", argv[1]);
    printf(
        "%.0f events, %.0f I/Os, %.1f bytes per I/O, read %.1f ns and written %.1f ns per event\n",
        events, ios, (double)trace_writer_bytes(writer) / ios, (double)costs.read_ns / events,
        (double)costs.write_ns / events);
    trace_writer_free(writer);
    source_close(source);
    return 0;
}
