/* Adding to a terminated string in a buffer of `size` bytes. What does not fit is cut off. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

void text_vappend(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For a buffer that is an array. */
#define append(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/* Puts `separator` before any item but the first. */
void text_add_item(char *text, size_t size, const char *separator, const char *item);

bool text_has_item(const char *text, char separator, const char *item);
