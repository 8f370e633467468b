/* Looks at the start of a text for what no single line shows. */
#pragma once

#include "import/text/parser.h"

/* Consumes nothing of what `stream` has buffered. */
struct text_shape text_survey(const struct stream *stream);
