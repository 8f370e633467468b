/* Writes JSON. `key` is a plain name inside an object, and NULL elsewhere. */
#pragma once

#include "event/vocabulary.h"
#include "output/format/writer.h"

struct json {
    struct writer *out;
    bool in_csv; /* quotes are doubled */
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Ends a value at the top level. */
void json_end_line(struct json *json);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);

/* Null unless `observed`. */
void json_observed(struct json *json, const char *key, bool observed, uint64_t value);

/* Null for NAN. */
void json_real(struct json *json, const char *key, double value);

/* Null for NULL. */
void json_string(struct json *json, const char *key, const char *text);
void json_text(struct json *json, const char *key, const char *text, size_t size);
void json_hex(struct json *json, const char *key, const void *data, size_t size);

void json_ids(struct json *json, const char *key, const uint64_t *ids, size_t count);

/* An array of the names of the bits that are set. */
void json_flags(struct json *json, const char *key, const struct names *names, uint64_t bits);
