/* What went wrong beneath the block layer: a bio's commands, or one member of an array. */
#pragma once

#include "model/activity.h"

/* The gravest last. */
enum trouble_kind {
    TROUBLE_NONE,
    TROUBLE_RETRIES,
    TROUBLE_FAILURE,
    TROUBLE_TIMEOUT,
    TROUBLE_MEDIUM,
};

struct command_trouble {
    enum trouble_kind kind;
    const struct driver_command *command;
};

/* Of the commands for the bio's flushes or else its data. Retries count only if they cost much. */
struct command_trouble gravest_trouble(const struct bio *bio, bool of_flush);

/* A member that took at least twice as long as any other over the same bio. Zeroed for none. */
struct slow_member {
    const struct device *array;
    const struct device *member;
    uint64_t others_ns; /* the longest of theirs */
};

/* The member that `bio` is on, or beneath. What has not ended is timed up to `now_ns`. */
struct slow_member slow_member_above(const struct bio *bio, uint64_t now_ns);
