#include "capture/probes/loader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <bpf/libbpf.h>

#include "base/memory.h"
#include "capture/machine/sysfs.h"
#include "capture/probes/ring_plan.h"
#include "event/schema.h"

#define CONFIG_SECTION ".rodata.config"

enum {
    LOG_BYTES = 16 << 20, /* before 6.4, a log that does not fit loses its end */
    LOG_LINES_KEPT = 60,
};

/* The loading of one object, which may take many attempts. */
struct loading {
    struct probes *probes;
    size_t index;
    bool direct; /* the build that reads with bpf_rdonly_cast() */
    char *log;   /* the verifier's, of the last attempt */
};

static bool is_wanted(const struct probes *probes, const struct probe_spec *spec)
{
    return !spec->is_stand_in &&
           kind_is_chosen(spec->kind, probes->config->layers, probes->config->actions) &&
           !(spec->unless_layers & probes->config->layers) &&
           (spec->kind != EVENT_USER_STACK || probes->config->stacks_over_ns) &&
           (spec->kind != EVENT_RPC || !probes->config->devices_chosen);
}

/* Decides whether a program of a newly opened object is to be loaded. */
static void choose_probe(struct probes *probes, struct probe *probe)
{
    const struct probe_spec *spec = probe->spec;
    struct features *features = probes->features;
    /* A raw tracepoint's program loads without its module. */
    bool is_raw = spec->module && probe_is_of_type(probe, "raw_tp/");

    if (probe->state != PROBE_WAITING)
        return;
    if (!is_raw && features_has_module(features, spec->module) && !features_may_use_module_types())
        probes_give_up(probes, probe, "it is in a module, which takes root or CAP_SYS_ADMIN");
    else if (is_raw || probe_has_hook(probes, probe))
        probe->state = PROBE_LOADED;
    else if (spec->alternative && (features_has_tracepoint(features, NULL, spec->alternative) ||
                                   features_has_function(features, NULL, spec->alternative)))
        probe->state = PROBE_UNWANTED;
    else
        probes_give_up(probes, probe, "this kernel does not have it");
}

static int prepare_maps(const struct probes *probes, struct bpf_object *object, size_t index)
{
    struct bpf_map *map;
    int status = 0;

    bpf_object__for_each_map(map, object)
    {
        const char *name = bpf_map__name(map);
        const char *suffix = strrchr(name, '.');

        if (strcmp(name, CONFIG_SECTION) == 0) {
            status = bpf_map__set_initial_value(map, probes->config, sizeof(*probes->config));
        } else if (strcmp(name, "rings") == 0 && !index) {
            bpf_map__set_max_entries(map, probes->cpus);
            status = bpf_map__set_value_size(map, (uint32_t)probes->ring_stride);
        } else if (index && (!suffix || strcmp(suffix, ".bss") == 0)) {
            int fd =
                bpf_object__find_map_fd_by_name(probes->objects.items[0], suffix ? suffix : name);

            status = fd < 0 ? 0 : bpf_map__reuse_fd(map, fd);
        }
        if (status < 0)
            break;
    }
    return status;
}

static int open_object(const struct loading *loading)
{
    struct probes *probes = loading->probes;
    const struct probe_object *spec = &probes->table[loading->index];
    struct bpf_object **object = &probes->objects.items[loading->index];
    /* Otherwise libbpf 1.1 seeks a missing type in the modules, and fails if it may not. */
    const char *only_types = features_may_use_module_types() ? NULL : BTF_FOLDER "vmlinux";
    LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = only_types,
                .object_name = "iotrail", .kernel_log_buf = loading->log,
                .kernel_log_size = LOG_BYTES);
    const struct packed *packed = loading->direct ? spec->direct_bytes : spec->bytes;
    void *bytes = unpack(packed);

    bpf_object__close(*object);
    *object = bpf_object__open_mem(bytes, packed->unpacked_size, &options);

    int status = *object ? 0 : -errno;

    free(bytes);
    if (status < 0)
        return status;
    vec_for_each (probe, &probes->list) {
        if (probe->object != loading->index)
            continue;
        probe->program = bpf_object__find_program_by_name(*object, probe->spec->program);

        const char *slash = strchr(bpf_program__section_name(probe->program), '/');

        if (slash)
            snprintf(probe->hook, sizeof(probe->hook), "%s", slash + 1);
        choose_probe(probes, probe);
    }
    return prepare_maps(probes, *object, loading->index);
}

static bool is_to_load(const struct loading *loading, const struct probe *probe)
{
    return probe->object == loading->index && probe->state == PROBE_LOADED;
}

/* Loads the object with those programs that lie from `first` to before `end` in the list. */
static int try_load(const struct loading *loading, const struct probe *first,
                    const struct probe *end)
{
    int status = open_object(loading);

    if (status < 0)
        return status;
    vec_for_each (probe, &loading->probes->list)
        if (probe->object == loading->index)
            bpf_program__set_autoload(probe->program,
                                      is_to_load(loading, probe) && probe >= first && probe < end);
    loading->log[0] = '\0';
    return bpf_object__load(loading->probes->objects.items[loading->index]);
}

static char *copy_end_of_log(const char *log)
{
    const char *start = log + strlen(log);

    for (unsigned lines = 0; start > log && (start[-1] != '\n' || lines++ < LOG_LINES_KEPT);)
        start--;
    return *start ? xstrdup(start) : NULL;
}

/* libbpf loads all of an object or nothing, and does not say which program was refused. */
static struct probe *find_refused(const struct loading *loading)
{
    struct probe *first = loading->probes->list.items;
    struct probe *end = first + loading->probes->list.count;

    if (try_load(loading, first, first) < 0)
        return NULL;
    while (first < end && !is_to_load(loading, first))
        first++;
    while (end > first && !is_to_load(loading, end - 1))
        end--;
    while (end - first > 1) {
        struct probe *middle = first + (end - first) / 2;

        *(try_load(loading, first, middle) < 0 ? &end : &first) = middle;
    }
    return first < end && try_load(loading, first, end) < 0 ? first : NULL;
}

static void give_up_refused(struct probes *probes, struct probe *probe, int code)
{
    char problem[sizeof(probe->problem)];

    /* The verifier's "Permission denied" would suggest that privileges help. */
    if (code == -KERNEL_ENOTSUPP)
        snprintf(problem, sizeof(problem),
                 "the kernel cannot compile its program; on arm64 that takes Linux 5.18");
    else if (probe->verifier_log)
        snprintf(problem, sizeof(problem), "the kernel's verifier refuses its program");
    else
        snprintf(problem, sizeof(problem), "the kernel refuses its program: %s", strerror(-code));
    probes_give_up(probes, probe, problem);
    if (probe->spec->plainer)
        probes_find(probes, probe->spec->plainer)->state = PROBE_WAITING;
}

/* A kernel that forbids one function's probe forbids them all, so no search is needed. */
static bool give_up_on_functions(const struct loading *loading)
{
    bool found = false;

    vec_for_each (probe, &loading->probes->list)
        if (is_to_load(loading, probe) && probe_is_on_function(probe)) {
            give_up_refused(loading->probes, probe, -EPERM);
            found = true;
        }
    return found;
}

/* Goes over to the object's other build if that has a form of the program which is accepted. */
static bool fall_back_on_helpers(struct loading *loading, struct probe *refused)
{
    if (!loading->direct)
        return false;
    loading->direct = false;
    refused->is_slower = try_load(loading, refused, refused + 1) == 0;
    loading->direct = !refused->is_slower;
    return refused->is_slower;
}

/* NULL unless tracing cannot go on. */
static const struct probe *lost_essential(const struct probes *probes)
{
    vec_for_each (probe, &probes->list) {
        const char *plainer = probe->spec->plainer;

        if (probe->state == PROBE_MISSING &&
            (!probe->spec->cost ||
             (plainer && probes_find(probes, plainer)->state == PROBE_UNWANTED)))
            return probe;
    }
    return NULL;
}

static int load_what_is_accepted(struct loading *loading, struct error *error)
{
    struct probes *probes = loading->probes;

    for (;;) {
        int code = try_load(loading, probes->list.items, probes->list.items + probes->list.count);

        if (lost_essential(probes))
            return probe_fail_without(lost_essential(probes), -EOPNOTSUPP, error);
        if (code == 0)
            return 0;
        if (code == -EPERM && give_up_on_functions(loading))
            continue;

        struct probe *refused = find_refused(loading);

        /* Without CAP_SYS_ADMIN, libbpf 1.1 fails on a kfunc that is absent, even a weak one. */
        if (!refused && loading->direct) {
            loading->direct = false;
            continue;
        }
        if (!refused)
            return probes_refused(code, error);
        free(refused->verifier_log);
        refused->verifier_log = copy_end_of_log(loading->log);
        if (getenv(DEBUG_VARIABLE))
            fputs(loading->log, stderr);
        if (!fall_back_on_helpers(loading, refused))
            give_up_refused(probes, refused, code);
    }
}

static int load_object(struct probes *probes, size_t index, struct error *error)
{
    struct loading loading = {
        .probes = probes,
        .index = index,
        .direct = probes->config->direct_reads && probes->table[index].direct_bytes,
        .log = xmalloc(LOG_BYTES),
    };
    int status = load_what_is_accepted(&loading, error);

    free(loading.log);
    return status;
}

static void *map_memory(const struct probes *probes, const char *name, size_t size)
{
    int fd = bpf_object__find_map_fd_by_name(probes->objects.items[0], name);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static void list_probes(struct probes *probes)
{
    for (size_t index = 0; probes->table[index].name; index++) {
        vec_push(&probes->objects, NULL);
        for (const struct probe_spec *spec = probes->table[index].specs; spec->program; spec++) {
            struct probe probe = {.spec = spec, .object = index};

            probe.state = is_wanted(probes, spec) ? PROBE_WAITING : PROBE_UNWANTED;
            snprintf(probe.hook, sizeof(probe.hook), "%s", spec->program);
            vec_push(&probes->list, probe);
        }
    }
}

static bool object_is_due(const struct probes *probes, size_t index)
{
    const struct probe_object *spec = &probes->table[index];

    if (spec->device_flag & probes->awaited_flags & ~probes->device_flags)
        return false;
    vec_for_each (probe, &probes->list)
        if (probe->object == index && probe->state == PROBE_WAITING)
            return !spec->hook ||
                   features_has_tracepoint(probes->features, spec->module, spec->hook) ||
                   features_has_function(probes->features, spec->module, spec->hook);
    return false;
}

/*
 * Many machines have a driver and no device for it, and should not pay for its probes. Whoever
 * picks out layers, or loads a module meanwhile, may want to see the first device being scanned.
 */
static uint16_t flags_to_await(const struct probe_object *table, const struct probe_config *config)
{
    bool is_general = (config->layers & LAYERS_STORAGE) == LAYERS_STORAGE;
    uint16_t flags = 0;

    for (const struct probe_object *object = table; object->name; object++)
        if (object->device_flag && (config->devices_chosen ||
                                    (is_general && sysfs_exists("/sys/module/%s", object->module))))
            flags |= object->device_flag;
    return flags;
}

void probes_load_due(struct probes *probes)
{
    for (size_t index = 1; index < probes->objects.count; index++) {
        struct error ignored;
        int code = object_is_due(probes, index) ? load_object(probes, index, &ignored) : 0;

        vec_for_each (probe, &probes->list)
            if (code < 0 && probe->object == index &&
                (probe->state == PROBE_WAITING || probe->state == PROBE_LOADED))
                give_up_refused(probes, probe, code);
    }
}

int probes_load(struct probes *probes, const struct probe_object *table,
                const struct probe_config *config, struct features *features, unsigned cpus,
                struct error *error)
{
    *probes = (struct probes){.table = table, .config = config, .features = features, .cpus = cpus};
    probes->ring_stride = ring_bytes_for(config->ring_slots);
    probes->awaited_flags = flags_to_await(table, config);
    probes_set_logging();
    list_probes(probes);

    int status = load_object(probes, 0, error);

    if (status < 0)
        return status;
    probes->doorbell_fd = bpf_object__find_map_fd_by_name(probes->objects.items[0], "doorbell");
    probes->shared = map_memory(probes, ".bss", sizeof(*probes->shared));
    probes->rings = map_memory(probes, "rings", probes->ring_stride * cpus);
    if (!probes->shared || !probes->rings)
        return error_set(error, -errno, "cannot map the buffers: %s; give a smaller --buffer",
                         strerror(errno));
    probes_load_due(probes);
    return 0;
}
