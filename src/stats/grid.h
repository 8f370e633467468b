/* Sums by row and column, of which most are zero. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum {
    GRID_COLUMN_BITS = 10
};

struct grid_cell {
    uint64_t column : GRID_COLUMN_BITS;
    uint64_t amount : 64 - GRID_COLUMN_BITS;
};

struct grid_row {
    struct grid_cell *cells; /* in order of column */
    uint16_t count;
    uint16_t capacity;
    bool dropped; /* by grid_prune(); it takes nothing more */
};

/* It has every row between the lowest and the highest that were used, so keep those close. */
struct grid {
    uint64_t first_row;
    VEC(struct grid_row) rows;
    size_t cell_count;

    /* The latest column is kept apart and dense, where it stays in the processor's cache. */
    unsigned open_column;
    VEC(uint64_t) open_amounts; /* one for each row */
    VEC(uint64_t) open_rows;    /* the numbers of those that are not zero */
};

/* For grid_add() alone. */
void grid_add_slowly(struct grid *grid, uint64_t row, unsigned column, uint64_t amount);

/* Quickest while columns do not decrease. */
static inline void grid_add(struct grid *grid, uint64_t row, unsigned column, uint64_t amount)
{
    uint64_t index = row - grid->first_row;

    if (column != grid->open_column || index >= grid->open_amounts.count) {
        grid_add_slowly(grid, row, column, amount);
        return;
    }
    /* Without a branch, which would wait for memory and often guess wrong. */
    grid->open_rows.items[grid->open_rows.count] = row;
    grid->open_rows.count += !grid->open_amounts.items[index] && amount;
    grid->open_amounts.items[index] += amount;
}

/* Brings the rows up to date. Call it between adding and reading them. */
void grid_settle(struct grid *grid);

/* Each joins neighbours in pairs. */
void grid_halve_rows(struct grid *grid);
void grid_halve_columns(struct grid *grid);

/* Drops the rows with the smallest sums, until at most this many cells are left. */
void grid_prune(struct grid *grid, size_t cell_count);

/* Without cells if the grid has no such row. */
struct grid_row grid_find_row(const struct grid *grid, uint64_t row);
uint64_t grid_row_sum(struct grid_row row);

/* Adds the cells of `from`, which is of another grid, to this row. */
void grid_add_row(struct grid *grid, uint64_t row, struct grid_row from);

void grid_free(struct grid *grid);
