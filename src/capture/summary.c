#include "capture/summary.h"

#include <errno.h>
#include <stdio.h>

#include <bpf/bpf.h>

#include "bpf/include/abi.h"
#include "bpf/include/summary_abi.h"
#include "capture/machine/cgroup_paths.h"
#include "capture/machine/containers.h"
#include "capture/machine/scope.h"
#include "capture/machine/sysfs.h"
#include "capture/probes/config.h"
#include "capture/probes/probes.h"
#include "capture/series_table.h"

#include "bpf/summary.skel.h"

#define CGROUP_INTERVAL_NS (5 * NS_PER_S)
#define NO_QUICK_DEVICE UINT32_MAX /* zero stands for a queue without a disk */

typedef VEC(struct summary_cgroup) cgroup_list;

struct summary {
    struct summary_options options;
    struct summary_bpf *probes;
    struct totals *per_cpu;
    size_t cpus;

    struct topology topology;
    device_numbers chosen;
    uint64_t uevents_seen;
    char *cgroup_root;
    uint64_t read_ns;

    struct series_table table;
    VEC(struct summary_device) devices;
    cgroup_list cgroups; /* by path */
};

/* The kernel counts whole disks, so a partition stands for its disk. */
static void choose_with_lowers(struct topology *topology, uint32_t number)
{
    struct block_device *device = topology_device(topology, number);

    if (!device || device->uses)
        return;
    device->uses = USE_EVIDENCE;
    choose_with_lowers(topology, device->disk);
    vec_for_each (lower, &device->lowers)
        choose_with_lowers(topology, *lower);
}

static bool is_multipath_head(const struct topology *topology, const struct block_device *device)
{
    const struct block_device *lower =
        device->lowers.count ? topology_device(topology, device->lowers.items[0]) : NULL;

    return lower && (lower->flags & DEVICE_HIDDEN);
}

/* A hidden path goes by the name of its namespace too. */
static const char *alias_of(const struct topology *topology, const struct block_device *device)
{
    if (device->flags & DEVICE_HIDDEN)
        vec_for_each (head, &topology->devices)
            vec_for_each (lower, &head->lowers)
                if (*lower == device->number && head->sectors)
                    return head->name;
    return device->alias;
}

static bool is_counted(const struct summary *summary, const struct block_device *device)
{
    return device->disk == device->number && device->sectors &&
           (device->uses || !summary->chosen.count) &&
           (summary->options.stacked || !(device->flags & DEVICE_BIO_BASED)) &&
           !is_multipath_head(&summary->topology, device);
}

static uint32_t row_quick_slot(uint64_t key)
{
    return quick_slot(row_device(key), row_op(key) == OP_WRITE);
}

static uint32_t *quick_device_for(const struct summary *summary, uint64_t key)
{
    return &summary->probes->bss->quick_devices[row_quick_slot(key)];
}

static bool may_be_quick(uint64_t key)
{
    return !row_cgroup(key) && (row_op(key) == OP_READ || row_op(key) == OP_WRITE);
}

static bool has_quick_slot(const struct summary *summary, uint64_t key)
{
    return may_be_quick(key) && *quick_device_for(summary, key) == row_device(key);
}

/* If another row has the quick slot, the probe counts this one in the slower hash table. */
static void give_quick_slot(const struct summary *summary, uint64_t key)
{
    if (may_be_quick(key) && *quick_device_for(summary, key) == NO_QUICK_DEVICE)
        *quick_device_for(summary, key) = row_device(key);
}

static void take_quick_slot_back(struct summary *summary, uint64_t key)
{
    uint32_t slot = row_quick_slot(key);

    if (!has_quick_slot(summary, key))
        return;
    *quick_device_for(summary, key) = NO_QUICK_DEVICE;
    memset(summary->per_cpu, 0, summary->cpus * sizeof(*summary->per_cpu));
    bpf_map_update_elem(bpf_map__fd(summary->probes->maps.quick_rows), &slot, summary->per_cpu,
                        BPF_ANY);
}

/* A counter that starts at zero shows its first increase, such as a disk's first error. */
static void make_rows(struct summary *summary, const struct block_device *device)
{
    static const enum block_op ops[] = {OP_READ, OP_WRITE, OP_FLUSH};

    memset(summary->per_cpu, 0, summary->cpus * sizeof(*summary->per_cpu));
    for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
        uint64_t key = row_key(device->number, ops[i], 0);

        /* In a full table, the probe counts what it cannot place. */
        if (bpf_map_update_elem(bpf_map__fd(summary->probes->maps.device_rows), &key,
                                summary->per_cpu, BPF_NOEXIST) == 0)
            give_quick_slot(summary, key);
    }
}

static void adopt_devices(struct summary *summary)
{
    vec_for_each (number, &summary->chosen)
        choose_with_lowers(&summary->topology, *number);
    vec_for_each (device, &summary->topology.devices)
        if (is_counted(summary, device))
            make_rows(summary, device);
}

static void scan_devices(struct summary *summary)
{
    summary->uevents_seen = topology_generation();
    topology_free(&summary->topology);
    topology_scan(&summary->topology);
}

typedef VEC(uint64_t) row_keys;

static void list_keys(const struct bpf_map *rows, row_keys *keys)
{
    uint64_t key;

    for (const uint64_t *last = NULL; !bpf_map_get_next_key(bpf_map__fd(rows), last, &key);
         last = &key)
        vec_push(keys, key);
}

static bool add_cpus(struct summary *summary, int rows, const void *key, struct totals *sum)
{
    if (bpf_map_lookup_elem(rows, key, summary->per_cpu) < 0)
        return false;
    for (size_t cpu = 0; cpu < summary->cpus; cpu++)
        totals_add(sum, &summary->per_cpu[cpu]);
    return true;
}

static void read_row(struct summary *summary, uint64_t key, const struct map *cgroup_paths)
{
    const struct block_device *device = topology_device(&summary->topology, row_device(key));
    int rows = bpf_map__fd(row_cgroup(key) ? summary->probes->maps.cgroup_rows
                                           : summary->probes->maps.device_rows);
    struct row_reading reading = {
        .key = key,
        .device = device && device->sectors ? device->name : NULL,
        .cgroup = row_cgroup(key) ? map_get(cgroup_paths, row_cgroup(key)) : NULL,
    };
    int quick_rows = bpf_map__fd(summary->probes->maps.quick_rows);
    uint32_t slot = row_quick_slot(key);

    give_quick_slot(summary, key);
    /* Part of a row would make its counters go down. */
    if (!add_cpus(summary, rows, &key, &reading.totals) ||
        (has_quick_slot(summary, key) && !add_cpus(summary, quick_rows, &slot, &reading.totals)))
        return;
    if (series_table_take(&summary->table, &reading, summary->read_ns) == ROW_RETIRED) {
        take_quick_slot_back(summary, key);
        bpf_map_delete_elem(rows, &key);
    }
}

/* The keys are listed first, so that what they stand for is older than the search for names. */
static void read_rows(struct summary *summary)
{
    row_keys keys = {0};
    struct map cgroup_paths = {0};

    list_keys(summary->probes->maps.device_rows, &keys);
    list_keys(summary->probes->maps.cgroup_rows, &keys);
    summary->read_ns = clock_ns(CLOCK_MONOTONIC);
    if (topology_generation() != summary->uevents_seen) {
        scan_devices(summary);
        adopt_devices(summary);
    }
    if (summary->cgroup_root)
        cgroup_list_paths(summary->cgroup_root, ROW_CGROUP_MASK, &cgroup_paths);
    vec_for_each (key, &keys)
        read_row(summary, *key, &cgroup_paths);
    series_table_expire(&summary->table, summary->read_ns);
    map_free_with_values(&cgroup_paths);
    vec_free(&keys);
}

int summary_tend(struct summary *summary, UNUSED struct error *error)
{
    bool cgroups_are_due =
        summary->cgroup_root && clock_ns(CLOCK_MONOTONIC) - summary->read_ns >= CGROUP_INTERVAL_NS;

    if (cgroups_are_due || topology_generation() != summary->uevents_seen)
        read_rows(summary);
    return 0;
}

static uint64_t read_in_flight(const char *name)
{
    char text[64];
    char *writes;

    sysfs_read(text, sizeof(text), "/sys/class/block/%s/inflight", name);

    uint64_t reads = strtoull(text, &writes, 10);

    return reads + strtoull(writes, NULL, 10);
}

static void describe_devices(struct summary *summary)
{
    summary->devices.count = 0;
    vec_for_each (device, &summary->topology.devices)
        if (is_counted(summary, device))
            vec_push(&summary->devices,
                     (struct summary_device){device->name, alias_of(&summary->topology, device),
                                             device->number, device->flags & DEVICE_BIO_BASED,
                                             read_in_flight(device->name)});
}

static int compare_cgroups(const void *a, const void *b)
{
    return strcmp(((const struct summary_cgroup *)a)->path,
                  ((const struct summary_cgroup *)b)->path);
}

static void cgroup_list_free(cgroup_list *cgroups)
{
    vec_for_each (cgroup, cgroups) {
        free(cgroup->path);
        free(cgroup->name);
    }
    vec_free(cgroups);
}

/* The runtimes' files are read once for each cgroup. */
static struct summary_cgroup name_cgroup(const cgroup_list *known, struct summary_cgroup cgroup)
{
    const struct summary_cgroup *earlier =
        known->count ? bsearch(&cgroup, known->items, known->count, sizeof(cgroup), compare_cgroups)
                     : NULL;
    struct cgroup_names names = earlier ? (struct cgroup_names){0} : containers_name(cgroup.path);
    const char *name = earlier ? earlier->name : names.best;

    cgroup = (struct summary_cgroup){xstrdup(cgroup.path), name ? xstrdup(name) : NULL};
    cgroup_names_free(&names);
    return cgroup;
}

static void describe_cgroups(struct summary *summary)
{
    cgroup_list in_series = {0};
    cgroup_list named = {0};

    vec_for_each (series, &summary->table.series)
        if ((*series)->cgroup)
            vec_push(&in_series, (struct summary_cgroup){(*series)->cgroup});
    vec_sort(&in_series, compare_cgroups);
    vec_for_each (cgroup, &in_series)
        if (cgroup == in_series.items || compare_cgroups(cgroup, cgroup - 1) != 0)
            vec_push(&named, name_cgroup(&summary->cgroups, *cgroup));
    vec_free(&in_series);
    cgroup_list_free(&summary->cgroups);
    summary->cgroups = named;
}

int summary_read(struct summary *summary, struct summary_snapshot *snapshot, struct error *error)
{
    int status = summary_tend(summary, error);
    struct bpf_program *program;

    if (status < 0)
        return status;
    read_rows(summary);
    describe_devices(summary);
    describe_cgroups(summary);
    *snapshot = (struct summary_snapshot){
        .by_cgroup = summary->options.by_cgroup,
        .device_time = summary->options.device_time,
        .series = summary->table.series.items,
        .series_count = summary->table.series.count,
        .max_series = summary->options.max_series,
        .devices = summary->devices.items,
        .device_count = summary->devices.count,
        .cgroups = summary->cgroups.items,
        .cgroup_count = summary->cgroups.count,
    };
    memcpy(snapshot->losses, summary->probes->bss->losses, sizeof(snapshot->losses));
    bpf_object__for_each_program(program, summary->probes->obj)
    {
        snapshot->losses[SUMMARY_SKIPPED] += program_skips(program);
    }
    return 0;
}

static int configure(struct summary *summary, struct error *error)
{
    const struct summary_options *options = &summary->options;
    struct summary_bpf *probes = summary->probes;
    struct summary_config *config = &probes->rodata->summary_config;
    struct probe_config *kernel = &probes->rodata_config->config;
    struct features *features;
    int status = features_open(&features, error);

    if (status < 0)
        return status;
    config_describe_kernel(kernel, features);
    status = features_check_age(features, error);
    features_close(features);
    if (status < 0)
        return status;
    *config = (struct summary_config){
        .quick_flags = kernel->flush_sequence_flag | kernel->stamped_flag,
        .quick = !options->by_cgroup && !options->device_time,
        .by_cgroup = options->by_cgroup,
        .device_time = options->device_time,
        .devices_chosen = summary->chosen.count,
    };
    for (unsigned steps = 1; steps < QUICK_STEPS; steps++)
        config->quick_offsets[steps] = (uint8_t)((32 - __builtin_clz(steps)) * sizeof(uint64_t));
    for (size_t slot = 0; slot < QUICK_SLOTS; slot++)
        probes->bss->quick_devices[slot] = NO_QUICK_DEVICE;
    bpf_map__set_max_entries(probes->maps.device_rows, (uint32_t)options->max_series);
    if (options->by_cgroup)
        bpf_map__set_max_entries(probes->maps.cgroup_rows, (uint32_t)options->max_series);
    bpf_program__set_autoload(probes->progs.follow_request, options->device_time);
    bpf_program__set_autoload(probes->progs.follow_bio, options->stacked);
    bpf_program__set_autoload(probes->progs.count_bio, options->stacked);
    return 0;
}

static int attach(struct summary *summary, struct error *error)
{
    int status = summary_bpf__load(summary->probes);

    if (status == -ENOMEM || status == -E2BIG)
        return error_set(error, status,
                         "the kernel cannot make the tables: %s; give a smaller --max-series",
                         strerror(-status));
    if (status < 0)
        return probes_refused(status, error);
    adopt_devices(summary);
    status = summary_bpf__attach(summary->probes);
    return status < 0 ? probes_refused(status, error) : 0;
}

static int choose_devices(struct summary *summary, struct error *error)
{
    const struct summary_options *options = &summary->options;
    size_t counted = 0;
    int status = 0;

    scan_devices(summary);
    for (size_t i = 0; status == 0 && i < options->device_count; i++)
        status = scope_resolve(&summary->topology, options->devices[i], &summary->chosen, error);
    if (status < 0 || !summary->chosen.count)
        return status;
    vec_for_each (number, &summary->chosen)
        choose_with_lowers(&summary->topology, *number);
    vec_for_each (device, &summary->topology.devices)
        counted += is_counted(summary, device);
    if (!counted)
        return error_set(error, -ENODEV,
                         "%s is empty or has no requests to count; for zram, brd and the like, add "
                         "--stacked",
                         options->devices[0]);
    /* Without its rows, the probe would take a device for one that was not chosen. */
    if (counted * 3 > options->max_series)
        return error_set(error, -E2BIG, "the chosen devices need a --max-series of at least %zu",
                         counted * 3);
    return 0;
}

static int start(struct summary *summary, struct error *error)
{
    int cpus = probes_count_cpus(error);
    int status = cpus < 0 ? cpus : choose_devices(summary, error);

    if (status == 0 && summary->options.by_cgroup)
        status = cgroup_find_root(&summary->topology, &summary->cgroup_root, error);
    if (status < 0 || (status = features_check_privileges(error)) < 0)
        return status;
    probes_set_logging();
    summary->cpus = (size_t)cpus;
    summary->per_cpu = xcalloc(summary->cpus, sizeof(*summary->per_cpu));
    summary->probes = must_allocate(summary_bpf__open());
    status = configure(summary, error);
    return status < 0 ? status : attach(summary, error);
}

int summary_open(const struct summary_options *options, struct summary **result,
                 struct error *error)
{
    struct summary *summary = xcalloc(1, sizeof(*summary));

    summary->options = *options;
    summary->table.max_cgroup_series = options->max_series;

    int status = start(summary, error);

    if (status < 0)
        summary_close(summary);
    else
        *result = summary;
    return status;
}

void summary_close(struct summary *summary)
{
    if (!summary)
        return;
    summary_bpf__destroy(summary->probes);
    series_table_free(&summary->table);
    topology_free(&summary->topology);
    vec_free(&summary->chosen);
    vec_free(&summary->devices);
    cgroup_list_free(&summary->cgroups);
    free(summary->cgroup_root);
    free(summary->per_cpu);
    free(summary);
}
