/*
 * Replaces a trace's texts by stand-ins. They are numbered in the order that the texts come, so a
 * guess at a name cannot be checked against its stand-in, as it could against a hash.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "event/schema.h"
#include "event/source.h"

/* A zeroed one is ready. */
struct redactor {
    struct map stand_ins; /* by a hash of the text and its class */
    struct map counts;    /* of stand-ins, by class */
    struct map kernel_threads;
    VEC(char) texts[MAX_FIELDS];
};

/* The event's texts are then the redactor's, until the next call. */
void redact_event(struct redactor *redactor, struct event *event);

struct trace_info redact_info(const struct trace_info *info);

void redactor_free(struct redactor *redactor);
