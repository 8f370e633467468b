/*
 * iotrail's own files. Checksums and compression would stop nearly every mutation at the door, so
 * an input without the signature is taken as frames that are neither packed nor sealed yet.
 */
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/vec.h"
#include "store/format/frame.h"

typedef VEC(uint8_t) byte_list;

static void append(byte_list *file, const void *bytes, size_t size)
{
    vec_reserve(file, file->count + size);
    memcpy(file->items + file->count, bytes, size);
    file->count += size;
}

static void append_frame(byte_list *file, struct frame_header header, const uint8_t *payload)
{
    size_t room = ZSTD_compressBound(header.unpacked_bytes);
    void *packed = malloc(room);

    header.stored_bytes = (uint32_t)ZSTD_compress(packed, room, payload, header.unpacked_bytes, -5);

    struct frame *frame = frame_new(&header, packed);

    frame_seal(frame, header.events_before, header.major == FORMAT_MAJOR);
    append(file, &frame->header, frame_bytes(frame));
    free(frame);
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;
    struct frame_header header;
    byte_list file = {0};

    if (starts_with(data, size, TRACE_SIGNATURE))
        return read_as_trace(data, size);
    append(&file, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES);
    for (; (size_t)(end - data) >= sizeof(header); data += header.unpacked_bytes) {
        memcpy(&header, data, sizeof(header));
        data += sizeof(header);
        header.unpacked_bytes = MIN(header.unpacked_bytes, (uint32_t)(end - data));
        append_frame(&file, header, data);
    }
    read_as_trace(file.items, file.count);
    vec_free(&file);
    return 0;
}
