/* Where one call's time went, and whose fault that was. */
#pragma once

#include "model/model.h"

enum stage {
    STAGE_CPU,
    STAGE_RUNQUEUE,
    STAGE_LOCK,
    STAGE_JOURNAL,
    STAGE_MEMORY,
    STAGE_PEER,
    STAGE_THROTTLE,
    STAGE_STACKING,
    STAGE_QUEUE,
    STAGE_DEVICE,
    STAGE_FLUSH,
    STAGE_SLEEP,
    STAGE_UNKNOWN,
    STAGE_COUNT
};

enum stage_group {
    GROUP_ABOVE_BLOCK,
    GROUP_BLOCK_QUEUE,
    GROUP_DEVICE,
    GROUP_UNKNOWN,
    GROUP_COUNT
};

extern const struct names stage_names, stage_group_names;

enum stage_group stage_group(enum stage stage);

/* At most one is set. */
struct culprit {
    const struct process *process;
    const struct device *device;
    const struct cgroup *cgroup;
};

/* "process", "device" or "cgroup"; NULL without a culprit. */
const char *culprit_kind(const struct culprit *culprit);
const char *culprit_name(const struct culprit *culprit);

/* A thread that the call waited for, directly or through the link before. */
struct chain_link {
    const struct thread *thread;
    uint8_t call_type; /* CALL_UNKNOWN outside a call */
    enum stage cause;
    uint64_t total_ns;
    char text[256]; /* "jbd2/md0-8 waited 190 ms for writes to /data/dump.tar, ..." */
};

enum {
    MAX_CHAIN = 8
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
};

/*
 * The evidence is kept only while the call is open, so call this from the observer that is told
 * of its end, or on a call that is still open. Not for a lost call. False without memory.
 */
bool explain_call(const struct model *model, const struct call *call,
                  struct explanation *explanation);
