/* Tables, their columns and their cells. table.h writes them. */
#pragma once

#include <math.h>

#include "model/entities.h"
#include "output/format/json.h"

enum table_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
};

/* How text shows a value. JSON and CSV give every number as it is. */
enum cell_type {
    CELL_ABSENT, /* not a field of this row */
    CELL_NULL,   /* not observed */
    CELL_UNSIGNED,
    CELL_SIGNED,
    CELL_MOMENT,       /* nanoseconds, as 1.000000250 */
    CELL_MILLISECONDS, /* nanoseconds, as 0.250 */
    CELL_DURATION,     /* nanoseconds, as 250.0 us; this and the next three are slow */
    CELL_SIZE,
    CELL_COUNT,
    CELL_REAL,
    CELL_BOOL,
    CELL_TEXT,
    CELL_HEX,
    CELL_NESTED, /* written by the column's own functions */
};

struct cell {
    uint32_t type;
    uint32_t size; /* of text or hex */
    union {
        uint64_t number;
        double real;
        const void *data;
    };
};

enum {
    MAX_COLUMNS = 48,
    MAX_COLUMN_WIDTH = 32,
};

struct column {
    /* In JSON and CSV, or NULL. Neighbours named "a.b" and "a.c" form an object in JSON. */
    const char *name;
    const char *heading; /* in text, or NULL */
    int width;           /* negative to align left */
    void (*write_json)(struct json *json, const char *key, const void *data);
    void (*write_text)(struct writer *out, const void *data);
};

struct table {
    struct writer *out;
    enum table_format format;
    const struct column *columns;
    unsigned indent; /* of text */
    const char *key; /* of the next row, within a JSON object */

    /* Optional: writes fields of its own at the start of each JSON row. */
    void (*write_first)(struct json *json, const void *context);
    const void *first_context;

    /* The table's own */
    struct json *parent;
    bool started;
    size_t shown_count;
    uint8_t shown[MAX_COLUMNS];
};

static inline struct cell cell_null(void)
{
    return (struct cell){.type = CELL_NULL};
}

static inline struct cell cell_number(enum cell_type type, uint64_t number)
{
    return (struct cell){.type = type, .number = number};
}

static inline struct cell cell_observed(enum cell_type type, bool observed, uint64_t number)
{
    return cell_number(observed ? type : CELL_NULL, number);
}

/* For ids, pids and inodes, where zero is none. */
static inline struct cell cell_id(uint64_t id)
{
    return cell_observed(CELL_UNSIGNED, id != 0, id);
}

static inline struct cell cell_time(enum cell_type type, uint64_t ns)
{
    return cell_observed(type, ns != NO_TIME, ns);
}

static inline struct cell cell_real(double real)
{
    return (struct cell){.type = isfinite(real) ? CELL_REAL : CELL_NULL, .real = real};
}

/* Null for NULL or an empty string. */
static inline struct cell cell_string(const char *text)
{
    if (!text || !*text)
        return cell_null();
    return (struct cell){.type = CELL_TEXT, .size = (uint32_t)strlen(text), .data = text};
}

static inline struct cell cell_nested(const void *data)
{
    return (struct cell){.type = CELL_NESTED, .data = data};
}
