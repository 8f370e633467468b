/* Turns the rings' records into events: no kernel address gets past here. */
#pragma once

#include "base/map.h"
#include "event/schema.h"

enum {
    RECENT_TOKEN_BITS = 10
};

/* Set the first three members, and zero the rest. */
struct translator {
    uint64_t start_ns;
    const char *(*name_symbol)(void *context, uint64_t address);
    void *context;

    struct recent_token {
        uint64_t address;
        uint64_t token;
    } recent[1 << RECENT_TOKEN_BITS]; /* a few of `tokens`, found with fewer instructions */
    struct map tokens;
    struct map old_tokens;
    uint64_t last_token;
    struct map symbols;
    char text[4096];
};

void translator_free(struct translator *translator);

/*
 * Only the last event may have a tail. Its blob then points into `tail` or the translator, until
 * the next call.
 */
void translate(struct translator *translator, struct event *events, size_t count, const char *tail);
