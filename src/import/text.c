#include "import/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "import/text/survey.h"

enum {
    SURVEY_BYTES = 256 * KIB,
    MAX_PREAMBLE_BYTES = 16 * MIB, /* Android's systrace puts its viewer first */
};

struct text_reader {
    struct import_reader reader;
    struct lines lines;
    struct text_parser *parser; /* NULL until there is a window */
    const char *format;         /* where the text is made from another format */
    bool lines_ended;
};

static void refuse(const struct text_reader *text, struct window *window)
{
    const struct text_parser *parser = text->parser;

    if (text->lines.stream->damage)
        window_fail(window, -EINVAL, "%s before the first event; get a whole copy",
                    text->lines.stream->damage);
    else if (parser->cause && (parser->cause_is_event || !parser->tracepoints))
        window_fail(window, -EINVAL, "no event can be read: line %" PRIu64 " %s",
                    parser->cause_line, parser->cause);
    else if (parser->tracepoints)
        window_fail(window, -EINVAL,
                    "it has %s, but no block, SCSI, NVMe, scheduler or system call "
                    "event that can be read; record with `-e block`",
                    format_counted(parser->tracepoints, "tracepoint", "tracepoints").text);
    else if (!parser->not_understood)
        window_fail(window, -EINVAL,
                    "it holds no events; check that the tracer ran while there was I/O");
    else
        window_fail(window, -EINVAL,
                    "not a trace: no line%s is an event (the first not understood is line %" PRIu64
                    "); " IMPORTED_FORMATS,
                    text->lines_ended ? "" : " of the first 16 MiB", parser->first_not_understood);
}

static void tell_of_lines(const struct text_parser *parser, struct window *window)
{
    if (parser->not_understood == 1)
        window_notice(window, "1 line was not understood: line %" PRIu64,
                      parser->first_not_understood);
    else if (parser->not_understood)
        window_notice(window, "%s lines were not understood; the first is line %" PRIu64,
                      format_count(parser->not_understood).text, parser->first_not_understood);
    if (parser->cause)
        window_notice(window, "line %" PRIu64 " %s", parser->cause_line, parser->cause);
    if (parser->order.repeats)
        window_notice(window, "%s an earlier one, as after a double paste, and counted once",
                      format_counted(parser->order.repeats, "line repeats", "lines repeat").text);
    if (parser->shape.is_shuffled)
        window_notice(window, "the lines are not in time order, and were sorted; that is wrong if "
                              "their times are differences, as with `perf script --deltatime`");
    if (parser->overwritten)
        window_notice(window, "ftrace overwrote %s at the start; raise buffer_size_kb to keep all",
                      format_counted(parser->overwritten, "event", "events").text);
    blkparse_finish(&parser->blkparse, window);
}

static void start(struct text_reader *text, struct window *window)
{
    window->failure = stream_fill(text->lines.stream, SURVEY_BYTES, &window->error);

    struct text_shape shape = text_survey(text->lines.stream);

    text->parser = text_parser_new(window, &shape);
}

static void read_line(struct text_reader *text, struct window *window)
{
    struct text_parser *parser = text->parser;
    struct line line;
    int status = lines_next(&text->lines, &line, &window->error);

    text->lines_ended = status <= 0;
    if (status > 0)
        text_parser_read(parser, &line);
    else if (status == 0)
        text_parser_flush(parser);
    else
        window->failure = status;
    if (!text_parser_events(parser) &&
        (text->lines_ended ||
         (!parser->tracepoints && !parser->held.lines && text->lines.bytes > MAX_PREAMBLE_BYTES)))
        refuse(text, window);
}

static bool text_fill(struct import_reader *reader, struct window *window)
{
    struct text_reader *text = CONTAINER_OF(reader, struct text_reader, reader);

    if (!text->parser)
        start(text, window);
    while (!text->lines_ended && window_has_room(window))
        read_line(text, window);
    if (!text->lines_ended || !window_has_room(window) || !timeline_finish(&text->parser->timeline))
        return true;
    if (text->lines.stream->damage)
        window_damage(window, text->lines.stream->damage);
    tell_of_lines(text->parser, window);
    return false;
}

static void text_describe(const struct import_reader *reader, struct trace_info *info)
{
    const struct text_reader *text = CONTAINER_OF(reader, struct text_reader, reader);
    const struct text_parser *parser = text->parser;
    const char *format = text->format ? text->format : parser->format;

    snprintf(info->format, sizeof(info->format), "%s", format ? format : "text");
    info->layers = LAYER_BIT(LAYER_TRACE) | LAYER_BIT(LAYER_BLOCK);
    if (parser->tracepoints)
        info->layers |= LAYER_BIT(LAYER_CALLS) | LAYER_BIT(LAYER_SCSI) | LAYER_BIT(LAYER_NVME) |
                        LAYER_BIT(LAYER_SCHED) | LAYER_BIT(LAYER_SYSCALLS);
    info->cpus = MAX(parser->blkparse.cpus, (uint32_t)parser->timeline.cpus.count);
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
    text_parser_free(text->parser);
    free(text);
}

struct import_reader *text_open(struct stream *stream, const char *format)
{
    struct text_reader *text = xmalloc(sizeof(*text));

    *text = (struct text_reader){
        .reader = {text_fill, text_describe, text_progress, text_close},
        .lines.stream = stream,
        .format = format,
    };
    return &text->reader;
}
