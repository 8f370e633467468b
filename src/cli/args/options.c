#include "cli/args/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "base/units.h"

struct parser {
    const struct option_group *groups;
    size_t group_count;
    struct error *error;
};

/* An option as it was typed. Abbreviations are refused, since a new option could break them. */
struct typed_option {
    char name[64];
    bool is_long;
    const char *value; /* attached to it, or NULL */
};

static struct typed_option split_option(const char *word)
{
    struct typed_option typed = {.is_long = word[1] == '-'};
    size_t length = typed.is_long ? strcspn(word, "=") : 2;

    snprintf(typed.name, sizeof(typed.name), "%.*s", (int)length, word);
    if (word[length])
        typed.value = word + length + typed.is_long;
    return typed;
}

static bool option_is(const struct option_spec *option, const struct typed_option *typed)
{
    return typed->is_long ? strcmp(option->name, typed->name + 2) == 0
                          : option->letter == typed->name[1];
}

static int reject_unknown(const struct parser *parser, const char *word,
                          const struct typed_option *typed)
{
    struct spelling spelling = {.typed = typed->is_long ? typed->name + 2 : word + 1};

    for (size_t i = 0; i < parser->group_count; i++)
        for (const struct option_spec *option = parser->groups[i].options; option->name; option++)
            spelling_consider(&spelling, option->name);
    if (spelling.best)
        return error_set(parser->error, -EINVAL, "unknown option '%s'; did you mean '--%s'?",
                         typed->name, spelling.best);
    return error_set(parser->error, -EINVAL, "unknown option '%s'", typed->name);
}

/* Returns how many words it took. */
static int apply_option(const struct option_spec *option, const struct option_group *group,
                        const struct typed_option *typed, const char *next_word,
                        struct error *error)
{
    bool takes_next = option->value && !typed->value;
    const char *value = takes_next ? next_word : typed->value;

    if (option->value && (!value || !*value || (takes_next && strcmp(value, "--") == 0)))
        return error_set(error, -EINVAL, "%s needs a value: %s %s", typed->name, typed->name,
                         option->value);
    if (!option->value && value)
        return error_set(error, -EINVAL, "%s takes no value", typed->name);

    if (group->given) {
        vec_push(group->given, option->name);
        vec_push(group->given, value);
    }

    int status = option->parse(value, (char *)group->settings + option->offset, error);

    return status ? error_wrap(error, status, "%s", typed->name) : 1 + takes_next;
}

static int parse_option(const struct parser *parser, char **words)
{
    struct typed_option typed = split_option(words[0]);

    for (size_t i = 0; i < parser->group_count; i++) {
        const struct option_group *group = &parser->groups[i];

        for (const struct option_spec *option = group->options; option->name; option++)
            if (option_is(option, &typed))
                return apply_option(option, group, &typed, words[1], parser->error);
    }
    return reject_unknown(parser, words[0], &typed);
}

int options_parse(const struct option_group *groups, size_t group_count, char **words,
                  word_list *operands, char ***rest, struct error *error)
{
    const struct parser parser = {groups, group_count, error};

    while (*words && strcmp(*words, "--") != 0) {
        int taken = 1;

        if (words[0][0] == '-' && words[0][1])
            taken = parse_option(&parser, words);
        else
            vec_push(operands, *words);
        if (taken < 0)
            return taken;
        words += taken;
    }
    *rest = *words ? words + 1 : NULL;
    return 0;
}

int option_flag(const char *text UNUSED, void *target, struct error *error UNUSED)
{
    *(bool *)target = true;
    return 0;
}

int option_text(const char *text, void *target, struct error *error UNUSED)
{
    *(const char **)target = text;
    return 0;
}

int option_words(const char *text, void *target, UNUSED struct error *error)
{
    vec_push((word_list *)target, text);
    return 0;
}

int option_positive(const char *text, void *target, struct error *error)
{
    errno = 0;

    uint64_t value = strtoull(text, NULL, 10);

    if (text[strspn(text, "0123456789")] || errno || !value)
        return error_set(error, -EINVAL, "'%s' is not a whole number above zero", text);
    *(uint64_t *)target = value;
    return 0;
}

int option_duration(const char *text, void *target, struct error *error)
{
    return parse_duration(text, 0, target, error);
}

int option_seconds(const char *text, void *target, struct error *error)
{
    int status = parse_duration(text, NS_PER_S, target, error);

    if (!status && !*(uint64_t *)target)
        return error_set(error, -EINVAL, "the time must be above zero");
    return status;
}

int option_percent(const char *text, void *target, struct error *error)
{
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double percent = strtod(text, &end);

    if (!digits || end != text + digits || (*end && strcmp(end, "%") != 0))
        return error_set(error, -EINVAL, "'%s' is not a percentage, such as 20%%", text);
    *(double *)target = percent / 100;
    return 0;
}

int option_size(const char *text, void *target, struct error *error)
{
    return parse_size(text, target, error);
}
