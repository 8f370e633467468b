/* The file that --html names. */
#pragma once

#include "cli/args/command.h"

typedef int page_maker(void *job, struct writer *out);

/* The file is made first, so that a wrong path does not cost a trace. A failure leaves none. */
int page_file_save(struct context *context, const char *path, page_maker *make, void *job);
