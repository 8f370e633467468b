#include "import/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "import/blktrace/blkparse.h"
#include "import/ftrace/timeline.h"
#include "import/input/lines.h"

enum {
    SURVEY_BYTES = 256 * KIB,
    MAX_PREAMBLE_BYTES = 16 * MIB, /* Android's systrace puts its viewer first */
    MAX_WRAPPED_LINES = 3,
    MAX_WRAPPED_BYTES = 512,
};

/* The lines of an event that a mail program or a page has wrapped, so far. */
struct wrapped {
    unsigned lines;
    size_t size;
    char text[MAX_WRAPPED_BYTES];
};

struct text_reader {
    struct import_reader reader;
    struct lines lines;
    struct blkparse blkparse;
    struct timeline timeline;
    const char *format;
    bool started;
    bool lines_ended;

    uint64_t tracepoints;
    bool ellipsis; /* "..." has come since the latest event */
    uint64_t not_understood;
    uint64_t first_not_understood;
    uint64_t overwritten;
    struct wrapped wrapped;
};

static bool is_made_of(struct scan line, const char *characters)
{
    for (const char *c = line.next; c < line.end; c++)
        if (!*c || !strchr(characters, *c))
            return false;
    return true;
}

static bool is_ellipsis(struct scan line)
{
    if (scan_size(line) > 2 && memchr("[(<", *line.next, 3))
        line = (struct scan){line.next + 1, line.end - 1};
    scan_trim(&line);
    return scan_is(line, "\xe2\x80\xa6") || scan_is(line, "snip") ||
           (scan_size(line) > 1 && is_made_of(line, ". "));
}

/* ftrace and trace-cmd: "CPU:1 [LOST 12 EVENTS]", "CPU:1 [12 EVENTS DROPPED]". */
static bool read_loss(struct text_reader *text, struct scan line)
{
    uint64_t count = 0;
    uint32_t cpu;

    if (!scan_text(&line, "CPU:") || !scan_u32(&line, &cpu) || !scan_text(&line, "["))
        return false;
    scan_text(&line, "LOST");
    scan_decimal(&line, &count);
    timeline_add_loss(&text->timeline, cpu, count);
    return true;
}

static bool read_comment(struct text_reader *text, struct scan line)
{
    uint64_t kept, written;
    uint32_t cpu;

    if (!scan_text(&line, "#"))
        return false;
    if (scan_text(&line, "entries-in-buffer/entries-written:") && scan_decimal(&line, &kept) &&
        scan_text(&line, "/") && scan_decimal(&line, &written) && written > kept)
        text->overwritten = written - kept;
    /* Until here, that CPU's events were overwritten. */
    else if (scan_text(&line, "#### CPU") && scan_u32(&line, &cpu))
        timeline_add_loss(&text->timeline, cpu, 0);
    return true;
}

/* " => io_schedule (ffffffff81000000)" from ftrace, "ffffffff81000000 io_schedule+0x12 (...)" from
 * perf. */
static bool read_frame(struct text_reader *text, struct scan line)
{
    struct scan rest = line;
    uint64_t address;

    if (scan_text(&rest, "=>") ||
        (text->tracepoints && line.end[-1] == ')' && scan_hex(&rest, &address) && scan_size(rest) &&
         is_blank(*rest.next))) {
        timeline_add_frame(&text->timeline, scan_word(&rest));
        return true;
    }
    return false;
}

static bool is_furniture(struct scan line)
{
    static const char *const starts[] = {"cpus=", "version =", "^C", "```", "~~~", "===", "TRACE:"};
    uint32_t cpu;

    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (scan_text(&line, starts[i]))
            return true;
    return blkparse_is_summary(line) || is_made_of(line, "-_* ") ||
           (scan_text(&line, "CPU") && scan_u32(&line, &cpu) && scan_text(&line, "is empty"));
}

static enum verdict read_tracepoint(struct text_reader *text, const struct tracepoint *tracepoint)
{
    static const char *const formats[] = {
        [STYLE_FTRACE] = "ftrace", [STYLE_TRACE_CMD] = "trace-cmd", [STYLE_PERF] = "perf"};
    struct scan rest = tracepoint->text;
    uint64_t count;

    if (!scan_size(tracepoint->name) && scan_done(rest))
        return VERDICT_MALFORMED;
    text->tracepoints++;
    if (scan_text(&rest, "PERF_RECORD_LOST lost") && scan_decimal(&rest, &count))
        timeline_add_loss(&text->timeline, tracepoint->cpu, count);
    if (!text->format)
        text->format = formats[tracepoint->style];
    return timeline_add(&text->timeline, tracepoint) == VERDICT_MALFORMED ? VERDICT_MALFORMED
                                                                          : VERDICT_USED;
}

static bool read_blkparse(struct text_reader *text, struct scan line, struct window *window)
{
    if (!blkparse_read_line(&text->blkparse, line, window))
        return false;
    if (!text->format)
        text->format = "blkparse";
    return true;
}

/* VERDICT_MALFORMED is for a line that starts as an event does. */
static enum verdict read_event(struct text_reader *text, struct scan line, struct window *window)
{
    struct tracepoint tracepoint;

    if (read_blkparse(text, line, window))
        return VERDICT_USED;
    if (tracepoint_scan(line, &tracepoint))
        return read_tracepoint(text, &tracepoint);
    if (!blkparse_find_line(&line))
        return VERDICT_UNRELATED;
    return read_blkparse(text, line, window) ? VERDICT_USED : VERDICT_MALFORMED;
}

/* Where a terminal may have cut a number or a name in two, a blank would change its meaning. */
static bool may_follow(const struct wrapped *wrapped, struct scan line)
{
    const char *bracket = memrchr(wrapped->text, '[', wrapped->size);
    const char *end = wrapped->text + wrapped->size;
    bool cuts_number = is_digit(end[-1]) && is_digit(*line.next) && !scan_text(&line, "0x");

    return !cuts_number && (!bracket || memchr(bracket, ']', (size_t)(end - bracket)));
}

static bool wrapped_add(struct wrapped *wrapped, struct scan line)
{
    if (!wrapped->lines)
        wrapped->size = 0;
    if (wrapped->lines == MAX_WRAPPED_LINES ||
        wrapped->size + scan_size(line) >= MAX_WRAPPED_BYTES ||
        (wrapped->lines && !may_follow(wrapped, line))) {
        wrapped->lines = 0;
        return false;
    }
    if (wrapped->lines++)
        wrapped->text[wrapped->size++] = ' ';
    memcpy(wrapped->text + wrapped->size, line.next, scan_size(line));
    wrapped->size += scan_size(line);
    return true;
}

/* A line that means nothing by itself may complete those before it, or be completed later. */
static void read_fragment(struct text_reader *text, struct scan line, enum verdict verdict,
                          struct window *window)
{
    struct wrapped *wrapped = &text->wrapped;

    if (!text->not_understood++)
        text->first_not_understood = text->lines.number;
    if (verdict == VERDICT_MALFORMED) {
        wrapped->lines = 0;
        wrapped_add(wrapped, line);
    } else if (wrapped->lines && wrapped_add(wrapped, line) &&
               read_event(text, (struct scan){wrapped->text, wrapped->text + wrapped->size},
                          window) == VERDICT_USED) {
        text->not_understood -= wrapped->lines;
        wrapped->lines = 0;
    }
}

static uint64_t events_read(const struct text_reader *text)
{
    return text->blkparse.events + text->timeline.events;
}

/* An ellipsis is a gap only between events, so it is added once the later one has come. */
static void close_ellipsis(struct text_reader *text, struct window *window, uint64_t since_ns)
{
    text->ellipsis = false;
    window_gap(window, LOSS_DAMAGE, since_ns, window->latest_ns - window->shift_ns, 0,
               "lines left out (...)");
}

/* Whether it is one of the lines that surround events. */
static bool read_aside(struct text_reader *text, struct scan line)
{
    if (!is_ellipsis(line))
        return read_loss(text, line) || read_frame(text, line) || is_furniture(line);
    text->ellipsis = events_read(text) > 0;
    return true;
}

static void read_line(struct text_reader *text, struct scan line, struct window *window)
{
    uint64_t since_ns = window->latest_ns - window->shift_ns;
    enum verdict verdict = VERDICT_USED;

    /* Ctrl-C is echoed before whatever is printed next. */
    scan_text(&line, "^C");
    scan_blanks(&line);
    if (scan_size(line) && !read_comment(text, line))
        verdict = read_event(text, line, window);
    if (verdict == VERDICT_USED || read_aside(text, line))
        text->wrapped.lines = 0;
    else
        read_fragment(text, line, verdict, window);
    if (text->ellipsis && window->latest_ns - window->shift_ns != since_ns)
        close_ellipsis(text, window, since_ns);
}

static void refuse(const struct text_reader *text, struct window *window)
{
    if (text->lines.stream->damage)
        window_fail(window, -EINVAL, "%s before the first event; get a whole copy",
                    text->lines.stream->damage);
    else if (text->tracepoints)
        window_fail(window, -EINVAL,
                    "none of its %s tracepoints is a block, SCSI, NVMe, scheduler or system call "
                    "event that can be read; record with `-e block`",
                    format_count(text->tracepoints).text);
    else if (!text->not_understood)
        window_fail(window, -EINVAL,
                    "it holds no events; check that the tracer ran while there was I/O");
    else
        window_fail(window, -EINVAL,
                    "not a trace: no line%s is an event (the first not understood is line %" PRIu64
                    "); iotrail reads its own files, blktrace's, trace.dat, and the default text "
                    "of blkparse, ftrace, `trace-cmd report` and `perf script`",
                    text->lines_ended ? "" : " of the first 16 MiB", text->first_not_understood);
}

static void tell_what_was_skipped(const struct text_reader *text, struct window *window)
{
    if (text->lines.stream->damage)
        window_damage(window, text->lines.stream->damage);
    if (text->not_understood == 1)
        window_notice(window, "1 line was not understood: line %" PRIu64,
                      text->first_not_understood);
    else if (text->not_understood)
        window_notice(window, "%s lines were not understood; the first is line %" PRIu64,
                      format_count(text->not_understood).text, text->first_not_understood);
    if (text->overwritten)
        window_notice(window,
                      "ftrace overwrote the first %s events; raise buffer_size_kb to keep them",
                      format_count(text->overwritten).text);
    blkparse_finish(&text->blkparse, window);
}

static void start(struct text_reader *text, struct window *window)
{
    text->started = true;
    text->timeline.window = window;
    window->failure = stream_fill(text->lines.stream, SURVEY_BYTES, &window->error);
    blkparse_survey(&text->blkparse, text->lines.stream, window);
}

static bool text_fill(struct import_reader *reader, struct window *window)
{
    struct text_reader *text = CONTAINER_OF(reader, struct text_reader, reader);

    if (!text->started)
        start(text, window);
    while (!text->lines_ended && window_has_room(window)) {
        struct scan line;
        int status = lines_next(&text->lines, &line, &window->error);

        text->lines_ended = status <= 0;
        if (status > 0)
            read_line(text, line, window);
        else
            window->failure = status;
        if (!events_read(text) &&
            (text->lines_ended || (!text->tracepoints && text->lines.bytes > MAX_PREAMBLE_BYTES)))
            refuse(text, window);
    }
    if (!text->lines_ended || !window_has_room(window) || !timeline_finish(&text->timeline))
        return true;
    tell_what_was_skipped(text, window);
    return false;
}

static void text_describe(const struct import_reader *reader, struct trace_info *info)
{
    const struct text_reader *text = CONTAINER_OF(reader, struct text_reader, reader);

    snprintf(info->format, sizeof(info->format), "%s", text->format ? text->format : "text");
    info->layers = LAYER_BIT(LAYER_TRACE) | LAYER_BIT(LAYER_BLOCK);
    if (text->tracepoints)
        info->layers |= LAYER_BIT(LAYER_CALLS) | LAYER_BIT(LAYER_SCSI) | LAYER_BIT(LAYER_NVME) |
                        LAYER_BIT(LAYER_SCHED) | LAYER_BIT(LAYER_SYSCALLS);
    info->cpus = MAX(text->blkparse.cpus, (uint32_t)text->timeline.cpus.count);
}

static double text_progress(const struct import_reader *reader)
{
    const struct stream *file =
        stream_file(CONTAINER_OF(reader, struct text_reader, reader)->lines.stream);

    return file->file_bytes ? MIN((double)file->read_bytes / (double)file->file_bytes, 1) : -1;
}

static void text_close(struct import_reader *reader)
{
    struct text_reader *text = CONTAINER_OF(reader, struct text_reader, reader);

    stream_close(text->lines.stream);
    lines_free(&text->lines);
    blkparse_free(&text->blkparse);
    timeline_free(&text->timeline);
    free(text);
}

int text_open(struct stream *stream, const char *format, struct import_reader **reader,
              UNUSED struct error *error)
{
    struct text_reader *text = xmalloc(sizeof(*text));

    *text = (struct text_reader){
        .reader = {text_fill, text_describe, text_progress, text_close},
        .lines.stream = stream,
        .format = format,
    };
    *reader = &text->reader;
    return 0;
}
