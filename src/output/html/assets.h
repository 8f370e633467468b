/* The files of page/, which the build embeds. Each ends with a NUL. */
#pragma once

#include <stddef.h>

extern const unsigned char page_markup[], page_styles[], page_script[];
extern const size_t page_markup_size, page_styles_size, page_script_size;
