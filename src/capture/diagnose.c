/* What `doctor` reports. It loads the probes to ask the verifier, and attaches none. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "capture/capture.h"
#include "capture/machine/sysfs.h"
#include "capture/probes/config.h"
#include "capture/probes/probes.h"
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

static const char *remedy_for(struct features *features, const char *module)
{
    if (module && features_has_module(features, module) && !features_may_use_module_types())
        return "it is in a module, which takes root or CAP_SYS_ADMIN";
    return "it takes a kernel that has and allows it";
}

static void check_layer(struct diagnosis *diagnosis, const struct probes *probes, enum layer layer)
{
    const char *name = name_of(&layer_names, layer);
    const char *said = "";
    unsigned working = 0;

    vec_for_each (probe, &probes->list) {
        const struct probe_spec *spec = probe->spec;
        const char *module = spec->module ? spec->module : probe_objects[probe->object].module;

        if (event_kinds[spec->kind].layer != layer)
            continue;
        if (probe->state == PROBE_MISSING) {
            if (strcmp(said, spec->cost) != 0)
                add(diagnosis, name, CHECK_LIMITED, "%s cannot be traced (%s), so %s; %s",
                    probe->hook, probe->problem, spec->cost, remedy_for(probes->features, module));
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

/* As if there were a device of every kind. */
static int load_every_driver(struct probes *probes, struct error *error)
{
    probes->device_flags = UINT16_MAX;
    return probes_load_due(probes, error);
}

static void check_probes(struct diagnosis *diagnosis, struct features *features)
{
    const struct capture_options options = {
        .layers = LAYERS_ALL, .actions = ACTIONS_ALL, .ring_bytes = KIB};
    struct topology no_devices = {0};
    struct probe_config config;
    struct probes probes = {0};
    struct error error;

    if (config_build(&config, &options, features, &no_devices, 1, &error) < 0 ||
        probes_load(&probes, &config, features, 1, &error) < 0 ||
        load_every_driver(&probes, &error) < 0) {
        add(diagnosis, "probes", CHECK_FAILED, "%s", error.text);
    } else {
        for (unsigned layer = LAYER_BLOCK; layer < LAYER_COUNT; layer++)
            check_layer(diagnosis, &probes, layer);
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
    if (privileged && has_btf)
        check_probes(&diagnosis, features);
    features_close(features);
    return 0;
}
