/*
 * What the probes of `watch` send, after the event and only of what was slow. Each is the bytes of
 * an EVENT_FACT. Times are on the probes' clock, and zero if not seen. It must compile for BPF too.
 */
#pragma once

#include "event/event.h"

enum fact_type {
    FACT_SLEEP,
    FACT_BIO,
    FACT_ROUND, /* all that is unfinished has just been sent; it has no bytes but `sent_ns` */
};

/* A wait, by the event's thread. If it has a stack, that comes just before. */
struct sleep_fact {
    uint64_t sent_ns;
    uint64_t call_ns;   /* the first sleep of its call, or of a kernel thread's spell of work */
    uint64_t waited_ns; /* since then, with the waits that were too short to send */
    struct call_event call;
    struct wait_event wait;
    uint8_t in_call; /* a kernel thread is in none */
};

enum bio_fact_flag {
    BIO_PENDING = 1 << 0,
    BIO_THROTTLED = 1 << 1,
    BIO_COMMAND = 1 << 2, /* a request that no bio was queued for, such as a cache flush */
    BIO_CLONED = 1 << 3,  /* dm-multipath made its request from one on `queued_on` */
    BIO_IN_REQUEST = 1 << 4,
};

/* A bio's whole life. The event's thread submitted it. */
struct bio_fact {
    uint64_t sent_ns; /* its end, unless it is pending */
    uint64_t queue_ns;
    uint64_t admitted_ns;
    uint64_t issue_ns;
    uint64_t data_done_ns;    /* if a flush follows its data */
    struct block_event block; /* as it was queued, but on the device that served it */
    uint64_t queued_sector;
    uint32_t queued_on;
    uint32_t dirtier; /* a process, or zero */
    uint32_t request_bytes;
    int32_t error;
    uint16_t parent;  /* tokens, as `block.bio` is */
    uint16_t request; /* the first bio of its request */
    uint8_t priority; /* enum io_priority */
    uint8_t flags;    /* enum bio_fact_flag */
};

enum {
    SPELL_GAP = 10 /* times `call_ns` of the limits, without a sleep, ends a call */
};

/* How slow is slow. Capture sets these while the probes run. */
struct fact_limits {
    uint64_t call_ns; /* a call's waits are sent once they add up to this */
    uint64_t bio_ns;  /* a quicker bio only adds to its owner's EVENT_BLOCK_LOAD */
};
