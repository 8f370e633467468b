#include "wording/verdict.h"

#include <stdio.h>

#include <xxhash.h>

#include "base/text.h"
#include "explain/reason_table.h"
#include "explain/reasons/metadata.h"
#include "explain/reasons/stacking.h"
#include "explain/trouble.h"
#include "wording/command_words.h"

static bool is_waiting(const struct cause *cause)
{
    return cause->reason->stage != STAGE_CPU && cause->reason->stage != STAGE_UNKNOWN;
}

/* "waited 5 ms for ..." */
static void say_time(struct sentence *out, const struct cause *cause, uint64_t ns, bool pending)
{
    const char *verb = pending ? "has been waiting" : "waited";

    append(out->text, "%s %s ", is_waiting(cause) ? verb : "spent", format_duration(ns).text);
    say_reason(out, cause);
}

/* ", in fsync of /data/orders.db," */
static void say_call(struct sentence *out, const struct cause *cause)
{
    const char *path = cause->call_path;

    if (cause->in_storage_call)
        append(out->text, ", in %s%s%s,", name_of(&call_type_names, cause->call_type),
               path ? " of " : "", path ? path : "");
}

struct sentence link_sentence(const struct cause *cause)
{
    const struct cause *link = cause->next;
    struct sentence out = {""};

    if (link->thread->process->flags & TASK_KERNEL)
        append(out.text, "%s", link->thread->comm);
    else
        append(out.text, "%s", phrase_thread(link->thread).text);
    if (cause->reason->stage != STAGE_JOURNAL)
        say_call(&out, link);
    append(out.text, " ");
    say_time(&out, link, link->total_ns, false);
    return out;
}

static void say_cycle(struct sentence *out, const struct cause *cause, const struct thread *first)
{
    while (cause->thread != first)
        cause = cause->next;
    append(out->text, ". These wait for each other in a cycle:");
    for (; cause; cause = cause->next)
        append(out->text, " %s ->", phrase_thread(cause->thread).text);
    append(out->text, " %s", phrase_thread(first).text);
}

/* What the last of the peers was waiting for itself. */
static void say_past_peers(struct sentence *out, const struct cause *cause)
{
    const struct cause *end = cause_past_peers(cause);

    if (!end || (end->reason->stage == STAGE_UNKNOWN && !end->in_storage_call))
        return;
    if (end != cause->next)
        append(out->text, ", and through it for %s", phrase_thread(end->thread).text);
    append(out->text, ", which");
    say_call(out, end);
    append(out->text, " ");
    say_time(out, end, end->total_ns, false);
}

static void say_beneath(struct sentence *out, const struct model *model, const struct cause *end)
{
    enum stage stage = end->reason->stage;

    if (!end->bio || stage_group(stage) == GROUP_ABOVE_BLOCK || stage == STAGE_UNKNOWN)
        return;

    struct slow_member slow = slow_member_above(end->bio, model_audit(model)->duration_ns);
    const struct device *cache = cache_missed_by(model, end->bio);
    struct command_trouble trouble = gravest_trouble(end->bio, stage == STAGE_FLUSH);

    if (trouble.kind && stage != STAGE_QUEUE && stage != STAGE_THROTTLE)
        append(out->text, "; %s", phrase_trouble(trouble).text);
    if (cache)
        append(out->text, "; it missed the cache of %s, which %s", cache->name,
               end->bio->op == OP_READ ? "lacked the data" : "was full or did not take it");
    else if (slow.member)
        append(out->text, "; %s was the slowest member of %s, whose others took at most %s",
               slow.member->name, slow.array->name, format_duration(slow.others_ns).text);
}

struct sentence cause_verdict(const struct model *model, const struct cause *cause,
                              uint64_t total_ns, bool pending)
{
    static const char *const doubts[] = {
        [BASIS_ABSENCE] = "no sleep having been recorded",
        [BASIS_STACK] = "its kernel stack",
        [BASIS_TIMING] = "timing",
        [BASIS_NONE] = NULL,
    };
    const struct cause *end = cause_chain_end(cause);
    struct sentence out = {"It "};

    say_time(&out, cause, total_ns, pending);
    if (end->cycle)
        say_cycle(&out, cause, end->cycle);
    else if (cause->reason->stage == STAGE_PEER)
        say_past_peers(&out, cause);
    say_beneath(&out, model, end);
    append(out.text, ".");
    if (doubts[cause->basis])
        append(out.text, " That is likely, going by %s.", doubts[cause->basis]);
    if (end->may_be_slow_alone)
        append(out.text, " %s was never seen idle, so it may be as slow without that load.",
               end->device->name);
    if (side_work_of(cause))
        append(out.text, " It was %s.", side_work_of(cause));
    return out;
}

struct sentence call_verdict(const struct call *call, const struct explanation *explanation)
{
    const struct cause *main = explanation->main;
    uint64_t total_ns = 0;

    if (!main)
        return (struct sentence){"It took no measurable time."};
    vec_for_each (cause, &explanation->breakdown.causes)
        if (cause->reason == main->reason && culprits_alike(&cause->culprit, &main->culprit))
            total_ns += cause->total_ns;
    return cause_verdict(explanation->breakdown.model, main, total_ns,
                         call->completion == COMPLETION_PENDING);
}

struct phrase cause_note(const struct cause *cause)
{
    struct phrase note = phrase_culprit(&cause->culprit);
    struct blob function = stack_function(cause->stack);

    if (cause->device && cause->culprit.device &&
        devices_share_adapter(cause->device, cause->culprit.device))
        append(note.text, ", beside %s", cause->device->name);
    else if (cause->device && cause->device != cause->culprit.device)
        append(note.text, "%son %s", note.text[0] ? ", " : "", cause->device->name);
    else if (cause->load_role == LOAD_OWN && cause->culprit.device)
        append(note.text, ", under its own load");
    else if (!note.text[0] && function.size && cause->reason->stage != STAGE_RUNQUEUE)
        append(note.text, "in %.*s", (int)function.size, function.data);
    return note;
}

struct sentence cause_advice(const struct cause *cause)
{
    struct sentence out = {""};

    /* Documentation/locking/lockdep-design.rst, "Multi-lock dependency rules" */
    if (cause && cause_chain_end(cause)->cycle)
        return (struct sentence){"This looks like a deadlock. Take locks in one order, and do not "
                                 "have both ends of a channel wait at once."};
    while (cause && !cause->advice)
        cause = cause->next;
    if (cause)
        say_template(&out, cause->advice, cause);
    return out;
}

struct sentence advice_once(struct map *given, struct sentence advice, size_t number)
{
    uint64_t hash = XXH3_64bits(advice.text, strlen(advice.text));
    size_t *first = map_get(given, hash);

    if (first) {
        snprintf(advice.text, sizeof(advice.text), "As for #%zu.", *first);
    } else if (*advice.text) {
        first = xmalloc(sizeof(*first));
        *first = number;
        map_put(given, hash, first);
    }
    return advice;
}
