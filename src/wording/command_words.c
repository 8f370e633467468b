#include "wording/command_words.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "event/protocols/nvme.h"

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

struct short_text command_type_name(command_type type)
{
    uint16_t number = (uint16_t)type;

    switch (type - number) {
    case COMMAND_SET_SCSI:
        return name_or_number(scsi_operation_name(number), number >> 8);
    case COMMAND_SET_NVME_IO:
        return name_code(&nvme_io_opcodes, number);
    case COMMAND_SET_NVME_ADMIN:
        return name_code(&nvme_admin_opcodes, number);
    default:
        return (struct short_text){""};
    }
}

const char *protocol_name(enum protocol protocol)
{
    return protocol == PROTOCOL_SCSI ? "scsi" : "nvme";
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

struct short_text command_status(const struct driver_command *command)
{
    if (command->attempt_count)
        return attempt_status(command, last_attempt(command));
    return command_was_rejected(command) ? (struct short_text){"rejected"}
                                         : (struct short_text){""};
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

struct phrase phrase_retries_and_timeouts(const struct driver_command *command)
{
    struct phrase phrase = {""};

    add_count(&phrase, command->timeouts, "timeout", "timeouts");
    add_count(&phrase, command->refusals, "busy refusal", "busy refusals");
    add_count(&phrase, command->recoveries, "error-handler run", "error-handler runs");
    add_count(&phrase, command->retries, "retry", "retries");
    return phrase;
}

static void say_timeouts(struct phrase *words, const struct driver_command *command)
{
    append(words->text, "hit %s",
           command->timeouts == 1 ? "a timeout"
                                  : format_counted(command->timeouts, "timeout", "timeouts").text);
    for (uint32_t i = 0; command->timeouts == 1 && i < command->attempt_count; i++) {
        const struct attempt *attempt = &command->attempts[i];

        if (attempt->end == ATTEMPT_TIMED_OUT && attempt->dispatch_ns != NO_TIME)
            append(words->text, " after %s",
                   format_duration(attempt->end_ns - attempt->dispatch_ns).text);
    }
    if (command->recoveries)
        append(words->text, ", which woke the error handler");
    if (command_failed(command))
        append(words->text, ", and failed");
    else if (command->retries)
        append(words->text, ", and needed %s",
               format_counted(command->retries, "retry", "retries").text);
}

struct phrase phrase_trouble(struct command_trouble trouble)
{
    const struct driver_command *command = trouble.command;
    const struct attempt *last = last_attempt(command);
    struct short_text name = command_type_name(command_type_of(command));
    struct counted_text retries = format_counted(MAX(command->retries, 1), "retry", "retries");
    struct phrase words = {""};

    append(words.text, "the %s%scommand ", name.text, name.text[0] ? " " : "");
    if (trouble.kind == TROUBLE_TIMEOUT) {
        say_timeouts(&words, command);
    } else if (trouble.kind == TROUBLE_RETRIES) {
        append(words.text, "needed %s (%s)", retries.text,
               phrase_attempt(command, command->attempts).text);
    } else if (!last) {
        append(words.text, "was rejected");
    } else {
        append(words.text, "%s (%s)",
               trouble.kind == TROUBLE_MEDIUM && !last->has_sense ? "met a medium error" : "failed",
               phrase_attempt(command, last).text);
        if (command->retries)
            append(words.text, " after %s", retries.text);
    }
    return words;
}
