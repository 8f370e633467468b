/*
 * make_busy_trace COUNT >TRACE: direct reads and writes that aggregate as badly as any can. Their
 * disks, processes, files, offsets and latencies are all scattered at random.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "event/schema.h"
#include "store/file/writer.h"

enum {
    DISKS = 24,
    PROCESSES = 500,
    FILES = 5000,
    DISK_SECTORS = 1 << 30,
};

struct maker {
    struct trace_writer *writer;
    uint64_t now_ns;
    unsigned short seed[3];
};

static void tell(struct maker *maker, uint32_t thread, enum event_kind kind, struct event event)
{
    struct error error;

    event.time_ns = maker->now_ns += NS_PER_US;
    event.thread = thread;
    event.kind = (uint8_t)kind;
    if (trace_writer_append(maker->writer, &(struct event_batch){&event, 1}, &error))
        errx(1, "%s", error.text);
}

static uint32_t below(struct maker *maker, uint32_t limit)
{
    return (uint32_t)nrand48(maker->seed) % limit;
}

static uint32_t disk_of(uint64_t file)
{
    return 259U << 20 | file % DISKS;
}

static void introduce(struct maker *maker)
{
    char name[64];

    for (uint32_t i = 0; i < DISKS; i++) {
        snprintf(name, sizeof(name), "nvme%un1", i);
        tell(
            maker, 0, EVENT_DEVICE,
            (struct event){.device = {disk_of(i), .sectors = DISK_SECTORS, .name = blob_of(name)}});
    }
    for (uint32_t pid = 1; pid <= PROCESSES; pid++)
        tell(maker, pid, EVENT_TASK, (struct event){.task = {pid, 0, pid, pid, .comm = "worker"}});
    for (uint32_t i = 1; i <= FILES; i++) {
        snprintf(name, sizeof(name), "/data/tables/segment-%u", i);
        tell(maker, 0, EVENT_FILE, (struct event){.file = {i, i, disk_of(i), 0, blob_of(name)}});
    }
}

static void transfer(struct maker *maker)
{
    uint32_t pid = 1 + below(maker, PROCESSES);
    uint64_t file = 1 + below(maker, FILES);
    uint64_t least_ns = 10 * NS_PER_US << below(maker, 14);
    uint64_t busy_ns = least_ns + below(maker, (uint32_t)least_ns);
    bool writes = below(maker, 2);
    struct call_event call = {file, .bytes = 4 * KIB, .call = writes ? CALL_PWRITE : CALL_PREAD,
                              .flags = CALL_HAS_BYTES | CALL_DIRECT};
    struct block_event bio = {1, below(maker, DISK_SECTORS / 8) * 8ULL, 4 * KIB, disk_of(file),
                              .op = writes ? OP_WRITE : OP_READ};
    struct block_event queued = bio;

    queued.flags = BLOCK_DIRECT;
    queued.content = CONTENT_DATA;
    queued.file = file;
    tell(maker, pid, EVENT_CALL_ENTER, (struct event){.call = call});
    tell(maker, pid, EVENT_BLOCK_QUEUE, (struct event){.block = queued});
    tell(maker, pid, EVENT_BLOCK_GET_REQUEST, (struct event){.block = bio});
    bio.request = 2;
    tell(maker, pid, EVENT_BLOCK_ISSUE, (struct event){.block = bio});
    maker->now_ns += busy_ns;
    bio.bio = 0;
    tell(maker, 0, EVENT_BLOCK_COMPLETE, (struct event){.block = bio});
    tell(maker, pid, EVENT_WAIT,
         (struct event){.wait = {busy_ns + NS_PER_US,
                                 .flags = WAIT_IO | WAIT_UNINTERRUPTIBLE | WAIT_BY_INTERRUPT}});
    tell(maker, pid, EVENT_CALL_EXIT, (struct event){.call = {.result = 4 * KIB}});
}

int main(int argc, char **argv)
{
    struct trace_info info = {"iotrail", .layers = LAYERS_STORAGE, .actions = ACTIONS_DEFAULT,
                              .cpus = 1};
    struct maker maker = {0};
    struct error error;

    if (argc != 2)
        errx(2, "usage: make_busy_trace COUNT >TRACE");
    if (trace_writer_open(STDOUT_FILENO, &info, &maker.writer, &error))
        errx(1, "%s", error.text);
    introduce(&maker);
    for (uint64_t left = strtoull(argv[1], NULL, 10); left; left--)
        transfer(&maker);
    tell(&maker, 0, EVENT_END, (struct event){0});
    if (trace_writer_finish(maker.writer, &error))
        errx(1, "%s", error.text);
    trace_writer_free(maker.writer);
    return 0;
}
