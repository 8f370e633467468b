#include "cli/args/help.h"

#include "cli/args/parse.h"
#include "output/format/json.h"
#include "output/format/terminal.h"

enum {
    SUMMARY_COLUMN = 12,
    HELP_COLUMN = 26,
    COMMENT_COLUMN = 52,
};

static void print_examples(struct writer *out, const char *examples)
{
    print_heading(out, "Examples:");
    while (*examples) {
        int length = (int)strcspn(examples, "\n");
        int command_length = (int)strcspn(examples, "#\n");

        pad_to(out, print(out, "  %.*s", command_length, examples), COMMENT_COLUMN);
        print_styled(out, STYLE_DIM, "%.*s", length - command_length, examples + command_length);
        write_char(out, '\n');
        examples += length + (examples[length] == '\n');
    }
}

void help_print_overview(struct writer *out)
{
    print_line(out, "iotrail tells you why an I/O was slow, and who caused it.");
    print_heading(out, "Usage:");
    print_line(out, "  iotrail COMMAND [OPTIONS] [TRACE | DEVICE | -- PROGRAM [ARGUMENTS]]");
    print_heading(out, "Commands:");
    for (size_t i = 0; commands[i]; i++)
        print_paragraph(out, print(out, "  %s", commands[i]->name), SUMMARY_COLUMN, "%s",
                        commands[i]->summary);
    print_examples(out, "sudo iotrail why -- ./app # explain a program's slowest calls\n"
                        "sudo iotrail record -d /data -w 30 # record a filesystem's devices\n"
                        "iotrail report iotrail.data # read the recording, without root\n"
                        "sudo iotrail events /dev/sda # watch a disk, as blktrace would\n");
    write_char(out, '\n');
    print_line(out, "'iotrail COMMAND --help' describes a command; 'iotrail --version' names this "
                    "release.");
}

/* What may follow a command's options, one form after another. Returns NULL after the last. */
static const char *operands_of(const struct command *command, size_t form)
{
    if ((command->takes & TAKES_FILE) && form-- == 0)
        return command->operands ? command->operands : " TRACE";
    if (form)
        return NULL;
    if (command->takes & TAKES_LIVE)
        return " [DEVICE...] [-- COMMAND [ARGUMENTS]]";
    if (command->takes & TAKES_FILE)
        return NULL;
    if (command->takes & TAKES_TEXT)
        return " TEXT";
    return command->takes & TAKES_DEVICES ? " [DEVICE...]" : "";
}

static void print_usage(struct writer *out, const struct command *command)
{
    print_heading(out, "Usage:");
    for (size_t form = 0; operands_of(command, form); form++)
        print_line(out, "  iotrail %s [OPTIONS]%s", command->name, operands_of(command, form));
    if ((command->takes & TAKES_SOURCE) != TAKES_SOURCE)
        return;
    write_char(out, '\n');
    print_paragraph(out, 0, 2,
                    "TRACE is a recording or another tool's trace; - is standard input. Without "
                    "one, iotrail traces live until Ctrl-C, -w or the end of COMMAND.");
}

static void print_option(struct writer *out, const struct option_spec *option)
{
    size_t column = option->letter ? print(out, "  -%c, ", option->letter) : print(out, "      ");

    column += print(out, "--%s", option->name);
    if (option->value)
        column += print(out, " %s", option->value);
    print_paragraph(out, column, HELP_COLUMN, "%s", option->help);
}

void help_print_command(struct writer *out, const struct command *command)
{
    struct option_group groups[MAX_OPTION_GROUPS];
    size_t count = invocation_groups(command, NULL, NULL, groups);

    print_paragraph(out, 0, 0, "%s", command->description);
    print_usage(out, command);
    for (size_t i = 0; i < count; i++) {
        if (!i || strcmp(groups[i].title, groups[i - 1].title) != 0)
            print_heading(out, "%s:", groups[i].title);
        for (const struct option_spec *option = groups[i].options; option->name; option++)
            print_option(out, option);
    }
    print_examples(out, command->examples);
}

static void describe_option(struct json *json, const char *group, const struct option_spec *option)
{
    json_begin_object(json, NULL);
    json_string(json, "group", group);
    json_string(json, "name", option->name);
    json_string(json, "letter", option->letter ? (char[]){option->letter, '\0'} : NULL);
    json_string(json, "value", option->value);
    json_string(json, "choices", option->choices);
    json_string(json, "help", option->help);
    json_end_object(json);
}

static void describe_command(struct json *json, const struct command *command)
{
    struct option_group groups[MAX_OPTION_GROUPS];
    size_t count = invocation_groups(command, NULL, NULL, groups);

    json_begin_object(json, NULL);
    json_string(json, "name", command->name);
    json_string(json, "summary", command->summary);
    json_string(json, "description", command->description);
    json_string(json, "examples", command->examples);
    json_begin_array(json, "operands");
    for (size_t form = 0; operands_of(command, form); form++)
        json_string(json, NULL, operands_of(command, form));
    json_end_array(json);
    json_begin_array(json, "options");
    for (size_t i = 0; i < count; i++)
        for (const struct option_spec *option = groups[i].options; option->name; option++)
            describe_option(json, groups[i].title, option);
    json_end_array(json);
    json_end_object(json);
    json_end_line(json);
}

void help_print_json(struct writer *out)
{
    for (size_t i = 0; commands[i]; i++)
        describe_command(&(struct json){.out = out}, commands[i]);
}
