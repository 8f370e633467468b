/* A directed graph of numbered nodes, and which of them its roots reach. A zeroed one is empty. */
#pragma once

#include "base/map.h"

struct reach {
    struct map nodes;
};

void reach_add_root(struct reach *reach, uint64_t node);
void reach_add_edge(struct reach *reach, uint64_t from, uint64_t to);
bool reach_has(const struct reach *reach, uint64_t node);
void reach_free(struct reach *reach);
