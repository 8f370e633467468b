/* Data that the build embeds compressed, so that the program stays small enough to copy around. */
#pragma once

#include <stddef.h>

struct packed {
    const unsigned char *bytes;
    size_t size;
    size_t unpacked_size;
};

/* The caller frees it. */
void *unpack(const struct packed *packed);
