#include "import/text/wrapped.h"

enum {
    MAX_WRAPPED_LINES = 24,
    MAX_WRAPPED_BYTES = 1024,
};

static void append(struct wrapped *wrapped, const struct line *line, bool after_blank)
{
    vec_reserve(&wrapped->text, wrapped->text.count + scan_size(line->text) + 1);
    if (after_blank)
        wrapped->text.items[wrapped->text.count++] = ' ';
    memcpy(wrapped->text.items + wrapped->text.count, line->text.next, scan_size(line->text));
    wrapped->text.count += scan_size(line->text);
    wrapped->lines++;
    wrapped->last_width = line->width;
    wrapped->last_padded = line->padded;
}

void wrapped_start(struct wrapped *wrapped, const struct line *line)
{
    wrapped->text.count = wrapped->lines = 0;
    wrapped->first_number = line->number;
    wrapped->indented = line->indented;
    append(wrapped, line, false);
}

static bool has_room(const struct wrapped *wrapped, const struct line *line)
{
    return wrapped->lines < MAX_WRAPPED_LINES &&
           wrapped->text.count + scan_size(line->text) < MAX_WRAPPED_BYTES;
}

static bool is_open(struct scan text, char opening, char closing)
{
    const char *last = memrchr(text.next, opening, scan_size(text));

    return last && !memchr(last, closing, (size_t)(text.end - last));
}

static bool has_open_parenthesis(struct scan text)
{
    int depth = 0;

    for (const char *c = text.next; c < text.end; c++)
        depth += (*c == '(') - (*c == ')' && depth);
    return depth > 0;
}

static bool has_field(struct scan line)
{
    const char *equals = memchr(line.next, '=', scan_size(line));

    return equals && equals > line.next && !is_blank(equals[-1]) && !scan_text(&line, "cpus=");
}

bool wrapped_goes_on(const struct wrapped *wrapped, const struct line *line)
{
    struct scan text = wrapped_text(wrapped);
    struct scan start = line->text;

    if (!has_room(wrapped, line))
        return false;
    /* The parenthesis may be part of a thread's name, and then a stack may follow. */
    if (has_open_parenthesis(text) && !line->indented && !scan_text(&start, "=>"))
        return true;
    return text.end[-1] == ',' || text.end[-1] == ':' || is_open(text, '[', ']') ||
           (has_field(text) && (has_field(line->text) || scan_text(&start, "CPU:")));
}

/* The bytes of a command are pairs of digits, so a break between two pairs cuts nothing. */
static bool is_between_bytes(struct scan text, struct scan next)
{
    struct scan word = scan_word(&next);

    return scan_size(text) > 3 && memchr(" =(", text.end[-3], 3) && has_open_parenthesis(text) &&
           (scan_size(word) == 2 || (scan_size(word) == 3 && word.end[-1] == ')'));
}

bool wrapped_add_words(struct wrapped *wrapped, const struct line *line, bool maybe_mid_word)
{
    struct scan text = wrapped_text(wrapped);
    struct scan next = line->text;
    bool at_blank = wrapped->last_padded || line->indented;
    bool cuts_number = is_digit(text.end[-1]) && is_digit(*next.next) &&
                       !is_between_bytes(text, next) && !scan_text(&next, "0x");
    bool cuts_name = maybe_mid_word && is_open(text, '[', ']');

    if (!has_room(wrapped, line) || (!at_blank && (cuts_number || cuts_name)))
        return false;
    append(wrapped, line, true);
    return true;
}

bool wrapped_add_rest(struct wrapped *wrapped, const struct line *line)
{
    struct scan text = wrapped_text(wrapped);
    struct scan last = scan_last_word(&text);
    /* The tip of a cut arrow was taken for quoting. */
    bool lost_tip = (scan_is(last, "==") || scan_is(last, "-")) && *line->text.next != '>';

    if (!has_room(wrapped, line))
        return false;
    if (lost_tip)
        vec_push(&wrapped->text, '>');
    append(wrapped, line, lost_tip || wrapped->last_padded || line->indented);
    return true;
}
