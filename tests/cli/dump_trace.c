/* dump_trace <TRACE: prints every field of every event, those that no view shows included. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "event/schema.h"
#include "store/file/reader.h"

static void print_event(const struct event *event)
{
    fputs(event_kinds[event->kind].name, stdout);
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        printf(" %s=", field->name);
        if (field_is_blob(field))
            fwrite(field_blob(event, field)->data, 1, field_blob(event, field)->size, stdout);
        else if (field->type == FIELD_STRING)
            printf("%.*s", field->size, (const char *)event + field->offset);
        else if (field->type == FIELD_SIGNED)
            printf("%" PRId64, (int64_t)field_get(event, field));
        else
            printf("%#" PRIx64, field_get(event, field));
    }
    putchar('\n');
}

int main(void)
{
    struct event_batch batch;
    struct source *source;
    struct error error;
    int status = trace_reader_open(STDIN_FILENO, NULL, 0, &source, &error);

    while (status >= 0 && (status = source->read(source, &batch, &error)) == SOURCE_EVENTS)
        for (size_t i = 0; i < batch.count; i++)
            print_event(&batch.events[i]);
    if (status < 0)
        errx(1, "%s", error.text);
    source_close(source);
    return 0;
}
