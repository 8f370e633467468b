#include "capture/machine/scope.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "capture/machine/diskless.h"

static int unknown_device(const struct topology *topology, const char *name, struct error *error)
{
    char known[400] = "";
    size_t length = 0;

    vec_for_each (device, &topology->devices) {
        if (!device->sectors)
            continue;
        if (length + sizeof(device->name) + sizeof(", ...") > sizeof(known)) {
            snprintf(known + length, sizeof(known) - length, ", ...");
            break;
        }
        length += (size_t)snprintf(known + length, sizeof(known) - length, "%s%s",
                                   length ? ", " : "", device->name);
    }
    return error_set(error, -ENODEV,
                     "there is no block device '%s'; give a path, a name, major:minor or a mount "
                     "point. This machine has: %s",
                     name, length ? known : "none");
}

static const struct block_device *device_by_number(const struct topology *topology,
                                                   const char *text)
{
    char *end;
    unsigned long major = strtoul(text, &end, 10);

    if (end == text || (*end != ':' && *end != ','))
        return NULL;

    unsigned long minor = strtoul(end + 1, &end, 10);

    return *end ? NULL : topology_device(topology, DEVICE_NUMBER(major, minor));
}

int scope_resolve(const struct topology *topology, const char *name, device_numbers *chosen,
                  struct error *error)
{
    const struct block_device *device = topology_device_named(topology, name);
    char path[PATH_MAX];

    if (!device)
        device = device_by_number(topology, name);
    if (!device)
        device = topology_device(topology, block_device_at(name));
    if (!device)
        device = topology_device_named(topology, diskless_name_at(name).text);
    if (device) {
        vec_push(chosen, device->number);
        return 0;
    }

    const struct mount *mount = realpath(name, path) ? topology_mount_at(topology, path) : NULL;

    if (!mount || strcmp(mount->type, "devtmpfs") == 0)
        return unknown_device(topology, name, error);
    if (!mount->devices.count)
        return error_set(error, -ENODEV,
                         "%s is on a %s filesystem, which has no block device; name a device, or "
                         "select processes instead",
                         name, mount->type);
    vec_for_each (number, &mount->devices)
        vec_push(chosen, *number);
    return 0;
}

static bool add_uses(uint32_t *uses, uint32_t more)
{
    bool changed = more & ~*uses;

    *uses |= more;
    return changed;
}

static uint32_t uses_of(const struct topology *topology, const device_numbers *numbers)
{
    uint32_t uses = 0;

    vec_for_each (number, numbers) {
        const struct block_device *device = topology_device(topology, *number);

        uses |= device ? device->uses : 0;
    }
    return uses;
}

static bool add_uses_to(struct topology *topology, uint32_t number, uint32_t more)
{
    struct block_device *device = topology_device(topology, number);

    return device && add_uses(&device->uses, more);
}

static bool keep_evidence(struct topology *topology, uint32_t number)
{
    return add_uses_to(topology, number, USE_EVIDENCE);
}

static bool spread_down(struct topology *topology)
{
    bool changed = false;

    vec_for_each (device, &topology->devices) {
        if (!device->uses)
            continue;
        changed |= keep_evidence(topology, device->disk);
        vec_for_each (lower, &device->lowers)
            changed |= keep_evidence(topology, *lower);
    }
    /* A filesystem's other devices, such as its journal's, serve the same calls. */
    vec_for_each (mount, &topology->mounts)
        if (uses_of(topology, &mount->devices))
            vec_for_each (number, &mount->devices)
                changed |= keep_evidence(topology, *number);
    return changed;
}

static bool spread_up(struct topology *topology)
{
    bool changed = false;

    vec_for_each (device, &topology->devices) {
        const struct block_device *disk = topology_device(topology, device->disk);

        changed |= add_uses(&device->uses, disk ? disk->uses : 0);
        changed |= add_uses(&device->uses, uses_of(topology, &device->lowers));
    }
    return changed;
}

void scope_mark(struct topology *topology, const device_numbers *chosen)
{
    const uint32_t all = USE_EVIDENCE | USE_CALLS;

    vec_for_each (device, &topology->devices)
        device->uses = chosen->count ? 0 : all;
    vec_for_each (number, chosen) {
        struct block_device *device = topology_device(topology, *number);

        if (!device)
            continue;
        device->uses = all;
        device->flags |= DEVICE_CHOSEN;
        /* A controller or a generic node stands for its disks. */
        vec_for_each (lower, &device->lowers)
            if (*number & DISKLESS_MASK)
                add_uses_to(topology, *lower, all);
    }
    while (spread_down(topology))
        ;
    while (spread_up(topology))
        ;
    vec_for_each (mount, &topology->mounts)
        mount->uses = chosen->count ? uses_of(topology, &mount->devices) : all;
}

static bool publish(struct probe_shared *shared, uint32_t number, uint32_t uses)
{
    for (uint32_t probe = 0; probe < DEVICE_PROBES; probe++) {
        struct device_slot *slot = &shared->devices[device_slot_of(number, probe)];

        if (slot->number == number || (uses && !slot->number)) {
            slot->uses = uses;
            __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
            return true;
        }
    }
    return !uses;
}

int scope_publish(const struct topology *topology, struct probe_shared *shared, struct error *error)
{
    bool fits = true;

    vec_for_each (device, &topology->devices)
        fits &= publish(shared, device->number, device->uses);
    vec_for_each (mount, &topology->mounts)
        if (!DEVICE_MAJOR(mount->filesystem))
            fits &= publish(shared, mount->filesystem, mount->uses);
    if (fits)
        return 0;
    return error_set(error, -E2BIG,
                     "too many devices are selected for the probes' table; select fewer, or leave "
                     "out -d to trace them all");
}
