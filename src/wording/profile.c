#include "wording/profile.h"

#include "base/text.h"
#include "model/labels.h"

static void add_home(struct phrase *phrase, const struct process *process)
{
    const char *home = process ? cgroup_name(process->cgroup) : NULL;

    if (home)
        append(phrase->text, " in %s", home);
}

struct phrase phrase_culprit_at_home(const struct culprit *culprit)
{
    struct phrase phrase = phrase_culprit(culprit);

    add_home(&phrase, culprit->process);
    return phrase;
}

struct phrase phrase_processes(const struct process *process, uint64_t count)
{
    const char *role = task_role(process, NULL);
    struct phrase phrase = {""};

    append(phrase.text, "%s (%s processes)", role ? role : process->comm, format_count(count).text);
    add_home(&phrase, process);
    return phrase;
}

static struct phrase phrase_application(const struct process *process)
{
    struct phrase phrase = {""};

    append(phrase.text, "%s", process->comm[0] ? process->comm : "an unnamed process");
    add_home(&phrase, process);
    return phrase;
}

/* One who is behind less than half of the reason's time is not the answer. */
static bool has_main_culprit(const struct leading_cause *cause)
{
    return culprit_is_known(&cause->culprit) && 2 * cause->culprit_share >= cause->share;
}

static void say_leading_cause(struct sentence *out, const struct leading_cause *cause)
{
    if (!cause->reason)
        return;

    enum stage stage = cause->reason->stage;
    const struct culprit *culprit = &cause->culprit;

    if (cause->share >= 0.995)
        append(out->text, ", all of it ");
    else
        append(out->text, ", %.0f%% of it ", cause->share * 100);
    if (stage == STAGE_UNKNOWN)
        append(out->text, "unexplained (%s)", cause->reason->text);
    else
        append(out->text, "%s%s", stage == STAGE_CPU ? "" : "waiting for ", cause->reason->text);
    if (!has_main_culprit(cause))
        return;

    bool is_partly = cause->culprit_share < 0.9 * cause->share;
    struct phrase who =
        cause->several ? phrase_application(culprit->process) : phrase_culprit_at_home(culprit);

    if (culprit->process)
        append(out->text, ", %sbehind %s", is_partly ? "mostly " : "", who.text);
    else
        append(out->text, " (%s%s)", is_partly ? "mostly " : "", who.text);
}

struct sentence contrast_sentence(const struct contrast *contrast)
{
    struct sentence out = {""};

    append(out.text, contrast->calls == 1 ? "The one %s took %s" : "The median %s takes %s",
           name_of(&call_type_names, contrast->call_type), format_duration(contrast->p50_ns).text);
    say_leading_cause(&out, &contrast->typical);
    if (contrast->calls >= CALLS_FOR_P99)
        append(out.text, ". From p99 up it takes %s or more",
               format_duration(contrast->p99_ns).text);
    else if (contrast->calls > 1)
        append(out.text, ". The slowest of %s took %s", format_count(contrast->calls).text,
               format_duration(contrast->p99_ns).text);
    if (contrast->calls > 1)
        say_leading_cause(&out, &contrast->tail);
    append(out.text, ".");
    return out;
}

struct sentence contrast_line(const struct contrast *contrast)
{
    const struct leading_cause *tail = &contrast->tail;
    const char *culprit = has_main_culprit(tail) ? culprit_name(&tail->culprit) : NULL;
    struct sentence out = {""};

    append(out.text, "%s: median %s", name_of(&call_type_names, contrast->call_type),
           format_duration(contrast->p50_ns).text);
    if (contrast->typical.reason)
        append(out.text, ", %s", name_of(&stage_names, contrast->typical.reason->stage));
    append(out.text, "; %s %s", contrast->calls >= CALLS_FOR_P99 ? "p99" : "max",
           format_duration(contrast->p99_ns).text);
    if (tail->reason)
        append(out.text, ", %.0f%% %s", tail->share * 100, tail->reason->id);
    if (culprit)
        append(out.text, " (%s)", culprit);
    return out;
}

struct sentence gain_sentence(const struct gain *gain)
{
    struct sentence out = {"Without "};

    if (gain->culprit.process)
        append(out.text, "%s", phrase_application(gain->culprit.process).text);
    else
        append(out.text, "the limit on %s", phrase_culprit(&gain->culprit).text);
    append(out.text, ", %s of %s by %s would be ",
           gain->calls >= CALLS_FOR_P99 ? "p99" : "the slowest",
           name_of(&call_type_names, gain->call_type), phrase_application(gain->victim).text);
    if (gain->p99_gain_ns)
        append(out.text, "at most about %s lower than its %s",
               format_duration(gain->p99_gain_ns).text, format_duration(gain->p99_ns).text);
    else
        append(out.text, "no lower");
    append(out.text, ", and the mean about %s lower than its %s.",
           format_duration(gain->behind_ns / gain->calls).text,
           format_duration(gain->mean_ns).text);
    return out;
}
