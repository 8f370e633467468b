#include "model/names/devices.h"

#include <stdio.h>

static struct device *add_device(struct model *model, uint32_t number)
{
    struct device *device = xcalloc(1, sizeof(*device));

    vec_push(&model->catalog.devices, device);
    device->index = (uint32_t)model->catalog.devices.count - 1;
    device->number = number;
    device->disk = device;
    if (model->info.links_inferred && DEVICE_MAJOR(number) == DEVICE_MAJOR_MD)
        device->flags = DEVICE_MD | DEVICE_BIO_BASED;
    snprintf(device->name, sizeof(device->name), "%u,%u", DEVICE_MAJOR(number),
             DEVICE_MINOR(number));
    map_put(&model->devices, number, device);
    return device;
}

struct device *device_for_another(struct model *model, uint32_t number)
{
    struct device *device = map_get(&model->devices, number);

    if (!device && number)
        device = add_device(model, number);
    return model->last_device = device;
}

static void leave_disk(struct device *partition)
{
    struct device *disk = partition->disk;

    vec_for_each (entry, &disk->partitions)
        if (*entry == partition) {
            *entry = disk->partitions.items[--disk->partitions.count];
            break;
        }
    partition->disk = partition;
}

static void describe_device(struct model *model, struct device *device,
                            const struct device_event *event)
{
    struct device *disk = device_for(model, event->other);

    if (event->name.size)
        snprintf(device->name, sizeof(device->name), "%.*s",
                 (int)MIN(event->name.size, sizeof(device->name)), event->name.data);
    /* A device being removed is described with size 0. Keep the earlier description, which its I/O
     * needs. */
    if (device->described && device->sectors && !event->sectors)
        return;
    device->described = true;
    device->flags = event->flags;
    device->start = event->start;
    device->sectors = event->sectors;
    device->lowers.count = 0;
    device->backing_inode = 0;
    leave_disk(device);
    if (disk && disk != device && disk->disk == disk && !device->partitions.count) {
        vec_push(&disk->partitions, device);
        device->disk = disk;
    }
}

static void note_counters(struct device *device, const struct counters_event *event)
{
    struct counters sample = {event->ios, event->sectors, event->merges};

    if (event->op >= OP_COUNT)
        return;
    if (!device->kernel[event->op].samples++)
        device->kernel[event->op].first = sample;
    device->kernel[event->op].last = sample;
}

void on_device(struct model *model, const struct event *event)
{
    bool is_counters = event->kind == EVENT_COUNTERS;
    struct device *device =
        device_for(model, is_counters ? event->counters.device : event->device.device);

    if (!device)
        return;
    model->subject.device = device;
    if (is_counters) {
        note_counters(device, &event->counters);
    } else if (event->kind == EVENT_DEVICE) {
        describe_device(model, device, &event->device);
    } else if (event->kind == EVENT_DEVICE_ALIAS) {
        free(device->alias);
        device->alias = blob_copy(event->device.name);
    } else if (event->kind == EVENT_DEVICE_BACKING) {
        device->backing_filesystem = event->device.other;
        device->backing_inode = event->device.inode;
        device->backing_offset = event->device.start;
    } else {
        struct device *lower = device_for(model, event->device.other);

        if (lower && !device_covers(lower, device))
            vec_push(&device->lowers, lower);
    }
}

static void add_member(struct model *model, struct filesystem *filesystem, uint32_t number)
{
    struct device *device = device_for(model, number);

    vec_for_each (member, &filesystem->devices)
        if (*member == device)
            return;
    if (device) {
        vec_push(&filesystem->devices, device);
        device->has_filesystem = true;
    }
}

struct filesystem *filesystem_for(struct model *model, uint32_t number)
{
    struct filesystem *filesystem = map_get(&model->filesystems, number);

    if (filesystem || !number)
        return filesystem;
    filesystem = xcalloc(1, sizeof(*filesystem));
    vec_push(&model->catalog.filesystems, filesystem);
    filesystem->number = number;
    map_put(&model->filesystems, number, filesystem);
    /* s_dev is usually the block device's number, which places a filesystem whose mount we cannot
     * see. */
    if (DEVICE_MAJOR(number))
        add_member(model, filesystem, number);
    return filesystem;
}

void on_mount(struct model *model, const struct mount_event *event)
{
    struct filesystem *filesystem = filesystem_for(model, event->filesystem);

    if (!filesystem)
        return;
    add_member(model, filesystem, event->device);
    memcpy(filesystem->type, event->type, sizeof(event->type));

    /* Prefer the mount with the shortest root: a bind mount reaches only part of the filesystem. */
    if (filesystem->mount_root && event->root.size > strlen(filesystem->mount_root))
        return;
    free(filesystem->mount_point);
    free(filesystem->mount_root);
    filesystem->mount_point = blob_copy(event->path);
    filesystem->mount_root = blob_copy(event->root);
}

void devices_free(struct model *model)
{
    vec_for_each (entry, &model->catalog.devices) {
        free((*entry)->alias);
        vec_free(&(*entry)->partitions);
        vec_free(&(*entry)->lowers);
        free(*entry);
    }
    vec_for_each (entry, &model->catalog.filesystems) {
        free((*entry)->mount_point);
        free((*entry)->mount_root);
        vec_free(&(*entry)->devices);
        free(*entry);
    }
    vec_free(&model->catalog.devices);
    vec_free(&model->catalog.filesystems);
    map_free(&model->devices);
    map_free(&model->filesystems);
}
