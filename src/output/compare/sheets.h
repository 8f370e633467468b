/* A comparison's tables as cells of text, which a terminal and a page lay out in their own ways. */
#pragma once

#include "stats/compare/comparison.h"

enum {
    MAX_SHEET_COLUMNS = 8,
    SHEET_COUNT = 5,
};

/* The cells hold names from the traces, raw: escape them on output. */
struct sheet_row {
    char *cells[MAX_SHEET_COLUMNS];
    enum trend trend;
    const struct pairing *pairing; /* or NULL */
};

struct sheet {
    const char *title;
    const char *headings[MAX_SHEET_COLUMNS + 1]; /* up to NULL */
    unsigned names;                              /* how many columns, from the left, hold text */
    VEC(struct sheet_row) rows;
};

/* In the order in which to show them. Some may have no rows. */
void sheets_make(struct sheet sheets[SHEET_COUNT], const struct comparison *comparison);
void sheets_free(struct sheet sheets[SHEET_COUNT]);

/* "10.0 s, 48,000 calls, 96,112 I/Os" */
struct trace_caption {
    char text[256];
};

struct trace_caption trace_caption(const struct digest *digest);
