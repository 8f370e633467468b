#include "cli/run/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "output/format/terminal.h"

void log_line(struct writer *log, enum log_level level, const char *format, ...)
{
    static const struct {
        const char *label;
        enum style style;
    } levels[] = {
        [LOG_PLAIN] = {"", STYLE_PLAIN},
        [LOG_NOTE] = {"iotrail: note: ", STYLE_DIM},
        [LOG_WARNING] = {"iotrail: warning: ", STYLE_WARNING},
        [LOG_ERROR] = {"iotrail: ", STYLE_BAD},
    };
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    print_styled(log, levels[level].style, "%s", levels[level].label);
    print_line(log, "%s", text);
    writer_flush(log);
}

struct shell_word shell_word(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    bool quoted = word[strspn(word, plain)];
    struct shell_word result = {"'"};
    char *out = result.text + quoted;

    for (; *word && out < result.text + sizeof(result.text) - sizeof("'\\'''"); word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    stpcpy(out, quoted ? "'" : "");
    return result;
}
