#include "store/format/encoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"
#include "event/describe.h"
#include "event/schema.h"
#include "store/format/bytes.h"
#include "store/format/columns.h"
#include "store/format/rules.h"

#define OVERDUE_NS (500 * NS_PER_MS)

enum {
    CHUNK_MAX_EVENTS = 256 << 10,
    /* Room is made for this many events of a kind at once, so that no single write checks. */
    RESERVED_EVENTS = 256,
    NUMBER_MAX_BYTES = 1 + VARINT_MAX_BYTES,
    COLUMN_COUNT = COLUMN_FIRST_FIELD + MAX_FIELDS,
};

_Static_assert(EVENT_KIND_COUNT <= (int)FORMAT_MAX_KINDS, "a kind is stored in a byte");

struct kind_columns {
    int room;              /* events that are sure to fit */
    unsigned column_count; /* zero until the kind appears in the chunk */
    size_t counted_bytes;
    uint64_t previous[MAX_FIELDS];

    /* These outlive a chunk. */
    struct stored_column columns[COLUMN_COUNT];
    uint8_t *shapes; /* the number of the shape with each mask, or SHAPE_NEW */
};

/* What every event needs. The loop works on a copy, which can stay in registers. */
struct encode_position {
    size_t count;
    uint64_t time_ns;
    uint16_t cpu;
    uint32_t running;
    uint64_t *running_row;
};

struct encoder {
    struct field_predictor predictor;
    struct encode_position position;
    struct kind_columns kinds[EVENT_KIND_COUNT];
    uint8_t shapes[CHUNK_MAX_EVENTS];
    uint8_t low_times[CHUNK_MAX_EVENTS]; /* the lowest byte of each event's step in time */
    struct stored_column new_shapes;
    uint8_t *numbered[SHAPE_COUNT]; /* the entries of the kinds' `shapes` that are set */
    unsigned shape_count;
    struct stored_column directory;
    uint64_t first_ns;
    size_t counted_bytes; /* as of each kind's last reservation */
    size_t chunk_bytes;
    uint64_t begun_ns; /* on the monotonic clock */
    struct packer *packer;
};

/* One event on its way into the columns. */
struct event_encoder {
    struct own_kind kind;
    struct field_predictor *predictor;
    struct kind_columns *state;
    const struct event *event;
    uint64_t time_ns;
    uint64_t *thread_row;
};

static ALWAYS_INLINE void put_byte(struct stored_column *column, uint8_t byte)
{
    uint8_t *next = column->next;

    *next = byte;
    column->next = next + 1;
}

static ALWAYS_INLINE void put_varint(struct stored_column *column, uint64_t value)
{
    column->next = varint_put(column->next, value);
}

/* The difference is never zero, which leaves that code free for escapes. */
static ALWAYS_INLINE void put_delta(struct stored_column *column, uint64_t value,
                                    uint64_t predicted, unsigned shift)
{
    uint64_t difference = value - predicted;

    if (UNLIKELY(!value || difference & ((1ULL << shift) - 1))) {
        put_byte(column, 0);
        put_varint(column, value ? zigzag(difference) : 0);
    } else {
        put_varint(column, zigzag((uint64_t)((int64_t)difference >> shift)));
    }
}

static ALWAYS_INLINE void put_known(struct stored_column *column, struct field_predictor *predictor,
                                    uint64_t value)
{
    unsigned place = dictionary_place(value);

    if (LIKELY(predictor->dictionary[place] == value)) {
        put_byte(column, (uint8_t)place);
    } else {
        predictor->dictionary[place] = value;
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

static bool put_text(struct stored_column *column, struct blob text)
{
    if (!text.size)
        return false;
    put_varint(column, text.size);
    column->next = mempcpy(column->next, text.data, text.size);
    return true;
}

static ALWAYS_INLINE uint64_t value_at(const struct event_encoder *coder, unsigned index)
{
    const struct field *field = &coder->kind.fields[index];

    return field->type < FIELD_STRING ? field_get(coder->event, field) : 0;
}

static ALWAYS_INLINE uint64_t *object_row(const struct event_encoder *coder, struct row_rule rule)
{
    return predictor_object(coder->predictor, rule.table,
                            value_at(coder, own_row_rule(coder->kind, rule).key));
}

/* Also brings the predictor up to date with the true value. */
static ALWAYS_INLINE uint64_t predict(const struct event_encoder *coder, struct field_rule rule,
                                      unsigned index, const uint64_t *recalled, uint64_t value)
{
    if (rule.predictor == PREDICT_THREAD)
        return coder->thread_row[rule.slot];
    if (rule.predictor == PREDICT_OBJECT)
        return recalled[rule.slot];
    if (rule.predictor == PREDICT_ELAPSED)
        return coder->time_ns - coder->thread_row[SLOT_TIME] - value_at(coder, rule.operands[0]);

    struct prediction prediction = {&coder->state->previous[index]};

    if (rule.predictor == PREDICT_EXTENT)
        prediction =
            predictor_extent(coder->predictor, value_at(coder, rule.operands[0]),
                             value_at(coder, rule.operands[1]), coder->thread_row, rule.slot);

    uint64_t predicted = *prediction.base + prediction.distance;

    if (UNLIKELY(predicted != value))
        *prediction.base = value - prediction.distance;
    return predicted;
}

/* Returns whether the column got anything. */
static ALWAYS_INLINE bool put_field(const struct event_encoder *coder, unsigned index,
                                    const uint64_t *recalled)
{
    const struct field *field = &coder->kind.fields[index];
    struct field_rule rule = own_field_rule(coder->kind, index);
    struct stored_column *column = &coder->state->columns[COLUMN_FIRST_FIELD + index];

    if (rule.coding == CODING_TEXT)
        return put_text(column, field_text(coder->event, field));

    uint64_t value = value_at(coder, index);
    uint64_t predicted = predict(coder, rule, index, recalled, value);

    if (LIKELY(value == predicted))
        return false;
    if (rule.coding == CODING_PLAIN) {
        put_varint(column, value);
    } else if (rule.coding == CODING_DICTIONARY) {
        put_known(column, coder->predictor, value);
    } else if (rule.coding == CODING_NOISY) {
        put_byte(&coder->state->columns[COLUMN_NOISE], (uint8_t)zigzag(value - predicted));
        put_varint(column, zigzag(value - predicted) >> 8);
    } else {
        put_delta(column, value, predicted, rule.shift);
    }
    return true;
}

static ALWAYS_INLINE uint64_t put_fields(const struct event_encoder *coder, uint64_t changes)
{
    const uint64_t *recalled = object_row(coder, kind_rules[coder->kind.id].recall);
    uint64_t order = own_coding_order(coder->kind);

    UNROLLED
    for (unsigned turn = 0; turn < coder->kind.field_count; turn++) {
        unsigned index = order >> 4 * turn & 0xf;

        if (put_field(coder, index, recalled))
            changes |= 1ULL << (FIRST_FIELD_BIT + index);
    }
    return changes;
}

static ALWAYS_INLINE void keep_fields(const struct event_encoder *coder)
{
    uint64_t *kept = object_row(coder, kind_rules[coder->kind.id].keep);

    coder->thread_row[SLOT_TIME] = coder->time_ns;
    UNROLLED
    for (unsigned i = 0; i < coder->kind.field_count; i++) {
        struct field_rule rule = own_field_rule(coder->kind, i);

        if (rule.thread_slot)
            coder->thread_row[rule.thread_slot] = value_at(coder, i);
        if (rule.object_slot)
            kept[rule.object_slot] = value_at(coder, i);
    }
}

static ALWAYS_INLINE void put_time(struct encoder *encoder, struct encode_position *position,
                                   struct event_encoder *coder)
{
    struct stored_column *column = &coder->state->columns[COLUMN_TIME];
    uint64_t step_ns = coder->event->time_ns - position->time_ns;

    if (LIKELY(step_ns >> 8 < 0x80)) {
        put_byte(column, (uint8_t)(step_ns >> 8));
    } else {
        /* The format cannot step back. */
        step_ns = coder->event->time_ns < position->time_ns ? 0 : step_ns;
        put_varint(column, step_ns >> 8);
    }
    encoder->low_times[position->count] = (uint8_t)step_ns;
    coder->time_ns = position->time_ns += step_ns;
}

static ALWAYS_INLINE void set_running(struct encode_position *position,
                                      struct field_predictor *predictor, uint32_t thread)
{
    position->running = thread;
    position->running_row = predictor_thread(predictor, thread);
}

static ALWAYS_INLINE uint64_t put_cpu_and_thread(struct encode_position *position,
                                                 struct event_encoder *coder)
{
    struct field_predictor *predictor = coder->predictor;
    uint64_t changes = 0;

    if (UNLIKELY(coder->event->cpu != position->cpu)) {
        position->cpu = coder->event->cpu;
        set_running(position, predictor, predictor->running[position->cpu % CPU_ROWS]);
        put_varint(&coder->state->columns[COLUMN_CPU], position->cpu);
        changes = CHANGED_CPU;
    }

    uint32_t thread = coder->event->thread;

    if (UNLIKELY(thread != position->running)) {
        if (!thread) {
            coder->thread_row = predictor_thread(predictor, 0);
            return changes | THREADLESS;
        }
        predictor->running[position->cpu % CPU_ROWS] = thread;
        set_running(position, predictor, thread);
        put_known(&coder->state->columns[COLUMN_THREAD], predictor, thread);
        changes |= CHANGED_THREAD;
    }
    coder->thread_row = position->running_row;
    return changes;
}

static void forget_shapes(struct encoder *encoder)
{
    for (; encoder->shape_count; encoder->shape_count--)
        *encoder->numbered[encoder->shape_count] = SHAPE_NEW;
}

static void put_new_shape(struct encoder *encoder, enum event_kind kind, uint64_t changes)
{
    uint8_t *entry = &encoder->kinds[kind].shapes[changes];

    column_reserve(&encoder->new_shapes, 2 + VARINT_MAX_BYTES);
    if (encoder->shape_count == SHAPE_COUNT - 1)
        forget_shapes(encoder);
    *entry = (uint8_t)++encoder->shape_count;
    encoder->numbered[*entry] = entry;
    put_byte(&encoder->new_shapes, *entry);
    put_byte(&encoder->new_shapes, (uint8_t)kind);
    put_varint(&encoder->new_shapes, changes);
}

/* Returns false, having written nothing, when the kind needs room. */
static ALWAYS_INLINE bool put_event(struct encoder *encoder, struct encode_position *position,
                                    const struct event *event, struct own_kind kind)
{
    struct event_encoder coder = {kind, &encoder->predictor, &encoder->kinds[kind.id], event};

    if (UNLIKELY(--coder.state->room < 0))
        return false;
    put_time(encoder, position, &coder);

    uint64_t changes = put_fields(&coder, put_cpu_and_thread(position, &coder));
    uint8_t shape = coder.state->shapes[changes];

    keep_fields(&coder);
    encoder->shapes[position->count++] = shape;
    if (UNLIKELY(shape == SHAPE_NEW))
        put_new_shape(encoder, kind.id, changes);
    return true;
}

/* Holds put_event() once for each kind, reduced by the compiler to straight-line code. */
static ALWAYS_INLINE bool put_any_event(struct encoder *encoder, struct encode_position *position,
                                        const struct event *event)
{
    switch (event->kind) {
#define KIND(id, name, layer, action, role, ...)          \
    case EVENT_##id: {                                    \
        OWN_KIND(kind, id, __VA_ARGS__);                  \
        return put_event(encoder, position, event, kind); \
    }
#include "event/kinds.def"
    default:
        return true;
    }
}

/* Returns the first event that needs room, or `end`. */
static const struct event *put_events(struct encoder *encoder, const struct event *event,
                                      const struct event *end)
{
    struct encode_position position = encoder->position;

    while (event != end && LIKELY(put_any_event(encoder, &position, event)))
        event++;
    encoder->position = position;
    return event;
}

static bool chunk_is_full(const struct encoder *encoder)
{
    size_t bytes = encoder->counted_bytes + 2 * encoder->position.count;

    return bytes + column_size(&encoder->new_shapes) >= encoder->chunk_bytes;
}

/* A kind with a text of any length gets room for one event at a time. */
static void make_room(struct encoder *encoder, const struct event *event)
{
    struct kind_columns *state = &encoder->kinds[event->kind];
    const struct field *field = event_kinds[event->kind].fields;
    size_t text_bytes = 0, bytes = 0;

    state->room = RESERVED_EVENTS;
    for (state->column_count = COLUMN_FIRST_FIELD; field->name; field++, state->column_count++) {
        if (field->type == FIELD_STRING) {
            text_bytes += (size_t)field->size * RESERVED_EVENTS;
        } else if (field_is_blob(field)) {
            text_bytes += field_text(event, field).size;
            state->room = 1;
        }
    }
    for (unsigned i = 0; i < state->column_count; i++) {
        column_reserve(&state->columns[i], text_bytes + (size_t)state->room * NUMBER_MAX_BYTES);
        bytes += column_size(&state->columns[i]);
    }
    encoder->counted_bytes += bytes - state->counted_bytes;
    state->counted_bytes = bytes;
    if (!state->shapes)
        state->shapes =
            xcalloc(1, 1U << (FIRST_FIELD_BIT + state->column_count - COLUMN_FIRST_FIELD));
}

struct encoder *encoder_new(size_t chunk_bytes)
{
    struct encoder *encoder = xcalloc(1, sizeof(*encoder));

    encoder->chunk_bytes = MIN(chunk_bytes, CHUNK_DEFAULT_BYTES);
    encoder->packer = packer_new();
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        for (unsigned i = 0; i < COLUMN_COUNT; i++)
            column_free(&encoder->kinds[kind].columns[i]);
        free(encoder->kinds[kind].shapes);
    }
    column_free(&encoder->new_shapes);
    column_free(&encoder->directory);
    packer_free(encoder->packer);
    free(encoder);
}

static void start_chunk(struct encoder *encoder, uint64_t time_ns)
{
    encoder->first_ns = MAX(time_ns, encoder->position.time_ns);
    encoder->position = (struct encode_position){.time_ns = encoder->first_ns};
    encoder->begun_ns = clock_ns(CLOCK_MONOTONIC);
    predictor_start(&encoder->predictor, encoder->first_ns);
    set_running(&encoder->position, &encoder->predictor, 0);
}

void encoder_add(struct encoder *encoder, struct event_batch *batch)
{
    if (!batch->count)
        return;

    const struct event *event = batch->events;
    const struct event *end = event + MIN(batch->count, CHUNK_MAX_EVENTS - encoder->position.count);

    if (encoder_is_empty(encoder))
        start_chunk(encoder, event->time_ns);
    while ((event = put_events(encoder, event, end)) != end && !chunk_is_full(encoder))
        make_room(encoder, event);
    batch->count -= (size_t)(event - batch->events);
    batch->events = event;
}

bool encoder_is_empty(const struct encoder *encoder)
{
    return encoder->position.count == 0;
}

bool encoder_is_overdue(const struct encoder *encoder)
{
    return !encoder_is_empty(encoder) &&
           clock_ns(CLOCK_MONOTONIC) - encoder->begun_ns >= OVERDUE_NS;
}

static void list_columns(struct encoder *encoder)
{
    struct stored_column *directory = &encoder->directory;
    unsigned present = 0;

    column_reserve(directory, EVENT_KIND_COUNT * (1 + COLUMN_COUNT) * VARINT_MAX_BYTES);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        present += encoder->kinds[kind].column_count > 0;
    put_varint(directory, column_size(&encoder->new_shapes));
    put_varint(directory, present);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const struct kind_columns *state = &encoder->kinds[kind];

        if (state->column_count)
            put_byte(directory, (uint8_t)kind);
        for (unsigned i = 0; i < state->column_count; i++)
            put_varint(directory, column_size(&state->columns[i]));
    }
}

/* Free a buffer that was mostly empty, or every column would keep its peak size. */
static void pack_column(struct encoder *encoder, struct stored_column *column,
                        enum column_content content)
{
    size_t capacity = (size_t)(column->end - column->start);

    packer_add(encoder->packer, column->start, column_size(column), content);
    if (capacity > 32 * KIB && column_size(column) < capacity / 4)
        column_free(column);
    column->next = column->start;
}

static void pack_kind(struct encoder *encoder, enum event_kind kind)
{
    struct kind_columns *state = &encoder->kinds[kind];

    for (unsigned i = 0; i < COLUMN_FIRST_FIELD; i++)
        pack_column(encoder, &state->columns[i], i == COLUMN_NOISE ? HOLDS_NOISE : HOLDS_NUMBERS);
    for (unsigned i = 0; event_kinds[kind].fields[i].name; i++)
        pack_column(encoder, &state->columns[COLUMN_FIRST_FIELD + i],
                    event_kinds[kind].fields[i].type >= FIELD_STRING ? HOLDS_TEXT : HOLDS_NUMBERS);
    memset(state, 0, offsetof(struct kind_columns, columns));
}

struct frame *encoder_take_chunk(struct encoder *encoder)
{
    struct frame_header header = {
        .type = FRAME_CHUNK,
        .event_count = (uint32_t)encoder->position.count,
        .first_ns = encoder->first_ns,
        .last_ns = encoder->position.time_ns,
    };

    list_columns(encoder);
    pack_column(encoder, &encoder->directory, HOLDS_NUMBERS);
    pack_column(encoder, &encoder->new_shapes, HOLDS_NUMBERS);
    packer_add(encoder->packer, encoder->shapes, header.event_count, HOLDS_SHAPES);
    packer_add(encoder->packer, encoder->low_times, header.event_count, HOLDS_NOISE);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        pack_kind(encoder, kind);
    forget_shapes(encoder);
    encoder->position.count = 0;
    encoder->counted_bytes = 0;
    return packer_finish(encoder->packer, header);
}
