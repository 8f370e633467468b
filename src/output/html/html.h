/* The report as one page that needs nothing else. Its script draws what is written here as JSON. */
#pragma once

#include "output/format/writer.h"
#include "stats/history.h"
#include "stats/report.h"
#include "stats/slow_ios.h"
#include "stats/slowest.h"

struct html_report {
    const struct report *report;
    struct history *history;
    struct slowest *slowest;
    struct slow_ios ios;
    size_t top;             /* how many processes and files it lists */
    const char *trace_word; /* the trace as a shell word, or NULL if it cannot be read again */
};

/* Collects what the page shows beyond `report`. False without memory; free it either way. */
bool html_report_observe(struct html_report *html, struct report *report);

/* After report_finish(). A failure to write is left in `out`. */
int html_report_write(struct html_report *html, struct writer *out, struct error *error);

void html_report_free(struct html_report *html);
