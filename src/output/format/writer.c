#include "output/format/writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "output/format/digits.h"

enum {
    DEFAULT_COLUMNS = 100
};

void writer_init(struct writer *writer, int fd)
{
    writer->next = writer->buffer;
    writer->fd = fd;
    writer->error = 0;
    writer->colour = false;
    writer->unicode = false;
    writer->columns = DEFAULT_COLUMNS;
}

int writer_flush(struct writer *writer)
{
    for (const char *from = writer->buffer; from < writer->next && !writer->error;) {
        ssize_t written = write(writer->fd, from, (size_t)(writer->next - from));

        if (written >= 0)
            from += written;
        else if (errno == EAGAIN) /* whoever shares the descriptor made it non-blocking */
            poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            writer->error = -errno;
    }
    writer->next = writer->buffer;
    return writer->error;
}

void write_bytes(struct writer *writer, const void *data, size_t size)
{
    for (const char *from = data; size;) {
        size_t part = MIN(size, (size_t)WRITER_BUFFER_BYTES);

        writer->next = mempcpy(writer_reserve(writer, part), from, part);
        from += part;
        size -= part;
    }
}

void write_spaces(struct writer *writer, size_t count)
{
    while (count--)
        write_char(writer, ' ');
}

void write_unsigned(struct writer *writer, uint64_t value)
{
    writer->next = put_unsigned(writer_reserve(writer, MAX_DIGITS), value);
}

void write_signed(struct writer *writer, int64_t value)
{
    if (value < 0)
        write_char(writer, '-');
    write_unsigned(writer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void write_hex(struct writer *writer, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        writer->next = put_hex_byte(writer_reserve(writer, 2), ((const uint8_t *)data)[i]);
}
