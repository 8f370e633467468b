/*
 * Times are in milliseconds, no line has a CPU, and the thread is left out if there is only one:
 *
 *     30.604 app/216 block:block_getrq(dev: 8388608, nr_sector: 8, rwbs: "WS", comm: "app")
 *     30.604 app/216 block:block_getrq(8,0 WS 0 + 8 [app])         or with ':' and no parentheses
 *     30.344 ( 0.152 ms): app/216 fsync(fd: 1)            = 0
 *     30.344 (         ): app/216 fsync(fd: 1)            ...
 *     30.344 ( 9.152 ms): app/216  ... [continued]: fsync())   = 0
 */
#include "import/ftrace/perf_trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

#define CONTINUED "... [continued]:"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* perf leaves out a field that is zero. These follow the others, and a field's first value counts.
 */
#define ZERO_FIELDS                                                                             \
    " dev=0 sector=0 nr_sector=0 old_dev=0 old_sector=0 nr_rq=0 host_no=0 channel=0 id=0 "      \
    "lun=0 opcode=0 result=0 driver_tag=0 cid=0 status=0 pid=0 prio=0 target_cpu=0 orig_cpu=0 " \
    "dest_cpu=0 prev_pid=0 prev_prio=0 prev_state=0 next_pid=0 next_prio=0 ret=0"

enum {
    MAX_FIELD_BYTES = 1024,
    MAX_PREFIX_WORDS = 5, /* of grep or a log */
    ONLY_THREAD = 1,      /* stands for the thread where the lines name none */
    LAST_ERRNO = 133,
};

static bool scan_milliseconds(struct scan *text, uint64_t *ns)
{
    struct scan rest = *text;
    uint64_t whole, fraction;

    if (!scan_decimal(&rest, &whole) || whole > INT32_MAX * NS_PER_MS / 1000 ||
        !scan_text(&rest, "."))
        return false;

    const char *point = rest.next;

    if (!scan_decimal(&rest, &fraction) || rest.next - point != 3)
        return false;
    *ns = whole * NS_PER_MS + fraction * NS_PER_US;
    *text = rest;
    return true;
}

static struct scan take_name(struct scan *text)
{
    scan_blanks(text);

    struct scan name = {text->next, text->next};

    while (name.end < text->end && *name.end && strchr(NAME_CHARACTERS, *name.end))
        name.end++;
    text->next = name.end;
    return name;
}

static bool take_character(struct scan *text, char wanted)
{
    if (text->next == text->end || *text->next != wanted)
        return false;
    text->next++;
    return true;
}

/* Leaves `text` after the name. A call has no system. */
static bool scan_event_name(struct scan *text, struct scan *name, bool *is_call)
{
    scan_text(text, CONTINUED);
    *name = take_name(text);
    *is_call = !take_character(text, ':');
    if (!*is_call && scan_size(*name))
        *name = take_name(text);
    return scan_size(*name) &&
           (take_character(text, '(') || (!*is_call && take_character(text, ':')));
}

static bool starts_event(struct scan text, bool calls_too)
{
    struct scan name;
    bool is_call;

    return scan_event_name(&text, &name, &is_call) && (calls_too || !is_call);
}

/* "my app/216". The event may be on the next line. */
static bool scan_thread(struct scan *text, struct tracepoint *tracepoint, bool calls_too)
{
    const char *limit = text->next + MIN(scan_size(*text), COMM_SIZE);

    for (const char *slash = text->next; (slash = memchr(slash, '/', (size_t)(limit - slash)));
         slash++) {
        struct scan rest = {slash + 1, text->end};

        if (rest.next < rest.end && is_digit(*rest.next) && scan_u32(&rest, &tracepoint->thread) &&
            (scan_done(rest) || (is_blank(*rest.next) && starts_event(rest, calls_too)))) {
            tracepoint->comm = (struct scan){text->next, slash};
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool scan_from_time(struct scan line, struct tracepoint *tracepoint)
{
    struct scan duration = {0};
    bool is_call;

    *tracepoint = (struct tracepoint){.style = STYLE_PERF_TRACE, .comm = {line.next, line.next}};
    /* A call that began before perf did has neither a time nor a duration. */
    if (!scan_milliseconds(&line, &tracepoint->time_ns) && !scan_text(&line, "? "))
        return false;

    struct scan rest = line;
    bool has_calls = scan_text(&rest, "(") && scan_until(&rest, "):", &duration);

    if (has_calls) {
        line = rest;
        scan_milliseconds(&duration, &tracepoint->duration_ns);
        tracepoint->time_ns += tracepoint->duration_ns;
    }
    scan_blanks(&line);
    if (!scan_thread(&line, tracepoint, has_calls)) {
        tracepoint->thread = ONLY_THREAD;
        tracepoint->has_no_thread = true;
        if (!starts_event(line, has_calls))
            return false;
    }
    scan_blanks(&line);
    tracepoint->text = line;
    scan_event_name(&line, &tracepoint->name, &is_call);
    return true;
}

bool perf_trace_scan(struct scan line, struct tracepoint *tracepoint)
{
    for (unsigned words = 0; words <= MAX_PREFIX_WORDS; words++, scan_word(&line))
        if (scan_from_time(line, tracepoint))
            return true;
    return false;
}

static struct scan take_value(struct scan *text)
{
    struct scan value = *text;
    bool is_quoted = scan_text(text, "\"");

    value.next = text->next;
    if (!scan_until(text, is_quoted ? "\", " : ", ", &value)) {
        value.end = text->end - (is_quoted && scan_size(*text));
        text->next = text->end;
    }
    /* A thread's number is followed by its name. */
    return is_quoted ? value : scan_word(&value);
}

/* From `a: 1, b: "x"` to `a=1 b=x`, which is how the other tools print raw fields. */
static struct scan as_raw_fields(struct scan text, char *buffer)
{
    char *out = buffer;

    for (struct scan name; scan_until(&text, ": ", &name);) {
        struct scan value = take_value(&text);

        if (out - buffer + scan_size(name) + scan_size(value) + 2 > MAX_FIELD_BYTES)
            break;
        out = mempcpy(out, name.next, scan_size(name));
        *out++ = '=';
        out = mempcpy(out, value.next, scan_size(value));
        *out++ = ' ';
    }
    out -= out > buffer;
    /* This is what ends a block event's name. */
    if (!scan_has((struct scan){buffer, out}, " cmd="))
        out = stpcpy(out, " cmd=");
    return (struct scan){buffer, stpcpy(out, ZERO_FIELDS)};
}

static enum verdict add_fields(struct timeline *timeline, struct tracepoint tracepoint,
                               struct scan fields)
{
    char buffer[MAX_FIELD_BYTES + sizeof(" cmd=" ZERO_FIELDS)];
    struct scan rest = fields;

    scan_text(&fields, "[FAILED TO PARSE]");
    tracepoint.text = fields;
    if (scan_done(fields) ||
        (scan_size(take_name(&rest)) && take_character(&rest, ':') && take_character(&rest, ' ')))
        tracepoint.text = as_raw_fields(fields, buffer);
    return timeline_add(timeline, &tracepoint);
}

/* "4096", or "-1 EIO (Input/output error)". */
static bool scan_result(struct scan text, int64_t *result)
{
    if (!scan_integer(&text, result))
        return false;

    struct scan name = scan_word(&text);

    for (int number = 1; *result == -1 && number <= LAST_ERRNO; number++)
        if (strerrorname_np(number) && scan_is(name, strerrorname_np(number)))
            *result = -number;
    return true;
}

static enum verdict add_call(struct timeline *timeline, struct tracepoint step, struct scan text)
{
    const char *equals = memrchr(text.next, '=', scan_size(text));
    struct scan call = step.name, start = step.text;
    char name[64], fields[32];
    uint64_t exit_ns = step.time_ns;
    int64_t result;
    bool has_result = equals && scan_result((struct scan){equals + 1, text.end}, &result);
    const char *close =
        memrchr(text.next, ')', (size_t)((has_result ? equals : text.end) - text.next));

    if (!close || scan_size(call) > sizeof(name) / 2 || (step.duration_ns && !equals))
        return VERDICT_MALFORMED;
    if (!scan_text(&start, CONTINUED)) {
        step.time_ns = window_reachable_ns(timeline->window, exit_ns - step.duration_ns);
        step.name = (struct scan){
            name, name + sprintf(name, "sys_enter_%.*s", (int)scan_size(call), call.next)};
        add_fields(timeline, step, (struct scan){text.next, close});
    }
    if (!has_result || !exit_ns)
        return VERDICT_USED;
    step.time_ns = exit_ns;
    step.name =
        (struct scan){name, name + sprintf(name, "sys_exit_%.*s", (int)scan_size(call), call.next)};
    step.text = (struct scan){fields, fields + sprintf(fields, "ret=%" PRId64, result)};
    return timeline_add(timeline, &step);
}

enum verdict perf_trace_add(struct timeline *timeline, const struct tracepoint *line)
{
    struct scan text = line->text;
    struct scan name;
    bool is_call;

    if (!scan_event_name(&text, &name, &is_call))
        return VERDICT_MALFORMED;
    if (is_call)
        return add_call(timeline, *line, text);
    if (text.next[-1] == '(') {
        if (!scan_size(text) || text.end[-1] != ')')
            return VERDICT_MALFORMED;
        text.end--;
    }
    return add_fields(timeline, *line, text);
}
