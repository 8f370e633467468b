/*
 * A thread's name may hold anything, so a line is read from its time outwards:
 *
 *     my app-12  (   10) [001] d.h1.  17.899936: block_plug: ...     ftrace, trace-cmd
 *     my app-12     1d.h1.  17.899936: block_plug: ...               their latency layout
 *     my app  12  1 0 00000000 0000004b [0089ed46] 76.763ms (+0.156ms): ...    with `verbose`
 *     my app  10/12 [001]  17.899936:   1 block:block_plug: ...      perf
 */
#include "import/ftrace/tracepoint.h"

#include "base/units.h"
#include "import/join/window.h"

enum {
    MAX_HEADER_BYTES = 256
};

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

bool tracepoint_scan_flags(struct scan flags, struct tracepoint *tracepoint)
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
    struct scan word = scan_last_word(&rest);
    bool found = scan_bracketed_cpu(word, tracepoint);

    if (!found && tracepoint_scan_flags(word, tracepoint))
        found = scan_bracketed_cpu(scan_last_word(&rest), tracepoint);
    else if (!found)
        found = scan_u32(&word, &tracepoint->cpu) && tracepoint_scan_flags(word, tracepoint);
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

void tracepoint_scan_event(struct scan text, struct tracepoint *tracepoint)
{
    /* `trace-cmd report --ts-diff` adds the time since the line before. */
    if (scan_text(&text, "(+"))
        scan_until(&text, ")", NULL);

    struct scan rest = text;
    struct scan name = scan_word(&rest);
    struct scan digits = name;
    uint64_t period;

    tracepoint->name = (struct scan){text.next, text.next};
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
    /* With `perf script -F ip,sym,dso -G`, the place in the kernel follows. */
    if (tracepoint->style == STYLE_PERF && scan_size(text) && text.end[-1] == ')' &&
        scan_has(text, " (["))
        for (struct scan after = text, before; scan_until(&after, " ffff", &before);)
            text.end = before.end;
    tracepoint->text = text;
}

/* `perf script -F +misc,+tod` adds "K" and "2025-01-31 19:44:47.552550". */
static void skip_perf_columns(struct scan *head)
{
    struct scan rest = *head;
    struct scan word = scan_last_word(&rest);

    if (scan_size(word) > 8 && word.next[2] == ':' && word.next[5] == ':') {
        scan_last_word(&rest);
        *head = rest;
        word = scan_last_word(&rest);
    }
    if (scan_size(word) && scan_size(word) <= 2 && scan_is_made_of(word, "KUHGgMESp"))
        *head = rest;
}

static bool scan_verbose(struct scan head, struct tracepoint *tracepoint)
{
    const unsigned columns_after_cpu = 4;
    struct scan delay = scan_last_word(&head);
    struct scan time = scan_last_word(&head);

    if (!scan_text(&delay, "(+") || !scan_seconds(&time, &tracepoint->time_ns) ||
        !scan_is(time, "ms"))
        return false;
    tracepoint->time_ns /= NS_PER_S / NS_PER_MS;
    for (unsigned i = 0; i < columns_after_cpu; i++)
        scan_last_word(&head);

    struct scan cpu = scan_last_word(&head);
    struct scan thread = scan_last_word(&head);

    tracepoint->comm = without_prefix(head);
    return scan_u32(&cpu, &tracepoint->cpu) && scan_u32(&thread, &tracepoint->thread);
}

/* "block:block_plug:" is no prose, whatever comes before it. */
static bool names_perf_event(struct scan text)
{
    struct scan word = scan_word(&text);

    if (scan_is_made_of(word, "0123456789"))
        word = scan_word(&text);
    return last_char(&word, ':') && scan_until(&word, ":", NULL) && scan_has(word, "_");
}

static bool scan_head(struct scan head, struct scan event, struct tracepoint *tracepoint)
{
    struct scan whole = head;

    if (!scan_time(scan_last_word(&head), tracepoint)) {
        if (!scan_verbose(whole, tracepoint))
            return false;
        tracepoint_scan_event(event, tracepoint);
        return true;
    }
    skip_perf_columns(&head);

    bool has_cpu = scan_cpu(&head, tracepoint);

    if (!scan_thread(head, tracepoint, has_cpu)) {
        if (!names_perf_event(event))
            return false;
        tracepoint->style = STYLE_PERF;
        tracepoint->has_no_thread = true;
        tracepoint->thread = tracepoint->process = 0;
        tracepoint->comm = without_prefix(head);
    }
    tracepoint_scan_event(event, tracepoint);
    /* Without a CPU or an event's name, it could be prose. */
    return has_cpu || (scan_size(tracepoint->name) && !tracepoint->time_has_no_unit);
}

bool tracepoint_scan(struct scan line, struct tracepoint *tracepoint)
{
    const char *limit = line.next + MIN(scan_size(line), MAX_HEADER_BYTES);

    for (const char *colon = line.next; (colon = memchr(colon, ':', (size_t)(limit - colon)));
         colon++) {
        struct scan head = {line.next, colon};

        if (colon + 1 < line.end && !is_blank(colon[1]))
            continue;
        *tracepoint = (struct tracepoint){0};
        if (scan_head(head, (struct scan){colon + 1, line.end}, tracepoint) &&
            tracepoint->cpu < MAX_IMPORTED_CPUS)
            return true;
    }
    return false;
}

bool tracepoint_scan_logged(struct scan line, struct tracepoint *tracepoint)
{
    *tracepoint = (struct tracepoint){.comm = {line.next, line.next}, .has_no_thread = true};
    if (!scan_until(&line, "[", NULL) || !scan_seconds(&line, &tracepoint->time_ns) ||
        !scan_text(&line, "]"))
        return false;
    tracepoint_scan_event(line, tracepoint);
    return scan_has(tracepoint->name, "_");
}
