#include "unit.h"

#include <string.h>

#include "stats/grid.h"

enum {
    ROWS = 96,
    COLUMNS = 1 << GRID_COLUMN_BITS,
};

typedef uint64_t sums[ROWS][COLUMNS];

static void assert_grid_holds(struct grid *grid, sums expected)
{
    size_t cells = 0;

    grid_settle(grid);
    for (size_t number = 0; number < ROWS; number++) {
        struct grid_row row = grid_find_row(grid, number);
        uint64_t found[COLUMNS] = {0};

        for (size_t i = 0; i < row.count; i++) {
            assert_true(!i || row.cells[i - 1].column < row.cells[i].column);
            found[row.cells[i].column] = row.cells[i].amount;
        }
        assert_memory_equal(found, expected[number], sizeof(found));
        cells += row.count;
    }
    assert_int_equal(grid->cell_count, cells);
}

static void shrink(sums array, size_t row_divisor, size_t column_divisor)
{
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++) {
            uint64_t amount = array[row][column];

            array[row][column] = 0;
            array[row / row_divisor][column / column_divisor] += amount;
        }
    }
}

TEST(a_grid_agrees_with_an_array_in_whatever_order_it_is_filled)
{
    static sums expected;

    for (uint64_t round = 1; round <= 10; round++) {
        struct grid grid = {0};
        uint64_t seed = round;
        unsigned latest = 0;

        memset(expected, 0, sizeof(expected));
        for (int step = 0; step < 20000; step++) {
            uint64_t row = ROWS - 1 - random_below(&seed, MIN(1 + step / 20, ROWS));
            uint64_t column = random_below(&seed, 8) ? latest : random_below(&seed, latest + 1);
            uint64_t amount = random_below(&seed, 4) << random_below(&seed, 32);

            grid_add(&grid, row, (unsigned)column, amount);
            expected[row][column] += amount;
            latest += !random_below(&seed, 6);
            if (latest == COLUMNS) {
                grid_halve_columns(&grid);
                shrink(expected, 1, 2);
                latest /= 2;
            }
            if (!random_below(&seed, 5000)) {
                grid_halve_rows(&grid);
                shrink(expected, 2, 1);
            }
        }
        assert_grid_holds(&grid, expected);
        grid_free(&grid);
    }
}

TEST(pruning_keeps_the_largest_rows_whole_and_the_others_empty)
{
    static sums expected;
    struct grid grid = {0};

    for (unsigned column = 0; column < 20; column++) {
        if (column == 10)
            grid_prune(&grid, 30);
        for (size_t row = 0; row < 8; row++) {
            grid_add(&grid, row, column, 1 + row);
            expected[row][column] = row >= 5 ? 1 + row : 0;
        }
    }
    assert_grid_holds(&grid, expected);
    grid_free(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_agrees_with_an_array_in_whatever_order_it_is_filled),
        cmocka_unit_test(pruning_keeps_the_largest_rows_whole_and_the_others_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
