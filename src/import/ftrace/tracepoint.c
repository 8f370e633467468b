/*
 * A thread's name may hold anything, so a line is read from its time outwards:
 *
 *     my app-12  (   10) [001] d.h1.  17.899936: block_plug: ...     ftrace, trace-cmd
 *     my app-12     1d.h1.  17.899936: block_plug: ...               their latency layout
 *     my app  10/12 [001]  17.899936:   1 block:block_plug: ...      perf
 */
#include "import/ftrace/tracepoint.h"

#include "base/units.h"
#include "import/join/window.h"

enum {
    MAX_HEADER_BYTES = 256
};

static struct scan last_word(struct scan *head)
{
    scan_trim(head);

    const char *end = head->end;

    while (head->end > head->next && !is_blank(head->end[-1]))
        head->end--;
    return (struct scan){head->end, end};
}

static bool last_number(struct scan *head, uint32_t *number)
{
    struct scan digits = {head->end, head->end};

    while (digits.next > head->next && is_digit(digits.next[-1]))
        digits.next--;
    head->end = digits.next;
    return scan_u32(&digits, number);
}

static bool last_char(struct scan *head, char c)
{
    if (head->end == head->next || head->end[-1] != c)
        return false;
    head->end--;
    return true;
}

static bool scan_time(struct scan word, struct tracepoint *tracepoint)
{
    if (scan_seconds(&word, &tracepoint->time_ns))
        return scan_done(word);
    if (!scan_decimal(&word, &tracepoint->time_ns) || tracepoint->time_ns > INT64_MAX)
        return false;
    tracepoint->time_has_no_unit = scan_done(word);
    if (tracepoint->time_has_no_unit)
        return true;
    /* The latency layout marks a long delay after the unit. */
    return scan_text(&word, "us") && scan_size(word) <= 1 &&
           !__builtin_mul_overflow(tracepoint->time_ns, NS_PER_US, &tracepoint->time_ns);
}

static bool scan_flags(struct scan flags, struct tracepoint *tracepoint)
{
    if (scan_size(flags) < 3 || scan_size(flags) > 8 || is_digit(*flags.next) ||
        !memchr(".dDXb", *flags.next, 5))
        return false;
    tracepoint->context = flags.next[2] == '.' ? CONTEXT_TASK : CONTEXT_INTERRUPT;
    return true;
}

static bool scan_bracketed_cpu(struct scan word, struct tracepoint *tracepoint)
{
    if (scan_is(word, "[-01]"))
        return true;
    return scan_text(&word, "[") && scan_u32(&word, &tracepoint->cpu) && scan_is(word, "]");
}

/* Only perf may leave the CPU out. */
static bool scan_cpu(struct scan *head, struct tracepoint *tracepoint)
{
    struct scan rest = *head;
    struct scan word = last_word(&rest);
    bool found = scan_bracketed_cpu(word, tracepoint);

    if (!found && scan_flags(word, tracepoint))
        found = scan_bracketed_cpu(last_word(&rest), tracepoint);
    else if (!found)
        found = scan_u32(&word, &tracepoint->cpu) && scan_flags(word, tracepoint);
    if (found) {
        *head = rest;
    } else {
        tracepoint->cpu = 0;
        tracepoint->context = CONTEXT_UNKNOWN;
    }
    return found;
}

/* "(  123)", or "(-----)" when ftrace does not know. */
static void scan_process(struct scan *head, struct tracepoint *tracepoint)
{
    const char *open = memrchr(head->next, '(', scan_size(*head));

    if (!open || head->end[-1] != ')')
        return;

    struct scan inside = {open + 1, head->end};

    scan_u32(&inside, &tracepoint->process);
    head->end = open;
    scan_trim(head);
}

/* What is too long for a name starts with an instance's name, or a log's or grep's prefix. */
static struct scan without_prefix(struct scan comm)
{
    scan_trim(&comm);
    while (scan_size(comm) >= COMM_SIZE &&
           (scan_until(&comm, "  ", NULL) || scan_until(&comm, " ", NULL)))
        scan_blanks(&comm);
    return comm;
}

static bool scan_thread(struct scan head, struct tracepoint *tracepoint, bool has_cpu)
{
    scan_trim(&head);
    scan_process(&head, tracepoint);
    if (!last_number(&head, &tracepoint->thread))
        return false;
    if (last_char(&head, '-')) {
        /* perf shows a thread that has exited as -1. */
        bool exited = tracepoint->thread == 1 && (last_char(&head, ' ') || last_char(&head, '/'));

        tracepoint->thread = exited ? 0 : tracepoint->thread;
        tracepoint->style = exited                ? STYLE_PERF
                            : tracepoint->context ? STYLE_FTRACE
                                                  : STYLE_TRACE_CMD;
        tracepoint->comm = without_prefix(head);
        return has_cpu || exited;
    }
    if (last_char(&head, '/') && !last_number(&head, &tracepoint->process))
        return false;
    tracepoint->style = STYLE_PERF;
    tracepoint->comm = without_prefix(head);
    return !scan_size(head) || is_blank(head.end[-1]);
}

static void scan_name(struct scan text, struct tracepoint *tracepoint)
{
    /* `trace-cmd report --ts-diff` adds the time since the line before. */
    if (scan_text(&text, "(+"))
        scan_until(&text, ")", NULL);

    struct scan rest = text;
    struct scan name = scan_word(&rest);
    struct scan digits = name;
    uint64_t period;

    if (tracepoint->style == STYLE_PERF && scan_decimal(&digits, &period) && scan_done(digits))
        name = scan_word(&rest);
    if (last_char(&name, ':') && !memchr(name.next, '(', scan_size(name))) {
        scan_until(&name, ":", NULL);
        tracepoint->name = name;
        text = rest;
    }
    /* The fields follow raw when the tool cannot print them as the kernel would. */
    scan_text(&text, "[FAILED TO PARSE]");
    scan_blanks(&text);
    tracepoint->text = text;
}

bool tracepoint_scan(struct scan line, struct tracepoint *tracepoint)
{
    const char *limit = line.next + MIN(scan_size(line), MAX_HEADER_BYTES);

    for (const char *colon = line.next; (colon = memchr(colon, ':', (size_t)(limit - colon)));
         colon++) {
        struct scan head = {line.next, colon};

        if (colon + 1 < line.end && !is_blank(colon[1]))
            continue;
        *tracepoint = (struct tracepoint){.name = {colon, colon}};
        if (!scan_time(last_word(&head), tracepoint))
            continue;

        bool has_cpu = scan_cpu(&head, tracepoint);

        if (tracepoint->cpu >= MAX_IMPORTED_CPUS || !scan_thread(head, tracepoint, has_cpu))
            continue;
        scan_name((struct scan){colon + 1, line.end}, tracepoint);
        /* Without a CPU or an event's name, it could be prose. */
        if (has_cpu || (scan_size(tracepoint->name) && !tracepoint->time_has_no_unit))
            return true;
    }
    return false;
}
