/* Builds an event stream step by step, feeds it to a model, and keeps what comes out. */
#pragma once

#include "base/units.h"
#include "event/schema.h"
#include "wording/verdict.h"

#define MS(count) ((count)*NS_PER_MS)
#define IO_WAIT ((struct wait_event){.flags = WAIT_IO | WAIT_BY_INTERRUPT})

enum {
    DISK = DEVICE_NUMBER(8, 0),
    OTHER_DISK = DEVICE_NUMBER(8, 16),
    MAPPER = DEVICE_NUMBER(253, 0), /* on both */

    APP = 100,
    RIVAL = 200,
    BYSTANDER = 300, /* not named at first */
    FLUSHER = 10,
    JBD2 = 11,

    DATABASE = 1, /* files on DISK */
    DUMP = 2,
};

struct seen_io {
    struct io io; /* without its bios */
    struct io_links links;
};

struct seen_call {
    struct call *call;
    struct explanation explanation;
    struct sentence verdict;
};

struct story {
    struct model *model;
    uint64_t now_ns;
    struct explainer explainer;
    VEC(struct seen_io) ios;
    VEC(struct seen_call) calls;
};

/* With the devices, threads and files above already named. */
struct story *story_begin(void);
void story_finish(struct story *story);
void story_free(struct story *story);

/* Each event takes a microsecond. */
void tell(struct story *story, uint32_t thread, enum event_kind kind, struct event payload);

#define TELL(story, thread, kind, ...) \
    tell(story, thread, EVENT_##kind, (struct event){__VA_ARGS__})

/* It leads a process of its own. Those below APP are the kernel's. */
void tell_named(struct story *story, uint32_t thread, const char *comm);

/* A write of `sectors` on DISK, whose request's token is the bio's plus REQUEST_TOKENS. */
enum {
    REQUEST_TOKENS = 1000,
    FLUSH_TOKEN = 5000,
};
struct block_event write_of(uint64_t bio, uint64_t sector, uint32_t sectors);
void tell_queued(struct story *story, uint32_t thread, struct block_event bio);
void tell_issued(struct story *story, struct block_event bio);
void tell_completed(struct story *story, struct block_event bio);
void tell_served(struct story *story, uint32_t thread, struct block_event bio, uint64_t ns);

void tell_entered(struct story *story, uint32_t thread, enum call_type type, uint64_t file);
void tell_returned(struct story *story, uint32_t thread);

/* The thread has been asleep from then until now. `stack` may be NULL. */
void tell_woken(struct story *story, uint32_t thread, uint64_t since_ns, const char *stack,
                struct wait_event wait);

/* Of the call that ended last. `culprit` is a kind and a name, or NULL. */
const struct seen_call *last_call(const struct story *story);
void assert_blamed(const struct story *story, const char *reason, const char *culprit);
bool says(const struct story *story, const char *words);
bool advises(const struct story *story, const char *words);

size_t chain_length(const struct explanation *explanation);

/* Counting from the first thread that the call waited for. */
const struct cause *link_at(const struct explanation *explanation, size_t index);

void tell_set(struct story *story, enum setting_scope scope, uint32_t id, const char *name,
              const char *value);

/* An empty bio that asks for a flush, and the flush command that serves it. */
struct block_event flush_of(uint64_t bio, uint32_t device);
void tell_flush_issued(struct story *story, struct block_event bio);
void tell_flush_completed(struct story *story, struct block_event bio);
