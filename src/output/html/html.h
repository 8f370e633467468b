/* The report as one page that needs nothing else. Its script draws what is written here as JSON. */
#pragma once

#include "output/format/writer.h"
#include "output/html/content.h"

/* Collects what the page shows beyond `report`. */
void html_report_observe(struct html_report *html, struct report *report);

/* After report_finish(). A failure to write is left in `out`. */
int html_report_write(struct html_report *html, struct writer *out, struct error *error);

void html_report_free(struct html_report *html);
