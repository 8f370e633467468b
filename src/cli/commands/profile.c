#include <errno.h>
#include <inttypes.h>

#include "base/spelling.h"
#include "cli/run/log.h"
#include "cli/run/view.h"
#include "output/format/terminal.h"
#include "output/profile/folded.h"
#include "output/profile/profile_table.h"
#include "output/profile/profile_text.h"
#include "wording/phrases.h"

#define KEY_WORDS "reason culprit device comm pid tid cgroup path dir call"

enum {
    TOP_IN_TEXT = 20
};

struct profile_settings {
    unsigned keys; /* zero for the default */
    uint64_t top;
    bool folded;
    bool gains;
};

static void note_if_empty(const struct view *view, const struct profile *profile)
{
    if (!profile->calls)
        log_line(view->context->log, LOG_NOTE, "there are no calls to sum up: %s",
                 view_reason_for_no_calls(view));
}

static void print_text(const struct view *view, struct profile_rows *rows,
                       const struct profile *by_cause, const struct gains *gains)
{
    const struct profile_settings *settings = view->context->settings;
    struct writer *out = view->context->out;
    struct profile_columns columns = profile_columns(rows->keys);
    const char *path = view_trace_path(view);
    gain_list estimates = gains_estimate(gains);
    struct contrasts contrasts;
    struct table table;

    profile_contrasts(by_cause, &contrasts);
    contrasts_print(out, &contrasts);
    print_heading(out, "%s in %s; the tail is the calls from p99 of their kind up",
                  format_duration(rows->total_ns).text,
                  format_counted(by_cause->calls, "call", "calls").text);
    table_init(&table, out, FORMAT_TEXT, columns.items, columns.count);
    profile_print_rows(&table, rows, settings->top ? settings->top : TOP_IN_TEXT);
    gains_print(out, &estimates);
    vec_free(&estimates);
    if (!path || !contrasts.items[0].tail.example_id)
        return;
    write_char(out, '\n');
    print_line(out, "To see a slow %s: iotrail why --call %" PRIu64 " %s",
               name_of(&call_type_names, contrasts.items[0].call_type),
               contrasts.items[0].tail.example_id, shell_word(path).text);
}

static void write_rows(const struct context *context, const struct profile_rows *rows)
{
    const struct profile_settings *settings = context->settings;
    struct profile_columns columns = profile_columns(rows->keys);
    struct table table;

    table_init(&table, context->out, invocation_format(context->invocation), columns.items,
               columns.count);
    table_start(&table);
    for (size_t i = 0; i < rows->rows.count && (!settings->top || i < settings->top); i++)
        profile_table_write(&table, rows, &rows->rows.items[i]);
}

static int show_rows(struct view *view, struct profile *profile)
{
    bool as_text = invocation_format(view->context->invocation) == FORMAT_TEXT;
    /* The sentences need reasons and culprits, whatever the rows are by. */
    bool needs_second = as_text && (profile->options.keys & KEYS_DEFAULT) != KEYS_DEFAULT;
    struct profile second = {0};
    struct gains gains = {0};

    if (needs_second)
        profile_follow(&second, profile, (struct profile_options){KEYS_DEFAULT});
    if (as_text)
        gains_observe(&gains, profile);

    int status = view_read(view, NULL);
    struct profile_rows rows = profile_rows(profile, profile->options.keys);

    if (!status && !as_text)
        write_rows(view->context, &rows);
    else if (!status && profile->calls)
        print_text(view, &rows, needs_second ? &second : profile, &gains);
    vec_free(&rows.rows);
    gains_free(&gains);
    profile_free(&second);
    return status;
}

static int show_gains(struct view *view, struct profile *profile)
{
    const struct context *context = view->context;
    const struct profile_settings *settings = context->settings;
    struct gains gains;

    gains_observe(&gains, profile);

    int status = view_read(view, NULL);
    gain_list estimates = gains_estimate(&gains);

    if (settings->top)
        estimates.count = MIN(estimates.count, settings->top);
    if (!status)
        gains_write(context->out, invocation_format(context->invocation), &estimates);
    if (!status && gains.left_out_calls)
        log_line(context->log, LOG_WARNING,
                 "with so many applications and culprits, %s left out; select some with --comm",
                 format_counted(gains.left_out_calls, "call was", "calls were").text);
    vec_free(&estimates);
    gains_free(&gains);
    return status;
}

static int show_folded(struct view *view, struct profile *profile)
{
    struct flames flames;

    flames_observe(&flames, profile, true);

    int status = view_read(view, NULL);

    flames_finish(&flames);
    if (!status)
        folded_write(view->context->out, &flames);
    flames_free(&flames);
    return status;
}

static int show_profile(struct view *view)
{
    const struct profile_settings *settings = view->context->settings;
    struct profile profile;

    profile_observe(&profile, view_scope(view),
                    (struct profile_options){settings->keys ? settings->keys : KEYS_DEFAULT});

    int status = settings->folded  ? show_folded(view, &profile)
                 : settings->gains ? show_gains(view, &profile)
                                   : show_rows(view, &profile);

    if (!status)
        note_if_empty(view, &profile);
    profile_free(&profile);
    return status;
}

static int check_profile(const struct context *context)
{
    const struct profile_settings *settings = context->settings;

    if (settings->folded + settings->gains + !!settings->keys > 1)
        return error_set(context->error, -EINVAL, "give only one of --by, --folded and --gains");
    if (settings->folded &&
        (invocation_format(context->invocation) != FORMAT_TEXT || settings->top))
        return error_set(context->error, -EINVAL,
                         "--folded is a format of its own; drop --json, --csv and --top");
    return 0;
}

static int add_key(const char *word, unsigned *keys, struct error *error)
{
    static const char *const plain_words[KEY_COUNT] = {
        [KEY_PID] = "process",   [KEY_TID] = "thread",       [KEY_PATH] = "file",
        [KEY_DIR] = "directory", [KEY_CGROUP] = "container",
    };
    struct spelling spelling = {.typed = word};

    for (unsigned key = 0; key < KEY_COUNT; key++) {
        if (strcmp(word, name_of(&profile_key_names, key)) == 0 ||
            (plain_words[key] && strcmp(word, plain_words[key]) == 0)) {
            *keys |= KEY_BIT(key);
            return 0;
        }
        spelling_consider(&spelling, name_of(&profile_key_names, key));
    }
    if (spelling.best)
        return error_set(error, -EINVAL, "'%s' is not a key; did you mean '%s'?", word,
                         spelling.best);
    return error_set(error, -EINVAL, "'%s' is not a key; the keys are " KEY_WORDS, word);
}

static int option_keys(const char *text, void *target, struct error *error)
{
    char *copy = xstrdup(text);
    int status = 0;

    for (char *rest = copy; rest && !status;)
        status = add_key(strsep(&rest, ","), target, error);
    free(copy);
    return status;
}

static const struct option_spec options[] = {
    {"by", 0, "KEYS", option_keys, offsetof(struct profile_settings, keys),
     "what tells the rows apart: some of reason, culprit, device, comm, pid, tid, cgroup, path, "
     "dir and call (default reason,culprit)",
     KEY_WORDS},
    {"top", 'n', "N", option_positive, offsetof(struct profile_settings, top),
     "how many rows to show (default 20; all in JSON and CSV)"},
    {"folded", 0, NULL, option_flag, offsetof(struct profile_settings, folded),
     "print folded stacks for a flame graph: user code, call, reason, culprit and nanoseconds"},
    {"gains", 0, NULL, option_flag, offsetof(struct profile_settings, gains),
     "list how much faster each application's calls could be without each culprit"},
    {0},
};

const struct command profile_command = {
    .name = "profile",
    .summary = "where all the calls' time went, with the tail beside the median",
    .description = "Sums every selected call's time by reason and culprit, so that a million short "
                   "waits show as plainly as one long one. It says what the median call waits for, "
                   "and what those from p99 up wait for. Each row names a call for why --call.",
    .examples = "iotrail profile --comm postgres iotrail.data # why is its p99 up?\n"
                "iotrail profile --op syncs --by path iotrail.data # which files' syncs wait\n"
                "iotrail profile --folded iotrail.data # for a flame graph\n"
                "sudo iotrail profile -d /data -w 10 # ten seconds, live\n",
    .takes = TAKES_LIST,
    .options = options,
    .defaults = &(const struct profile_settings){0},
    .settings_size = sizeof(struct profile_settings),
    .check = check_profile,
    .show = show_profile,
};
