#include "capture/machine/topology.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/machine/diskless.h"
#include "capture/machine/sysfs.h"

#define BLOCK "/sys/class/block/%s"

/* The device at `relative` from the named one's folder, or zero. */
static uint32_t read_number(const char *name, const char *relative)
{
    char text[32];
    char *colon;

    sysfs_read(text, sizeof(text), BLOCK "/%s/dev", name, relative);

    unsigned long major = strtoul(text, &colon, 10);

    return *colon == ':' ? DEVICE_NUMBER(major, strtoul(colon + 1, NULL, 10)) : 0;
}

static uint16_t read_flags(const char *name)
{
    char cache[32];

    sysfs_read(cache, sizeof(cache), BLOCK "/queue/write_cache", name);
    return (sysfs_exists(BLOCK "/mq", name) ? 0 : DEVICE_BIO_BASED) |
           (strcmp(cache, "write back") == 0 ? DEVICE_WRITE_CACHE : 0) |
           (sysfs_number(BLOCK "/queue/fua", name) ? DEVICE_FUA : 0) |
           (sysfs_number(BLOCK "/queue/rotational", name) ? DEVICE_ROTATIONAL : 0) |
           (sysfs_exists(BLOCK "/md", name) ? DEVICE_MD : 0) |
           (sysfs_exists(BLOCK "/dm", name) ? DEVICE_DM : 0);
}

static void read_device(const char *name, struct block_device *device)
{
    snprintf(device->name, sizeof(device->name), "%s", name);
    device->sectors = sysfs_number(BLOCK "/size", name);
    if (sysfs_exists(BLOCK "/partition", name)) {
        device->disk = read_number(name, "..");
        device->start = sysfs_number(BLOCK "/start", name);
        return;
    }
    device->disk = device->number;
    device->flags = read_flags(name);
    if (device->flags & DEVICE_DM)
        sysfs_read(device->alias, sizeof(device->alias), BLOCK "/dm/name", name);

    DIR *slaves = sysfs_list(BLOCK "/slaves", name);

    for (const char *slave; (slave = sysfs_next(slaves));)
        vec_push(&device->lowers, read_number(slave, "."));
}

/* A loop device lies on the devices of its file's filesystem. */
static void read_backing(const struct topology *topology, struct block_device *device)
{
    char path[PATH_MAX];
    struct stat status;

    if (!sysfs_read(path, sizeof(path), BLOCK "/loop/backing_file", device->name))
        return;

    const struct mount *mount = topology_mount_at(topology, path);
    uint32_t lower = block_device_at(path);

    device->backing_offset = sysfs_number(BLOCK "/loop/offset", device->name);
    if (lower)
        vec_push(&device->lowers, lower);
    if (lower || !mount || stat(path, &status) < 0)
        return;
    device->backing_filesystem = mount->filesystem;
    device->backing_inode = status.st_ino;
    vec_for_each (number, &mount->devices)
        vec_push(&device->lowers, *number);
}

/* The path nvme0c1n2 serves the namespace nvme0n2. */
static void add_hidden_path(struct topology *topology, const char *name, uint32_t number)
{
    struct block_device path = {.number = number};
    const char *controller = strchr(name, 'c');
    const char *namespace = controller ? strchr(controller, 'n') : NULL;
    char head_name[sizeof(path.name)];

    if (!number || !namespace || !sysfs_number(BLOCK "/hidden", name))
        return;
    read_device(name, &path);
    path.flags |= DEVICE_HIDDEN;
    snprintf(head_name, sizeof(head_name), "%.*s%s", (int)(controller - name), name, namespace);

    struct block_device *head = topology_device_named(topology, head_name);

    if (head)
        vec_push(&head->lowers, number);
    vec_push(&topology->devices, path);
}

/* The disks that carry NVMe multipath's requests have their numbers only in /proc/diskstats. */
static void scan_hidden_paths(struct topology *topology)
{
    FILE *table = fopen("/proc/diskstats", "re");
    char *line = NULL;
    size_t size = 0;

    if (!table)
        return;
    while (getline(&line, &size, table) > 0) {
        char *next;
        unsigned long major = strtoul(line, &next, 10);
        unsigned long minor = strtoul(next, &next, 10);

        next += strspn(next, " ");
        add_hidden_path(topology, strsep(&next, " "), DEVICE_NUMBER(major, minor));
    }
    free(line);
    fclose(table);
}

static int compare_devices(const void *a, const void *b)
{
    uint32_t left = ((const struct block_device *)a)->number;
    uint32_t right = ((const struct block_device *)b)->number;

    return (left > right) - (left < right);
}

void topology_scan(struct topology *topology)
{
    DIR *folder = sysfs_list(BLOCK, "");
    bool has_hidden = false;

    *topology = (struct topology){0};
    for (const char *name; (name = sysfs_next(folder));) {
        struct block_device device = {.number = read_number(name, ".")};

        has_hidden |= !device.number;
        if (!device.number)
            continue;
        read_device(name, &device);
        vec_push(&topology->devices, device);
    }
    if (has_hidden)
        scan_hidden_paths(topology);
    diskless_scan(&topology->devices);
    vec_sort(&topology->devices, compare_devices);
    mounts_scan(topology);
    vec_for_each (device, &topology->devices)
        read_backing(topology, device);
}

/* Every new device and module is announced by a uevent, in whatever namespace we are. */
uint64_t topology_generation(void)
{
    return sysfs_number("/sys/kernel/uevent_seqnum");
}

void topology_free(struct topology *topology)
{
    vec_for_each (device, &topology->devices)
        vec_free(&device->lowers);
    vec_for_each (mount, &topology->mounts) {
        free(mount->path);
        free(mount->root);
        free(mount->options);
        vec_free(&mount->devices);
    }
    vec_free(&topology->devices);
    vec_free(&topology->mounts);
}

struct block_device *topology_device(const struct topology *topology, uint32_t number)
{
    struct block_device key = {.number = number};

    if (!topology->devices.count)
        return NULL;
    return bsearch(&key, topology->devices.items, topology->devices.count, sizeof(key),
                   compare_devices);
}

struct block_device *topology_device_named(const struct topology *topology, const char *name)
{
    vec_for_each (device, &topology->devices)
        if (*name && (strcmp(device->name, name) == 0 || strcmp(device->alias, name) == 0))
            return device;
    return NULL;
}

struct mount *topology_mount_at(const struct topology *topology, const char *path)
{
    struct mount *best = NULL;
    size_t best_length = 0;

    /* A later mount on the same place covers an earlier one. */
    vec_for_each (mount, &topology->mounts) {
        size_t length = strcmp(mount->path, "/") == 0 ? 0 : strlen(mount->path);

        if (length >= best_length && strncmp(path, mount->path, length) == 0 &&
            (path[length] == '/' || !path[length])) {
            best = mount;
            best_length = length;
        }
    }
    return best;
}

uint32_t block_device_at(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISBLK(status.st_mode))
        return 0;
    return DEVICE_NUMBER(major(status.st_rdev), minor(status.st_rdev));
}
