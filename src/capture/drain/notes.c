#include "capture/drain/notes.h"

#include <stdarg.h>
#include <stdio.h>

static void free_blobs(const struct event *event)
{
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++)
        if (field_is_blob(field))
            free((void *)field_blob(event, field)->data);
}

static void copy_blobs(struct event *event)
{

    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        if (!field_is_blob(field))
            continue;

        struct blob *blob = (struct blob *)field_blob(event, field);
        char *copy = xmalloc(blob->size + 1);

        if (blob->size)
            memcpy(copy, blob->data, blob->size);
        blob->data = copy;
    }
}

void notes_add(struct notes *notes, const struct event *event)
{
    struct event copy = *event;

    copy_blobs(&copy);
    deque_push(&notes->queue, copy);

    size_t place = deque_size(&notes->queue) - 1;

    for (; place > notes->lent && deque_at(&notes->queue, place - 1).time_ns > copy.time_ns;
         place--)
        deque_at(&notes->queue, place) = deque_at(&notes->queue, place - 1);
    deque_at(&notes->queue, place) = copy;
}

void notes_add_notice(struct notes *notes, uint64_t time_ns, const char *format, ...)
{
    struct event event = {.time_ns = time_ns, .kind = EVENT_NOTICE};
    va_list arguments;
    char text[1024];

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    event.text.text = blob_of(text);
    notes_add(notes, &event);
}

struct event *notes_peek(struct notes *notes)
{
    if (notes->lent) {
        free_blobs(&deque_at(&notes->queue, 0));
        deque_drop_first(&notes->queue);
        notes->lent = false;
    }
    return deque_size(&notes->queue) ? &deque_at(&notes->queue, 0) : NULL;
}

void notes_take(struct notes *notes)
{
    notes->lent = true;
}

void notes_free(struct notes *notes)
{
    while (notes_peek(notes))
        notes_take(notes);
    deque_free(&notes->queue);
}
