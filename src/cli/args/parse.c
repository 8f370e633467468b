#include "cli/args/parse.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/units.h"
#include "capture/capture.h"
#include "capture/machine/diskless.h"
#include "select/call_choice.h"

#define AT(member) offsetof(struct invocation, member)

static int option_pids(const char *text, void *target, struct error *error)
{
    for (const char *next = text;; next++) {
        size_t digits = strspn(next, "0123456789");
        unsigned long pid = digits ? strtoul(next, NULL, 10) : 0;

        next += digits;
        if (!pid || pid > INT_MAX || (*next && *next != ','))
            return error_set(error, -EINVAL,
                             "'%s' is not a process id; to select by name, use --comm", text);
        vec_push((pid_list *)target, (int)pid);
        if (!*next)
            return 0;
    }
}

static int option_layers(const char *text, void *target, struct error *error)
{
    uint32_t layers;
    int status = parse_layers(text, &layers, error);

    *(uint32_t *)target |= layers;
    return status;
}

static int option_actions(const char *text, void *target, struct error *error)
{
    uint32_t actions;
    int status = parse_actions(text, &actions, error);

    *(uint32_t *)target |= actions;
    return status;
}

/* Zero would mean that the option was not given. */
static int option_stack_threshold(const char *text, void *target, struct error *error)
{
    uint64_t *ns = target;
    int status = option_duration(text, ns, error);

    *ns = MAX(*ns, 1);
    return status;
}

static int option_ring_size(const char *text, void *target, struct error *error)
{
    uint64_t *bytes = target;
    int status = parse_size(text, bytes, error);

    if (!status && (*bytes < MIN_RING_BYTES || *bytes > MAX_RING_BYTES))
        return error_set(error, -EINVAL, "give a size from %s to %s, such as 32M",
                         format_size(MIN_RING_BYTES).text, format_size(MAX_RING_BYTES).text);
    return status;
}

static int option_calls(const char *text, void *target, struct error *error)
{
    return parse_call_types(text, target, error);
}

static int option_paths(const char *text, void *target, struct error *error)
{
    while (strncmp(text, "./", 2) == 0)
        text += 2;
    if (!*text)
        return error_set(error, -EINVAL, "give a file, a folder or a pattern, such as '*.log'");
    return option_words(text, target, error);
}

static const struct option_spec device_options[] = {
    {"device", 'd', "DEV", option_words, AT(devices),
     "a device, by path, name, major:minor or mount point, and those beneath it"},
    {0},
};

static const struct option_spec selection_options[] = {
    {"pid", 'p', "PID", option_pids, AT(pids), "a process and its children"},
    {"comm", 0, "NAME", option_words, AT(comms), "the processes of this name, and their children"},
    {"cgroup", 0, "PATH", option_words, AT(cgroups), "the processes in or below this cgroup"},
    {"container", 0, "NAME", option_words, AT(containers),
     "the processes of this container, Kubernetes pod or systemd unit"},
    {"layers", 'e', "LIST", option_layers, AT(layers),
     "storage (the default when tracing), all, or some of block, calls, fs, scsi, nvme, md, "
     "sched, syscalls, irq, ipc, mm and proc",
     "storage all block calls fs scsi nvme md sched syscalls irq ipc mm proc"},
    {"actions", 0, "LETTERS", option_actions, AT(actions),
     "block events by blktrace's letters, or all; tracing leaves out P and U by default"},
    {0},
};

static const struct option_spec call_options[] = {
    {"op", 0, "CALL", option_calls, AT(call_types),
     "calls of this kind, such as fsync; or reads, writes or syncs",
     "reads writes syncs read pread write pwrite fsync fdatasync open close rename unlink fault"},
    {"path", 0, "GLOB", option_paths, AT(paths),
     "calls and I/O on the files that match, or that are in a folder that does"},
    {0},
};

static const struct option_spec window_options[] = {
    {"from", 0, "TIME", option_moment, AT(from),
     "only what began then or later: an offset such as 2.5s, a time of day, or a mark's name"},
    {"to", 0, "TIME", option_moment, AT(to), "only what began before then"},
    {0},
};

static const struct option_spec duration_options[] = {
    {"duration", 'w', "SECONDS", option_seconds, AT(duration_ns), "stop after this long"},
    {0},
};

static const struct option_spec live_options[] = {
    {"buffer", 0, "SIZE", option_ring_size, AT(ring_bytes),
     "the size of each CPU's event buffer; raise it if events are lost"},
    {"stacks", 0, NULL, option_flag, AT(stacks),
     "also take the user stack of each slow call, and of its culprit"},
    {"stacks-over", 0, "TIME", option_stack_threshold, AT(stacks_over_ns),
     "likewise, and say how slow that is (default 1ms)"},
    {"user", 0, "USER", option_text, AT(user), "run COMMAND as this user"},
    {0},
};

static const struct option_spec json_options[] = {
    {"json", 0, NULL, option_flag, AT(json), "print JSON, an object to a line"},
    {0},
};

static const struct option_spec csv_options[] = {
    {"csv", 0, NULL, option_flag, AT(csv), "print CSV"},
    {0},
};

static const struct option_spec strict_options[] = {
    {"strict", 0, NULL, option_flag, AT(strict), "exit with 3 if the trace is lossy or damaged"},
    {0},
};

static const struct option_spec help_options[] = {
    {"help", 'h', NULL, option_flag, AT(help), "show this help"},
    {0},
};

size_t invocation_groups(const struct command *command, struct invocation *invocation,
                         void *settings, struct option_group *groups)
{
    static const struct {
        unsigned taken_with; /* zero for always */
        const char *title;
        const struct option_spec *options;
        bool selects;
    } shared[MAX_OPTION_GROUPS - 1] = {
        {TAKES_JSON, "Options", json_options},
        {TAKES_CSV, "Options", csv_options},
        {TAKES_SOURCE, "Options", strict_options},
        {0, "Options", help_options},
        {TAKES_SOURCE | TAKES_DEVICES, "Selection", device_options, true},
        {TAKES_SOURCE, "Selection", selection_options, true},
        {TAKES_FILE, "Selection", call_options, true},
        {TAKES_FILE, "Selection", window_options},
        {TAKES_LIVE | TAKES_DEVICES, "Live tracing", duration_options},
        {TAKES_LIVE, "Live tracing", live_options},
    };
    size_t count = 0;

    if (command->options)
        groups[count++] = (struct option_group){"Options", command->options, settings};
    for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
        if (!shared[i].taken_with || (command->takes & shared[i].taken_with))
            groups[count++] = (struct option_group){
                shared[i].title, shared[i].options, invocation,
                shared[i].selects && invocation ? &invocation->selection : NULL};
    return count;
}

static int add_operand(struct invocation *invocation, const struct command *command,
                       const char *word, struct error *error)
{
    struct stat status;
    bool is_device =
        (stat(word, &status) == 0 && S_ISBLK(status.st_mode)) || diskless_name_at(word).text[0];

    if (is_device && (command->takes & (TAKES_LIVE | TAKES_DEVICES)))
        return option_words(word, &invocation->devices, error);
    if (command->takes & TAKES_FILE)
        return option_words(word, &invocation->files, error);
    if ((command->takes & TAKES_TEXT) && invocation->text)
        return error_set(error, -EINVAL, "%s takes one word; put the text in quotes",
                         command->name);
    if (command->takes & TAKES_TEXT)
        return option_text(word, &invocation->text, error);
    if (command->takes & TAKES_LIVE)
        return error_set(error, -EINVAL,
                         "'%s' is not a block device; to run it as a command, put -- before it",
                         word);
    if (command->takes & TAKES_DEVICES)
        return error_set(error, -EINVAL, "'%s' is not a block device, and %s reads no trace", word,
                         command->name);
    return error_set(error, -EINVAL, "%s takes no arguments, but was given '%s'", command->name,
                     word);
}

static const char *live_only_option(const struct invocation *invocation)
{
    if (invocation->command)
        return "-- COMMAND";
    if (invocation->duration_ns)
        return "-w";
    if (invocation->stacks || invocation->stacks_over_ns)
        return "--stacks";
    return invocation->ring_bytes ? "--buffer" : NULL;
}

static int check_together(const struct invocation *invocation, const struct command *command,
                          struct error *error)
{
    const char *live_only = live_only_option(invocation);

    if (invocation->json && invocation->csv)
        return error_set(error, -EINVAL, "give --json or --csv, not both");
    if (invocation->command && !(command->takes & TAKES_LIVE))
        return error_set(error, -EINVAL, "%s does not run a command", command->name);
    if (invocation->command && !invocation->command[0])
        return error_set(error, -EINVAL, "a command must follow --");
    if ((invocation->stacks || invocation->stacks_over_ns) && invocation->layers &&
        !(invocation->layers & LAYER_BIT(LAYER_CALLS)))
        return error_set(error, -EINVAL, "--stacks needs the calls layer; add it to -e");
    if (invocation->user && !invocation->command)
        return error_set(error, -EINVAL, "--user needs a command to run: add -- COMMAND");
    if (invocation->to.kind == MOMENT_OFFSET &&
        invocation->to.ns <= (invocation->from.kind == MOMENT_OFFSET ? invocation->from.ns : 0))
        return error_set(error, -EINVAL, "--to must be later than --from");
    if (invocation->files.count && live_only)
        return error_set(error, -EINVAL,
                         "%s is for live tracing, but '%s' is not a block device; drop one of them",
                         live_only, invocation->files.items[0]);
    if ((command->takes & TAKES_SOURCE) == TAKES_FILE && !invocation->files.count)
        return error_set(error, -EINVAL, "%s needs a trace to read", command->name);
    return 0;
}

int invocation_parse(struct invocation *invocation, const struct command *command, void *settings,
                     char **words, struct error *error)
{
    struct option_group groups[MAX_OPTION_GROUPS];
    size_t count = invocation_groups(command, invocation, settings, groups);
    word_list operands = {0};
    int status = options_parse(groups, count, words, &operands, &invocation->command, error);

    for (size_t i = 0; i < operands.count && !status; i++)
        status = add_operand(invocation, command, operands.items[i], error);
    vec_free(&operands);
    if (!invocation->layers && !invocation->files.count)
        invocation->layers = command->live_layers;
    if (invocation->help)
        return 0;
    return status ? status : check_together(invocation, command, error);
}

void invocation_free(struct invocation *invocation)
{
    vec_free(&invocation->files);
    vec_free(&invocation->devices);
    vec_free(&invocation->pids);
    vec_free(&invocation->comms);
    vec_free(&invocation->cgroups);
    vec_free(&invocation->containers);
    vec_free(&invocation->selection);
    vec_free(&invocation->paths);
}
