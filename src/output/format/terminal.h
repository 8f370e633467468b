/* Text for people: styles, paragraphs and bars. What is formatted here is escaped too. */
#pragma once

#include "base/units.h"
#include "event/source.h"
#include "output/format/writer.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_ABOVE_BLOCK,
    STYLE_QUEUE,
    STYLE_DEVICE,
};

/* Sets colour, character set and width from the writer's descriptor and the environment. */
void terminal_adapt(struct writer *writer);

/* Holds until the next one. */
void write_style(struct writer *writer, enum style style);

/* Both return how many characters were written. A newline in the format is escaped as well. */
size_t print(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);
size_t print_styled(struct writer *writer, enum style style, const char *format, ...)
    PRINTF_LIKE(3);

void print_line(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* A blank line, then a line in bold. */
void print_heading(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* Wrapped lines that start at column `indent`. The first has been written up to `column`. */
void print_paragraph(struct writer *writer, size_t column, size_t indent, const char *format, ...)
    PRINTF_LIKE(4);

/* Spaces from `column` up to `target`, and at least one. Returns the new column. */
size_t pad_to(struct writer *writer, size_t column, size_t target);

/* A bar over `share` of `width` characters. Returns how many it took. */
size_t print_bar(struct writer *writer, enum style style, double share, unsigned width);

/* "92%", or "<1%" for a share that is not nothing. */
struct short_text format_share(double share);

/* The local time of day, "14:02:11.482"; or "3.204 s" into a trace that has no clock. */
struct short_text format_moment(const struct trace_info *info, uint64_t time_ns);
