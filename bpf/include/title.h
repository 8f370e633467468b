/* The title that a process has put in place of its program's name, such as "postgres: walwriter".
 */
#pragma once

#include "bpf/include/names.h"

enum {
    TITLE_SLOTS = 2,
    TITLE_STAMP_WORDS = 4,
};

/*
 * Sends the running process's argv[0] if it has changed and has a colon near its start, and returns
 * its stamp. Capture keeps only the words of a role. /proc/PID/cmdline would wait for the process's
 * mmap_lock, which a stalled disk can hold for ever.
 */
__noinline u32 send_title(u32 sent_stamp)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const void *title = (const void *)PROBE(task, mm, arg_start);
    u64 words[TITLE_STAMP_WORDS] = {0};
    struct ring *ring = this_ring();
    u64 colons = 0;
    u64 stamp = 0;

    if (!ring || bpf_probe_read_user_str(words, sizeof(words), title) <= 0)
        return sent_stamp;
    for (u32 i = 0; i < TITLE_STAMP_WORDS; i++) {
        u64 word = words[i] ^ 0x3a3a3a3a3a3a3a3aULL; /* a colon becomes a zero byte */

        colons |= (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
        stamp = mix(stamp ^ words[i]);
    }
    if (!colons || (u32)stamp == sent_stamp)
        return sent_stamp;

    struct event *event = event_begin_with_tail(ring, EVENT_TITLE, 0, TITLE_SLOTS);

    if (!event)
        return sent_stamp;

    long size = bpf_probe_read_user_str(event + 1, TITLE_SLOTS * sizeof(*event), title);

    event->text.id = (u32)task->tgid;
    event->text.text.size = size > 0 ? size - 1 : 0;
    event_commit_with_tail(event, EVENT_TITLE, TITLE_SLOTS);
    return (u32)stamp;
}
