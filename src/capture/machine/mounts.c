/* The mount table, and which devices each filesystem lies on. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "capture/machine/sysfs.h"
#include "capture/machine/topology.h"

enum {
    MAX_WORDS = 32
};

/* The kernel writes white space and backslashes as three octal digits. */
static char *unescaped(char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

static void add_device(struct mount *mount, const struct block_device *device)
{
    if (!device)
        return;
    vec_for_each (number, &mount->devices)
        if (*number == device->number)
            return;
    vec_push(&mount->devices, device->number);
}

static void add_btrfs_devices(const struct topology *topology, struct mount *mount,
                              const char *member)
{
    DIR *filesystems = sysfs_list("/sys/fs/btrfs");

    for (const char *uuid; (uuid = sysfs_next(filesystems));) {
        if (!sysfs_exists("/sys/fs/btrfs/%s/devices/%s", uuid, member))
            continue;

        DIR *members = sysfs_list("/sys/fs/btrfs/%s/devices", uuid);

        for (const char *name; (name = sysfs_next(members));)
            add_device(mount, topology_device_named(topology, name));
    }
}

/* Only its thread's name, "jbd2/DEVICE", tells where ext4 keeps an external journal. */
static const struct block_device *ext4_journal(const struct topology *topology, const char *name)
{
    static const char prefix[] = "jbd2/";
    unsigned thread = (unsigned)sysfs_number("/sys/fs/ext4/%s/journal_task", name);
    char comm[64];

    sysfs_read(comm, sizeof(comm), "/proc/%u/comm", thread);
    if (strncmp(comm, prefix, strlen(prefix)) != 0)
        return NULL;
    return topology_device_named(topology, comm + strlen(prefix));
}

static void find_devices(const struct topology *topology, struct mount *mount, const char *source,
                         char *options)
{
    const struct block_device *device = topology_device(topology, mount->filesystem);

    if (!device && strncmp(source, "/dev/", strlen("/dev/")) == 0)
        device = topology_device(topology, block_device_at(source));
    if (!device)
        return;
    add_device(mount, device);

    if (strcmp(mount->type, "btrfs") == 0)
        add_btrfs_devices(topology, mount, device->name);
    if (strncmp(mount->type, "ext", strlen("ext")) == 0)
        add_device(mount, ext4_journal(topology, device->name));
    for (char *option; (option = strsep(&options, ","));)
        if (strstr(option, "logdev=") == option || strstr(option, "rtdev=") == option)
            add_device(mount, topology_device(topology, block_device_at(strchr(option, '=') + 1)));
}

/* Both lists begin with "rw" or "ro". Either's "ro" forbids writing. */
static char *join_options(const char *of_mount, const char *of_filesystem)
{
    const char *access = strncmp(of_filesystem, "ro", strlen("ro")) == 0 ? "ro" : of_mount;

    return xasprintf("%.2s%s%s", access, strchrnul(of_mount, ','), strchrnul(of_filesystem, ','));
}

/* id parent major:minor root path options [tags...] - type source options */
static void add_mount(struct topology *topology, char *line)
{
    char *words[MAX_WORDS];
    size_t count = 0;
    char *colon;

    line[strcspn(line, "\n")] = '\0';
    while (line && count < MAX_WORDS)
        words[count++] = unescaped(strsep(&line, " "));
    if (count < 10 || strcmp(words[count - 4], "-") != 0)
        return;

    unsigned long major = strtoul(words[2], &colon, 10);
    struct mount added = {.filesystem = DEVICE_NUMBER(major, strtoul(colon + 1, NULL, 10))};

    vec_push(&topology->mounts, added);

    struct mount *mount = &topology->mounts.items[topology->mounts.count - 1];

    snprintf(mount->type, sizeof(mount->type), "%s", words[count - 3]);
    mount->options = join_options(words[5], words[count - 1]);
    mount->root = xstrdup(words[3]);
    mount->path = xstrdup(words[4]);
    find_devices(topology, mount, words[count - 2], words[count - 1]);
}

void mounts_scan(struct topology *topology)
{
    FILE *table = fopen("/proc/self/mountinfo", "re");
    char *line = NULL;
    size_t size = 0;

    if (!table)
        return;
    while (getline(&line, &size, table) > 0)
        add_mount(topology, line);
    free(line);
    fclose(table);
}
