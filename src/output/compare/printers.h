/* A comparison as text, as one JSON object, and as a page that needs no script. */
#pragma once

#include "output/format/writer.h"
#include "stats/compare/comparison.h"

/* `names` are those of the two traces. */
typedef void comparison_printer(struct writer *out, const struct comparison *comparison,
                                const char *const names[SIDE_COUNT]);

comparison_printer comparison_write_text, comparison_write_json, comparison_write_html;
