#include "unit.h"

#include "base/text.h"
#include "export/iotrail/redact.h"

static bool survives(struct redactor *redactor, enum event_kind kind, const struct field *field)
{
    struct event event = {.thread = 1, .kind = (uint8_t)kind};
    char *place = (char *)&event + field->offset;

    if (field_is_blob(field))
        *(struct blob *)place = blob_of("secret");
    else
        strncpy(place, "secret", field->size);
    redact_event(redactor, &event);

    struct blob text =
        field_is_blob(field) ? *field_blob(&event, field) : (struct blob){place, field->size};

    return memmem(text.data, text.size, "secret", strlen("secret"));
}

/* A new text field passes this test as it is. One that is declared safe must be added here. */
TEST(every_text_field_is_replaced_but_the_kernels_own)
{
    struct redactor redactor = {0};
    char survivors[1024] = "";

    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        for (const struct field *field = event_kinds[kind].fields; field->name; field++)
            if (field->type >= FIELD_STRING && survives(&redactor, kind, field)) {
                text_add_item(survivors, sizeof(survivors), " ", event_kinds[kind].name);
                text_add_item(survivors, sizeof(survivors), ".", field->name);
            }
    assert_string_equal(
        survivors,
        "wait_stack.text rpc.procedure irq_enter.name timer_enter.function work_enter.function "
        "device.name mount.type setting.name lost.what");
    redactor_free(&redactor);
}

TEST(a_path_keeps_its_shape)
{
    const char *const cases[][2] = {
        {"/srv/db/db", "/name1/name2/name2"},
        {"../srv//x/.", "../name1//name3/."},
        {"/", "/"},
        {"", ""},
    };
    struct redactor redactor = {0};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct event event = {.kind = EVENT_CALL_PATH, .text.text = blob_of(cases[i][0])};

        redact_event(&redactor, &event);
        assert_int_equal(event.text.text.size, strlen(cases[i][1]));
        assert_memory_equal(event.text.text.data, cases[i][1], event.text.text.size);
    }
    redactor_free(&redactor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_text_field_is_replaced_but_the_kernels_own),
        cmocka_unit_test(a_path_keeps_its_shape),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
