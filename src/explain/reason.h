/* A row of the table of reasons. The rows are in explain/reasons/, a file for each family. */
#pragma once

#include "explain/stage.h"
#include "model/model.h"

struct cause;

/* How a row's frames are looked for in a sleeper's stack. The first kind that matches wins. */
enum frame_match {
    MATCH_OPERATION,   /* anywhere: every wait within it is the row's, whatever it is for */
    MATCH_LOCK,        /* as the function that wanted a contended lock */
    MATCH_PERCPU_LOCK, /* the same, for a per-CPU semaphore */
    MATCH_WAIT,        /* anywhere, the innermost first */
    MATCH_CONTEXT,     /* the same, but only if the sleep is tied to no bio */
    MATCH_COUNT
};

/* Where the question "and what was that waiting for?" leads. */
enum follow {
    FOLLOW_NOTHING,
    FOLLOW_HOLDER, /* the thread that had it, which is the culprit */
    FOLLOW_PEER,   /* the same, and from there on it is the peer's own business that is judged */
    FOLLOW_COMMIT, /* the thread that commits, or works for it; whoever held that up is blamed */
    FOLLOW_LOG,    /* the writes of a log that has no thread of its own */
    FOLLOW_SERVER, /* the thread that serves it, if that is on this machine; judged as a peer is */
    FOLLOW_WORKER, /* the waker did the work, and its segments replace the sleep */
};

/*
 * Advice is a claim: each piece is tried in tests/guest/test_advice.py, or has a comment that cites
 * the kernel's documentation. None is better than one that may not work.
 */
struct advice {
    bool (*applies)(const struct model *model, const struct cause *cause); /* NULL for always */
    const char *text;
};

/* Sentences and advice are templates; wording/template.c lists what they may refer to. */
struct reason {
    const char *id; /* the stage's name, a dot and a name; released ones never change */
    enum stage stage;
    const char *text;     /* what was waited for, in a few words */
    const char *sentence; /* goes on from "It waited 5 ms"; NULL for "for" and the text */

    /* Whole names of kernel functions. Give several, since any of them may have been inlined. */
    const char *frames;
    enum frame_match match;
    bool (*when)(const struct wait *wait); /* a further condition on the sleep, or NULL */

    enum follow follow;
    bool is_per_file; /* a lock of which each file has its own */

    /* Finds the culprit, after any following, and may choose a finer reason of the same stage. */
    void (*blame)(const struct model *model, struct cause *cause);

    const struct advice *advice; /* the first that applies; ends with one without text */
};
