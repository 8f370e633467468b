#include "import/text/asides.h"

#include <strings.h>

#include "import/blktrace/blkparse.h"
#include "import/ftrace/function_graph.h"

static bool says_left_out(struct scan line)
{
    static const char *const words[] = {"snip", "cut", "omit", "skip", "trunc", "trim", "elid"};

    for (struct scan word; scan_size(word = scan_word(&line));)
        for (size_t i = 0; i < ARRAY_SIZE(words); i++)
            if (scan_size(word) >= strlen(words[i]) &&
                strncasecmp(word.next, words[i], strlen(words[i])) == 0)
                return true;
    return false;
}

bool aside_is_ellipsis(struct scan line)
{
    const size_t longest = 48;
    struct scan inside = line;

    if (scan_size(line) > longest)
        return false;
    while (inside.next < inside.end && memchr("[(<{-*/ ", *inside.next, 8))
        inside.next++;
    while (inside.next < inside.end && memchr("])>}-*/ ", inside.end[-1], 8))
        inside.end--;
    if (scan_text(&inside, "..") || scan_text(&inside, ". .") ||
        scan_text(&inside, "\xe2\x80\xa6") || scan_text(&inside, "\xe2\x8b\xae"))
        return true;
    /* A word counts only where it is set off, as "cut" also starts a process's name. */
    return scan_is(line, "snip") ||
           (inside.next > line.next && inside.end < line.end && says_left_out(inside));
}

bool aside_is_furniture(struct scan line)
{
    static const char *const starts[] = {"cpus=", "version =", "```",          "~~~",
                                         "===",   "TRACE:",    "PERF_RECORD_", "{code",
                                         "{nofo", "<pre>",     "</pre>",       "=>"};
    uint32_t cpu;

    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (scan_text(&line, starts[i]))
            return true;
    if (blkparse_is_summary(line) || scan_is_made_of(line, "-_*/ ") || function_graph_is_call(line))
        return true;
    if (!scan_text(&line, "CPU"))
        return false;
    scan_text(&line, ":");
    return scan_u32(&line, &cpu) && (scan_text(&line, "is empty") || scan_text(&line, "[SUBBUF"));
}

/* "CPU:1 [LOST 12 EVENTS]", "CPU:1 [12 EVENTS DROPPED]", and perf trace's "LOST 12 events!". */
bool aside_scan_loss(struct scan line, uint32_t *cpu, uint64_t *count)
{
    *count = 0;
    *cpu = 0;
    /* Until here, that CPU's events were overwritten. */
    if (scan_text(&line, "##### CPU"))
        return scan_u32(&line, cpu);
    if (scan_text(&line, "LOST"))
        return scan_decimal(&line, count) && scan_text(&line, "events");
    if (!scan_text(&line, "CPU:") || !scan_u32(&line, cpu) || !scan_text(&line, "["))
        return false;

    bool says_lost = scan_text(&line, "LOST");

    scan_decimal(&line, count);
    return says_lost || scan_text(&line, "EVENTS");
}

bool aside_scan_overwritten(struct scan line, uint64_t *count)
{
    uint64_t kept, written;

    if (!scan_text(&line, "#") || !scan_text(&line, "entries-in-buffer/entries-written:") ||
        !scan_decimal(&line, &kept) || !scan_text(&line, "/") || !scan_decimal(&line, &written) ||
        written <= kept)
        return false;
    *count = written - kept;
    return true;
}

/* " => io_schedule (ffffffff81000000)" */
bool aside_scan_arrow_frame(struct scan line, struct scan *function)
{
    if (!scan_text(&line, "=>"))
        return false;
    *function = scan_word(&line);
    return true;
}

/* "ffffffff81000000 io_schedule+0x12 ([kernel.kallsyms])", which may end after any word. */
bool aside_scan_address_frame(struct scan line, struct scan *function)
{
    const size_t shortest_bare_address = 4;
    struct scan address = scan_word(&line);

    if (!scan_is_made_of(address, "0123456789abcdef"))
        return false;
    *function = scan_word(&line);
    if (scan_size(*function) && (line.end[-1] == ')' || scan_is(*function, "[unknown]")))
        return true;
    return scan_done(line) && scan_size(address) >= shortest_bare_address &&
           !scan_is_made_of(address, "abcdef");
}
