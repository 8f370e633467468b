/* What a page is made from. */
#pragma once

#include "stats/calls/examples.h"
#include "stats/calls/flames.h"
#include "stats/calls/profile_rows.h"
#include "stats/calls/slow_ios.h"
#include "stats/calls/slowest.h"
#include "stats/history.h"
#include "stats/report.h"

struct html_report {
    const struct report *report;
    struct history *history;
    struct slowest *slowest;
    struct slow_ios ios;
    struct examples examples;
    struct flames flames;
    struct profile_rows profile_rows;
    size_t top;                  /* how many processes and files it lists */
    const char *trace_word;      /* the trace as a shell word, or NULL if it cannot be read again */
    const char *selection_words; /* the options that chose what it shows, but for the window */
};
