#include "store/format/decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "event/describe.h"
#include "event/schema.h"
#include "store/format/rules.h"

struct kind_state {
    struct stored_kind stored;
    uint8_t route; /* the kind whose compiled decoder fits, or EVENT_NONE */
    bool present;  /* in this chunk */
    uint8_t order[FORMAT_MAX_FIELDS];
    uint64_t values[FORMAT_MAX_FIELDS]; /* of the latest event, without a compiled decoder */
    uint64_t previous[FORMAT_MAX_FIELDS];
    struct cursor columns[COLUMN_FIRST_FIELD + FORMAT_MAX_FIELDS];
};

struct shape {
    struct kind_state *state; /* NULL while the number stands for none */
    uint64_t changes;
};

/* What every event needs. The loop works on a copy, which can stay in registers. */
struct decode_position {
    uint64_t time_ns;
    uint16_t cpu;
};

struct decoder {
    struct field_predictor predictor;
    struct event batch[DECODER_BATCH_EVENTS];
    struct decode_position position;
    struct shape shapes[SHAPE_COUNT];
    struct cursor new_shapes;
    const uint8_t *event_shapes;
    const uint8_t *low_times;
    uint32_t events_done;
    struct frame_header header;
    bool broken;
    unsigned kind_count;
    struct kind_state kinds[];
};

/*
 * One event on its way out of the columns. Where `own` has fields, the rules are constants and the
 * compiler makes straight-line code of what follows. Otherwise they are looked up in `state`.
 */
struct event_decoder {
    struct own_kind own;
    struct decoder *decoder;
    struct kind_state *state;
    uint64_t changes;
    struct event *event;
    uint64_t *thread_row;
    uint64_t *values;
};

static void prepare_kind(struct kind_state *state, const struct stored_kind *stored)
{
    unsigned turn = 0;

    state->stored = *stored;
    state->route = stored_kind_is_own(stored) ? stored->known : EVENT_NONE;
    for (unsigned predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
        for (uint8_t i = 0; i < stored->field_count; i++) {
            if (stored->fields[i].rule.predictor == predictor)
                state->order[turn++] = i;
        }
    }
}

struct decoder *decoder_new(const struct description *description)
{
    struct decoder *decoder =
        xcalloc(1, sizeof(*decoder) + description->kind_count * sizeof(struct kind_state));

    decoder->kind_count = description->kind_count;
    for (unsigned i = 0; i < description->kind_count; i++)
        prepare_kind(&decoder->kinds[i], &description->kinds[i]);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder);
}

static unsigned column_count(const struct kind_state *state)
{
    return COLUMN_FIRST_FIELD + state->stored.field_count;
}

/* NULL if the next byte names no kind. */
static struct kind_state *read_kind(struct decoder *decoder, struct cursor *bytes)
{
    uint8_t index = cursor_byte(bytes);

    return index < decoder->kind_count && !bytes->overrun ? &decoder->kinds[index] : NULL;
}

static bool skip_directory(struct decoder *decoder, struct cursor *payload, uint64_t kind_count)
{
    while (kind_count--) {
        const struct kind_state *state = read_kind(decoder, payload);

        if (!state)
            return false;
        for (unsigned i = 0; i < column_count(state); i++)
            cursor_varint(payload);
    }
    return true;
}

static void start_kind(struct kind_state *state, struct cursor *directory, struct cursor *payload)
{
    state->present = true;
    memset(state->previous, 0, sizeof(state->previous));
    for (unsigned i = 0; i < column_count(state); i++)
        state->columns[i] = cursor_take(payload, cursor_varint(directory));
}

void decoder_start(struct decoder *decoder, const struct frame_header *header,
                   struct cursor payload)
{
    uint64_t new_shape_bytes = cursor_varint(&payload);
    uint64_t kind_count = cursor_varint(&payload);
    struct cursor directory = payload;

    predictor_start(&decoder->predictor, header->first_ns);
    memset(decoder->shapes, 0, sizeof(decoder->shapes));
    for (unsigned i = 0; i < decoder->kind_count; i++)
        decoder->kinds[i].present = false;
    decoder->header = *header;
    decoder->position = (struct decode_position){.time_ns = header->first_ns};
    decoder->events_done = 0;
    decoder->broken =
        kind_count > decoder->kind_count || !skip_directory(decoder, &payload, kind_count);
    if (decoder->broken)
        return;
    decoder->new_shapes = cursor_take(&payload, new_shape_bytes);
    decoder->event_shapes = cursor_take(&payload, header->event_count).next;
    decoder->low_times = cursor_take(&payload, header->event_count).next;
    while (kind_count--)
        start_kind(read_kind(decoder, &directory), &directory, &payload);
    decoder->broken = payload.overrun;
}

static ALWAYS_INLINE struct stored_field field_at(const struct event_decoder *coder, unsigned index)
{
    if (!coder->own.fields)
        return coder->state->stored.fields[index];
    return (struct stored_field){own_field_rule(coder->own, index), &coder->own.fields[index]};
}

static ALWAYS_INLINE uint64_t *object_row(const struct event_decoder *coder, struct row_rule own,
                                          struct row_rule stored)
{
    struct row_rule rule = coder->own.fields ? own_row_rule(coder->own, own) : stored;

    return predictor_object(&coder->decoder->predictor, rule.table, coder->values[rule.key]);
}

static ALWAYS_INLINE uint64_t get_known(const uint8_t **column, struct field_predictor *predictor)
{
    uint8_t place = *(*column)++;

    if (LIKELY(place != DICTIONARY_MISS))
        return predictor->dictionary[place];

    uint64_t value = varint_get(column);

    predictor->dictionary[dictionary_place(value)] = value;
    return value;
}

/* The value of a field whose prediction was wrong. */
static ALWAYS_INLINE uint64_t get_number(const struct event_decoder *coder, struct field_rule rule,
                                         unsigned index, uint64_t predicted)
{
    const uint8_t **column = &coder->state->columns[COLUMN_FIRST_FIELD + index].next;

    if (rule.coding == CODING_DICTIONARY)
        return get_known(column, &coder->decoder->predictor);

    uint64_t code = varint_get(column);

    if (rule.coding == CODING_PLAIN)
        return code;
    if (rule.coding == CODING_NOISY)
        return predicted + unzigzag(code << 8 | *coder->state->columns[COLUMN_NOISE].next++);
    if (LIKELY(code))
        return predicted + (unzigzag(code) << rule.shift);
    code = varint_get(column);
    return code ? predicted + unzigzag(code) : 0;
}

static void get_text(struct decoder *decoder, struct cursor *column, const struct field *known,
                     struct event *event)
{
    struct cursor text = cursor_text(column);
    size_t size = cursor_left(&text);

    decoder->broken |= column->overrun;
    if (!known)
        return;

    void *member = (char *)event + known->offset;

    if (field_is_blob(known))
        *(struct blob *)member = (struct blob){(const char *)text.next, (uint32_t)size};
    else
        memcpy(member, text.next, MIN(size, known->size));
}

static ALWAYS_INLINE struct prediction predict(const struct event_decoder *coder,
                                               struct field_rule rule, unsigned index)
{
    uint64_t first = coder->values[rule.operands[0]], second = coder->values[rule.operands[1]];

    switch (rule.predictor) {
    case PREDICT_THREAD:
        return (struct prediction){&coder->thread_row[rule.slot]};
    case PREDICT_OBJECT:
        return (struct prediction){
            object_row(coder, kind_rules[coder->own.id].recall, coder->state->stored.recall) +
            rule.slot};
    case PREDICT_EXTENT:
        return predictor_extent(&coder->decoder->predictor, first, second, coder->thread_row,
                                rule.slot);
    case PREDICT_ELAPSED:
        return (struct prediction){&coder->event->time_ns, -coder->thread_row[SLOT_TIME] - first};
    default:
        return (struct prediction){&coder->state->previous[index]};
    }
}

static ALWAYS_INLINE void get_field(const struct event_decoder *coder, unsigned index)
{
    struct stored_field field = field_at(coder, index);
    struct field_rule rule = field.rule;
    bool changed = coder->changes >> (FIRST_FIELD_BIT + index) & 1;

    if (rule.coding == CODING_TEXT) {
        if (changed)
            get_text(coder->decoder, &coder->state->columns[COLUMN_FIRST_FIELD + index],
                     field.known, coder->event);
        return;
    }

    struct prediction prediction = predict(coder, rule, index);
    uint64_t value = *prediction.base + prediction.distance;

    if (changed) {
        value = get_number(coder, rule, index, value);
        if (rule.predictor == PREDICT_PREVIOUS || rule.predictor == PREDICT_EXTENT)
            *prediction.base = value - prediction.distance;
    }
    coder->values[index] = value;
    if (field.known)
        field_set(coder->event, field.known, value);
}

static ALWAYS_INLINE void keep_field(const struct event_decoder *coder, unsigned index)
{
    struct field_rule rule = field_at(coder, index).rule;

    if (rule.thread_slot)
        coder->thread_row[rule.thread_slot] = coder->values[index];
    if (rule.object_slot)
        object_row(coder, kind_rules[coder->own.id].keep,
                   coder->state->stored.keep)[rule.object_slot] = coder->values[index];
}

static ALWAYS_INLINE void get_own_fields(struct event_decoder coder, struct own_kind kind)
{
    uint64_t values[MAX_FIELDS] = {0};
    uint64_t order = own_coding_order(kind);

    coder.own = kind;
    coder.values = values;
    coder.event->kind = (uint8_t)kind.id;
    UNROLLED
    for (unsigned turn = 0; turn < kind.field_count; turn++)
        get_field(&coder, order >> 4 * turn & 0xf);
    UNROLLED
    for (unsigned i = 0; i < kind.field_count; i++)
        keep_field(&coder, i);
}

/* For a kind that another release stored differently. */
static ALWAYS_INLINE void get_foreign_fields(struct event_decoder coder)
{
    const struct stored_kind *stored = &coder.state->stored;

    coder.values = coder.state->values;
    coder.event->kind = stored->known;
    for (unsigned turn = 0; turn < stored->field_count; turn++)
        get_field(&coder, coder.state->order[turn]);
    for (unsigned i = 0; i < stored->field_count; i++)
        keep_field(&coder, i);
}

static ALWAYS_INLINE void get_any_fields(struct decoder *decoder, struct shape shape,
                                         struct event *event)
{
    const struct event_decoder coder = {
        {0},           decoder, shape.state,
        shape.changes, event,   predictor_thread(&decoder->predictor, event->thread),
    };

    switch (shape.state->route) {
#define KIND(id, name, layer, action, role, ...) \
    case EVENT_##id: {                           \
        OWN_KIND(kind, id, __VA_ARGS__);         \
        get_own_fields(coder, kind);             \
        break;                                   \
    }
#include "event/kinds.def"
    default:
        get_foreign_fields(coder);
    }
    coder.thread_row[SLOT_TIME] = event->time_ns;
}

static ALWAYS_INLINE uint32_t get_thread(struct field_predictor *predictor, struct shape shape,
                                         uint16_t cpu)
{
    uint32_t *running = &predictor->running[cpu % CPU_ROWS];

    if (shape.changes & CHANGED_THREAD)
        *running = (uint32_t)get_known(&shape.state->columns[COLUMN_THREAD].next, predictor);
    return shape.changes & THREADLESS ? 0 : *running;
}

static struct shape get_new_shape(struct decoder *decoder)
{
    uint8_t number = cursor_byte(&decoder->new_shapes);
    struct kind_state *state = read_kind(decoder, &decoder->new_shapes);
    uint64_t changes = cursor_varint(&decoder->new_shapes);

    if (!state || !state->present || decoder->new_shapes.overrun)
        return (struct shape){0};
    return decoder->shapes[number] = (struct shape){state, changes};
}

/* False if the chunk breaks the format. */
static ALWAYS_INLINE bool get_event(struct decoder *decoder, struct decode_position *position,
                                    size_t index, struct event *event)
{
    uint8_t number = decoder->event_shapes[index];
    struct shape shape =
        LIKELY(number != SHAPE_NEW) ? decoder->shapes[number] : get_new_shape(decoder);

    if (UNLIKELY(!shape.state))
        return false;

    struct cursor *columns = shape.state->columns;
    uint64_t step_ns = varint_get(&columns[COLUMN_TIME].next) << 8 | decoder->low_times[index];

    if (UNLIKELY(step_ns > decoder->header.last_ns - position->time_ns))
        return false;
    position->time_ns += step_ns;
    if (shape.changes & CHANGED_CPU)
        position->cpu = (uint16_t)varint_get(&columns[COLUMN_CPU].next);
    memset(event, 0, sizeof(*event));
    event->time_ns = position->time_ns;
    event->cpu = position->cpu;
    event->thread = get_thread(&decoder->predictor, shape, position->cpu);
    get_any_fields(decoder, shape, event);
    return true;
}

static bool has_overrun(const struct decoder *decoder)
{
    for (unsigned kind = 0; kind < decoder->kind_count; kind++) {
        const struct kind_state *state = &decoder->kinds[kind];

        for (unsigned i = 0; state->present && i < column_count(state); i++) {
            if (state->columns[i].next > state->columns[i].end)
                return true;
        }
    }
    return false;
}

/* Returns how many events it put in the batch. */
static size_t get_batch(struct decoder *decoder)
{
    size_t end = MIN(decoder->events_done + DECODER_BATCH_EVENTS, decoder->header.event_count);
    struct decode_position position = decoder->position;
    struct event *event = decoder->batch;
    size_t index = decoder->events_done;

    for (; index < end && get_event(decoder, &position, index, event); index++)
        event += event->kind != EVENT_NONE;
    decoder->broken |= index < end || has_overrun(decoder);
    if (decoder->broken)
        return 0;
    decoder->position = position;
    decoder->events_done = (uint32_t)end;
    return (size_t)(event - decoder->batch);
}

struct event_batch decoder_next(struct decoder *decoder)
{
    size_t count = 0;

    while (!count && !decoder->broken && decoder_events_left(decoder))
        count = get_batch(decoder);
    return (struct event_batch){decoder->batch, count};
}

uint32_t decoder_events_left(const struct decoder *decoder)
{
    return decoder->header.event_count - decoder->events_done;
}
