#include "explain/commands.h"

#include "event/protocols/nvme.h"
#include "select/io_timing.h"

command_type command_type_of(const struct driver_command *command)
{
    if (command->protocol == PROTOCOL_SCSI)
        return command->cdb.length ? COMMAND_SET_SCSI | cdb_operation(&command->cdb)
                                   : COMMAND_SET_UNKNOWN;
    if (!command->has_address)
        return COMMAND_SET_UNKNOWN;
    return (command->setup.queue ? COMMAND_SET_NVME_IO : COMMAND_SET_NVME_ADMIN) |
           command->setup.opcode;
}

struct block_range command_range(const struct driver_command *command)
{
    return command->protocol == PROTOCOL_SCSI ? cdb_range(&command->cdb)
                                              : nvme_range(&command->setup);
}

enum data_direction command_direction(const struct driver_command *command)
{
    if (command->protocol == PROTOCOL_SCSI)
        return command->direction;
    if (!command->has_address)
        return DIRECTION_UNKNOWN;
    return command->bytes ? nvme_direction(command->setup.opcode) : DIRECTION_NONE;
}

bool command_was_rejected(const struct driver_command *command)
{
    return !command->attempt_count && command->completion == COMPLETION_DONE && !command->spans_gap;
}

bool command_failed(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    if (!last)
        return command_was_rejected(command);
    if (command->completion == COMPLETION_PENDING || command->completion == COMPLETION_LOST)
        return false;
    return last->end != ATTEMPT_OPEN && !attempt_is_good(last) &&
           !(last->has_sense && last->scsi.sense_key == SCSI_RECOVERED_ERROR);
}

bool command_fell_short(const struct driver_command *command)
{
    return command->good_bytes && command->bytes != NO_BYTES &&
           command->good_bytes < command->bytes && !command->is_passthrough;
}

bool attempt_met_bad_medium(const struct attempt *attempt)
{
    unsigned status = attempt->nvme_status & NVME_STATUS_CODE;

    return (attempt->has_sense && attempt->scsi.sense_key == SCSI_MEDIUM_ERROR) ||
           status == NVME_WRITE_FAULT || status == NVME_READ_ERROR;
}

uint64_t command_latency_ns(const struct driver_command *command, uint64_t now_ns)
{
    const struct attempt *last = last_attempt(command);

    if (command->completion == COMPLETION_PENDING)
        return time_between(command->first_ns, now_ns);
    if (command->completion != COMPLETION_DONE)
        return NO_TIME;
    if (command->complete_ns != NO_TIME)
        return time_between(command->first_ns, command->complete_ns);
    return last ? time_between(command->first_ns, last->end_ns) : NO_TIME;
}
