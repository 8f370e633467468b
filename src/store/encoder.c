#include "store/encoder.h"

#include <stdlib.h>

#include "base/units.h"
#include "event/describe.h"
#include "store/bytes.h"
#include "store/columns.h"
#include "store/rules.h"

#define OVERDUE_NS (500 * NS_PER_MS)

enum {
    /* Room is made for this many events of a kind at once, so that no single write checks. */
    RESERVED_EVENTS = 128,
    NUMBER_MAX_BYTES = 1 + VARINT_MAX_BYTES,
    COLUMN_COUNT = COLUMN_FIRST_FIELD + MAX_FIELDS,
};

_Static_assert(EVENT_KIND_COUNT <= (int)FORMAT_MAX_KINDS && MAX_FIELDS <= (int)FORMAT_MAX_FIELDS,
               "the format has room for every kind and field");

struct kind_columns {
    unsigned room;         /* events that are sure to fit */
    unsigned column_count; /* zero until the kind appears in the chunk */
    size_t counted_bytes;
    uint64_t previous[MAX_FIELDS];
    struct column columns[COLUMN_COUNT];
};

struct encoder {
    struct history history;
    struct kind_columns kinds[EVENT_KIND_COUNT];
    struct column order;     /* each event's kind */
    struct column low_times; /* the lowest byte of each event's step in time */
    struct column directory;
    uint64_t first_ns;
    uint64_t last_ns;
    uint16_t cpu;
    bool out_of_memory;
    size_t counted_bytes; /* as of each kind's last reservation */
    size_t chunk_bytes;
    uint64_t begun_ns; /* on the monotonic clock */
    struct packer *packer;
};

/* One event on its way into the columns. All but the values is constant once inlined. */
struct coder {
    struct history *history;
    struct kind_columns *state;
    const struct event *event;
    enum event_kind kind;
    const struct field *fields;
    unsigned field_count;
    uint64_t time_ns;
    uint64_t *thread_row;
};

static ALWAYS_INLINE void put_byte(struct column *column, uint8_t byte)
{
    uint8_t *next = column->next;

    *next = byte;
    column->next = next + 1;
}

static ALWAYS_INLINE void put_varint(struct column *column, uint64_t value)
{
    column->next = varint_put(column->next, value);
}

static ALWAYS_INLINE void put_delta(struct column *column, uint64_t difference, unsigned shift)
{
    if (UNLIKELY(difference & ((1ULL << shift) - 1))) {
        put_byte(column, 0);
        put_varint(column, zigzag(difference));
    } else {
        put_varint(column, zigzag((uint64_t)((int64_t)difference >> shift)));
    }
}

static ALWAYS_INLINE void put_known(struct column *column, struct history *history, uint64_t value)
{
    unsigned place = dictionary_place(value);

    if (LIKELY(history->dictionary[place] == value)) {
        put_byte(column, (uint8_t)place);
    } else {
        history->dictionary[place] = value;
        put_byte(column, DICTIONARY_MISS);
        put_varint(column, value);
    }
}

static struct blob field_text(const struct event *event, const struct field *field)
{
    const char *string = (const char *)event + field->offset;

    if (!field_is_blob(field))
        return (struct blob){string, (uint32_t)strnlen(string, field->size)};

    const struct blob *blob = field_blob(event, field);

    return (struct blob){blob->data, MIN(blob->size, TEXT_MAX_BYTES)};
}

static bool put_text(struct column *column, struct blob text)
{
    if (!text.size)
        return false;
    put_varint(column, text.size);
    column->next = mempcpy(column->next, text.data, text.size);
    return true;
}

static ALWAYS_INLINE uint64_t value_at(const struct coder *coder, unsigned offset)
{
#pragma GCC unroll 64
    for (unsigned i = 0; i < coder->field_count; i++) {
        if (coder->fields[i].offset == offset)
            return field_get(coder->event, &coder->fields[i]);
    }
    return 0;
}

static ALWAYS_INLINE uint64_t *object_row(const struct coder *coder, struct row_rule rule)
{
    return history_object(coder->history, rule.table, value_at(coder, rule.key));
}

/* Also brings the predictor up to date with the true value. */
static ALWAYS_INLINE uint64_t predict(const struct coder *coder, struct field_rule rule,
                                      unsigned index, const uint64_t *recalled, uint64_t value)
{
    if (rule.predictor == PREDICT_THREAD)
        return coder->thread_row[rule.slot];
    if (rule.predictor == PREDICT_OBJECT)
        return recalled[rule.slot];
    if (rule.predictor == PREDICT_ELAPSED)
        return coder->time_ns - coder->thread_row[SLOT_TIME] - value_at(coder, rule.operands[0]);

    uint64_t *base = &coder->state->previous[index];
    uint64_t distance = 0;

    if (rule.predictor == PREDICT_EXTENT) {
        uint64_t offset = value_at(coder, rule.operands[1]);

        base = history_extent(coder->history, value_at(coder, rule.operands[0]), offset);
        distance = offset / SECTOR_BYTES;
    }

    uint64_t predicted = *base + distance;

    if (UNLIKELY(predicted != value))
        *base = value - distance;
    return predicted;
}

/* Returns whether the column got anything. */
static ALWAYS_INLINE bool put_field(const struct coder *coder, unsigned index,
                                    const uint64_t *recalled)
{
    const struct field *field = &coder->fields[index];
    struct field_rule rule = field_rule_of(coder->kind, field);
    struct column *column = &coder->state->columns[COLUMN_FIRST_FIELD + index];

    if (rule.coding == CODING_TEXT)
        return put_text(column, field_text(coder->event, field));

    uint64_t value = field_get(coder->event, field);
    uint64_t predicted = predict(coder, rule, index, recalled, value);

    if (LIKELY(value == predicted))
        return false;
    if (rule.coding == CODING_PLAIN) {
        put_varint(column, value);
    } else if (rule.coding == CODING_DICTIONARY) {
        put_known(column, coder->history, value);
    } else if (rule.coding == CODING_NOISY) {
        put_byte(&coder->state->columns[COLUMN_NOISE], (uint8_t)zigzag(value - predicted));
        put_varint(column, zigzag(value - predicted) >> 8);
    } else {
        put_delta(column, value - predicted, rule.shift);
    }
    return true;
}

static ALWAYS_INLINE uint64_t put_fields(const struct coder *coder, uint64_t changes)
{
    const uint64_t *recalled = object_row(coder, kind_rules[coder->kind].recall);

#pragma GCC unroll 8
    for (unsigned predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
#pragma GCC unroll 64
        for (unsigned i = 0; i < coder->field_count; i++) {
            if (field_rule_of(coder->kind, &coder->fields[i]).predictor == predictor &&
                put_field(coder, i, recalled))
                changes |= 1ULL << (FIRST_FIELD_BIT + i);
        }
    }
    return changes;
}

static ALWAYS_INLINE void keep_fields(const struct coder *coder)
{
    uint64_t *kept = object_row(coder, kind_rules[coder->kind].keep);

    coder->thread_row[SLOT_TIME] = coder->time_ns;
#pragma GCC unroll 64
    for (unsigned i = 0; i < coder->field_count; i++) {
        struct field_rule rule = field_rule_of(coder->kind, &coder->fields[i]);

        if (rule.thread_slot)
            coder->thread_row[rule.thread_slot] = field_get(coder->event, &coder->fields[i]);
        if (rule.object_slot)
            kept[rule.object_slot] = field_get(coder->event, &coder->fields[i]);
    }
}

static ALWAYS_INLINE uint64_t put_cpu_and_thread(struct encoder *encoder, struct column *columns,
                                                 const struct event *event)
{
    uint16_t cpu = event->cpu;
    uint32_t thread = event->thread;
    uint32_t *running = &encoder->history.running[cpu % CPU_ROWS];
    uint64_t changes = 0;

    if (UNLIKELY(cpu != encoder->cpu)) {
        encoder->cpu = cpu;
        put_varint(&columns[COLUMN_CPU], cpu);
        changes |= CHANGED_CPU;
    }
    if (UNLIKELY(thread != *running)) {
        if (thread)
            *running = thread;
        put_known(&columns[COLUMN_THREAD], &encoder->history, thread);
        changes |= CHANGED_THREAD;
    }
    return changes;
}

/* Returns false if the chunk is full, or memory is. */
static bool make_room(struct encoder *encoder, const struct event *event)
{
    struct kind_columns *state = &encoder->kinds[event->kind];
    const struct field *fields = event_kinds[event->kind].fields;
    size_t bytes = 0;
    unsigned room = RESERVED_EVENTS;
    unsigned count = 0;

    if (encoder->counted_bytes + 2 * column_size(&encoder->order) >= encoder->chunk_bytes)
        return false;
    for (; count < COLUMN_FIRST_FIELD || fields[count - COLUMN_FIRST_FIELD].name; count++) {
        size_t wanted = RESERVED_EVENTS * NUMBER_MAX_BYTES;

        if (count >= COLUMN_FIRST_FIELD &&
            fields[count - COLUMN_FIRST_FIELD].type >= FIELD_STRING) {
            wanted += field_text(event, &fields[count - COLUMN_FIRST_FIELD]).size;
            room = 1;
        }
        if (!column_reserve(&state->columns[count], wanted)) {
            encoder->out_of_memory = true;
            return false;
        }
        bytes += column_size(&state->columns[count]);
    }
    encoder->counted_bytes += bytes - state->counted_bytes;
    state->counted_bytes = bytes;
    state->column_count = count;
    state->room = room;
    return true;
}

static ALWAYS_INLINE bool put_event(struct encoder *encoder, const struct event *event,
                                    enum event_kind kind, const struct field *fields,
                                    unsigned field_count)
{
    struct kind_columns *state = &encoder->kinds[kind];

    if (UNLIKELY(!state->room))
        return false;
    state->room--;

    const struct coder coder = {
        .history = &encoder->history,
        .state = state,
        .event = event,
        .kind = kind,
        .fields = fields,
        .field_count = field_count,
        .time_ns = MAX(event->time_ns, encoder->last_ns), /* the format cannot step back */
        .thread_row = history_thread(&encoder->history, event->thread),
    };
    uint64_t step_ns = coder.time_ns - encoder->last_ns;

    encoder->last_ns = coder.time_ns;
    put_byte(&encoder->order, (uint8_t)kind);
    put_byte(&encoder->low_times, (uint8_t)step_ns);
    put_varint(&state->columns[COLUMN_TIME], step_ns >> 8);

    uint64_t changes = put_fields(&coder, put_cpu_and_thread(encoder, state->columns, event));
    uint8_t *mask = state->columns[COLUMN_CHANGES].next;

    memcpy(mask, &changes, sizeof(changes));
    state->columns[COLUMN_CHANGES].next = mask + change_mask_bytes(field_count);
    keep_fields(&coder);
    return true;
}

/* A copy of put_event() for each kind, which the compiler reduces to straight-line code. */
#define KIND(id, kind_name, layer, action, role, ...)                        \
    static bool put_##id(struct encoder *encoder, const struct event *event) \
    {                                                                        \
        static const struct field fields[] = {__VA_ARGS__};                  \
                                                                             \
        return put_event(encoder, event, EVENT_##id, fields,                 \
                         fields[0].name ? ARRAY_SIZE(fields) : 0);           \
    }
#include "event/kinds.def"

static bool put_nothing(struct encoder *encoder UNUSED, const struct event *event UNUSED)
{
    return true;
}

/* Each returns false, having done nothing, when its kind needs room. */
static bool (*const put_kind[])(struct encoder *, const struct event *) = {
    [EVENT_NONE] = put_nothing,
#define KIND(id, ...) [EVENT_##id] = put_##id,
#include "event/kinds.def"
};

struct encoder *encoder_new(size_t chunk_bytes)
{
    struct encoder *encoder = calloc(1, sizeof(*encoder));

    if (!encoder)
        return NULL;
    encoder->chunk_bytes = MIN(chunk_bytes, CHUNK_DEFAULT_BYTES);
    encoder->packer = packer_new();
    if (!encoder->packer) {
        free(encoder);
        return NULL;
    }
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        for (unsigned i = 0; i < COLUMN_COUNT; i++)
            column_free(&encoder->kinds[kind].columns[i]);
    }
    column_free(&encoder->order);
    column_free(&encoder->low_times);
    column_free(&encoder->directory);
    packer_free(encoder->packer);
    free(encoder);
}

bool encoder_add(struct encoder *encoder, struct event_batch *batch)
{
    if (!batch->count)
        return true;

    const struct event *event = batch->events;
    const struct event *end = event + batch->count;
    size_t most = MIN(batch->count, FRAME_MAX_EVENTS);

    if (!column_reserve(&encoder->order, most) || !column_reserve(&encoder->low_times, most))
        return false;
    if (encoder_is_empty(encoder)) {
        encoder->first_ns = encoder->last_ns = MAX(event->time_ns, encoder->last_ns);
        encoder->begun_ns = clock_ns(CLOCK_MONOTONIC);
        history_start(&encoder->history, encoder->first_ns);
    }
    while (event < end) {
        if (LIKELY(put_kind[event->kind](encoder, event)))
            event++;
        else if (!make_room(encoder, event))
            break;
    }
    *batch = (struct event_batch){event, (size_t)(end - event)};
    return !encoder->out_of_memory;
}

bool encoder_is_empty(const struct encoder *encoder)
{
    return column_size(&encoder->order) == 0;
}

bool encoder_is_overdue(const struct encoder *encoder)
{
    return !encoder_is_empty(encoder) &&
           clock_ns(CLOCK_MONOTONIC) - encoder->begun_ns >= OVERDUE_NS;
}

static bool list_columns(struct encoder *encoder)
{
    struct column *directory = &encoder->directory;
    unsigned present = 0;

    if (!column_reserve(directory, EVENT_KIND_COUNT * (1 + COLUMN_COUNT) * VARINT_MAX_BYTES))
        return false;
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        present += encoder->kinds[kind].column_count > 0;
    put_varint(directory, present);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const struct kind_columns *state = &encoder->kinds[kind];

        if (state->column_count)
            put_byte(directory, (uint8_t)kind);
        for (unsigned i = 0; i < state->column_count; i++)
            put_varint(directory, column_size(&state->columns[i]));
    }
    return true;
}

/* A buffer that was mostly idle is given back, or each would stay as large as it ever was. */
static void pack_column(struct encoder *encoder, struct column *column)
{
    size_t capacity = (size_t)(column->end - column->start);

    packer_add(encoder->packer, column);
    if (capacity > 32 * KIB && column_size(column) < capacity / 4)
        column_free(column);
    column->next = column->start;
}

struct frame *encoder_take_chunk(struct encoder *encoder)
{
    struct frame_header header = {
        .type = FRAME_CHUNK,
        .event_count = (uint32_t)column_size(&encoder->order),
        .first_ns = encoder->first_ns,
        .last_ns = encoder->last_ns,
    };

    if (!list_columns(encoder))
        return NULL;
    pack_column(encoder, &encoder->directory);
    pack_column(encoder, &encoder->order);
    pack_column(encoder, &encoder->low_times);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        struct kind_columns *state = &encoder->kinds[kind];

        for (unsigned i = 0; i < COLUMN_COUNT; i++)
            pack_column(encoder, &state->columns[i]);
        memset(state, 0, offsetof(struct kind_columns, columns));
    }
    encoder->cpu = 0;
    encoder->counted_bytes = 0;
    return packer_finish(encoder->packer, header);
}
