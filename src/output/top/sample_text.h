/* A sample as text: a title, then a table for each panel. */
#pragma once

#include "output/format/writer.h"
#include "stats/sampler.h"

enum panel {
    PANEL_DEVICES,
    PANEL_PROCESSES,
    PANEL_FILES,
    PANEL_STUCK,
    PANEL_SLOWEST,
    PANEL_COUNT
};

/* The lines fit `out->columns`, from 80 up. */
void sample_print_title(struct writer *out, const struct trace_info *info,
                        const struct sample *sample);

static inline size_t sample_title_lines(const struct sample *sample)
{
    return sample->lead.calls || sample->stall_ns ? 2 : 1;
}

/* A line of headings, then a line for each of `count` rows from `first` on. */
void sample_print_panel(struct writer *out, const struct sample *sample, enum panel panel,
                        size_t first, size_t count);

size_t sample_panel_rows(const struct sample *sample, enum panel panel);

/* The call in that row, or NULL. */
struct slow_call *sample_panel_call(const struct sample *sample, enum panel panel, size_t row);

/* The title and every panel that has rows, for a log. */
void sample_print(struct writer *out, const struct trace_info *info, const struct sample *sample,
                  size_t max_rows);
