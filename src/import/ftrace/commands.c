/* Gives the commands of a foreign trace tokens, which stay the same over their retries. */
#include "import/ftrace/command_line.h"
#include "import/ftrace/timeline.h"

/* Both lie above every token of the linker's. */
#define SCSI_TOKENS (1ULL << 48)
#define NVME_TOKENS (1ULL << 49)

enum {
    MAX_OPEN_ALIKE = 1024,
    MAX_KINDS = 1 << 14,
    NVME_TAG_BITS = 0xfff, /* the rest of an id counts its uses */
};

struct open_command {
    uint64_t token;
    int64_t tag;
    struct cdb cdb;
    bool is_out; /* else it has failed, and may be sent again */
};

/* Those of one device and opcode, oldest first. */
typedef VEC(struct open_command) open_commands;

static open_commands *commands_like(struct timeline *timeline, const struct command_line *line)
{
    uint64_t key = (uint64_t)line->scsi.device << 8 | line->cdb.bytes[0];
    open_commands *alike = map_get(&timeline->commands, key);

    if (alike)
        return alike;
    if (timeline->commands.count >= MAX_KINDS)
        commands_free(timeline);
    alike = xcalloc(1, sizeof(*alike));
    map_put(&timeline->commands, key, alike);
    return alike;
}

static bool could_be(const struct open_command *command, const struct command_line *line)
{
    const struct cdb *cdb = &command->cdb;

    if (cdb->length >= MIN_CDB_BYTES && line->cdb.length >= MIN_CDB_BYTES &&
        memcmp(cdb, &line->cdb, sizeof(*cdb)) != 0)
        return false;
    if (line->kind == EVENT_SCSI_DISPATCH)
        return !command->is_out;
    return command->tag == line->tag && (command->is_out || line->tag >= 0);
}

static void drop(open_commands *alike, struct open_command *command)
{
    size_t later = (size_t)(alike->items + --alike->count - command);

    memmove(command, command + 1, later * sizeof(*command));
}

static struct open_command *find_or_add(struct timeline *timeline, open_commands *alike,
                                        const struct command_line *line)
{
    vec_for_each (command, alike)
        if (could_be(command, line))
            return command;
    if (alike->count >= MAX_OPEN_ALIKE)
        drop(alike, alike->items);
    vec_push(alike,
             (struct open_command){SCSI_TOKENS + timeline->command_count++, line->tag, line->cdb});
    return &alike->items[alike->count - 1];
}

static bool is_final(const struct command_line *line)
{
    const struct scsi_result *result = &line->scsi.result;

    return line->kind == EVENT_SCSI_DONE && !result->host_status &&
           (result->status == SCSI_GOOD ||
            (result->status == SCSI_CHECK_CONDITION && (line->scsi.flags & COMMAND_PASSTHROUGH)));
}

static void add_scsi(struct timeline *timeline, const struct tracepoint *at,
                     struct command_line *line)
{
    struct window *window = timeline->window;
    bool is_dispatch = line->kind == EVENT_SCSI_DISPATCH;
    uint32_t thread = is_dispatch && at->context != CONTEXT_INTERRUPT ? at->thread : 0;
    open_commands *alike = commands_like(timeline, line);
    struct open_command *command = find_or_add(timeline, alike, line);

    line->scsi.request = command->token;
    window_add(window, EVENT_SCSI_CDB, at->time_ns, 0, at->cpu)->cdb =
        cdb_to_event(&command->cdb, command->token);
    window_add(window, line->kind, at->time_ns, thread, at->cpu)->scsi = line->scsi;
    command->tag = line->tag;
    command->is_out = is_dispatch;
    if (is_final(line))
        drop(alike, command);
}

static void add_nvme(struct window *window, const struct tracepoint *at, struct command_line *line)
{
    struct nvme_event *event = &line->nvme;
    uint32_t thread = line->kind == EVENT_NVME_SETUP ? at->thread : 0;

    event->request = NVME_TOKENS | (uint64_t)(uint16_t)event->device << 32 |
                     (uint64_t)event->queue << 16 | (event->command_id & NVME_TAG_BITS);
    window_add(window, line->kind, at->time_ns, thread, at->cpu)->nvme = *event;
}

enum verdict commands_add(struct timeline *timeline, const struct tracepoint *tracepoint)
{
    enum event_kind kind;

    if (!command_line_kind(tracepoint->name, &kind))
        return VERDICT_UNRELATED;

    struct command_line line = {kind};

    if (!command_line_scan(tracepoint->text, &line))
        return VERDICT_MALFORMED;
    if (kind == EVENT_NVME_SETUP || kind == EVENT_NVME_COMPLETE)
        add_nvme(timeline->window, tracepoint, &line);
    else if (kind == EVENT_SCSI_RECOVERY)
        window_add(timeline->window, kind, tracepoint->time_ns, 0, tracepoint->cpu)->scsi =
            line.scsi;
    else
        add_scsi(timeline, tracepoint, &line);
    return VERDICT_USED;
}

void commands_free(struct timeline *timeline)
{
    map_for_each (entry, &timeline->commands)
        vec_free((open_commands *)entry->value);
    map_free_with_values(&timeline->commands);
}
