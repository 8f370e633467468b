#include "capture/probes/config.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/drain/probe_clock.h"
#include "capture/probes/cgroup_choice.h"
#include "capture/probes/syscalls.h"

static const struct {
    const char *name;
    enum block_op op;
} kernel_ops[] = {
    {"READ", OP_READ},
    {"WRITE", OP_WRITE},
    {"FLUSH", OP_FLUSH},
    {"DISCARD", OP_DISCARD},
    {"DRV_IN", OP_PASSTHROUGH},
    {"DRV_OUT", OP_PASSTHROUGH},
    {"SECURE_ERASE", OP_SECURE_ERASE},
    {"WRITE_ZEROES", OP_WRITE_ZEROES},
    {"WRITE_SAME", OP_WRITE_SAME},
    {"ZONE_OPEN", OP_ZONE_OPEN},
    {"ZONE_CLOSE", OP_ZONE_CLOSE},
    {"ZONE_FINISH", OP_ZONE_FINISH},
    {"ZONE_APPEND", OP_ZONE_APPEND},
    {"ZONE_RESET", OP_ZONE_RESET},
    {"ZONE_RESET_ALL", OP_ZONE_RESET_ALL},
};

/* blk_status_t is a set of macros, so BTF does not have it. */
static const uint8_t status_errnos[] = {
    0,       EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK, EREMOTEIO, EBADE,
    ENODATA, EILSEQ,     ENOMEM,    EIO,    EREMCHG, EAGAIN,    EBUSY,
};

/* The later ones moved down by one in 6.10, when zone write plugging made the first needless. */
enum {
    STATUS_ZONE_RESOURCE = 14,
    STATUS_INVALID = 19,
};

static const uint8_t later_status_errnos[] = {ETOOMANYREFS, EOVERFLOW, ENODEV, ETIME};

static void describe_later_statuses(struct probe_config *config, bool has_zone_resource)
{
    memset(config->errnos + STATUS_ZONE_RESOURCE, EIO,
           sizeof(config->errnos) - STATUS_ZONE_RESOURCE);
    memcpy(config->errnos + STATUS_ZONE_RESOURCE + has_zone_resource, later_status_errnos,
           sizeof(later_status_errnos));
    config->errnos[STATUS_INVALID] = EINVAL;
}

static void take_enumerator(void *context, const char *name, int32_t value)
{
    static const char op_prefix[] = "REQ_OP_";
    struct probe_config *config = context;

    if (!strchr("BR_", name[0]) || value < 0 || value >= (int)sizeof(config->ops))
        return;
    if (strcmp(name, "__REQ_SWAP") == 0 && value < 32)
        config->swap_flag = 1U << value;
    if (strcmp(name, "BIO_TRACE_COMPLETION") == 0 && value < 16)
        config->unfinished_flag = 1U << value;
    if (strcmp(name, "__RQF_FLUSH_SEQ") == 0 && value < 32)
        config->flush_sequence_flag = 1U << value;
    if (strcmp(name, "__RQF_IO_STAT") == 0 && value < 32)
        config->stamped_flag = 1U << value;
    if (strcmp(name, "BIO_ZONE_WRITE_PLUGGING") == 0)
        describe_later_statuses(config, false);
    if (strncmp(name, op_prefix, strlen(op_prefix)) != 0)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(kernel_ops); i++)
        if (strcmp(name + strlen(op_prefix), kernel_ops[i].name) == 0)
            config->ops[value] = (uint8_t)kernel_ops[i].op;
}

void config_describe_kernel(struct probe_config *config, struct features *features)
{
    struct stat namespace;
    struct timespec tick;

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    config->tick_ns = (uint32_t)tick.tv_nsec;
    config->page_bytes = (uint32_t)sysconf(_SC_PAGESIZE);
    config->direct_reads = features_has_function(features, NULL, "bpf_rdonly_cast");
    config->preemptible = features_has_typedef(features, "class_srcu_fast_notrace_t");
    /* That came with the bouncing of direct I/O. */
    config->iomap_counts_late = features_has_function(features, NULL, "bio_iov_iter_bounce");
    config->status_is_errno =
        features_tracepoint_argument_size(features, "block_rq_complete", 1) == sizeof(int);
    config->flush_sequence_flag = 1U << 4; /* where it is a macro */
    memcpy(config->errnos, status_errnos, sizeof(status_errnos));
    describe_later_statuses(config, true);
    features_enumerators(features, take_enumerator, config);
    /* This switch came in 6.13, with the change that stamps only the requests that are counted. */
    if (!features_has_function(features, NULL, "queue_iostats_passthrough_show"))
        config->stamped_flag = 0;
    config->pid_namespace = stat("/proc/self/ns/pid", &namespace) == 0 ? (uint32_t) namespace.st_ino
                                                                       : INITIAL_PID_NAMESPACE;
    syscalls_describe(config->syscalls);
}

static int choose_tasks(struct probe_config *config, const struct task_options *options,
                        const struct topology *topology, struct error *error)
{
    if (MAX(options->pid_count, MAX(options->comm_count, options->cgroup_count)) > MAX_CHOSEN)
        return error_set(error, -E2BIG,
                         "at most %d each of pids, command names and cgroups can be traced live; "
                         "select their parent or their cgroup instead",
                         MAX_CHOSEN);
    config->pid_count = (uint32_t)options->pid_count;
    config->comm_count = (uint32_t)options->comm_count;
    for (size_t i = 0; i < options->pid_count; i++) {
        if (kill(options->pids[i], 0) < 0 && errno == ESRCH)
            return error_set(error, -ESRCH,
                             "there is no process %d; check the pid, or select by name with --comm",
                             options->pids[i]);
        config->pids[i] = (uint32_t)options->pids[i];
    }
    for (size_t i = 0; i < options->comm_count; i++)
        memcpy(config->comms[i], options->comms[i], strnlen(options->comms[i], COMM_SIZE - 1));
    return cgroup_choice_resolve(config, options, topology, error);
}

static void add_prefix(struct probe_config *config, const char *folder)
{
    if (config->prefix_count == MAX_PREFIXES)
        return;

    struct path_prefix *prefix = &config->prefixes[config->prefix_count++];
    char *text = (char *)prefix->text;

    snprintf(text, sizeof(prefix->text), "%s/", strcmp(folder, "/") == 0 ? "" : folder);
    memset(prefix->mask, 0xff, strlen(text));
}

static void choose_prefixes(struct probe_config *config, const struct topology *topology)
{
    static const char *const not_storage[MAX_PREFIXES] = {"/proc", "/sys", "/dev", "/run"};

    for (size_t i = 0; !config->devices_chosen && i < ARRAY_SIZE(not_storage); i++)
        add_prefix(config, not_storage[i]);
    vec_for_each (mount, &topology->mounts)
        if (config->devices_chosen && (mount->uses & USE_CALLS))
            add_prefix(config, mount->path);
}

int config_build(struct probe_config *config, const struct capture_options *options,
                 struct features *features, const struct topology *topology, uint32_t ring_slots,
                 struct error *error)
{
    *config = (struct probe_config){
        .ring_slots = ring_slots,
        .ring_mask = ring_slots - 1,
        .layers = options->layers,
        .actions = options->actions,
        .stacks_over_ns = options->stacks_over_ns,
        .folds = options->may_fold && probe_clock_is_fine(),
        .devices_chosen = options->device_count > 0,
        .tasks_chosen = options->command || task_options_given(&options->tasks),
        .recorder_pid = (uint32_t)getpid(),
        .command_pid = (uint32_t)options->command,
    };
    config_describe_kernel(config, features);
    choose_prefixes(config, topology);
    return choose_tasks(config, &options->tasks, topology, error);
}
