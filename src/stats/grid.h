/* Sums by row and column, of which most are zero. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum {
    GRID_RECENT_ROWS = 512
};

struct grid_cell {
    uint32_t row;
    uint32_t column;
    uint64_t amount;
};

struct grid {
    VEC(struct grid_cell) cells; /* a place may have several, until grid_tidy() */

    /* The grid's own */
    uint32_t recent[GRID_RECENT_ROWS]; /* where a row's latest cell may be */
    size_t tidy_count;
};

bool grid_append(struct grid *grid, struct grid_cell cell);

/* Quick while columns do not decrease. False without memory. */
static inline bool grid_add(struct grid *grid, uint32_t row, uint32_t column, uint64_t amount)
{
    uint32_t index = grid->recent[row % GRID_RECENT_ROWS];

    if (index >= grid->cells.count || grid->cells.items[index].row != row ||
        grid->cells.items[index].column != column)
        return grid_append(grid, (struct grid_cell){row, column, amount});
    grid->cells.items[index].amount += amount;
    return true;
}

/* Leaves one cell for each place, in order of row and then of column. */
void grid_tidy(struct grid *grid);

/* Each joins neighbours in pairs, and tidies. */
void grid_halve_rows(struct grid *grid);
void grid_halve_columns(struct grid *grid);

/* Removes the rows that hold less than one part in `parts` of the whole. */
void grid_prune(struct grid *grid, uint64_t parts);

/* The cells of one row of a tidy grid. */
struct grid_row {
    const struct grid_cell *cells;
    size_t count;
    uint64_t sum;
};

struct grid_row grid_find_row(const struct grid *grid, uint32_t row);

void grid_free(struct grid *grid);
