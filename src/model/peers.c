/*
 * A wait that a thread ends names its peer. One that hangs, times out or is cut short by a signal
 * does not, so the threads at the two ends of each channel are remembered as well.
 */
#include "model/peers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "model/evidence/evidence.h"
#include "model/state.h"

/* In a call that is younger than this, a thread may well be running. */
#define SURELY_ASLEEP_NS (10 * NS_PER_MS)

/* How long a send on a local connection may take to wake its receiver. */
#define LOCAL_SEND_NS (5 * NS_PER_MS)

enum {
    MAX_CHANNELS = 1 << 16,
    FIRST_RESTART_ERROR = 512, /* the kernel's own forms of EINTR */
    LAST_RESTART_ERROR = 516,
};

struct channel_end {
    uint64_t key;
    struct thread *thread;
    bool shared;         /* by several threads, so none of them is expected */
    uint64_t last_ns[2]; /* of its last receive and its last send */
};

struct channel {
    struct channel_end ends[2];
    uint32_t holder; /* of a futex, until it is next woken */
};

struct peer_call {
    struct call call; /* first, since call_release() frees it */
    struct ipc_event entry;
};

static const struct ipc_event *entry_of(const struct call *call)
{
    return &((const struct peer_call *)call)->entry;
}

static bool sends(const struct ipc_event *entry)
{
    return entry->flags & IPC_SENDS;
}

static bool is_socket(const struct ipc_event *entry)
{
    return entry->channel == CHANNEL_UNIX_SOCKET || entry->channel == CHANNEL_SOCKET;
}

/* A pipe's ends have the same inode, and a socket's do not. */
static uint64_t end_key(const struct ipc_event *entry)
{
    return is_socket(entry) ? entry->id : sends(entry);
}

static struct channel *channel_for(struct model *model, uint64_t object)
{
    struct map *channels = &model->peers.channels;
    struct channel *channel = map_get(channels, object);

    if (channel)
        return channel;
    /* No event says that one is gone. Those still in use are soon learnt again. */
    if (channels->count >= MAX_CHANNELS)
        map_free_with_values(channels);
    channel = xcalloc(1, sizeof(*channel));
    map_put(channels, object, channel);
    return channel;
}

static void note_end(struct model *model, struct channel *channel, const struct ipc_event *entry)
{
    struct thread *thread = model->subject.thread;
    struct channel_end *end = channel->ends;

    if (end->thread && end->key != end_key(entry))
        end++;
    /* A third end: the token now stands for another connection. */
    if (end->thread && end->key != end_key(entry)) {
        *channel = (struct channel){0};
        end = channel->ends;
    }
    end->shared |= end->thread && end->thread != thread;
    end->key = end_key(entry);
    end->thread = thread;
    end->last_ns[sends(entry)] = model->now_ns;
}

static void note_channel(struct model *model, const struct ipc_event *entry)
{
    bool has_ends = entry->channel == CHANNEL_PIPE || is_socket(entry);

    if (entry->channel == CHANNEL_FUTEX && sends(entry))
        free(map_remove(&model->peers.channels, entry->object));
    if (!entry->object || !(has_ends || entry->holder))
        return;

    struct channel *channel = channel_for(model, entry->object);

    if (has_ends)
        note_end(model, channel, entry);
    else
        channel->holder = entry->holder;
}

/* A tid from within a container is another thread's here, in another cgroup. */
static struct thread *find_holder(const struct model *model, const struct thread *waiter,
                                  uint32_t tid)
{
    for (size_t i = model->catalog.threads.count; i-- > 0;) {
        struct thread *thread = model->catalog.threads.items[i];

        if (thread->tid == tid)
            return thread->process->cgroup == waiter->process->cgroup ? thread : NULL;
    }
    return NULL;
}

static struct thread *expected_peer(const struct model *model, const struct call *call)
{
    const struct ipc_event *entry = entry_of(call);
    const struct channel *channel = map_get(&model->peers.channels, entry->object);

    if (!channel)
        return NULL;
    if (channel->holder)
        return find_holder(model, call->thread, channel->holder);

    const struct channel_end *other = &channel->ends[channel->ends[0].key == end_key(entry)];
    uint64_t answered_ns = other->last_ns[!sends(entry)];

    /* One that has never answered may be a mere reader, beside a writer that has been quiet. */
    return other->shared || !answered_ns || answered_ns > call->start_ns ? NULL : other->thread;
}

static struct wait *last_wait_in(const struct call *call)
{
    const struct thread *thread = call->thread;

    if (!deque_size(&thread->waits) || deque_last(&thread->waits).end_ns <= call->start_ns)
        return NULL;
    return &deque_last(&thread->waits);
}

/* It may have been preempted since, on its way out. */
static struct wait *last_sleep_in(const struct call *call)
{
    const struct thread *thread = call->thread;

    for (size_t i = deque_size(&thread->waits);
         i-- > 0 && deque_at(&thread->waits, i).end_ns > call->start_ns;)
        if (deque_at(&thread->waits, i).for_peer)
            return &deque_at(&thread->waits, i);
    return NULL;
}

bool thread_open_peer_wait(const struct model *model, const struct thread *thread,
                           struct wait *wait)
{
    const struct call *call = thread->peer_call;

    if (!call || call->completion != COMPLETION_PENDING)
        return false;

    const struct wait *last = last_wait_in(call);
    uint64_t start_ns = last ? last->end_ns : call->start_ns;

    if (model->now_ns - start_ns < SURELY_ASLEEP_NS || start_ns < model->gap_until_ns)
        return false;
    *wait = (struct wait){
        .start_ns = start_ns,
        .wake_ns = model->now_ns,
        .end_ns = model->now_ns,
        .holder = expected_peer(model, call),
        .flags = WAIT_UNFINISHED,
        .call_type = call->type,
        .for_peer = true,
        .peer_inferred = true,
        .channel = entry_of(call)->channel,
    };
    return true;
}

static void name_channel(struct call *call)
{
    const struct ipc_event *entry = entry_of(call);
    const char *kind = entry->channel == CHANNEL_PIPE ? "pipe" : "socket";

    if (entry->channel == CHANNEL_PIPE || is_socket(entry))
        call->given_path = xasprintf("%s:[%" PRIu64 "]", kind, entry->id);
}

static void end_peer_call(struct model *model, struct call *call, enum completion completion)
{
    call->completion = (uint8_t)completion;
    call->end_ns = model->now_ns;
    if (completion != COMPLETION_DONE)
        call->flags |= CALL_NO_RESULT;
    if (completion == COMPLETION_PENDING ||
        (completion == COMPLETION_DONE && last_sleep_in(call))) {
        name_channel(call);
        NOTIFY(model, peer_call, call);
    }
}

static void close_peer_call(struct model *model, struct call *call)
{
    call->thread->peer_call = NULL;
    list_remove(&model->peers.open_calls, &call->open);
    call_release(call);
}

void on_ipc_enter(struct model *model, const struct event *event)
{
    struct thread *thread = model->subject.thread;
    const struct ipc_event *entry = &event->ipc;
    struct peer_call *peer = pool_take(&model->peers.spare_calls, sizeof(*peer));

    if (thread->peer_call)
        close_peer_call(model, thread->peer_call);
    peer->entry = *entry;
    peer->call = (struct call){
        .id = model->ordinal,
        .type = entry->call,
        .flags = entry->bytes ? CALL_HAS_BYTES : 0,
        .completion = COMPLETION_PENDING,
        .inferred = model_in_gap(model),
        .on_channel = true,
        .thread = thread,
        .bytes = entry->bytes,
        .start_ns = model->now_ns,
        .noticed_ns = model->now_ns,
        .end_ns = NO_TIME,
        .submitted_ns = NO_TIME,
        .pool = &model->peers.spare_calls,
        .references = 1,
    };
    thread->peer_call = &peer->call;
    thread->waits_known_from_ns = MIN(thread->waits_known_from_ns, model->now_ns);
    list_append(&model->peers.open_calls, &peer->call.open);
    note_channel(model, entry);
    if (sends(entry) && (entry->flags & IPC_LOCAL))
        model->peers.local_sends[model->peers.local_send_count++ % LOCAL_SENDS] =
            (struct local_send){thread, model->now_ns, model->now_ns + LOCAL_SEND_NS, event->cpu};
}

static void end_local_send(struct model *model, const struct call *call, uint64_t end_ns)
{
    if (!sends(entry_of(call)) || !(entry_of(call)->flags & IPC_LOCAL))
        return;
    for (size_t i = 0; i < LOCAL_SENDS; i++) {
        struct local_send *send = &model->peers.local_sends[i];

        if (send->thread == call->thread)
            send->to_ns = MIN(send->to_ns, end_ns);
    }
}

/* The network stack wakes a local receiver from a soft interrupt, within the sender's call. */
static struct thread *local_sender(const struct model *model, const struct wait *wait)
{
    const struct local_send *latest = NULL;

    for (size_t i = 0; i < LOCAL_SENDS; i++) {
        const struct local_send *send = &model->peers.local_sends[i];

        if (send->thread && send->cpu == wait->waker_cpu && send->from_ns <= wait->wake_ns &&
            wait->wake_ns <= send->to_ns && (!latest || send->from_ns > latest->from_ns))
            latest = send;
    }
    return latest ? latest->thread : NULL;
}

void peers_note_wait(struct model *model, struct wait *wait)
{
    const struct thread *thread = model->subject.thread;
    const struct call *call = thread->peer_call;

    if (!(model->info.layers & LAYER_BIT(LAYER_IPC)) || !model->chosen[EVENT_IPC_ENTER] ||
        wait->in_storage_call || (thread->process->flags & TASK_KERNEL))
        return;
    wait->for_peer = !(wait->flags & (WAIT_IO | WAIT_UNINTERRUPTIBLE | WAIT_PREEMPTED));
    if (!call)
        return;
    wait->call_type = call->type;
    wait->channel = entry_of(call)->channel;
    end_local_send(model, call, wait->start_ns);
    if (wait->for_peer && (wait->flags & WAIT_BY_INTERRUPT) &&
        (wait->channel == CHANNEL_SOCKET || wait->channel == CHANNEL_SEVERAL)) {
        wait->waker = local_sender(model, wait);
        wait->peer_inferred = wait->waker != NULL;
    }
}

static bool gave_up(const struct call *call)
{
    int64_t result = call->result;

    return result == -EINTR || result == -ETIMEDOUT || result == -EAGAIN ||
           (result <= -FIRST_RESTART_ERROR && result >= -LAST_RESTART_ERROR) ||
           (result == 0 && entry_of(call)->channel == CHANNEL_SEVERAL);
}

void on_ipc_exit(struct model *model, const struct ipc_event *event)
{
    struct thread *thread = model->subject.thread;
    struct call *call = thread->peer_call;

    if (!call)
        return;

    struct wait *wait = last_sleep_in(call);

    call->result = event->result;
    /* Whoever sent the signal is not who it was waiting for. */
    if (wait && gave_up(call)) {
        wait->waker = NULL;
        wait->holder = expected_peer(model, call);
        wait->peer_inferred = true;
    }
    end_local_send(model, call, model->now_ns);
    /* After a gap, this may be the exit of a later call. */
    end_peer_call(model, call,
                  call->start_ns < model->gap_until_ns ? COMPLETION_LOST : COMPLETION_DONE);
    close_peer_call(model, call);
    evidence_trim(model);
}

/* All stay open until each has been reported, since each may be waiting for another. */
void peers_finish(struct model *model)
{
    struct list *open = &model->peers.open_calls;

    list_for_each (call, open, struct call, open)
        end_peer_call(model, call,
                      call->start_ns < model->gap_until_ns ? COMPLETION_LOST : COMPLETION_PENDING);
    while (open->first)
        close_peer_call(model, list_item(open->first, struct call, open));
    map_free_with_values(&model->peers.channels);
}
