/* What beneath the block layer made a bio slow: its commands, a member of an array, or a flush. */
#pragma once

#include "explain/account.h"
#include "explain/phrases.h"

/* The gravest last. */
enum setback_kind {
    SETBACK_NONE,
    SETBACK_RETRY,
    SETBACK_FAILURE,
    SETBACK_TIMEOUT,
    SETBACK_MEDIUM,
};

struct setback {
    enum setback_kind kind;
    struct phrase
        words; /* "its READ_10 command timed out after 30.0 s, and succeeded on a retry" */
};

/* Of the commands for the bio's flushes or else its data. Retries count only if they cost much. */
struct setback setback_of(const struct bio *bio, bool of_flush, uint64_t now_ns);

/* NULL if there is none. */
const char *setback_advice(enum setback_kind kind);

/* A member that took at least twice as long as any other over the same bio. Zeroed for none. */
struct slow_member {
    const struct device *array;
    const struct device *member;
    uint64_t others_ns; /* the longest of theirs */
};

/* The member that `bio` is on, or beneath. */
struct slow_member slow_member_above(const struct bio *bio, uint64_t now_ns);

/* Another's bio whose cache flush was on the device for half of the charge's time, or NULL. */
const struct bio *flush_in_the_way(const struct model *model, const struct charge *charge);
