#include "step.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void step_parse(struct step *step, char *text)
{
    char *rest = NULL;
    char *word;

    *step = (struct step){.verb = strtok_r(text, " ", &rest), .fd = step->fd};
    if (!step->verb)
        errx(2, "empty step");
    while ((word = strtok_r(NULL, " ", &rest))) {
        if (step->count == STEP_MAX_WORDS)
            errx(2, "%s: too many words", step->verb);
        step->words[step->count++] = word;
    }
}

void step_reject_unused(const struct step *step)
{
    for (size_t i = 0; i < step->count; i++) {
        if (!step->used[i])
            errx(2, "%s: unknown option %s", step->verb, step->words[i]);
    }
}

const char *step_word(struct step *step, size_t index)
{
    if (index >= step->count)
        errx(2, "%s: missing argument", step->verb);
    step->used[index] = true;
    return step->words[index];
}

bool step_flag(struct step *step, const char *name)
{
    for (size_t i = 0; i < step->count; i++) {
        if (strcmp(step->words[i], name) == 0) {
            step->used[i] = true;
            return true;
        }
    }
    return false;
}

const char *step_text(struct step *step, const char *key, const char *fallback)
{
    size_t length = strlen(key);

    for (size_t i = 0; i < step->count; i++) {
        if (strncmp(step->words[i], key, length) == 0 && step->words[i][length] == '=')
            return step_word(step, i) + length + 1;
    }
    return fallback;
}

/* Advances `text` past the number and the comma after it. */
static int64_t take_number(const char **text)
{
    static const char suffixes[] = "kmg";
    char *end;
    int64_t number = strtoll(*text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, *end) : NULL;

    if (end == *text)
        errx(2, "not a number: %s", *text);
    if (suffix) {
        number *= INT64_C(1) << (10 * (suffix - suffixes + 1));
        end++;
    }
    *text = *end == ',' ? end + 1 : end;
    return number;
}

size_t step_numbers(struct step *step, const char *key, int64_t *numbers, size_t capacity)
{
    const char *text = step_text(step, key, "");
    size_t count = 0;

    while (*text) {
        if (count == capacity)
            errx(2, "%s: unexpected %s in %s", step->verb, text, key);
        numbers[count++] = take_number(&text);
    }
    return count;
}

int64_t step_number(struct step *step, const char *key, int64_t fallback)
{
    int64_t number = fallback;

    step_numbers(step, key, &number, 1);
    return number;
}
