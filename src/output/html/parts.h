/*
 * The page's data comes in parts, each with a share of its size. A part that is too large is
 * written again with `cuts` one higher, and should then come out about half as long.
 * page/types.d.ts has the types that the script expects.
 */
#pragma once

#include "output/format/json.h"
#include "output/html/content.h"

enum {
    MAX_PAGE_DEVICES = 100,
    MAX_PAGE_ROWS = 100, /* of the profile */
};

struct part_job {
    struct html_report *html;
    struct json *json; /* with the part's object open */
    unsigned cuts;
    const struct device_stats *const *devices; /* those that the page shows, in order of name */
    size_t device_count;
};

void part_summary(const struct part_job *job);
void part_history(const struct part_job *job); /* may coarsen, so it precedes the next two */
void part_offsets(const struct part_job *job);
void part_owners(const struct part_job *job);
void part_profile(const struct part_job *job);
void part_flames(const struct part_job *job);
void part_slowest(const struct part_job *job);

void opened_call_write(const struct part_job *job, const struct slow_call *slow);

/* The largest of the profile's rows, and those that are large in its tail. */
bool page_shows_row(const struct profile_rows *rows, const struct profile_row *row, unsigned cuts);

/* `others` says that it stands for several culprits. */
void cause_fields_write(struct json *json, const struct reason *reason,
                        const struct culprit *culprit, bool others);

/* Innermost first. `stack` may be NULL. */
void user_stack_write(struct json *json, const char *key, const struct user_stack *stack,
                      size_t limit);

/* Pairs of a step's distance from the one before (from zero, for the first) and its amount. */
void grid_row_write(struct json *json, struct grid_row row);
