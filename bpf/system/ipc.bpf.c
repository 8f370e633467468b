/*
 * Signals, and every process's calls on pipes, sockets, futexes and System V objects. Those have
 * no tracepoints of their own, so they are told from their system calls.
 */
#pragma once

#include <linux/futex.h>

#include "bpf/include/call.h"
#include "bpf/include/introduce.h"
#include "bpf/include/syscall_ids.h"

/* What the first argument is. */
enum ipc_form {
    IPC_IGNORED,
    IPC_BY_FD,
    IPC_BY_ID,
    IPC_BY_FUTEX_OP,
    IPC_BY_NOTHING,
};

struct ipc_spec {
    uint8_t form;
    uint8_t call;
    uint8_t flags;
    uint8_t bytes_arg; /* zero for none: the first is never one */
    uint8_t channel;   /* unless a descriptor tells */
} __attribute__((aligned(8)));

static const struct ipc_spec ipc_specs[SYSCALL_COUNT] = {
    [SYSCALL_read] = {IPC_BY_FD, CALL_READ, .bytes_arg = 2},
    [SYSCALL_readv] = {IPC_BY_FD, .call = CALL_READV},
    [SYSCALL_recvfrom] = {IPC_BY_FD, CALL_RECV, .bytes_arg = 2},
    [SYSCALL_recvmsg] = {IPC_BY_FD, .call = CALL_RECV},
    [SYSCALL_recvmmsg] = {IPC_BY_FD, .call = CALL_RECV},
    [SYSCALL_write] = {IPC_BY_FD, CALL_WRITE, IPC_SENDS, .bytes_arg = 2},
    [SYSCALL_writev] = {IPC_BY_FD, CALL_WRITEV, .flags = IPC_SENDS},
    [SYSCALL_sendto] = {IPC_BY_FD, CALL_SEND, IPC_SENDS, .bytes_arg = 2},
    [SYSCALL_sendmsg] = {IPC_BY_FD, CALL_SEND, .flags = IPC_SENDS},
    [SYSCALL_sendmmsg] = {IPC_BY_FD, CALL_SEND, .flags = IPC_SENDS},
    [SYSCALL_accept] = {IPC_BY_FD, .call = CALL_ACCEPT},
    [SYSCALL_accept4] = {IPC_BY_FD, .call = CALL_ACCEPT},
    [SYSCALL_connect] = {IPC_BY_FD, CALL_CONNECT, .flags = IPC_SENDS},

    [SYSCALL_poll] = {IPC_BY_NOTHING, .call = CALL_POLL},
    [SYSCALL_ppoll] = {IPC_BY_NOTHING, .call = CALL_POLL},
    [SYSCALL_ppoll_time64] = {IPC_BY_NOTHING, .call = CALL_POLL},
    [SYSCALL_select] = {IPC_BY_NOTHING, .call = CALL_SELECT},
    [SYSCALL__newselect] = {IPC_BY_NOTHING, .call = CALL_SELECT},
    [SYSCALL_pselect6] = {IPC_BY_NOTHING, .call = CALL_SELECT},
    [SYSCALL_pselect6_time64] = {IPC_BY_NOTHING, .call = CALL_SELECT},
    [SYSCALL_epoll_wait] = {IPC_BY_NOTHING, .call = CALL_EPOLL_WAIT},
    [SYSCALL_epoll_pwait] = {IPC_BY_NOTHING, .call = CALL_EPOLL_WAIT},
    [SYSCALL_epoll_pwait2] = {IPC_BY_NOTHING, .call = CALL_EPOLL_WAIT},

    [SYSCALL_futex] = {IPC_BY_FUTEX_OP, CALL_FUTEX, .channel = CHANNEL_FUTEX},
    [SYSCALL_futex_time64] = {IPC_BY_FUTEX_OP, CALL_FUTEX, .channel = CHANNEL_FUTEX},
    [SYSCALL_futex_wait] = {IPC_BY_NOTHING, CALL_FUTEX, .channel = CHANNEL_FUTEX},
    [SYSCALL_futex_waitv] = {IPC_BY_NOTHING, CALL_FUTEX, .channel = CHANNEL_FUTEX},
    [SYSCALL_futex_wake] = {IPC_BY_NOTHING, CALL_FUTEX, IPC_SENDS, .channel = CHANNEL_FUTEX},

    [SYSCALL_msgsnd] = {IPC_BY_ID, CALL_MSGSND, IPC_SENDS, 2, CHANNEL_MESSAGE_QUEUE},
    [SYSCALL_msgrcv] = {IPC_BY_ID, CALL_MSGRCV, 0, 2, CHANNEL_MESSAGE_QUEUE},
    [SYSCALL_semop] = {IPC_BY_ID, CALL_SEMOP, .channel = CHANNEL_SEMAPHORE},
    [SYSCALL_semtimedop] = {IPC_BY_ID, CALL_SEMOP, .channel = CHANNEL_SEMAPHORE},
    [SYSCALL_semtimedop_time64] = {IPC_BY_ID, CALL_SEMOP, .channel = CHANNEL_SEMAPHORE},
    [SYSCALL_shmat] = {IPC_BY_ID, CALL_SHMAT, .channel = CHANNEL_SHARED_MEMORY},
    [SYSCALL_shmdt] = {IPC_BY_NOTHING, CALL_SHMDT, .channel = CHANNEL_SHARED_MEMORY},
};

enum {
    FAMILY_UNIX = 1,
    FAMILY_INET = 2,
    FAMILY_INET6 = 10,
    LOOPBACK_NETWORK = 127,
    INET6_PLACEHOLDER = 0x0600007f, /* in the IPv4 fields of a socket that speaks IPv6 */
    MUTEX_CONTENDED = 2,
    MUTEX_KIND_LIMIT = 1024,
};

static __always_inline const struct ipc_spec *ipc_spec_of(u64 id)
{
    asm volatile("" : "+r"(id));
    return id < SYSCALL_COUNT && ipc_specs[id].form != IPC_IGNORED ? &ipc_specs[id] : NULL;
}

static __always_inline void describe_inet_socket(const struct sock_common *sock,
                                                 struct ipc_event *ipc)
{
    u64 here = READ(sock, skc_rcv_saddr);
    u64 there = READ(sock, skc_daddr);
    u64 port_there = __builtin_bswap16(READ(sock, skc_dport));
    bool loopback = (there & 0xff) == LOOPBACK_NETWORK;

    if (there == INET6_PLACEHOLDER && bpf_core_field_exists(sock->skc_v6_daddr)) {
        u64 base = address_of(sock);
        u64 mine = base + OFFSET_OF(struct sock_common, skc_v6_rcv_saddr);
        u64 theirs = base + OFFSET_OF(struct sock_common, skc_v6_daddr);

        here = mix(read_word(mine)) ^ read_word(mine + sizeof(u64));
        there = mix(read_word(theirs)) ^ read_word(theirs + sizeof(u64));
        loopback = false;
    }
    ipc->object = mix(mix(here) ^ READ(sock, skc_num)) + mix(mix(there) ^ port_there);
    if (there && (loopback || here == there))
        ipc->flags |= IPC_LOCAL;
}

__noinline int describe_socket(u64 socket, struct ipc_event *ipc)
{
    u64 address = (u64)PROBE((struct socket *)socket, sk);
    const struct sock_common *sock = (struct sock_common *)address;
    u32 family = READ(sock, skc_family);

    if (!ipc)
        return 0;
    ipc->channel = family == FAMILY_UNIX ? CHANNEL_UNIX_SOCKET : CHANNEL_SOCKET;
    ipc->object = mix(address);
    if (family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
        ipc->object += mix((u64)PROBE((struct unix_sock *)address, peer));
    else if (family == FAMILY_INET || family == FAMILY_INET6)
        describe_inet_socket(sock, ipc);
    return 1;
}

/* False if it is neither a pipe nor a socket. */
static __always_inline bool describe_descriptor(const struct task_struct *task, u32 fd,
                                                struct ipc_event *ipc)
{
    const struct file *file = file_of_fd(task, fd);

    if (!file)
        return false;

    const struct inode *inode = READ(file, f_inode);
    u32 type = READ(inode, i_mode) & MODE_TYPE;

    if (type != MODE_PIPE && type != MODE_SOCKET)
        return false;
    ipc->id = READ(inode, i_ino);
    if (type == MODE_SOCKET)
        return describe_socket((u64)PROBE(file, private_data), ipc);
    ipc->channel = CHANNEL_PIPE;
    ipc->object = mix(address_of(inode)) ^ ipc->id;
    return true;
}

struct futex_place {
    u64 address;
    u64 object;
};

/* Each process may map a shared futex at another address. */
static long locate_in_file(struct task_struct *task, struct vm_area_struct *area,
                           struct futex_place *place)
{
    u64 inode = (u64)PROBE(area, vm_file, f_inode);

    if (inode)
        place->object =
            mix(inode) + area->vm_pgoff * config.page_bytes + (place->address - area->vm_start);
    return 0;
}

/* The kernel knows the owner of a futex that inherits priority. Of a plain mutex only glibc does.
 */
static __always_inline u32 futex_holder(u32 op, const u64 *args)
{
    struct {
        u32 word, count, owner, users, kind;
    } mutex = {0};

    if (op == FUTEX_LOCK_PI || op == FUTEX_LOCK_PI2) {
        bpf_probe_read_user(&mutex.word, sizeof(mutex.word), (const void *)args[0]);
        return mutex.word & FUTEX_TID_MASK;
    }
    if ((u32)args[2] != MUTEX_CONTENDED)
        return 0;
    bpf_probe_read_user(&mutex, sizeof(mutex), (const void *)args[0]);
    return !(mutex.owner & ~FUTEX_TID_MASK) && mutex.users && mutex.kind < MUTEX_KIND_LIMIT
               ? mutex.owner
               : 0;
}

static __always_inline void describe_futex(struct task_struct *task, const u64 *args,
                                           struct ipc_event *ipc)
{
    const u32 waiting_ops = 1 << FUTEX_WAIT | 1 << FUTEX_WAIT_BITSET | 1 << FUTEX_WAIT_REQUEUE_PI |
                            1 << FUTEX_LOCK_PI | 1 << FUTEX_LOCK_PI2 | 1 << FUTEX_TRYLOCK_PI;
    struct futex_place place = {args[0], mix((u32)task->tgid) + args[0]};
    u32 op = (u32)args[1] & FUTEX_CMD_MASK & 31;

    if (!(args[1] & FUTEX_PRIVATE_FLAG) &&
        bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_find_vma))
        bpf_find_vma(task, place.address, locate_in_file, &place, 0);
    ipc->object = place.object;
    if (waiting_ops >> op & 1)
        ipc->holder = futex_holder(op, args);
    else
        ipc->flags |= IPC_SENDS;
}

static __noinline bool describe_ipc(struct task_struct *task, const struct ipc_spec *spec,
                                    const struct pt_regs *regs, struct ipc_event *ipc)
{
    u64 args[ARG_SLOTS] = {0};

    syscall_arguments(regs, is_32_bit_call(task), args);
    *ipc = (struct ipc_event){.call = spec->call, .channel = spec->channel, .flags = spec->flags};
    if (spec->bytes_arg)
        ipc->bytes = args[spec->bytes_arg & (ARG_SLOTS - 1)];
    if (spec->form == IPC_BY_FD)
        return describe_descriptor(task, (u32)args[0], ipc);
    if (spec->form == IPC_BY_FUTEX_OP)
        describe_futex(task, args, ipc);
    if (spec->form == IPC_BY_ID) {
        ipc->id = (u32)args[0];
        ipc->object = mix((u64)PROBE(task, nsproxy, ipc_ns) + spec->channel) + ipc->id;
    }
    return true;
}

/* As with storage calls, an exit is sent only if its entry was. */
SUBPROGRAM int enter_ipc_call(struct task_struct *task, const struct ipc_spec *spec,
                              const struct pt_regs *regs)
{
    struct ring *ring = this_ring();
    struct ipc_event ipc;

    if (!ring || !describe_ipc(task, spec, regs, &ipc) || !current_is_selected(ring, task))
        return 0;

    struct event *event = event_begin(ring, EVENT_IPC_ENTER, name_current(ring, task));

    if (!event)
        return ring_count_drop(EVENT_IPC_EXIT);
    event->ipc = ipc;
    event_commit(event, EVENT_IPC_ENTER);

    struct thread_state *state = find_state(task);

    if (state)
        state->in_ipc = true;
    return 0;
}

static __always_inline int exit_ipc_call(struct task_struct *task, int64_t result)
{
    struct thread_state *state = find_state(task);

    if (!state || !state->in_ipc)
        return 0;
    state->in_ipc = false;

    struct event *event = event_begin_here(EVENT_IPC_EXIT, (u32)task->pid);

    if (!event)
        return 0;
    event->ipc.result = result;
    event_commit(event, EVENT_IPC_EXIT);
    return 0;
}

/* The syscalls layer does the work of these two in its own programs. */
SEC("tp_btf/sys_enter")
int ipc_enter(u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct ipc_spec *spec = ipc_spec_of(syscall_id_of(task, (int)context[1]));

    return spec ? enter_ipc_call(task, spec, (const struct pt_regs *)context[0]) : 0;
}

SEC("tp_btf/sys_exit")
int ipc_exit(u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u32 id = syscall_id_of(task, syscall_number((const struct pt_regs *)context[0]));

    return ipc_spec_of(id) ? exit_ipc_call(task, (int64_t)context[1]) : 0;
}

/* In place of its details, a signal may have one of two small numbers. */
static __always_inline int signal_code(u64 info)
{
    const int from_user = 0, from_kernel = 0x80;

    if (info <= 1)
        return info ? from_kernel : from_user;
    return PROBE((struct kernel_siginfo *)info, si_code);
}

SEC("tp_btf/signal_generate")
int signal_send(u64 *context)
{
    struct task_struct *sender = bpf_get_current_task_btf();
    u32 target = introduce((struct task_struct *)context[2]);
    struct event *event =
        event_begin_here(EVENT_SIGNAL_SEND, in_interrupt(context, sender) ? 0 : introduce(sender));

    if (!event)
        return 0;
    event->signal.signal = context[0];
    event->signal.code = signal_code(address_of((void *)context[1]));
    event->signal.target = target;
    event->signal.outcome = context[4];
    event_commit(event, EVENT_SIGNAL_SEND);
    return 0;
}

SEC("tp_btf/signal_deliver")
int signal_deliver(u64 *context)
{
    struct event *event =
        event_begin_here(EVENT_SIGNAL_DELIVER, introduce(bpf_get_current_task_btf()));

    if (!event)
        return 0;
    event->signal.signal = context[0];
    event->signal.code = signal_code(address_of((void *)context[1]));
    event_commit(event, EVENT_SIGNAL_DELIVER);
    return 0;
}
