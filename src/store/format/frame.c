#include "store/format/frame.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

struct frame *frame_new(const struct frame_header *header, const void *payload)
{
    struct frame *frame = xmalloc(sizeof(*frame) + header->stored_bytes);

    frame->header = *header;
    if (header->stored_bytes)
        memcpy(frame->payload, payload, header->stored_bytes);
    frame->header.payload_checksum = XXH3_64bits(frame->payload, header->stored_bytes);
    return frame;
}

void frame_seal(struct frame *frame, uint64_t events_before, bool is_folded)
{
    struct frame_header *header = &frame->header;

    memcpy(header->marker, FRAME_MARKER, sizeof(header->marker));
    header->major = is_folded ? FORMAT_MAJOR : PLAIN_FORMAT_MAJOR;
    header->minor = is_folded ? FORMAT_MINOR : PLAIN_FORMAT_MINOR;
    header->events_before = events_before;
    header->header_checksum = frame_header_checksum(header);
}

uint32_t frame_header_checksum(const struct frame_header *header)
{
    return (uint32_t)XXH3_64bits(header, offsetof(struct frame_header, header_checksum));
}

bool frame_header_is_intact(const struct frame_header *header)
{
    return memcmp(header->marker, FRAME_MARKER, sizeof(header->marker)) == 0 &&
           header->header_checksum == frame_header_checksum(header);
}

bool frame_payload_is_intact(const struct frame_header *header, const void *payload)
{
    return header->payload_checksum == XXH3_64bits(payload, header->stored_bytes);
}
