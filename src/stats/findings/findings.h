/* The few things that matter most in a trace, in plain words. Names in them are raw. */
#pragma once

#include "stats/call_stats.h"

/* Whenever a trace ends, something is in flight. Only this old is it a finding. */
#define STUCK_NS (500 * NS_PER_MS)

struct finding {
    const char *kind; /* a stage's name for slow calls */
    char text[1024];
    const char *advice; /* or NULL */
    struct culprit culprit;
    uint64_t calls[MAX_EXAMPLE_CALLS]; /* ids, the most telling first */
    size_t call_count;
};

typedef VEC(struct finding) finding_list;

struct report;

/* The gravest first. False without memory. */
bool findings_gather(const struct report *report, finding_list *findings);

/* For those who gather. NULL without memory; valid until the next is added. */
struct finding *finding_add(finding_list *findings, const char *kind, const char *format, ...)
    PRINTF_LIKE(3);
void finding_append(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

bool find_stuck_calls(const struct report *report, finding_list *findings);
bool find_slow_calls(const struct report *report, finding_list *findings);
bool find_command_trouble(const struct report *report, finding_list *findings);
bool find_flush_outliers(const struct report *report, finding_list *findings);
