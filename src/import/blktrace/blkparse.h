/* Reads blkparse's default lines. */
#pragma once

#include "base/vec.h"
#include "import/input/scan.h"
#include "import/input/stream.h"
#include "import/join/window.h"

/* A zeroed one is ready. */
struct blkparse {
    struct map sequences;
    bool filtered; /* lines were left out on purpose, so a jump in their numbers is no loss */
    uint64_t events;
    uint64_t passed_over;
    uint32_t cpus;
};

/* Judges from what `stream` has buffered whether the lines were filtered. */
void blkparse_survey(struct blkparse *blkparse, const struct stream *stream, struct window *window);

/* False when the line is not one of blkparse's events. */
bool blkparse_read_line(struct blkparse *blkparse, struct scan text, struct window *window);

/* Moves to what starts as one of its lines, past a prefix such as grep's or a log's. */
bool blkparse_find_line(struct scan *text);

bool blkparse_is_summary(struct scan text);
void blkparse_finish(const struct blkparse *blkparse, struct window *window);
void blkparse_free(struct blkparse *blkparse);
