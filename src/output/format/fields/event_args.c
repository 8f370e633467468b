#include "output/format/fields/event_args.h"

#include <inttypes.h>

#include "event/schema.h"
#include "output/format/digits.h"
#include "output/format/escape.h"
#include "output/format/table_formats.h"
#include "output/format/terminal.h"
#include "wording/phrases.h"

#define IS_FIELD(field, member) ((field)->offset == offsetof(struct event, member))

/* Some numbers mean something only when a neighbouring field says so. */
static bool number_is_observed(const struct event *event, const struct field *field)
{
    switch (event->kind) {
    case EVENT_BLOCK_QUEUE:
        if (IS_FIELD(field, block.offset))
            return event->block.file;
        return !IS_FIELD(field, block.cgroup) || event->block.cgroup;
    case EVENT_CALL_ENTER:
        if (IS_FIELD(field, call.offset))
            return event->call.flags & CALL_HAS_OFFSET;
        return !IS_FIELD(field, call.bytes) || (event->call.flags & CALL_HAS_BYTES);
    case EVENT_CALL_EXIT:
        if (IS_FIELD(field, call.unseen_switches) || IS_FIELD(field, call.ran_ns))
            return event->call.unseen_switches;
        return !IS_FIELD(field, call.result) || !(event->call.flags & CALL_NO_RESULT);
    case EVENT_WAIT:
        return !IS_FIELD(field, wait.offset) || event->wait.file;
    case EVENT_SYSCALL_ENTER:
        return event->syscall.syscall == SYSCALL_UNKNOWN;
    case EVENT_IPC_ENTER:
        if (IS_FIELD(field, ipc.id))
            return event->ipc.channel != CHANNEL_FUTEX && event->ipc.object;
        return field_get(event, field);
    case EVENT_EXIT:
        return IS_FIELD(field, proc.signal) == (event->proc.signal != 0);
    case EVENT_RECLAIM_END:
        return event->memory.reclaim != RECLAIM_KSWAPD;
    default:
        return true;
    }
}

/* The flags that say which numbers were observed show as those numbers. */
static uint64_t shown_value(const struct event *event, const struct field *field)
{
    uint64_t value = field_get(event, field);

    return field->names == &call_flag_names
               ? value & ~(uint64_t)(CALL_HAS_OFFSET | CALL_HAS_BYTES | CALL_NO_RESULT)
               : value;
}

/* A filesystem without a block device has a number that no device has. */
static struct cell device_cell(const struct model *model, uint32_t number, char *scratch)
{
    const struct device *device = model_find_device(model, number);

    if (device || !number)
        return cell_string(device ? device->name : NULL);

    char *out = put_unsigned(scratch, DEVICE_MAJOR(number));

    *out++ = ',';
    *put_unsigned(out, DEVICE_MINOR(number)) = '\0';
    return cell_string(scratch);
}

static struct cell number_cell(const struct event_args *args, const struct field *field,
                               char *scratch)
{
    uint64_t value = shown_value(args->event, field);
    const struct thread *thread;
    const struct file *file;

    switch (field->type) {
    case FIELD_ENUM:
        return cell_string(name_of(field->names, value));
    case FIELD_TOKEN:
        return cell_id(value);
    case FIELD_DEVICE:
        return device_cell(args->model, (uint32_t)value, scratch);
    case FIELD_THREAD:
        thread = value ? model_find_thread(args->model, (uint32_t)value) : NULL;
        return cell_id(thread ? thread->tid : 0);
    case FIELD_FILE:
        file = value ? model_find_file(args->model, value) : NULL;
        return cell_string(file ? file->path : NULL);
    default:
        return cell_observed(field->type == FIELD_SIGNED ? CELL_SIGNED : CELL_UNSIGNED,
                             number_is_observed(args->event, field), value);
    }
}

static struct cell field_cell(const struct event_args *args, const struct field *field,
                              char *scratch)
{
    if (field->type == FIELD_STRING) {
        const char *text = (const char *)args->event + field->offset;

        if (!*text)
            return cell_null();
        return (struct cell){CELL_TEXT, (uint32_t)strnlen(text, field->size), .data = text};
    }
    if (!field_is_blob(field))
        return number_cell(args, field, scratch);

    const struct blob *blob = field_blob(args->event, field);

    if (!blob->size)
        return cell_null();
    return (struct cell){field->type == FIELD_BYTES ? CELL_HEX : CELL_TEXT, blob->size,
                         .data = blob->data};
}

/* The block layer's tokens only join events, which `ios` shows better. */
static bool is_hidden(const struct event *event, const struct field *field)
{
    return event_kinds[event->kind].layer == LAYER_BLOCK &&
           (field->type == FIELD_TOKEN ||
            (event->kind == EVENT_BLOCK_QUEUE && IS_FIELD(field, block.cgroup)));
}

void event_args_write_json(struct json *json, const char *key, const void *data)
{
    const struct event_args *args = data;
    char scratch[2 * MAX_DIGITS];

    json_begin_object(json, key);
    for (const struct field *field = &event_kinds[args->event->kind].fields[args->first];
         field->name; field++) {
        if (field->type == FIELD_FLAGS) {
            json_flags(json, field->name, field->names, shown_value(args->event, field));
        } else if (!is_hidden(args->event, field)) {
            struct cell cell = field_cell(args, field, scratch);

            json_write_cell(json, field->name, NULL, &cell);
        }
    }
    json_end_object(json);
}

void write_flag_names(struct writer *out, const struct names *names, uint64_t bits)
{
    while (bits) {
        write_literal(out, name_of(names, (unsigned)__builtin_ctzll(bits)));
        bits &= bits - 1;
        if (bits)
            write_char(out, ',');
    }
}

static void write_value(struct writer *out, const struct field *field, const struct cell *cell)
{
    if (field->type == FIELD_FLAGS)
        write_flag_names(out, field->names, cell->number);
    else if (cell->type == CELL_TEXT)
        write_escaped(out, cell->data, cell->size, ESCAPE_TERMINAL);
    else if (cell->type == CELL_HEX)
        write_hex(out, cell->data, cell->size);
    else if (cell->type == CELL_SIGNED)
        write_signed(out, (int64_t)cell->number);
    else
        write_unsigned(out, cell->number);
}

/* What text adds to a bare number: a thread's, a signal's or an error's name. */
static void write_gloss(struct writer *out, const struct event_args *args,
                        const struct field *field)
{
    uint64_t value =
        field_is_blob(field) || field->type == FIELD_STRING ? 0 : field_get(args->event, field);
    const struct thread *thread;
    const char *signal;

    if (field->type == FIELD_THREAD && (thread = model_find_thread(args->model, (uint32_t)value)))
        print(out, "(%s)", thread->comm);
    else if (field->type == FIELD_SIGNED && (int64_t)value < 0 && !strcmp(field->name, "result"))
        print(out, "(%s)", error_name((int64_t)value).text);
    else if (field->size == 1 && !strcmp(field->name, "signal") &&
             (signal = sigabbrev_np((int)value)))
        print(out, "(SIG%s)", signal);
}

/* Text leaves out a zero that stands for nothing, or for the usual. */
static bool says_nothing(const struct event *event, const struct field *field)
{
    bool zero_is_usual = field->type == FIELD_FLAGS || field->type == FIELD_FILE ||
                         field->names == &io_content_names || field->names == &wait_hint_names ||
                         field->names == &call_api_names || field->names == &io_priority_names ||
                         (event->kind == EVENT_CALL_ENTER && IS_FIELD(field, call.late_ns));

    return zero_is_usual && !shown_value(event, field);
}

void event_args_write_text(struct writer *out, const void *data)
{
    const struct event_args *args = data;
    char scratch[2 * MAX_DIGITS];

    for (const struct field *field = &event_kinds[args->event->kind].fields[args->first];
         field->name; field++) {
        if (is_hidden(args->event, field) || says_nothing(args->event, field))
            continue;

        struct cell cell = field_cell(args, field, scratch);

        if (args->event->kind == EVENT_SWITCH && field->type == FIELD_THREAD &&
            !args->event->sched.next)
            write_literal(out, "next=idle ");
        if (cell.type == CELL_NULL)
            continue;
        write_literal(out, field->name);
        write_char(out, '=');
        if (args->event->kind == EVENT_PAGE_FAULT && IS_FIELD(field, memory.address))
            print(out, "%#" PRIx64, cell.number);
        else
            write_value(out, field, &cell);
        write_gloss(out, args, field);
        write_char(out, ' ');
    }
}
