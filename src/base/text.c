#include "base/text.h"

#include <stdio.h>
#include <string.h>

void text_vappend(char *text, size_t size, const char *format, va_list arguments)
{
    size_t length = strlen(text);

    vsnprintf(text + length, size - length, format, arguments);
}

void text_append(char *text, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vappend(text, size, format, arguments);
    va_end(arguments);
}

void text_add_item(char *text, size_t size, const char *separator, const char *item)
{
    size_t length = strlen(text);

    snprintf(text + length, size - length, "%s%s", length ? separator : "", item);
}

bool text_has_item(const char *text, char separator, const char *item)
{
    for (const char *end;; text = end + 1) {
        end = strchrnul(text, separator);
        if ((size_t)(end - text) == strlen(item) && strncmp(text, item, strlen(item)) == 0)
            return true;
        if (!*end)
            return false;
    }
}
