#include "export/exporter.h"

#include <errno.h>
#include <string.h>

static const struct export_format *const formats[] = {
#define FORMAT(name) &name##_format,
#include "export/formats.def"
};

static const char format_names[] =
#define FORMAT(name) ", " #name
#include "export/formats.def"
    ;

int export_write_failed(const char *path, int number, struct error *error)
{
    return error_set(error, number == EPIPE ? -EPIPE : -EIO,
                     "cannot write '%s': %s; choose another place with -o", path, strerror(number));
}

const struct export_format *export_format_find(const char *name, struct error *error)
{
    const char *choices = format_names + strlen(", ");

    for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    if (name)
        error_set(error, -EINVAL, "'%s' is not a format; choose from %s", name, choices);
    else
        error_set(error, -EINVAL, "export needs --format; choose from %s", choices);
    return NULL;
}
