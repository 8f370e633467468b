#include "store/decoder.h"

#include <stdlib.h>

#include "base/units.h"

enum {
    BATCH_EVENTS = 256, /* stays in the first-level cache */
    EVENT_WORDS = sizeof(struct event) / sizeof(uint64_t),
};

struct field_state {
    uint64_t value; /* the latest */
    uint64_t change_bit;
    struct cursor column;
    struct field_rule rule;
    const struct field *known;

    /* Where a number goes in the event. Without a mask it goes nowhere. */
    uint64_t mask;
    uint8_t word;
    uint8_t first_bit;
};

/* A value that is kept in a row for later events. */
struct keeping {
    uint8_t field;
    uint8_t slot;
};

struct keepings {
    unsigned count;
    struct keeping items[FORMAT_MAX_FIELDS];
};

union event_words {
    struct event event;
    uint64_t words[EVENT_WORDS];
};

struct kind_state {
    union event_words latest; /* has no texts; an event starts as a copy of it */
    uint8_t known;
    uint8_t field_count;
    uint8_t mask_bytes;
    bool present; /* in this chunk */
    struct row_rule recall;
    struct row_rule keep;
    uint64_t previous_bits; /* the change bits of numbers with PREDICT_PREVIOUS */
    uint64_t text_bits;
    struct cursor columns[COLUMN_FIRST_FIELD];

    /* The other fields, by predictor: those of predictor P end at ends[P]. */
    uint8_t ends[PREDICTOR_COUNT];
    struct field_state *predicted[FORMAT_MAX_FIELDS];

    struct keepings to_thread;
    struct keepings to_object;
    struct field_state fields[FORMAT_MAX_FIELDS];
};

struct decoder {
    struct history history;
    struct event batch[BATCH_EVENTS];
    struct cursor order;
    struct cursor low_times;
    uint64_t time_ns;
    uint64_t last_ns;
    uint16_t cpu;
    bool broken;
    uint32_t events_left;
    unsigned kind_count;
    struct kind_state kinds[];
};

static void prepare_field(struct kind_state *kind, const struct stored_field *stored, uint8_t index)
{
    struct field_state *field = &kind->fields[index];
    const struct field *known = stored->known;

    field->rule = stored->rule;
    field->known = known;
    field->change_bit = 1ULL << (FIRST_FIELD_BIT + index);
    if (stored->rule.coding == CODING_TEXT) {
        kind->text_bits |= field->change_bit;
        return;
    }
    if (stored->rule.predictor == PREDICT_PREVIOUS)
        kind->previous_bits |= field->change_bit;
    if (stored->rule.thread_slot)
        kind->to_thread.items[kind->to_thread.count++] =
            (struct keeping){index, stored->rule.thread_slot};
    if (stored->rule.object_slot)
        kind->to_object.items[kind->to_object.count++] =
            (struct keeping){index, stored->rule.object_slot};
    if (known) {
        field->word = known->offset / sizeof(uint64_t);
        field->first_bit = known->offset % sizeof(uint64_t) * 8;
        field->mask = UINT64_MAX >> (64 - 8 * known->size) << field->first_bit;
    }
}

static void prepare_kind(struct kind_state *kind, const struct stored_kind *stored)
{
    uint8_t count = 0;

    kind->known = stored->known;
    kind->field_count = stored->field_count;
    kind->mask_bytes = (uint8_t)change_mask_bytes(stored->field_count);
    kind->recall = stored->recall;
    kind->keep = stored->keep;
    for (uint8_t i = 0; i < stored->field_count; i++)
        prepare_field(kind, &stored->fields[i], i);
    for (unsigned predictor = PREDICT_THREAD; predictor < PREDICTOR_COUNT; predictor++) {
        for (unsigned i = 0; i < stored->field_count; i++) {
            if (stored->fields[i].rule.predictor == predictor)
                kind->predicted[count++] = &kind->fields[i];
        }
        kind->ends[predictor] = count;
    }
}

struct decoder *decoder_new(const struct description *description)
{
    struct decoder *decoder =
        calloc(1, sizeof(*decoder) + description->kind_count * sizeof(struct kind_state));

    if (!decoder)
        return NULL;
    decoder->kind_count = description->kind_count;
    for (unsigned i = 0; i < description->kind_count; i++)
        prepare_kind(&decoder->kinds[i], &description->kinds[i]);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder);
}

/* Reads the directory's next kind. NULL if there is no such kind. */
static struct kind_state *listed_kind(struct decoder *decoder, struct cursor *directory)
{
    uint8_t index = cursor_byte(directory);

    return index < decoder->kind_count && !directory->overrun ? &decoder->kinds[index] : NULL;
}

static bool skip_directory(struct decoder *decoder, struct cursor *payload, uint64_t kind_count)
{
    while (kind_count--) {
        const struct kind_state *kind = listed_kind(decoder, payload);

        if (!kind)
            return false;
        for (int i = 0; i < COLUMN_FIRST_FIELD + kind->field_count; i++)
            cursor_varint(payload);
    }
    return true;
}

static void start_kind(struct kind_state *kind, struct cursor *directory, struct cursor *payload)
{
    kind->present = true;
    kind->latest = (union event_words){0};
    for (unsigned i = 0; i < COLUMN_FIRST_FIELD; i++)
        kind->columns[i] = cursor_take(payload, cursor_varint(directory));
    for (unsigned i = 0; i < kind->field_count; i++) {
        kind->fields[i].column = cursor_take(payload, cursor_varint(directory));
        kind->fields[i].value = 0;
    }
}

void decoder_start(struct decoder *decoder, const struct frame_header *header,
                   struct cursor payload)
{
    uint64_t kind_count = cursor_varint(&payload);
    struct cursor directory = payload;

    history_start(&decoder->history, header->first_ns);
    for (unsigned i = 0; i < decoder->kind_count; i++)
        decoder->kinds[i].present = false;
    decoder->time_ns = header->first_ns;
    decoder->last_ns = header->last_ns;
    decoder->cpu = 0;
    decoder->events_left = header->event_count;
    decoder->broken =
        kind_count > decoder->kind_count || !skip_directory(decoder, &payload, kind_count);
    if (decoder->broken)
        return;
    decoder->order = cursor_take(&payload, header->event_count);
    decoder->low_times = cursor_take(&payload, header->event_count);
    while (kind_count--)
        start_kind(listed_kind(decoder, &directory), &directory, &payload);
    decoder->broken = payload.overrun;
}

static ALWAYS_INLINE uint64_t get_known(struct cursor *column, struct history *history)
{
    uint8_t place = cursor_byte(column);

    if (LIKELY(place != DICTIONARY_MISS))
        return history->dictionary[place];

    uint64_t value = cursor_varint(column);

    history->dictionary[dictionary_place(value)] = value;
    return value;
}

/* The value of a field whose prediction was wrong. */
static ALWAYS_INLINE uint64_t get_number(struct decoder *decoder, struct kind_state *kind,
                                         struct field_state *field, uint64_t predicted)
{
    struct cursor *column = &field->column;
    uint64_t value;

    if (field->rule.coding == CODING_DICTIONARY) {
        value = get_known(column, &decoder->history);
    } else {
        value = cursor_varint(column);
        if (field->rule.coding == CODING_NOISY)
            value = predicted + unzigzag(value << 8 | cursor_byte(&kind->columns[COLUMN_NOISE]));
        else if (field->rule.coding == CODING_DELTA && value)
            value = predicted + (unzigzag(value) << field->rule.shift);
        else if (field->rule.coding == CODING_DELTA)
            value = predicted + unzigzag(cursor_varint(column));
    }
    decoder->broken |= column->overrun;
    return value;
}

static ALWAYS_INLINE void set_number(struct kind_state *kind, struct field_state *field,
                                     uint64_t value)
{
    uint64_t *word = &kind->latest.words[field->word];

    field->value = value;
    *word = (*word & ~field->mask) | (value << field->first_bit & field->mask);
}

static ALWAYS_INLINE void settle(struct decoder *decoder, struct kind_state *kind,
                                 struct field_state *field, uint64_t changes, uint64_t value)
{
    if (changes & field->change_bit)
        value = get_number(decoder, kind, field, value);
    if (value != field->value)
        set_number(kind, field, value);
}

static ALWAYS_INLINE struct field_state *lowest_field(struct kind_state *kind, uint64_t bits)
{
    return &kind->fields[__builtin_ctzll(bits) - FIRST_FIELD_BIT];
}

static ALWAYS_INLINE uint64_t *object_row(struct decoder *decoder, const struct kind_state *kind,
                                          struct row_rule rule)
{
    return history_object(&decoder->history, rule.table, kind->fields[rule.key].value);
}

static void get_derived(struct decoder *decoder, struct kind_state *kind, struct field_state *field,
                        uint64_t changes, const uint64_t *thread_row)
{
    uint64_t first = kind->fields[field->rule.operands[0]].value;
    uint64_t second = kind->fields[field->rule.operands[1]].value;

    if (field->rule.predictor == PREDICT_ELAPSED) {
        settle(decoder, kind, field, changes, decoder->time_ns - thread_row[SLOT_TIME] - first);
    } else {
        uint64_t *base = history_extent(&decoder->history, first, second);

        settle(decoder, kind, field, changes, *base + second / SECTOR_BYTES);
        *base = field->value - second / SECTOR_BYTES;
    }
}

static ALWAYS_INLINE void get_numbers(struct decoder *decoder, struct kind_state *kind,
                                      uint64_t changes, const uint64_t *thread_row)
{
    unsigned i = 0;

    for (uint64_t bits = changes & kind->previous_bits; bits; bits &= bits - 1) {
        struct field_state *field = lowest_field(kind, bits);

        set_number(kind, field, get_number(decoder, kind, field, field->value));
    }
    for (unsigned end = kind->ends[PREDICT_THREAD]; i < end; i++)
        settle(decoder, kind, kind->predicted[i], changes,
               thread_row[kind->predicted[i]->rule.slot]);

    const uint64_t *recalled = object_row(decoder, kind, kind->recall);

    for (unsigned end = kind->ends[PREDICT_OBJECT]; i < end; i++)
        settle(decoder, kind, kind->predicted[i], changes, recalled[kind->predicted[i]->rule.slot]);
    for (; i < kind->ends[PREDICTOR_COUNT - 1]; i++)
        get_derived(decoder, kind, kind->predicted[i], changes, thread_row);
}

static ALWAYS_INLINE void keep(const struct kind_state *kind, const struct keepings *keepings,
                               uint64_t *row)
{
    for (unsigned i = 0; i < keepings->count; i++)
        row[keepings->items[i].slot] = kind->fields[keepings->items[i].field].value;
}

static void get_text(struct decoder *decoder, struct field_state *field, struct event *event)
{
    struct cursor text = cursor_text(&field->column);
    size_t size = cursor_left(&text);

    decoder->broken |= field->column.overrun;
    if (!field->known)
        return;

    void *member = (char *)event + field->known->offset;

    if (field_is_blob(field->known))
        *(struct blob *)member = (struct blob){(const char *)text.next, (uint32_t)size};
    else
        memcpy(member, text.next, MIN(size, field->known->size));
}

static ALWAYS_INLINE uint64_t get_changes(struct kind_state *kind)
{
    struct cursor *column = &kind->columns[COLUMN_CHANGES];
    uint64_t changes = cursor_byte(column);

    for (unsigned i = 1; i < kind->mask_bytes; i++)
        changes |= (uint64_t)cursor_byte(column) << 8 * i;
    return changes;
}

static ALWAYS_INLINE uint32_t get_cpu_and_thread(struct decoder *decoder, struct kind_state *kind,
                                                 uint64_t changes)
{
    if (changes & CHANGED_CPU)
        decoder->cpu = (uint16_t)cursor_varint(&kind->columns[COLUMN_CPU]);

    uint32_t *running = &decoder->history.running[decoder->cpu % CPU_ROWS];

    if (!(changes & CHANGED_THREAD))
        return *running;

    uint32_t thread = (uint32_t)get_known(&kind->columns[COLUMN_THREAD], &decoder->history);

    if (thread)
        *running = thread;
    return thread;
}

static ALWAYS_INLINE bool has_overrun(const struct cursor *columns)
{
    return columns[COLUMN_CHANGES].overrun | columns[COLUMN_TIME].overrun |
           columns[COLUMN_CPU].overrun | columns[COLUMN_THREAD].overrun |
           columns[COLUMN_NOISE].overrun;
}

/* False if the chunk breaks the format. */
static ALWAYS_INLINE bool get_event(struct decoder *decoder, struct event *event)
{
    uint8_t index = *decoder->order.next++;

    if (UNLIKELY(index >= decoder->kind_count || !decoder->kinds[index].present))
        return false;

    struct kind_state *kind = &decoder->kinds[index];
    uint64_t step_ns = cursor_varint(&kind->columns[COLUMN_TIME]) << 8 | *decoder->low_times.next++;

    if (UNLIKELY(step_ns > decoder->last_ns - decoder->time_ns))
        return false;
    decoder->time_ns += step_ns;

    uint64_t changes = get_changes(kind);
    uint32_t thread = get_cpu_and_thread(decoder, kind, changes);
    uint64_t *thread_row = history_thread(&decoder->history, thread);

    get_numbers(decoder, kind, changes, thread_row);
    thread_row[SLOT_TIME] = decoder->time_ns;
    keep(kind, &kind->to_thread, thread_row);
    keep(kind, &kind->to_object, object_row(decoder, kind, kind->keep));

    *event = kind->latest.event;
    event->time_ns = decoder->time_ns;
    event->thread = thread;
    event->kind = kind->known;
    event->cpu = decoder->cpu;
    for (uint64_t bits = changes & kind->text_bits; bits; bits &= bits - 1)
        get_text(decoder, lowest_field(kind, bits), event);
    return !decoder->broken && !has_overrun(kind->columns);
}

struct event_batch decoder_next(struct decoder *decoder)
{
    struct event *event = decoder->batch;

    while (decoder->events_left && !decoder->broken && event < decoder->batch + BATCH_EVENTS) {
        if (LIKELY(get_event(decoder, event))) {
            event += event->kind != EVENT_NONE;
            decoder->events_left--;
        } else {
            decoder->broken = true;
        }
    }
    return (struct event_batch){decoder->batch, (size_t)(event - decoder->batch)};
}

uint32_t decoder_abandoned(const struct decoder *decoder)
{
    return decoder->events_left;
}
