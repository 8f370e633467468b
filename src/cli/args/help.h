#pragma once

#include "cli/args/command.h"

void help_print_overview(struct writer *out);
void help_print_command(struct writer *out, const struct command *command);

/* A line for each command. The build makes the manual pages and the completions from it. */
void help_print_json(struct writer *out);
