#include "cli/args/command.h"

#include <errno.h>

#include "base/spelling.h"

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/args/commands.def"
    NULL,
};

const struct command *command_find(const char *name, struct error *error)
{
    struct spelling spelling = {.typed = name};

    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        spelling_consider(&spelling, commands[i]->name);
    }
    if (spelling.best)
        error_set(error, -EINVAL, "unknown command '%s'; did you mean '%s'?", name, spelling.best);
    else if (name[0] == '-')
        error_set(error, -EINVAL, "a command must come before '%s'", name);
    else
        error_set(error, -EINVAL, "unknown command '%s'", name);
    return NULL;
}
