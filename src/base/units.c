#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    uint64_t scale;
};

/* The last unit has no name. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    size_t digits = strspn(text, "0123456789.");
    char *end;
    long double number = strtold(text, &end);

    if (!digits || end != text + digits)
        return false;
    end += strspn(end, " ");
    for (; units->name; units++) {
        long double value = number * (long double)units->scale + 0.5L;

        if (units->scale && strcasecmp(end, units->name) == 0 && value < (long double)INT64_MAX) {
            *result = (uint64_t)value;
            return true;
        }
    }
    return false;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct error *error)
{
    const struct unit units[] = {
        {"", bare_unit_ns},     {"ns", 1},
        {"us", NS_PER_US},      {"µs", NS_PER_US},
        {"ms", NS_PER_MS},      {"s", NS_PER_S},
        {"m", 60 * NS_PER_S},   {"min", 60 * NS_PER_S},
        {"h", 3600 * NS_PER_S}, {0},
    };

    /* Zero needs no unit. */
    if (parse_scaled(strcmp(text, "0") == 0 ? "0s" : text, units, ns))
        return 0;
    return error_set(error, -EINVAL,
                     "'%s' is not a time; give a number and a unit, such as 250us, 10ms or 2s",
                     text);
}

int parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},     {"b", 1},     {"k", KIB}, {"kb", KIB}, {"kib", KIB}, {"m", MIB},
        {"mb", MIB}, {"mib", MIB}, {"g", GIB}, {"gb", GIB}, {"gib", GIB}, {0},
    };

    if (parse_scaled(text, units, bytes))
        return 0;
    return error_set(error, -EINVAL, "'%s' is not a size; give one such as 512k, 64M or 1G", text);
}

struct short_text format_duration(uint64_t ns)
{
    struct short_text result;
    double value = (double)ns;

    if (ns < NS_PER_US)
        snprintf(result.text, sizeof(result.text), "%" PRIu64 " ns", ns);
    else if (ns < NS_PER_MS - 50)
        snprintf(result.text, sizeof(result.text), "%.1f us", value / NS_PER_US);
    else if (ns < NS_PER_S - 50 * NS_PER_US)
        snprintf(result.text, sizeof(result.text), "%.1f ms", value / NS_PER_MS);
    else
        snprintf(result.text, sizeof(result.text), "%.2f s", value / NS_PER_S);
    return result;
}

struct short_text format_size(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text result;
    size_t power = 0;

    while (power + 1 < ARRAY_SIZE(names) && bytes >> (10 * power) >= KIB)
        power++;

    uint64_t scale = 1ULL << (10 * power);
    int decimals = bytes % scale != 0 && bytes / scale < 100;

    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, (double)bytes / (double)scale,
             names[power]);
    return result;
}

struct short_text format_count(uint64_t count)
{
    struct short_text result;
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    char *out = result.text;

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return result;
}

struct short_text format_utc(uint64_t ns)
{
    time_t seconds = (time_t)(ns / NS_PER_S);
    struct short_text result;
    struct tm utc;
    size_t length = strftime(result.text, sizeof(result.text), "%FT%T", gmtime_r(&seconds, &utc));

    snprintf(result.text + length, sizeof(result.text) - length, ".%09uZ",
             (unsigned)(ns % NS_PER_S));
    return result;
}

struct counted_text format_counted(uint64_t count, const char *singular, const char *plural)
{
    struct counted_text result;

    snprintf(result.text, sizeof(result.text), "%s %s", format_count(count).text,
             count == 1 ? singular : plural);
    return result;
}

uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}
