/* Why a line cannot be read, and what mends it. Each cause completes "line 7 ...". */
#pragma once

#include "import/input/lines.h"
#include "import/text/event_line.h"

/* For a line that does not start as an event. NULL when it may be anything, such as prose. */
const char *cause_of_stray_line(const struct line *line);

/* For one that does. `width` is its own, `widest` that of the trace's lines. */
const char *cause_of_bad_event(struct scan text, const struct event_line *line, size_t width,
                               size_t widest);

/* Its "=3D" would turn a number into 3, so such a line is refused rather than tried. */
bool is_quoted_printable(const struct line *line);

/* Many lines in one, of which only the first would be read. */
bool has_escaped_lines(struct scan text);

extern const char quoted_printable_cause[];
extern const char wrapped_cause[];
