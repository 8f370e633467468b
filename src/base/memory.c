#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((weak)) void out_of_memory(void)
{
    abort();
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return must_allocate(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return must_allocate(strdup(text));
}

char *xstrndup(const char *text, size_t size)
{
    return must_allocate(strndup(size ? text : "", size));
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);

    int length = vasprintf(&text, format, arguments);

    va_end(arguments);
    return must_allocate(length < 0 ? NULL : text);
}
