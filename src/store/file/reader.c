#include "store/file/reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <zstd.h>

#include "store/file/scanner.h"
#include "store/file/unfolder.h"
#include "store/format/decoder.h"

enum {
    IDLE_WAIT_MS = 100
};

enum reader_state {
    READER_BETWEEN_FRAMES,
    READER_IDLE,      /* a pipe had nothing more */
    READER_HAS_FRAME, /* found, and not yet looked into */
    READER_IN_CHUNK,
    READER_AFTER_TRAILER,
    READER_DONE,
};

struct trace_reader {
    struct source source;
    struct scanner scanner;
    uint64_t file_bytes;
    enum reader_state state;
    struct frame_header header;
    struct cursor payload;
    ZSTD_DCtx *zstd;
    VEC(uint8_t) unpacked;
    struct decoder *decoder;
    uint64_t description_checksum;
    uint8_t major;
    uint64_t events_passed; /* given, or reported as lost */
    uint64_t time_ns;       /* of the latest event given */
    struct event loss;
};

bool trace_is_recognised(const void *start, size_t size)
{
    struct frame_header header;

    if (size >= TRACE_SIGNATURE_BYTES && memcmp(start, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES) == 0)
        return true;
    if (size < TRACE_SIGNATURE_BYTES + sizeof(header))
        return false;
    memcpy(&header, (const char *)start + TRACE_SIGNATURE_BYTES, sizeof(header));
    return frame_header_is_intact(&header);
}

/* False if the payload is not what its header says. */
static bool unpack(struct trace_reader *reader, struct cursor *bytes)
{
    size_t size = reader->header.unpacked_bytes;

    if (!size || size > FRAME_MAX_BYTES)
        return false;
    vec_reserve(&reader->unpacked, size + DECODER_PADDING_BYTES);
    memset(reader->unpacked.items + size, 0, DECODER_PADDING_BYTES);
    *bytes = (struct cursor){reader->unpacked.items, reader->unpacked.items + size};
    return size == ZSTD_decompressDCtx(reader->zstd, reader->unpacked.items, size,
                                       reader->payload.next, cursor_left(&reader->payload));
}

/* The loss lasts from the latest event until `until_ns`. Where no count is known, it is one. */
static int report_damage(struct trace_reader *reader, struct event_batch *batch, const char *what,
                         uint64_t count, uint64_t until_ns)
{
    reader->loss = (struct event){.time_ns = reader->time_ns, .kind = EVENT_LOST};
    reader->loss.lost.reason = LOSS_DAMAGE;
    reader->loss.lost.count = MAX(count, 1);
    reader->loss.lost.duration_ns = until_ns - reader->time_ns;
    reader->loss.lost.what = blob_of(what);
    *batch = (struct event_batch){&reader->loss, 1};
    return SOURCE_EVENTS;
}

static int end_damaged(struct trace_reader *reader, struct event_batch *batch, const char *what)
{
    reader->state = READER_DONE;
    return report_damage(reader, batch, what, 1, reader->time_ns);
}

static bool follows_in_order(const struct trace_reader *reader, const struct frame_header *header)
{
    return header->major == reader->major && header->event_count <= FRAME_MAX_EVENTS &&
           header->events_before >= reader->events_passed &&
           header->events_before <= UINT64_MAX - header->event_count &&
           header->first_ns >= reader->time_ns && header->last_ns >= header->first_ns;
}

/* Each of the steps below returns a source_status, or SOURCE_END when it has nothing to give. */

static int find_frame(struct trace_reader *reader, struct event_batch *batch, struct error *error)
{
    struct frame_header *header = &reader->header;

    if (!scanner_has_input(&reader->scanner, reader->state == READER_IDLE ? IDLE_WAIT_MS : 0)) {
        reader->state = READER_IDLE;
        return SOURCE_IDLE;
    }

    int result = scanner_next(&reader->scanner, header, &reader->payload, error);

    if (result <= 0)
        return result < 0 ? result
                          : end_damaged(reader, batch, "it is cut short, or still being recorded");
    if (header->type == FRAME_DESCRIPTION &&
        header->payload_checksum != reader->description_checksum)
        return end_damaged(reader, batch, "another trace follows it in the same file");
    if (follows_in_order(reader, header))
        reader->state = READER_HAS_FRAME;
    else
        reader->scanner.skipped_bytes += sizeof(*header) + header->stored_bytes;
    return SOURCE_END;
}

static int enter_frame(struct trace_reader *reader, struct event_batch *batch)
{
    const struct frame_header *header = &reader->header;
    uint64_t missing = header->events_before - reader->events_passed;
    struct cursor bytes;

    if (missing || reader->scanner.skipped_bytes) {
        reader->events_passed = header->events_before;
        reader->scanner.skipped_bytes = 0;
        return report_damage(reader, batch,
                             missing ? "some chunks are unreadable or missing"
                                     : "some bytes between its chunks are unreadable",
                             missing, header->first_ns);
    }
    reader->state = header->type == FRAME_TRAILER ? READER_AFTER_TRAILER : READER_BETWEEN_FRAMES;
    if (header->type != FRAME_CHUNK)
        return SOURCE_END;
    reader->events_passed += header->event_count;

    if (!unpack(reader, &bytes))
        return report_damage(reader, batch, "some chunks are malformed", header->event_count,
                             header->last_ns);
    decoder_start(reader->decoder, header, bytes);
    reader->state = READER_IN_CHUNK;
    return SOURCE_END;
}

static int read_chunk(struct trace_reader *reader, struct event_batch *batch)
{
    *batch = decoder_next(reader->decoder);
    if (batch->count) {
        reader->time_ns = batch->events[batch->count - 1].time_ns;
        return SOURCE_EVENTS;
    }
    reader->state = READER_BETWEEN_FRAMES;
    if (!decoder_events_left(reader->decoder))
        return SOURCE_END;
    return report_damage(reader, batch, "some chunks are malformed",
                         decoder_events_left(reader->decoder), reader->header.last_ns);
}

/* Does not wait for a pipe to close: its writer may have more to do. */
static int check_end(struct trace_reader *reader, struct event_batch *batch, struct error *error)
{
    struct cursor rest = {0};
    int result = 0;

    reader->state = READER_DONE;
    if (scanner_has_input(&reader->scanner, 0))
        result = scanner_peek(&reader->scanner, 1, &rest, error);
    return rest.next != rest.end ? end_damaged(reader, batch, "other bytes follow its end")
                                 : result;
}

static int reader_read(struct source *source, struct event_batch *batch, struct error *error)
{
    struct trace_reader *reader = CONTAINER_OF(source, struct trace_reader, source);
    int status = SOURCE_END;

    *batch = (struct event_batch){0};
    while (status == SOURCE_END && reader->state != READER_DONE) {
        if (reader->state == READER_IN_CHUNK)
            status = read_chunk(reader, batch);
        else if (reader->state == READER_HAS_FRAME)
            status = enter_frame(reader, batch);
        else if (reader->state == READER_AFTER_TRAILER)
            status = check_end(reader, batch, error);
        else
            status = find_frame(reader, batch, error);
    }
    return status;
}

static double reader_progress(const struct source *source)
{
    const struct trace_reader *reader = CONTAINER_OF(source, const struct trace_reader, source);

    return MIN(1.0, (double)reader->scanner.passed_bytes / (double)reader->file_bytes);
}

static void reader_close(struct source *source)
{
    struct trace_reader *reader = CONTAINER_OF(source, struct trace_reader, source);

    scanner_free(&reader->scanner);
    ZSTD_freeDCtx(reader->zstd);
    vec_free(&reader->unpacked);
    decoder_free(reader->decoder);
    free(reader);
}

static int read_signature(struct trace_reader *reader, struct error *error)
{
    struct cursor start;
    int result = scanner_peek(&reader->scanner, TRACE_SNIFF_BYTES, &start, error);

    if (result < 0)
        return result;
    if (!cursor_left(&start))
        return error_set(error, -ENODATA, "the file is empty; make a trace with `iotrail record`");
    if (!trace_is_recognised(start.next, cursor_left(&start)))
        return error_set(error, -EINVAL, "not an iotrail trace; make one with `iotrail record`");
    /* A damaged signature is left for the scanner to count. */
    if (memcmp(start.next, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES) == 0)
        scanner_pass(&reader->scanner, TRACE_SIGNATURE_BYTES);
    return 0;
}

static int adopt_description(struct trace_reader *reader, struct error *error)
{
    struct description *description = xcalloc(1, sizeof(*description));
    struct cursor bytes = {0};

    int result = 0;

    if (unpack(reader, &bytes) && description_parse(description, bytes)) {
        reader->source.info = description->info;
        strcpy(reader->source.info.format, "iotrail");
        reader->description_checksum = reader->header.payload_checksum;
        reader->major = MAX(reader->header.major, PLAIN_FORMAT_MAJOR);
        reader->decoder = decoder_new(description);
    } else {
        result = error_set(error, -EBADMSG,
                           "the trace's header breaks the format, although it is as it was "
                           "written; record again, or fix the program that wrote it");
    }
    free(description);
    return result;
}

static int read_description(struct trace_reader *reader, struct error *error)
{
    struct frame_header *header = &reader->header;
    int result;

    while ((result = scanner_next(&reader->scanner, header, &reader->payload, error)) > 0) {
        if (header->major > FORMAT_MAJOR)
            return error_set(error, -ENOTSUP,
                             "the trace has format %u.%u, and this iotrail reads up to %d.x; "
                             "read it with a newer iotrail",
                             header->major, header->minor, FORMAT_MAJOR);
        if (header->type == FRAME_DESCRIPTION)
            return adopt_description(reader, error);
    }
    if (result < 0)
        return result;
    return error_set(error, -EBADMSG,
                     "the trace's header is cut short or damaged, so no event can be read; "
                     "copy the file again, or record again");
}

int trace_reader_open(int fd, const void *start, size_t start_size, struct source **source,
                      struct error *error)
{
    struct trace_reader *reader = xcalloc(1, sizeof(*reader));
    struct stat status;
    int result;

    reader->zstd = must_allocate(ZSTD_createDCtx());
    scanner_init(&reader->scanner, fd, start, start_size);
    result = read_signature(reader, error);
    if (result == 0)
        result = read_description(reader, error);
    if (result < 0) {
        reader_close(&reader->source);
        return result;
    }
    reader->source.read = reader_read;
    reader->source.close = reader_close;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        reader->file_bytes = (uint64_t)status.st_size;
        reader->source.progress = reader_progress;
    }
    *source = reader->major == FORMAT_MAJOR ? unfolder_open(&reader->source) : &reader->source;
    return 0;
}
