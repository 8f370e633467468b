/* Slow calls to an NFS server, each as it ends, and what the network added to them. */
#include "bpf/include/thread.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rpc_procinfo {
    const char *p_name;
};
struct rpc_message {
    const struct rpc_procinfo *rpc_proc;
};
struct rpc_xprt {
    unsigned int id;
};
struct rpc_rqst {
    struct rpc_xprt *rq_xprt;
    u32 rq_xid;
    int rq_ntrans;
    int64_t rq_xtime;
};
struct rpc_task {
    struct rpc_message tk_msg;
    struct rpc_rqst *tk_rqstp;
    int tk_owner;
};
struct sock {
    uint16_t sk_protocol;
    void *sk_user_data;
};
struct sock_xprt {
    struct sock *inet;
};
struct minmax_sample {
    u32 v;
};
struct minmax {
    struct minmax_sample s[3];
};
struct tcp_rack {
    u32 rtt_us;
};
struct tcp_sock {
    struct minmax rtt_min;
    struct tcp_rack rack;
};

#pragma clang attribute pop

enum {
    SLOW_RPC_NS = 1000000,
    NS_IN_US = 1000,
    PROTOCOL_TCP = 6,
    SOCKET_DATA_FLAGS = 7,
    ANSWER_SLOTS = 1024,
    MAX_RETRANSMITTERS = 256,
};

struct answer {
    u64 first_ns;
    u32 xid;
};

/* When each recent answer began to come. A connection numbers its requests in sequence. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, ANSWER_SLOTS);
    __type(key, u32);
    __type(value, struct answer);
} rpc_answers SEC(".maps");

/* When TCP last sent something again, by transport. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_RETRANSMITTERS);
    __type(key, u64);
    __type(value, u64);
} rpc_retransmits SEC(".maps");

static __always_inline struct answer *answer_slot(u32 xid)
{
    u32 slot = xid % ANSWER_SLOTS;

    return bpf_map_lookup_elem(&rpc_answers, &slot);
}

/* It runs for each piece of an answer that is read from the socket. */
SEC("tp_btf/xprt_lookup_rqst")
int rpc_receive(u64 *context)
{
    u32 xid = (u32)context[1];
    struct answer *answer = answer_slot(xid);

    if (answer && answer->xid != xid)
        *answer = (struct answer){bpf_ktime_get_ns(), xid};
    return 0;
}

static __always_inline u64 owner_of_socket(const struct sock *socket)
{
    return (u64)PROBE(socket, sk_user_data) & ~(u64)SOCKET_DATA_FLAGS;
}

/* NULL for a transport over UDP or RDMA. */
static __always_inline const struct sock *tcp_socket_of(u64 transport)
{
    const struct sock *socket = transport ? PROBE((struct sock_xprt *)transport, inet) : NULL;

    return socket && owner_of_socket(socket) == transport &&
                   PROBE(socket, sk_protocol) == PROTOCOL_TCP
               ? socket
               : NULL;
}

SEC("tp_btf/tcp_retransmit_skb")
int rpc_retransmit(u64 *context)
{
    u64 transport = owner_of_socket((const struct sock *)context[0]);

    if (tcp_socket_of(transport))
        bpf_map_update_elem(&rpc_retransmits, &transport, &(u64){bpf_ktime_get_ns()}, BPF_ANY);
    return 0;
}

static __always_inline void send_wire(struct ring *ring, const struct rpc_rqst *request,
                                      u64 answered_after_ns, u64 total_ns)
{
    u64 transport = (u64)PROBE(request, rq_xprt);
    const struct tcp_sock *tcp = (const struct tcp_sock *)tcp_socket_of(transport);

    if (!tcp || !answered_after_ns || !bpf_core_field_exists(tcp->rack.rtt_us))
        return;

    u32 xid = PROBE(request, rq_xid);
    u32 least_us = PROBE(tcp, rtt_min.s[0].v);
    u64 sent_ns = PROBE(request, rq_xtime);
    u64 received_ns = sent_ns + answered_after_ns;
    const struct answer *answer = answer_slot(xid);
    const u64 *retransmitted = bpf_map_lookup_elem(&rpc_retransmits, &transport);
    u64 first_ns = answer && answer->xid == xid ? answer->first_ns : 0;
    u64 retransmit_ns = retransmitted ? *retransmitted : 0;
    struct event *event = event_begin(ring, EVENT_RPC_WIRE, 0);

    if (!event)
        return;
    event->rpc_wire.total_ns = total_ns;
    event->rpc_wire.connection = PROBE(request, rq_xprt, id);
    event->rpc_wire.least_trip_ns = least_us == ~0U ? 0 : (u64)least_us * NS_IN_US;
    event->rpc_wire.latest_trip_ns = (u64)PROBE(tcp, rack.rtt_us) * NS_IN_US;
    event->rpc_wire.retransmit_ns = retransmit_ns > sent_ns ? retransmit_ns - sent_ns : 0;
    if (first_ns > sent_ns && first_ns < received_ns)
        event->rpc_wire.receiving_us = (received_ns - first_ns) / NS_IN_US;
    if (event->time_ns > received_ns)
        event->rpc_wire.received_ago_us = (event->time_ns - received_ns) / NS_IN_US;
    event_commit(event, EVENT_RPC_WIRE);
}

SEC("tp_btf/rpc_stats_latency")
int rpc_end(u64 *context)
{
    const struct rpc_task *rpc = (const struct rpc_task *)context[0];
    u64 unsent_ns = context[1];
    u64 answered_after_ns = context[2];
    u64 total_ns = context[3];
    struct ring *ring =
        rpc && total_ns >= SLOW_RPC_NS && total_ns >= shared.limits.bio_ns ? this_ring() : NULL;
    struct event *event = ring ? event_begin(ring, EVENT_RPC, 0) : NULL;

    if (!event)
        return 0;

    u64 running = bpf_get_current_pid_tgid();

    event->rpc.total_ns = total_ns;
    event->rpc.sends = PROBE(rpc, tk_rqstp, rq_ntrans);
    event->rpc.unsent_ns = event->rpc.sends ? unsent_ns : total_ns;
    event->rpc.connection = PROBE(rpc, tk_rqstp, rq_xprt, id);
    event->rpc.owner = PROBE(rpc, tk_owner);
    event->rpc.caller = running >> 32 == event->rpc.owner ? (u32)running : 0;
    bpf_probe_read_kernel_str(event->rpc.procedure, sizeof(event->rpc.procedure),
                              PROBE(rpc, tk_msg.rpc_proc, p_name));
    event_commit(event, EVENT_RPC);
    send_wire(ring, PROBE(rpc, tk_rqstp), answered_after_ns, total_ns);
    return 0;
}
