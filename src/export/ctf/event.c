#include "export/ctf/event.h"

#include "base/units.h"
#include "export/ctf/metadata.h"
#include "export/ids.h"

struct ctf_encoder {
    struct ctf_buffer *buffer;
    const struct model *model;
    const struct event *event;
};

static void put(struct ctf_buffer *buffer, const void *data, size_t size)
{
    vec_reserve(&buffer->bytes, buffer->bytes.count + size);
    if (size) {
        memcpy(buffer->bytes.items + buffer->bytes.count, data, size);
        buffer->bytes.count += size;
    }
}

/* These two leave the terminator out. */
static void put_name(struct ctf_buffer *buffer, const char *name)
{
    if (name)
        put(buffer, name, strlen(name));
}

static void put_text(struct ctf_buffer *buffer, const char *text, size_t most)
{
    if (text)
        put(buffer, text, strnlen(text, most));
}

static uint64_t rwbs_of(const struct block_event *block)
{
    enum {
        WRITE = 1 << 0,
        DISCARD = 1 << 1,
        READ = 1 << 2,
        READAHEAD = 1 << 3,
        SYNC = 1 << 5,
        META = 1 << 6,
        SECURE = 1 << 7,
        FLUSH = 1 << 8,
        FUA = 1 << 9,
        PREFLUSH = 1 << 10,
    };
    static const uint16_t ops[OP_COUNT] = {
        [OP_READ] = READ,         [OP_WRITE] = WRITE, [OP_WRITE_SAME] = WRITE,
        [OP_DISCARD] = DISCARD,   [OP_FLUSH] = FLUSH, [OP_SECURE_ERASE] = DISCARD | SECURE,
        [OP_ZONE_APPEND] = WRITE,
    };
    unsigned op = block->flags & BLOCK_EMPTY ? OP_WRITE : block->op;

    return (op < OP_COUNT ? ops[op] : 0) | (block->flags & BLOCK_READAHEAD ? READAHEAD : 0) |
           (block->flags & BLOCK_SYNC ? SYNC : 0) | (block->flags & BLOCK_META ? META : 0) |
           (block->flags & BLOCK_FUA ? FUA : 0) | (block->flags & BLOCK_PREFLUSH ? PREFLUSH : 0);
}

/* As the sched_switch tracepoint reports it. */
static uint64_t task_state_of(uint64_t state)
{
    static const uint8_t bits[] = {[RUN_ASLEEP] = 0x1,
                                   [RUN_UNINTERRUPTIBLE] = 0x2,
                                   [RUN_STOPPED] = 0x4,
                                   [RUN_DEAD] = 0x10,
                                   [RUN_IDLE] = 0x80};

    return state < ARRAY_SIZE(bits) ? bits[state] : 0;
}

static const struct thread *thread_in(const struct ctf_encoder *encoder, const struct field *field)
{
    return model_find_thread(encoder->model, (uint32_t)field_get(encoder->event, field));
}

/*
 * Trace Compass pairs an issue with a completion by sector, and expects what the kernel gives: a
 * flush is issued at 0 and completes at -1, and a passthrough command has no sectors.
 */
static uint64_t number_of(const struct ctf_encoder *encoder, const struct ctf_field *field)
{
    uint64_t value = field_get(encoder->event, &field->from);

    switch (field->conversion) {
    case CTF_PID:
        return exported_pid(thread_in(encoder, &field->from));
    case CTF_FIRST_SECTOR:
        return value == NO_SECTOR && encoder->event->kind != EVENT_BLOCK_COMPLETE ? 0 : value;
    case CTF_SECTORS:
        return encoder->event->block.op == OP_PASSTHROUGH ? 0 : value / SECTOR_BYTES;
    case CTF_RWBS:
        return rwbs_of(&encoder->event->block);
    case CTF_TASK_STATE:
        return task_state_of(value);
    default:
        if (field->from.type != FIELD_THREAD || !value)
            return value;
        /* An unnamed thread must not get tid 0, which viewers take for the idle task. */
        return thread_in(encoder, &field->from) ? exported_tid(thread_in(encoder, &field->from))
                                                : FIRST_INVENTED_ID - 1;
    }
}

static void put_flags(struct ctf_buffer *buffer, const struct names *names, uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        put_name(buffer, name_of(names, (unsigned)__builtin_ctzll(bits)));
        if (bits & (bits - 1))
            put(buffer, ",", 1);
    }
}

static const char *name_in(const struct ctf_encoder *encoder, const struct field *field)
{
    uint64_t value = field_get(encoder->event, field);
    const struct thread *thread;
    const struct device *device;
    const struct file *file;

    switch (field->type) {
    case FIELD_THREAD:
        thread = thread_in(encoder, field);
        if (!value && encoder->event->kind == EVENT_SWITCH)
            return "swapper";
        return thread ? thread->comm : NULL;
    case FIELD_DEVICE:
        device = model_find_device(encoder->model, (uint32_t)value);
        return device ? device->name : NULL;
    case FIELD_FILE:
        file = model_find_file(encoder->model, value);
        return file ? file->path : NULL;
    default:
        return name_of(field->names, value);
    }
}

static void put_string(const struct ctf_encoder *encoder, const struct field *field)
{
    const struct event *event = encoder->event;
    struct ctf_buffer *buffer = encoder->buffer;

    if (field_is_blob(field))
        put_text(buffer, field_blob(event, field)->data, field_blob(event, field)->size);
    else if (field->type == FIELD_STRING)
        put_text(buffer, (const char *)event + field->offset, field->size);
    else if (field->type == FIELD_FLAGS)
        put_flags(buffer, field->names, field_get(event, field));
    else
        put_name(buffer, name_in(encoder, field));
    put(buffer, "", 1);
}

static void put_fields(const struct ctf_encoder *encoder, const struct ctf_field *field)
{
    for (; field->from.name; field++) {
        enum ctf_type type = ctf_field_type(field);

        if (type == CTF_STRING) {
            put_string(encoder, &field->from);
        } else if (type == CTF_SEQUENCE) {
            const struct blob *blob = field_blob(encoder->event, &field->from);

            put(encoder->buffer, &blob->size, sizeof(blob->size));
            put(encoder->buffer, blob->data, blob->size);
        } else {
            put(encoder->buffer, &(uint64_t){number_of(encoder, field)}, ctf_field_size(field));
        }
    }
}

void ctf_event_append(struct ctf_buffer *buffer, const struct model *model,
                      const struct ctf_class *class, const struct event *event)
{
    struct ctf_encoder encoder = {buffer, model, event};
    struct ctf_event_header header = {class->id, event->time_ns};

    put(buffer, &header, sizeof(header));
    put_fields(&encoder, ctf_context);
    put_fields(&encoder, class->fields);
}
