#include "capture/machine/announce.h"

#include "capture/machine/containers.h"
#include "capture/machine/sysfs.h"

/* Where each operation's count of I/Os stands in /sys/block/X/stat. Merges and sectors follow. */
static const struct {
    enum block_op op;
    unsigned column;
} stat_columns[] = {{OP_READ, 0}, {OP_WRITE, 4}, {OP_DISCARD, 11}, {OP_FLUSH, 15}};

static void announce_disk_counters(struct notes *notes, uint64_t time_ns,
                                   const struct block_device *disk, struct disk_audit *audit)
{
    uint64_t values[18] = {0};
    uint64_t requests = 0;
    char text[512];
    char *next = text;

    if (disk->disk != disk->number || !disk->sectors ||
        !sysfs_read(text, sizeof(text), "/sys/class/block/%s/stat", disk->name))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        values[i] = strtoull(next, &next, 10);
    for (size_t i = 0; i < ARRAY_SIZE(stat_columns); i++) {
        const uint64_t *columns = &values[stat_columns[i].column];
        struct event event = {.time_ns = time_ns, .kind = EVENT_COUNTERS};

        event.counters.device = disk->number;
        event.counters.op = (uint8_t)stat_columns[i].op;
        event.counters.ios = columns[0];
        if (stat_columns[i].op != OP_FLUSH) {
            event.counters.merges = columns[1];
            event.counters.sectors = columns[2];
        }
        notes_add(notes, &event);
        requests += columns[0];
    }
    if (!(disk->flags & DEVICE_BIO_BASED))
        disk_audit_count(audit, disk->number, requests);
}

void announce_counters(struct notes *notes, uint64_t time_ns, const struct topology *topology,
                       struct disk_audit *audit)
{
    vec_for_each (device, &topology->devices)
        if (device->uses)
            announce_disk_counters(notes, time_ns, device, audit);
}

static bool same_numbers(const device_numbers *a, const device_numbers *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}

static bool same_device(const struct block_device *a, const struct block_device *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->alias, b->alias) == 0 &&
           a->start == b->start && a->sectors == b->sectors && a->flags == b->flags &&
           a->backing_inode == b->backing_inode && a->uses == b->uses &&
           same_numbers(&a->lowers, &b->lowers);
}

static void add_device_event(struct notes *notes, uint64_t time_ns, enum event_kind kind,
                             struct device_event payload)
{
    struct event event = {.time_ns = time_ns, .kind = (uint8_t)kind};

    event.device = payload;
    notes_add(notes, &event);
}

static void announce_device(struct notes *notes, uint64_t time_ns,
                            const struct block_device *device)
{
    uint32_t number = device->number;

    add_device_event(notes, time_ns, EVENT_DEVICE,
                     (struct device_event){
                         .device = number,
                         .other = device->disk == number ? 0 : device->disk,
                         .start = device->start,
                         .sectors = device->sectors,
                         .flags = device->flags,
                         .name = blob_of(device->name),
                     });
    vec_for_each (lower, &device->lowers)
        add_device_event(notes, time_ns, EVENT_DEVICE_LOWER,
                         (struct device_event){.device = number, .other = *lower});
    if (device->alias[0])
        add_device_event(notes, time_ns, EVENT_DEVICE_ALIAS,
                         (struct device_event){.device = number, .name = blob_of(device->alias)});
    if (device->backing_inode)
        add_device_event(notes, time_ns, EVENT_DEVICE_BACKING,
                         (struct device_event){
                             .device = number,
                             .other = device->backing_filesystem,
                             .inode = device->backing_inode,
                             .start = device->backing_offset,
                         });
}

static bool has_mount(const struct topology *topology, const struct mount *wanted)
{
    vec_for_each (mount, &topology->mounts)
        if (mount->filesystem == wanted->filesystem && mount->uses == wanted->uses &&
            strcmp(mount->path, wanted->path) == 0 && strcmp(mount->type, wanted->type) == 0 &&
            same_numbers(&mount->devices, &wanted->devices))
            return true;
    return false;
}

static void announce_mount(struct notes *notes, uint64_t time_ns, const struct mount *mount)
{
    struct event event = {.time_ns = time_ns, .kind = EVENT_MOUNT};

    event.mount.filesystem = mount->filesystem;
    event.mount.path = blob_of(mount->path);
    event.mount.root = blob_of(mount->root);
    memcpy(event.mount.type, mount->type, sizeof(event.mount.type));
    if (!mount->devices.count)
        notes_add(notes, &event);
    vec_for_each (number, &mount->devices) {
        event.mount.device = *number;
        notes_add(notes, &event);
    }
}

void announce_changes(struct notes *notes, uint64_t time_ns, const struct topology *before,
                      const struct topology *now)
{
    vec_for_each (device, &now->devices) {
        const struct block_device *old = topology_device(before, device->number);

        if (device->uses && !(old && same_device(old, device)))
            announce_device(notes, time_ns, device);
    }
    vec_for_each (mount, &now->mounts)
        if (mount->uses && !has_mount(before, mount))
            announce_mount(notes, time_ns, mount);
}

void announce_cgroup(struct notes *notes, uint64_t time_ns, uint32_t id, const char *path)
{
    struct event named = {.time_ns = time_ns, .kind = EVENT_CGROUP, .text = {id, blob_of(path)}};
    struct event container = {.time_ns = time_ns, .kind = EVENT_CONTAINER};
    struct cgroup_names names = containers_name(path);

    container.container = (struct container_event){
        .cgroup = id,
        .runtime = names.runtime,
        .name = blob_of(names.container ? names.container : ""),
        .pod = blob_of(names.pod ? names.pod : ""),
    };
    notes_add(notes, &named);
    if (names.runtime)
        notes_add(notes, &container);
    cgroup_names_free(&names);
}
