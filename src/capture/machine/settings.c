#include "capture/machine/settings.h"

#include <limits.h>
#include <stdio.h>

#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/machine/announce.h"
#include "capture/machine/cgroup_paths.h"
#include "capture/machine/dm_targets.h"
#include "capture/machine/sysfs.h"

enum {
    ROOT_CGROUP_ID = 1,
    MAX_VALUE_BYTES = 4096,
    MAX_FILES = 24,  /* of one owner */
    ROUND_REST = 100 /* many devices make rounds rarer, to keep them near 1% of a CPU */
};

#define ROUND_INTERVAL_NS NS_PER_S
#define LONGEST_REST_NS (10 * NS_PER_S)
#define SLICE_NS NS_PER_MS

struct setting_file {
    const char *path;     /* from the owner's folder */
    uint16_t device_flag; /* only such devices have it */
    const char *name;     /* if not the file's */
};

static const struct setting_file machine_files[] = {
    {"kernel/osrelease"},
    {"vm/dirty_ratio"},
    {"vm/dirty_bytes"},
    {"vm/dirty_background_ratio"},
    {"vm/dirty_background_bytes"},
    {"vm/dirty_expire_centisecs"},
    {"vm/dirty_writeback_centisecs"},
    {"vm/swappiness"},
};

static const struct setting_file device_files[] = {
    {"queue/scheduler"},
    {"queue/nr_requests"},
    {"device/queue_depth"},
    {"queue/write_cache"},
    {"queue/fua"},
    {"queue/rotational"},
    {"queue/read_ahead_kb"},
    {"queue/max_sectors_kb"},
    {"queue/wbt_lat_usec"},
    {"queue/zoned"},
    {"bdi/max_ratio"},
    {"bdi/strict_limit"},
    {"device/transport"},
    {"md/level", DEVICE_MD},
    {"md/sync_action", DEVICE_MD},
    {"md/sync_speed_min", DEVICE_MD},
    {"md/sync_speed_max", DEVICE_MD},
    {"md/bitmap/location", DEVICE_MD, "bitmap"},
    {"md/degraded", DEVICE_MD},
    {"dm/suspended", DEVICE_DM},
};

static const struct setting_file cgroup_files[] = {
    {"io.max"},  {"io.latency"}, {"io.weight"},   {"io.bfq.weight"},
    {"cpu.max"}, {"memory.max"}, {"memory.high"}, {"io.cost.qos"},
};

static const struct setting_file blkio_files[] = {
    {"blkio.throttle.read_bps_device"},
    {"blkio.throttle.write_bps_device"},
    {"blkio.throttle.read_iops_device"},
    {"blkio.throttle.write_iops_device"},
    {"blkio.bfq.weight"},
};

/* The machine, a device, a filesystem or a cgroup. */
struct watched {
    uint8_t scope; /* enum setting_scope */
    uint32_t id;
    struct cgroup_folder cgroup;
    bool is_ancestor;         /* of a cgroup in use, so its children's io.latency matters */
    uint64_t sent[MAX_FILES]; /* a hash of each value, or zero */
};

_Static_assert(ARRAY_SIZE(device_files) < MAX_FILES, "the last slot is for dm's targets");

static uint64_t key_of(enum setting_scope scope, uint32_t id)
{
    return (uint64_t)scope << 32 | id;
}

/* NULL if it is watched already. */
static struct watched *add_watched(struct setting_watch *watch, enum setting_scope scope,
                                   uint32_t id)
{
    if (map_get(&watch->by_owner, key_of(scope, id)))
        return NULL;

    struct watched *owner = xcalloc(1, sizeof(*owner));

    *owner = (struct watched){.scope = (uint8_t)scope, .id = id};
    map_put(&watch->by_owner, key_of(scope, id), owner);
    vec_push(&watch->watched, owner);
    return owner;
}

static void note_value(struct setting_watch *watch, struct watched *owner, size_t slot,
                       const char *name, const char *value)
{
    struct event event = {.time_ns = watch->time_ns, .kind = EVENT_SETTING};
    uint64_t hash = XXH3_64bits(value, strlen(value)) | 1;

    if (owner->sent[slot] == hash)
        return;
    owner->sent[slot] = hash;
    event.setting = (struct setting_event){owner->id, owner->scope, blob_of(name), blob_of(value)};
    notes_add(watch->notes, &event);
}

/* The kernel lists the schedulers, with the chosen one in brackets. */
static const char *chosen_word(char *text)
{
    char *open = strchr(text, '[');

    if (!open)
        return text;
    *strchrnul(open, ']') = '\0';
    return open + 1;
}

static void read_files(struct setting_watch *watch, struct watched *owner, const char *folder,
                       const struct setting_file *files, size_t count, uint16_t device_flags)
{
    char value[MAX_VALUE_BYTES];

    for (size_t i = 0; i < count; i++) {
        if (files[i].device_flag & ~device_flags)
            continue;
        /* A cgroup's files go when its parent turns their controller off, and so do the limits. */
        if (sysfs_read(value, sizeof(value), "%s/%s", folder, files[i].path) ||
            (owner->scope == SETTING_CGROUP && owner->sent[i] && sysfs_exists("%s", folder)))
            note_value(watch, owner, i, files[i].name ? files[i].name : basename(files[i].path),
                       chosen_word(value));
    }
}

/* These three return false for what is gone. */
static bool read_device(struct setting_watch *watch, struct watched *owner)
{
    const struct block_device *device = topology_device(watch->topology, owner->id);
    char text[256];

    if (!device || !device->sectors)
        return false;
    snprintf(text, sizeof(text), "/sys/class/block/%s", device->name);
    read_files(watch, owner, text, device_files, ARRAY_SIZE(device_files), device->flags);
    if ((device->flags & DEVICE_DM) && dm_read_targets(device->number, text, sizeof(text)))
        note_value(watch, owner, MAX_FILES - 1, "targets", text);
    return true;
}

static bool read_filesystem(struct setting_watch *watch, struct watched *owner)
{
    vec_for_each (mount, &watch->topology->mounts) {
        if (mount->filesystem != owner->id)
            continue;
        note_value(watch, owner, 0, "type", mount->type);
        note_value(watch, owner, 1, "options", mount->options);
        return true;
    }
    return false;
}

static void read_cgroup_files(struct setting_watch *watch, struct watched *owner)
{
    if (owner->cgroup.hierarchy)
        read_files(watch, owner, owner->cgroup.folder, blkio_files, ARRAY_SIZE(blkio_files), 0);
    else
        read_files(watch, owner, owner->cgroup.folder, cgroup_files, ARRAY_SIZE(cgroup_files), 0);
}

/* Takes over `cgroup`. No probe may ever name an ancestor or a sibling, so it is named here. */
static struct watched *take_cgroup(struct setting_watch *watch, struct cgroup_folder cgroup)
{
    struct watched *owner = add_watched(watch, SETTING_CGROUP, cgroup.id);

    if (!owner) {
        cgroup_folder_free(&cgroup);
        return map_get(&watch->by_owner, key_of(SETTING_CGROUP, cgroup.id));
    }
    owner->cgroup = cgroup;
    announce_cgroup(watch->notes, watch->time_ns, cgroup.id, cgroup.path);
    read_cgroup_files(watch, owner);
    return owner;
}

static void find_protected_children(struct setting_watch *watch, const struct cgroup_folder *parent)
{
    char text[256];

    sysfs_read(text, sizeof(text), "%s/cgroup.subtree_control", parent->folder);

    DIR *folder = text_has_item(text, ' ', "io") ? sysfs_list("%s", parent->folder) : NULL;

    for (const char *name; (name = sysfs_next_folder(folder));) {
        struct cgroup_folder child;

        if (sysfs_read(text, sizeof(text), "%s/%s/io.latency", parent->folder, name) && text[0] &&
            cgroup_folder_child(parent, name, &child))
            take_cgroup(watch, child);
    }
}

static bool read_cgroup(struct setting_watch *watch, struct watched *owner)
{
    if (!cgroup_folder_exists(&owner->cgroup))
        return false;
    read_cgroup_files(watch, owner);
    if (owner->is_ancestor)
        find_protected_children(watch, &owner->cgroup);
    return true;
}

static bool read_owner(struct setting_watch *watch, struct watched *owner)
{
    switch (owner->scope) {
    case SETTING_DEVICE:
        return read_device(watch, owner);
    case SETTING_FILESYSTEM:
        return read_filesystem(watch, owner);
    case SETTING_CGROUP:
        return read_cgroup(watch, owner);
    default:
        read_files(watch, owner, "/proc/sys", machine_files, ARRAY_SIZE(machine_files), 0);
        return true;
    }
}

static bool holds_data(const struct mount *mount)
{
    return !text_has_item("autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs "
                          "efivarfs fusectl hugetlbfs mqueue nsfs proc pstore rpc_pipefs "
                          "securityfs selinuxfs sysfs tracefs",
                          ' ', mount->type);
}

static void take_owner(struct setting_watch *watch, enum setting_scope scope, uint32_t id)
{
    struct watched *owner = add_watched(watch, scope, id);

    if (owner)
        read_owner(watch, owner);
}

void settings_watch_topology(struct setting_watch *watch, uint64_t time_ns)
{
    watch->time_ns = time_ns;
    if (!watch->watched.count) {
        watch->round_due_ns = time_ns + ROUND_INTERVAL_NS;
        take_owner(watch, SETTING_MACHINE, 0);
        settings_watch_cgroup(watch, time_ns, ROOT_CGROUP_ID, blob_of(""));
    }
    vec_for_each (device, &watch->topology->devices)
        if (device->uses && device->sectors && device->disk == device->number)
            take_owner(watch, SETTING_DEVICE, device->number);
    vec_for_each (mount, &watch->topology->mounts)
        if (mount->uses && holds_data(mount))
            take_owner(watch, SETTING_FILESYSTEM, mount->filesystem);
}

bool settings_watch_cgroup(struct setting_watch *watch, uint64_t time_ns, uint32_t id,
                           struct blob path)
{
    struct cgroup_folder cgroup;

    if (!cgroup_folder_find(watch->topology, id, path, &cgroup))
        return false;
    watch->time_ns = time_ns;

    struct watched *owner = take_cgroup(watch, cgroup);

    while (cgroup_folder_parent(&owner->cgroup, &cgroup)) {
        owner = take_cgroup(watch, cgroup);
        if (owner->is_ancestor)
            break;
        owner->is_ancestor = true;
        find_protected_children(watch, &owner->cgroup);
    }
    return true;
}

static void free_watched(struct watched *owner)
{
    cgroup_folder_free(&owner->cgroup);
    free(owner);
}

/* False at the end of the round. */
static bool read_next(struct setting_watch *watch)
{
    if (watch->next >= watch->watched.count)
        return false;

    struct watched *owner = watch->watched.items[watch->next];

    if (read_owner(watch, owner)) {
        watch->next++;
    } else {
        watch->watched.items[watch->next] = watch->watched.items[--watch->watched.count];
        free_watched(map_remove(&watch->by_owner, key_of(owner->scope, owner->id)));
    }
    return true;
}

void settings_poll(struct setting_watch *watch, uint64_t time_ns)
{
    if (time_ns < watch->round_due_ns)
        return;

    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t spent_ns = 0;
    bool more = true;

    watch->time_ns = time_ns;
    while (more && spent_ns < SLICE_NS) {
        more = read_next(watch);
        spent_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    }
    watch->round_cost_ns += spent_ns;
    if (more)
        return;
    watch->round_due_ns =
        time_ns + MIN(MAX(ROUND_INTERVAL_NS, ROUND_REST * watch->round_cost_ns), LONGEST_REST_NS);
    watch->round_cost_ns = 0;
    watch->next = 0;
}

void settings_read_all(struct setting_watch *watch, uint64_t time_ns)
{
    watch->time_ns = time_ns;
    for (watch->next = 0; read_next(watch);)
        ;
}

void settings_watch_free(struct setting_watch *watch)
{
    vec_for_each (owner, &watch->watched)
        free_watched(*owner);
    vec_free(&watch->watched);
    map_free(&watch->by_owner);
}
