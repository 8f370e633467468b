/* A block event as a line of text gives it. */
#pragma once

#include "import/input/scan.h"
#include "import/join/window.h"

struct block_line {
    enum event_kind kind; /* EVENT_NONE for one that iotrail has no use for */
    struct block_event block;
    struct scan comm; /* of the running thread; may be empty */
};

/* What follows the thread's id in a line of blkparse: "Q WS 2048 + 8 [dd]". */
bool blkparse_scan_action(struct scan text, struct block_line *line);

/* False when `name` is no block tracepoint that iotrail uses. */
bool block_tracepoint_kind(struct scan name, enum event_kind *kind);

/* The text of a tracepoint of `line->kind`, as the kernel prints it or as raw fields. */
bool block_tracepoint_scan(struct scan text, struct block_line *line);

void block_line_add(const struct block_line *line, struct window *window, uint64_t time_ns,
                    uint32_t thread, unsigned cpu);

/* For the parsers above: */

/* "FWFS" and the like. */
bool block_scan_operation(struct scan *text, struct block_event *block);

bool block_set_sectors(struct block_event *block, uint64_t sectors);

/* "2048 + 8" */
bool block_scan_range(struct scan *text, struct block_event *block);

/* "<- (9,0) 1024" */
bool block_scan_origin(struct scan *text, struct block_event *block);

/* "[...]", up to the last bracket of the line. */
bool block_scan_bracketed(struct scan *text, struct scan *inside);

/* "[-5]" */
bool block_scan_error(struct scan *text, struct block_event *block);

void block_make_passthrough(struct block_event *block);
