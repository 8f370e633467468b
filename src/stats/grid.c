#include "stats/grid.h"

#include <string.h>

enum {
    UNTIDY_CELLS = 1 << 16 /* allowed beyond twice the tidy count */
};

bool grid_append(struct grid *grid, struct grid_cell cell)
{
    if (grid->cells.count > 2 * grid->tidy_count + UNTIDY_CELLS)
        grid_tidy(grid);
    grid->recent[cell.row % GRID_RECENT_ROWS] = (uint32_t)grid->cells.count;
    return vec_push(&grid->cells, cell);
}

static uint64_t place_of(const struct grid_cell *cell)
{
    return (uint64_t)cell->row << 32 | cell->column;
}

static int compare_places(const void *a, const void *b)
{
    return (place_of(a) > place_of(b)) - (place_of(a) < place_of(b));
}

void grid_tidy(struct grid *grid)
{
    struct grid_cell *cells = grid->cells.items;
    size_t kept = 0;

    vec_sort(&grid->cells, compare_places);
    for (size_t i = 0; i < grid->cells.count; i++) {
        if (kept && place_of(&cells[kept - 1]) == place_of(&cells[i]))
            cells[kept - 1].amount += cells[i].amount;
        else
            cells[kept++] = cells[i];
    }
    grid->cells.count = grid->tidy_count = kept;
}

void grid_halve_rows(struct grid *grid)
{
    vec_for_each (cell, &grid->cells)
        cell->row /= 2;
    grid_tidy(grid);
}

void grid_halve_columns(struct grid *grid)
{
    vec_for_each (cell, &grid->cells)
        cell->column /= 2;
    grid_tidy(grid);
}

static struct grid_row row_from(const struct grid *grid, size_t first, uint32_t number)
{
    struct grid_row row = {0};

    for (size_t i = first; i < grid->cells.count && grid->cells.items[i].row == number; i++) {
        row.cells = &grid->cells.items[first];
        row.count++;
        row.sum += grid->cells.items[i].amount;
    }
    return row;
}

void grid_prune(struct grid *grid, uint64_t parts)
{
    uint64_t whole = 0;
    size_t kept = 0;

    grid_tidy(grid);
    vec_for_each (cell, &grid->cells)
        whole += cell->amount;
    for (size_t first = 0; first < grid->cells.count;) {
        struct grid_row row = row_from(grid, first, grid->cells.items[first].row);

        if (row.sum > whole / parts) {
            memmove(&grid->cells.items[kept], &grid->cells.items[first],
                    row.count * sizeof(*row.cells));
            kept += row.count;
        }
        first += row.count;
    }
    grid->cells.count = grid->tidy_count = kept;
}

struct grid_row grid_find_row(const struct grid *grid, uint32_t row)
{
    size_t low = 0;

    for (size_t high = grid->cells.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (grid->cells.items[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    return row_from(grid, low, row);
}

void grid_free(struct grid *grid)
{
    vec_free(&grid->cells);
}
