/* What `doctor` reports. It loads the probes to ask the verifier, and attaches none. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/memory.h"
#include "base/units.h"
#include "capture/capture.h"
#include "capture/machine/sysfs.h"
#include "capture/probes/config.h"
#include "capture/probes/loader.h"
#include "capture/probes/ring_plan.h"
#include "event/schema.h"

struct diagnosis {
    capture_checks *checks;
};

static void add(struct diagnosis *diagnosis, const char *name, enum check_result result,
                const char *format, ...) PRINTF_LIKE(4);

static void add(struct diagnosis *diagnosis, const char *name, enum check_result result,
                const char *format, ...)
{
    struct capture_check check = {.result = result};
    va_list arguments;

    snprintf(check.name, sizeof(check.name), "%s", name);
    va_start(arguments, format);
    vsnprintf(check.detail, sizeof(check.detail), format, arguments);
    va_end(arguments);
    vec_push(diagnosis->checks, check);
}

static bool module_is_absent(struct features *features, const struct probe *probe)
{
    return probe->state == PROBE_WAITING ||
           (probe->state == PROBE_LOADED && probe->spec->module &&
            !features_has_tracepoint(features, probe->spec->module, probe->hook) &&
            !features_has_function(features, probe->spec->module, probe->hook));
}

static void add_log(struct diagnosis *diagnosis, const struct probe *probe)
{
    struct capture_check *check = &diagnosis->checks->items[diagnosis->checks->count - 1];

    if (probe->verifier_log)
        check->verifier_log = xstrdup(probe->verifier_log);
}

static void add_loss(struct diagnosis *diagnosis, const char *name, const struct probe *probe)
{
    char *loss = probe_describe_loss(probe);

    add(diagnosis, name, CHECK_LIMITED, "%s%s", loss,
        probe->verifier_log ? "; please report it, with the output of doctor --verbose" : "");
    add_log(diagnosis, probe);
    free(loss);
}

static void check_layer(struct diagnosis *diagnosis, const struct probes *probes, enum layer layer,
                        const char *name)
{
    const char *said = "";
    unsigned working = 0;

    vec_for_each (probe, &probes->list) {
        const struct probe_spec *spec = probe->spec;
        const char *module = spec->module ? spec->module : probes->table[probe->object].module;

        if (event_kinds[spec->kind].layer != layer)
            continue;
        if (probe->is_slower && probe->state != PROBE_MISSING)
            add_loss(diagnosis, name, probe);
        if (probe->state == PROBE_MISSING) {
            if (strcmp(said, spec->cost) != 0 || probe->verifier_log)
                add_loss(diagnosis, name, probe);
            said = spec->cost;
        } else if (module && module_is_absent(probes->features, probe)) {
            if (strcmp(said, module) != 0)
                add(diagnosis, name, CHECK_LIMITED,
                    "%s is absent, so there is nothing of it to trace; if its module is loaded "
                    "later, a running trace picks it up",
                    module);
            said = module;
        } else {
            working += probe->state == PROBE_LOADED;
        }
    }
    if (working)
        add(diagnosis, name, CHECK_OK, "%u probe%s", working, working == 1 ? " loads" : "s load");
}

static void check_symbols(struct diagnosis *diagnosis, struct probes *probes)
{
    if (probes_name_symbol(probes, 0) == NULL && probes->shared->symbol[0] &&
        sysfs_exists("/proc/kallsyms"))
        add(diagnosis, "symbols", CHECK_OK, "the kernel names its functions");
    else
        add(diagnosis, "symbols", CHECK_LIMITED,
            "the kernel does not name its functions, so waits for the journal and for memory are "
            "unknown; it takes a kernel built with CONFIG_KALLSYMS=y");
}

static void check_buffers(struct diagnosis *diagnosis)
{
    struct ring_plan rings;
    struct error error;

    if (ring_plan_make(&rings, 0, &error) < 0)
        add(diagnosis, "buffers", CHECK_FAILED, "%s", error.text);
    else
        add(diagnosis, "buffers", CHECK_OK, "%s per CPU, for %s",
            format_size(rings.slots * sizeof(struct event)).text,
            format_counted(rings.count, "CPU", "CPUs").text);
}

static void check_probes(struct diagnosis *diagnosis, struct features *features,
                         const struct probe_object *table)
{
    const struct capture_options options = {.layers = LAYERS_ALL, .actions = ACTIONS_ALL};
    const uint32_t slots = MIN_RING_BYTES / sizeof(struct event);
    struct topology no_devices = {0};
    struct probe_config config;
    struct probes probes = {0};
    struct error error;
    bool is_watch = table == watch_objects;

    if (features_check_age(features, &error) < 0 ||
        config_build(&config, &options, features, &no_devices, slots, &error) < 0 ||
        probes_load(&probes, table, &config, features, 1, &error) < 0) {
        add(diagnosis, is_watch ? "watch" : "probes", is_watch ? CHECK_LIMITED : CHECK_FAILED, "%s",
            error.text);
        vec_for_each (probe, &probes.list)
            if (probe->state == PROBE_MISSING && !probe->spec->cost)
                add_log(diagnosis, probe);
    } else if (is_watch) {
        check_layer(diagnosis, &probes, event_kinds[EVENT_FACT].layer, "watch");
    } else {
        probes.device_flags = UINT16_MAX; /* as if there were a device of every kind */
        probes_load_due(&probes);
        for (unsigned layer = LAYER_BLOCK; layer < LAYER_COUNT; layer++)
            check_layer(diagnosis, &probes, layer, name_of(&layer_names, layer));
        check_symbols(diagnosis, &probes);
    }
    probes_close(&probes);
}

int capture_diagnose(capture_checks *checks, UNUSED struct error *error)
{
    struct diagnosis diagnosis = {.checks = checks};
    struct features *features = NULL;
    struct utsname system = {0};
    bool privileged = features_check_privileges(error) == 0;

    uname(&system);
    add(&diagnosis, "kernel", CHECK_OK, "%s on %s", system.release, system.machine);
    add(&diagnosis, "privileges", privileged ? CHECK_OK : CHECK_FAILED, "%s",
        privileged ? "enough to trace" : error->text);

    bool has_btf = features_open(&features, error) == 0;

    add(&diagnosis, "BTF", has_btf ? CHECK_OK : CHECK_FAILED, "%s",
        has_btf ? "the kernel describes its types" : error->text);
    if (privileged)
        check_buffers(&diagnosis);
    if (privileged && has_btf) {
        check_probes(&diagnosis, features, probe_objects);
        if (checks->items[checks->count - 1].result != CHECK_FAILED)
            check_probes(&diagnosis, features, watch_objects);
    }
    features_close(features);
    return 0;
}
