#include "explain/command_words.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "event/protocols/nvme.h"
#include "select/io_timing.h"

/* A command_type is one of these, with the opcode or operation in its lower half. */
enum {
    SET_UNKNOWN,
    SET_SCSI = 1 << 16,
    SET_NVME_IO = 2 << 16,
    SET_NVME_ADMIN = 3 << 16,
};

static struct short_text name_or_number(const char *name, unsigned number)
{
    struct short_text text = {""};

    if (name)
        memcpy(text.text, name, strnlen(name, sizeof(text.text) - 1));
    else
        snprintf(text.text, sizeof(text.text), "0x%02x", number);
    return text;
}

static struct short_text name_code(const struct codes *codes, unsigned number)
{
    return name_or_number(code_name(codes, number), number);
}

command_type command_type_of(const struct driver_command *command)
{
    if (command->protocol == PROTOCOL_SCSI)
        return command->cdb.length ? SET_SCSI | cdb_operation(&command->cdb) : SET_UNKNOWN;
    if (!command->has_address)
        return SET_UNKNOWN;
    return (command->setup.queue ? SET_NVME_IO : SET_NVME_ADMIN) | command->setup.opcode;
}

struct short_text command_type_name(command_type type)
{
    uint16_t number = (uint16_t)type;

    switch (type - number) {
    case SET_SCSI:
        return name_or_number(scsi_operation_name(number), number >> 8);
    case SET_NVME_IO:
        return name_code(&nvme_io_opcodes, number);
    case SET_NVME_ADMIN:
        return name_code(&nvme_admin_opcodes, number);
    default:
        return (struct short_text){""};
    }
}

const char *protocol_name(enum protocol protocol)
{
    return protocol == PROTOCOL_SCSI ? "scsi" : "nvme";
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

struct phrase command_address(const struct driver_command *command)
{
    struct phrase phrase = {""};

    if (command->protocol == PROTOCOL_SCSI && command->has_address)
        snprintf(phrase.text, sizeof(phrase.text), "%u:%u:%u:%" PRIu64, command->scsi.host,
                 command->scsi.channel, command->scsi.target, command->scsi.lun);
    return phrase;
}

struct short_text host_status_name(uint8_t host_status)
{
    return name_code(&scsi_host_statuses, host_status);
}

struct short_text attempt_status(const struct driver_command *command,
                                 const struct attempt *attempt)
{
    switch (attempt->end) {
    case ATTEMPT_OPEN:
        return (struct short_text){""};
    case ATTEMPT_REFUSED:
        return name_or_number(name_of(&scsi_refusal_names, attempt->refusal), 0);
    case ATTEMPT_TIMED_OUT:
        return (struct short_text){"timeout"};
    case ATTEMPT_WITHDRAWN:
        return (struct short_text){"requeued"};
    default:
        break;
    }
    if (command->protocol == PROTOCOL_NVME)
        return name_code(&nvme_statuses, attempt->nvme_status & NVME_STATUS_CODE);
    /* The status byte means nothing if the command did not get through. */
    if (attempt->scsi.host_status && attempt->scsi.status == SCSI_GOOD)
        return (struct short_text){"host_error"};
    return name_code(&scsi_statuses, attempt->scsi.status);
}

static bool was_rejected(const struct driver_command *command)
{
    return !command->attempt_count && command->completion == COMPLETION_DONE && !command->spans_gap;
}

struct short_text command_status(const struct driver_command *command)
{
    if (command->attempt_count)
        return attempt_status(command, last_attempt(command));
    return was_rejected(command) ? (struct short_text){"rejected"} : (struct short_text){""};
}

struct phrase phrase_sense(const struct scsi_result *result)
{
    const char *more = scsi_additional_sense(result->asc, result->ascq);
    struct short_text key = name_code(&scsi_sense_keys, result->sense_key);
    struct phrase phrase;

    if (more)
        snprintf(phrase.text, sizeof(phrase.text), "%s: %s", key.text, more);
    else
        snprintf(phrase.text, sizeof(phrase.text), "%s: ASC 0x%02x, ASCQ 0x%02x", key.text,
                 result->asc, result->ascq);
    return phrase;
}

struct phrase phrase_attempt(const struct driver_command *command, const struct attempt *attempt)
{
    struct phrase phrase;

    if (attempt->has_sense)
        return phrase_sense(&attempt->scsi);
    snprintf(phrase.text, sizeof(phrase.text), "%s%s%s", attempt_status(command, attempt).text,
             attempt->scsi.host_status ? ": " : "",
             attempt->scsi.host_status ? host_status_name(attempt->scsi.host_status).text : "");
    for (char *next = phrase.text; (next = strchr(next, '_'));)
        *next = ' ';
    return phrase;
}

static void add_count(struct phrase *phrase, uint32_t count, const char *singular,
                      const char *plural)
{
    struct phrase item;

    if (!count)
        return;
    snprintf(item.text, sizeof(item.text), "%u %s", count, count == 1 ? singular : plural);
    text_add_item(phrase->text, sizeof(phrase->text), ", ", item.text);
}

struct phrase phrase_setbacks(const struct driver_command *command)
{
    struct phrase phrase = {""};

    add_count(&phrase, command->timeouts, "timeout", "timeouts");
    add_count(&phrase, command->refusals, "busy refusal", "busy refusals");
    add_count(&phrase, command->recoveries, "error-handler run", "error-handler runs");
    add_count(&phrase, command->retries, "retry", "retries");
    return phrase;
}

bool command_failed(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    if (!last)
        return was_rejected(command);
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
