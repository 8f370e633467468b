/*
 * Filesystems whose data is elsewhere. Only the functions that wait for the server are listed: a
 * server's own threads have frames of the same family, and wait for a local disk.
 */
#include "explain/reasons/families.h"

static const struct reason sleep_nfs = {
    .id = "sleep.nfs",
    .stage = STAGE_SLEEP,
    .text = "the NFS server",
    .frames = "rpc_wait_bit_killable __rpc_execute rpc_execute rpc_run_task rpc_call_sync "
              "rpc_wait_for_completion_task __rpc_wait_for_completion_task nfs_wait_bit_killable "
              "nfs_wait_on_request nfs_direct_wait nfs_file_direct_read nfs_file_direct_write "
              "nfs_file_read nfs_file_write nfs_file_fsync nfs_file_flush nfs4_file_flush "
              "nfs_wb_all nfs_commit_inode __nfs_commit_inode",
    .match = MATCH_CONTEXT,
};

static const struct reason sleep_fuse = {
    .id = "sleep.fuse",
    .stage = STAGE_SLEEP,
    .text = "the FUSE server",
    .frames = "request_wait_answer fuse_simple_request __fuse_simple_request fuse_get_req "
              "fuse_wait_on_page_writeback fuse_set_nowrite fuse_direct_IO fuse_file_read_iter "
              "fuse_fsync fuse_flush",
    .match = MATCH_CONTEXT,
};

static const struct reason sleep_network_fs = {
    .id = "sleep.network_fs",
    .stage = STAGE_SLEEP,
    .text = "a network filesystem's server",
    .frames = "p9_client_rpc p9_client_zc_rpc p9_virtio_zc_request wait_for_response "
              "compound_send_recv cifs_send_recv ceph_mdsc_wait_request ceph_mdsc_do_request "
              "ceph_osdc_wait_request ceph_get_caps __ceph_get_caps v9fs_file_read_iter "
              "v9fs_file_write_iter cifs_strict_readv cifs_strict_writev cifs_strict_fsync "
              "ceph_read_iter ceph_write_iter ceph_fsync",
    .match = MATCH_CONTEXT,
};

const struct reason *const server_reasons[] = {&sleep_nfs, &sleep_fuse, &sleep_network_fs, NULL};
