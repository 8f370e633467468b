#include "event/vocabulary.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "event/driver.h"
#include "event/system.h"

#define NAMES(name, ...)                                     \
    static const char *const name##_items[] = {__VA_ARGS__}; \
    const struct names name = {name##_items, ARRAY_SIZE(name##_items)}

#define CALL_NAME(id, name, direction) name,
#define CALL_DIRECTION(id, name, direction) CALL_##direction,

NAMES(layer_names, "trace", "block", "calls", "fs", "scsi", "nvme", "md", "sched", "syscalls",
      "irq", "ipc", "mm", "proc");
NAMES(block_op_names, "other", "read", "write", "flush", "discard", "passthrough", "secure_erase",
      "write_zeroes", "write_same", "zone_open", "zone_close", "zone_finish", "zone_append",
      "zone_reset", "zone_reset_all");
NAMES(block_flag_names, "sync", "meta", "prio", "nomerge", "idle", "integrity", "fua", "preflush",
      "readahead", "background", "nowait", "more", "direct", "approximate", "empty", "data_out");
NAMES(io_priority_names, "unset", "realtime", "best_effort", "idle");
NAMES(io_content_names, "unknown", "data", "journal", "metadata", "readahead", "swap");
NAMES(call_type_names, CALL_TYPES(CALL_NAME));
NAMES(call_api_names, "syscall", "fault", "io_uring", "aio");
NAMES(call_flag_names, "has_offset", "has_bytes", "direct", "durable", "began_before",
      "ended_earlier", "no_result", "waits_unseen", "switches_counted", "only_evidence");
NAMES(wait_flag_names, "io", "uninterruptible", "preempted", "by_interrupt", "unfinished",
      "end_unseen", "cpu_throttled", "memstall");
NAMES(wait_hint_names, "none", "lock", "freeze", "writeback", "file_lock", "rename");
NAMES(stack_cause_names, "call", "io", "unlock");
NAMES(task_flag_names, "kernel", "selected", "recorder");
NAMES(file_flag_names, "deleted", "path_cut", "path_relative", "block_device");
NAMES(device_flag_names, "bio_based", "write_cache", "fua", "rotational", "chosen", "md", "dm",
      "scsi", "nvme", "hidden");
NAMES(setting_scope_names, "machine", "device", "filesystem", "cgroup");
NAMES(container_runtime_names, "unknown", "docker", "podman", "kubernetes", "containerd");
NAMES(scsi_state_names, "unknown", "created", "running", "cancel", "deleted", "quiesce", "offline",
      "transport-offline", "blocked", "created-blocked");
NAMES(data_direction_names, "unknown", "both", "write", "read", "none");
NAMES(command_flag_names, "passthrough", "has_sense", "has_bytes", "has_dwords", "no_address");
NAMES(scsi_refusal_names, "host_busy", "device_busy", "target_busy");
NAMES(baseline_figure_names, "ios", "flushes", "read_bytes", "write_bytes", "discard_bytes",
      "busy_ns", "lone_read_ns", "lone_write_ns", "usual_flush_ns", "usual_flush_bytes",
      "light_flush_ns");
NAMES(loss_reason_names, "ring_full", "probe_skipped", "table_full", "late", "damage");

NAMES(run_state_names, "runnable", "asleep", "uninterruptible", "idle", "stopped", "dead",
      "on_cpu");
NAMES(sched_flag_names, "io_wait", "by_interrupt", "new_thread");
NAMES(irq_source_names, "device", "local_timer", "reschedule", "call_function",
      "call_function_single", "irq_work");
NAMES(softirq_names, "hi", "timer", "net_tx", "net_rx", "block", "irq_poll", "tasklet", "sched",
      "hrtimer", "rcu");
NAMES(timer_type_names, "wheel", "high_resolution");
NAMES(proc_flag_names, "thread");
NAMES(signal_outcome_names, "queued", "ignored", "already_pending", "overflow", "info_lost");
NAMES(ipc_channel_names, "several", "pipe", "unix_socket", "socket", "futex", "message_queue",
      "semaphore", "shared_memory");
NAMES(ipc_flag_names, "sends", "local");
NAMES(fault_flag_names, "present", "write", "user", "fetch");
NAMES(reclaim_type_names, "direct", "cgroup", "kswapd");
NAMES(mark_flag_names, "for_parent");

static const char *const syscall_items[] = {
    "unknown",
#define SYSCALL(name, ...) #name,
#include "event/syscalls.def"
};
const struct names syscall_names = {syscall_items, ARRAY_SIZE(syscall_items)};

const char *name_of(const struct names *names, uint64_t value)
{
    return value < names->count ? names->items[value] : "unknown";
}

enum call_direction call_direction(unsigned call_type)
{
    static const enum call_direction directions[] = {CALL_TYPES(CALL_DIRECTION)};

    return call_type < CALL_TYPE_COUNT ? directions[call_type] : CALL_MOVES_NOTHING;
}

static bool word_is(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && memcmp(word, name, length) == 0;
}

static uint32_t layers_named(const char *word, size_t length)
{
    if (word_is(word, length, "all"))
        return LAYERS_ALL;
    if (word_is(word, length, "storage"))
        return LAYERS_STORAGE;
    for (unsigned layer = LAYER_BLOCK; layer < LAYER_COUNT; layer++)
        if (word_is(word, length, layer_names.items[layer]))
            return LAYER_BIT(layer);
    return 0;
}

int parse_layers(const char *list, uint32_t *layers, struct error *error)
{
    *layers = LAYER_BIT(LAYER_TRACE);
    do {
        size_t length = strcspn(list, ",");
        uint32_t named = layers_named(list, length);

        if (!named)
            return error_set(error, -EINVAL,
                             "'%.*s' is not a layer; choose from storage (block, calls, fs, scsi, "
                             "nvme, md), sched, syscalls, irq, ipc, mm, proc and all",
                             (int)length, list);
        *layers |= named;
        list += length;
    } while (*list++);
    return 0;
}

int parse_actions(const char *letters, uint32_t *actions, struct error *error)
{
    bool valid = true;

    *actions = 0;
    if (strcmp(letters, "all") == 0) {
        *actions = ACTIONS_ALL;
        return 0;
    }
    for (const char *next = letters; *next && valid; next++) {
        int letter = toupper((unsigned char)*next);

        if (letter == ',')
            continue;
        if (letter == 'T')
            letter = 'U';
        valid = letter >= 'A' && letter <= 'Z' && (ACTIONS_ALL & ACTION_BIT(letter));
        if (valid)
            *actions |= ACTION_BIT(letter);
    }
    if (valid && *actions)
        return 0;
    return error_set(error, -EINVAL,
                     "'%s' is not a set of actions; give 'all', or letters from Q (queue), "
                     "G (get request), M and F (merges), P (plug), U (unplug), I (insert), "
                     "X (split), A (remap), D (issue), R (requeue) and C (complete)",
                     letters);
}
