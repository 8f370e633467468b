/* A culprit in a table's row, and in JSON. */
#pragma once

#include "explain/culprit.h"
#include "output/format/table.h"

enum {
    CULPRIT_COLUMN_COUNT = 3
};

// clang-format off
#define CULPRIT_COLUMNS {"culprit.kind"}, {"culprit.name"}, {"culprit.pid"}
#define CULPRIT_CELLS(culprit) \
    cell_string(culprit_kind(culprit)), cell_string(culprit_name(culprit)), \
    cell_id(culprit_pid(culprit))
// clang-format on

static inline void json_culprit_fields(struct json *json, const struct culprit *culprit)
{
    const char *name = culprit_name(culprit);

    json_string(json, "kind", culprit_kind(culprit));
    json_string(json, "name", name && *name ? name : NULL);
    json_observed(json, "pid", culprit_pid(culprit), culprit_pid(culprit));
}

/* Null if there is none. */
static inline void json_culprit(struct json *json, const char *key, const struct culprit *culprit)
{
    if (!culprit_is_known(culprit)) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_culprit_fields(json, culprit);
    json_end_object(json);
}
