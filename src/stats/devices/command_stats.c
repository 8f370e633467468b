#include "stats/devices/command_stats.h"

static struct opcode_stats *opcode_for(struct command_stats *stats,
                                       const struct driver_command *command)
{
    command_type type = command_type_of(command);
    uint64_t key = (uint64_t)command->device->index << 32 | type;
    struct opcode_stats *opcode = map_get(&stats->by_key, key);

    if (opcode)
        return opcode;
    opcode = xmalloc(sizeof(*opcode));
    vec_push(&stats->opcodes, opcode);
    *opcode = (struct opcode_stats){command->device, type, command->protocol};
    map_put(&stats->by_key, key, opcode);
    return opcode;
}

static void note_mishap(struct command_mishaps *mishaps, struct driver_command *command)
{
    if (mishaps->count++)
        return;
    mishaps->first = driver_command_hold(command);
    if (command->io && command->io->bio_count)
        mishaps->call_id = command->io->bios[0]->call_id;
}

static void on_command(void *context, struct driver_command *command)
{
    struct command_stats *stats = context;
    const struct attempt *last = last_attempt(command);

    if (!selection_has_command_place(stats->scope.selection, command))
        return;

    struct opcode_stats *opcode = opcode_for(stats, command);
    uint64_t latency_ns = command_latency_ns(command, NO_TIME);

    opcode->count++;
    opcode->errors += command_failed(command);
    opcode->timeouts += command->timeouts;
    opcode->retries += command->retries;
    if (latency_ns != NO_TIME && !command->spans_gap)
        histogram_add(&opcode->latency, latency_ns);
    if (command->timeouts)
        note_mishap(&stats->timed_out, command);
    if (last && attempt_met_bad_medium(last))
        note_mishap(&stats->bad_medium, command);
}

void command_stats_observe(struct command_stats *stats, struct scope scope)
{
    *stats = (struct command_stats){scope};
    model_observe(scope.model, &(struct observer){stats, .command = on_command});
}

static int compare_opcodes(const void *a, const void *b)
{
    const struct opcode_stats *left = *(struct opcode_stats *const *)a;
    const struct opcode_stats *right = *(struct opcode_stats *const *)b;

    if (left->device != right->device)
        return strverscmp(left->device->name, right->device->name);
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return (left->type > right->type) - (left->type < right->type);
}

void command_stats_finish(struct command_stats *stats)
{
    vec_sort(&stats->opcodes, compare_opcodes);
}

void command_stats_free(struct command_stats *stats)
{
    vec_for_each (opcode, &stats->opcodes) {
        histogram_free(&(*opcode)->latency);
        free(*opcode);
    }
    vec_free(&stats->opcodes);
    map_free(&stats->by_key);
    driver_command_release(stats->timed_out.first);
    driver_command_release(stats->bad_medium.first);
}
