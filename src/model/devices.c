/* Devices, how they are stacked, and the filesystems on them. */
#include <stdio.h>

#include "model/state.h"

/* No real stack is nearly as deep or as wide. The bound ends a cycle in a damaged trace. */
enum {
    MAX_COVERED = 1024
};

struct device *model_find_device(const struct model *model, uint32_t number)
{
    return map_get(&model->devices, number);
}

static struct device *add_device(struct model *model, uint32_t number)
{
    struct device *device = model_allocate(model, sizeof(*device));

    if (!device || !model_check(model, vec_push(&model->catalog.devices, device))) {
        free(device);
        return NULL;
    }
    device->index = (uint32_t)model->catalog.devices.count - 1;
    device->number = number;
    device->disk = device;
    snprintf(device->name, sizeof(device->name), "%u,%u", DEVICE_MAJOR(number),
             DEVICE_MINOR(number));
    model_check(model, map_put(&model->devices, number, device));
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
    /* A device that is taken apart is described once more, but its I/O is still of the old one. */
    if (device->described && device->sectors && !event->sectors)
        return;
    device->described = true;
    device->flags = event->flags;
    device->start = event->start;
    device->sectors = event->sectors;
    device->lowers.count = 0;
    device->backing_inode = 0;
    leave_disk(device);
    if (disk && disk != device && disk->disk == disk && !device->partitions.count &&
        model_check(model, vec_push(&disk->partitions, device)))
        device->disk = disk;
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
        device->alias = model_copy_text(model, event->device.name);
    } else if (event->kind == EVENT_DEVICE_BACKING) {
        device->backing_filesystem = event->device.other;
        device->backing_inode = event->device.inode;
        device->backing_offset = event->device.start;
        files_find_loop(model, device);
    } else {
        struct device *lower = device_for(model, event->device.other);

        if (lower && !device_covers(lower, device))
            model_check(model, vec_push(&device->lowers, lower));
    }
}

static void add_member(struct model *model, struct filesystem *filesystem, uint32_t number)
{
    struct device *device = device_for(model, number);

    vec_for_each (member, &filesystem->devices)
        if (*member == device)
            return;
    if (device && model_check(model, vec_push(&filesystem->devices, device)))
        device->has_filesystem = true;
}

struct filesystem *filesystem_for(struct model *model, uint32_t number)
{
    struct filesystem *filesystem = map_get(&model->filesystems, number);

    if (filesystem || !number)
        return filesystem;
    filesystem = model_allocate(model, sizeof(*filesystem));
    if (!filesystem || !model_check(model, vec_push(&model->catalog.filesystems, filesystem))) {
        free(filesystem);
        return NULL;
    }
    filesystem->number = number;
    model_check(model, map_put(&model->filesystems, number, filesystem));
    /* Most filesystems bear their device's number, so one in another namespace is placed too. */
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

    /* The mount that shows most of the filesystem gives the most paths. */
    if (filesystem->mount_root && event->root.size > strlen(filesystem->mount_root))
        return;
    free(filesystem->mount_point);
    free(filesystem->mount_root);
    filesystem->mount_point = model_copy_text(model, event->path);
    filesystem->mount_root = model_copy_text(model, event->root);
}

const struct device *device_at_sector(const struct device *disk, uint64_t sector)
{
    vec_for_each (partition, &disk->partitions)
        if (sector - (*partition)->start < (*partition)->sectors)
            return *partition;
    return disk;
}

bool device_covers(const struct device *upper, const struct device *lower)
{
    const struct device *found[MAX_COVERED];
    size_t count = 1;

    found[0] = upper;
    for (size_t next = 0; next < count; next++) {
        const struct device *device = found[next];

        if (device == lower || device == lower->disk)
            return true;
        vec_for_each (beneath, &device->disk->lowers)
            if (count < MAX_COVERED)
                found[count++] = *beneath;
    }
    return false;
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
        journal_free((*entry)->journal);
        free(*entry);
    }
    vec_free(&model->catalog.devices);
    vec_free(&model->catalog.filesystems);
    map_free(&model->devices);
    map_free(&model->filesystems);
}

const struct device *device_member_on(const struct device *upper, const struct device *disk)
{
    const struct device *found = NULL;

    vec_for_each (lower, &upper->lowers)
        if ((*lower)->disk == disk)
            found = found ? disk : *lower;
    return found ? found : disk;
}
