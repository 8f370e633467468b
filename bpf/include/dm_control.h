/* dm has no tracepoint for a suspend, so the request is read as it is made. */
#pragma once

#include <linux/dm-ioctl.h>

#include "bpf/include/call.h"

enum {
    DM_CONTROL_DEVICE = DEVICE_NUMBER(10, 236),
    DM_NAME_SLOTS = DM_NAME_LEN / sizeof(struct event),
};

/* From the form that user space has. */
static __always_inline u32 decode_device(u32 encoded)
{
    return DEVICE_NUMBER((encoded & 0xfff00) >> 8, (encoded & 0xff) | (encoded >> 12 & 0xfff00));
}

/* Only root can open it. On any other file the request would mean nothing. */
__noinline int fd_is_dm_control(u32 fd)
{
    const struct inode *inode = PROBE(file_of_fd(bpf_get_current_task_btf(), fd), f_inode);

    return (PROBE(inode, i_mode) & MODE_TYPE) == MODE_CHARACTER &&
           PROBE(inode, i_rdev) == DM_CONTROL_DEVICE;
}

/* The running thread must be in an ioctl. */
static __always_inline bool is_in_dm_suspend(void)
{
    return (u32)current_argument(1) == DM_DEV_SUSPEND && fd_is_dm_control((u32)current_argument(0));
}

/* Returns whether it asks to suspend, and not to resume. */
static __always_inline bool send_dm_request(void)
{
    const struct dm_ioctl *request = (const struct dm_ioctl *)current_argument(2);
    struct ring *ring = this_ring();
    u32 flags = 0;
    u32 number = 0;

    if (!ring || bpf_probe_read_user(&flags, sizeof(flags), &request->flags))
        return false;
    bpf_probe_read_user(&number, sizeof(number), &request->dev);

    enum event_kind kind = flags & DM_SUSPEND_FLAG ? EVENT_DM_SUSPEND : EVENT_DM_RESUME;
    struct event *event =
        event_begin_with_tail(ring, kind, (u32)bpf_get_current_pid_tgid(), DM_NAME_SLOTS);

    if (!event)
        return false;

    long size = bpf_probe_read_user_str(event + 1, DM_NAME_LEN, request->name);

    event->device.device = decode_device(number);
    event->device.name.size = size > 0 ? size - 1 : 0;
    event_commit_with_tail(event, kind, DM_NAME_SLOTS);
    return kind == EVENT_DM_SUSPEND;
}

/* For any thread's ioctl, selected or not: it is evidence. */
__noinline int notice_dm_suspend(void)
{
    if (is_in_dm_suspend()) {
        learn_current(true);
        send_dm_request();
    }
    return 0;
}
