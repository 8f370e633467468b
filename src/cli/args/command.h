/* What a command declares, and what it is given to run with. */
#pragma once

#include "cli/args/invocation.h"
#include "output/format/writer.h"

enum exit_status {
    EXIT_BAD_USAGE = 2,
    EXIT_FLAWED_TRACE = 3,
    EXIT_PAST_LIMIT = 4,
};

/* A command's surroundings. */
struct context {
    const struct invocation *invocation;
    const void *settings; /* what the command's own options set */
    struct writer *out;   /* results */
    struct writer *log;   /* everything else */
    struct error *error;
    int exit_status; /* if the command does not fail */
};

struct view;

struct command {
    const char *name;
    const char *summary;
    const char *description;
    const char *examples; /* lines of "command  # comment" */
    unsigned takes;       /* enum takes */
    const char *operands; /* for --help, where a file is not just one trace */
    uint32_t live_layers; /* traced unless -e is given; zero for storage */

    /* Its own options, if any, write into a copy of `defaults`. */
    const struct option_spec *options;
    const void *defaults;
    size_t settings_size;

    /* Optional. Runs before anything is opened, and a failure is bad usage. */
    int (*check)(const struct context *context);

    /* One of the two. `show` gets the source opened and a model of it; see cli/run/view.h. */
    int (*show)(struct view *view);
    int (*run)(struct context *context);
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/args/commands.def"

/* In the order of --help, up to NULL. */
extern const struct command *const commands[];

/* NULL, with a suggestion in `error`, if there is none. */
const struct command *command_find(const char *name, struct error *error);
