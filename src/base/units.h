/* Times and sizes, as people type and read them. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define SECTOR_BYTES 512U

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct short_text {
    char text[32];
};

/* "250us", "1.5ms", "2s", "5m", "1h". A bare number is in `bare_unit_ns`, or refused if 0. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct error *error);

/* "4096", "64k", "64M", "1GiB": powers of 1024. */
int parse_size(const char *text, uint64_t *bytes, struct error *error);

struct short_text format_duration(uint64_t ns); /* "212.4 ms" */
struct short_text format_size(uint64_t bytes);  /* "48 MiB" */
struct short_text format_count(uint64_t count); /* "1,024,000" */
struct short_text format_utc(uint64_t ns);      /* since the epoch, as RFC 3339 */

struct counted_text {
    char text[96];
};

/* "1 line was", "1,024 lines were" */
struct counted_text format_counted(uint64_t count, const char *singular, const char *plural);

uint64_t clock_ns(clockid_t clock);
