#include "capture/drain/translate.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "capture/drain/title.h"
#include "event/describe.h"
#include "event/schema.h"

/* To bound memory, an address gets a new token if twice this many others came since its last use.
 */
enum {
    TOKENS_PER_GENERATION = 1 << 17
};

void translator_free(struct translator *translator)
{
    map_free(&translator->tokens);
    map_free(&translator->old_tokens);
    map_free_with_values(&translator->symbols);
}

static uint64_t token_of(struct translator *translator, uint64_t address)
{
    uint64_t token = (uintptr_t)map_get(&translator->tokens, address);

    if (token)
        return token;
    token = (uintptr_t)map_get(&translator->old_tokens, address);
    if (!token)
        token = ++translator->last_token;
    if (translator->tokens.count >= TOKENS_PER_GENERATION) {
        map_free(&translator->old_tokens);
        translator->old_tokens = translator->tokens;
        translator->tokens = (struct map){0};
        memset(translator->recent, 0, sizeof(translator->recent));
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the table's values are never dereferenced
    map_put(&translator->tokens, address, (void *)(uintptr_t)token);
    return token;
}

static const char *symbol_at(struct translator *translator, uint64_t address)
{
    char *known = map_get(&translator->symbols, address);

    if (known)
        return known;

    const char *name = translator->name_symbol(translator->context, address);

    known = xstrdup(name ? name : "?");
    map_put(&translator->symbols, address, known);
    return known;
}

static void name_frames(struct translator *translator, struct blob *blob)
{
    size_t length = 0;

    for (size_t offset = 0; offset + sizeof(uint64_t) <= blob->size; offset += sizeof(uint64_t)) {
        uint64_t address;

        memcpy(&address, blob->data + offset, sizeof(address));

        const char *name = symbol_at(translator, address);
        size_t size = strlen(name);

        if (length + size + 1 > sizeof(translator->text))
            break;
        if (length)
            translator->text[length++] = ';';
        memcpy(translator->text + length, name, size);
        length += size;
    }
    *blob = (struct blob){translator->text, (uint32_t)length};
}

static void attach_tail(struct translator *translator, struct event *event, const char *tail)
{
    const struct field *field = event_kinds[event->kind].fields;
    size_t room = event->tail_slots * sizeof(*event);

    event->tail_slots = 0;
    while (field->name && !field_is_blob(field))
        field++;
    if (!field->name)
        return;

    struct blob *blob = (struct blob *)field_blob(event, field);
    size_t start = MIN((uintptr_t)blob->data, room);

    *blob = (struct blob){tail + start, (uint32_t)MIN(blob->size, room - start)};
    if (field->type == FIELD_SYMBOLS)
        name_frames(translator, blob);
    if (event->kind == EVENT_TITLE)
        *blob = title_role(*blob);
}

static ALWAYS_INLINE void replace_address(struct translator *translator, uint64_t *value)
{
    struct recent_token *recent =
        &translator->recent[*value * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_TOKEN_BITS)];

    if (UNLIKELY(recent->address != *value))
        *recent = (struct recent_token){*value, token_of(translator, *value)};
    *value = recent->token;
}

/* The fields are constants, so only the tokens' lines remain of the loop. */
static ALWAYS_INLINE void replace_addresses(struct translator *translator, struct event *event,
                                            const struct field *fields, size_t count)
{
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        uint64_t *value = (uint64_t *)((char *)event + fields[i].offset);

        if (fields[i].type == FIELD_TOKEN && *value)
            replace_address(translator, value);
    }
}

void translate(struct translator *translator, struct event *events, size_t count, const char *tail)
{
    const uint64_t start_ns = translator->start_ns;

    for (struct event *event = events; event < events + count; event++) {
        event->time_ns -= start_ns;
        switch (event->kind) {
#define KIND(id, name, layer, action, role, ...)                          \
    case EVENT_##id: {                                                    \
        static const struct field fields[] = {__VA_ARGS__};               \
        replace_addresses(translator, event, fields, ARRAY_SIZE(fields)); \
        break;                                                            \
    }
#include "event/kinds.def"
        }
    }
    if (count && events[count - 1].tail_slots)
        attach_tail(translator, &events[count - 1], tail);
}
