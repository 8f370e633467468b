#include "output/top/screen.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#include "base/vec.h"
#include "output/top/terminfo.h"

enum {
    ESCAPE_DELAY_MS = 50,
    FIRST_COLOUR_CODE = 30,
    COLOUR_COUNT = 8,
    CONTROL_L = 12,
};

struct screen {
    SCREEN *terminal;
    FILE *keyboard;
    VEC(char) text;
    struct writer writer; /* into a file in memory */
};

/* A bare root has no terminfo. Any terminal of today understands the little that screen(1) does. */
static SCREEN *open_undescribed_terminal(FILE *keyboard)
{
    const char *text = (const char *)screen_terminfo;
    char *description = xstrndup(text, strcspn(text, "\n"));

    setenv("TERMINFO", description, true);
    free(description);

    SCREEN *terminal = newterm("screen", stdout, keyboard);

    unsetenv("TERMINFO");
    return terminal;
}

/* A shell on the console of an initramfs has no controlling terminal. */
static FILE *open_keyboard(void)
{
    FILE *keyboard = fopen("/dev/tty", "re");

    if (keyboard || !isatty(STDIN_FILENO))
        return keyboard;
    return fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r");
}

static int start_curses(struct screen *screen, struct error *error)
{
    const char *type = getenv("TERM");

    if (!screen->keyboard)
        return error_set(error, -ENOTTY, "there is no terminal to read keys from; add --batch");
    if (screen->writer.fd < 0)
        return error_set(error, -errno, "cannot make a file in memory: %m");
    /* The text is UTF-8 even where no locale is set. Where none is installed, it must be ASCII. */
    if (screen->writer.unicode && !setlocale(LC_CTYPE, "C.UTF-8"))
        screen->writer.unicode = setlocale(LC_CTYPE, "") && MB_CUR_MAX > 1;
    screen->terminal = newterm(NULL, stdout, screen->keyboard);
    if (!screen->terminal && type && *type && strcmp(type, "dumb") != 0)
        screen->terminal = open_undescribed_terminal(screen->keyboard);
    if (!screen->terminal || !tigetstr("cup"))
        return error_set(error, -ENOTTY,
                         "cannot draw on a terminal of type '%s'; set TERM, or add --batch",
                         type ? type : "");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    if (screen->writer.colour && start_color() == OK && use_default_colors() == OK)
        for (int colour = 0; colour < COLOUR_COUNT; colour++)
            init_pair((short)(colour + 1), (short)colour, -1);
    /* Bold is wanted even without colours. */
    screen->writer.colour = true;
    return 0;
}

int screen_open(const struct writer *out, struct screen **result, struct error *error)
{
    struct screen *screen = xcalloc(1, sizeof(*screen));

    screen->keyboard = open_keyboard();
    writer_init(&screen->writer, memfd_create("screen", MFD_CLOEXEC));
    screen->writer.unicode = out->unicode;
    screen->writer.colour = out->colour;

    int status = start_curses(screen, error);

    if (status < 0)
        screen_close(screen);
    else
        *result = screen;
    return status;
}

void screen_close(struct screen *screen)
{
    if (!screen)
        return;
    if (screen->terminal) {
        endwin();
        delscreen(screen->terminal);
    }
    if (screen->keyboard)
        fclose(screen->keyboard);
    if (screen->writer.fd >= 0)
        close(screen->writer.fd);
    vec_free(&screen->text);
    free(screen);
}

void screen_rescue(void)
{
    if (stdscr && !isendwin())
        endwin();
}

size_t screen_height(const struct screen *screen UNUSED)
{
    return (size_t)MAX(LINES - 1, 1);
}

struct writer *screen_begin(struct screen *screen)
{
    lseek(screen->writer.fd, 0, SEEK_SET);
    screen->writer.columns = (unsigned)COLS;
    return &screen->writer;
}

/* `codes` follow the "\033[" of a sequence from write_style(). Returns what follows it. */
static const char *apply_style(const char *codes, attr_t *style)
{
    for (char *end;; codes = end + 1) {
        long code = strtol(codes, &end, 10);

        if (code >= FIRST_COLOUR_CODE)
            *style = (*style & ~A_COLOR) | COLOR_PAIR(code - FIRST_COLOUR_CODE + 1);
        else
            *style = code == 0 ? A_NORMAL : *style | (code == 1 ? A_BOLD : A_DIM);
        if (*end != ';')
            return end + (*end != '\0');
    }
}

/* What does not fit is cut off. */
static void draw_line(int row, const char *text, attr_t mark)
{
    attr_t style = A_NORMAL;
    int column = 0;

    mvhline(row, 0, ' ' | mark, COLS);
    while (*text && *text != '\n') {
        if (text[0] == '\033' && text[1] == '[') {
            text = apply_style(text + 2, &style);
            continue;
        }

        wchar_t character;
        int size = mbtowc(&character, text, MB_CUR_MAX);

        if (size < 1 || wcwidth(character) < 0)
            character = L'?';
        column += wcwidth(character);
        if (column > COLS)
            break;
        attrset(mark ? mark : style);
        addnwstr(&character, 1);
        text += MAX(size, 1);
    }
    attrset(A_NORMAL);
}

static const char *read_back(struct screen *screen)
{
    writer_flush(&screen->writer);

    off_t size = lseek(screen->writer.fd, 0, SEEK_CUR);

    vec_reserve(&screen->text, (size_t)MAX(size, 0) + 1);
    if (size < 0 || pread(screen->writer.fd, screen->text.items, (size_t)size, 0) != size)
        out_of_memory();
    screen->text.items[size] = '\0';
    return screen->text.items;
}

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');

    return end + (*end != '\0');
}

void screen_show(struct screen *screen, struct viewport *viewport)
{
    const char *text = read_back(screen);
    size_t height = screen_height(screen);
    size_t count = 0;

    for (const char *line = text; *line; line = next_line(line))
        count++;
    viewport->first_line = MIN(viewport->first_line, count - MIN(count, height));
    erase();
    for (size_t line = 0; line < MIN(count, viewport->first_line + height); line++) {
        if (line >= viewport->first_line)
            draw_line((int)(line - viewport->first_line), text,
                      line == viewport->marked_line ? A_REVERSE : A_NORMAL);
        text = next_line(text);
    }
    draw_line((int)height, viewport->footer, A_REVERSE);
    refresh();
}

void screen_distrust(struct screen *screen UNUSED)
{
    clearok(curscr, true);
}

int screen_key(struct screen *screen, int wait_ms)
{
    static const int presses[][2] = {
        {ERR, PRESS_NONE},
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_ENTER, PRESS_ENTER},
        {'\n', PRESS_ENTER},
        {KEY_RESIZE, PRESS_RESIZE},
        {CONTROL_L, PRESS_RESIZE},
    };
    struct pollfd keyboard = {.fd = fileno(screen->keyboard), .events = POLLIN};
    int key = getch();

    if (key == ERR && poll(&keyboard, 1, wait_ms))
        key = getch();
    if (keyboard.revents & (POLLHUP | POLLERR))
        return PRESS_HANGUP;
    if (key == CONTROL_L)
        screen_distrust(screen);
    for (size_t i = 0; i < ARRAY_SIZE(presses); i++)
        if (key == presses[i][0])
            return presses[i][1];
    return key < KEY_MIN ? key : 0;
}
