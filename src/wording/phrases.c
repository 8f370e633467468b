#include "wording/phrases.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "model/labels.h"

struct phrase phrase_process(const struct process *process)
{
    const char *role = process ? task_role(process, NULL) : NULL;
    const char *comm = process && process->comm[0] ? process->comm : "an unnamed process";
    struct phrase phrase;

    if (process && process->pid)
        snprintf(phrase.text, sizeof(phrase.text), "%s (%u)", role ? role : comm, process->pid);
    else
        snprintf(phrase.text, sizeof(phrase.text), "%s", comm);
    return phrase;
}

struct phrase phrase_thread(const struct thread *thread)
{
    struct phrase phrase;

    if (!thread->process->has_threads)
        return phrase_process(thread->process);
    if (!strcmp(thread->comm, thread->process->comm))
        snprintf(phrase.text, sizeof(phrase.text), "thread %u of %.128s", thread->tid,
                 phrase_process(thread->process).text);
    else
        snprintf(phrase.text, sizeof(phrase.text), "thread %u (%s) of %.128s", thread->tid,
                 thread->comm, phrase_process(thread->process).text);
    return phrase;
}

struct phrase phrase_cgroup(const struct cgroup *cgroup)
{
    struct phrase phrase = {""};

    if (!cgroup || !cgroup->path)
        return phrase;
    if (cgroup_name(cgroup) && !strstr(cgroup->path, cgroup_name(cgroup)))
        append(phrase.text, "%s (%s)", cgroup_name(cgroup), cgroup->path);
    else
        append(phrase.text, "%s", cgroup->path);
    return phrase;
}

struct phrase phrase_loss(enum loss_reason reason, uint64_t count, const char *what)
{
    static const char *const causes[] = {
        [LOSS_RING_FULL] = "lost because a buffer was full",
        [LOSS_PROBE_SKIPPED] = "lost because the kernel skipped a probe",
        [LOSS_TABLE_FULL] = "lost because a table was full",
        [LOSS_LATE] = "late, and moved to a later time",
    };
    struct phrase phrase;

    if (reason == LOSS_DAMAGE)
        snprintf(phrase.text, sizeof(phrase.text), "the trace is damaged%s%s", *what ? ": " : "",
                 what);
    else
        snprintf(phrase.text, sizeof(phrase.text), "%s %s%s%s%s",
                 count ? format_counted(count, "event was", "events were").text : "events were",
                 reason < ARRAY_SIZE(causes) ? causes[reason] : "lost", *what ? " (" : "", what,
                 *what ? ")" : "");
    return phrase;
}

const char *loss_remedy(enum loss_reason reason)
{
    switch (reason) {
    case LOSS_RING_FULL:
        return "trace with a larger --buffer, or select less";
    case LOSS_TABLE_FULL:
        return "trace fewer devices or processes";
    case LOSS_DAMAGE:
        return "only what is whole is shown";
    default:
        return "results near them may be incomplete";
    }
}

const char *loss_remedy_in(const struct model *model, enum loss_reason reason)
{
    if (reason == LOSS_RING_FULL && model_info(model)->links_inferred)
        return "give the tracer larger buffers (blktrace -b, trace-cmd -b, perf -m)";
    return loss_remedy(reason);
}

struct short_text error_name(int64_t error)
{
    const char *name = error < 0 && error >= -MAX_ERRNO ? strerrorname_np((int)-error) : NULL;
    struct short_text result;

    if (name)
        snprintf(result.text, sizeof(result.text), "%s", name);
    else
        snprintf(result.text, sizeof(result.text), "error %" PRId64, error);
    return result;
}
