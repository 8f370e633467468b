#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/histogram.h"
#include "base/map.h"
#include "base/units.h"

TEST(map_agrees_with_an_array_under_churn)
{
    enum {
        KEYS = 500
    };
    char values[KEYS];
    bool present[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;
    size_t count = 0;

    for (int step = 0; step < 200000; step++) {
        uint64_t key = random_below(&seed, KEYS);

        assert_ptr_equal(map_get(&map, key << 20), present[key] ? &values[key] : NULL);
        count -= present[key];
        if (random_below(&seed, 2)) {
            map_put(&map, key << 20, &values[key]);
            present[key] = true;
        } else {
            assert_ptr_equal(map_remove(&map, key << 20), present[key] ? &values[key] : NULL);
            present[key] = false;
        }
        count += present[key];
        assert_int_equal(map.count, count);
    }
    map_free(&map);
}

static int compare_numbers(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

TEST(percentiles_are_within_one_percent)
{
    enum {
        COUNT = 1000
    };

    for (uint64_t round = 0; round < 50; round++) {
        struct histogram histogram = {0};
        uint64_t values[COUNT];
        uint64_t seed = round;
        uint64_t below = 0;

        for (size_t i = 0; i < COUNT; i++) {
            values[i] = random_next(&seed) >> random_below(&seed, 56);
            below += values[i] < 4096;
            histogram_add(&histogram, values[i]);
        }
        qsort(values, COUNT, sizeof(values[0]), compare_numbers);
        for (unsigned percent = 1; percent <= 100; percent++) {
            uint64_t exact = values[COUNT * percent / 100 - 1];

            assert_in_range(histogram_percentile(&histogram, percent), exact - exact / 100,
                            exact + exact / 100);
        }
        assert_int_equal(histogram_count_below(&histogram, 4096), below);
        histogram_free(&histogram);
    }
}

TEST(merged_histograms_equal_one_of_all_their_values)
{
    uint64_t seed = 1;

    for (size_t count = 1; count < 100; count++) {
        struct histogram parts[3] = {0}, merged = {0}, whole = {0};

        for (size_t i = 0; i < count; i++) {
            uint64_t value = random_below(&seed, 1000) << random_below(&seed, 30);

            histogram_add(&parts[random_below(&seed, ARRAY_SIZE(parts))], value);
            histogram_add(&whole, value);
        }
        for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
            histogram_merge(&merged, &parts[i]);
            histogram_free(&parts[i]);
        }
        assert_int_equal(histogram_count_below(&merged, UINT64_MAX), count);
        assert_int_equal(merged.min, whole.min);
        assert_int_equal(histogram_mean(&merged), histogram_mean(&whole));
        for (int percent = 1; percent <= 100; percent++)
            assert_int_equal(histogram_percentile(&merged, percent),
                             histogram_percentile(&whole, percent));
        histogram_free(&merged);
        histogram_free(&whole);
    }
}

TEST(times_and_sizes_are_parsed_or_refused)
{
    static const char *const bad_times[] = {"",     "10",    "ms",     "-1s",
                                            "1e3s", "0x10s", "1.2.3s", "99999999999h"};
    struct error error;
    uint64_t value;

    assert_int_equal(parse_duration("1.5ms", 0, &value, &error), 0);
    assert_int_equal(value, 1500000);
    assert_int_equal(parse_duration("2", NS_PER_S, &value, &error), 0);
    assert_int_equal(value, 2 * NS_PER_S);
    assert_int_equal(parse_duration("0", 0, &value, &error), 0);
    assert_int_equal(value, 0);
    assert_int_equal(parse_size("64M", &value, &error), 0);
    assert_int_equal(value, 64 << 20);
    for (size_t i = 0; i < ARRAY_SIZE(bad_times); i++) {
        assert_true(parse_duration(bad_times[i], 0, &value, &error) < 0);
        assert_non_null(strstr(error.text, "such as 250us"));
    }
}

TEST(figures_are_formatted_for_reading)
{
    assert_string_equal(format_duration(212400000).text, "212.4 ms");
    assert_string_equal(format_duration(999990).text, "1.0 ms");
    assert_string_equal(format_size(4096).text, "4 KiB");
    assert_string_equal(format_size(1536).text, "1.5 KiB");
    assert_string_equal(format_count(1024000).text, "1,024,000");
}

TEST(a_heap_gives_its_entries_in_order_whatever_is_done_to_it)
{
    struct heap heap = {0};
    uint64_t seed = 7;

    for (uint64_t step = 0; step < 20000; step++) {
        uint64_t action = heap.count ? random_below(&seed, heap.count < 50 ? 4 : 3) : 2;

        if (action == 0)
            heap_drop_first(&heap);
        else if (action == 1)
            heap_rekey_first(&heap, random_below(&seed, 20));
        else
            heap_push(&heap, (struct heap_entry){random_below(&seed, 20), step});
        for (size_t i = 1; i < heap.count; i++)
            assert_true(heap_precedes(&heap.items[0], &heap.items[i]));
    }
    vec_free(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array_under_churn),
        cmocka_unit_test(percentiles_are_within_one_percent),
        cmocka_unit_test(merged_histograms_equal_one_of_all_their_values),
        cmocka_unit_test(times_and_sizes_are_parsed_or_refused),
        cmocka_unit_test(figures_are_formatted_for_reading),
        cmocka_unit_test(a_heap_gives_its_entries_in_order_whatever_is_done_to_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
