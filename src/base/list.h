/* An intrusive doubly linked list. A zeroed one is empty. */
#pragma once

#include "base/macros.h"

struct list_node {
    struct list_node *previous;
    struct list_node *next;
};

struct list {
    struct list_node *first;
    struct list_node *last;
    size_t count;
};

static inline void list_append(struct list *list, struct list_node *node)
{
    *node = (struct list_node){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

static inline void list_remove(struct list *list, struct list_node *node)
{
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    list->count--;
}

#define list_item(node, type, member) ((node) ? CONTAINER_OF(node, type, member) : NULL)

/* The list must not change during the loop. */
#define list_for_each(item, list, type, member)                     \
    for (type *item = list_item((list)->first, type, member); item; \
         item = list_item(item->member.next, type, member))
