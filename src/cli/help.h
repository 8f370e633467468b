#pragma once

#include "cli/command.h"

void help_print_overview(struct writer *out);
void help_print_command(struct writer *out, const struct command *command);
