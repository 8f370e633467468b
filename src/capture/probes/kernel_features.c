#include "capture/probes/kernel_features.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/btf.h>

#include "base/map.h"
#include "base/vec.h"
#include "capture/machine/sysfs.h"

struct types {
    const char *module;
    struct btf *btf;  /* NULL while the module is absent */
    struct map index; /* libbpf searches by name linearly, a millisecond each time */
};

struct features {
    struct types kernel;
    VEC(struct types) modules;
};

static uint64_t type_key(const char *name, unsigned kind)
{
    uint64_t key = kind;

    while (*name)
        key = (key ^ (uint8_t)*name++) * 0x100000001b3ULL;
    return key;
}

static void index_types(struct types *types)
{
    const struct btf *base = btf__base_btf(types->btf);

    for (uint32_t id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(types->btf); id++) {
        const struct btf_type *type = btf__type_by_id(types->btf, id);

        if (!type->name_off || !(btf_is_struct(type) || btf_is_typedef(type)))
            continue;

        uint64_t key = type_key(btf__name_by_offset(types->btf, type->name_off), btf_kind(type));

        map_put(&types->index, key, (void *)type);
    }
}

static void types_free(struct types *types)
{
    btf__free(types->btf);
    types->btf = NULL;
    map_free(&types->index);
}

int features_open(struct features **features, struct error *error)
{
    struct btf *btf = btf__parse_raw(BTF_FOLDER "vmlinux");

    if (!btf && errno == ENOENT)
        return error_set(error, -ENOENT,
                         "this kernel has no BTF (" BTF_FOLDER "vmlinux is missing); mount sysfs, "
                         "or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
    if (!btf)
        return error_set(error, -errno,
                         "cannot read the kernel's BTF at " BTF_FOLDER "vmlinux: %s; if the kernel "
                         "is newer than libbpf, update libbpf",
                         strerror(errno));
    *features = xcalloc(1, sizeof(**features));
    (*features)->kernel.btf = btf;
    index_types(&(*features)->kernel);
    return 0;
}

void features_refresh(struct features *features)
{
    vec_for_each (types, &features->modules)
        types_free(types);
    vec_free(&features->modules);
}

void features_close(struct features *features)
{
    if (!features)
        return;
    features_refresh(features);
    types_free(&features->kernel);
    free(features);
}

/* Those of the kernel proper if the module is absent. */
static const struct types *module_types(struct features *features, const char *module)
{
    struct types loaded = {.module = module};
    char path[128];

    if (!module)
        return &features->kernel;
    vec_for_each (types, &features->modules)
        if (strcmp(types->module, module) == 0)
            return types->btf ? types : &features->kernel;
    snprintf(path, sizeof(path), BTF_FOLDER "%s", module);
    if (sysfs_exists("%s", path))
        loaded.btf = btf__parse_raw_split(path, features->kernel.btf);
    if (loaded.btf)
        index_types(&loaded);
    vec_push(&features->modules, loaded);
    return loaded.btf ? &features->modules.items[features->modules.count - 1] : &features->kernel;
}

static const struct btf_type *find_type(const struct features *features, const struct types *types,
                                        const char *name, unsigned kind)
{
    uint64_t key = type_key(name, kind);
    const struct btf_type *type = map_get(&types->index, key);

    return type ? type : map_get(&features->kernel.index, key);
}

bool features_has_module(struct features *features, const char *module)
{
    return module_types(features, module) != &features->kernel;
}

bool features_has_typedef(struct features *features, const char *name)
{
    return find_type(features, &features->kernel, name, BTF_KIND_TYPEDEF) != NULL;
}

bool features_has_function(struct features *features, const char *module, const char *name)
{
    return btf__find_by_name_kind(module_types(features, module)->btf, name, BTF_KIND_FUNC) > 0;
}

static const struct btf_type *find_tracepoint(struct features *features, const char *module,
                                              const char *name)
{
    char type_name[128];

    snprintf(type_name, sizeof(type_name), "btf_trace_%s", name);
    return find_type(features, module_types(features, module), type_name, BTF_KIND_TYPEDEF);
}

bool features_has_tracepoint(struct features *features, const char *module, const char *name)
{
    return find_tracepoint(features, module, name) != NULL;
}

int features_tracepoint_argument_size(struct features *features, const char *name, unsigned index)
{
    const struct btf *btf = features->kernel.btf;
    const struct btf_type *type = find_tracepoint(features, NULL, name);

    if (!type)
        return -1;
    type = btf__type_by_id(btf, btf__type_by_id(btf, type->type)->type);
    /* The prototype starts with the tracer's own pointer. */
    if (index + 1 >= btf_vlen(type))
        return -1;
    return (int)btf__resolve_size(btf, btf_params(type)[index + 1].type);
}

/* Anonymous unions and structs are searched too, through a stack instead of recursion. */
static int member_offset(const struct btf *btf, const struct btf_type *outer, const char *field)
{
    struct {
        const struct btf_type *type;
        uint32_t bits;
    } pending[32] = {{outer, 0}};

    for (size_t count = 1; count;) {
        const struct btf_type *type = pending[--count].type;
        uint32_t base = pending[count].bits;

        for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
            const struct btf_member *member = &btf_members(type)[i];
            uint32_t bits = base + btf_member_bit_offset(type, i);

            if (strcmp(btf__name_by_offset(btf, member->name_off), field) == 0)
                return (int)(bits / 8);
            if (!member->name_off && count < ARRAY_SIZE(pending)) {
                pending[count].type = btf__type_by_id(btf, member->type);
                pending[count++].bits = bits;
            }
        }
    }
    return -1;
}

int features_offset(struct features *features, const char *module, const char *type,
                    const char *field)
{
    const struct types *types = module_types(features, module);
    const struct btf_type *found = find_type(features, types, type, BTF_KIND_STRUCT);

    if (!found)
        return -1;
    return field ? member_offset(types->btf, found, field) : (int)found->size;
}

void features_enumerators(struct features *features,
                          void (*visit)(void *context, const char *name, int32_t value),
                          void *context)
{
    const struct btf *btf = features->kernel.btf;

    for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);

        for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
            visit(context, btf__name_by_offset(btf, btf_enum(type)[i].name_off),
                  btf_enum(type)[i].val);
    }
}

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};

    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int features_check_age(struct features *features, struct error *error)
{
    /* The newest helper that every probe needs. Each helper has such a type. */
    if (features_has_typedef(features, "btf_bpf_task_pt_regs"))
        return 0;
    return error_set(error, -ENOSYS,
                     "this kernel is too old to trace: the oldest known to work is Linux 6.1, and "
                     "none before 5.15 can; trace files can still be read here");
}

bool features_may_use_module_types(void)
{
    return has_capability(CAP_SYS_ADMIN);
}

int features_check_privileges(struct error *error)
{
    bool has_bpf = has_capability(CAP_BPF);
    bool has_perfmon = has_capability(CAP_PERFMON);

    if (has_capability(CAP_SYS_ADMIN) || (has_bpf && has_perfmon))
        return 0;
    return error_set(error, -EPERM,
                     "tracing needs root, or CAP_BPF and CAP_PERFMON, and this process lacks %s; "
                     "run it with sudo (reading a trace file needs no privileges)",
                     has_bpf       ? "CAP_PERFMON"
                     : has_perfmon ? "CAP_BPF"
                                   : "both");
}
