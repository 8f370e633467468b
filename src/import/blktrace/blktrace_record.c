#include "import/blktrace/blktrace_record.h"

#include <byteswap.h>
#include <stdio.h>

static uint32_t magic_at(const char *start, bool *swapped)
{
    uint32_t magic;

    memcpy(&magic, start, sizeof(magic));
    *swapped = magic != BLKTRACE_MAGIC && magic != BLKTRACE_WIDE_MAGIC;
    if (*swapped)
        magic = bswap_32(magic);
    return magic == BLKTRACE_MAGIC || magic == BLKTRACE_WIDE_MAGIC ? magic : 0;
}

bool record_is_recognised(const char *start, size_t size)
{
    bool swapped;

    return size >= sizeof(uint32_t) && magic_at(start, &swapped);
}

static void swap_fields(struct blktrace_record *fields)
{
    fields->sequence = bswap_32(fields->sequence);
    fields->time_ns = bswap_64(fields->time_ns);
    fields->sector = bswap_64(fields->sector);
    fields->bytes = bswap_32(fields->bytes);
    fields->action = bswap_32(fields->action);
    fields->thread = bswap_32(fields->thread);
    fields->device = bswap_32(fields->device);
    fields->cpu = bswap_32(fields->cpu);
    fields->error = bswap_16(fields->error);
    fields->payload_size = bswap_16(fields->payload_size);
}

static void decode_narrow(const char *start, struct record *record)
{
    memcpy(&record->fields, start, sizeof(record->fields));
    if (record->swapped)
        swap_fields(&record->fields);
    record->categories = record->fields.action >> BLKTRACE_CATEGORY_SHIFT;
}

static void decode_wide(const char *start, struct record *record)
{
    struct blktrace_wide_record wide;

    memcpy(&wide, start, sizeof(wide));
    record->fields = (struct blktrace_record){
        .sequence = wide.sequence,
        .time_ns = wide.time_ns,
        .sector = wide.sector,
        .bytes = wide.bytes,
        .thread = wide.thread,
        .device = wide.device,
        .cpu = wide.cpu,
        .error = wide.error,
        .payload_size = wide.payload_size,
    };
    if (record->swapped) {
        swap_fields(&record->fields);
        wide.action = bswap_64(wide.action);
    }
    record->fields.action = (uint32_t)wide.action;
    record->categories = (uint32_t)(wide.action >> BLKTRACE_CATEGORY_SHIFT);
}

bool record_decode(const char *start, size_t available, struct record *record)
{
    uint32_t magic = available < sizeof(magic) ? 0 : magic_at(start, &record->swapped);
    bool wide = magic == BLKTRACE_WIDE_MAGIC;

    record->size = wide ? sizeof(struct blktrace_wide_record) : sizeof(struct blktrace_record);
    if (!magic || available < record->size)
        return false;
    (wide ? decode_wide : decode_narrow)(start, record);
    record->size += record->fields.payload_size;
    return record->fields.cpu < MAX_IMPORTED_CPUS;
}

size_t record_distance(const char *start, size_t available)
{
    size_t size = 1;

    while (!*start && size < available && !start[size])
        size++;
    return size;
}

static bool buffer(struct stream *stream, size_t wanted, struct window *window)
{
    if (!window->failure)
        window->failure = stream_fill(stream, wanted, &window->error);
    return !window->failure;
}

static void tell_of_damage(const struct stream *stream, struct window *window, const char *what)
{
    char text[512];

    snprintf(text, sizeof(text), "%s%s%s", what, stream->name ? " in " : "",
             stream->name ? stream->name : "");
    window_damage(window, text);
}

bool record_seek(struct stream *stream, struct record *record, struct window *window)
{
    const size_t longest_cut = 2 * sizeof(struct blktrace_wide_record);
    size_t skipped = 0;

    while (buffer(stream, sizeof(struct blktrace_wide_record), window) &&
           stream_available(stream)) {
        if (record_decode(stream->next, stream_available(stream), record) &&
            buffer(stream, record->size, window) && record->size <= stream_available(stream)) {
            if (skipped)
                tell_of_damage(stream, window, "some bytes are no blktrace record");
            return true;
        }
        /* A blktrace that is killed leaves zeros at the end of its files. */
        skipped += *stream->next != 0;
        stream->next += record_distance(stream->next, stream_available(stream));
    }
    if (stream->damage || skipped)
        tell_of_damage(stream, window,
                       stream->damage          ? stream->damage
                       : skipped > longest_cut ? "the last bytes are no blktrace record"
                                               : "the last blktrace record is cut short");
    return false;
}
