/* Batches of aio and io_uring requests, by raw system calls so that the build needs no library. */
#ifndef WORKLOAD_ASYNC_H
#define WORKLOAD_ASYNC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ASYNC_MAX_DEPTH 128

struct batch {
    int fd;
    bool write;
    void *buffer;
    size_t size;
    size_t count;
    int64_t offsets[ASYNC_MAX_DEPTH];
    /* Filled in: bytes or a negative errno. */
    int64_t results[ASYNC_MAX_DEPTH];
};

/* Each submits the whole batch in one system call and waits for all of it. */
void async_run_aio(struct batch *batch);
void async_run_io_uring(struct batch *batch);

/* One io_uring request. Returns its result; `second` is for rename, link and symlink. */
int64_t async_call_by_path(const char *name, const char *path, const char *second);

#endif
