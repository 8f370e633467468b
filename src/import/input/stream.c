#include "import/input/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/input/decoder.h"
#include "import/input/producer.h"

enum {
    MAGIC_BYTES = 4,
    MAX_ENCODINGS = 2, /* compressed UTF-16 */
    SPARE_BYTES = 1024 /* so that a decoder always has room for a character */
};

static struct stream *stream_new(size_t buffer_bytes)
{
    struct stream *stream = xcalloc(1, sizeof(*stream));
    char *buffer = xmalloc(buffer_bytes);

    *stream = (struct stream){
        .next = buffer, .end = buffer, .fd = -1, .buffer = buffer, .capacity = buffer_bytes};
    return stream;
}

/* Returns 1 when `*stream` has become a layer that decodes the former one. */
static int add_layer(struct stream **stream, struct error *error)
{
    int status = stream_fill(*stream, MAGIC_BYTES, error);
    struct stream_decoder *decoder =
        status ? NULL : decoder_for((*stream)->next, stream_available(*stream));

    if (!decoder)
        return status;

    struct stream *layer = stream_new((*stream)->capacity);

    layer->encoded = *stream;
    layer->decoder = decoder;
    *stream = layer;
    return 1;
}

int stream_open(int fd, size_t buffer_bytes, struct stream **stream, struct error *error)
{
    struct stat file;
    int status = 1;

    *stream = stream_new(buffer_bytes);
    (*stream)->fd = fd;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode))
        (*stream)->file_bytes = (uint64_t)file.st_size;
    for (int layers = 0; layers < MAX_ENCODINGS && status > 0; layers++)
        status = add_layer(stream, error);
    if (status >= 0)
        return 0;
    stream_close(*stream);
    *stream = NULL;
    return status;
}

void stream_close(struct stream *stream)
{
    while (stream) {
        struct stream *encoded = stream->encoded;

        if (stream->decoder)
            stream->decoder->free(stream->decoder);
        if (stream->producer)
            producer_stop(stream->producer);
        if (stream->fd >= 0)
            close(stream->fd);
        free(stream->name);
        free(stream->buffer);
        free(stream);
        stream = encoded;
    }
}

static void check_producer(struct stream *stream)
{
    if (!stream->ended || !stream->producer)
        return;
    if (!producer_wait(stream->producer))
        stream->damage = stream->producer_failure;
    stream->producer = 0;
}

void stream_await_producer(struct stream *stream, pid_t child, const char *damage)
{
    stream->producer = child;
    stream->producer_failure = damage;
    check_producer(stream);
}

static int read_more(struct stream *stream, char *to, size_t room, struct error *error)
{
    ssize_t size;

    do
        size = read(stream->fd, to, room);
    while (size < 0 && errno == EINTR);
    if (size < 0)
        return error_set(error, -errno, "cannot read: %s", strerror(errno));
    stream->end += size;
    stream->read_bytes += (uint64_t)size;
    stream->ended = size == 0;
    check_producer(stream);
    return 0;
}

static int decode_more(struct stream *stream, char *to, size_t room, struct error *error)
{
    struct stream_decoder *decoder = stream->decoder;
    struct stream *from = stream->encoded;
    size_t available = stream_available(from);
    struct encoded_bytes bytes = {from->next, from->end};
    size_t size = decoder->decode(decoder, &bytes, to, room);

    from->next = bytes.next;
    stream->end += size;
    if (!decoder->damage && (size || stream_available(from) < available))
        return 0;
    if (!decoder->damage && !from->ended)
        return stream_fill(from, available + 1, error);
    stream->ended = true;
    stream->damage = decoder->damage ? decoder->damage : from->damage;
    if (!stream->damage && decoder->mid_frame)
        stream->damage = "the compressed data is cut short";
    return 0;
}

static void make_room(struct stream *stream, size_t wanted)
{
    size_t kept = stream_available(stream);
    char *buffer = stream->buffer;

    if (stream->next != buffer)
        memmove(buffer, stream->next, kept);
    if (wanted + SPARE_BYTES > stream->capacity) {
        stream->capacity = MAX(wanted + SPARE_BYTES, stream->capacity * 2);
        stream->buffer = xreallocarray(buffer, stream->capacity, 1);
    }
    stream->next = stream->buffer;
    stream->end = stream->buffer + kept;
}

int stream_fill(struct stream *stream, size_t wanted, struct error *error)
{
    int status = 0;

    if (stream->ended || stream_available(stream) >= wanted)
        return 0;
    make_room(stream, wanted);
    while (status == 0 && !stream->ended && stream_available(stream) < wanted) {
        size_t used = stream_available(stream);

        status = (stream->decoder ? decode_more : read_more)(stream, stream->buffer + used,
                                                             stream->capacity - used, error);
    }
    return status;
}

bool stream_starts_with(const struct stream *stream, const char *bytes, size_t size)
{
    return stream_available(stream) >= size && memcmp(stream->next, bytes, size) == 0;
}

const struct stream *stream_file(const struct stream *stream)
{
    while (stream->encoded)
        stream = stream->encoded;
    return stream;
}

int stream_copy(struct stream *stream, int fd, struct error *error)
{
    int status;

    while ((status = stream_fill(stream, 1, error)) == 0 && stream_available(stream)) {
        ssize_t size = write(fd, stream->next, stream_available(stream));

        if (size < 0 && errno != EINTR)
            return error_set(error, -errno, "cannot write a temporary copy: %s", strerror(errno));
        stream->next += MAX(size, 0);
    }
    return status;
}

void stream_list_close(struct stream_list *list)
{
    vec_for_each (stream, list)
        stream_close(*stream);
    vec_free(list);
}
