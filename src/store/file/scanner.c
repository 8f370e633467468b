#include "store/file/scanner.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10
};

void scanner_init(struct scanner *scanner, int fd, const void *start, size_t start_size)
{
    *scanner = (struct scanner){.fd = fd};
    vec_reserve(&scanner->buffer, start_size + READ_BYTES);
    if (start_size)
        memcpy(scanner->buffer.items, start, start_size);
    scanner->buffer.count = start_size;
}

void scanner_free(struct scanner *scanner)
{
    vec_free(&scanner->buffer);
}

static size_t buffered(const struct scanner *scanner)
{
    return scanner->buffer.count - scanner->position;
}

static bool is_readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) > 0;
}

static int fill(struct scanner *scanner, size_t size, struct error *error)
{
    memmove(scanner->buffer.items, scanner->buffer.items + scanner->position, buffered(scanner));
    scanner->buffer.count = buffered(scanner);
    scanner->position = 0;
    vec_reserve(&scanner->buffer, size + READ_BYTES);
    while (scanner->buffer.count < size && !scanner->at_end) {
        ssize_t got = read(scanner->fd, scanner->buffer.items + scanner->buffer.count,
                           size + READ_BYTES - scanner->buffer.count);

        if (got >= 0) {
            scanner->buffer.count += (size_t)got;
            scanner->at_end = got == 0;
        } else if (errno == EAGAIN) {
            is_readable(scanner->fd, -1);
        } else if (errno != EINTR) {
            return error_set(error, -errno, "cannot read the trace: %s", strerror(errno));
        }
    }
    return 0;
}

int scanner_peek(struct scanner *scanner, size_t size, struct cursor *bytes, struct error *error)
{
    int result = buffered(scanner) < size && !scanner->at_end ? fill(scanner, size, error) : 0;
    const uint8_t *next = scanner->buffer.items + scanner->position;

    *bytes = (struct cursor){next, next + MIN(size, buffered(scanner))};
    return result;
}

void scanner_pass(struct scanner *scanner, size_t size)
{
    scanner->position += size;
    scanner->passed_bytes += size;
}

static void skip(struct scanner *scanner, size_t size)
{
    scanner_pass(scanner, size);
    scanner->skipped_bytes += size;
}

/* Returns 1 when the next bytes are an intact header, or 0 at the end. */
static int find_header(struct scanner *scanner, struct frame_header *header, struct error *error)
{
    for (;;) {
        struct cursor bytes;
        int result = scanner_peek(scanner, sizeof(*header), &bytes, error);

        if (result < 0)
            return result;
        if (cursor_left(&bytes) < sizeof(*header)) {
            skip(scanner, cursor_left(&bytes));
            return 0;
        }
        memcpy(header, bytes.next, sizeof(*header));
        if (frame_header_is_intact(header) && header->stored_bytes <= FRAME_MAX_BYTES)
            return 1;

        const uint8_t *candidate = memchr(bytes.next + 1, FRAME_MARKER[0], buffered(scanner) - 1);

        skip(scanner, candidate ? (size_t)(candidate - bytes.next) : buffered(scanner));
    }
}

int scanner_next(struct scanner *scanner, struct frame_header *header, struct cursor *payload,
                 struct error *error)
{
    int result;

    while ((result = find_header(scanner, header, error)) > 0) {
        size_t size = sizeof(*header) + header->stored_bytes;

        result = scanner_peek(scanner, size, payload, error);
        if (result < 0)
            return result;

        size_t present = cursor_left(payload);

        payload->next += sizeof(*header);
        if (present == size && frame_payload_is_intact(header, payload->next)) {
            scanner_pass(scanner, size);
            return 1;
        }
        /* Searching inside it would let a file of headers make the same bytes be summed again. */
        skip(scanner, present);
    }
    return result;
}

bool scanner_has_input(const struct scanner *scanner, int wait_ms)
{
    return buffered(scanner) || scanner->at_end || is_readable(scanner->fd, wait_ms);
}
