#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "event/schema.h"
#include "import/import.h"
#include "model/model.h"
#include "store/file/reader.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char *condition)
{
    fprintf(stderr, "not true: %s\n", condition);
    abort();
}

bool starts_with(const uint8_t *data, size_t size, const char *bytes)
{
    return size >= strlen(bytes) && memcmp(data, bytes, strlen(bytes)) == 0;
}

static void check_event(const struct event *event, uint64_t *latest_ns)
{
    REQUIRE(event->kind > EVENT_NONE && event->kind < EVENT_KIND_COUNT);
    REQUIRE(event->time_ns >= *latest_ns);
    *latest_ns = event->time_ns;
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        const struct blob *blob = field_blob(event, field);

        /* The sanitizer checks that the bytes are there. */
        if (field_is_blob(field) && blob->size)
            (void)*(const volatile char *)&blob->data[blob->size - 1];
    }
}

static void drain(struct source *source)
{
    struct model *model =
        model_new(&source->info, &(struct model_options){LAYERS_ALL, ACTIONS_ALL});
    struct event_batch batch;
    struct error error = {0};
    uint64_t latest_ns = 0;
    int status;

    while ((status = source->read(source, &batch, &error)) == SOURCE_EVENTS) {
        for (size_t i = 0; i < batch.count; i++)
            check_event(&batch.events[i], &latest_ns);
        model_feed(model, &batch);
    }
    REQUIRE(status == SOURCE_END || error.text[0]);
    model_finish(model);
    model_free(model);
}

int read_as_trace(const void *data, size_t size)
{
    static const struct native_format native = {trace_is_recognised, trace_reader_open};
    int fd = memfd_create("input", 0);
    struct source *source;
    struct error error = {0};
    char path[32];

    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (import_open((const char *[]){path}, 1, &native, &source, &error) == 0) {
        drain(source);
        source_close(source);
    } else {
        REQUIRE(error.text[0]);
    }
    close(fd);
    return 0;
}
