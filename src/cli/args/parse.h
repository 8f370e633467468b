/* A command line into an invocation. */
#pragma once

#include "cli/args/command.h"

enum {
    MAX_OPTION_GROUPS = 11
};

/* Every option of `command`, writing into `invocation` and `settings`. Returns the count. */
size_t invocation_groups(const struct command *command, struct invocation *invocation,
                         void *settings, struct option_group *groups);

/* `words` follow the command's name. A failure is bad usage. */
int invocation_parse(struct invocation *invocation, const struct command *command, void *settings,
                     char **words, struct error *error);
void invocation_free(struct invocation *invocation);
