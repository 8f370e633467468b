#include "event/mark.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/args/command.h"

struct mark_settings {
    bool begins;
    bool ends;
};

static int check_mark(const struct context *context)
{
    const struct mark_settings *settings = context->settings;
    const char *text = context->invocation->text;

    if (settings->begins && settings->ends)
        return error_set(context->error, -EINVAL, "give --begin or --end, not both");
    if (!text || !*text)
        return error_set(context->error, -EINVAL, "give the mark's text");
    if (strlen(text) > MAX_MARK_BYTES)
        return error_set(context->error, -EINVAL, "the text has %zu bytes; shorten it to %d",
                         strlen(text), MAX_MARK_BYTES);
    return 0;
}

static int run_mark(struct context *context)
{
    const struct mark_settings *settings = context->settings;
    const char *verb = settings->begins ? MARK_VERB_BEGIN
                       : settings->ends ? MARK_VERB_END
                                        : MARK_VERB;
    char path[sizeof(MARK_ROOT MARK_PARENT MARK_VERB_BEGIN) + MAX_MARK_BYTES];

    snprintf(path, sizeof(path), MARK_ROOT MARK_PARENT "%s%s", verb, context->invocation->text);
    if (access(path, F_OK) < 0 && errno == ENOTDIR)
        return 0;
    return error_set(context->error, -ENOTSUP,
                     "a mark needs /dev/null, which is missing here or is a directory; mount /dev");
}

static const struct option_spec options[] = {
    {"begin", 0, NULL, option_flag, offsetof(struct mark_settings, begins),
     "begin a span of this name"},
    {"end", 0, NULL, option_flag, offsetof(struct mark_settings, ends),
     "end the latest span of this name"},
    {0},
};

const struct command mark_command = {
    .name = "mark",
    .summary = "put a mark, or the beginning or end of a span, into every running trace",
    .description = "Puts TEXT on the timeline of every trace that is running, in the name of the "
                   "calling script. It needs no privileges, and does nothing when nobody traces. "
                   "A program does the same with access(\"" MARK_ROOT MARK_VERB "TEXT\", F_OK), "
                   "and with begin or end in the place of mark.",
    .examples = "iotrail mark 'cache dropped' # a moment\n"
                "iotrail mark --begin backup # a span, with the commands run within it\n"
                "iotrail mark --end backup # its end\n",
    .takes = TAKES_TEXT,
    .options = options,
    .defaults = &(const struct mark_settings){0},
    .settings_size = sizeof(struct mark_settings),
    .check = check_mark,
    .run = run_mark,
};
