/* Does exactly the I/O that its arguments spell out, and reports how long each call took. */
#include "timing.h"
#include "verbs.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

struct verb {
    const char *name;
    void (*run)(struct step *step);
    const char *help;
};

static const struct verb verbs[] = {
    {"open", files_open, "PATH [direct] [dsync]: the file for later steps, created if need be"},
    {"read", transfer_run, "[TRANSFER OPTIONS]"},
    {"write", transfer_run, "[TRANSFER OPTIONS]"},
    {"readwrite", transfer_run, "[TRANSFER OPTIONS]: every second thread writes"},
    {"fsync", files_sync, ""},
    {"fdatasync", files_sync, ""},
    {"syncfs", files_sync, ""},
    {"sync", files_sync, ""},
    {"close", files_close, ""},
    {"fallocate", files_fallocate, "size=N"},
    {"riddle", files_riddle, "size=N: punches a hole in every second page"},
    {"truncate", files_truncate, "size=N"},
    {"rename", files_rename, "OLD NEW"},
    {"unlink", files_unlink, "PATH"},
    {"discard", files_discard, "at=N size=N: on a block device"},
    {"evict", files_evict, "drops the file's clean pages"},
    {"map", files_map, "at=N size=N [write] [msync]: touches each page through mmap"},
    {"copy", files_copy, "PATH size=N api=sendfile|copy_file_range: from the open file"},
    {"scatter", files_scatter, "FOLDER count=N: makes files of one dirty page each"},
    {"look", metadata_look, "PATH: as open, but only to read, and it may be a folder"},
    {"scan", metadata_scan, "PATH ms=N: says ready, and holds up the next open of it"},
    {"call", metadata_call, "NAME [PATH]: stat, chmod, flock, fifreeze and more; see metadata.c"},
    {"submit", metadata_submit, "NAME PATH [PATH]: open, stat, rename and more, by io_uring"},
    {"name", process_name, "COMM"},
    {"cgroup", process_cgroup, "FOLDER: moves there"},
    {"pin", process_pin, "cpu=N"},
    {"realtime", process_realtime, "takes the CPU from every ordinary task"},
    {"fork", process_fork, "a child does the remaining steps"},
    {"spin", process_spin, "ms=N"},
    {"sleep", process_sleep, "ms=N"},
    {"say", process_say, "WORD: prints it on standard error"},
    {"post", process_post, "PATH: creates it"},
    {"await", process_await, "PATH: waits until it exists"},
    {"access", process_access, "PATH: looks for it in vain, as a mark does"},
    {"getppid", process_getppid, "count=N"},
    {"touch", process_touch, "size=N [passes=N]: writes to each page of new memory"},
    {"return", memory_return, "PATH: fills a page, says ready, awaits PATH and touches it again"},
    {"contend", memory_contend, "size=N: reads into a new page while a thread remaps N bytes"},
    {"chain", peers_chain,
     "pipe|unix|tcp|futex|message|semaphore: asks a proxy, which asks a server, which syncs"},
    {"deadlock", peers_deadlock, "two threads take two mutexes in opposite orders"},
};

#define VERB_COUNT (sizeof(verbs) / sizeof(verbs[0]))

static const char transfer_help[] =
    "Transfer options:\n"
    "  size=N       bytes per call (4k)\n"
    "  at=N,N,...   offsets, used in turn (0)\n"
    "  stride=N     added to the offsets after each turn (their number times the size)\n"
    "  span=N       wraps offsets below N; with `random`, picks them below N\n"
    "  count=N      calls per thread (one per offset)\n"
    "  until=PATH   goes on until PATH exists, instead\n"
    "  threads=N    that all make the same calls\n"
    "  api=NAME     positioned (pread, the default), plain, vectored, aio or io_uring\n"
    "  depth=N      aio or io_uring requests submitted at once\n"
    "  fsync        after each call\n"
    "  huge         reads into new memory that wants huge pages\n"
    "  mayfail      reports errors and goes on\n"
    "  quiet        reports one line for the whole step, whose result is the number of calls\n";

static void print_usage(void)
{
    fputs("Usage: workload STEP...\n"
          "Example: workload 'open /mnt/a direct' 'write size=64k count=10 fsync'\n\n",
          stderr);
    for (size_t i = 0; i < VERB_COUNT; i++)
        fprintf(stderr, "  %-10s %s\n", verbs[i].name, verbs[i].help);
    fprintf(stderr, "\n%s", transfer_help);
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < VERB_COUNT; i++) {
        if (strcmp(verbs[i].name, name) == 0)
            return &verbs[i];
    }
    errx(2, "unknown step %s; run without arguments for the list", name);
}

int main(int argc, char **argv)
{
    struct step step = {.fd = -1};

    if (argc < 2) {
        print_usage();
        return 2;
    }
    for (int i = 1; i < argc; i++) {
        step_parse(&step, argv[i]);
        find_verb(step.verb)->run(&step);
        step_reject_unused(&step);
    }
    timing_print();
    return fflush(stdout) == 0 ? 0 : 1;
}
