/*
 * Every selected call's time, by reason and culprit and whatever else is asked for. Its memory is
 * bounded: past its limits, threads count with their application, and then as "others".
 */
#pragma once

#include "base/histogram.h"
#include "base/memory.h"
#include "base/units.h"
#include "explain/explain.h"
#include "select/scope.h"
#include "stats/sums.h"

/* Whenever a trace ends, something is in flight. Only this old is it stuck. */
#define STUCK_NS (500 * NS_PER_MS)

enum profile_key {
    /* Of a segment */
    KEY_REASON,
    KEY_CULPRIT,
    KEY_DEVICE,
    /* Of a call. Rows can be made without any of these that the profile has. */
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CGROUP,
    KEY_PATH,
    KEY_DIR,
    KEY_CALL,
    KEY_COUNT
};

#define KEY_BIT(key) (1U << (key))
#define KEYS_DEFAULT (KEY_BIT(KEY_REASON) | KEY_BIT(KEY_CULPRIT))

extern const struct names profile_key_names;

enum {
    MAX_EXAMPLE_CALLS = 5
};

/* The calls that spent longest in something, longest first. */
struct example_calls {
    uint64_t ids[MAX_EXAMPLE_CALLS];
    uint64_t ns[MAX_EXAMPLE_CALLS];
    size_t count;
};

void example_calls_add(struct example_calls *examples, uint64_t id, uint64_t ns);
void example_calls_merge(struct example_calls *examples, const struct example_calls *more);

/* What is kept of a cell's worst call, to say what happened to it. */
struct profile_example {
    struct cause cause; /* a copy */
    uint64_t call_id;
    uint64_t call_ns;
    uint8_t call_type;
    bool pending;
    const char *path; /* or NULL */
};

/* Some of the time of a group of calls. What the keys do not tell apart is NULL. */
struct profile_cell {
    const struct reason *reason;
    struct culprit culprit;
    const struct device *device;
    bool other_culprits; /* there were too many to tell apart */

    uint64_t calls;
    uint64_t total_ns;
    uint64_t wall_ns; /* the same, with a thread's overlapping calls counted once */
    struct example_calls examples;

    /* With `for_findings` */
    struct profile_example *worst;
    struct sums thread_ns; /* `wall_ns` by the address of each thread, after profile_finish() */

    /* The calls of which it is the largest cause that someone else is behind, and their whole time
     */
    uint64_t hindered_calls;
    uint64_t hindered_ns;

    /* The profile's own: its time by the latency band of the call */
    uint64_t last_call_id;
    uint64_t *bands;
    uint16_t first_band;
    uint16_t band_count;
};

/* Calls that the keys do not tell apart. They are always of one type. */
struct profile_group {
    const struct thread *thread; /* NULL for others, or if no key needs it */
    const char *path;            /* or NULL */
    uint8_t call_type;
    bool stuck;
    bool whole_application; /* `thread` is just the first of those with its name */
    bool others;

    uint64_t calls;
    uint64_t total_ns;
    VEC(struct profile_cell) cells;
    struct profile_group *same_hash;
};

struct profile_options {
    unsigned keys;
    bool for_findings; /* a group for each application, and more in each cell */
};

typedef void explained_call_handler(void *context, struct call *call,
                                    const struct explanation *explanation);

struct profile_listener {
    explained_call_handler *handle;
    void *context;
};

struct profile {
    struct scope scope;
    struct profile_options options;
    uint64_t calls;
    uint64_t total_ns;
    struct histogram latency[CALL_TYPE_COUNT];
    VEC(struct profile_group *) groups;

    /* Optional: told when a call becomes the first example of a cell. */
    void (*on_worst)(void *context, struct call *call, const struct cause *cause);
    void *worst_context;

    /* The profile's own */
    struct explainer explainer;
    VEC(struct profile_listener) listeners;
    struct map by_hash;
    struct profile_group *last;
    size_t cell_count;
    struct sums busy_until; /* of each thread with io_uring or aio calls */
};

/* Free it before the model. */
void profile_observe(struct profile *profile, struct scope scope, struct profile_options options);
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

/* Other folds get each call that the profile counts, so that it is explained only once. */
void profile_listen(struct profile *profile, explained_call_handler *handle, void *context);

/* Instead of profile_observe(): the same calls as `leader`, by other keys. */
void profile_follow(struct profile *profile, struct profile *leader,
                    struct profile_options options);

/* Forgets the calls so far. */
void profile_clear(struct profile *profile);

/* A newer trace may have types that this program has not. */
static inline uint8_t profile_type_of(const struct call *call)
{
    return call->type < CALL_TYPE_COUNT ? call->type : CALL_UNKNOWN;
}

/* The cell's time within the calls that took at least `from_ns`, to within a band of 9%. */
uint64_t profile_cell_time_above(const struct profile *profile, const struct profile_group *group,
                                 const struct profile_cell *cell, uint64_t from_ns);
