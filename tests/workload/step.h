/* One command-line argument: a verb, then plain words and key=value options. */
#ifndef WORKLOAD_STEP_H
#define WORKLOAD_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STEP_MAX_WORDS 16

struct step {
    const char *verb;
    char *words[STEP_MAX_WORDS];
    bool used[STEP_MAX_WORDS];
    size_t count;
    /* The file that the latest `open` step opened. */
    int fd;
};

/* Bad input ends the program, here and in the functions below. */
void step_parse(struct step *step, char *text);
/* A misspelt option must not quietly change what a test does. */
void step_reject_unused(const struct step *step);

const char *step_word(struct step *step, size_t index);
bool step_flag(struct step *step, const char *name);
const char *step_text(struct step *step, const char *key, const char *fallback);
/* Numbers take the suffixes k, m and g. */
int64_t step_number(struct step *step, const char *key, int64_t fallback);
/* Reads a comma-separated list and returns its length, 0 if the key is absent. */
size_t step_numbers(struct step *step, const char *key, int64_t *numbers, size_t capacity);

#endif
