/* The terminal, through ncurses. Text is written as for any terminal, then shown as a whole. */
#pragma once

#include "base/error.h"
#include "output/format/writer.h"

/* A key is one of these, or a character. */
enum press {
    PRESS_NONE = -1,
    PRESS_ESCAPE = 27,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_ENTER,
    PRESS_RESIZE,
    PRESS_HANGUP,
};

struct screen;

/* Takes over standard output, which is like `out`. Keys come from the controlling terminal. */
int screen_open(const struct writer *out, struct screen **screen, struct error *error);
void screen_close(struct screen *screen);

/* Gives the terminal back from a signal handler, when the process is about to die. */
void screen_rescue(void);

size_t screen_height(const struct screen *screen);

/* Starts a new sample, and returns the writer for its text. */
struct writer *screen_begin(struct screen *screen);

struct viewport {
    size_t first_line;
    size_t marked_line; /* or SIZE_MAX */
    const char *footer;
};

/* Shows the text above the footer. It lowers `first_line` where that would leave lines empty. */
void screen_show(struct screen *screen, struct viewport *viewport);

/* Repairs what another program has written over the sample, when the next is shown. */
void screen_distrust(struct screen *screen);

/* Waits at most this long, and less on a signal. */
int screen_key(struct screen *screen, int wait_ms);
