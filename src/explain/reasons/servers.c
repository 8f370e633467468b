/*
 * Filesystems whose data is elsewhere. Only the functions that wait for the server are listed: a
 * server's own threads have frames of the same family, and wait for a local disk.
 */
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "explain/reasons/families.h"
#include "model/evidence/evidence.h"
#include "model/evidence/rpcs.h"
#include "model/settings.h"

/* Finding nfsd's thread means looking at every thread, which a prompt answer is not worth. */
#define FOLLOWED_NFS_NS NS_PER_MS

static const struct reason *reason_of_filesystem(const struct filesystem *filesystem);

static const struct reason *reason_of_file(const struct file *file)
{
    return reason_of_filesystem(file ? file->filesystem : NULL);
}

/* A call by path has no file. NULL if there are several that it could be on. */
static const struct filesystem *only_filesystem(const struct model *model,
                                                const struct reason *kind)
{
    const struct filesystem *only = NULL;
    unsigned count = 0;

    vec_for_each (filesystem, &model_catalog(model)->filesystems)
        if (reason_of_filesystem(*filesystem) == kind)
            only = count++ ? NULL : *filesystem;
    return only;
}

/* The server is at fault, unless it is on this machine and was itself kept waiting. */
static void blame_server_of(const struct model *model, struct cause *cause,
                            const struct reason *kind)
{
    cause_drop_vague_chain(cause);
    if (cause->next && culprit_is_known(&cause->next->culprit))
        cause->culprit = cause->next->culprit;
    else if (reason_of_file(cause->call_file) == kind)
        cause->culprit = (struct culprit){.server = cause->call_file->filesystem};
    else
        cause->culprit =
            (struct culprit){.server = cause->call_file ? NULL : only_filesystem(model, kind)};
}

static void blame_server(const struct model *model, struct cause *cause)
{
    blame_server_of(model, cause, cause->reason);
}

static const struct rpc *rpc_of(const struct model *model, const struct cause *cause)
{
    return rpc_longest_within(model, cause->thread, cause->hull);
}

static void blame_nfs(const struct model *model, struct cause *cause)
{
    const struct rpc *rpc = rpc_of(model, cause);

    cause->procedure = rpc ? rpc->procedure : NULL;
    blame_server_of(model, cause, &sleep_nfs);
}

static void blame_nfs_queue(const struct model *model, struct cause *cause)
{
    const struct rpc *rpc = rpc_of(model, cause);
    const struct process *user = rpc ? rpc_main_user(model, rpc->connection, cause->hull) : NULL;

    blame_nfs(model, cause);
    cause->requester = user;
    if (relation_of(user, cause->victim) == RELATION_STRANGER) {
        cause_free_chain(cause);
        cause->culprit = (struct culprit){.process = user};
    }
}

static bool ends_at_server(const struct model *model UNUSED, const struct cause *cause)
{
    return !cause->next;
}

const struct reason sleep_nfs = {
    .id = "sleep.nfs",
    .stage = STAGE_SLEEP,
    .text = "the NFS server",
    .sentence =
        "for the NFS server[ of {mount}][ to answer {procedure}][, where nfsd waited {next}]",
    .frames = "rpc_wait_bit_killable __rpc_execute rpc_execute rpc_run_task rpc_call_sync "
              "rpc_wait_for_completion_task __rpc_wait_for_completion_task nfs_wait_bit_killable "
              "nfs_wait_on_request nfs_direct_wait nfs_file_direct_read nfs_file_direct_write "
              "nfs_file_read nfs_file_write nfs_file_fsync nfs_file_flush nfs4_file_flush "
              "nfs_wb_all nfs_commit_inode __nfs_commit_inode",
    .match = MATCH_CONTEXT,
    .follow = FOLLOW_SERVER,
    .blame = blame_nfs,
    .advice =
        (const struct advice[]){
            {ends_at_server, "Run iotrail on the server. If that is quick, suspect the network: "
                             "/proc/self/mountstats has this side's round trips and retries."},
            {0},
        },
};

static bool is_behind_requests(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->requester;
}

#define NFS_LOG_ADVICE "Look for 'not responding' in the kernel log, and at the server's own."

static const struct reason sleep_nfs_queue = {
    .id = "sleep.nfs_queue",
    .stage = STAGE_SLEEP,
    .text = "a free slot or a connection for its NFS request",
    .sentence = "for a slot or a connection to send its[ {procedure}] request to the NFS server"
                "[ of {mount}][, behind those of {requester}]",
    .follow = FOLLOW_SERVER,
    .blame = blame_nfs_queue,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/kernel-parameters.txt, under these names */
            {is_behind_requests,
             "All mounts of a server share its slots. This side's limit is nfs.max_session_slots, "
             "or before version 4.1 sunrpc.tcp_slot_table_entries; the server has its own."},
            {NULL, NFS_LOG_ADVICE},
            {0},
        },
};

static const struct reason sleep_nfs_resend = {
    .id = "sleep.nfs_resend",
    .stage = STAGE_SLEEP,
    .text = "an NFS request that got no answer in time, and was sent again",
    .sentence = "for the NFS server[ of {mount}], until its[ {procedure}] request was sent again"
                "[; nfsd waited {next}]",
    .follow = FOLLOW_SERVER,
    .blame = blame_nfs,
    .advice = (const struct advice[]){{ends_at_server, NFS_LOG_ADVICE}, {0}},
};

static const struct reason sleep_nfs_delay = {
    .id = "sleep.nfs_delay",
    .stage = STAGE_SLEEP,
    .text = "an NFS server that asked for a later try, or whose state is being recovered",
    .sentence = "to try the NFS server[ of {mount}] again, as it asks after a restart or while it "
                "recalls a delegation",
    .frames = "nfs4_delay nfs4_delay_killable nfs4_delay_interruptible nfs4_handle_exception "
              "nfs4_wait_clnt_recover nfs4_client_recover_expired_lease",
    .match = MATCH_WAIT,
    .follow = FOLLOW_SERVER,
    .blame = blame_nfs,
};

static bool by_retransmission(const struct model *model, const struct cause *cause)
{
    const struct rpc *rpc = rpc_of(model, cause);

    return rpc && rpc->was_retransmitted;
}

static bool by_bulk(const struct model *model, const struct cause *cause)
{
    const struct rpc *rpc = rpc_of(model, cause);
    uint64_t return_ns = rpc ? span_ns(rpc_return(model, rpc)) : 0;

    /* A full link also lengthens round trips and sets off retransmissions, so a part is enough. */
    return rpc && return_ns > rpc->homeward_ns + (span_ns(rpc->outward) + return_ns) / 8;
}

static const struct reason sleep_nfs_network = {
    .id = "sleep.nfs_network",
    .stage = STAGE_SLEEP,
    .text = "the network to an NFS server",
    .sentence =
        "for the network to carry its[ {procedure}] request to the NFS server[ of {mount}], "
        "and the answer back",
    .blame = blame_nfs,
    .advice =
        (const struct advice[]){
            {by_bulk,
             "Answers were arriving for much of that time, so the link's bandwidth sets the pace."},
            {by_retransmission, "TCP had to send data again: packets are being lost, or the "
                                "server's machine is not answering. 'ss -ti' counts them."},
            {NULL, "A round trip to the server takes about that long, whatever is asked of it. "
                   "'ss -ti' shows it as rtt."},
            {0},
        },
};

void recognise_nfs_parts(const struct model *model, const struct thread *thread,
                         const struct wait *wait, struct nfs_part parts[NFS_PARTS])
{
    const struct rpc *rpc = rpc_awaited(model, thread, wait);
    struct recognition network = {&sleep_nfs_network, BASIS_TIMING};

    if (!rpc)
        return;
    parts[0] = (struct nfs_part){{rpc->span.from_ns, rpc->sent_ns},
                                 {rpc->was_resent ? &sleep_nfs_resend : &sleep_nfs_queue,
                                  rpc->caller ? BASIS_IDENTITY : BASIS_TIMING}};
    parts[1] = (struct nfs_part){rpc->outward, network};
    parts[2] = (struct nfs_part){rpc_return(model, rpc), network};
}

static const struct reason sleep_fuse = {
    .id = "sleep.fuse",
    .stage = STAGE_SLEEP,
    .text = "the FUSE server",
    .sentence = "for the FUSE server[ of {mount}][, {other}][, which waited {next}]",
    .frames = "request_wait_answer fuse_simple_request __fuse_simple_request fuse_get_req "
              "fuse_wait_on_page_writeback fuse_set_nowrite fuse_direct_IO fuse_file_read_iter "
              "fuse_fsync fuse_flush",
    .match = MATCH_CONTEXT,
    .follow = FOLLOW_SERVER,
    .blame = blame_server,
    .advice =
        (const struct advice[]){
            {ends_at_server, "Look at the daemon[, {other}], and at what it gets its data from."},
            {0},
        },
};

static const struct reason sleep_network_fs = {
    .id = "sleep.network_fs",
    .stage = STAGE_SLEEP,
    .text = "a network filesystem's server",
    .sentence = "for the server of a network filesystem[, {mount}]",
    .frames = "p9_client_rpc p9_client_zc_rpc p9_virtio_zc_request wait_for_response "
              "compound_send_recv cifs_send_recv ceph_mdsc_wait_request ceph_mdsc_do_request "
              "ceph_osdc_wait_request ceph_get_caps __ceph_get_caps v9fs_file_read_iter "
              "v9fs_file_write_iter cifs_strict_readv cifs_strict_writev cifs_strict_fsync "
              "ceph_read_iter ceph_write_iter ceph_fsync netfs_unbuffered_write_iter_locked",
    .match = MATCH_CONTEXT,
    .follow = FOLLOW_SERVER,
    .blame = blame_server,
};

static const struct reason *reason_of_filesystem(const struct filesystem *filesystem)
{
    const char *type = filesystem ? filesystem->type : "";

    if (strncmp(type, "fuse", strlen("fuse")) == 0 || strcmp(type, "virtiofs") == 0)
        return &sleep_fuse;
    if (type[0] && text_has_item("nfs nfs4", ' ', type))
        return &sleep_nfs;
    return type[0] && text_has_item("9p ceph cifs smb3", ' ', type) ? &sleep_network_fs : NULL;
}

/* A short sleep has no stack, and that of a wait for a mapped page names no filesystem. */
const struct reason *reason_of_remote_wait(const struct wait *wait)
{
    if (wait->join == JOIN_IDENTITY || wait->join == JOIN_ADMISSION ||
        (wait->stack && !(wait->flags & WAIT_IO)))
        return NULL;
    return reason_of_file(wait->call_file);
}

static bool is_served_by_this_machine(const struct model *model, const struct file *file)
{
    const char *options = filesystem_setting(model, file->filesystem->number, "options");
    const char *address = options ? strstr(options, ",addr=") : NULL;
    char same_client[80];

    if (!address)
        return false;
    address++;
    snprintf(same_client, sizeof(same_client), "client%.*s", (int)strcspn(address, ","), address);
    return strncmp(address, "addr=127.", strlen("addr=127.")) == 0 ||
           text_has_item(options, ',', "addr=::1") || text_has_item(options, ',', same_client);
}

static uint64_t blocked_ns(const struct thread *thread, struct span span)
{
    uint64_t total_ns = 0;

    for (size_t i = thread_first_wait_after(thread, span.from_ns); i < deque_size(&thread->waits);
         i++) {
        const struct wait *wait = &deque_at(&thread->waits, i);

        /* One that began before the client's was for another request. */
        if (wait->flags & (WAIT_IO | WAIT_UNINTERRUPTIBLE) && wait->start_ns >= span.from_ns)
            total_ns += span_ns(span_clip(span, wait->start_ns, wait->wake_ns));
    }
    return total_ns;
}

/* No request is traced across the socket, so it is the thread that was blocked meanwhile. */
static const struct thread *blocked_nfsd(const struct model *model, const struct cause *cause)
{
    const struct thread *longest = NULL;
    uint64_t longest_ns = cause->longest_ns / 2;

    vec_for_each (entry, &model_catalog(model)->threads) {
        const struct thread *thread = *entry;
        bool is_nfsd = (thread->process->flags & TASK_KERNEL) && strcmp(thread->comm, "nfsd") == 0;
        uint64_t ns = is_nfsd ? blocked_ns(thread, cause->hull) : 0;

        if (ns > longest_ns) {
            longest = thread;
            longest_ns = ns;
        }
    }
    return longest;
}

const struct thread *serving_thread(const struct model *model, const struct cause *cause)
{
    if (cause->reason == &sleep_fuse)
        return cause->other && !(cause->other->process->flags & TASK_KERNEL) ? cause->other : NULL;
    if (cause->reason == &sleep_nfs_delay || cause->total_ns < FOLLOWED_NFS_NS ||
        reason_of_file(cause->call_file) != &sleep_nfs ||
        !is_served_by_this_machine(model, cause->call_file))
        return NULL;
    return blocked_nfsd(model, cause);
}

const struct reason *const server_reasons[] = {
    &sleep_nfs,       &sleep_nfs_queue, &sleep_nfs_resend, &sleep_nfs_network,
    &sleep_nfs_delay, &sleep_fuse,      &sleep_network_fs, NULL,
};
