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

    /* Without branches, so that the compiler takes many bytes at a time. */
    for (const char *c = line.next; c < line.end; c++)
        odd |= ((unsigned char)*c >= 0x80) | (*c == ESCAPE) | (*c == '&') | (*c == '\\') |
               (*c == '\f');
    return !odd;
}

static bool skip_bytes(struct scan *line, const char *bytes)
{
    return line->next < line->end && *line->next == *bytes && scan_text(line, bytes);
}

/* Colours and cursor moves, a window's title, and the choice of a character set. */
static bool skip_escape(struct scan *line)
{
    if (skip_bytes(line, "\x1b[")) {
        while (line->next < line->end && *line->next++ < '@')
            ;
    } else if (skip_bytes(line, "\x1b]")) {
        while (line->next < line->end && *line->next++ != '\a' && !skip_bytes(line, "\x1b\\"))
            ;
    } else {
        return skip_bytes(line, "\x1b(B") || skip_bytes(line, "\x1b=") || skip_bytes(line, "\x1b>");
    }
    return true;
}

static bool replace_character(struct scan *line, char **out)
{
    /* None is longer than what it replaces. */
    static const struct {
        const char *found;
        const char *meant;
    } replacements[] = {
        {"\ufeff", ""},   {"\u200b", ""},  {"\f", ""},       {"\u00a0", " "},  {"\u202f", " "},
        {"\u2002", " "},  {"\u2003", " "}, {"\u2007", " "},  {"\u2009", " "},  {"\u2011", "-"},
        {"\u2013", "-"},  {"\u2212", "-"}, {"\u2190", "<-"}, {"\u2192", "->"}, {"\u201c", "\""},
        {"\u201d", "\""}, {"&nbsp;", " "}, {"&#160;", " "},  {"&lt;", "<"},    {"&gt;", ">"},
        {"&quot;", "\""}, {"&#43;", "+"},  {"&amp;", "&"},   {"\\[", "["},     {"\\]", "]"},
        {"\\_", "_"},     {"\\<", "<"},    {"\\>", ">"},     {"\\+", "+"},     {"\\-", "-"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
        if (skip_bytes(line, replacements[i].found)) {
            *out = mempcpy(*out, replacements[i].meant, strlen(replacements[i].meant));
            return true;
        }
    }
    return false;
}

static void clean(struct lines *lines, struct scan *line)
{
    vec_reserve(&lines->cleaned, scan_size(*line));

    char *out = lines->cleaned.items;

    while (line->next < line->end)
        if (!replace_character(line, &out) && !skip_escape(line))
            *out++ = *line->next++;
    *line = (struct scan){lines->cleaned.items, out};
}

/* A thread's name may start with '>' too, but names are aligned to the right. */
static void skip_quoting(struct scan *text)
{
    for (struct scan rest = *text; scan_text(&rest, ">"); *text = rest) {
        bool stands_alone = !scan_size(rest) || is_blank(*rest.next) || *rest.next == '>';

        if (!stands_alone && rest.next - text->next > 2)
            return;
        rest.next += scan_size(rest) && *rest.next == ' ';
    }
}

int lines_next(struct lines *lines, struct line *line, struct error *error)
{
    const struct stream *stream = lines->stream;
    struct scan text;
    bool ends_same_line;

    do {
        int status = take_line(lines, &text, error);

        if (status <= 0)
            return status;

        bool terminated = text.end < stream->next;

        ends_same_line = lines->after_return && terminated && *text.end == '\n' && !scan_size(text);
        lines->after_return = terminated && *text.end == '\r';
    } while (ends_same_line);
    if (!is_plain(text))
        clean(lines, &text);
    *line = (struct line){.number = ++lines->number, .width = scan_size(text)};
    skip_quoting(&text);
    line->text = text;
    scan_trim(&line->text);
    line->indented = line->text.next > text.next;
    line->padded = line->text.end < text.end;
    /* Ctrl-C is echoed before whatever is printed next. */
    scan_text(&line->text, "^C");
    scan_blanks(&line->text);
    return 1;
}

void lines_free(struct lines *lines)
{
    vec_free(&lines->cleaned);
}
