/* The block layer's controllers, which hold I/O back on purpose. */
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/rivals.h"
#include "model/evidence/device_load.h"
#include "model/settings.h"

static const struct cgroup *charged_cgroup(const struct cause *cause)
{
    return cause->bio && cause->bio->cgroup ? cause->bio->cgroup : cause->thread->process->cgroup;
}

static void blame_io_max(const struct model *model, struct cause *cause)
{
    cause->culprit.cgroup = limiting_cgroup(model, charged_cgroup(cause), "io.max", cause->device);

    const struct process *owner = cause->bio ? bio_principal(cause->bio) : NULL;

    if (relation_of(owner, cause->victim) == RELATION_STRANGER &&
        !cgroup_contains(cause->culprit.cgroup, cause->victim->cgroup))
        cause->requester = owner;
}

/* A file's page that both read would be shared on any filesystem. */
static bool holds_anothers_data(const struct model *model UNUSED, const struct cause *cause)
{
    return cause->requester &&
           (cause->bio->op != OP_READ || cause->bio->root->content == CONTENT_METADATA);
}

static bool has_io_max(const struct model *model, const struct cgroup *cgroup,
                       const struct device *device)
{
    return cgroup_nearest_limit(model, cgroup->id, "io.max", device).cgroup;
}

bool is_under_io_max(const struct model *model, const struct thread *thread,
                     const struct file *file)
{
    const struct cgroup *cgroup = thread->process->cgroup;

    if (!cgroup || !file)
        return false;
    if (!file->filesystem)
        return file->device && has_io_max(model, cgroup, file->device);
    vec_for_each (device, &file->filesystem->devices)
        if (has_io_max(model, cgroup, *device))
            return true;
    return false;
}

static void blame_charged_cgroup(const struct model *model UNUSED, struct cause *cause)
{
    cause->culprit.cgroup = charged_cgroup(cause);
}

static void blame_io_latency(const struct model *model, struct cause *cause)
{
    blame_charged_cgroup(model, cause);
    if (cause->culprit.cgroup)
        cause->favoured =
            cgroup_protected_sibling(model, cause->culprit.cgroup->id, cause->device).cgroup;
}

struct other_cgroups {
    const struct cgroup *held;
    struct owner_load busiest;
};

static void keep_busiest(void *context, const struct owner_load *done)
{
    struct other_cgroups *others = context;

    if (done->process && done->process->cgroup != others->held &&
        done->load.busy_ns > others->busiest.load.busy_ns)
        others->busiest = *done;
}

/* io.cost has no favourite but whoever was given the device meanwhile. */
static void blame_io_cost(const struct model *model, struct cause *cause)
{
    struct other_cgroups others = {charged_cgroup(cause)};

    blame_charged_cgroup(model, cause);
    if (cause->device && cause->device->load)
        load_log_visit(&cause->device->load->log, cause->hull, cause->hull.from_ns, keep_busiest,
                       &others);
    cause->favoured = others.busiest.process ? others.busiest.process->cgroup : NULL;
}

const struct reason throttle_io_max = {
    .id = "throttle.io_max",
    .stage = STAGE_THROTTLE,
    .text = "a cgroup's io.max",
    .sentence = "for its I/O to be let through[ to {device}], held by io.max[ in {culprit}][, as "
                "the I/O was for {requester}]",
    .blame = blame_io_max,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "Filesystem Support for Writeback" */
            {holds_anothers_data,
             "Through their shared filesystem, the limit on {requester} holds up others too. Move "
             "it to another filesystem, or raise io.max[ in {culprit}]."},
            {NULL, "If the limit is not meant to hold this back, raise io.max[ in {culprit}]."},
            {0},
        },
};

static const struct reason throttle_io_latency = {
    .id = "throttle.io_latency",
    .stage = STAGE_THROTTLE,
    .text = "io.latency, which protects another cgroup",
    .sentence = "for its I/O to be let through[ to {device}]: io.latency held back its cgroup"
                "[ {culprit}] to protect another[, {favoured}]",
    .frames = "blkcg_iolatency_throttle __blkcg_iolatency_throttle",
    .match = MATCH_WAIT,
    .blame = blame_io_latency,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "How IO Latency Throttling Works" */
            {NULL, "A sibling cgroup is missing its io.latency target. Raise that target, or give "
                   "this cgroup one that is as low."},
            {0},
        },
};

static const struct reason throttle_io_cost = {
    .id = "throttle.io_cost",
    .stage = STAGE_THROTTLE,
    .text = "io.cost, which shares a device by weight",
    .sentence =
        "for its I/O to be let through[ to {device}]: its cgroup[ {culprit}] had used its share "
        "under io.cost[, while {favoured} had the device]",
    .frames = "ioc_rqos_throttle",
    .match = MATCH_WAIT,
    .blame = blame_io_cost,
    .advice =
        (const struct advice[]){
            /* Documentation/admin-guide/cgroup-v2.rst, "io.weight" and "io.cost.qos" */
            {NULL, "Raise io.weight[ in {culprit}]. If the device is idle meanwhile, io.cost.model "
                   "or io.cost.qos rates it too low."},
            {0},
        },
};

static const struct reason throttle_io_debt = {
    .id = "throttle.io_debt",
    .stage = STAGE_THROTTLE,
    .text = "a delay for swap or metadata I/O that io.latency or io.cost could not hold",
    .sentence = "in a delay that io.latency or io.cost gave its cgroup[ {culprit}] for earlier I/O",
    .frames = "blkcg_maybe_throttle_current blkcg_maybe_throttle_blkg",
    .match = MATCH_WAIT,
    .blame = blame_charged_cgroup,
};

static void blame_wbt(const struct model *model, struct cause *cause)
{
    if (cause->bio)
        blame_for_queue(model, cause);
}

static const struct reason throttle_wbt = {
    .id = "throttle.wbt",
    .stage = STAGE_THROTTLE,
    .text = "writeback throttling",
    .sentence = "for its I/O to be let through[ to {device}], held by writeback throttling"
                "[ behind {ahead}]",
    .frames = "wbt_wait __wbt_wait",
    .match = MATCH_WAIT,
    .blame = blame_wbt,
    .advice =
        (const struct advice[]){
            {NULL, "Writes are held back so that reads stay fast. If they matter more, set "
                   "queue/wbt_lat_usec[ of {device}] to 0."},
            {0},
        },
};

const struct reason *const throttle_reasons[] = {
    &throttle_io_max,  &throttle_io_latency, &throttle_io_cost,
    &throttle_io_debt, &throttle_wbt,        NULL,
};
