#include "capture/capture.h"
#include "cli/args/command.h"
#include "output/format/terminal.h"

enum {
    NAME_COLUMN = 9,
    DETAIL_COLUMN = 26,
};

static const struct {
    const char *name;
    enum style style;
    const char *conclusion;
} results[] = {
    [CHECK_OK] = {"ok", STYLE_GOOD, "iotrail can trace here, in full detail."},
    [CHECK_LIMITED] = {"limited", STYLE_WARNING,
                       "iotrail can trace here, within the limits above."},
    [CHECK_FAILED] = {"failed", STYLE_BAD,
                      "iotrail cannot trace here until what failed is put right. It can still "
                      "read traces."},
};

struct doctor_settings {
    bool verbose;
};

static void print_text(struct writer *out, const struct capture_check *check)
{
    size_t column =
        print_styled(out, results[check->result].style, "%s", results[check->result].name);

    column = pad_to(out, column, NAME_COLUMN);
    column += print(out, "%s", check->name);
    print_paragraph(out, column, DETAIL_COLUMN, "%s", check->detail);
    for (const char *line = check->verifier_log; line && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");

        print_line(out, "    %.*s", length, line);
        line += length;
    }
}

static void print_json(struct writer *out, const struct capture_check *check)
{
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    json_string(&json, "check", check->name);
    json_string(&json, "result", results[check->result].name);
    json_string(&json, "detail", check->detail);
    if (check->verifier_log)
        json_string(&json, "verifier_log", check->verifier_log);
    json_end_object(&json);
    json_end_line(&json);
}

static int run_doctor(struct context *context)
{
    const struct doctor_settings *settings = context->settings;
    enum check_result worst = CHECK_OK;
    capture_checks checks = {0};
    int status = capture_diagnose(&checks, context->error);

    vec_for_each (check, &checks) {
        char *log = check->verifier_log;

        check->verifier_log = settings->verbose ? log : NULL;
        (context->invocation->json ? print_json : print_text)(context->out, check);
        free(log);
        worst = MAX(worst, check->result);
    }
    if (!status && !context->invocation->json)
        print_heading(context->out, "%s", results[worst].conclusion);
    context->exit_status = worst == CHECK_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
    vec_free(&checks);
    return status;
}

static const struct option_spec options[] = {
    {"verbose", 0, NULL, option_flag, offsetof(struct doctor_settings, verbose),
     "add the end of the verifier's log for each program that it refuses"},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "what this kernel and these privileges allow, and how to get the rest",
    .description = "Checks what this kernel and these privileges allow, without tracing anything. "
                   "For whatever is missing it gives the cost and the remedy. Exits with 1 if "
                   "tracing cannot work.",
    .examples = "sudo iotrail doctor # before the first trace\n"
                "iotrail doctor --json # a line per check, for scripts\n",
    .takes = TAKES_JSON,
    .options = options,
    .defaults = &(const struct doctor_settings){0},
    .settings_size = sizeof(struct doctor_settings),
    .run = run_doctor,
};
