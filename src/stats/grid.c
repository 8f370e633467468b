#include "stats/grid.h"

#include <string.h>

enum {
    FETCH_AHEAD = 12
};

static struct grid_row *make_row(struct grid *grid, uint64_t row)
{
    if (!grid->rows.count)
        grid->first_row = row;
    if (row < grid->first_row) {
        /* With some to spare, or rows that come in falling order would each move all the others. */
        size_t added = MIN(MAX(grid->first_row - row, grid->rows.count / 2), grid->first_row);

        vec_reserve(&grid->rows, grid->rows.count + added);
        memmove(grid->rows.items + added, grid->rows.items,
                grid->rows.count * sizeof(struct grid_row));
        memset(grid->rows.items, 0, added * sizeof(struct grid_row));
        grid->rows.count += added;
        grid->first_row -= added;
    }
    while (grid->rows.count <= row - grid->first_row)
        vec_push(&grid->rows, (struct grid_row){0});
    return &grid->rows.items[row - grid->first_row];
}

static void insert(struct grid *grid, uint64_t number, unsigned column, uint64_t amount)
{
    struct grid_row *row = make_row(grid, number);
    size_t place = row->count;

    if (row->dropped)
        return;
    while (place && row->cells[place - 1].column > column)
        place--;
    if (place && row->cells[place - 1].column == column) {
        row->cells[place - 1].amount += amount;
        return;
    }
    if (row->count == row->capacity) {
        row->capacity = (uint16_t)MAX(2 * row->capacity, 2);
        row->cells = xreallocarray(row->cells, row->capacity, sizeof(*row->cells));
    }
    for (size_t i = row->count++; i > place; i--)
        row->cells[i] = row->cells[i - 1];
    row->cells[place] = (struct grid_cell){column, amount};
    grid->cell_count++;
}

void grid_settle(struct grid *grid)
{
    const uint64_t *open = grid->open_rows.items;

    for (size_t i = 0; i < grid->open_rows.count; i++) {
        uint64_t *amount = &grid->open_amounts.items[open[i] - grid->first_row];

        /* Each row's end is somewhere else in memory. */
        if (i + FETCH_AHEAD < grid->open_rows.count) {
            struct grid_row later = grid->rows.items[open[i + FETCH_AHEAD] - grid->first_row];

            if (later.count)
                __builtin_prefetch(&later.cells[later.count - 1]);
        }
        insert(grid, open[i], grid->open_column, *amount);
        *amount = 0;
    }
    grid->open_rows.count = 0;
}

void grid_add_slowly(struct grid *grid, uint64_t row, unsigned column, uint64_t amount)
{
    if (column > grid->open_column || row < grid->first_row)
        grid_settle(grid);
    grid->open_column = MAX(grid->open_column, column);
    insert(grid, row, column, amount);
    while (grid->open_amounts.count < grid->rows.count)
        vec_push(&grid->open_amounts, 0);
    vec_reserve(&grid->open_rows, grid->rows.count + 1);
}

void grid_add_row(struct grid *grid, uint64_t row, struct grid_row from)
{
    for (size_t i = 0; i < from.count; i++)
        grid_add(grid, row, from.cells[i].column, from.cells[i].amount);
    grid_settle(grid);
}

void grid_halve_rows(struct grid *grid)
{
    struct grid halved = {0};

    grid_settle(grid);
    for (size_t i = 0; i < grid->rows.count; i++)
        grid_add_row(&halved, (grid->first_row + i) / 2, grid->rows.items[i]);
    grid_free(grid);
    *grid = halved;
}

void grid_halve_columns(struct grid *grid)
{
    grid_settle(grid);
    grid->open_column /= 2;
    vec_for_each (row, &grid->rows) {
        uint16_t kept = 0;

        for (size_t i = 0; i < row->count; i++) {
            struct grid_cell cell = {row->cells[i].column / 2, row->cells[i].amount};

            if (kept && row->cells[kept - 1].column == cell.column)
                row->cells[kept - 1].amount += cell.amount;
            else
                row->cells[kept++] = cell;
        }
        grid->cell_count -= row->count - kept;
        row->count = kept;
    }
}

uint64_t grid_row_sum(struct grid_row row)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < row.count; i++)
        sum += row.cells[i].amount;
    return sum;
}

struct weighed_row {
    uint64_t sum;
    struct grid_row *row;
};

static int compare_sums(const void *a, const void *b)
{
    const struct weighed_row *first = a;
    const struct weighed_row *second = b;

    return (first->sum > second->sum) - (first->sum < second->sum);
}

void grid_prune(struct grid *grid, size_t cell_count)
{
    VEC(struct weighed_row) weighed = {0};

    grid_settle(grid);
    vec_for_each (row, &grid->rows)
        if (row->count)
            vec_push(&weighed, (struct weighed_row){grid_row_sum(*row), row});
    vec_sort(&weighed, compare_sums);
    for (size_t i = 0; i < weighed.count && grid->cell_count > cell_count; i++) {
        struct grid_row *row = weighed.items[i].row;

        grid->cell_count -= row->count;
        free(row->cells);
        *row = (struct grid_row){.dropped = true};
    }
    vec_free(&weighed);
}

struct grid_row grid_find_row(const struct grid *grid, uint64_t row)
{
    return row - grid->first_row < grid->rows.count ? grid->rows.items[row - grid->first_row]
                                                    : (struct grid_row){0};
}

void grid_free(struct grid *grid)
{
    vec_for_each (row, &grid->rows)
        free(row->cells);
    vec_free(&grid->rows);
    vec_free(&grid->open_amounts);
    vec_free(&grid->open_rows);
    *grid = (struct grid){0};
}
