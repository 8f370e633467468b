/* The layout of the packets, and the text in CTF 1.8's language that declares it. */
#pragma once

#include <stdio.h>

#include "event/source.h"
#include "export/ctf/class.h"

#define CTF_MAGIC 0xc1fc1fc1

struct ctf_packet_header {
    uint32_t magic;
    uint32_t stream_id;
    uint64_t stream_instance_id;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t content_bits;
    uint64_t packet_bits;
    uint64_t sequence;
    uint64_t discarded; /* events, since the start of the stream */
    uint32_t cpu;
} __attribute__((packed));

struct ctf_event_header {
    uint16_t class_id;
    uint64_t time_ns;
} __attribute__((packed));

void ctf_metadata_write_start(FILE *out, const struct trace_info *info);
void ctf_metadata_write_class(FILE *out, const struct ctf_class *class);
