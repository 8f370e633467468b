#include "export/iotrail/reach.h"

#include "base/vec.h"

struct reach_node {
    bool reached;
    struct map successors; /* until it is reached */
};

static struct reach_node *node_for(struct reach *reach, uint64_t number)
{
    struct reach_node *node = map_get(&reach->nodes, number);

    if (!node) {
        node = xcalloc(1, sizeof(*node));
        map_put(&reach->nodes, number, node);
    }
    return node;
}

void reach_add_root(struct reach *reach, uint64_t node)
{
    VEC(struct reach_node *) due = {0};

    if (reach_has(reach, node))
        return;
    vec_push(&due, node_for(reach, node));
    while (due.count) {
        struct reach_node *next = due.items[--due.count];

        next->reached = true;
        map_for_each (entry, &next->successors)
            vec_push(&due, entry->value);
        map_free(&next->successors);
    }
    vec_free(&due);
}

void reach_add_edge(struct reach *reach, uint64_t from, uint64_t to)
{
    struct reach_node *node = node_for(reach, from);

    if (node->reached)
        reach_add_root(reach, to);
    else
        map_put(&node->successors, to, node_for(reach, to));
}

bool reach_has(const struct reach *reach, uint64_t node)
{
    const struct reach_node *found = map_get(&reach->nodes, node);

    return found && found->reached;
}

void reach_free(struct reach *reach)
{
    map_for_each (entry, &reach->nodes)
        map_free(&((struct reach_node *)entry->value)->successors);
    map_free_with_values(&reach->nodes);
}
