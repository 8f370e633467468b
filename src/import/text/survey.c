#include "import/text/survey.h"

#include "import/text/asides.h"

enum {
    SURVEYED_CPUS = 256,
    LINES_PER_STEP_BACK = 16,
};

struct text_sample {
    struct stream stream;
    struct lines lines;
};

struct line_census {
    struct blkparse_survey numbers;
    uint64_t events;
    uint64_t steps_back;
    uint64_t latest_ns[SURVEYED_CPUS];
    size_t widest;
    uint64_t breaks;           /* lines that follow an event's, and are no event */
    uint64_t breaks_at_widest; /* or one less, as a last blank is often dropped */
    size_t open_width;         /* of the event's line that the next may continue, or zero */
};

static void sample_open(struct text_sample *sample, const struct stream *stream)
{
    sample->stream = (struct stream){.next = stream->next, .end = stream->end, .ended = true};
    sample->lines = (struct lines){.stream = &sample->stream};
}

static bool sample_next(struct text_sample *sample, struct line *line)
{
    struct error ignored;

    return lines_next(&sample->lines, line, &ignored) > 0;
}

static void count_event(struct line_census *census, const struct event_line *event, size_t width)
{
    uint64_t *latest_ns = &census->latest_ns[event_line_cpu(event) % SURVEYED_CPUS];

    census->events++;
    census->steps_back += event_line_ns(event) < *latest_ns;
    *latest_ns = event_line_ns(event);
    if (event->is_blkparse)
        blkparse_survey_add(&census->numbers, &event->blkparse);
    if (width > census->widest) {
        census->widest = width;
        census->breaks_at_widest = 0;
    }
    census->open_width = width;
}

static void count_line(struct line_census *census, const struct line *line)
{
    const struct function_graph no_threads = {0};
    struct event_line event;

    if (event_line_scan(line->text, line->indented, &no_threads, &event)) {
        count_event(census, &event, line->width);
        return;
    }
    if (!scan_size(line->text))
        return;
    if (census->open_width && !aside_is_furniture(line->text)) {
        census->breaks++;
        census->breaks_at_widest += census->open_width + 1 >= census->widest;
    }
    census->open_width = 0;
}

/* The higher, the better the first events are understood with this shape. */
static int64_t try_shape(const struct stream *stream, const struct text_shape *shape)
{
    struct window *window = window_new();
    struct text_parser *parser = text_parser_new(window, shape);
    struct text_sample sample;
    struct line line;

    sample_open(&sample, stream);
    while (window_has_room(window) && sample_next(&sample, &line))
        text_parser_read(parser, &line);
    if (window_has_room(window))
        text_parser_flush(parser);

    int64_t score = (int64_t)text_parser_events(parser) - (int64_t)parser->not_understood;

    lines_free(&sample.lines);
    text_parser_free(parser);
    window_free(window);
    return score;
}

/* Lines of one kind that are wrapped between words also end alike, so both readings are tried. */
static bool is_cut_mid_word(const struct stream *stream, struct text_shape shape)
{
    int64_t between_words = try_shape(stream, &shape);

    shape.is_cut = true;
    return try_shape(stream, &shape) > between_words;
}

struct text_shape text_survey(const struct stream *stream)
{
    struct line_census census = {0};
    struct text_sample sample;

    sample_open(&sample, stream);
    for (struct line line; sample_next(&sample, &line);)
        count_line(&census, &line);
    lines_free(&sample.lines);

    struct text_shape shape = {
        .widest = census.widest,
        .may_be_cut = census.breaks_at_widest * 2 > census.breaks,
        .is_shuffled =
            census.steps_back > 2 && census.steps_back * LINES_PER_STEP_BACK > census.events,
        .is_filtered = blkparse_survey_finish(&census.numbers),
    };

    shape.is_cut = shape.may_be_cut && is_cut_mid_word(stream, shape);
    return shape;
}
