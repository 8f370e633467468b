/*
 * The page's data comes in parts, each with a share of its size. A part that is too large is
 * written again with `cuts` one higher, and should then come out about half as long.
 * page/types.d.ts has the types that the script expects.
 */
#pragma once

#include "output/format/json.h"
#include "output/html/content.h"

enum {
    MAX_PAGE_DEVICES = 100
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
void part_slowest(const struct part_job *job);

/* Pairs of a step's distance from the one before (from zero, for the first) and its amount. */
void grid_row_write(struct json *json, struct grid_row row);
