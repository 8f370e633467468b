#include "stats/findings/findings.h"

#include "select/soundness.h"
#include "stats/findings/faults.h"
#include "stats/findings/waits.h"

#define SLOW_IO_NS (100 * NS_PER_MS)
#define BUSY_FOR_NS (500 * NS_PER_MS)
#define NOTABLE_AMPLIFICATION 3.0
#define NOTABLE_DISK_BYTES (64 * MIB)

enum {
    BUSY_PERCENT = 80,
    MAIN_USER_PERCENT = 50,
    BYSTANDER_IOS = 8,
};

static bool has_victim(const struct report *report, const struct device_user *user)
{
    struct culprit culprit = {user->process};

    vec_for_each (finding, &report->findings) {
        const struct cause *end =
            finding->kind == FINDING_WAITS ? cause_chain_end(&finding->waits.worst->cause) : NULL;

        if (end && end->device == user->device && culprits_alike(&end->culprit, &culprit))
            return true;
    }
    /* Without calls, all that shows is that someone else used the device too. */
    vec_for_each (other, &report->users.users)
        if (!report->calls.count &&
            selection_has_extent(report->scope.selection, user->device, NO_SECTOR, 0) &&
            (*other)->device == user->device &&
            relation_of((*other)->process, user->process) == RELATION_STRANGER &&
            (*other)->load.ios >= BYSTANDER_IOS)
            return true;
    return false;
}

static bool has_cgroup_to_itself(const struct report *report, const struct device_user *user)
{
    vec_for_each (finding, &report->findings)
        if (finding->kind == FINDING_WAITS && finding->waits.blame == BLAME_OTHERS &&
            culprits_alike(&finding->culprit, &(struct culprit){user->process}) &&
            finding->waits.worst->cause.victim->cgroup == user->process->cgroup)
            return false;
    return true;
}

/* A busy device is no fault in itself, so somebody must have waited for it. */
static void find_busy_devices(struct report *report)
{
    vec_for_each (entry, &report->users.users) {
        const struct device_user *user = *entry;
        struct busy_finding busy = {user->device, span_ns(user->active), user->load,
                                    load_less(&user->device_after, &user->device_before)};

        if (busy.active_ns < BUSY_FOR_NS || user->device->lowers.count ||
            busy.device_load.busy_ns * 100 < busy.active_ns * BUSY_PERCENT ||
            busy.load.busy_ns * 100 <= busy.device_load.busy_ns * MAIN_USER_PERCENT ||
            !has_victim(report, user))
            continue;
        busy.has_cgroup_to_itself = has_cgroup_to_itself(report, user);
        vec_push(&report->findings, (struct finding){FINDING_BUSY, {user->process}, .busy = busy});
    }
}

/* One flush shows on every layer of a stack, so only the device with the most is named. */
static void find_flush_outliers(struct report *report)
{
    const struct device_overlap *worst = NULL;
    uint64_t most = 0;

    vec_for_each (device, &report->flushes.devices.records) {
        struct overlap_counts counts = device_overlap_count(*device);

        if (counts.coincide && counts.slow_overlapping > most) {
            worst = *device;
            most = counts.slow_overlapping;
        }
    }
    if (worst)
        vec_push(
            &report->findings,
            (struct finding){FINDING_FLUSH_OUTLIERS, {.device = worst->device}, .overlap = worst});
}

/* Where no call speaks for slow I/O, the device that was waited for the most does. */
static void find_slow_device(struct report *report)
{
    const struct device_stats *slowest = NULL;

    vec_for_each (record, &report->block.devices.records) {
        const struct device_stats *device = *record;

        if (device->latency.count && device->latency.max >= SLOW_IO_NS &&
            (!slowest || device->latency.sum > slowest->latency.sum))
            slowest = device;
    }
    if (slowest && !report->calls.count)
        vec_push(&report->findings, (struct finding){FINDING_LATENCY, .device = slowest});
}

void findings_gather(struct report *report)
{
    const struct amplification *written = &report->usage.amplification;

    find_stuck_calls(report);
    find_faults(report);
    find_waits(report, false);
    find_busy_devices(report);
    find_waits(report, true);
    find_flush_outliers(report);
    find_slow_device(report);
    if (written->has_data && amplification_factor(written) >= NOTABLE_AMPLIFICATION &&
        written->disk_bytes >= NOTABLE_DISK_BYTES)
        vec_push(&report->findings, (struct finding){FINDING_AMPLIFICATION});
    if (!trace_is_complete(report->scope.model))
        vec_push(&report->findings, (struct finding){FINDING_LOST});
}
