/* Waits for other processes, and the ordinary sleeps that no known process ended. */
#include "explain/reasons/families.h"

#define PEER_REASON(name, channel)                                       \
    {                                                                    \
        .id = "peer." name, .stage = STAGE_PEER, .text = channel,        \
        .sentence = "on " channel " for {other}", .follow = FOLLOW_PEER, \
    }

static const struct reason peer_pipe = PEER_REASON("pipe", "a pipe");
static const struct reason peer_unix = PEER_REASON("unix_socket", "a Unix socket");
static const struct reason peer_socket = PEER_REASON("socket", "a socket");
static const struct reason peer_futex = PEER_REASON("futex", "a futex");
static const struct reason peer_message = PEER_REASON("message_queue", "a message queue");
static const struct reason peer_semaphore = PEER_REASON("semaphore", "a semaphore");

static const struct reason peer_other = {
    .id = "peer.other",
    .stage = STAGE_PEER,
    .text = "another process, as in poll",
    .sentence = "for {other}",
    .follow = FOLLOW_PEER,
};

static void blame_listener(const struct model *model UNUSED, struct cause *cause)
{
    cause_drop_vague_chain(cause);
    cause->culprit = (struct culprit){thread_is_user(cause->other) ? cause->other->process : NULL};
}

static const struct reason sleep_fanotify = {
    .id = "sleep.fanotify",
    .stage = STAGE_SLEEP,
    .text = "a fanotify listener, such as a virus scanner, to allow the access",
    .sentence = "for a fanotify listener[, {culprit},] to allow the access",
    .frames = "fanotify_handle_event fanotify_get_response",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
    .blame = blame_listener,
};

static const struct reason sleep_userfault = {
    .id = "sleep.userfault",
    .stage = STAGE_SLEEP,
    .text = "a userfaultfd handler to supply a page of its memory",
    .sentence = "for a userfaultfd handler[, {other},] to supply a page of its memory",
    .frames = "handle_userfault",
    .match = MATCH_WAIT,
    .follow = FOLLOW_HOLDER,
    .blame = blame_listener,
};

static const struct reason sleep_pipe = {
    .id = "sleep.pipe",
    .stage = STAGE_SLEEP,
    .text = "the other end of a pipe",
    .frames = "pipe_read pipe_write pipe_wait_readable pipe_wait_writable anon_pipe_read "
              "anon_pipe_write",
    .match = MATCH_CONTEXT,
};

static const struct reason sleep_socket = {
    .id = "sleep.socket",
    .stage = STAGE_SLEEP,
    .text = "the other end of a socket",
    .frames = "sk_stream_wait_memory sk_stream_wait_connect sk_wait_data sock_alloc_send_pskb "
              "unix_stream_read_generic unix_stream_data_wait",
    .match = MATCH_WAIT,
};

static const struct reason sleep_timer = {
    .id = "sleep.timer",
    .stage = STAGE_SLEEP,
    .text = "a timer in the kernel",
    .frames = "msleep msleep_interruptible usleep_range usleep_range_state",
    .match = MATCH_WAIT,
};

static const struct reason sleep_rcu = {
    .id = "sleep.rcu",
    .stage = STAGE_SLEEP,
    .text = "an RCU grace period",
    .frames = "synchronize_rcu synchronize_rcu_normal synchronize_rcu_expedited __wait_rcu_gp "
              "__synchronize_srcu",
    .match = MATCH_WAIT,
};

const struct reason sleep_io_worker = {
    .id = "sleep.io_worker",
    .stage = STAGE_SLEEP,
    .text = "the kernel worker that wraps up a finished I/O",
    .sentence = "after its I/O had ended, for a kernel worker[, {other},] to wrap it up; what that "
                "did meanwhile was not recorded",
};

const struct reason sleep_uring_turn = {
    .id = "sleep.uring_turn",
    .stage = STAGE_SLEEP,
    .text = "its io_uring worker to finish earlier requests",
    .follow = FOLLOW_COMMIT,
};

static const struct reason sleep_idle = {
    .id = "sleep.idle",
    .stage = STAGE_SLEEP,
    .text = "a timer, or an event from outside the trace",
};

const struct reason *reason_of_peer_wait(const struct wait *wait)
{
    static const struct {
        const struct reason *with_peer;
        const struct reason *without;
    } by_channel[CHANNEL_COUNT] = {
        [CHANNEL_SEVERAL] = {&peer_other, &sleep_idle},
        [CHANNEL_PIPE] = {&peer_pipe, &sleep_pipe},
        [CHANNEL_UNIX_SOCKET] = {&peer_unix, &sleep_socket},
        [CHANNEL_SOCKET] = {&peer_socket, &sleep_socket},
        [CHANNEL_FUTEX] = {&peer_futex, &sleep_idle},
        [CHANNEL_MESSAGE_QUEUE] = {&peer_message, &sleep_idle},
        [CHANNEL_SEMAPHORE] = {&peer_semaphore, &sleep_idle},
        [CHANNEL_SHARED_MEMORY] = {&peer_other, &sleep_idle},
    };
    const struct thread *peer = wait->waker ? wait->waker : wait->holder;
    unsigned channel = wait->channel < CHANNEL_COUNT ? wait->channel : CHANNEL_SEVERAL;

    return peer && !(peer->process->flags & TASK_KERNEL) ? by_channel[channel].with_peer
                                                         : by_channel[channel].without;
}

const struct reason *const peer_reasons[] = {
    &peer_pipe,    &peer_unix,      &peer_socket,     &peer_futex,
    &peer_message, &peer_semaphore, &peer_other,      &sleep_pipe,
    &sleep_socket, &sleep_timer,    &sleep_io_worker, &sleep_uring_turn,
    &sleep_rcu,    &sleep_idle,     &sleep_fanotify,  &sleep_userfault,
    NULL,
};
