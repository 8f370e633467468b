/* The segments of a thread's time that share a reason and a resource, and who is behind them. */
#pragma once

#include "explain/culprit.h"
#include "explain/reason.h"
#include "model/evidence/load_log.h"

/* What a reason rests on, the surest first. */
enum basis {
    BASIS_IDENTITY,
    BASIS_ABSENCE, /* no sleep was recorded, and the switches were not counted */
    BASIS_STACK,
    BASIS_TIMING,
    BASIS_NONE,
};

struct recognition {
    const struct reason *reason; /* NULL leaves it to the I/O that the sleep is tied to */
    enum basis basis;
};

/* "observed", "likely" or "unknown" */
const char *certainty_name(enum basis basis);

/* How the load on the resource bears on the wait. */
enum load_role {
    LOAD_NOT_JUDGED,
    LOAD_NONE,          /* it had nothing else to do */
    LOAD_LIGHT,         /* too little to explain the wait */
    LOAD_OWN,           /* the victim's, or its application's */
    LOAD_RIVAL,         /* the culprit kept it busy */
    LOAD_CARRIED,       /* what was waited for was the culprit's own data */
    LOAD_JOURNAL,       /* or its metadata changes */
    LOAD_CACHED,        /* the culprit's writes were in the cache that was flushed */
    LOAD_FORCED,        /* the culprit's sync was writing out the victim's dirty pages */
    LOAD_DEVICE_SLOWED, /* the device did far less than it usually does */
};

struct cause {
    const struct reason *reason;
    const struct device *device; /* the resource: these may be NULL */
    const struct thread *other;  /* who ended the sleep, held the lock or had the CPU */
    uint64_t total_ns;
    uint64_t count;
    struct span hull;

    /* Of its longest segment */
    uint64_t longest_ns;
    struct bio *bio; /* these four may be NULL */
    const struct stack *stack;
    const struct file *call_file;
    const char *call_path;
    uint8_t basis;     /* enum basis */
    uint8_t call_type; /* of the waiting thread's call, or CALL_UNKNOWN */
    bool in_storage_call;
    bool unfinished;

    const struct thread *thread;  /* whose time it is */
    const struct process *victim; /* on whose behalf it is judged */
    struct culprit culprit;
    const struct cgroup *favoured;   /* for whose sake a throttle held it back, or NULL */
    const char *limit;               /* the cgroup's file, where the reason does not say; or NULL */
    const char *procedure;           /* of the call to a server, or NULL */
    const struct process *requester; /* whose sync, suspension or I/O was in the way; or NULL */
    bool may_be_slow_alone;          /* the device beside a rival was never timed without one */
    uint8_t load_role;               /* enum load_role */
    struct owner_load load;          /* the culprit's; without a process, everyone's */

    /* The main cause of what this one was waiting for, which it owns; or NULL. */
    struct cause *next;
    uint64_t followed_ns;       /* the time of `next`'s thread that was looked at */
    const struct thread *cycle; /* the earlier thread of the chain that this one waits for */

    const char *advice; /* only in a copy; a template, or NULL */

    /* Only in a copy: where the culprit last did I/O, if its I/O is what it is blamed for. */
    const struct user_stack *culprit_io_stack;
};

extern const struct cause blank_cause;

/* Whether someone else than the victim is behind it: a process or a kernel job. */
static inline bool cause_has_rival(const struct cause *cause)
{
    return cause->culprit.process && cause->culprit.process != cause->victim;
}

/* What its culprit is to the victim. */
static inline enum relation cause_relation(const struct cause *cause)
{
    return relation_of(cause->culprit.process, cause->victim);
}

const struct cause *cause_chain_end(const struct cause *cause);

/* The first of the chain that is no wait for a peer, or NULL. */
const struct cause *cause_past_peers(const struct cause *cause);

void cause_free_chain(struct cause *cause);

/* A daemon's sleeps between its calls leave no event, and would pass for running. */
void cause_drop_vague_chain(struct cause *cause);

/* A copy outlives the evidence, and has the advice that fits the settings of this moment. */
void cause_copy(const struct model *model, struct cause *copy, const struct cause *cause);
void cause_free_copy(struct cause *copy);
