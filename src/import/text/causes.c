#include "import/text/causes.h"

#define PERF_FIELDS "perf script -F comm,pid,tid,cpu,time,event,trace"

const char quoted_printable_cause[] =
    "is quoted-printable, as in a raw mail; decode the file with `python3 -m quopri -d FILE`";
const char wrapped_cause[] = "seems to be the rest of a line that a mail program or a terminal "
                             "wrapped; get the trace as an attachment";

static const char custom_cause[] =
    "is not in blkparse's default layout; run blkparse without -f and -F, or give its input";

static bool ends_with(struct scan text, const char *end)
{
    return scan_size(text) >= strlen(end) && memcmp(text.end - strlen(end), end, strlen(end)) == 0;
}

bool is_quoted_printable(const struct line *line)
{
    const size_t widest = 76;
    struct scan text = line->text;
    const char *equals = line->width > widest ? NULL : memchr(text.next, '=', scan_size(text));

    if (!equals)
        return false;
    /* Its sign ends a broken line. So may the first field, where a terminal cuts the line. */
    if (equals == text.end - 1)
        return !ends_with(text, "comm=") && !ends_with(text, "dev=") && !ends_with(text, "_no=");
    return (equals == text.end - 3 && ends_with(text, "=20")) || scan_has(text, "=C2=A0") ||
           (text.end - equals > 2 && memcmp(equals, "=3D", 3) == 0);
}

bool has_escaped_lines(struct scan text)
{
    return scan_size(text) > 2 * 80 && scan_until(&text, "\\n", NULL) && scan_has(text, "\\n");
}

/* What text has become on its way, whatever it was. */
static const char *cause_in_transport(struct scan text)
{
    if (scan_has(text, "Encoding: base64"))
        return "announces base64, as in a raw mail; save the trace from a mail program, or use "
               "`munpack FILE`";
    if (has_escaped_lines(text))
        return "has \\n for its line ends, as a JSON string has; print the string with `jq -r`";
    if (scan_has(text, "</") || scan_has(text, "&#") || scan_has(text, "&amp;"))
        return "has HTML in it; copy the text from a browser, or use `w3m -dump -cols 999 FILE`";
    if (memchr(text.next, '\b', scan_size(text)))
        return "has a terminal's backspaces in it; remove them with `col -b`";
    if (memchr(text.next, 0, scan_size(text)))
        return "is binary; if it is ftrace's, `echo nobin > trace_options` and read it again";
    return NULL;
}

static bool names_tracepoint(struct scan text)
{
    return scan_has(text, "block_rq_") || scan_has(text, "block_bio_");
}

/* An action's letter, among words that are mostly numbers. */
static bool looks_like_blkparse(struct scan text)
{
    unsigned numbers = 0, others = 0;
    bool has_action = false;

    for (const char *c = text.next; c < text.end;) {
        struct scan word = {c, c};

        while (word.end < text.end && !memchr(" \t,;|", *word.end, 5))
            word.end++;
        c = word.end + (word.end < text.end);
        if (scan_size(word) == 1 && memchr("QGIDCAM", *word.next, 7))
            has_action = true;
        else if (scan_size(word))
            (*(is_digit(word.end[-1]) ? &numbers : &others))++;
    }
    return has_action && numbers >= 2 && numbers >= others;
}

static bool is_base64(struct scan text)
{
    const size_t mail_width = 76, pem_width = 64;

    return (scan_size(text) == mail_width || scan_size(text) == pem_width) &&
           scan_is_made_of(text,
                           "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") &&
           !scan_is_made_of(text, "0123456789abcdef");
}

static bool has_odd_bytes(struct scan text)
{
    for (const char *c = text.next; c < text.end; c++)
        if ((unsigned char)*c > '~' || (*c < ' ' && !is_blank(*c)))
            return true;
    return false;
}

static const char odd_bytes_cause[] =
    "has characters that no tracer prints, as a word processor or a wrong encoding leaves; "
    "get the trace as an attachment";

const char *cause_of_stray_line(const struct line *line)
{
    struct scan text = line->text;
    const char *cause = cause_in_transport(text);
    bool is_like_event = names_tracepoint(text) || scan_has(text, "+");

    if (cause)
        return cause;
    if (is_like_event && is_quoted_printable(line))
        return quoted_printable_cause;
    if (is_base64(text))
        return "is base64; decode the file with `base64 -d FILE`";
    if (scan_has(text, "/* ") && scan_has(text, ": "))
        return "is function_graph's, and has no time; `echo funcgraph-abstime > trace_options` "
               "and read it again";
    if (scan_has(text, " type: ") && is_digit(*text.next))
        return "is in ftrace's raw or hex layout; `echo 0 | tee options/raw options/hex` "
               "and read it again";
    if (scan_has(text, " + ") && has_odd_bytes(text))
        return odd_bytes_cause;
    if (names_tracepoint(text) && (scan_has(text, " + ") || scan_has(text, "sector=")))
        return scan_has(text, "block:") ? "has no time that can be read; use `" PERF_FIELDS "`"
                                        : "has no time that can be read; for ftrace, `echo "
                                          "context-info > trace_options` and read it again";
    return looks_like_blkparse(text) ? custom_cause : NULL;
}

const char *cause_of_bad_event(struct scan text, const struct event_line *line, size_t width,
                               size_t widest)
{
    const char *cause = cause_in_transport(text);
    const struct tracepoint *tracepoint = &line->tracepoint;

    if (cause)
        return cause;
    if (!line->is_blkparse && tracepoint->style == STYLE_PERF &&
        (scan_size(tracepoint->name) ? !scan_size(tracepoint->text)
                                     : scan_has(tracepoint->text, " ")))
        return "is cut short, or lacks the event's name or fields; use `" PERF_FIELDS "`";
    if (width == widest || ends_with(text, "...") || ends_with(text, "\xe2\x80\xa6"))
        return line->is_blkparse
                   ? "is cut short, by a terminal's edge or by blkparse -f; save blkparse's "
                     "default "
                     "output to a file"
                   : "is cut short, as by a terminal's edge; save the tracer's output to a file";
    if (has_odd_bytes(text))
        return odd_bytes_cause;
    return line->is_blkparse ? "is cut short, or not in blkparse's default layout; run blkparse "
                               "without -f and -F"
                             : "is cut short, wrapped or edited; get the tracer's own output";
}
