/* Finds the name that someone probably meant. */
#pragma once

struct spelling {
    const char *typed;
    const char *best; /* borrowed; NULL while nothing comes close */
    unsigned best_distance;
};

void spelling_consider(struct spelling *spelling, const char *candidate);
