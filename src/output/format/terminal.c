#include "output/format/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output/format/escape.h"

enum {
    MIN_COLUMNS = 60,
    MAX_FORMATTED = 16384,
};

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* Containers and services often set no locale, and their output still ends up in UTF-8. */
static bool locale_allows_unicode(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *locale = setting(names[i]);

        if (locale)
            return strcasestr(locale, "utf") != NULL;
    }
    return true;
}

void terminal_adapt(struct writer *writer)
{
    const char *terminal = setting("TERM");
    struct winsize size;

    writer->unicode = locale_allows_unicode();
    if (!isatty(writer->fd))
        return;
    writer->colour = !setting("NO_COLOR") && !(terminal && strcmp(terminal, "dumb") == 0);
    if (ioctl(writer->fd, TIOCGWINSZ, &size) == 0 && size.ws_col)
        writer->columns = MIN(writer->columns, MAX(size.ws_col, (unsigned)MIN_COLUMNS));
}

void write_style(struct writer *writer, enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m",        [STYLE_BOLD] = "\033[1m",
        [STYLE_DIM] = "\033[2m",          [STYLE_GOOD] = "\033[32m",
        [STYLE_WARNING] = "\033[1;33m",   [STYLE_BAD] = "\033[1;31m",
        [STYLE_ABOVE_BLOCK] = "\033[36m", [STYLE_QUEUE] = "\033[33m",
        [STYLE_DEVICE] = "\033[35m",
    };

    if (writer->colour)
        write_literal(writer, sequences[style]);
}

static __attribute__((format(printf, 3, 0))) size_t
print_arguments(struct writer *writer, enum style style, const char *format, va_list arguments)
{
    char text[MAX_FORMATTED];

    vsnprintf(text, sizeof(text), format, arguments);
    if (style == STYLE_PLAIN)
        return write_name(writer, text);
    write_style(writer, style);

    size_t width = write_name(writer, text);

    write_style(writer, STYLE_PLAIN);
    return width;
}

size_t print(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t width = print_arguments(writer, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    return width;
}

size_t print_styled(struct writer *writer, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t width = print_arguments(writer, style, format, arguments);
    va_end(arguments);
    return width;
}

void print_line(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_arguments(writer, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    write_char(writer, '\n');
}

void print_heading(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    write_char(writer, '\n');
    va_start(arguments, format);
    print_arguments(writer, STYLE_BOLD, format, arguments);
    va_end(arguments);
    write_char(writer, '\n');
}

static bool starts_with_unit(const char *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB", "TiB"};
    size_t length = strcspn(text, " ,.;:)");

    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strlen(units[i]) == length && memcmp(units[i], text, length) == 0)
            return true;
    return false;
}

/* A number stays on one line with its unit. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " ");

    if (text[length] && starts_with_unit(text + length + 1))
        length += 1 + strcspn(text + length + 1, " ");
    return length;
}

void print_paragraph(struct writer *writer, size_t column, size_t indent, const char *format, ...)
{
    char text[MAX_FORMATTED];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (const char *word = text; *word;) {
        size_t length = word_length(word);

        if (column > indent && column + 1 + length > writer->columns) {
            write_char(writer, '\n');
            column = 0;
        }
        if (column || indent)
            column = pad_to(writer, column, indent);
        column += write_escaped(writer, word, length, ESCAPE_TERMINAL);
        word += length + (word[length] == ' ');
    }
    write_char(writer, '\n');
}

size_t pad_to(struct writer *writer, size_t column, size_t target)
{
    size_t count = column < target ? target - column : 1;

    write_spaces(writer, count);
    return column + count;
}

size_t print_bar(struct writer *writer, enum style style, double share, unsigned width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    unsigned length = share > 0 ? (unsigned)(MIN(share, 1) * width * 8 + 0.5) : 0;

    if (!writer->unicode)
        length = (length + 4) / 8 * 8;
    write_style(writer, style);
    for (unsigned i = 0; i < length / 8; i++)
        write_literal(writer, writer->unicode ? "█" : "#");
    write_literal(writer, eighths[length % 8]);
    write_style(writer, STYLE_PLAIN);
    return (length + 7) / 8;
}

struct short_text format_share(double share)
{
    struct short_text result = {"<1%"};

    if (share == 0 || share >= 0.005)
        snprintf(result.text, sizeof(result.text), "%.0f%%", share * 100);
    return result;
}

struct short_text format_moment(const struct trace_info *info, uint64_t time_ns)
{
    uint64_t wall_ns = info->started_ns + time_ns;
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct short_text result;
    struct tm local;

    if (info->started_ns && localtime_r(&seconds, &local))
        snprintf(result.text, sizeof(result.text), "%02d:%02d:%02d.%03u", local.tm_hour,
                 local.tm_min, local.tm_sec, (unsigned)(wall_ns % NS_PER_S / NS_PER_MS));
    else
        snprintf(result.text, sizeof(result.text), "%.3f s", (double)time_ns / NS_PER_S);
    return result;
}
