/* Slow calls to an NFS server, each as it ends. */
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
    int rq_ntrans;
};
struct rpc_task {
    struct rpc_message tk_msg;
    struct rpc_rqst *tk_rqstp;
    int tk_owner;
};

#pragma clang attribute pop

enum {
    SLOW_RPC_NS = 1000000
};

SEC("tp_btf/rpc_stats_latency")
int rpc_end(u64 *context)
{
    const struct rpc_task *rpc = (const struct rpc_task *)context[0];
    u64 unsent_ns = context[1];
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
    return 0;
}
