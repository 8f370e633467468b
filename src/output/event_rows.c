#include "output/event_rows.h"

#include "event/schema.h"
#include "output/event_args.h"

enum {
    TIME,
    CPU,
    PID,
    TID,
    COMM,
    LAYER,
    EVENT,
    ACTION,
    DEVICE,
    OP,
    SECTOR,
    BYTES,
    FLAGS,
    ERROR,
    ARGS,
    COLUMN_COUNT
};

/* The bits above these are notes from the probes to the model. */
static const uint16_t KERNEL_FLAGS = BLOCK_NOWAIT | (BLOCK_NOWAIT - 1);

static void write_flags_json(struct json *json, const char *key, const void *data)
{
    const struct block_event *block = data;

    json_flags(json, key, &block_flag_names, block->flags & KERNEL_FLAGS);
}

static void write_flags_text(struct writer *out, const void *data)
{
    const struct block_event *block = data;

    if (block->flags & KERNEL_FLAGS)
        write_flag_names(out, &block_flag_names, block->flags & KERNEL_FLAGS);
    else
        write_char(out, '-');
}

static const struct column columns[COLUMN_COUNT] = {
    [TIME] = {"time_ns", "TIME", 12},
    [CPU] = {"cpu", "CPU", 3},
    [PID] = {"pid", "PID", 7},
    [TID] = {"tid"},
    [COMM] = {"comm", "COMM", -15},
    [LAYER] = {"layer"},
    [EVENT] = {"event", "EVENT", -12},
    [ACTION] = {"action", "A", -1},
    [DEVICE] = {"device", "DEVICE", -7},
    [OP] = {"op", "OP", -5},
    [SECTOR] = {"sector", "SECTOR", 10},
    [BYTES] = {"bytes", "BYTES", 7},
    [FLAGS] = {"flags", "FLAGS", 0, write_flags_json, write_flags_text},
    [ERROR] = {"error"},
    [ARGS] = {"args", "DETAILS", 0, event_args_write_json, event_args_write_text},
};

void event_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, COLUMN_COUNT);
}

static bool is_about_a_plug(const struct event *event)
{
    return event->kind == EVENT_BLOCK_PLUG || event->kind == EVENT_BLOCK_UNPLUG ||
           event->kind == EVENT_BLOCK_UNPLUG_ON_SLEEP;
}

/* In the schema, the fields that have columns come first, up to `bytes`. */
static size_t fields_with_columns(const struct event *event)
{
    const struct field *fields = event_kinds[event->kind].fields;
    size_t count = 1;

    if (is_about_a_plug(event))
        return count;
    while (fields[count].name && fields[count - 1].offset != offsetof(struct event, block.bytes))
        count++;
    return count;
}

static void fill_block_cells(struct cell *cells, struct event_args *args,
                             const struct device *device)
{
    const struct event *event = args->event;
    const struct block_event *block = &event->block;
    const struct kind *kind = &event_kinds[event->kind];
    bool completes = event->kind == EVENT_BLOCK_COMPLETE || event->kind == EVENT_BLOCK_BIO_COMPLETE;
    bool has_io = !is_about_a_plug(event);

    cells[ACTION] = cell_string(kind->action);
    cells[DEVICE] = cell_string(device ? device->name : NULL);
    cells[OP] = cell_string(has_io ? name_of(&block_op_names, block->op) : NULL);
    cells[SECTOR] =
        cell_observed(CELL_UNSIGNED, has_io && block->sector != NO_SECTOR, block->sector);
    cells[BYTES] = cell_observed(CELL_UNSIGNED, has_io, block->bytes);
    cells[FLAGS] = cell_nested(block);
    cells[ERROR] = cell_number(CELL_SIGNED, completes ? (uint64_t)(int64_t)block->error : 0);
    args->first = fields_with_columns(event);
    if (!kind->fields[args->first].name || (completes && !block->error))
        cells[ARGS].type = CELL_ABSENT;
}

void event_table_write(struct table *table, const struct model *model, const struct event *event,
                       const struct event_subject *subject)
{
    const struct kind *kind = &event_kinds[event->kind];
    const struct thread *thread = subject->thread;
    struct event_args args = {model, event, 0};
    struct cell cells[COLUMN_COUNT];

    cells[TIME] = cell_number(CELL_MOMENT, event->time_ns);
    cells[CPU] = cell_number(CELL_UNSIGNED, event->cpu);
    cells[PID] = cell_id(thread ? thread->process->pid : 0);
    cells[TID] = cell_id(thread ? thread->tid : 0);
    cells[COMM] = cell_string(thread ? thread->comm : NULL);
    cells[LAYER] = cell_string(name_of(&layer_names, kind->layer));
    cells[EVENT] = cell_string(kind->name);
    cells[ARGS] = cell_nested(&args);
    if (kind->action)
        fill_block_cells(cells, &args, subject->device);
    else
        for (size_t i = ACTION; i <= ERROR; i++)
            cells[i] = (struct cell){CELL_ABSENT};
    table_write_row(table, cells);
}
