/* Fills in the sentences and the advice of the table of reasons. */
#pragma once

#include "explain/cause.h"
#include "wording/phrases.h"

/* Names in it are raw: escape them on output. */
struct sentence {
    char text[1280];
};

/*
 * Adds the template, with each {name} filled in from the cause. What stands in [brackets] is left
 * out if a name within them has no value.
 */
void say_template(struct sentence *out, const char *template, const struct cause *cause);

/* Goes on from "It waited 5 ms". */
void say_reason(struct sentence *out, const struct cause *cause);

/* Whether it names only what exists, and closes what it opens. */
bool template_is_valid(const char *template);

/* "backup (5530)", "sda" or a cgroup's path. Empty for none. */
struct phrase phrase_culprit(const struct culprit *culprit);
