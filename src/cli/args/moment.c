#include "cli/args/moment.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/units.h"

#define MARK_PREFIX "mark:"

enum {
    /* A time of day up to this long before a trace's start is not taken for the next day's. */
    EARLY_SECONDS = 3600
};

static bool parse_clock(const char *text, struct moment *moment)
{
    struct tm *clock = &moment->clock;
    const char *next = strptime(text, "%Y-%m-%d", clock);
    bool has_date = next && (*next == 'T' || *next == ' ');

    moment->kind = has_date ? MOMENT_DATE : MOMENT_TIME_OF_DAY;
    next = strptime(has_date ? next + 1 : text, "%H:%M", clock);
    if (next && *next == ':' && (next = strptime(next + 1, "%S", clock)) && *next == '.')
        for (uint64_t scale = NS_PER_S / 10; isdigit((unsigned char)*++next); scale /= 10)
            moment->ns += (uint64_t)(*next - '0') * scale;
    moment->has_zone = next && *next && has_date;
    if (moment->has_zone)
        next = strptime(strcmp(next, " UTC") == 0 ? "Z" : next, "%z", clock);
    return next && !*next;
}

int option_moment(const char *text, void *target, struct error *error)
{
    struct moment *moment = target;
    bool has_prefix = strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX)) == 0;

    *moment = (struct moment){MOMENT_MARK, has_prefix ? text + strlen(MARK_PREFIX) : text};
    if (has_prefix || !strchr("0123456789.+-", *text))
        return 0;
    moment->kind = MOMENT_OFFSET;
    if (strchr(text, ':') ? parse_clock(text, moment)
                          : parse_duration(text, NS_PER_S, &moment->ns, error) == 0)
        return 0;
    return error_set(error, -EINVAL,
                     "'%s' is not a time; give an offset such as 2.5s, a time of day such as "
                     "14:02:11.482 or '2025-03-01 14:02', or " MARK_PREFIX "NAME",
                     text);
}

static time_t on_day(const struct moment *moment, const struct tm *day, int days_later)
{
    struct tm clock = moment->clock;

    clock.tm_year = day->tm_year;
    clock.tm_mon = day->tm_mon;
    clock.tm_mday = day->tm_mday + days_later;
    clock.tm_isdst = -1;
    return moment->has_zone ? timegm(&clock) - moment->clock.tm_gmtoff : mktime(&clock);
}

uint64_t moment_since(const struct moment *moment, uint64_t started_ns)
{
    time_t start = (time_t)(started_ns / NS_PER_S);
    time_t earliest = start - EARLY_SECONDS;
    struct tm day = moment->clock;

    if (moment->kind == MOMENT_TIME_OF_DAY)
        localtime_r(&earliest, &day);

    time_t seconds = on_day(moment, &day, 0);

    if (moment->kind == MOMENT_TIME_OF_DAY && seconds < earliest)
        seconds = on_day(moment, &day, 1);
    if (seconds < start)
        return 0;

    uint64_t ns = MIN((uint64_t)(seconds - start), INT64_MAX / NS_PER_S) * NS_PER_S + moment->ns;

    return ns - MIN(ns, started_ns % NS_PER_S);
}
