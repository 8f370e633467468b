#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
    return code;
}

int error_wrap(struct error *error, int code, const char *format, ...)
{
    struct error cause = *error;
    struct error context;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context.text, sizeof(context.text), format, arguments);
    va_end(arguments);
    return error_set(error, code, "%s: %s", context.text, cause.text);
}
