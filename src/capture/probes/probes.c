#include "capture/probes/probes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/memory.h"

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

bool probe_is_of_type(const struct probe *probe, const char *prefix)
{
    return strncmp(bpf_program__section_name(probe->program), prefix, strlen(prefix)) == 0;
}

bool probe_is_on_function(const struct probe *probe)
{
    return probe_is_of_type(probe, "fentry/") || probe_is_of_type(probe, "fexit/");
}

bool probe_has_hook(const struct probes *probes, const struct probe *probe)
{
    if (probe->spec->on_demand || probe_is_of_type(probe, "iter/"))
        return true;
    if (probe_is_on_function(probe))
        return features_has_function(probes->features, probe->spec->module, probe->hook);
    return features_has_tracepoint(probes->features, probe->spec->module, probe->hook);
}

struct probe *probes_find(const struct probes *probes, const char *program)
{
    vec_for_each (probe, &probes->list)
        if (strcmp(probe->spec->program, program) == 0)
            return probe;
    return NULL;
}

void probes_give_up(struct probes *probes, struct probe *probe, const char *problem)
{
    probe->state = PROBE_MISSING;
    snprintf(probe->problem, sizeof(probe->problem), "%s", problem);
    /* What a probe needs comes before it, so one pass follows a chain. */
    vec_for_each (other, &probes->list) {
        if (other->state == PROBE_UNWANTED || other->state == PROBE_MISSING || !other->spec->needs)
            continue;

        const struct probe *needed = probes_find(probes, other->spec->needs);

        if (needed->state == PROBE_MISSING) {
            other->state = PROBE_MISSING;
            snprintf(other->problem, sizeof(other->problem), "it needs %s: %s", probe->hook,
                     problem);
        }
    }
}

int probe_fail_without(const struct probe *probe, int code, struct error *error)
{
    return error_set(error, code, "cannot trace %s, without which no I/O can be followed: %s; %s",
                     probe->hook, probe->problem,
                     probe->verifier_log ? "`iotrail doctor --verbose` gives its reasons"
                                         : "use a kernel that has and allows it");
}

char *probe_describe_loss(const struct probe *probe)
{
    if (probe->state != PROBE_MISSING)
        return xasprintf("the kernel's verifier refuses the quicker form of the program for %s, "
                         "so tracing takes more CPU time",
                         probe->hook);
    return xasprintf("%s is %s (%s), so %s", probe->hook,
                     probe->spec->plainer ? "traced only in part" : "not traced", probe->problem,
                     probe->spec->cost);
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

/* A tracepoint runs its programs in the order in which they were attached. */
static int attach_loaded(struct probes *probes, bool first_ones, struct error *error)
{
    vec_for_each (probe, &probes->list) {
        if (probe->state != PROBE_LOADED || probe->spec->on_demand ||
            probe->spec->goes_first != first_ones || !probe_has_hook(probes, probe))
            continue;
        probe->link = bpf_program__attach(probe->program);
        if (probe->link) {
            probe->state = PROBE_ATTACHED;
            continue;
        }

        int code = -errno;
        char problem[sizeof(probe->problem)];

        /* The kernel's own ENOTSUPP has no text. */
        snprintf(problem, sizeof(problem), "the kernel refuses to attach to it: %s",
                 strerror(code == -KERNEL_ENOTSUPP ? EOPNOTSUPP : -code));
        probes_give_up(probes, probe, problem);
        if (!probe->spec->cost || probe->spec->plainer)
            return probe_fail_without(probe, code, error);
    }
    return 0;
}

int probes_attach(struct probes *probes, struct error *error)
{
    int status = attach_loaded(probes, true, error);

    return status < 0 ? status : attach_loaded(probes, false, error);
}

int probes_map_fd(const struct probes *probes, const char *name)
{
    int fd = -ENOENT;

    vec_for_each (object, &probes->objects)
        if (fd < 0 && *object)
            fd = bpf_object__find_map_fd_by_name(*object, name);
    return fd;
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
        munmap(probes->rings, probes->ring_stride * probes->cpus);
    vec_for_each (object, &probes->objects)
        bpf_object__close(*object);
    vec_for_each (probe, &probes->list)
        free(probe->verifier_log);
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
    const struct probe *probe = probes_find(probes, "name_symbol");
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
    char *name = probes->shared->symbol;

    if (probe->state != PROBE_LOADED ||
        bpf_prog_test_run_opts(bpf_program__fd(probe->program), &run) < 0)
        return NULL;
    /* A dot starts the compiler's suffix and a space the module. Without a name it is a number. */
    name[strcspn(name, ". ")] = '\0';
    return name[0] && name[0] != '0' ? name : NULL;
}
