/* Options, declared in tables that drive parsing, --help, the manual and completion. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(const char *) word_list;

/* Stores `text`, which is NULL for an option without a value, in `target`. */
typedef int option_parser(const char *text, void *target, struct error *error);

/* A table ends with an entry that has no name. */
struct option_spec {
    const char *name;
    char letter;       /* or zero */
    const char *value; /* "FILE", or NULL if it takes none */
    option_parser *parse;
    size_t offset; /* of the target, within the group's settings */
    const char *help;
    const char *choices; /* optional: the words that a shell offers as its value, with spaces */
};

struct option_group {
    const char *title;
    const struct option_spec *options;
    void *settings;
    word_list *given; /* optional: gets the name of each option that is given, then its value */
};

/* Parses `words` up to NULL or "--". `*rest` is what follows "--", or NULL without one. */
int options_parse(const struct option_group *groups, size_t group_count, char **words,
                  word_list *operands, char ***rest, struct error *error);

option_parser option_flag;     /* bool */
option_parser option_text;     /* const char * */
option_parser option_words;    /* word_list */
option_parser option_positive; /* uint64_t */
option_parser option_duration; /* uint64_t nanoseconds; the unit is required */
option_parser option_seconds;  /* uint64_t nanoseconds, above zero; seconds without a unit */
option_parser option_percent;  /* double, as a share of one */
option_parser option_size;     /* uint64_t bytes */
