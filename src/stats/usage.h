/* Whose data reached the devices, and how much was written beside it. */
#pragma once

#include "base/histogram.h"
#include "select/scope.h"
#include "stats/by_index.h"

/* File data, counted once however many layers it crossed. */
struct traffic {
    uint64_t read_bytes;
    uint64_t write_bytes;
};

/* Each of the three starts with its traffic, by which they are sorted. */
struct process_usage {
    struct traffic traffic;
    const struct process *process;
    struct traffic asked;     /* what its recorded calls moved, cached or not */
    struct histogram latency; /* of the topmost bios that it owned or submitted, of any kind */
};

struct file_usage {
    struct traffic traffic;
    const struct file *file; /* the latest with this path */
    const char *path;        /* at its latest I/O, or NULL */
    uint64_t calls;          /* the selected ones on it */
    uint64_t waited_ns;
    uint64_t slowest_ns;
    uint64_t slowest_id;
    uint64_t earlier_files;
    VEC(uint32_t) joined; /* the indexes of those, and of `file` */
};

struct cgroup_usage {
    struct traffic traffic;
    const struct cgroup *cgroup;
};

/* The five in the middle add up to `disk_bytes`. */
struct amplification {
    uint64_t asked_bytes;   /* by recorded write calls */
    uint64_t unasked_bytes; /* data of processes that made none: mapped, older or not selected */
    uint64_t data_bytes;
    uint64_t journal_bytes;
    uint64_t metadata_bytes;
    uint64_t other_bytes;
    uint64_t copy_bytes; /* added by the layers: mirrors, parity and their own records */
    uint64_t disk_bytes; /* written to the lowest devices */

    /* If none of the data reached them, what they wrote was for something else, such as a resync.
     */
    bool has_data;
};

struct usage {
    struct scope scope;
    struct by_index processes; /* each has the busiest first once finished */
    struct by_index files;
    struct by_index cgroups;
    VEC(struct file_usage *) waited_files; /* once finished; `files` lacks those with no traffic */
    size_t idle_files;                     /* the number of those */
    struct traffic unowned;
    struct amplification amplification;

    /* Optional: told of each amount as it is charged. */
    void (*on_charge)(void *context, const struct bio *bio, const struct owner *owner,
                      uint64_t bytes);
    void *charge_context;
};

/* Covers every process. */
void usage_observe(struct usage *usage, struct scope scope);
void usage_finish(struct usage *usage);
void usage_free(struct usage *usage);

/* Bytes on the disks for each byte that was to be written; NAN without write calls. */
double amplification_factor(const struct amplification *amplification);

/* Its calls, if any, never reached a device. Such processes are ranked last. */
bool process_usage_is_idle(const struct process_usage *usage);
