#include "capture/probes/probes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "capture/machine/sysfs.h"
#include "event/schema.h"

#define DEBUG_VARIABLE "IOTRAIL_DEBUG"
#define CONFIG_SECTION ".rodata.config"

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

void probes_set_logging(void)
{
    libbpf_set_print(getenv(DEBUG_VARIABLE) ? print_libbpf : NULL);
}

int probes_count_cpus(struct error *error)
{
    int cpus = libbpf_num_possible_cpus();

    if (cpus < 0)
        error_set(error, cpus, "cannot count the CPUs in /sys/devices/system/cpu; mount sysfs");
    return cpus;
}

static size_t rings_size(const struct probes *probes)
{
    return probes->ring_stride * probes->cpus;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_on_function(const struct bpf_program *program)
{
    const char *section = bpf_program__section_name(program);

    return has_prefix(section, "fentry/") || has_prefix(section, "fexit/");
}

static bool hook_exists(const struct probes *probes, const struct probe *probe)
{
    const char *section = bpf_program__section_name(probe->program);

    if (has_prefix(section, "iter/"))
        return true;
    if (is_on_function(probe->program))
        return features_has_function(probes->features, probe->spec->module, probe->hook);
    return features_has_tracepoint(probes->features, probe->spec->module, probe->hook);
}

static bool is_wanted(const struct probes *probes, const struct probe_spec *spec)
{
    return kind_is_chosen(spec->kind, probes->config->layers, probes->config->actions) &&
           !(spec->unless_layers & probes->config->layers);
}

static int give_up(struct probe *probe, int code, const char *problem, struct error *error)
{
    probe->state = PROBE_MISSING;
    snprintf(probe->problem, sizeof(probe->problem), "%s%s%s", problem, code == -ENOENT ? "" : ": ",
             code == -ENOENT ? "" : strerror(-code));
    if (probe->spec->cost)
        return 0;
    return error_set(error, code, "cannot trace %s, which the %s layer needs: %s; %s", probe->hook,
                     name_of(&layer_names, event_kinds[probe->spec->kind].layer), probe->problem,
                     code == -ENOENT ? "use a kernel built with it, or leave the layer out with -e"
                                     : "set " DEBUG_VARIABLE "=1 for the kernel's reasons");
}

/* Decides whether a program of a newly opened object is to be loaded. */
static int prepare_probe(struct probes *probes, struct probe *probe, struct error *error)
{
    const struct probe_spec *spec = probe->spec;
    const char *section = bpf_program__section_name(probe->program);

    snprintf(probe->hook, sizeof(probe->hook), "%s", strchr(section, '/') + 1);
    bpf_program__set_autoload(probe->program, false);
    if (probe->state == PROBE_MISSING || probe->state == PROBE_UNWANTED)
        return 0;
    /* A raw tracepoint's program loads without its module. */
    if (hook_exists(probes, probe) || (spec->module && has_prefix(section, "raw_tp/"))) {
        probe->state = PROBE_LOADED;
        return bpf_program__set_autoload(probe->program, true);
    }
    if (spec->alternative && (features_has_tracepoint(probes->features, NULL, spec->alternative) ||
                              features_has_function(probes->features, NULL, spec->alternative))) {
        probe->state = PROBE_UNWANTED;
        return 0;
    }
    return give_up(probe, -ENOENT, "this kernel does not have it", error);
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

static int open_object(struct probes *probes, size_t index, struct error *error)
{
    const struct probe_object *spec = &probe_objects[index];
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "iotrail");
    bool direct = probes->config->direct_reads && spec->direct_bytes;
    const struct packed *packed = direct ? spec->direct_bytes : spec->bytes;
    void *bytes = unpack(packed);
    struct bpf_object *object = bpf_object__open_mem(bytes, packed->unpacked_size, &options);
    int status = object ? prepare_maps(probes, object, index) : -errno;

    free(bytes);
    probes->objects.items[index] = object;
    if (status < 0)
        return error_set(error, status, "cannot open the %s probes: %s", spec->name,
                         strerror(-status));
    vec_for_each (probe, &probes->list) {
        if (probe->object != index)
            continue;
        probe->program = bpf_object__find_program_by_name(object, probe->spec->program);
        status = prepare_probe(probes, probe, error);
        if (status < 0)
            return status;
    }
    return 0;
}

static void close_object(struct probes *probes, size_t index)
{
    bpf_object__close(probes->objects.items[index]);
    probes->objects.items[index] = NULL;
}

/* Loads the object with its first `count` remaining programs. Returns the kernel's answer. */
static int try_load(struct probes *probes, size_t index, size_t count, struct error *error)
{
    close_object(probes, index);

    int status = open_object(probes, index, error);

    if (status < 0)
        return status;
    vec_for_each (probe, &probes->list)
        if (probe->object == index && probe->state == PROBE_LOADED) {
            bpf_program__set_autoload(probe->program, count > 0);
            count -= count > 0;
        }
    return bpf_object__load(probes->objects.items[index]);
}

static struct probe *nth_loaded(const struct probes *probes, size_t index, size_t n)
{
    vec_for_each (probe, &probes->list)
        if (probe->object == index && probe->state == PROBE_LOADED && n-- == 0)
            return probe;
    return NULL;
}

int probes_refused(int code, struct error *error)
{
    if (code == -ENOMEM || code == -E2BIG)
        return error_set(error, code,
                         "the kernel cannot make the buffers: %s; give a smaller --buffer",
                         strerror(-code));
    return error_set(error, code,
                     "the kernel refuses BPF programs: %s; a container, a seccomp filter, lockdown "
                     "or a security module may forbid them, so trace from the host, as root "
                     "(" DEBUG_VARIABLE "=1 shows the kernel's reasons)",
                     strerror(-code));
}

/* A kernel that forbids one function's probe forbids them all, so no search is needed. */
static bool give_up_on_functions(struct probes *probes, size_t index, int code)
{
    struct error ignored;
    bool found = false;

    vec_for_each (probe, &probes->list)
        if (probe->object == index && probe->state == PROBE_LOADED && probe->spec->cost &&
            is_on_function(probe->program)) {
            give_up(probe, code, "the kernel refuses its program", &ignored);
            found = true;
        }
    return found;
}

/*
 * libbpf loads all of an object or nothing, and does not say which program the kernel refused.
 * That one is found by bisection and left out, so that it costs only its own detail.
 */
static int load_object(struct probes *probes, size_t index, struct error *error)
{
    error->text[0] = '\0';
    for (int code; (code = try_load(probes, index, SIZE_MAX, error)) < 0;) {
        size_t good = 0;
        size_t bad = 0;

        if (error->text[0])
            return code;
        if (code == -EPERM && give_up_on_functions(probes, index, code))
            continue;
        if (try_load(probes, index, 0, error) < 0)
            return probes_refused(code, error);
        while (nth_loaded(probes, index, bad))
            bad++;
        while (bad - good > 1) {
            size_t middle = (good + bad) / 2;

            *(try_load(probes, index, middle, error) < 0 ? &bad : &good) = middle;
        }
        if (!bad)
            return probes_refused(code, error);
        code = give_up(nth_loaded(probes, index, good), code == -ENOENT ? -EINVAL : code,
                       "the kernel refuses its program", error);
        if (code < 0)
            return code;
    }
    return 0;
}

static void *map_memory(const struct probes *probes, const char *name, size_t size)
{
    int fd = bpf_object__find_map_fd_by_name(probes->objects.items[0], name);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static void list_probes(struct probes *probes)
{
    for (size_t index = 0; probe_objects[index].name; index++) {
        vec_push(&probes->objects, NULL);
        for (const struct probe_spec *spec = probe_objects[index].specs; spec->program; spec++) {
            struct probe probe = {.spec = spec, .object = index};

            probe.state = is_wanted(probes, spec) ? PROBE_WAITING : PROBE_UNWANTED;
            vec_push(&probes->list, probe);
        }
    }
}

static bool object_is_due(const struct probes *probes, size_t index)
{
    const struct probe_object *spec = &probe_objects[index];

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
static uint16_t flags_to_await(const struct probe_config *config)
{
    bool is_general = (config->layers & LAYERS_STORAGE) == LAYERS_STORAGE;
    uint16_t flags = 0;

    for (const struct probe_object *object = probe_objects; object->name; object++)
        if (object->device_flag && (config->devices_chosen ||
                                    (is_general && sysfs_exists("/sys/module/%s", object->module))))
            flags |= object->device_flag;
    return flags;
}

/* Only the first object, or a layer's essential probe, can fail the whole. */
int probes_load_due(struct probes *probes, struct error *error)
{
    for (size_t index = 1; index < probes->objects.count; index++) {
        int code = object_is_due(probes, index) ? load_object(probes, index, error) : 0;

        vec_for_each (probe, &probes->list) {
            struct error ignored;

            if (code >= 0 || probe->object != index || probe->state == PROBE_UNWANTED)
                continue;
            if (give_up(probe, code, "the kernel refuses its program", &ignored) < 0)
                return code;
        }
    }
    return 0;
}

int probes_load(struct probes *probes, const struct probe_config *config, struct features *features,
                unsigned cpus, struct error *error)
{
    *probes = (struct probes){.config = config, .features = features, .cpus = cpus};
    probes->ring_stride =
        sizeof(struct ring) + (config->ring_slots + RING_SLACK_SLOTS) * sizeof(struct event);
    probes->awaited_flags = flags_to_await(config);
    probes_set_logging();
    list_probes(probes);

    int status = load_object(probes, 0, error);

    if (status < 0)
        return status;
    probes->doorbell_fd = bpf_object__find_map_fd_by_name(probes->objects.items[0], "doorbell");
    probes->shared = map_memory(probes, ".bss", sizeof(*probes->shared));
    probes->rings = map_memory(probes, "rings", rings_size(probes));
    if (!probes->shared || !probes->rings)
        return error_set(error, -errno, "cannot map the buffers: %s; give a smaller --buffer",
                         strerror(errno));
    return probes_load_due(probes, error);
}

int probes_attach(struct probes *probes, struct error *error)
{
    int status = probes_load_due(probes, error);

    vec_for_each (probe, &probes->list) {
        if (status < 0 || probe->state != PROBE_LOADED || !hook_exists(probes, probe))
            continue;
        probe->link = bpf_program__attach(probe->program);
        if (probe->link)
            probe->state = PROBE_ATTACHED;
        else
            status = give_up(probe, -errno, "the kernel refuses to attach to it", error);
    }
    return status;
}

uint32_t probes_loaded_objects(const struct probes *probes)
{
    uint32_t loaded = 0;

    for (size_t index = 0; index < probes->objects.count; index++)
        loaded |= (uint32_t)(probes->objects.items[index] != NULL) << index;
    return loaded;
}

void probes_detach(struct probes *probes)
{
    for (size_t i = probes->list.count; i-- > 0;) {
        bpf_link__destroy(probes->list.items[i].link);
        probes->list.items[i].link = NULL;
    }
}

void probes_close(struct probes *probes)
{
    probes_detach(probes);
    if (probes->shared)
        munmap(probes->shared, sizeof(*probes->shared));
    if (probes->rings)
        munmap(probes->rings, rings_size(probes));
    for (size_t index = 0; index < probes->objects.count; index++)
        close_object(probes, index);
    vec_free(&probes->objects);
    vec_free(&probes->list);
}

void probes_iterate(const struct probes *probes, const char *program)
{
    vec_for_each (probe, &probes->list) {
        if (!probe->link || strcmp(probe->spec->program, program) != 0)
            continue;

        int fd = bpf_iter_create(bpf_link__fd(probe->link));
        char nothing;

        if (fd < 0)
            return;
        /* The program prints nothing; the kernel breaks off a long silent walk. */
        while (read(fd, &nothing, 1) < 0 && (errno == EAGAIN || errno == EINTR))
            ;
        close(fd);
    }
}

uint64_t program_skips(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);

    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
    return info.recursion_misses;
}

uint64_t probe_skips(const struct probe *probe)
{
    uint64_t skips = probe->state == PROBE_ATTACHED ? program_skips(probe->program) : 0;

    return MAX(skips, probe->skips_reported);
}

const char *probes_name_symbol(void *context, uint64_t address)
{
    const struct probes *probes = context;
    const struct bpf_program *program =
        bpf_object__find_program_by_name(probes->objects.items[0], "name_symbol");
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
    char *name = probes->shared->symbol;

    if (bpf_prog_test_run_opts(bpf_program__fd(program), &run) < 0)
        return NULL;
    /* A dot starts the compiler's suffix and a space the module. Without a name it is a number. */
    name[strcspn(name, ". ")] = '\0';
    return name[0] && name[0] != '0' ? name : NULL;
}
