#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/args/help.h"
#include "cli/args/parse.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "cli/run/view.h"
#include "output/format/terminal.h"

/* A recording keeps the chunks that it has written, as after any abrupt end. */
void out_of_memory(void)
{
    signals_rescue();
    fputs("iotrail: out of memory; free some, or select less\n", stderr);
    _exit(EXIT_FAILURE);
}

static int report_bad_usage(const struct context *context, const struct command *command)
{
    log_line(context->log, LOG_ERROR, "%s", context->error->text);
    log_line(context->log, LOG_PLAIN, "Try 'iotrail %s%s--help'.", command ? command->name : "",
             command ? " " : "");
    return EXIT_BAD_USAGE;
}

/* A reader that has seen enough is not a failure. */
static int conclude(struct context *context, int status)
{
    int output_status = writer_flush(context->out);

    if (output_status == -EPIPE || status == -EPIPE)
        return EXIT_SUCCESS;
    if (output_status)
        status = error_set(context->error, output_status, "cannot write to standard output: %s",
                           strerror(-output_status));
    if (!status)
        return context->exit_status;
    log_line(context->log, LOG_ERROR, "%s", context->error->text);
    return EXIT_FAILURE;
}

static int parse_and_run(struct context *context, const struct command *command,
                         struct invocation *invocation, void *settings, char **words)
{
    if (invocation_parse(invocation, command, settings, words, context->error))
        return report_bad_usage(context, command);
    if (invocation->help) {
        help_print_command(context->out, command);
        return conclude(context, 0);
    }
    if (input_check_output(context, "-", false) || (command->check && command->check(context)))
        return report_bad_usage(context, command);
    return conclude(context,
                    command->show ? view_run(context, command->show) : command->run(context));
}

static int run_command(struct context context, const char *name, char **words)
{
    const struct command *command = command_find(name, context.error);

    if (!command)
        return report_bad_usage(&context, NULL);

    struct invocation invocation = {0};
    void *settings = xcalloc(1, command->settings_size);

    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    context.invocation = &invocation;
    context.settings = settings;

    int exit_status = parse_and_run(&context, command, &invocation, settings, words);

    invocation_free(&invocation);
    free(settings);
    return exit_status;
}

static int dispatch(struct context *context, char **words)
{
    if (!words[0]) {
        help_print_overview(context->log);
        writer_flush(context->log);
        return EXIT_BAD_USAGE;
    }

    bool wants_help =
        !strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");

    if (wants_help && words[1] && !strcmp(words[1], "--json"))
        help_print_json(context->out);
    else if (wants_help && words[1])
        return run_command(*context, words[1], (char *[]){"--help", NULL});
    else if (wants_help)
        help_print_overview(context->out);
    else if (!strcmp(words[0], "--version") || !strcmp(words[0], "-V"))
        print_line(context->out, "iotrail %s", IOTRAIL_VERSION);
    else
        return run_command(*context, words[0], words + 1);
    return conclude(context, 0);
}

int main(int argc, char **argv)
{
    struct writer out;
    struct writer log;
    struct error error = {0};

    signals_ignore_write_failures();
    writer_init(&out, STDOUT_FILENO);
    writer_init(&log, STDERR_FILENO);
    terminal_adapt(&out);
    terminal_adapt(&log);
    return dispatch(&(struct context){.out = &out, .log = &log, .error = &error},
                    argv + (argc > 0));
}
