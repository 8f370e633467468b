#include "import/input/lines.h"

#include <errno.h>
#include <inttypes.h>

#define ESCAPE '\x1b'

static const char *find_line_end(const char *from, const char *end)
{
    /* In a file of bare carriage returns, a search for a newline must not run on to the end. */
    const size_t step = 256;

    for (; from < end; from += MIN(step, (size_t)(end - from))) {
        size_t size = MIN(step, (size_t)(end - from));
        const char *newline = memchr(from, '\n', size);
        const char *carriage_return = memchr(from, '\r', newline ? (size_t)(newline - from) : size);

        if (carriage_return || newline)
            return carriage_return ? carriage_return : newline;
    }
    return NULL;
}

static int take_line(struct lines *lines, struct scan *line, struct error *error)
{
    struct stream *stream = lines->stream;
    const char *end;
    size_t searched = 0;

    while (!(end = find_line_end(stream->next + searched, stream->end)) && !stream->ended &&
           stream_available(stream) <= MAX_LINE_BYTES) {
        searched = stream_available(stream);

        int status = stream_fill(stream, searched + 1, error);

        if (status < 0)
            return status;
    }
    if (!stream_available(stream))
        return 0;
    *line = (struct scan){stream->next, end ? end : stream->end};
    if (scan_size(*line) > MAX_LINE_BYTES)
        return error_set(error, -E2BIG,
                         "line %" PRIu64
                         " is longer than 1 MiB; if this is a trace, remove that line",
                         lines->number + 1);
    stream->next = line->end + (end != NULL);
    lines->bytes += scan_size(*line) + 1;
    return 1;
}

static bool is_plain(struct scan line)
{
    unsigned char odd = 0;

    for (const char *c = line.next; c < line.end; c++)
        odd |= (unsigned char)*c >= 0x80 || *c == ESCAPE || *c == '&';
    return !odd;
}

static bool skip_bytes(struct scan *line, const char *bytes)
{
    return *line->next == *bytes && scan_text(line, bytes);
}

static bool skip_colour(struct scan *line)
{
    if (!skip_bytes(line, "\x1b["))
        return false;
    while (line->next < line->end && *line->next++ < '@')
        ;
    return true;
}

static bool replace_character(struct scan *line, char **out)
{
    static const struct {
        const char *found;
        char meant; /* zero for nothing */
    } replacements[] = {
        {"\xef\xbb\xbf", 0}, /* byte order mark */
        {"\xe2\x80\x8b", 0}, /* zero-width space */
        {"\xc2\xa0", ' '},   /* no-break space */
        {"&nbsp;", ' '},     {"&lt;", '<'}, {"&gt;", '>'},
    };

    for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
        if (!skip_bytes(line, replacements[i].found))
            continue;
        if (replacements[i].meant)
            *(*out)++ = replacements[i].meant;
        return true;
    }
    return false;
}

static void clean(struct lines *lines, struct scan *line)
{
    vec_reserve(&lines->cleaned, scan_size(*line));

    char *out = lines->cleaned.items;

    while (line->next < line->end)
        if (!replace_character(line, &out) && !skip_colour(line))
            *out++ = *line->next++;
    *line = (struct scan){lines->cleaned.items, out};
}

int lines_next(struct lines *lines, struct scan *line, struct error *error)
{
    const struct stream *stream = lines->stream;
    bool ends_same_line;

    do {
        int status = take_line(lines, line, error);

        if (status <= 0)
            return status;

        bool terminated = line->end < stream->next;

        ends_same_line =
            lines->after_return && terminated && *line->end == '\n' && !scan_size(*line);
        lines->after_return = terminated && *line->end == '\r';
    } while (ends_same_line);
    lines->number++;
    if (!is_plain(*line))
        clean(lines, line);
    while (scan_text(line, ">"))
        ;
    scan_trim(line);
    return 1;
}

void lines_free(struct lines *lines)
{
    vec_free(&lines->cleaned);
}
