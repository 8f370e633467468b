#include "output/format/json.h"

#include <math.h>
#include <stdio.h>

#include "output/format/escape.h"

static void write_quote(struct json *json)
{
    write_char(json->out, '"');
    if (json->in_csv)
        write_char(json->out, '"');
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        write_char(json->out, ',');
    json->needs_comma = true;
    if (!key)
        return;
    write_quote(json);
    write_literal(json->out, key);
    write_quote(json);
    write_char(json->out, ':');
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    write_char(json->out, bracket);
    json->needs_comma = false;
}

static void end_container(struct json *json, char bracket)
{
    write_char(json->out, bracket);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_end_line(struct json *json)
{
    write_char(json->out, '\n');
    json->needs_comma = false;
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key);
    write_literal(json->out, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    write_literal(json->out, value ? "true" : "false");
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    write_unsigned(json->out, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    write_signed(json->out, value);
}

void json_observed(struct json *json, const char *key, bool observed, uint64_t value)
{
    if (observed)
        json_unsigned(json, key, value);
    else
        json_null(json, key);
}

void json_real(struct json *json, const char *key, double value)
{
    char text[32] = "null";

    if (isfinite(value))
        snprintf(text, sizeof(text), "%.6g", value);
    begin_value(json, key);
    write_literal(json->out, text);
}

void json_string(struct json *json, const char *key, const char *text)
{
    if (text)
        json_text(json, key, text, strlen(text));
    else
        json_null(json, key);
}

void json_text(struct json *json, const char *key, const char *text, size_t size)
{
    begin_value(json, key);
    write_quote(json);
    write_escaped(json->out, text, size, json->in_csv ? ESCAPE_JSON_IN_CSV : ESCAPE_JSON);
    write_quote(json);
}

void json_hex(struct json *json, const char *key, const void *data, size_t size)
{
    begin_value(json, key);
    write_quote(json);
    write_hex(json->out, data, size);
    write_quote(json);
}

void json_ids(struct json *json, const char *key, const uint64_t *ids, size_t count)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_unsigned(json, NULL, ids[i]);
    json_end_array(json);
}

void json_flags(struct json *json, const char *key, const struct names *names, uint64_t bits)
{
    json_begin_array(json, key);
    for (unsigned bit = 0; bit < names->count; bit++)
        if (bits >> bit & 1)
            json_string(json, NULL, names->items[bit]);
    json_end_array(json);
}
