#include "event/schema.h"

#include "event/describe.h"

const struct kind event_kinds[EVENT_KIND_COUNT] = {
    [EVENT_NONE] = {"none", NULL, LAYER_TRACE, ROLE_LINK},
#define KIND(id, name, layer, action, role, ...) \
    [EVENT_##id] = {name, action, LAYER_##layer, ROLE_##role, {__VA_ARGS__}},
#include "event/kinds.def"
};

bool kind_is_chosen(enum event_kind kind, uint32_t layers, uint32_t actions)
{
    const struct kind *described = &event_kinds[kind];

    if (described->layer != LAYER_TRACE && !(layers & LAYER_BIT(described->layer)))
        return false;
    if (kind == EVENT_BLOCK_MEMBERS)
        return actions & ACTION_BIT('D');
    if (kind == EVENT_BLOCK_ANCESTORS || kind == EVENT_BLOCK_ORIGIN)
        return actions & ACTION_BIT('Q');
    return !described->action || (actions & ACTION_BIT(described->action[0]));
}
