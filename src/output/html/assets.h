/* The files of page/, which the build embeds. */
#pragma once

#include "output/format/writer.h"

/* It ends with a NUL. */
extern const unsigned char page_markup[];
extern const size_t page_markup_size;

void write_page_styles(struct writer *out);
void write_page_script(struct writer *out);
