#include "stats/compare/digest.h"

#include <math.h>

#include "model/labels.h"
#include "model/settings.h"
#include "select/call_outcome.h"
#include "select/io_timing.h"
#include "select/soundness.h"
#include "stats/calls/profile.h"
#include "stats/devices/block_stats.h"

enum {
    MAX_CALL_MEASURES = 256
};

struct io_measures {
    struct measure *of[OP_COUNT];
};

struct digester {
    struct digest *digest;
    struct scope scope;
    struct profile profile;
    struct block_stats block;
    struct measure *pooled[CALL_TYPE_COUNT];
    struct measure *latest[CALL_TYPE_COUNT];
    struct by_index devices; /* of struct io_measures */
};

static struct measure *add_measure(measure_list *list, const char *subject, const char *what)
{
    struct measure *measure = measure_new(subject, what);

    vec_push(list, measure);
    return measure;
}

static struct measure *application_measure(struct digester *digester, const char *comm,
                                           uint8_t type)
{
    measure_list *list = &digester->digest->calls;
    const char *what = name_of(&call_type_names, type);
    struct measure **latest = &digester->latest[type];

    if (*latest && strcmp((*latest)->subject, comm) == 0)
        return *latest;
    vec_for_each (measure, list)
        if ((*measure)->what == what && strcmp((*measure)->subject, comm) == 0)
            return *latest = *measure;
    if (list->count >= MAX_CALL_MEASURES && strcmp(comm, "(others)") != 0)
        return application_measure(digester, "(others)", type);
    return *latest = add_measure(list, comm, what);
}

/* A name that the same culprit would have in another run. */
static const char *lasting_name(const struct culprit *culprit)
{
    const char *name = culprit->cgroup ? cgroup_label(culprit->cgroup) : culprit_name(culprit);

    if (culprit->process && (culprit->process->flags & TASK_KERNEL) &&
        strncmp(name, "kworker/", strlen("kworker/")) == 0)
        return "kworker";
    return name;
}

static void add_explained(struct measure *measure, const struct call *call,
                          const struct explanation *explanation)
{
    measure_add(measure, call->start_ns, explanation->total_ns, call_bytes_moved(call));
    vec_for_each (cause, &explanation->breakdown.causes)
        measure_add_part(measure, cause->reason, cause->reason->stage,
                         culprit_kind(&cause->culprit), lasting_name(&cause->culprit),
                         cause->total_ns);
}

static void on_explained(void *context, struct call *call, const struct explanation *explanation)
{
    struct digester *digester = context;
    uint8_t type = profile_type_of(call);

    if (!digester->pooled[type])
        digester->pooled[type] =
            add_measure(&digester->digest->pooled_calls, NULL, name_of(&call_type_names, type));
    add_explained(digester->pooled[type], call, explanation);
    add_explained(application_measure(digester, call->thread->process->comm, type), call,
                  explanation);
    digester->digest->call_count++;
}

/* One that never ends counts with its age, or a hung disk would look as fast as ever. */
static void on_io(void *context, const struct io *io)
{
    struct digester *digester = context;
    const struct selection *selection = digester->scope.selection;
    uint64_t now_ns = model_audit(digester->scope.model)->duration_ns;
    uint64_t ns = io->spans_gap ? NO_TIME : io_latency_ns(io, now_ns);

    if (ns == NO_TIME || io->op >= OP_COUNT || io->op == OP_PASSTHROUGH ||
        !selection_has_time(selection, io_first_seen_ns(io)) ||
        !selection_has_extent(selection, io->device, io->sector, io->bytes))
        return;

    struct io_measures *measures =
        by_index_get(&digester->devices, io->device->index, sizeof(*measures));
    struct measure **measure = &measures->of[io->op];
    uint64_t device_ns = io_timing(io, now_ns).device_ns;

    if (!*measure)
        *measure =
            add_measure(&digester->digest->ios, io->device->name, name_of(&block_op_names, io->op));
    measure_add(*measure, io_first_seen_ns(io), ns, io->bytes);
    digester->digest->io_count++;
    if (device_ns > ns) {
        measure_add_part(*measure, NULL, STAGE_UNKNOWN, NULL, NULL, ns);
        return;
    }
    measure_add_part(*measure, NULL, STAGE_DEVICE, NULL, NULL, device_ns);
    measure_add_part(*measure, NULL, STAGE_QUEUE, NULL, NULL, ns - device_ns);
}

struct digester *digester_new(struct digest *digest, struct scope scope)
{
    struct digester *digester = xmalloc(sizeof(*digester));

    *digester = (struct digester){digest, scope};
    profile_observe(&digester->profile, scope, (struct profile_options){0});
    profile_listen(&digester->profile, on_explained, digester);
    block_stats_observe(&digester->block, scope, 0);
    model_observe(scope.model, &(struct observer){digester, .io = on_io});
    return digester;
}

static void copy_devices(struct digest *digest, const struct block_stats *block)
{
    vec_for_each (record, &block->devices.records) {
        const struct device_stats *stats = *record;
        struct device_digest device = {xstrdup(stats->device->name),
                                       device_stats_total(stats).completed.count, NAN, NAN};

        if (stats->busy_ns)
            device.depth = (double)stats->occupied_ns / (double)stats->busy_ns;
        if (stats->seeks.count)
            device.sequential =
                (double)histogram_count_below(&stats->seeks, 1) / (double)stats->seeks.count;
        vec_push(&digest->devices, device);
    }
}

static void copy_settings(struct digest *digest, const struct model *model)
{
    const struct setting *setting;

    for (size_t i = 0; (setting = setting_at(model, i)); i++) {
        const char *owner = setting_owner(model, setting);
        const char *value = setting->value;

        if (!owner)
            continue;
        if (setting->scope == SETTING_CGROUP) {
            const struct cgroup *limiting =
                cgroup_nearest_limit(model, setting->id, setting->name, NULL).cgroup;

            if (!limiting || limiting->id != setting->id)
                value = NULL;
            else
                owner = cgroup_label(limiting);
        }
        vec_push(&digest->settings,
                 (struct setting_digest){setting->scope, xstrdup(owner), xstrdup(setting->name),
                                         value ? xstrdup(value) : NULL});
    }
}

void digester_finish(struct digester *digester)
{
    struct digest *digest = digester->digest;
    struct scope scope = digester->scope;

    digest->duration_ns = selection_end_ns(scope.selection) - selection_start_ns(scope.selection);
    digest->complete = trace_is_complete(scope.model);
    block_stats_finish(&digester->block);
    copy_devices(digest, &digester->block);
    copy_settings(digest, scope.model);
    block_stats_free(&digester->block);
    profile_free(&digester->profile);
    by_index_free(&digester->devices);
    free(digester);
}

static void free_measures(measure_list *list)
{
    vec_for_each (measure, list)
        measure_free(*measure);
    vec_free(list);
}

void digest_free(struct digest *digest)
{
    free_measures(&digest->calls);
    free_measures(&digest->pooled_calls);
    free_measures(&digest->ios);
    vec_for_each (device, &digest->devices)
        free(device->name);
    vec_free(&digest->devices);
    vec_for_each (setting, &digest->settings) {
        free(setting->owner);
        free(setting->name);
        free(setting->value);
    }
    vec_free(&digest->settings);
}
