/* What the libFuzzer targets share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returning this keeps an input out of the corpus, so that a target stays with its parser. */
#define NOT_MINE (-1)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

bool starts_with(const uint8_t *data, size_t size, const char *bytes);

/* Opens the bytes as a view would, feeds them to the model, and aborts on a broken promise. */
int read_as_trace(const void *data, size_t size);
