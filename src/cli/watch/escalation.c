#include "cli/watch/escalation.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/run/log.h"

#define RECENT_STALLS_NS (10 * NS_PER_S)

enum {
    MOST_RECENT = 256,
    MOST_NOTES = 8,
    PATIENCE_STEPS = 100,
    STEP_MS = 100,
};

int escalation_check_folder(const char *folder, struct error *error)
{
    char *inside = xasprintf("%s/.", folder);
    bool is_usable = (mkdir(folder, 0700) == 0 || errno == EEXIST) && access(inside, W_OK) == 0;
    int code = -errno;

    free(inside);
    if (is_usable)
        return 0;
    return error_set(error, code, "cannot save traces in '%s': %s; give --save another folder",
                     folder, strerror(-code));
}

static void forget_oldest(struct escalation *escalation)
{
    free(deque_at(&escalation->recent, 0).line);
    deque_drop_first(&escalation->recent);
}

void escalation_note(struct escalation *escalation, const char *line, uint64_t added_ns)
{
    if (!escalation->settings->folder)
        return;
    if (deque_size(&escalation->recent) == MOST_RECENT)
        forget_oldest(escalation);
    deque_push(&escalation->recent,
               (struct recent_stall){clock_ns(CLOCK_MONOTONIC), added_ns, xstrdup(line)});
}

static bool is_called_for(struct escalation *escalation, uint64_t now_ns)
{
    uint64_t total_ns = 0;

    while (deque_size(&escalation->recent) &&
           deque_at(&escalation->recent, 0).noted_ns + RECENT_STALLS_NS < now_ns)
        forget_oldest(escalation);
    for (size_t i = 0; i < deque_size(&escalation->recent); i++)
        total_ns += deque_at(&escalation->recent, i).added_ns;
    return total_ns && total_ns >= escalation->settings->over_ns;
}

static void rest(struct escalation *escalation, uint64_t cpu_ns)
{
    const struct escalation_settings *settings = escalation->settings;
    uint64_t cooled_ns = clock_ns(CLOCK_MONOTONIC) + settings->cooldown_ns;
    uint64_t repaid_ns = escalation->started_ns + (uint64_t)((double)cpu_ns / settings->cpu_share);

    escalation->resting_until_ns = MAX(cooled_ns, repaid_ns);
    escalation->resting_for = repaid_ns > cooled_ns ? "--cpu-budget" : "--cooldown";
    escalation->has_said_why = false;
    saving_free(escalation->saving);
    escalation->saving = NULL;
    while (deque_size(&escalation->recent))
        forget_oldest(escalation);
}

static void start(struct escalation *escalation, uint64_t now_ns)
{
    const struct escalation_settings *settings = escalation->settings;
    struct saving *saving = escalation->saving = xcalloc(1, sizeof(*saving));
    struct error error;

    *saving = (struct saving){settings->folder, settings->disk_bytes, settings->duration_ns,
                              escalation->devices};
    for (; deque_size(&escalation->recent); forget_oldest(escalation))
        if (deque_size(&escalation->recent) <= MOST_NOTES)
            vec_push(&saving->notes,
                     xasprintf("before this trace: %s", deque_at(&escalation->recent, 0).line));
    escalation->started_ns = now_ns;
    escalation->has_said_why = false;
    if (saving_start(saving, &error) == 0) {
        log_line(escalation->log, LOG_PLAIN, "Recording in full for %s.",
                 format_duration(settings->duration_ns).text);
        return;
    }
    log_line(escalation->log, LOG_WARNING, "no trace was saved: %s", error.text);
    rest(escalation, 0);
}

static void conclude(struct escalation *escalation)
{
    const struct saving *saving = escalation->saving;

    if (saving->status)
        log_line(escalation->log, LOG_WARNING, "no trace was saved: %s", saving->error.text);
    else
        log_line(escalation->log, LOG_PLAIN, "Saved %s. Next: iotrail why %s",
                 format_size(saving->bytes).text, shell_word(saving->path).text);
    if (saving->removed)
        log_line(escalation->log, LOG_NOTE, "%s removed, to keep within --disk-budget",
                 format_counted(saving->removed, "older trace was", "older traces were").text);
    escalation->traces_saved += !saving->status;
    rest(escalation, saving->cpu_ns);
}

static void say_why_not(struct escalation *escalation, uint64_t now_ns)
{
    if (escalation->has_said_why)
        return;
    if (!escalation->saving)
        log_line(escalation->log, LOG_NOTE, "no further trace is recorded for %s, because of %s",
                 format_duration(escalation->resting_until_ns - now_ns).text,
                 escalation->resting_for);
    else if (now_ns > escalation->started_ns + escalation->settings->duration_ns + RECENT_STALLS_NS)
        log_line(escalation->log, LOG_WARNING,
                 "the last trace is still waiting to be written to %s; no other is recorded until "
                 "it has been",
                 escalation->settings->folder);
    else
        return;
    escalation->has_said_why = true;
}

void escalation_tend(struct escalation *escalation)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (escalation->saving && escalation->saving->is_done)
        conclude(escalation);
    if (!is_called_for(escalation, now_ns))
        return;
    if (escalation->saving || now_ns < escalation->resting_until_ns)
        say_why_not(escalation, now_ns);
    else
        start(escalation, now_ns);
}

void escalation_finish(struct escalation *escalation)
{
    struct saving *saving = escalation->saving;

    for (int step = 0; saving && !saving->is_done && step < PATIENCE_STEPS; step++) {
        saving_hurry(saving);
        poll(NULL, 0, STEP_MS);
    }
    if (saving && saving->is_done)
        conclude(escalation);
    else if (saving)
        log_line(escalation->log, LOG_WARNING, "gave up waiting for a trace to be written to %s",
                 escalation->settings->folder);
    while (deque_size(&escalation->recent))
        forget_oldest(escalation);
    deque_free(&escalation->recent);
}
