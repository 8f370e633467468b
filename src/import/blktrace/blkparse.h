/* Reads blkparse's default lines. */
#pragma once

#include "import/input/scan.h"
#include "import/join/window.h"

struct blkparse_line {
    uint32_t device;
    uint32_t cpu;
    uint32_t number; /* zero for a message, and in the kernel's imitation of the format */
    uint64_t time_ns;
    uint32_t thread;
    struct scan rest; /* from the action on */
};

/* A zeroed one is ready. */
struct blkparse {
    struct map sequences;
    bool filtered; /* lines were left out on purpose, so a jump in their numbers is no loss */
    uint64_t interruptions; /* lines that were no event: a jump across one is no full buffer */
    uint64_t events;
    uint64_t passed_over;
    uint32_t cpus;
};

bool blkparse_scan_start(struct scan text, struct blkparse_line *line);

/* The same, past a prefix such as grep's or a log's. */
bool blkparse_find_start(struct scan text, struct blkparse_line *line);

/* False when the rest of the line is none of blkparse's actions. */
bool blkparse_add(struct blkparse *blkparse, const struct blkparse_line *line,
                  struct window *window);

bool blkparse_is_summary(struct scan text);
void blkparse_finish(const struct blkparse *blkparse, struct window *window);

/* Forgets the lines' numbers, and leaves it ready for more. */
void blkparse_free(struct blkparse *blkparse);

/* A zeroed one is ready. */
struct blkparse_survey {
    struct map sequences;
    uint64_t events;
    uint64_t jumps;
    bool queues;
};

void blkparse_survey_add(struct blkparse_survey *survey, const struct blkparse_line *line);

/* Frees it, and returns whether the lines were filtered. */
bool blkparse_survey_finish(struct blkparse_survey *survey);
