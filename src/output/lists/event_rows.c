#include "output/lists/event_rows.h"

#include "event/schema.h"
#include "output/format/fields/command_rows.h"
#include "output/format/fields/driver_args.h"
#include "output/format/fields/event_args.h"
#include "output/format/table_text.h"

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
    CDB,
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

struct event_row {
    const struct event *event;
    const struct event_subject *subject;
    struct event_args args;
};

static bool is_step_of_command(const struct event_row *row)
{
    return row->subject->command && !event_kinds[row->event->kind].action;
}

static void write_args_json(struct json *json, const char *key, const void *data)
{
    const struct event_row *row = data;

    if (is_step_of_command(row))
        driver_args_write_json(json, key, row->event, row->subject);
    else
        event_args_write_json(json, key, &row->args);
}

static void write_args_text(struct writer *out, const void *data)
{
    const struct event_row *row = data;

    if (is_step_of_command(row))
        driver_args_write_text(out, row->event, row->subject);
    else
        event_args_write_text(out, &row->args);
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
    [CDB] = {"cdb", ""},
    [ARGS] = {"args", "", 0, write_args_json, write_args_text},
};

static bool is_about_a_plug(unsigned kind)
{
    return kind == EVENT_BLOCK_PLUG || kind == EVENT_BLOCK_UNPLUG ||
           kind == EVENT_BLOCK_UNPLUG_ON_SLEEP;
}

/* In the schema, a block event's fields that have columns come first, up to `bytes`. */
static uint8_t fields_with_columns(unsigned kind)
{
    const struct field *fields = event_kinds[kind].fields;
    uint8_t count = 1;

    if (!event_kinds[kind].action)
        return 0;
    while (!is_about_a_plug(kind) && fields[count].name &&
           fields[count - 1].offset != offsetof(struct event, block.bytes))
        count++;
    return count;
}

void event_table_init(struct event_table *events, struct writer *out, enum table_format format)
{
    memset(events, 0, sizeof(*events));
    table_init(&events->table, out, format, columns, COLUMN_COUNT);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        events->first_args[kind] = fields_with_columns(kind);
}

static bool completes(const struct event *event)
{
    return event->kind == EVENT_BLOCK_COMPLETE || event->kind == EVENT_BLOCK_BIO_COMPLETE;
}

static bool has_sector(const struct event *event)
{
    return !is_about_a_plug(event->kind) && event->block.sector != NO_SECTOR;
}

static bool block_has_args(const struct event_row *row)
{
    return completes(row->event)
               ? row->event->block.error != 0
               : event_kinds[row->event->kind].fields[row->args.first].name != NULL;
}

static void fill_block_cells(struct cell *cells, const struct event_row *row)
{
    const struct event *event = row->event;
    const struct block_event *block = &event->block;
    const struct device *device = row->subject->device;
    bool has_io = !is_about_a_plug(event->kind);

    cells[ACTION] = cell_string(event_kinds[event->kind].action);
    cells[DEVICE] = cell_string(device ? device->name : NULL);
    cells[OP] = cell_string(has_io ? name_of(&block_op_names, block->op) : NULL);
    cells[SECTOR] = cell_observed(CELL_UNSIGNED, has_sector(event), block->sector);
    cells[BYTES] = cell_observed(CELL_UNSIGNED, has_io, block->bytes);
    cells[FLAGS] = cell_nested(block);
    cells[ERROR] = cell_number(CELL_SIGNED, completes(event) ? (uint64_t)(int64_t)block->error : 0);
    cells[CDB] = (struct cell){CELL_ABSENT};
    if (has_io && block->op == OP_PASSTHROUGH)
        cells[CDB] = row->subject->command ? cell_cdb(&row->subject->command->cdb) : cell_null();
    if (!block_has_args(row))
        cells[ARGS].type = CELL_ABSENT;
}

static void fill_cells(struct cell *cells, const struct event_row *row)
{
    const struct event *event = row->event;
    const struct kind *kind = &event_kinds[event->kind];
    const struct thread *thread = row->subject->thread;

    cells[TIME] = cell_number(CELL_MOMENT, event->time_ns);
    cells[CPU] = cell_number(CELL_UNSIGNED, event->cpu);
    cells[PID] = cell_id(thread ? thread->process->pid : 0);
    cells[TID] = cell_id(thread ? thread->tid : 0);
    cells[COMM] = cell_string(thread ? thread->comm : NULL);
    cells[LAYER] = cell_string(name_of(&layer_names, kind->layer));
    cells[EVENT] = cell_string(kind->name);
    cells[ARGS] = cell_nested(row);
    if (kind->action)
        fill_block_cells(cells, row);
    else
        for (size_t i = ACTION; i <= CDB; i++)
            cells[i] = (struct cell){CELL_ABSENT};
}

/*
 * Block events differ mostly in time and sector. The text between and after those two is kept
 * from one line to the next, which makes a line several times cheaper.
 */
static void render_piece(const struct table *table, const struct event_row *row,
                         struct piece *piece, const struct piece_key *key, size_t first, size_t end)
{
    struct cell cells[COLUMN_COUNT];
    const char *start = writer_reserve(table->out, 2 * (size_t)ROW_ROOM);

    fill_cells(cells, row);
    text_write_cells(table, cells, first, end);

    size_t size = (size_t)(table->out->next - start);

    if (size > PIECE_BYTES)
        return;
    piece->key = *key;
    piece->size = (uint32_t)size;
    memcpy(piece->text, start, size);
}

static inline void write_piece(const struct table *table, const struct event_row *row,
                               struct piece *slots, const struct piece_key *key, size_t first,
                               size_t end)
{
    uint64_t hash = (key->numbers[0] ^ key->numbers[1]) * 0x9e3779b97f4a7c15ULL;
    struct piece *piece = &slots[hash >> (64 - PIECE_SLOT_BITS)];

    if (UNLIKELY(!piece->size || memcmp(&piece->key, key, sizeof(*key)) != 0)) {
        render_piece(table, row, piece, key, first, end);
        return;
    }

    char *out = table->out->next;

    memcpy(out, piece->text, PIECE_BYTES);
    table->out->next = out + piece->size;
}

static void write_block_line(struct event_table *events, const struct event_row *row)
{
    const struct event *event = row->event;
    const struct thread *thread = row->subject->thread;
    const struct device *device = row->subject->device;
    struct writer *writer = events->table.out;
    struct piece_key end = {.numbers = {(uint64_t)event->block.flags << 32 | event->block.bytes}};
    struct piece_key middle = {.numbers = {
                                   (uint64_t)device->index << 32 | (uint64_t)event->cpu << 16 |
                                       event->kind << 8 | event->block.op,
                                   thread ? (uint64_t)thread->process->pid << 20 : 0,
                               }};

    if (thread)
        memcpy(middle.comm, thread->comm, sizeof(middle.comm));
    memcpy(middle.device, device->name, sizeof(middle.device));
    writer->next =
        put_moment(writer_reserve(writer, ROW_ROOM), event->time_ns, columns[TIME].width);
    *writer->next++ = ' ';
    write_piece(&events->table, row, events->middles, &middle, TIME + 1, SECTOR);
    writer->next = put_integer(writer->next, event->block.sector, columns[SECTOR].width);
    *writer->next++ = ' ';
    write_piece(&events->table, row, events->ends, &end, SECTOR + 1, ARGS);
    if (block_has_args(row))
        event_args_write_text(writer, &row->args);
    text_trim_row(writer);
    write_char(writer, '\n');
}

void event_table_write(struct event_table *events, const struct model *model,
                       const struct event *event, const struct event_subject *subject)
{
    struct event_row row = {event, subject, {model, event, events->first_args[event->kind]}};
    struct cell cells[COLUMN_COUNT];

    if (events->table.format == FORMAT_TEXT && events->table.started &&
        event_kinds[event->kind].action && subject->device && has_sector(event) &&
        event->block.op != OP_PASSTHROUGH) {
        write_block_line(events, &row);
        return;
    }
    fill_cells(cells, &row);
    table_write_row(&events->table, cells);
}
