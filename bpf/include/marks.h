/* Turns a system call that failed on one of the paths of event/mark.h into a mark. */
#pragma once

#include "bpf/include/call.h"
#include "event/mark.h"

enum {
    ERROR_NOT_A_DIRECTORY = 20,
    MARK_SLOTS = (MAX_MARK_BYTES + 1) / sizeof(struct event),
};

static __always_inline bool skip_text(u64 *path, const char *text, u32 length)
{
    char found[sizeof(MARK_ROOT)];
    char difference = 0;

    if (bpf_probe_read_user(found, length, (const void *)*path))
        return false;
#pragma unroll
    for (u32 i = 0; i < length; i++)
        difference |= found[i] ^ text[i];
    if (!difference)
        *path += length;
    return !difference;
}

#define SKIP(path, text) skip_text(path, text, sizeof(text) - 1)

__noinline int send_mark(u32 kind, u64 name, u32 flags)
{
    struct ring *ring = this_ring();
    u32 thread = (u32)bpf_get_current_pid_tgid();
    struct event *event = ring ? event_begin_with_tail(ring, kind, thread, MARK_SLOTS) : NULL;

    if (!event)
        return 0;

    long size = bpf_probe_read_user_str(event + 1, MAX_MARK_BYTES + 1, (const void *)name);

    event->mark.name.size = size > 0 ? size - 1 : 0;
    event->mark.flags = flags;
    event_commit_with_tail(event, kind, MARK_SLOTS);
    return 0;
}

/* Returns the address of what follows the root, or zero. The path may follow a directory's fd. */
__noinline u64 find_mark_path(void)
{
    u64 first = current_argument(0);
    u64 path = (int)first == CURRENT_DIRECTORY_FD ? current_argument(1) : first;

    return SKIP(&path, MARK_ROOT) ? path : 0;
}

__noinline int read_mark(u64 path)
{
    u32 flags = SKIP(&path, MARK_PARENT) ? MARK_FOR_PARENT : 0;
    u32 kind = SKIP(&path, MARK_VERB_BEGIN) ? EVENT_SPAN_BEGIN
               : SKIP(&path, MARK_VERB_END) ? EVENT_SPAN_END
               : SKIP(&path, MARK_VERB)     ? EVENT_MARK
                                            : EVENT_NONE;

    return kind == EVENT_NONE ? 0 : send_mark(kind, path, flags);
}

/*
 * For a call's exit, by when the kernel has read the path, so that its page is in memory. Every
 * process's marks count, selected or not.
 */
static __always_inline int notice_mark(int64_t result)
{
    u64 path = result == -ERROR_NOT_A_DIRECTORY ? find_mark_path() : 0;

    if (!path)
        return 0;
    learn_current(true);
    return read_mark(path);
}
