#include "capture/probes/layouts.h"

#include <string.h>

/* From an object of `type`, or from its member `from`, to `field`; or with none, to its end. */
struct hop {
    const char *type;
    const char *field;
    const char *from;
};

struct route_spec {
    const char *function;
    const char *module;
    enum route_role role;
    struct hop hops[MAX_HOPS];
};

#define PRIVATE             \
    {                       \
        "bio", "bi_private" \
    }

/* Of those for one function, the first whose fields exist is taken. */
static const struct route_spec route_specs[] = {
    {"bio_chain_endio", NULL, ROUTE_CHAINED, {PRIVATE}},
    {"clone_endio",
     "dm_mod",
     ROUTE_CLONE,
     {{"dm_target_io", "io", "clone"}, {"dm_io", "orig_bio"}}},
    {"crypt_endio", "dm_crypt", ROUTE_CLONE, {PRIVATE, {"dm_crypt_io", "base_bio"}}},
    {"md_end_clone_io", "md_mod", ROUTE_CLONE, {{"md_io_clone", "orig_bio", "bio_clone"}}},
    {"md_end_io_acct", "md_mod", ROUTE_CLONE, {PRIVATE, {"md_io_acct", "orig_bio"}}},
    {"md_end_flush",
     "md_mod",
     ROUTE_CLONE,
     {PRIVATE, {"md_rdev", "mddev"}, {"mddev", "flush_bio"}}},
    {"md_end_flush", "md_mod", ROUTE_CLONE, {PRIVATE}},
    {"super_written", "md_mod", ROUTE_METADATA},
    {"raid1_end_read_request", "raid1", ROUTE_CLONE, {PRIVATE, {"r1bio", "master_bio"}}},
    {"raid1_end_write_request", "raid1", ROUTE_CLONE, {PRIVATE, {"r1bio", "master_bio"}}},
    {"raid10_end_read_request", "raid10", ROUTE_CLONE, {PRIVATE, {"r10bio", "master_bio"}}},
    {"raid10_end_write_request", "raid10", ROUTE_CLONE, {PRIVATE, {"r10bio", "master_bio"}}},
    {"raid5_align_endio", "raid456", ROUTE_CLONE, {PRIVATE}},
    {"raid5_end_read_request", "raid456", ROUTE_STRIPE},
    {"raid5_end_write_request", "raid456", ROUTE_STRIPE},
    {"iomap_dio_bio_end_io", NULL, ROUTE_IOMAP},
    {"iomap_dio_simple_end_io", NULL, ROUTE_KIOCB, {{"iomap_dio_simple", "iocb", "bio"}}},
    {"blkdev_bio_end_io", NULL, ROUTE_DIRECT},
    {"blkdev_bio_end_io_async", NULL, ROUTE_DIRECT},
    {"dio_bio_end_io", NULL, ROUTE_DIRECT},
    {"dio_bio_end_aio", NULL, ROUTE_DIRECT},
    {"blk_throtl_dispatch_work_fn", NULL, ROUTE_THROTTLE},
    {"scsi_queue_rq", NULL, ROUTE_SCSI},
    {"xlog_bio_end_io", "xfs", ROUTE_JOURNAL},
    {"xfs_buf_bio_end_io", "xfs", ROUTE_METADATA},
};

_Static_assert(ARRAY_SIZE(route_specs) < MAX_ROUTES, "route 0 is for all other functions");

static const struct {
    const char *module;
    struct hop hop;
} offset_specs[OFFSET_COUNT] = {
    [OFFSET_JOURNAL_FS_DEV] = {"jbd2", {"journal_s", "j_fs_dev"}},
    [OFFSET_XLOG_MOUNT] = {"xfs", {"xlog", "l_mp"}},
    [OFFSET_XFS_MOUNT_SUPER] = {"xfs", {"xfs_mount", "m_super"}},
    [OFFSET_TICKET_LEFT] = {"xfs", {"xlog_ticket", "t_curr_res"}},
    [OFFSET_TICKET_RESERVED] = {"xfs", {"xlog_ticket", "t_unit_res"}},
    [OFFSET_OVERLAY_UPPER] = {"overlay", {"ovl_inode", "__upperdentry", "vfs_inode"}},
    [OFFSET_BTRFS_INODE] = {"btrfs", {"btrfs_inode", "vfs_inode"}},
    [OFFSET_BTRFS_ROOT] = {"btrfs", {"btrfs_inode", "root"}},
    [OFFSET_BTRFS_SUBVOLUME] = {"btrfs", {"btrfs_root", "anon_dev"}},
    [OFFSET_SCSI_CDB] = {"scsi_mod", {"scsi_cmnd", "cmnd"}},
    [OFFSET_SCSI_CDB_LENGTH] = {"scsi_mod", {"scsi_cmnd", "cmd_len"}},
    [OFFSET_SCSI_CDB_APART] = {"scsi_mod", {"scsi_cmnd", "req"}},
    [OFFSET_STRIPE_DISKS] = {"raid456", {"stripe_head", "disks"}},
    [OFFSET_STRIPE_MEMBERS] = {"raid456", {"stripe_head", "dev"}},
    [OFFSET_NEXT_MEMBER] = {"raid456", {"r5dev", NULL}},
    [OFFSET_MEMBER_TO_READ] = {"raid456", {"r5dev", "toread"}},
    [OFFSET_MEMBER_TO_WRITE] = {"raid456", {"r5dev", "towrite"}},
    [OFFSET_MEMBER_WRITTEN] = {"raid456", {"r5dev", "written"}},
};

static bool resolve_hop(struct features *features, const char *module, const struct hop *hop,
                        int32_t *offset)
{
    int field = features_offset(features, module, hop->type, hop->field);
    int from = hop->from ? features_offset(features, module, hop->type, hop->from) : 0;

    *offset = field - from;
    return field >= 0 && from >= 0;
}

static bool resolve_route(struct features *features, const struct route_spec *spec,
                          struct route *route)
{
    *route = (struct route){.role = (uint8_t)spec->role};
    for (const char *next = spec->function; *next; next++)
        route->function_hash = function_hash_step(route->function_hash, *next);
    for (unsigned hop = 0; hop < MAX_HOPS && spec->hops[hop].type; hop++) {
        if (!resolve_hop(features, spec->module, &spec->hops[hop], &route->hops[hop])) {
            route->hop_count = 0;
            return false;
        }
        route->hop_count++;
    }
    return true;
}

void layouts_update(struct probe_shared *shared, struct features *features)
{
    struct route *slot = shared->routes;

    for (size_t i = 0; i < ARRAY_SIZE(route_specs); i++) {
        const char *function = route_specs[i].function;
        struct route route;
        bool resolved = resolve_route(features, &route_specs[i], &route);

        for (; i + 1 < ARRAY_SIZE(route_specs) && !strcmp(route_specs[i + 1].function, function);
             i++)
            resolved = resolved || resolve_route(features, &route_specs[i + 1], &route);
        *++slot = route;
    }
    /* A module that was loaded anew may have put other functions at the cached addresses. */
    for (size_t i = 0; i < ROUTE_CACHE_SLOTS; i++)
        __atomic_store_n(&shared->route_cache[i], 0, __ATOMIC_RELAXED);

    for (size_t i = 0; i < OFFSET_COUNT; i++) {
        int32_t offset;
        bool known = resolve_hop(features, offset_specs[i].module, &offset_specs[i].hop, &offset);

        shared->offsets[i] = known ? offset : -1;
    }
}
