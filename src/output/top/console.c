#include "output/top/console.h"

#include <stdio.h>

#include "output/format/terminal.h"
#include "output/why/call_text.h"
#include "output/why/call_tree.h"

static size_t rows_of(const struct console *console, enum panel panel)
{
    return sample_panel_rows(&console->sample, panel);
}

static struct slow_call *call_at_cursor(const struct console *console)
{
    return sample_panel_call(&console->sample, console->panel, console->row);
}

static bool has_room_for_gaps(const struct console *console)
{
    return screen_height(console->screen) > 20;
}

/* The panels take rows in turn, until the screen is full or they have no more. */
static void share_rows(const struct console *console, size_t *shares)
{
    size_t height = screen_height(console->screen);
    size_t left = height - MIN(height, sample_title_lines(&console->sample));
    bool is_first = true;

    memset(shares, 0, PANEL_COUNT * sizeof(*shares));
    for (size_t before = SIZE_MAX; left != before;) {
        before = left;
        for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
            /* A panel's first row comes with its headings. */
            size_t cost = shares[panel] ? 1 : 2 + (!is_first && has_room_for_gaps(console));

            if ((console->zoomed && panel != console->panel) || cost > left ||
                shares[panel] == rows_of(console, panel))
                continue;
            is_first = false;
            shares[panel]++;
            left -= cost;
        }
    }
}

/* Returns the cursor's line, or SIZE_MAX. */
static size_t print_panels(const struct console *console, struct writer *out)
{
    size_t shares[PANEL_COUNT];
    size_t title_lines = sample_title_lines(&console->sample);
    size_t line = title_lines;
    size_t cursor_line = SIZE_MAX;

    if (!console->has_sample) {
        print_line(out, "Waiting for the first interval to end.");
        return cursor_line;
    }
    share_rows(console, shares);
    sample_print_title(out, console->info, &console->sample);
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        bool has_cursor = console->has_cursor && panel == console->panel;
        size_t first = has_cursor ? console->row + 1 - MIN(console->row + 1, shares[panel]) : 0;

        if (!shares[panel])
            continue;
        if (has_room_for_gaps(console) && line > title_lines) {
            write_char(out, '\n');
            line++;
        }
        sample_print_panel(out, &console->sample, panel, first, shares[panel]);
        if (has_cursor)
            cursor_line = line + 1 + console->row - first;
        line += 1 + shares[panel];
    }
    if (line == title_lines)
        print_line(out, console->zoomed ? "This table is empty." : "There was no I/O.");
    return cursor_line;
}

static void print_help(struct writer *out)
{
    static const char *const keys[][2] = {
        {"Up, Down, k, j", "choose a call, or scroll; so do Page Up and Page Down"},
        {"Enter", "explain the chosen call, down to its requests"},
        {"Esc, Left", "go back"},
        {"s", "sort by bytes, read, write, latency or name"},
        {"1 to 5", "only the devices, processes, files, stuck or slowest calls"},
        {"Space, p", "pause; tracing goes on"},
        {"Right, n", "in a recording, step to the next interval"},
        {"q", "quit"},
    };

    print_styled(out, STYLE_BOLD, "Keys");
    write_char(out, '\n');
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        print_line(out, "  %-16s %s", keys[i][0], keys[i][1]);
    print_heading(out, "Tables");
    print_paragraph(out, 0, 2,
                    "Latencies run from an I/O's queueing to its completion. DEPTH is the mean "
                    "number of requests on the device. Data is charged to the process that it "
                    "belongs to, even if a kernel thread wrote it out. SLOWEST has the calls that "
                    "ended in the last %d seconds. A ? marks a cause that rests on a guess, and +N "
                    "counts the rows that are not shown.",
                    (int)(RECENT_NS / NS_PER_S));
}

void console_draw(struct console *console)
{
    struct writer *out = screen_begin(console->screen);
    struct slow_call *slow = call_at_cursor(console);
    const char *state = console->ended       ? "END"
                        : console->paused    ? "PAUSED"
                        : console->replaying ? "REPLAY"
                                             : "LIVE";
    char footer[128] = " Esc back  Up/Down scroll  q quit";
    struct viewport viewport = {console->first_line, SIZE_MAX, footer};

    if (console->page == PAGE_HELP) {
        print_help(out);
    } else if (console->page == PAGE_CALL) {
        calls_print(out, console->info, &slow, 1);
        call_tree_print(out, slow, console->sample.to_ns);
    } else {
        viewport.marked_line = print_panels(console, out);
        snprintf(footer, sizeof(footer),
                 " %-6s  s sort: %-7s  Enter explain  Space pause  1-5 zoom  ? help  q quit", state,
                 name_of(&row_order_names, console->order));
    }
    screen_show(console->screen, &viewport);
    console->first_line = viewport.first_line;
}

/* The cursor follows its call, also from the stuck ones to the slowest. */
static void restore_cursor(struct console *console, uint64_t call_id)
{
    for (enum panel panel = PANEL_STUCK; call_id && panel < PANEL_COUNT; panel++) {
        for (size_t row = 0; row < rows_of(console, panel); row++) {
            const struct slow_call *slow = sample_panel_call(&console->sample, panel, row);

            if (slow && slow->call->id == call_id &&
                (!console->zoomed || panel == console->panel)) {
                console->panel = panel;
                console->row = row;
                return;
            }
        }
    }
    console->has_cursor &= rows_of(console, console->panel) > 0;
    console->row =
        console->has_cursor ? MIN(console->row, rows_of(console, console->panel) - 1) : 0;
}

void console_show(struct console *console, struct sample *sample)
{
    const struct slow_call *slow = console->has_cursor ? call_at_cursor(console) : NULL;
    uint64_t call_id = slow ? slow->call->id : 0;

    sample_free(&console->sample);
    console->sample = *sample;
    *sample = (struct sample){0};
    console->has_sample = true;
    sample_sort(&console->sample, console->order);
    restore_cursor(console, call_id);
    console_draw(console);
}

static void place_cursor(struct console *console)
{
    if (!console->zoomed)
        console->panel = console->sample.stuck.count ? PANEL_STUCK : PANEL_SLOWEST;
    console->row = console->panel == PANEL_STUCK && console->sample.stuck.count
                       ? console->sample.stuck_bios.count
                       : 0;
    console->has_cursor = rows_of(console, console->panel) > 0;
}

static void step_cursor(struct console *console, bool down)
{
    enum panel next = down ? PANEL_SLOWEST : PANEL_STUCK;

    if (down ? console->row + 1 < rows_of(console, console->panel) : console->row > 0) {
        console->row += down ? 1 : -1;
    } else if (!console->zoomed && console->panel != next && rows_of(console, next)) {
        console->panel = next;
        console->row = down ? 0 : rows_of(console, next) - 1;
    }
}

static void move(struct console *console, bool down, size_t distance)
{
    if (console->page != PAGE_PANELS)
        console->first_line += down ? distance : -MIN(distance, console->first_line);
    else if (!console->has_cursor)
        place_cursor(console);
    else
        while (distance--)
            step_cursor(console, down);
}

static void turn_to(struct console *console, enum console_page page)
{
    console->page = page;
    console->first_line = 0;
}

static void explain(struct console *console)
{
    if (!console->has_cursor)
        place_cursor(console);
    if (console->has_cursor && call_at_cursor(console))
        turn_to(console, PAGE_CALL);
}

static void zoom(struct console *console, bool zoomed, enum panel panel)
{
    turn_to(console, PAGE_PANELS);
    console->zoomed = zoomed;
    console->panel = panel;
    console->has_cursor = false;
}

static void act_on(struct console *console, int key)
{
    switch (key) {
    case 'q':
    case PRESS_HANGUP:
        console->quit = true;
        break;
    case ' ':
    case 'p':
        console->paused = !console->paused;
        break;
    case 'n':
    case PRESS_RIGHT:
        if (console->replaying && console->page == PAGE_PANELS)
            console->paused = console->step_wanted = true;
        break;
    case 's':
        console->order = (console->order + 1) % ORDER_COUNT;
        sample_sort(&console->sample, console->order);
        break;
    case 'j':
    case 'k':
    case PRESS_DOWN:
    case PRESS_UP:
        move(console, key == 'j' || key == PRESS_DOWN, 1);
        break;
    case PRESS_PAGE_DOWN:
    case PRESS_PAGE_UP:
        move(console, key == PRESS_PAGE_DOWN, screen_height(console->screen) / 2 + 1);
        break;
    case PRESS_ENTER:
        explain(console);
        break;
    case PRESS_ESCAPE:
    case PRESS_LEFT:
        if (console->page == PAGE_PANELS)
            zoom(console, false, PANEL_SLOWEST);
        turn_to(console, PAGE_PANELS);
        break;
    case '?':
    case 'h':
        turn_to(console, PAGE_HELP);
        break;
    default:
        if (key >= '1' && key < '1' + PANEL_COUNT)
            zoom(console, !console->zoomed || key != '1' + (int)console->panel, key - '1');
    }
}

void console_listen(struct console *console, int wait_ms)
{
    /* What follows a step is meant for the next sample. */
    for (int key; !console->quit && !console->step_wanted &&
                  (key = screen_key(console->screen, wait_ms)) != PRESS_NONE;
         wait_ms = 0) {
        act_on(console, key);
        console_draw(console);
    }
}

bool console_is_held(const struct console *console)
{
    return console->paused || console->page != PAGE_PANELS;
}

void console_close(struct console *console)
{
    screen_close(console->screen);
    sample_free(&console->sample);
}
