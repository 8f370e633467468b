#include "store/format/description.h"

#include "store/format/columns.h"
#include "store/format/rules.h"

enum property_type {
    PROPERTY_STRING,
    PROPERTY_NUMBER,
    PROPERTY_BOOLEAN,
};

struct property {
    const char *name;
    enum property_type type;
    size_t offset;
    size_t size;
};

// clang-format off
#define PROPERTY(member, type) \
    {#member, PROPERTY_##type, offsetof(struct trace_info, member), \
     sizeof(((struct trace_info *)0)->member)}
// clang-format on

static const struct property properties[] = {
    PROPERTY(host, STRING),
    PROPERTY(kernel, STRING),
    PROPERTY(started_ns, NUMBER),
    PROPERTY(layers, NUMBER),
    PROPERTY(actions, NUMBER),
    PROPERTY(cpus, NUMBER),
    PROPERTY(devices_chosen, BOOLEAN),
    PROPERTY(tasks_chosen, BOOLEAN),
    PROPERTY(links_inferred, BOOLEAN),
    PROPERTY(from_ns, NUMBER),
    PROPERTY(to_ns, NUMBER),
};

static void put_number(struct stored_column *out, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];

    column_append(out, bytes, (size_t)(varint_put(bytes, number) - bytes));
}

static void put_text(struct stored_column *out, const void *text, size_t size)
{
    put_number(out, size);
    column_append(out, text, size);
}

static void put_properties(struct stored_column *out, const struct trace_info *info)
{
    put_number(out, ARRAY_SIZE(properties));
    for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
        const struct property *property = &properties[i];
        const char *value = (const char *)info + property->offset;
        bool is_string = property->type == PROPERTY_STRING;

        put_text(out, property->name, strlen(property->name));
        put_text(out, value, is_string ? strnlen(value, property->size) : property->size);
    }
}

static void describe_own_kind(struct stored_kind *stored, enum event_kind id)
{
    struct own_kind kind = {id, event_kinds[id].fields};

    while (kind.fields[kind.field_count].name)
        kind.field_count++;
    memset(stored, 0, sizeof(*stored));
    stored->known = (uint8_t)id;
    stored->field_count = (uint8_t)kind.field_count;
    stored->recall = own_row_rule(kind, kind_rules[id].recall);
    stored->keep = own_row_rule(kind, kind_rules[id].keep);
    for (unsigned i = 0; i < kind.field_count; i++)
        stored->fields[i] = (struct stored_field){own_field_rule(kind, i), &kind.fields[i]};
}

static void put_kind(struct stored_column *out, enum event_kind id)
{
    struct stored_kind kind;

    describe_own_kind(&kind, id);
    put_text(out, event_kinds[id].name, strlen(event_kinds[id].name));
    column_append(out, &kind.recall, sizeof(kind.recall));
    column_append(out, &kind.keep, sizeof(kind.keep));
    put_number(out, kind.field_count);
    for (const struct stored_field *field = kind.fields; field->known; field++) {
        put_text(out, field->known->name, strlen(field->known->name));
        column_append(out, &field->rule, sizeof(field->rule));
    }
}

struct frame *description_frame(const struct trace_info *info)
{
    struct stored_column bytes = {0};
    struct packer *packer = packer_new();

    put_properties(&bytes, info);
    put_number(&bytes, EVENT_KIND_COUNT);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        put_kind(&bytes, kind);
    packer_add(packer, bytes.start, column_size(&bytes), HOLDS_TEXT);

    struct frame *frame = packer_finish(packer, (struct frame_header){.type = FRAME_DESCRIPTION});

    packer_free(packer);
    column_free(&bytes);
    return frame;
}

static bool is_named(struct cursor text, const char *name)
{
    return cursor_left(&text) == strlen(name) && memcmp(text.next, name, strlen(name)) == 0;
}

static void set_property(struct trace_info *info, const struct property *property,
                         struct cursor value)
{
    char *member = (char *)info + property->offset;
    size_t room = property->size - (property->type == PROPERTY_STRING);

    if (property->type == PROPERTY_BOOLEAN)
        *(bool *)member = cursor_byte(&value) != 0;
    else
        memcpy(member, value.next, MIN(cursor_left(&value), room));
}

static void parse_properties(struct trace_info *info, struct cursor *bytes)
{
    for (uint64_t left = cursor_varint(bytes); left && !bytes->overrun; left--) {
        struct cursor name = cursor_text(bytes);
        struct cursor value = cursor_text(bytes);

        for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
            if (is_named(name, properties[i].name))
                set_property(info, &properties[i], value);
        }
    }
}

static void parse_bytes(struct cursor *bytes, void *destination, size_t size)
{
    struct cursor taken = cursor_take(bytes, size);

    memcpy(destination, taken.next, cursor_left(&taken));
}

/* Tries the index that this release would have given it before searching. */
static uint8_t find_kind(struct cursor name, unsigned index)
{
    for (unsigned i = 0; i < EVENT_KIND_COUNT; i++) {
        unsigned kind = (index + i) % EVENT_KIND_COUNT;

        if (is_named(name, event_kinds[kind].name))
            return (uint8_t)kind;
    }
    return EVENT_NONE;
}

/* A text is never taken for a number, nor a number for a text. */
static const struct field *find_field(const struct kind *kind, struct cursor name, bool is_text)
{
    for (const struct field *field = kind->fields; field->name; field++) {
        if (is_named(name, field->name) && is_text == (field->type >= FIELD_STRING))
            return field;
    }
    return NULL;
}

static bool field_rule_is_valid(const struct field_rule *rule)
{
    return rule->predictor < PREDICTOR_COUNT && rule->coding < CODING_COUNT && rule->shift < 64 &&
           (rule->coding != CODING_TEXT || rule->predictor == PREDICT_PREVIOUS) &&
           rule->slot < ROW_SLOTS && rule->thread_slot < ROW_SLOTS &&
           rule->object_slot < ROW_SLOTS && rule->operands[0] < FORMAT_MAX_FIELDS &&
           rule->operands[1] < FORMAT_MAX_FIELDS;
}

static bool row_rule_is_valid(struct row_rule rule)
{
    return rule.table < OBJECT_TABLES && rule.key < FORMAT_MAX_FIELDS;
}

static bool parse_kind(struct stored_kind *kind, unsigned index, struct cursor *bytes)
{
    kind->known = find_kind(cursor_text(bytes), index);
    parse_bytes(bytes, &kind->recall, sizeof(kind->recall));
    parse_bytes(bytes, &kind->keep, sizeof(kind->keep));
    kind->field_count = cursor_byte(bytes);
    if (kind->field_count > FORMAT_MAX_FIELDS)
        return false;
    for (unsigned i = 0; i < kind->field_count; i++) {
        struct stored_field *field = &kind->fields[i];
        struct cursor name = cursor_text(bytes);

        parse_bytes(bytes, &field->rule, sizeof(field->rule));
        if (!field_rule_is_valid(&field->rule))
            return false;
        field->known =
            find_field(&event_kinds[kind->known], name, field->rule.coding == CODING_TEXT);
    }
    return row_rule_is_valid(kind->recall) && row_rule_is_valid(kind->keep);
}

bool description_parse(struct description *description, struct cursor bytes)
{
    parse_properties(&description->info, &bytes);

    uint64_t kind_count = cursor_varint(&bytes);

    if (kind_count > FORMAT_MAX_KINDS)
        return false;
    description->kind_count = (unsigned)kind_count;
    for (unsigned i = 0; i < kind_count; i++) {
        if (!parse_kind(&description->kinds[i], i, &bytes))
            return false;
    }
    return !bytes.overrun;
}

bool stored_kind_is_own(const struct stored_kind *kind)
{
    struct stored_kind own;

    describe_own_kind(&own, kind->known);
    return kind->field_count == own.field_count &&
           memcmp(&kind->recall, &own.recall, sizeof(own.recall)) == 0 &&
           memcmp(&kind->keep, &own.keep, sizeof(own.keep)) == 0 &&
           memcmp(kind->fields, own.fields, sizeof(own.fields)) == 0;
}
