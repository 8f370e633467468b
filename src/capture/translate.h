/* Turns the rings' records into events: no kernel address gets past here. */
#pragma once

#include "base/map.h"
#include "event/schema.h"

struct translator {
    uint64_t start_ns;
    const char *(*name_symbol)(void *context, uint64_t address);
    void *context;

    struct {
        uint8_t tokens[MAX_FIELDS + 1]; /* offsets, up to a zero */
        const struct field *blob;
    } plans[EVENT_KIND_COUNT];
    struct map tokens;
    struct map old_tokens;
    uint64_t last_token;
    struct map symbols;
    char text[4096];
};

/* Set the first three members before. */
void translator_init(struct translator *translator);
void translator_free(struct translator *translator);

/*
 * Only the last event may have a tail. Its blob then points into `tail` or the translator, until
 * the next call. False without memory.
 */
bool translate(struct translator *translator, struct event *events, size_t count, const char *tail);
