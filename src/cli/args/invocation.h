/* The part of a command line that commands share: source, selection and format. */
#pragma once

#include <stdint.h>

#include "cli/args/moment.h"
#include "event/task_options.h"
#include "output/format/table.h"

enum takes {
    TAKES_LIVE = 1 << 0, /* devices, -w, -- COMMAND and the selection options */
    TAKES_FILE = 1 << 1, /* a trace, --op, --path, --from and --to */
    TAKES_JSON = 1 << 2,
    TAKES_CSV = 1 << 3,
    TAKES_DEVICES = 1 << 4, /* of what TAKES_LIVE gives, only devices and -w */
    TAKES_TEXT = 1 << 5,    /* one word */
    TAKES_SOURCE = TAKES_LIVE | TAKES_FILE,
    TAKES_LIST = TAKES_SOURCE | TAKES_JSON | TAKES_CSV,
};

typedef VEC(int) pid_list;

/* The words are borrowed from the command line. Zero means that an option was not given. */
struct invocation {
    word_list files; /* none when tracing live */
    char **command;  /* what follows "--" */
    const char *text;
    const char *user;
    uint64_t duration_ns;
    uint64_t ring_bytes;
    bool stacks;
    uint64_t stacks_over_ns;

    word_list devices;
    pid_list pids;
    word_list comms;
    word_list cgroups;
    word_list containers;
    uint32_t layers;
    uint32_t actions;
    uint64_t call_types;
    word_list paths;
    word_list selection; /* the options that set those above: a name, then its value */
    struct moment from;
    struct moment to;

    bool json;
    bool csv;
    bool strict;
    bool help;
};

static inline struct task_options invocation_tasks(const struct invocation *invocation)
{
    return (struct task_options){
        .pids = invocation->pids.items,
        .pid_count = invocation->pids.count,
        .comms = invocation->comms.items,
        .comm_count = invocation->comms.count,
        .cgroups = invocation->cgroups.items,
        .cgroup_count = invocation->cgroups.count,
        .containers = invocation->containers.items,
        .container_count = invocation->containers.count,
    };
}

static inline enum table_format invocation_format(const struct invocation *invocation)
{
    return invocation->json ? FORMAT_JSON : invocation->csv ? FORMAT_CSV : FORMAT_TEXT;
}
