#include "explain/peer_chain.h"

#include <stdio.h>

#include "model/evidence.h"

bool chain_closes_at(const struct inquiry *inquiry, const struct thread *thread)
{
    for (size_t i = inquiry->blame_count; i-- > 0 && inquiry->blames[i].stage == STAGE_PEER;)
        if (inquiry->blames[i].thread == thread)
            return true;
    return false;
}

size_t chain_past_peers(const struct inquiry *inquiry)
{
    size_t index = 0;

    while (index < inquiry->blame_count && inquiry->blames[index].stage == STAGE_PEER)
        index++;
    return index;
}

const struct wait *blamed_wait(const struct blame *blame)
{
    const struct thread *thread = blame->thread;
    uint64_t time_ns = blame->main.longest.span.from_ns;
    size_t count = deque_size(&thread->waits);
    /* A snapshot holds beyond its own time. */
    size_t index = MIN(thread_first_wait_after(thread, time_ns), count - thread->asleep);

    if (index >= count || deque_at(&thread->waits, index).start_ns > time_ns)
        return NULL;
    return &deque_at(&thread->waits, index);
}

bool chain_ends_in_storage(const struct inquiry *inquiry)
{
    size_t index = chain_past_peers(inquiry);

    if (!index || index == inquiry->blame_count)
        return false;

    const struct blame *blame = &inquiry->blames[index];
    const struct wait *wait = blamed_wait(blame);

    if (blame->stage == STAGE_CPU || blame->stage == STAGE_RUNQUEUE)
        return false;
    /* An idle reader is pending too, and its peer may well have used the disk meanwhile. */
    if (inquiry->call->completion == COMPLETION_PENDING &&
        !(wait && (wait->flags & WAIT_UNFINISHED)))
        return false;
    return blame->main.longest.bio || blame->stage == STAGE_JOURNAL ||
           (wait && wait->in_storage_call);
}

struct phrase phrase_peer(const struct thread *thread)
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

struct phrase phrase_peer_wait(const struct charge *charge)
{
    bool has_channel = charge->reason != REASON_PEER;
    struct phrase phrase;

    snprintf(phrase.text, sizeof(phrase.text), "%s%s%sfor %.192s", has_channel ? "on " : "",
             has_channel ? reason_words(charge->reason) : "", has_channel ? " " : "",
             phrase_peer(charge->other).text);
    return phrase;
}

struct phrase phrase_blamed_call(const struct blame *blame)
{
    const struct wait *wait = blamed_wait(blame);
    struct phrase phrase = {""};

    if (!wait || !wait->in_storage_call)
        return phrase;

    const char *path = wait->call_file ? wait->call_file->path : NULL;

    snprintf(phrase.text, sizeof(phrase.text), "%s%s%s", name_of(&call_type_names, wait->call_type),
             path ? " of " : "", path ? path : "");
    return phrase;
}
