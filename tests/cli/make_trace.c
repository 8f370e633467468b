/*
 * make_trace [CHOICE...] <EVENTS >TRACE: turns lines of "TIME THREAD KIND FIELD=VALUE..." into a
 * trace. Enumerations and flags go by name, and text in hex. A CHOICE is "devices", "tasks" or
 * "system", for all layers.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "event/schema.h"
#include "store/file/writer.h"

#define STARTED_NS (1700000000 * NS_PER_S)

static uint64_t index_of(const struct names *names, const char *name)
{
    for (unsigned i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return i;
    errx(1, "no value '%s'", name);
}

static uint32_t decode_hex_in_place(char *text)
{
    size_t size = strlen(text) / 2;

    for (size_t i = 0; i < size; i++)
        text[i] = (char)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return (uint32_t)size;
}

static uint64_t parse_number(const struct field *field, char *value)
{
    uint64_t bits = 0;

    if (field->type == FIELD_ENUM)
        return index_of(field->names, value);
    if (field->type != FIELD_FLAGS)
        return strtoull(value, NULL, 10);
    while (value && *value)
        bits |= 1ULL << index_of(field->names, strsep(&value, ","));
    return bits;
}

static void set_field(struct event *event, char *assignment)
{
    const char *name = strsep(&assignment, "=");
    const struct field *field = event_kinds[event->kind].fields;

    while (field->name && strcmp(field->name, name) != 0)
        field++;
    if (!field->name || !assignment)
        errx(1, "%s has no field '%s'", event_kinds[event->kind].name, name);
    if (field->type < FIELD_STRING) {
        field_set(event, field, parse_number(field, assignment));
        return;
    }

    struct blob text = {assignment, decode_hex_in_place(assignment)};

    if (field_is_blob(field))
        memcpy((char *)event + field->offset, &text, sizeof(text));
    else
        memcpy((char *)event + field->offset, text.data, MIN(text.size, field->size));
}

static struct event parse_event(char *line)
{
    struct event event = {.time_ns = strtoull(line, &line, 10)};

    event.thread = (uint32_t)strtoul(line, &line, 10);
    line++;

    const char *kind = strsep(&line, " \n");

    while (strcmp(event_kinds[event.kind].name, kind) != 0)
        if (++event.kind == EVENT_KIND_COUNT)
            errx(1, "no kind '%s'", kind);
    while (line && *line)
        set_field(&event, strsep(&line, " \n"));
    return event;
}

int main(int argc, char **argv)
{
    struct trace_info info = {"iotrail",      "testhost",      "6.1.0",  STARTED_NS,
                              LAYERS_STORAGE, ACTIONS_DEFAULT, .cpus = 1};
    struct trace_writer *writer;
    struct error error;
    char *line = NULL;
    size_t capacity = 0;

    for (int i = 1; i < argc; i++) {
        info.devices_chosen |= strcmp(argv[i], "devices") == 0;
        info.tasks_chosen |= strcmp(argv[i], "tasks") == 0;
        if (strcmp(argv[i], "system") == 0)
            info.layers = LAYERS_ALL;
    }

    int status = trace_writer_open(STDOUT_FILENO, &info, &writer, &error);

    while (!status && getline(&line, &capacity, stdin) > 0) {
        struct event event = parse_event(line);

        status = trace_writer_append(writer, &(struct event_batch){&event, 1}, &error);
    }
    if (status || trace_writer_finish(writer, &error))
        errx(1, "%s", error.text);
    trace_writer_free(writer);
    free(line);
    return 0;
}
