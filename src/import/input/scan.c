#include "import/input/scan.h"

#include "base/units.h"

bool scan_is_made_of(struct scan scan, const char *characters)
{
    for (const char *c = scan.next; c < scan.end; c++)
        if (!*c || !strchr(characters, *c))
            return false;
    return true;
}

struct scan scan_word(struct scan *scan)
{
    scan_blanks(scan);

    const char *start = scan->next;

    while (scan->next < scan->end && !is_blank(*scan->next))
        scan->next++;
    return (struct scan){start, scan->next};
}

struct scan scan_last_word(struct scan *scan)
{
    scan_trim(scan);

    const char *end = scan->end;

    while (scan->end > scan->next && !is_blank(scan->end[-1]))
        scan->end--;
    return (struct scan){scan->end, end};
}

bool scan_until(struct scan *scan, const char *text, struct scan *before)
{
    const char *found = memmem(scan->next, scan_size(*scan), text, strlen(text));

    if (!found)
        return false;
    if (before)
        *before = (struct scan){scan->next, found};
    scan->next = found + strlen(text);
    return true;
}

static int hex_value(char c)
{
    if (is_digit(c))
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool scan_hex(struct scan *scan, uint64_t *value)
{
    struct scan rest = *scan;
    uint64_t sum = 0;

    scan_blanks(&rest);
    scan_text(&rest, "0x");
    if (rest.next == rest.end || hex_value(*rest.next) < 0)
        return false;
    for (; rest.next < rest.end && hex_value(*rest.next) >= 0; rest.next++) {
        if (sum >> 60)
            return false;
        sum = sum << 4 | (unsigned)hex_value(*rest.next);
    }
    *scan = rest;
    *value = sum;
    return true;
}

bool scan_integer(struct scan *scan, int64_t *value)
{
    struct scan rest = *scan;
    bool negative = scan_text(&rest, "-");
    uint64_t magnitude;

    if (!(scan_text(&rest, "0x") ? scan_hex : scan_decimal)(&rest, &magnitude))
        return false;
    *scan = rest;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool scan_seconds(struct scan *scan, uint64_t *ns)
{
    struct scan rest = *scan;
    uint64_t seconds;

    if (!scan_decimal(&rest, &seconds) || seconds > INT64_MAX / NS_PER_S || scan_size(rest) < 2 ||
        (*rest.next != '.' && *rest.next != ',') || !is_digit(rest.next[1]))
        return false;
    *ns = seconds * NS_PER_S;
    rest.next++;
    for (uint64_t unit = NS_PER_S / 10; rest.next < rest.end && is_digit(*rest.next); unit /= 10)
        *ns += unit * (uint64_t)(*rest.next++ - '0');
    *scan = rest;
    return true;
}

bool scan_device(struct scan *scan, uint32_t *device)
{
    struct scan rest = *scan;
    uint32_t major, minor;

    if (!scan_u32(&rest, &major) || !scan_text(&rest, ",") || !scan_u32(&rest, &minor) ||
        major > DEVICE_MAJOR(UINT32_MAX) || minor > DEVICE_MINOR(UINT32_MAX))
        return false;
    *scan = rest;
    *device = DEVICE_NUMBER(major, minor);
    return true;
}

size_t scan_bytes(struct scan *scan, uint8_t *bytes, size_t room)
{
    size_t count = 0;
    uint64_t value;

    scan_text(scan, "ARRAY[");
    while (count < room && scan_hex(scan, &value) && value <= UINT8_MAX) {
        bytes[count++] = (uint8_t)value;
        scan_text(scan, ",");
    }
    return count;
}

static bool starts_field(const char *at, const char *end)
{
    const char *name = at;

    while (at < end && ((*at >= 'a' && *at <= 'z') || *at == '_' || is_digit(*at)))
        at++;
    return at > name && at < end && *at == '=';
}

static bool find_field(struct scan *fields, const char *name)
{
    const char *start = fields->next;

    for (struct scan before; scan_until(fields, name, &before);)
        if ((before.end == start || is_blank(before.end[-1]) || before.end[-1] == '(') &&
            fields->next < fields->end && *fields->next == '=') {
            fields->next++;
            return true;
        }
    return false;
}

static struct scan up_to_next_field(struct scan text)
{
    struct scan value = {text.next, text.next};

    while (value.end < text.end && !(is_blank(*value.end) && starts_field(value.end + 1, text.end)))
        value.end++;
    return value;
}

bool field_text(struct scan fields, const char *name, struct scan *value)
{
    if (!find_field(&fields, name))
        return false;
    *value = up_to_next_field(fields);
    scan_trim(value);
    return true;
}

bool field_comm(struct scan *fields, const char *name, const char *next, struct scan *comm)
{
    struct scan text = *fields;

    if (!find_field(&text, name))
        return false;

    struct scan reach = {text.next, text.next + MIN(scan_size(text), COMM_SIZE - 1 + strlen(next))};
    const char *end = NULL;

    for (struct scan before; scan_until(&reach, next, &before);)
        end = before.end;
    if (!end)
        end = scan_size(text) < COMM_SIZE ? text.end : up_to_next_field(text).end;
    *comm = (struct scan){text.next, end};
    fields->next = end;
    return true;
}

bool field_integer(struct scan fields, const char *name, int64_t *value)
{
    return find_field(&fields, name) && scan_integer(&fields, value);
}

bool field_u32(struct scan fields, const char *name, uint32_t *value)
{
    int64_t wide;

    if (!field_integer(fields, name, &wide) || wide < 0 || wide > UINT32_MAX)
        return false;
    *value = (uint32_t)wide;
    return true;
}
