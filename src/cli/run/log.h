/* Messages on standard error. Each is one line, escaped and sent at once. */
#pragma once

#include "output/format/writer.h"

enum log_level {
    LOG_PLAIN,
    LOG_NOTE,
    LOG_WARNING,
    LOG_ERROR,
};

void log_line(struct writer *log, enum log_level level, const char *format, ...) PRINTF_LIKE(3);

/* A path as a shell would need it, for a command that the reader may copy. */
struct shell_word {
    char text[1024];
};

struct shell_word shell_word(const char *word);
