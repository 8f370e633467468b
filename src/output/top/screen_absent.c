/* Stands in for screen.c in a build without the `tui` feature. No screen opens, so none is used. */
#include <errno.h>

#include "output/top/screen.h"

int screen_open(const struct writer *out UNUSED, struct screen **screen UNUSED, struct error *error)
{
    return error_set(error, -ENOTSUP,
                     "this iotrail was built without ncurses; add --batch, or build it with "
                     "-Dtui=enabled");
}

void screen_close(struct screen *screen UNUSED)
{
}

void screen_rescue(void)
{
}

size_t screen_height(const struct screen *screen UNUSED)
{
    return 0;
}

struct writer *screen_begin(struct screen *screen UNUSED)
{
    return NULL;
}

void screen_show(struct screen *screen UNUSED, struct viewport *viewport UNUSED)
{
}

void screen_distrust(struct screen *screen UNUSED)
{
}

int screen_key(struct screen *screen UNUSED, int wait_ms UNUSED)
{
    return PRESS_HANGUP;
}
