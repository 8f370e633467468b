/* blktrace's binary records, as the kernel writes them: in the byte order of their machine. */
#pragma once

#include <stdbool.h>

#include "event/event.h"

#define BLKTRACE_MAGIC 0x65617407U
#define BLKTRACE_WIDE_MAGIC 0x65617408U

/* `payload_size` bytes follow, with no padding. */
struct blktrace_record {
    uint32_t magic;
    uint32_t sequence; /* for each device and CPU, from 1; notes have none */
    uint64_t time_ns;
    uint64_t sector;
    uint32_t bytes;
    uint32_t action; /* a code, and categories above BLKTRACE_CATEGORY_SHIFT */
    uint32_t thread;
    uint32_t device;
    uint32_t cpu;
    uint16_t error;
    uint16_t payload_size;
};

/* The second version, which has room for more categories. */
struct blktrace_wide_record {
    uint32_t magic;
    uint32_t sequence;
    uint64_t time_ns;
    uint64_t sector;
    uint32_t bytes;
    uint32_t thread;
    uint64_t action;
    uint32_t device;
    uint32_t cpu;
    uint16_t error;
    uint16_t payload_size;
    uint8_t unused[12];
};

/* Big-endian on every machine, as is the 64-bit payload of an unplug or a split. */
struct blktrace_remap {
    uint32_t from_device;
    uint32_t to_device;
    uint64_t from_sector;
};

enum blktrace_code {
    BLKTRACE_QUEUE = 1,
    BLKTRACE_BACK_MERGE = 2,
    BLKTRACE_FRONT_MERGE = 3,
    BLKTRACE_GET_REQUEST = 4,
    BLKTRACE_REQUEUE = 6,
    BLKTRACE_ISSUE = 7,
    BLKTRACE_COMPLETE = 8,
    BLKTRACE_PLUG = 9,
    BLKTRACE_UNPLUG = 10,
    BLKTRACE_UNPLUG_ON_SLEEP = 11,
    BLKTRACE_INSERT = 12,
    BLKTRACE_SPLIT = 13,
    BLKTRACE_REMAP = 15,
};

/* The codes of records in CATEGORY_NOTE. */
enum blktrace_note {
    BLKTRACE_NOTE_THREAD = 0,
    BLKTRACE_NOTE_CLOCK = 1,
};

enum {
    BLKTRACE_CODE_MASK = 0xff,
    BLKTRACE_HAS_CGROUP = 1 << 8, /* the payload starts with a 64-bit cgroup id */
    BLKTRACE_CATEGORY_SHIFT = 16,
};

enum blktrace_category {
    CATEGORY_READ = 1 << 0,
    CATEGORY_WRITE = 1 << 1,
    CATEGORY_FLUSH = 1 << 2,
    CATEGORY_SYNC = 1 << 3,
    CATEGORY_QUEUE = 1 << 4,
    CATEGORY_REQUEUE = 1 << 5,
    CATEGORY_ISSUE = 1 << 6,
    CATEGORY_COMPLETE = 1 << 7,
    CATEGORY_REQUEST = 1 << 8,
    CATEGORY_PASSTHROUGH = 1 << 9,
    CATEGORY_NOTE = 1 << 10,
    CATEGORY_READAHEAD = 1 << 11,
    CATEGORY_META = 1 << 12,
    CATEGORY_DISCARD = 1 << 13,
    CATEGORY_FUA = 1 << 15,
    /* Only in wide records */
    CATEGORY_ZONE_APPEND = 1 << 16,
    CATEGORY_ZONE_RESET = 1 << 17,
    CATEGORY_ZONE_RESET_ALL = 1 << 18,
    CATEGORY_ZONE_FINISH = 1 << 19,
    CATEGORY_ZONE_OPEN = 1 << 20,
    CATEGORY_ZONE_CLOSE = 1 << 21,
    CATEGORY_WRITE_ZEROES = 1 << 22,
};

/*
 * The record that the kernel would have written for the event, but for its sequence number, its
 * payload and the id of `event->thread`. False for an event that blktrace does not have.
 */
bool blktrace_record_of(const struct event *event, struct blktrace_record *record);
