/* The interactive view of sampler: what is on the screen, and what each key does to it. */
#pragma once

#include "output/top/sample_text.h"
#include "output/top/screen.h"

enum console_page {
    PAGE_PANELS,
    PAGE_CALL,
    PAGE_HELP,
};

/* Set the first four; the rest starts zeroed. */
struct console {
    struct screen *screen;
    const struct trace_info *info;
    enum row_order order;
    bool replaying;

    bool ended; /* the caller's to set */
    bool paused;
    bool step_wanted; /* the caller's to clear */
    bool quit;

    /* The console's own */
    struct sample sample;
    bool has_sample;
    enum console_page page;
    size_t first_line; /* of a call or the help */
    bool zoomed;
    enum panel panel; /* that of the cursor, and of the zoom */
    size_t row;
    bool has_cursor;
};

/* Takes over `sample`, and shows it. */
void console_show(struct console *console, struct sample *sample);
void console_draw(struct console *console);

/* Acts on the keys that come, waiting at most this long for the first. */
void console_listen(struct console *console, int wait_ms);

/* Whether the reader wants the sample to stay. */
bool console_is_held(const struct console *console);

/* Closes the screen too. */
void console_close(struct console *console);
