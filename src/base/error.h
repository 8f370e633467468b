/* A failing function returns a negative errno, and leaves the cause and the remedy here. */
#pragma once

#include "base/macros.h"

struct error {
    char text[1024];
};

/* Returns `code`, so that a failure is one statement. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts "context: " before the text as the error rises. Returns `code`. */
int error_wrap(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);
