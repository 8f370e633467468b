/* A buffered stream of bytes from a file or a pipe, with gzip, zstd and UTF-16 undone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct stream_decoder;

struct stream {
    const char *next; /* the buffered bytes that have not been consumed */
    const char *end;
    bool ended;         /* nothing will follow `end` */
    const char *damage; /* why it ended early, or NULL */

    char *name; /* of a file that is one of several, or NULL; owned */
    int fd;
    uint64_t file_bytes; /* zero for a pipe */
    uint64_t read_bytes;
    pid_t producer; /* the child that writes to `fd`, until it has been waited for; or zero */
    const char *producer_failure;
    struct stream *encoded; /* what `decoder` reads; NULL when the bytes come straight from `fd` */
    struct stream_decoder *decoder;
    char *buffer;
    size_t capacity;
};

/* Takes `fd`, also when it fails. */
int stream_open(int fd, size_t buffer_bytes, struct stream **stream, struct error *error);
void stream_close(struct stream *stream);

static inline size_t stream_available(const struct stream *stream)
{
    return (size_t)(stream->end - stream->next);
}

/* Buffers at least `wanted` bytes, or all that are left. This may move `next`. */
int stream_fill(struct stream *stream, size_t wanted, struct error *error);

/* Should the child that writes the stream fail, the stream ends with `damage`. */
void stream_await_producer(struct stream *stream, pid_t child, const char *damage);

bool stream_starts_with(const struct stream *stream, const char *bytes, size_t size);

/* The innermost layer, which reads the file. */
const struct stream *stream_file(const struct stream *stream);

/* Consumes the rest and writes it to `fd`. */
int stream_copy(struct stream *stream, int fd, struct error *error);

struct stream_list {
    struct stream **items;
    size_t count;
    size_t capacity;
};

void stream_list_close(struct stream_list *list);
