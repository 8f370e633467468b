/* Running totals of who loaded a device. */
#include "model/evidence/load_log.h"
#include "unit.h"

static void add_write_bytes(void *context, const struct owner_load *done)
{
    ((uint64_t *)context)[done->process->index] = done->load.write_bytes;
}

TEST(running_totals_equal_a_sum_over_the_ios)
{
    enum {
        OWNERS = 3,
        MOST_IOS = 20000
    };
    static uint8_t owner_of[MOST_IOS + 1];
    struct process owners[OWNERS] = {{0}, {1}, {2}};

    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        uint64_t count = seed % 2 ? 500 : MOST_IOS;
        struct load_log log = {0};

        for (uint64_t at = 1; at <= count; at++) {
            owner_of[at] = (uint8_t)random_below(&random, OWNERS);
            load_log_add(&log, &(struct owner_load){&owners[owner_of[at]], .load.write_bytes = 100},
                         at, 0);
        }
        for (int query = 0; query < 20; query++) {
            struct span span = {query ? random_below(&random, count) : 0, count};
            uint64_t wanted[OWNERS] = {0};
            uint64_t found[OWNERS] = {0};
            /* Merged readings blur the moments, but not the whole. */
            uint64_t slack = query && count == MOST_IOS ? count : 0;

            span.to_ns -= query ? random_below(&random, count - span.from_ns) : 0;
            for (uint64_t at = span.from_ns + 1; at <= span.to_ns; at++)
                wanted[owner_of[at]] += 100;
            load_log_visit(&log, span, span.from_ns, add_write_bytes, found);
            for (size_t i = 0; i < OWNERS; i++)
                assert_true(found[i] + slack >= wanted[i] && found[i] <= wanted[i] + slack);
        }
        load_log_free(&log);
    }
}

static void keep_path(void *context, const struct owner_load *done)
{
    *(const char **)context = done->path;
}

TEST(a_file_names_no_more_than_twice_its_own_bytes)
{
    struct load_log log = {0};
    const char *path = NULL;

    load_log_add(&log, &(struct owner_load){.path = "/a", .load = {1, .write_bytes = 4096}}, 1, 0);
    load_log_add(&log, &(struct owner_load){.load = {1, .write_bytes = 512}}, 2, 0);
    load_log_visit_totals(&log, keep_path, (void *)&path);
    assert_string_equal(path, "/a");
    load_log_add(&log, &(struct owner_load){.load = {1, .write_bytes = 4096}}, 3, 0);
    load_log_visit_totals(&log, keep_path, (void *)&path);
    assert_null(path);
    load_log_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_totals_equal_a_sum_over_the_ios),
        cmocka_unit_test(a_file_names_no_more_than_twice_its_own_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
