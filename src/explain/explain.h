/* Where one call's time went, and whose fault that was. */
#pragma once

#include "explain/stage.h"

/* A thread that the call waited for, directly or through the link before. */
struct chain_link {
    const struct thread *thread;
    uint8_t call_type; /* CALL_UNKNOWN outside a call */
    enum stage cause;
    uint64_t total_ns;
    char text[256]; /* "jbd2/md0-8 waited 190 ms for writes to /data/dump.tar, ..." */
};

enum {
    MAX_CHAIN = 8,
    MAX_AWAITED = 16,
};

/* The texts hold names from the trace, raw: escape them on output. */
struct explanation {
    uint64_t total_ns;
    uint64_t to_block_ns;         /* or NO_TIME */
    uint64_t stages[STAGE_COUNT]; /* they add up to total_ns */
    char notes[STAGE_COUNT][80];  /* a few words on each stage, or none */
    enum stage cause;
    struct culprit culprit;
    struct chain_link chain[MAX_CHAIN];
    size_t chain_length;
    char verdict[512];  /* one sentence */
    const char *advice; /* what to try, or NULL */
    bool inferred;
    bool cycle;           /* the last link waits for the call's thread, or for an earlier link */
    bool ends_in_storage; /* of a wait for a peer */

    /* The others' bios that it waited for longest. Valid until the model is fed again. */
    struct bio *awaited[MAX_AWAITED];
    size_t awaited_count;
};

/*
 * The evidence is kept only while the call is open, so call this from the observer that is told
 * of its end, or on a call that is still open. Not for a lost call. False without memory.
 */
bool explain_call(const struct model *model, const struct call *call,
                  struct explanation *explanation);
