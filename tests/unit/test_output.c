#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/spelling.h"
#include "output/format/digits.h"
#include "output/format/escape.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "stats/ranking.h"

static struct writer *writer_new(void)
{
    struct writer *writer = test_malloc(sizeof(*writer));

    writer_init(writer, memfd_create("output", 0));
    return writer;
}

/* Also frees the writer. */
static void assert_written(struct writer *writer, const char *expected)
{
    size_t room = strlen(expected) + 100;
    char *written = test_calloc(room + 1, 1);

    assert_int_equal(writer_flush(writer), 0);
    assert_true(pread(writer->fd, written, room, 0) >= 0);
    assert_string_equal(written, expected);
    close(writer->fd);
    test_free(written);
    test_free(writer);
}

static void assert_digits(uint64_t value)
{
    char expected[32];
    char actual[32];

    snprintf(expected, sizeof(expected), "%" PRIu64, value);
    *put_unsigned(actual, value) = '\0';
    assert_string_equal(actual, expected);
}

TEST(digits_agree_with_printf_at_every_boundary)
{
    for (unsigned power = 0; power < MAX_DIGITS; power++) {
        assert_digits(powers_of_ten[power] - 1);
        assert_digits(powers_of_ten[power]);
    }
    for (unsigned bit = 0; bit < 64; bit++) {
        assert_digits(1ULL << bit);
        assert_digits(UINT64_MAX >> bit);
    }
}

TEST(names_are_escaped_for_each_destination)
{
    static const struct {
        const char *name;
        enum escape_style style;
        const char *expected;
    } cases[] = {
        {"a\"\\é€😀", ESCAPE_TERMINAL, "a\"\\é€😀"},
        {"\033\n\x7f\xc2\x9b", ESCAPE_TERMINAL, "\\x1b\\x0a\\x7f\\xc2\\x9b"},
        {"\xc0\xaf", ESCAPE_TERMINAL, "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", ESCAPE_TERMINAL, "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", ESCAPE_TERMINAL, "\\xf4\\x90\\x80\\x80"}, /* past the last */
        {"\xe2\x82", ESCAPE_TERMINAL, "\\xe2\\x82"},                   /* cut short */
        {"\"\\\n\xff", ESCAPE_JSON, "\\\"\\\\\\u000a\\\\xff"},
        {"\"\n", ESCAPE_CSV, "\"\"\\x0a"},
        {"\"", ESCAPE_JSON_IN_CSV, "\\\"\""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct writer *writer = writer_new();

        write_escaped(writer, cases[i].name, strlen(cases[i].name), cases[i].style);
        assert_written(writer, cases[i].expected);
    }
}

TEST(a_name_may_be_longer_than_the_buffer)
{
    size_t size = 3 * WRITER_BUFFER_BYTES;
    char *name = test_calloc(size + 1, 1);
    struct writer *writer = writer_new();

    memset(name, 'x', size);
    memcpy(name + WRITER_BUFFER_BYTES - 1, (const uint8_t[]){0xc3, 0xa9}, 2);
    assert_int_equal(write_name(writer, name), size - 1);
    assert_written(writer, name);
    test_free(name);
}

static void write_pair(struct json *json, const char *key, const void *data)
{
    json_begin_array(json, key);
    json_string(json, NULL, data);
    json_signed(json, NULL, INT64_MIN);
    json_end_array(json);
}

static void assert_table(enum table_format format, const char *expected)
{
    static const struct column columns[] = {
        {"time_ns", "TIME", 12}, {"who.name", "NAME", -6},           {"who.id", "ID", 3},
        {NULL, "MS", 7},         {"list", .write_json = write_pair},
    };
    const struct cell rows[][ARRAY_SIZE(columns)] = {
        {cell_time(CELL_MOMENT, 1000000250), cell_string("-é"), cell_id(12345),
         cell_time(CELL_MILLISECONDS, 1999500), cell_nested("a,b")},
        {cell_time(CELL_MOMENT, NO_TIME),
         cell_string(NULL),
         cell_id(0),
         {CELL_ABSENT},
         {CELL_ABSENT}},
    };
    struct writer *writer = writer_new();
    struct table table;

    table_init(&table, writer, format, columns, ARRAY_SIZE(columns));
    table_write_row(&table, rows[0]);
    table_write_row(&table, rows[1]);
    assert_written(writer, expected);
}

TEST(one_declaration_gives_text_json_and_csv)
{
    assert_table(FORMAT_TEXT, "        TIME NAME    ID      MS\n"
                              " 1.000000250 -é     12345   2.000\n"
                              "           - -        -\n");
    assert_table(FORMAT_JSON, "{\"time_ns\":1000000250,\"who\":{\"name\":\"-é\",\"id\":12345},"
                              "\"list\":[\"a,b\",-9223372036854775808]}\n"
                              "{\"time_ns\":null,\"who\":null}\n");
    assert_table(FORMAT_CSV, "time_ns,who.name,who.id,list\n"
                             "1000000250,'-é,12345,\"[\"\"a,b\"\",-9223372036854775808]\"\n"
                             ",,,\n");
}

TEST(paragraphs_wrap_without_parting_a_number_from_its_unit)
{
    struct writer *writer = writer_new();

    writer->columns = 20;
    print_paragraph(writer, print(writer, "1."), 4,
                    "it waited 212.4 ms, /a/path/too/long/to/fit ok");
    assert_written(writer, "1.  it waited\n    212.4 ms,\n    /a/path/too/long/to/fit\n    ok\n");
}

TEST(ranking_keeps_the_largest_and_of_equals_the_earliest)
{
    enum {
        COUNT = 2000,
        LIMIT = 150,
        KEYS = 20
    };
    struct ranking ranking = {LIMIT, sizeof(size_t)};
    uint64_t keys[COUNT];
    uint64_t seed = 1;
    size_t place = 0;

    for (size_t i = 0; i < COUNT; i++) {
        keys[i] = random_below(&seed, KEYS);
        if (ranking_admits(&ranking, keys[i]))
            *(size_t *)ranking_insert(&ranking, keys[i]) = i;
    }
    ranking_sort(&ranking);
    assert_int_equal(ranking.ranks.count, LIMIT);
    for (uint64_t key = KEYS; key--;)
        for (size_t i = 0; i < COUNT && place < LIMIT; i++)
            if (keys[i] == key)
                assert_int_equal(*(size_t *)ranking.ranks.items[place++].item, i);
    ranking_free(&ranking);
}

static const char *suggestion(const char *typed)
{
    static const char *const names[] = {"record", "report", "why", "events"};
    struct spelling spelling = {typed};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        spelling_consider(&spelling, names[i]);
    return spelling.best ? spelling.best : "";
}

TEST(spelling_suggests_only_what_is_close)
{
    assert_string_equal(suggestion("reprot"), "report");
    assert_string_equal(suggestion("wyh"), "why");
    assert_string_equal(suggestion("ev"), "events");
    assert_string_equal(suggestion("banana"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digits_agree_with_printf_at_every_boundary),
        cmocka_unit_test(names_are_escaped_for_each_destination),
        cmocka_unit_test(a_name_may_be_longer_than_the_buffer),
        cmocka_unit_test(one_declaration_gives_text_json_and_csv),
        cmocka_unit_test(paragraphs_wrap_without_parting_a_number_from_its_unit),
        cmocka_unit_test(ranking_keeps_the_largest_and_of_equals_the_earliest),
        cmocka_unit_test(spelling_suggests_only_what_is_close),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
